"""Moves large elements into their batch as they arrive, so that they are never held twice."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import LARGE_ARRAY_BYTES, Column, Dense, Loose
from graphdsl.executor.blocks.recycling import recycled
from graphdsl.ops_defs.tensors import Array

_MOST_BYTES = 1 << 31  # a batch's size may be far more than the elements that there are


class Placed(Dense):
    """Some rows of a batch. Those that follow one another join without a copy."""

    __slots__ = ("_batch", "_start")

    def __init__(self, batch: Array, start: int, stop: int) -> None:
        super().__init__(batch[start:stop])
        self._batch, self._start = batch, start

    @classmethod
    def join(cls, columns: Sequence[Placed]) -> Column:  # type: ignore[override]
        first, stop = columns[0], columns[0]._start
        for each in columns:
            if each._batch is not first._batch or each._start != stop:
                return Dense.join(columns)
            stop += len(each)
        return Dense(first._batch[first._start : stop])


class Assembly:
    """One batch of `size` elements like those of `first`, whose large components have places."""

    def __init__(self, first: Block, size: int) -> None:
        self._count = 0
        is_large = first.nbytes >= LARGE_ARRAY_BYTES * first.count
        self._batches = {
            at: recycled((size, *like.shape), like.dtype)
            for at, column in enumerate(first.columns if is_large else ())
            if (like := _array_in(column)) is not None and size * like.nbytes <= _MOST_BYTES
        }

    def __bool__(self) -> bool:
        return bool(self._batches)

    def placed(self, block: Block) -> Block:
        """The next elements, as rows of the batch as far as they have its shapes."""
        columns, start, self._count = list(block.columns), self._count, self._count + block.count
        for at, batch in self._batches.items():
            column, rows = columns[at], batch[start : self._count]
            if isinstance(column, Dense) and _are_alike(column.tensor, rows):
                rows[:] = column.tensor
            elif isinstance(column, Loose) and all(map(_are_alike, column, rows)):
                for row, item in zip(rows, column, strict=True):
                    row[:] = item
            else:
                continue
            columns[at] = Placed(batch, start, self._count)
        return Block(columns)


def _array_in(column: Column) -> Array | None:
    """Its first element, if that is a large array of numbers."""
    if type(column) not in (Dense, Loose) or type(item := column.at(0)) is not np.ndarray:
        return None
    return item if item.nbytes >= LARGE_ARRAY_BYTES and not item.dtype.hasobject else None


def _are_alike(item: object, place: Array) -> bool:
    return type(item) is np.ndarray and (item.shape, item.dtype) == (place.shape, place.dtype)
