"""Making tensors from a shape, a range or indices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import (
    enumerated,
    first_of,
    frame_of,
    is_unvaried,
    numbers_of,
    side_by_side,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.errors import InternalError
from graphdsl.ops_defs.families.arrays.fills import one_hot_shape, range_size
from graphdsl.ops_defs.families.arrays.partial_values import expect_sizes, vector
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, Opaque, Tensor, scalar

# Below this, the distance between two bounds fits in an int64.
_SAFE_BOUND = 1 << 61


@kernel("Fill")
def _fill(dims: Array, value: Tensor) -> Tensor:
    sizes = vector(dims, "dims") if dims.ndim else [dims.item()]
    expect_sizes(sizes, "dims")
    if value.shape not in ((), (1,)):
        raise ShapeError(f"value must be a scalar, but has shape {Shape(value.shape)}")
    return tensors.rearrange(value, lambda array: np.full(sizes, array.reshape(())))


@kernel("Range")
def _range(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    return start + np.arange(range_size(start, limit, delta)).astype(start.dtype) * delta


@singledispatch
def zeros_for(x: Tensor) -> Tensor:
    """What `ZerosLike` gives. Each kind of variant that has zeros registers them here."""
    dtype = tensors.dtype_of(x)
    if isinstance(x, Opaque):
        raise InternalError(f"{x.noun} has no zeros")
    if dtype.is_handle:
        raise ShapeError(f"a variant x must be a scalar, but has shape {Shape(x.shape)}")
    return tensors.zeros(x.shape, dtype)


@kernel("ZerosLike")
def _zeros_like(x: Tensor) -> Tensor:
    return zeros_for(x)


@kernel("OnesLike")
def _ones_like(x: Array) -> Array:
    return np.ones(x.shape, x.dtype)


@kernel("OneHot")
def _one_hot(indices: Array, depth: Array, on_value: Any, off_value: Any, *, axis: int) -> Tensor:
    count = scalar(depth, "depth")
    one_hot_shape(Shape(indices.shape), count, axis)
    for name, value in (("on_value", on_value), ("off_value", off_value)):
        Shape(value.shape).with_rank(0, name)
    is_on = np.moveaxis(indices[..., np.newaxis] == np.arange(count), -1, axis)
    return tensors.combine([on_value, off_value], lambda pair: np.where(is_on, *pair))


def filled(dims: Batched, value: Batched) -> Column | None:
    """Each element's scalar, repeated to fill its sizes."""
    count = count_of([dims, value])
    sizes, scalars = numbers_of(dims, count, None), side_by_side(value, count)
    if sizes is None or scalars is None or scalars.ndim != 1:
        return None
    if (sizes < 0).any() or not is_unvaried(sizes[:, 1:]):
        return None
    is_dense = is_uniform(dims) or not sizes.shape[1]
    row = sizes[0].tolist() if is_dense else sizes[0, 1:].tolist()

    if not is_dense:
        expect_room(int(sizes[:, 0].sum()) * 8)

    def spread(array: Array) -> Array:
        rows = array if is_dense else array.repeat(sizes[:, 0])
        return np.broadcast_to(rows.reshape(len(rows), *[1] * len(row)), (len(rows), *row))

    result = tensors.rearrange(scalars, spread)
    return Dense(result) if is_dense else Jagged.of_lengths(result, sizes[:, 0])


@block_rule("Fill")
def _fill_on_block(run: Kernel, dims: Batched, value: Batched) -> Column | None:
    return filled(dims, value)


@block_rule("Range")
def _range_on_block(run: Kernel, *bounds: Batched) -> Jagged | None:
    return ranges_of(bounds)


def ranges_of(bounds: Sequence[Batched]) -> Jagged | None:
    """Each element's integers from a start to a limit, if its step leads there."""
    dtype, count = first_of(bounds[0]).dtype, count_of(bounds)
    if dtype.kind != "i":
        return None
    known = [each for each in (numbers_of(bound, count) for bound in bounds) if each is not None]
    if len(known) < len(bounds) or any(abs(each * 1.0).max() > _SAFE_BOUND for each in known):
        return None
    start, limit, delta = known
    if not delta.all() or (np.sign(limit - start) == -np.sign(delta)).any():
        return None
    splits, owners, places = enumerated(-((start - limit) // delta))
    return Jagged((start[owners] + places * delta[owners]).astype(dtype), splits)


@block_rule("OneHot")
def _one_hot_on_block(run: Kernel, indices: Batched, *others: Batched, axis: int) -> Column | None:
    if not all(map(is_uniform, others)):
        return None
    if (frame := frame_of([indices], keeps_rows=axis != 0)) is None:
        return None
    return frame.column(run(*frame.tensors, *others, axis=axis + frame.shift * (axis >= 0)))
