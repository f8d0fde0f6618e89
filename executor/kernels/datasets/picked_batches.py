"""Batches whose members are fixed by their places, as those that are read by index are."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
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
class FixedBatches(Cursor):
    """Each batch takes its number of elements even if some of them fail."""

    started: Block = attrs.field(default=EMPTY_BLOCK, init=False)  # of the next batches
    spoilt: int = attrs.field(default=0, init=False)  # what is left of a batch that failed

    def gather(self, read: Callable[[int], Block], size: int, wanted: int) -> None:
        """Makes `started` hold from `size` to `wanted` elements, or fewer at the end."""
        self._drop_spoilt(read)
        parts, count = [self.started], self.started.count
        try:
            while count < size and (block := read(wanted - count)):
                parts.append(block)
                count += block.count
        except INTERRUPTIONS:
            raise
        except errors.OpError:
            parts, self.spoilt = [], size - count - 1
            self.lose_batch()
            raise
        finally:
            self.started = Block.join(parts)

    def lose_batch(self) -> None:
        """Called when one fails."""

    def _drop_spoilt(self, read: Callable[[int], Block]) -> None:
        while self.spoilt:
            try:
                self.spoilt -= read(self.spoilt).count or self.spoilt
            except INTERRUPTIONS:
                raise
            except errors.OpError:
                self.spoilt -= 1


@attrs.define
class PickedBatches(FixedBatches):
    """The short batch may come anywhere, and a bad element costs its whole batch and no other."""

    saved = ("source", "position", "started", "spoilt")

    source: Feed
    sizes: Order
    join: Callable[[Block, int], Block]
    position: int = 0

    def read(self, limit: int) -> Block:
        if not len(sizes := self.sizes(self.position, self.position + limit)):
            return EMPTY_BLOCK
        size, alike = int(sizes[0]), int((sizes != sizes[0]).argmax()) or len(sizes)
        self.gather(
            self.source.read, size, size * max(1, min(alike, self.source.block_size // size))
        )
        if (whole := min(alike, self.started.count // size)) > 1:
            with suppress(errors.OpError):  # then the batches go one by one, up to the bad one
                batches = self.join(self.started.between(0, whole * size), size)
                self._take(whole, size)
                return batches
        return self.join(self._take(1, size), size)

    def lose_batch(self) -> None:
        self.position += 1

    def _take(self, batches: int, size: int) -> Block:
        held, count = self.started, batches * size
        self.started = held.between(count, held.count) if count < held.count else EMPTY_BLOCK
        self.position += batches
        return held.between(0, count)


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
