"""Rearranges sparse tensors, makes them dense, and serializes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense, as_jagged
from graphdsl.executor.blocks.packed_columns import SparseColumn, SparsePart, variants
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import decode_tensor, encode_tensor
from graphdsl.ops_defs.dtypes import INT64, VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.sparse import (
    check_has_rows,
    count_and_rank,
    dense_dims,
    entries_and_rank,
    fillable,
    reshaped_dims,
    scattered,
    stacked_dims,
)
from graphdsl.ops_defs.rows import row_ids, splits_of
from graphdsl.ops_defs.shapes import Shape, ShapeError, merge_dims
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor
from graphdsl.ops_defs.types import show


def check_parts(indices: Array, values: Tensor, dense_shape: Array) -> None:
    if (
        values.ndim != 1
        or dense_shape.ndim != 1
        or indices.shape != values.shape + dense_shape.shape
    ):
        count_and_rank(Shape(indices.shape), Shape(values.shape), Shape(dense_shape.shape))


def flat_places(indices: Array, dims: Sequence[int], *, must_be_sorted: bool) -> Array:
    """Where each index lies in the flattened dense tensor."""
    places: Array
    try:
        if indices.size:
            places = np.ravel_multi_index(tuple(indices.T), dims)
        else:
            places = np.zeros(len(indices), np.int64)
    except ValueError:
        at = int(((indices < 0) | (indices >= np.array(dims))).any(axis=1).argmax())
        raise InvalidArgumentError(
            f"indices[{at}] is {indices[at].tolist()}, which is outside the shape {list(dims)}"
        ) from None
    if must_be_sorted and (stalls := places[1:] <= places[:-1]).any():
        at = int(stalls.argmax()) + 1
        is_repeated = places[at] == places[at - 1]
        problem = "is repeated" if is_repeated else "is out of order; use sparse.reorder first"
        raise InvalidArgumentError(f"indices[{at}] is {indices[at].tolist()}, which {problem}")
    return places


@kernel("SparseToDense")
def _sparse_to_dense(
    indices: Array, output_shape: Array, values: Tensor, default: Tensor, *, validate_indices: bool
) -> Tensor:
    if (
        values.ndim != 1
        or output_shape.ndim != 1
        or indices.shape != values.shape + output_shape.shape
    ):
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
        remainder = np.fmod(
            rest, stride
        )  # an index out of bounds is not refused, and keeps its sign
        reshaped[:, axis], rest = (rest - remainder) // stride, remainder
    return reshaped, shape


def _strides(dims: Array) -> Array:
    strides: Array = dims.prod() // dims.cumprod()
    return strides


@kernel("SparseFillEmptyRows")
def _sparse_fill_empty_rows(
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


Parts: TypeAlias = tuple[Jagged, Jagged, Dense]  # the indices, values and shapes of many tensors


def _varint(number: int) -> bytes:
    shifts = range(0, max(1, number.bit_length()), 7)
    return bytes(number >> shift & 0x7F | (shift != shifts[-1]) << 7 for shift in shifts)


def _to_proto(tensor: Tensor) -> bytes:
    proto = schema.message_class("TensorProto")()
    encode_tensor(tensor, proto)
    if isinstance(
        tensor, Strings
    ):  # here TensorFlow packs strings too: all lengths, then all bytes
        del proto.string_val[:]
        proto.tensor_content = b"".join([*map(_varint, tensor.lengths.tolist()), *tensor.items()])
    return schema.serialize(proto)


def _from_proto(data: bytes) -> SparsePart:
    try:
        return SparsePart(decode_tensor(schema.parse("TensorProto", data)))
    except errors.OpError as error:
        raise errors.InvalidArgumentError(
            f"{errors.quote(data, 30)} is no serialized tensor: {error.message}"
        ) from None


def _as_type(encoded: Array, out_type: DType[Any]) -> Tensor:
    if out_type is VARIANT:
        return encoded
    return Strings.of([_to_proto(part.tensor) for part in encoded.flat], encoded.shape)


@kernel("SerializeSparse")
def serialize_sparse(
    indices: Array, values: Tensor, shape: Array, *, out_type: DType[Any]
) -> Tensor:
    if (indices.ndim, values.ndim, shape.ndim) != (2, 1, 1):
        found = show([Shape(part.shape) for part in (indices, values, shape)])
        raise ShapeError(f"wanted a matrix of indices and two vectors, found the shapes {found}")
    return _as_type(variants(map(SparsePart, (indices, values, shape)), (3,)), out_type)


@kernel("SerializeManySparse")
def serialize_many_sparse(
    indices: Array, values: Tensor, shape: Array, *, out_type: DType[Any]
) -> Tensor:
    check_parts(indices, values, shape)
    check_has_rows(len(shape))
    dense_dims(shape.tolist(), "sparse_shape")
    flat_places(indices, shape.tolist(), must_be_sorted=True)
    shapes = Dense.repeated(shape[1:], int(shape[0]))
    rows = SparseColumn(_rows(indices[:, 0], indices, values, shapes), len(shapes))
    return _as_type(rows.stacked(), out_type)


def _rows(rows: Array, indices: Array, values: Tensor, shapes: Dense) -> Parts:
    """One sparse tensor for each of `shapes`, given the sorted row of each entry."""
    splits = splits_of(np.bincount(rows, minlength=len(shapes)))
    return Jagged(indices[:, 1:], splits), Jagged(values, splits), shapes


@kernel("DeserializeSparse", "DeserializeManySparse")
def deserialize_sparse(serialized: Tensor, *, dtype: DType[Any]) -> tuple[Tensor, ...]:
    stacked_dims(Shape(serialized.shape))
    if isinstance(serialized, Strings):
        serialized = variants(map(_from_proto, serialized.items()), serialized.shape)
    column = SparseColumn.of_variants(serialized[np.newaxis])
    return tuple([part.at(0) for part in _decoded(column, dtype)])


def _regular(parts: Sequence[Column]) -> Parts | None:
    """The parts of sparse tensors, if each has the shapes of one and all have one rank."""
    indices, values = (as_jagged(Column.of(part)) for part in parts[:2])
    shapes = as_dense(Column.of(parts[2]))
    if indices is None or values is None or shapes is None or values.values.ndim != 1:
        return None
    if len(shapes.element_shape) != 1 or indices.values.shape[1:] != shapes.element_shape:
        return None
    is_aligned = indices.splits is values.splits or np.array_equal(indices.splits, values.splits)
    return (indices, values, shapes) if is_aligned else None


def _decoded(column: SparseColumn, dtype: DType[Any]) -> Parts:
    if column.dtypes != [INT64, dtype, INT64]:
        raise errors.InvalidArgumentError(
            f"wanted a sparse tensor with parts {show([INT64, dtype, INT64])}, "
            f"found {show(column.dtypes)}"
        )
    if (parts := _regular(column.parts.columns)) is None:
        for each in column.parts:
            check_parts(*each)
        ranks = sorted({len(shape) for shape in column.parts.columns[2]})
        raise ShapeError(f"sparse tensors must have one rank to be stacked, but have {ranks}")
    if not column.dims:
        return parts
    indices, values, shapes = parts
    outer, size, rank = len(column.dims), column.stack_size, shapes.tensor.shape[1]
    lengths, splits = indices.lengths, indices.splits[::size]
    stacked = np.empty((len(indices.values), outer + rank), np.int64)
    for axis, places in enumerate(np.indices((column.count, *column.dims))[1:]):
        stacked[:, axis] = places.ravel().repeat(lengths)
    stacked[:, outer:] = indices.values
    bounds = np.empty((column.count, outer + rank), np.int64)
    bounds[:, :outer] = column.dims
    bounds[:, outer:] = shapes.tensor.reshape(column.count, size, rank).max(axis=1)
    return Jagged(stacked, splits), Jagged(values.values, splits), Dense(bounds)


def _block_parts(*parts: Batched) -> Parts | None:
    count = count_of(parts)
    return _regular([as_column(part, count) for part in parts])


@block_rule("SerializeSparse")
def _serialize_on_block(run: Kernel, *inputs: Batched, out_type: DType[Any]) -> Column | None:
    parts = _block_parts(*inputs) if out_type is VARIANT else None
    return None if parts is None else SparseColumn(parts, count_of(inputs))


@block_rule("SerializeManySparse")
def _serialize_many_on_block(run: Kernel, *inputs: Batched, out_type: DType[Any]) -> Column | None:
    if out_type is not VARIANT or (parts := _block_parts(*inputs)) is None:
        return None
    indices, values, shapes = parts
    count, sizes = len(shapes), shapes.tensor
    check_has_rows(sizes.shape[1])
    if (sizes[:, 0] != (rows := int(sizes[0, 0]))).any():
        return None
    element = row_ids(indices.lengths)
    _joint_places(indices, sizes, element, must_be_sorted=True)
    row_shapes = Dense(sizes[:, 1:].repeat(rows, axis=0))
    in_rows = _rows(
        element * rows + indices.values[:, 0], indices.values, values.values, row_shapes
    )
    return SparseColumn(in_rows, count, (rows,))


def _joint_places(indices: Jagged, sizes: Array, element: Array, *, must_be_sorted: bool) -> Array:
    """Where each entry lies if the dense tensors are flattened and put end to end."""
    dense_dims([len(sizes), *sizes.max(axis=0).tolist()], "the block's shape")
    limits = sizes[element]
    if (sizes < 0).any() or ((indices.values < 0) | (indices.values >= limits)).any():
        raise errors.InvalidArgumentError("an index is outside the dense shape")
    places: Array = indices.values[:, 0]
    for axis in range(1, sizes.shape[1]):
        places = places * limits[:, axis] + indices.values[:, axis]
    places = places + splits_of(sizes.prod(axis=1))[element]
    if must_be_sorted and (places[1:] <= places[:-1]).any():
        raise errors.InvalidArgumentError("the indices are out of order")
    return places


@block_rule("DeserializeSparse")
def _deserialize_on_block(run: Kernel, serialized: Column, *, dtype: DType[Any]) -> Parts | None:
    return _decoded(serialized, dtype) if isinstance(serialized, SparseColumn) else None


@block_rule("SparseReorder")
def _reorder_on_block(run: Kernel, *inputs: Batched) -> tuple[Column, Column] | None:
    if (parts := _block_parts(*inputs)) is None:
        return None
    indices, values, _ = parts
    order = np.lexsort([*indices.values.T[::-1], row_ids(indices.lengths)])
    return Jagged(indices.values[order], indices.splits), Jagged(
        values.values[order], values.splits
    )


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
    if (parts := _block_parts(indices, values, shape)) is None:
        return None
    indices, values, shapes = parts
    sizes = shapes.tensor.astype(np.int64, copy=False)
    if not sizes.shape[1] or (sizes[:, 1:] != sizes[0, 1:]).any():
        return None
    element = row_ids(indices.lengths)
    places = _joint_places(indices, sizes, element, must_be_sorted=validate_indices)
    dims = (int(sizes[:, 0].sum()), *sizes[0, 1:].tolist())
    dense = scattered(values.values, places, default, math.prod(dims)).reshape(dims)
    rows = Jagged.of_lengths(dense, sizes[:, 0])
    return as_dense(rows) or rows
