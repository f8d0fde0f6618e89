"""What a stage of one shard asks of the dataset that it reads."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeAlias

import attrs

from graphdsl.data.sharding.copies import Link

ENDLESS = 1 << 62  # more elements than any pass gives


@attrs.frozen
class Split:
    """Which share is wanted.

    Attributes:
        by_record: see `Dataset.auto_shard`.
        is_of_one_copy: whether all shares are made of copies of one dataset, as in a loader's
            workers. Only those know the seeds that it took from the system.
        salt: what the seeds of the share's unseeded stages depend on, besides the whole's.
    """

    count: int
    index: int
    by_record: bool = False
    is_of_one_copy: bool = False
    salt: int = 0


@attrs.frozen
class Part:
    """A wish for one shard's elements.

    Attributes:
        turn: how many neighbours should stay together, since they make one batch.
        is_exact: whether the part must be every so many turns, or may be any.
        limit: how many elements a later `take` lets through, of all shards together.
        is_aligned: like `is_exact`, for batches that must be those of the whole pipeline.
        sifted: the components by which a later stage selects.
        is_filtered: whether a later filter keeps or drops each element whole, be it a batch.
        may_fail: whether a later stage drops the elements that fail.
        is_opened: whether each element is made into a dataset, as the name of a file is.
        is_cached: whether a later stage keeps the part, which must then be the same in each pass.
        is_dealt: whether the next stage is a shuffle that deals it anew for each pass.
    """

    turn: int = 1
    is_exact: bool = False
    limit: int = ENDLESS
    is_aligned: bool = False
    sifted: frozenset[int] = frozenset()
    is_filtered: bool = False
    may_fail: bool = False
    is_opened: bool = False
    is_cached: bool = False
    is_dealt: bool = False

    def but(self, **changes: Any) -> Part:
        return attrs.evolve(self, **changes)

    def batched(self, size: int) -> Part:
        return self.but(turn=min(self.turn * size, ENDLESS), limit=min(self.limit * size, ENDLESS))

    def taken(self, count: int) -> Part:
        return self if count < 0 else self.but(is_exact=True, limit=min(self.limit, count))

    def loose(self) -> Part:
        """For the source of a stage that does not keep neighbours together."""
        return self.but(turn=1, is_exact=False, limit=ENDLESS, is_aligned=False, is_dealt=False)


@attrs.frozen
class Whole:
    """A wish for all elements, of which the shards must agree on the order, the values or both."""

    in_order: bool
    with_values: bool


Wish: TypeAlias = tuple[Link, Part | Whole]
# It yields wishes for other datasets, is sent their tensors' names, and returns its own.
Steps: TypeAlias = Generator[Wish, str, str]
Inputs: TypeAlias = dict[int | str, str]
