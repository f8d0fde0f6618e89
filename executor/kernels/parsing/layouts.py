"""Lays out the features of many records as the outputs of one call, or of a block of calls."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, Loose
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.formats.example.features import NestedRows, Rows, Steps, Values
from graphdsl.executor.kernels.arrays.views import tidied
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.rows import counted_from, lengths_of
from graphdsl.ops_defs.strings import Offsets, Strings


class Layout:
    """How records divide among the elements of a block: one each, or a batch each.

    Attributes:
        records: all of them, as a vector.
        bounds: where each batch starts, and the last one ends; None if each is a single record.
    """

    def __init__(self, records: Strings, bounds: Offsets | None) -> None:
        self.records = records
        self.bounds = bounds

    @staticmethod
    def of_block(column: Column) -> Layout | None:
        """None unless the elements are all scalars or all vectors."""
        column = Column.of(column)
        if isinstance(column, Dense) and not column.element_shape:
            return Layout(column.tensor, None)
        if isinstance(column, Dense) and column.tensor.ndim == 2:
            bounds = np.arange(len(column) + 1) * column.element_shape[0]
            return Layout(column.tensor.reshape(-1), bounds)
        if isinstance(column, Jagged) and column.values.ndim == 1:
            return Layout(column.values, column.splits)
        return None

    def _output(self, column: Column) -> Batched:
        return column

    @cached_property
    def _batches(self) -> tuple[int, int] | None:
        """The number of batches and their size, if they have one size."""
        assert self.bounds is not None
        sizes = lengths_of(self.bounds)
        return (len(sizes), int(sizes[0])) if (sizes == sizes[0]).all() else None

    def dense(self, values: Values) -> Batched:
        """The output for values with one row for each record."""
        if self.bounds is None:
            return Dense(values)
        if self._batches is None:
            return Jagged(values, self.bounds)
        return Dense(values.reshape(self._batches + values.shape[1:]))

    def padded(self, steps: Steps) -> Batched:
        """Each batch is padded to its own longest record."""
        if self.bounds is None:
            return self._output(Jagged(steps.values, steps.row_splits))
        longest = _largest(lengths_of(steps.row_splits), self.bounds)
        if (longest == longest[0]).all():
            return self.dense(steps.padded())
        return Loose([steps.padded(*each) for each in pairwise(self.bounds.tolist())])

    def _levels(self, rows: Rows | NestedRows) -> list[Offsets]:
        """The splits of each axis of an element, outermost first. The first divides the block."""
        own = (
            [rows.row_splits] if isinstance(rows, Rows) else [rows.outer_splits, rows.inner_splits]
        )
        return own if self.bounds is None else [self.bounds, *own]

    def sparse(self, rows: Rows | NestedRows) -> tuple[Batched, Batched, Batched]:
        """Indices, values and the dense shape."""
        levels = self._levels(rows)
        bounds = np.arange(len(levels[0]))  # of the elements, among the rows of a level
        shapes = np.empty((len(bounds) - 1, len(levels)), np.int64)
        coordinates: list[Offsets] = []  # of each item of a level, on each axis so far
        for axis, splits in enumerate(levels):
            lengths = lengths_of(splits)
            shapes[:, axis] = _largest(lengths, bounds) if axis else lengths
            places = counted_from(0, splits)
            coordinates = [*(each.repeat(lengths) for each in coordinates), places]
            bounds = splits[bounds]
        indices = Jagged(np.stack(coordinates, axis=1), bounds)
        values = Jagged(rows.values, bounds)
        return self._output(indices), self._output(values), self._output(Dense(shapes))

    def ragged(self, rows: Rows | NestedRows, splits_dtype: DType[Any]) -> Sequence[Batched]:
        """Values, then row splits, outermost first. A single record's outermost ones are empty."""
        bounds, *levels = self._levels(rows)
        all_splits: list[Batched]
        all_splits = [np.empty(0, splits_dtype.numpy)] if self.bounds is None else []
        for splits in levels:
            own = Jagged(splits, bounds).spans(bounds[:-1], lengths_of(bounds) + 1)
            bounds = splits[bounds]
            from_zero = own.values - bounds[:-1].repeat(own.lengths)
            column = Jagged(from_zero.astype(splits_dtype.numpy, copy=False), own.splits)
            all_splits.append(self._output(tidied(column)))
        return self._output(Jagged(rows.values, bounds)), *all_splits


class OneCall(Layout):
    """A block of one element, whose outputs are plain tensors."""

    def __init__(self, serialized: Strings) -> None:
        bounds = np.array([0, serialized.size]) if serialized.ndim else None
        super().__init__(serialized.reshape(-1), bounds)

    def _output(self, column: Column) -> Batched:
        return column.at(0)

    def dense(self, values: Values) -> Batched:
        return values[0] if self.bounds is None else values


def _largest(lengths: Offsets, bounds: Offsets) -> Offsets:
    """The largest of the lengths between each two bounds, or 0 where there are none."""
    largest = np.zeros(len(bounds) - 1, np.int64)
    is_filled = bounds[:-1] < bounds[1:]
    largest[is_filled] = np.maximum.reduceat(lengths, bounds[:-1][is_filled])
    return largest
