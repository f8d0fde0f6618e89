"""Distinct values and slices, and the difference of two lists."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of, is_uniform
from graphdsl.executor.kernels.arrays.choices import comparable, first_appearances
from graphdsl.executor.kernels.arrays.views import first_of
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.arrays.distinct import unique_axis
from graphdsl.ops_defs.families.arrays.partial_values import vector
from graphdsl.ops_defs.rows import row_ids
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor


def _axis_of(x: Tensor, axis: Array | None) -> int:
    return unique_axis(Shape(x.shape), [] if axis is None else vector(axis, "axis")) or 0


def _row_codes(rows: Tensor) -> Array:
    """Numbers from 0 up, which are equal where the rows are."""
    if not rows.size:
        return np.zeros(len(rows), np.int64)
    codes = first_appearances(comparable(tensors.reshape(rows, [-1])))[1]
    if rows.ndim == 1:
        return codes
    return np.unique(codes.reshape(len(rows), -1), axis=0, return_inverse=True)[1].ravel()


def _register_unique(*names: str, outputs: int) -> None:
    @kernel(*names)
    def unique(x: Tensor, axis: Array | None = None, *, out_idx: DType[Any]) -> tuple[Tensor, ...]:
        along = _axis_of(x, axis)
        rows = tensors.rearrange(x, lambda array: array.swapaxes(0, along))
        firsts, places = first_appearances(comparable(x) if x.ndim == 1 else _row_codes(rows))
        y = tensors.rearrange(x, lambda array: array.take(firsts, along))
        return (y, places.astype(out_idx.numpy), np.bincount(places).astype(out_idx.numpy))[
            :outputs
        ]

    @block_rule(*names)
    def on_block(
        run: Kernel, x: Batched, axis: Batched = None, *, out_idx: DType[Any]
    ) -> tuple[Column, ...] | None:
        if isinstance(axis, Column) or _axis_of(first_of(x), axis):
            return None
        if (rows := as_jagged(x)) is None:
            return None
        owners = row_ids(rows.lengths)
        firsts, places = first_appearances(owners * len(owners) + _row_codes(rows.values))
        splits = np.searchsorted(firsts, rows.splits)
        return (
            Jagged(rows.values[firsts], splits),
            Jagged((places - splits[owners]).astype(out_idx.numpy), rows.splits),
            Jagged(np.bincount(places).astype(out_idx.numpy), splits),
        )[:outputs]


_register_unique("UniqueV2", outputs=2)
_register_unique("UniqueWithCounts", "UniqueWithCountsV2", outputs=3)


@kernel("ListDiff")
def _list_diff(x: Tensor, y: Tensor, *, out_idx: DType[Any]) -> tuple[Tensor, Array]:
    Shape(x.shape).with_rank(1, "x")
    Shape(y.shape).with_rank(1, "y")
    codes = comparable(tensors.concatenate([x, y]))
    kept = np.flatnonzero(np.isin(codes[: len(x)], codes[len(x) :], invert=True))
    return x[kept], kept.astype(out_idx.numpy)


@block_rule("ListDiff")
def _list_diff_on_block(run: Kernel, x: Batched, y: Batched) -> tuple[Column, Column] | None:
    left = as_jagged(as_column(x, count_of([x, y])))
    if left is None or left.values.ndim != 1:
        return None
    owners = row_ids(left.lengths)
    if is_uniform(y):
        kept = run(left.values, y)[1]
    elif (right := as_jagged(y)) is not None and right.values.ndim == 1:
        codes = _row_codes(tensors.concatenate([left.values, right.values]))
        codes += np.concatenate([owners, row_ids(right.lengths)]) * len(codes)
        kept = run(codes[: len(owners)], codes[len(owners) :])[1]
    else:
        return None
    splits, places = np.searchsorted(kept, left.splits), kept - left.splits[owners[kept]]
    return Jagged(left.values[kept], splits), Jagged(places.astype(kept.dtype), splits)
