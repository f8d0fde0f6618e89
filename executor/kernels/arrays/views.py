"""Two ways to see a block's elements: side by side in one tensor, or as runs of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense, as_jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.ops_defs.rows import counted_from, row_ids, splits_of
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor


def first_of(value: Batched) -> Tensor:
    """The first element's tensor. A kernel that runs on it checks all that have its shape."""
    return value.at(0) if isinstance(value, Column) else value


def side_by_side(value: Batched, count: int) -> Tensor | None:
    """A tensor with one row for each element, if they have one shape."""
    dense = as_dense(as_column(value, count))
    return None if dense is None else dense.tensor


def numbers_of(value: Batched, count: int, *dims: int | None) -> Offsets | None:
    """Each element's integers, such as its bounds, if they have these sizes; None is any size."""
    found = side_by_side(value, count)
    if found is None or found.ndim != len(dims) + 1:
        return None
    fits = all(wanted in (None, size) for wanted, size in zip(dims, found.shape[1:], strict=True))
    return found.astype(np.int64, copy=False) if fits else None


def rows_in(value: Batched, count: int) -> Jagged | None:
    """The rows of all elements end to end, if they agree in all sizes but the first."""
    return as_jagged(as_column(value, count))


def vectors_in(value: Batched, count: int) -> Jagged | None:
    """The entries of all elements end to end, if each is a vector."""
    rows = rows_in(value, count)
    return rows if rows is not None and rows.values.ndim == 1 else None


def flattened(column: Column) -> Jagged | None:
    """The entries of all elements end to end, whatever their rank."""
    is_scalar = isinstance(column, Dense) and not column.element_shape
    if (rows := as_jagged(column.batched(1) if is_scalar else column)) is None:
        return None
    return Jagged(rows.values.reshape(-1), rows.splits * math.prod(rows.values.shape[1:]))


def is_unvaried(rows: Array) -> bool:
    """Whether each element has the same values."""
    return not rows.strides[0] or bool((rows == rows[0]).all())


def tidied(column: Jagged) -> Column:
    """Cutting or padding often leaves elements of one length, for which more rules work."""
    dense = as_dense(column)
    return column if dense is None else dense


class Frame(NamedTuple):
    """Tensors on which an op can run once, with each of an element's axes `shift` further back.

    They have one row for each element, or else they are the rows of elements that `splits` part.
    """

    tensors: list[Tensor]
    splits: Offsets | None = None

    @property
    def shift(self) -> int:
        return int(self.splits is None)

    def column(self, result: Tensor) -> Column:
        return Dense(result) if self.splits is None else Jagged(result, self.splits)


def frame_of(values: Sequence[Batched], *, keeps_rows: bool) -> Frame | None:
    """`keeps_rows` says that the op leaves the first axis of each element alone."""
    count = count_of(values)
    columns = [as_column(value, count) for value in values]
    jagged = next((each for each in columns if isinstance(each, Jagged)), None)
    if keeps_rows and jagged is not None:
        parts = [
            part.values
            for part in map(as_jagged, columns)
            if part is not None and np.array_equal(part.splits, jagged.splits)
        ]
        return Frame(parts, jagged.splits) if len(parts) == len(columns) else None
    rows = [dense.tensor for dense in map(as_dense, columns) if dense is not None]
    return Frame(rows) if len(rows) == len(columns) else None


class Runs(NamedTuple):
    """Element `i` is `lengths[i]` rows of `values`, from `starts[i]` on. Runs may overlap."""

    values: Tensor
    starts: Offsets
    lengths: Offsets

    def rows(self, numbers: Offsets) -> Tensor:
        return Dense(self.values).select(numbers).tensor

    def packed(self) -> Jagged:
        splits = splits_of(self.lengths)
        if splits[-1] == len(self.values) and (self.starts == splits[:-1]).all():
            return Jagged(self.values, splits)
        return Jagged(self.rows(counted_from(self.starts, splits)), splits)


def runs_of(value: Batched, count: int) -> Runs | None:
    """The elements as runs, unless they are scalars or differ in more than their length."""
    if not isinstance(value, Column):
        starts = np.zeros(count, np.int64)
        return Runs(value, starts, starts + len(value)) if value.ndim else None
    jagged = as_jagged(value)
    return None if jagged is None else Runs(jagged.values, jagged.splits[:-1], jagged.lengths)


def enumerated(lengths: Offsets) -> tuple[Offsets, Offsets, Offsets]:
    """The splits of elements with these lengths, and each row's element and its place in that."""
    splits = splits_of(lengths)
    expect_room(int(splits[-1]) * splits.itemsize)
    return splits, row_ids(lengths), counted_from(0, splits)
