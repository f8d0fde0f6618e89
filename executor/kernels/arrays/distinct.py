"""Distinct values and slices, and the difference of two lists."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import first_of, vectors_in
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.arrays.distinct import unique_axis
from graphdsl.ops_defs.families.arrays.partial_values import vector
from graphdsl.ops_defs.rows import row_ids
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor


def _axis_of(x: Tensor, axis: Array | None) -> int:
    return unique_axis(Shape(x.shape), [] if axis is None else vector(axis, "axis")) or 0


def _comparable(x: Tensor) -> Array:
    """A vector of numbers that are equal where the elements of `x` are."""
    if not isinstance(x, Strings):
        return np.asarray(x)
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in x.items()], np.int64)


def _first_appearances(x: Array) -> tuple[Array, Array]:
    """Where each distinct value first stands, and for each entry which of those it equals."""
    _, firsts, inverse = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[inverse]


def _row_codes(rows: Tensor) -> Array:
    """Numbers from 0 up, which are equal where the rows are."""
    if not rows.size:
        return np.zeros(len(rows), np.int64)
    codes = _first_appearances(_comparable(tensors.reshape(rows, [-1])))[1]
    if rows.ndim == 1:
        return codes
    return np.unique(codes.reshape(len(rows), -1), axis=0, return_inverse=True)[1].ravel()


def _register_unique(*names: str, with_counts: bool) -> None:
    @kernel(*names)
    def unique(x: Tensor, axis: Array | None = None, *, out_idx: DType[Any]) -> tuple[Tensor, ...]:
        along = 0 if x.ndim == 1 and axis is None else _axis_of(x, axis)
        if x.ndim == 1:
            firsts, places = _first_appearances(_comparable(x))
            y = x[firsts]
        else:
            rows = tensors.rearrange(x, lambda array: array.swapaxes(0, along))
            firsts, places = _first_appearances(_row_codes(rows))
            y = tensors.rearrange(x, lambda array: array.take(firsts, along))
        counts = [np.bincount(places).astype(out_idx.numpy)] if with_counts else []
        return y, places.astype(out_idx.numpy), *counts

    @block_rule(*names)
    def on_block(
        run: Kernel, x: Batched, axis: Batched = None, *, out_idx: DType[Any]
    ) -> tuple[Column, ...] | None:
        if isinstance(axis, Column) or _axis_of(first_of(x), axis):
            return None
        if (rows := as_jagged(x)) is None:
            return None
        owners, codes = row_ids(rows.lengths), _row_codes(rows.values)
        firsts, places = _first_appearances(owners * (codes.max(initial=0) + 1) + codes)
        splits = np.searchsorted(firsts, rows.splits)
        own_places = Jagged((places - splits[owners]).astype(out_idx.numpy), rows.splits)
        counts = [Jagged(np.bincount(places).astype(out_idx.numpy), splits)] if with_counts else []
        return Jagged(rows.values[firsts], splits), own_places, *counts


_register_unique("Unique", "UniqueV2", with_counts=False)
_register_unique("UniqueWithCounts", "UniqueWithCountsV2", with_counts=True)


@kernel("ListDiff")
def _list_diff(x: Tensor, y: Tensor, *, out_idx: DType[Any]) -> tuple[Tensor, Array]:
    Shape(x.shape).with_rank(1, "x")
    Shape(y.shape).with_rank(1, "y")
    codes = _comparable(tensors.concatenate([x, y]))
    kept = np.flatnonzero(np.isin(codes[: len(x)], codes[len(x) :], invert=True))
    return x[kept], kept.astype(out_idx.numpy)


@block_rule("ListDiff")
def _list_diff_on_block(run: Kernel, x: Batched, y: Batched) -> tuple[Column, Column] | None:
    count = count_of([x, y])
    if (left := vectors_in(x, count)) is None:
        return None
    owners = row_ids(left.lengths)
    if is_uniform(y):
        kept = run(left.values, y)[1]
    elif (right := vectors_in(y, count)) is not None:
        codes = _row_codes(tensors.concatenate([left.values, right.values]))
        codes += np.concatenate([owners, row_ids(right.lengths)]) * len(codes)
        kept = run(codes[: len(owners)], codes[len(owners) :])[1]
    else:
        return None
    splits, places = np.searchsorted(kept, left.splits), kept - left.splits[owners[kept]]
    return Jagged(left.values[kept], splits), Jagged(places.astype(kept.dtype), splits)
