"""Deals a list of files to the shares anew for each pass of the shuffle that follows."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import attrs
import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.stages import Cursor, Stage, State
from graphdsl.executor.random import RandomStream
from graphdsl.ops_defs.families.datasets.shares import DEALS, SHARE


@attrs.define
class Dealt(Cursor):
    """Each share gets one element of every lap, and `key` chooses which.

    Without a key, and in a short last lap, they take their turns in order. So a share's length is
    the same in every pass.
    """

    saved = ("source", "passed", "key")

    source: Feed
    shards: int
    index: int
    key: Sequence[int] | None
    passed: int = 0

    def read(self, limit: int) -> Block:
        while block := self.source.read(limit):
            laps, places = np.divmod(np.arange(block.count) + self.passed, self.shards)
            self.passed += block.count
            if self.key is not None:
                first, count = int(laps[0]), self.source.stage.cardinality
                seed, seed2 = self.key
                shifts = RandomStream(seed, seed2, first).samples(int(laps[-1]) - first + 1)
                is_whole = laps < count // self.shards if count >= 0 else True
                places += shifts[laps - first] * is_whole
            if len(rows := np.flatnonzero(places % self.shards == self.index)):
                return block.select(rows)
        return block

    def set_state(self, state: State) -> None:
        super().set_state({"key": None, **state})  # version 1 has none


def dealt(stage: Stage, seeds: Sequence[int], deal: int | None) -> Stage:
    """The stage for one pass, if it is a shard that is dealt. The first deal goes by turns."""
    if DEALS not in stage.attrs:
        return stage
    shards, index = stage.attrs[DEALS]
    all_shares, _ = stage.attrs[SHARE]  # so that a rank's workers are dealt in another way
    stream = RandomStream(seeds[0] + all_shares, seeds[1], 2 * (deal or 0))
    key = stream.samples(2).tolist() if deal else None
    source = dealt(stage.sources[0], seeds, deal)
    variant = copy.copy(stage)
    variant.open = lambda: Dealt(Feed(source), shards, index, key)
    return variant
