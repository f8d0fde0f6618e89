"""A ragged tensor as a session gives it."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdsl.dense_ops.ops import DenseOps
from graphdsl.executor.kernels.ragged.conversions import padded_ragged, sparse_of_ragged
from graphdsl.ops_defs.dtypes import INT32, INT64, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.rows import check_splits, counted_from, lengths_of, splits_of
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeLike, as_shape
from graphdsl.ops_defs.tensors import Array
from graphdsl.values.sparse import SparseValue, as_array, brief, zero_of
from graphdsl.values.specs import CompositeValue

if TYPE_CHECKING:
    from graphdsl.building.hints import TensorLike
    from graphdsl.values.ragged.operands import RaggedOperand

_MOST_VALUES_SHOWN = 50


class RaggedValue(CompositeValue):
    """Rows of different lengths: row `i` is `values[row_splits[i]:row_splits[i + 1]]`.

    `values` is a numpy array, or ragged again.
    """

    __slots__ = ("row_splits", "values")
    _as_dense = "pad it with to_tensor(), or pass its flat_values"

    def __init__(self, values: RaggedValue | TensorLike, row_splits: TensorLike) -> None:
        self.values = values if isinstance(values, RaggedValue) else as_array(values)
        is_narrow = getattr(row_splits, "dtype", None) == INT32.numpy
        self.row_splits = as_array(row_splits, INT32 if is_narrow else INT64)
        if not self.values.shape:
            raise InvalidArgumentError(f"values must have rank 1 or more, but is {values!r:.60}")
        check_splits(self.row_splits, len(self.values))

    @classmethod
    def from_list(
        cls, rows: Any, dtype: DType[Any] | None = None, ragged_rank: int | None = None
    ) -> RaggedValue:
        """From nested lists. Every axis but the first is ragged, unless `ragged_rank` says."""
        if ragged_rank is not None and ragged_rank < 1:
            raise InvalidArgumentError(f"ragged_rank must be 1 or more, but is {ragged_rank}")
        if not _is_row(rows) or not all(map(_is_row, rows)):
            raise InvalidArgumentError(
                f"wanted lists of lists, all nested equally deep, found {rows!r:.80}"
            )
        items = [item for row in rows for item in row]
        splits = splits_of([len(row) for row in rows])
        if ragged_rank == 1 or (ragged_rank is None and not any(map(_is_row, items))):
            is_typed = dtype is None and len(rows) and isinstance(rows[0], np.ndarray)
            return cls(as_array(items, as_dtype(rows[0].dtype) if is_typed else dtype), splits)
        return cls(cls.from_list(items, dtype, ragged_rank and ragged_rank - 1), splits)

    @property
    def flat_values(self) -> Array:
        return self.values.flat_values if isinstance(self.values, RaggedValue) else self.values

    @property
    def nested_row_splits(self) -> tuple[Array, ...]:
        """The splits of each ragged axis, from the outermost."""
        inner = self.values.nested_row_splits if isinstance(self.values, RaggedValue) else ()
        return (self.row_splits, *inner)

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.flat_values.dtype

    @property
    def shape(self) -> tuple[Dim, ...]:
        """The sizes, with None for each ragged axis."""
        return (len(self), None, *self.values.shape[1:])

    def nrows(self) -> int:
        return len(self)

    def row_lengths(self) -> Array:
        return lengths_of(self.row_splits)

    def with_flat_values(self, flat_values: TensorLike) -> RaggedValue:
        """The same rows over other values."""
        if isinstance(self.values, RaggedValue):
            return RaggedValue(self.values.with_flat_values(flat_values), self.row_splits)
        return RaggedValue(flat_values, self.row_splits)

    def to_list(self) -> list[Any]:
        """Nested lists of Python values."""
        values = self.values
        items = values.to_list() if isinstance(values, RaggedValue) else values.tolist()
        return [items[start:end] for start, end in pairwise(self.row_splits.tolist())]

    def to_tensor(self, default_value: TensorLike | None = None, shape: ShapeLike = None) -> Array:
        """An array in which rows are padded with `default_value`, or zero, or cut to `shape`."""
        dtype = as_dtype(self.dtype)
        padded: Array = padded_ragged(
            np.array(spelled(as_shape(shape))),
            self.flat_values,
            as_array(zero_of(dtype) if default_value is None else default_value, dtype),
            self.nested_row_splits,
            row_partition_types=(b"ROW_SPLITS",) * self.ragged_rank,
        )
        return padded

    def to_sparse(self) -> SparseValue:
        return SparseValue(*sparse_of_ragged(self.nested_row_splits, self.flat_values))

    def as_operand(self, ops: DenseOps) -> RaggedOperand[Any]:
        from graphdsl.values.ragged.operands import RaggedOperand

        splits = [ops.constant(each) for each in self.nested_row_splits]
        return RaggedOperand.nested(ops.constant(self.flat_values), splits)

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def __iter__(self) -> Iterator[Any]:
        return (self.values[start:end] for start, end in pairwise(self.row_splits.tolist()))

    def __getitem__(self, index: int | slice) -> Any:
        """One row, or a ragged value of several."""
        if not isinstance(index, slice):
            row = range(len(self))[operator.index(index)]
            return self.values[self.row_splits[row] : self.row_splits[row + 1]]
        picked = range(len(self))[index]
        return self._rows_at(np.arange(picked.start, picked.stop, picked.step))

    def _rows_at(self, rows: Array) -> RaggedValue:
        starts = self.row_splits[rows]
        splits = splits_of(self.row_splits[rows + 1] - starts)
        picked, values = counted_from(starts, splits), self.values
        kept = values._rows_at(picked) if isinstance(values, RaggedValue) else values[picked]
        return RaggedValue(kept, splits.astype(self.row_splits.dtype))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, RaggedValue)
            and self.ragged_rank == other.ragged_rank
            and all(map(np.array_equal, self.nested_row_splits, other.nested_row_splits))
            and np.array_equal(self.flat_values, other.flat_values)
        )

    def __repr__(self) -> str:
        if max(self.flat_values.size, *map(len, self.nested_row_splits)) <= _MOST_VALUES_SHOWN:
            return f"<RaggedValue {self.to_list()}>"
        values = self.values if isinstance(self.values, RaggedValue) else brief(self.values)
        return f"<RaggedValue values={values}, row_splits={brief(self.row_splits)}>"


def spelled(shape: Shape) -> int | list[int]:
    """A shape as ops take it: -1 for an unknown size, and a lone -1 for an unknown rank."""
    return -1 if shape.dims is None else [-1 if dim is None else dim for dim in shape.dims]


def _is_row(item: object) -> bool:
    return isinstance(item, (list, tuple, range)) or (
        isinstance(item, np.ndarray) and item.ndim > 0
    )
