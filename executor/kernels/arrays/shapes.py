"""Measuring and reshaping tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.fills import filled
from graphdsl.executor.kernels.arrays.short_axes import in_row_order
from graphdsl.executor.kernels.arrays.views import (
    first_of,
    frame_of,
    is_unvaried,
    numbers_of,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.arrays.partial_values import expect_sizes, vector
from graphdsl.ops_defs.families.arrays.shapes import (
    broadcast,
    expect_one_axis,
    permutation,
    reshaped,
    squeezed,
)
from graphdsl.ops_defs.shapes import Shape, normalize_axis
from graphdsl.ops_defs.tensors import Array, Opaque, Tensor


@kernel("Shape")
def _shape(input: Tensor, *, out_type: DType[Any]) -> Array:
    return np.array(input.shape, out_type.numpy)


@kernel("ShapeN")
def _shape_n(input: Sequence[Tensor], *, out_type: DType[Any]) -> list[Array]:
    return [_shape(each, out_type=out_type) for each in input]


@kernel("Size")
def _size(input: Tensor, *, out_type: DType[Any]) -> Tensor:
    return out_type.numpy.type(input.size)


@kernel("Rank")
def _rank(input: Tensor) -> Tensor:
    return np.int32(input.ndim)


@kernel("Reshape")
def _reshape(tensor: Tensor, shape: Array) -> Tensor:
    wanted = vector(shape, "shape") if shape.ndim else [shape.item()]
    if min(wanted, default=0) >= -1 and not isinstance(tensor, Opaque) and wanted:
        try:
            return tensor.reshape(wanted)
        except ValueError:
            pass  # a mistake, or -1 beside 0, which numpy does not decide
    return tensors.reshape(tensor, reshaped(Shape(tensor.shape), wanted).known_dims or ())


@kernel("ExpandDims")
def _expand_dims(input: Tensor, dim: Array) -> Tensor:
    if dim.size != 1:
        expect_one_axis(Shape(dim.shape))
    axis, dims = normalize_axis(dim.item(), input.ndim + 1, "dim"), input.shape
    return tensors.reshape(input, (*dims[:axis], 1, *dims[axis:]))


@kernel("Squeeze")
def _squeeze(input: Tensor, *, squeeze_dims: Sequence[int]) -> Tensor:
    return tensors.reshape(input, squeezed(Shape(input.shape), squeeze_dims).known_dims or ())


@kernel("Transpose")
def _transpose(x: Tensor, perm: Array) -> Tensor:
    axes = permutation(vector(perm, "perm"), Shape(x.shape))
    return tensors.rearrange(x, lambda array: in_row_order(array.transpose(axes)))


@kernel("BroadcastTo")
def _broadcast_to(input: Tensor, shape: Array) -> Tensor:
    dims = vector(shape, "shape")
    broadcast(Shape(input.shape), Shape(expect_sizes(dims, "shape")))
    return tensors.rearrange(input, lambda array: np.broadcast_to(array, dims))


def _sizes(value: Batched, dtype: DType[Any]) -> Batched | None:
    if isinstance(value, Jagged):
        sizes = np.empty((len(value), value.values.ndim), dtype.numpy)
        sizes[:, 0], sizes[:, 1:] = value.lengths, value.values.shape[1:]
        return Dense(sizes)
    if isinstance(value, Dense):
        return np.array(value.element_shape, dtype.numpy)
    return None if isinstance(value, Column) else np.array(value.shape, dtype.numpy)


@block_rule("Shape")
def _shape_on_block(run: Kernel, input: Column, *, out_type: DType[Any]) -> Batched | None:
    return _sizes(input, out_type)


@block_rule("ShapeN")
def _shape_n_on_block(
    run: Kernel, input: Sequence[Batched], *, out_type: DType[Any]
) -> list[Any] | None:
    sizes = [_sizes(each, out_type) for each in input]
    return None if any(each is None for each in sizes) else sizes


@block_rule("Size")
def _size_on_block(run: Kernel, input: Column, *, out_type: DType[Any]) -> Batched | None:
    if isinstance(input, Jagged):
        return Dense((input.lengths * math.prod(input.values.shape[1:])).astype(out_type.numpy))
    return run(input.at(0)) if isinstance(input, Dense) else None


@block_rule("Rank")
def _rank_on_block(run: Kernel, input: Column) -> Tensor | None:
    return run(input.at(0)) if isinstance(input, (Dense, Jagged)) else None


def _like_first(run: Kernel, column: Column, *others: Tensor) -> Dense | None:
    """Gives all elements the shape that the op gives the first, if they have one shape."""
    if (dense := as_dense(column)) is None:
        return None
    return Dense(dense.tensor.reshape((len(dense), *run(dense.at(0), *others).shape)))


@block_rule("Reshape")
def _reshape_on_block(run: Kernel, tensor: Batched, shape: Batched) -> Column | None:
    if isinstance(tensor, Dense) and is_uniform(shape):
        return _like_first(run, tensor, shape)
    wanted = numbers_of(shape, count_of([tensor, shape]), None)
    if wanted is None or not isinstance(tensor, Column):
        return None
    if isinstance(tensor, Jagged) and (regrouped := _regrouped(tensor, wanted)) is not None:
        return regrouped
    return _like_first(run, tensor, wanted[0]) if is_unvaried(wanted) else None


def _regrouped(column: Jagged, wanted: Array) -> Jagged | None:
    """The elements with these shapes, if only the first size differs between them."""
    width = math.prod(column.values.shape[1:])
    if not wanted.shape[1] or not width or not is_unvaried(wanted[:, 1:]):
        return None
    stated, row = wanted[:, 0], wanted[0, 1:].tolist()
    if row == [-1] and (stated == column.lengths).all():
        row = [width]
    if min(row, default=1) <= 0:
        return None
    splits, leftovers = np.divmod(column.splits * width, math.prod(row))
    if leftovers.any() or ((stated != -1) & (stated != np.diff(splits))).any():
        return None
    return Jagged(column.values.reshape((-1, *row)), splits)


@block_rule("ExpandDims")
def _expand_dims_on_block(run: Kernel, input: Any, dim: Batched) -> Column | None:
    if isinstance(dim, Column):
        return None
    if isinstance(input, Jagged) and dim.item() % (input.values.ndim + 1):
        return Jagged(run(input.values, dim), input.splits)
    return _like_first(run, input, dim)


@block_rule("Squeeze")
def _squeeze_on_block(run: Kernel, input: Column, *, squeeze_dims: Sequence[int]) -> Column | None:
    if isinstance(input, Jagged) and squeeze_dims:
        keeps_rows = all(axis % input.values.ndim for axis in squeeze_dims)
        if keeps_rows:
            return Jagged(run(input.values), input.splits)
    return _like_first(run, input)


@block_rule("Transpose")
def _transpose_on_block(run: Kernel, x: Batched, perm: Batched) -> Column | None:
    if isinstance(perm, Column):
        return None
    axes = permutation(vector(perm, "perm"), Shape(first_of(x).shape))
    if (frame := frame_of([x], keeps_rows=axes[:1] == [0])) is None:
        return None
    shifted = [0] * frame.shift + [axis + frame.shift for axis in axes]
    return frame.column(run(*frame.tensors, np.array(shifted)))


@block_rule("BroadcastTo")
def _broadcast_to_on_block(run: Kernel, input: Batched, shape: Batched) -> Column | None:
    if not first_of(input).ndim:
        return filled(shape, input)
    if not is_uniform(shape) or (dense := as_dense(input)) is None:
        return None
    dims = run(dense.at(0), shape).shape
    aligned = (len(dense), *[1] * (len(dims) - len(dense.element_shape)), *dense.element_shape)
    return Dense(run(dense.tensor.reshape(aligned), np.array([len(dense), *dims])))
