"""Reads a dataset in any order.

A stage that keeps an index does not fetch elements one by one. It opens its usual cursor over a
source that gives the wanted elements, so functions still run on blocks and on threads.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.block_sizing import Pace
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.orders import Change, Order, mapped
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.executor.tuning import Tuning, portion
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.global_shuffles import BEFORE_IT, no_index
from graphdsl.ops_defs.families.datasets.handles import UNCOUNTED
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.strings import Offsets

_OTHER_FORMAT = "write the data as uncompressed TFRecords, ArrayRecord or Parquet"


@attrs.define
class PassOn(Cursor):
    saved = ("source",)

    source: Feed

    def read(self, limit: int) -> Block:
        return self.source.read(limit)


def index_of(stage: Stage) -> Index:
    """An error blames the last stage that has none."""
    try:
        if stage.make_index is None:
            raise no_index(stage.site.node.op, BEFORE_IT if stage.sources else _OTHER_FORMAT)
        return stage.make_index()
    except errors.OpError as error:
        raise error.at(stage.site.name, stage.site.node.source) from None


def picked(stage: Stage, order: Order) -> Stage:
    """The stage whose passes give the elements at these indices."""
    index, variant = index_of(stage), copy.copy(stage)
    variant.open, variant.cardinality = lambda: index.open(order), UNCOUNTED
    variant.block = None
    return variant


def index_through(source: Stage, open: Callable[[Stage], Cursor]) -> Callable[[], Index]:
    """For a stage that makes one element of each. `open` is its cursor over a source."""
    return lambda: Index(index_of(source).length, lambda order: open(picked(source, order)))


def index_into(
    source: Stage, recount: Callable[[int], int], place: Change = lambda indices: indices
) -> Callable[[], Index]:
    """For a stage whose elements are those of its source at the indices that `place` gives."""
    return lambda: Index(
        recount(index_of(source).length),
        lambda order: PassOn(Feed(picked(source, mapped(order, place)))),
    )


class Gathering(Cursor):
    """A pass over a source that gives the elements at any indices. A bad one costs only itself."""

    saved = ("position",)

    def __init__(self, order: Order, gather: Callable[[Offsets], Block], tuning: Tuning) -> None:
        self.position = 0
        self._order = order
        self._gather = gather
        self._pace = Pace(tuning)

    def read(self, limit: int) -> Block:
        indices = self._order(self.position, self.position + portion(limit, self._pace.count))
        while len(indices):
            try:
                block = self._gather(indices)
            except INTERRUPTIONS:
                raise
            except errors.OpError:
                if len(indices) == 1:
                    self.position += 1
                    raise
                indices = indices[: len(indices) // 2]
                self._pace.count = len(indices)
            else:
                self.position += block.count
                return self._pace.measured(block)
        return EMPTY_BLOCK


def gathered(parts: Offsets, rows: Offsets, fetch: Callable[[int, Offsets], Block]) -> Block:
    """Element `i` is row `rows[i]` of part `parts[i]`. A part is asked once, for sorted rows."""
    by_place = np.lexsort((rows, parts))
    blocks = [fetch(part, rows[by_place[own]]) for part, own in _runs(parts[by_place])]
    is_sorted = (np.diff(by_place) == 1).all()
    return Block.join(blocks) if is_sorted else Block.join(blocks).select(np.argsort(by_place))


def _runs(numbers: Offsets) -> Iterator[tuple[int, slice]]:
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(numbers)], strict=True):
        yield int(numbers[start]), slice(start, stop)


def located(splits: Offsets, indices: Offsets) -> tuple[Offsets, Offsets]:
    """The part that holds each index, and its row there, for parts that lie end to end."""
    parts = np.searchsorted(splits, indices, "right") - 1
    return parts, indices - splits[parts]


def index_of_blocks(blocks: Sequence[Block], tuning: Tuning) -> Index:
    splits = splits_of([block.count for block in blocks])

    def gather(indices: Offsets) -> Block:
        return gathered(*located(splits, indices), lambda part, rows: blocks[part].select(rows))

    return Index(int(splits[-1]), lambda order: Gathering(order, gather, tuning))


def passing(source: Stage, open: Callable[[], Cursor], **options: Any) -> Stage:
    """A stage with its source's elements and random access."""
    return Stage(
        open,
        source.cardinality,
        element_at=source.get,
        make_index=index_into(source, lambda count: count),
        checks_index=False,
        count_slowly=source.count_slowly,
        **options,
    )
