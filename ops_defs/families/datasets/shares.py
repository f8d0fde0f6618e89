"""The attrs of graphdsl's own that concern the shares of a dataset. TensorFlow ignores them."""

from __future__ import annotations

# `(count, index)`, on each top-level dataset whose elements are the first to be a share.
SHARE = "_graphdsl_share"
# Two seeds that a shuffle or a random dataset takes in place of its inputs.
SEEDS = "_graphdsl_seeds"
# `(count, index)`, on a shard of files that the shuffle after it deals anew for each pass.
DEALS = "_graphdsl_deals"
# On a generator: it gives the same elements in every process.
REPEATABLE = "_graphdsl_repeatable"
# On a generator: its first input is `[count, index]`, and it gives only that share.
TAKES_SHARE = "_graphdsl_takes_share"
# On an interleave that `Dataset.interleave` made: a cycle length of -1 is `DEFAULT_CYCLE_LENGTH`.
WIDE_CYCLE = "_graphdsl_wide_cycle"
# On a share as 0.1.0 split it, so that no state of it opens in the share of today.
FIRST_SPLIT = "_graphdsl_first_split"

# A pipeline's fingerprint leaves these out: older states lack them, or they differ by run.
UNCOMPARED = (SHARE, SEEDS, DEALS, REPEATABLE, WIDE_CYCLE)
