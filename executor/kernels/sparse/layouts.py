"""Rearranges the entries of a sparse tensor, and makes it dense."""

from __future__ import annotations

import math

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.views import is_unvaried, tidied
from graphdsl.executor.kernels.sparse.parts import (
    are_parts,
    block_parts,
    check_parts,
    flat_places,
    joint_places,
    rows_end_to_end,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.sparse.layouts import entries_and_rank, fillable, reshaped_dims
from graphdsl.ops_defs.families.sparse.parts import dense_dims, scattered
from graphdsl.ops_defs.rows import counted_from, row_ids
from graphdsl.ops_defs.shapes import Shape, merge_dims
from graphdsl.ops_defs.tensors import Array, Tensor


@kernel("SparseToDense")
def _sparse_to_dense(
    indices: Array, output_shape: Array, values: Tensor, default: Tensor, *, validate_indices: bool
) -> Tensor:
    if not are_parts(indices, values, output_shape):
        sizes = entries_and_rank(*(Shape(each.shape) for each in (indices, output_shape, values)))
        indices = indices.reshape(np.array(sizes))
        values = tensors.rearrange(values, lambda array: np.broadcast_to(array, len(indices)))
    Shape(default.shape).with_rank(0, "default_value")
    dims = output_shape.tolist()
    dense_dims(dims, "output_shape")
    places = flat_places(indices, dims, must_be_sorted=validate_indices)
    return tensors.reshape(scattered(values, places, default, math.prod(dims)), dims)


@kernel("SparseReorder")
def _sparse_reorder(indices: Array, values: Tensor, dense_shape: Array) -> tuple[Array, Tensor]:
    check_parts(indices, values, dense_shape)
    if not indices.size:
        return indices, values
    order = np.lexsort(indices.T[::-1])
    return indices[order], values[order]


@kernel("SparseReshape")
def _sparse_reshape(indices: Array, old_shape: Array, new_shape: Array) -> tuple[Array, Array]:
    Shape(indices.shape).with_rank(2, "input_indices")
    Shape(old_shape.shape).with_rank(1, "input_shape")
    Shape(new_shape.shape).with_rank(1, "new_shape")
    size = dense_dims(old_shape.tolist(), "input_shape").size
    shape = np.array(reshaped_dims(size, new_shape.tolist()), np.int64)
    if np.array_equal(shape, old_shape):
        return indices, shape
    if not len(indices):
        return np.zeros((0, len(shape)), np.int64), shape
    if not size:
        raise InvalidArgumentError(f"a sparse tensor of size 0 cannot have {len(indices)} entries")
    merge_dims(indices.shape[1], len(old_shape), "the lengths of an index and of input_shape")
    rest = indices @ _strides(old_shape)
    reshaped = np.empty((len(indices), len(shape)), np.int64)
    for axis, stride in enumerate(_strides(shape)):
        # An index out of bounds is not refused, and keeps its sign.
        remainder = np.fmod(rest, stride)
        reshaped[:, axis], rest = (rest - remainder) // stride, remainder
    return reshaped, shape


def _strides(dims: Array) -> Array:
    strides: Array = dims.prod() // dims.cumprod()
    return strides


@kernel("SparseFillEmptyRows")
def fill_empty_rows(
    indices: Array, values: Tensor, dense_shape: Array, default: Tensor
) -> tuple[Array, Tensor, Array, Array]:
    fillable(*(Shape(each.shape) for each in (indices, values, dense_shape, default)))
    dims = dense_shape[:1].tolist()
    dense_dims(dims, "dense_shape")
    rows = flat_places(indices[:, :1], dims, must_be_sorted=False)
    is_empty = np.bincount(rows, minlength=dims[0]) == 0
    added = np.zeros((is_empty.sum(), indices.shape[1]), np.int64)
    added[:, 0] = np.flatnonzero(is_empty)
    unsorted = np.concatenate([indices, added])
    order = np.argsort(unsorted[:, 0], kind="stable")
    places = np.argsort(order)[: len(indices)]
    return unsorted[order], scattered(values, places, default, len(order)), is_empty, places


@block_rule("SparseReorder")
def _reorder_on_block(run: Kernel, *inputs: Batched) -> tuple[Column, Column] | None:
    if (parts := block_parts(inputs, count_of(inputs))) is None:
        return None
    indices, values, _ = parts
    order = np.lexsort([*indices.values.T[::-1], row_ids(indices.lengths)])
    splits = indices.splits
    return Jagged(indices.values[order], splits), Jagged(values.values[order], splits)


@block_rule("SparseToDense")
def _to_dense_on_block(
    run: Kernel,
    indices: Batched,
    shape: Batched,
    values: Batched,
    default: Batched,
    *,
    validate_indices: bool,
) -> Column | None:
    if isinstance(default, Column) or default.ndim:
        return None
    inputs = indices, values, shape
    if (parts := block_parts(inputs, count_of(inputs))) is None:
        return None
    indices, values, shapes = parts
    sizes = shapes.tensor.astype(np.int64, copy=False)
    if not sizes.shape[1] or not is_unvaried(sizes[:, 1:]):
        return None
    is_full = sizes.shape[1] == 1 and np.array_equal(sizes[:, 0], indices.lengths)
    if is_full and np.array_equal(indices.values[:, 0], counted_from(0, indices.splits)):
        return tidied(values)  # as a parser gives a list of any length
    element = row_ids(indices.lengths)
    places = joint_places(indices, sizes, element, must_be_sorted=validate_indices)
    dims = (int(sizes[:, 0].sum()), *sizes[0, 1:].tolist())
    dense = scattered(values.values, places, default, math.prod(dims)).reshape(dims)
    return tidied(Jagged.of_lengths(dense, sizes[:, 0]))


@block_rule("SparseFillEmptyRows")
def fill_empty_rows_on_block(
    run: Kernel, *inputs: Batched
) -> tuple[Jagged, Jagged, Column, Jagged] | None:
    if (
        isinstance(inputs[3], Column)
        or (parts := block_parts(inputs[:3], count_of(inputs))) is None
    ):
        return None
    if (found := rows_end_to_end(parts)) is None:
        return None
    (indices, values, shapes), (rows, row_splits) = parts, found
    joined = np.column_stack([rows, indices.values[:, 1:]])
    sizes = np.append(row_splits[-1], shapes.tensor[0, 1:])
    filled, new_values, is_empty, places = run(joined, values.values, sizes, inputs[3])
    splits = filled[:, 0].searchsorted(row_splits)
    filled[:, 0] -= row_splits[:-1].repeat(np.diff(splits))
    return (
        Jagged(filled, splits),
        Jagged(new_values, splits),
        tidied(Jagged(is_empty, row_splits)),
        Jagged(places - splits[:-1].repeat(indices.lengths), indices.splits),
    )
