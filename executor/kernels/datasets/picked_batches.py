"""Reads batches by their indices."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import attrs
import numpy as np

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import index_of, picked
from graphdsl.executor.pipeline.orders import Expanded, Order
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.batches import batch_count
from graphdsl.ops_defs.rows import counted_from, splits_of
from graphdsl.ops_defs.strings import Offsets


@attrs.define
class PickedBatches(Cursor):
    """The short batch may come anywhere, and a bad element costs its whole batch and no other."""

    saved = ("source", "position", "started", "spoilt")

    source: Feed
    sizes: Order
    join: Callable[[Block, int], Block]
    position: int = 0
    started: Block = EMPTY_BLOCK  # the elements of the next batches
    spoilt: int = 0  # the elements that are left of a batch that failed

    def read(self, limit: int) -> Block:
        self._drop_spoilt()
        if not len(sizes := self.sizes(self.position, self.position + limit)):
            return EMPTY_BLOCK
        size, alike = int(sizes[0]), int((sizes != sizes[0]).argmax()) or len(sizes)
        self._gather(size, size * max(1, min(alike, self.source.block_size // size)))
        if (whole := min(alike, self.started.count // size)) > 1:
            with suppress(errors.OpError):  # then the batches go one by one, up to the bad one
                batches = self.join(self.started.between(0, whole * size), size)
                self._take(whole, size)
                return batches
        return self.join(self._take(1, size), size)

    def _take(self, batches: int, size: int) -> Block:
        held, count = self.started, batches * size
        self.started = held.between(count, held.count) if count < held.count else EMPTY_BLOCK
        self.position += batches
        return held.between(0, count)

    def _gather(self, size: int, wanted: int) -> None:
        parts, count = [self.started], self.started.count
        try:
            while count < size and (block := self.source.read(wanted - count)):
                parts.append(block)
                count += block.count
        except INTERRUPTIONS:
            raise
        except errors.OpError:
            parts, self.spoilt, self.position = [], size - count - 1, self.position + 1
            raise
        finally:
            self.started = Block.join(parts)

    def _drop_spoilt(self) -> None:
        while self.spoilt:
            try:
                self.spoilt -= self.source.read(self.spoilt).count or self.spoilt
            except INTERRUPTIONS:
                raise
            except errors.OpError:
                self.spoilt -= 1


def index_of_batches(
    source: Stage, size: int, drops: bool, join: Callable[[Block, int], Block]
) -> Callable[[], Index]:
    def make_index() -> Index:
        count = index_of(source).length

        def sizes_of(batches: Offsets) -> Offsets:
            return np.minimum(size, count - batches * size if count >= 0 else batches * 0 + size)

        def members(batches: Offsets) -> Offsets:
            return counted_from(batches * size, splits_of(sizes_of(batches)))

        def open(order: Order) -> Cursor:
            feed = Feed(picked(source, Expanded(order, members, size)))
            return PickedBatches(feed, lambda start, stop: sizes_of(order(start, stop)), join)

        return Index(batch_count(count, size, drops), open)

    return make_index
