"""Serializes sparse tensors, and stacks those that were."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, side_by_side
from graphdsl.executor.blocks.packed_columns import SparseColumn, SparsePart, variants
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.sparse.parts import (
    Parts,
    block_parts,
    check_parts,
    checked_places,
    joint_places,
    regular_parts,
)
from graphdsl.executor.native import proto_fields
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import decode_tensor, encode_tensor
from graphdsl.ops_defs.dtypes import INT64, VARIANT, DType
from graphdsl.ops_defs.families.sparse.parts import stacked_dims
from graphdsl.ops_defs.families.sparse.serialized import check_has_rows
from graphdsl.ops_defs.rows import row_ids, splits_of
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor
from graphdsl.ops_defs.types import show


def _to_proto(tensor: Tensor) -> bytes:
    proto = schema.message_class("TensorProto")()
    encode_tensor(tensor, proto)
    if isinstance(tensor, Strings):  # here TensorFlow packs them: all lengths, then all bytes
        lengths, _ = proto_fields.varints(tensor.lengths.astype(np.uint64))
        del proto.string_val[:]
        proto.tensor_content = b"".join([lengths.tobytes(), *tensor.items()])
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
    checked_places(indices, values, shape, is_sorted=True)
    check_has_rows(len(shape))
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


def _decoded(column: SparseColumn, dtype: DType[Any]) -> Parts:
    if column.dtypes != [INT64, dtype, INT64]:
        raise errors.InvalidArgumentError(
            f"wanted a sparse tensor with parts {show([INT64, dtype, INT64])}, "
            f"found {show(column.dtypes)}"
        )
    if (parts := regular_parts(list(map(side_by_side, column.parts.columns)))) is None:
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


@block_rule("SerializeSparse")
def _serialize_on_block(run: Kernel, *inputs: Batched, out_type: DType[Any]) -> Column | None:
    parts = block_parts(inputs, count_of(inputs)) if out_type is VARIANT else None
    return None if parts is None else SparseColumn(parts, count_of(inputs))


@block_rule("SerializeManySparse")
def _serialize_many_on_block(run: Kernel, *inputs: Batched, out_type: DType[Any]) -> Column | None:
    if out_type is not VARIANT or (parts := block_parts(inputs, count_of(inputs))) is None:
        return None
    indices, values, shapes = parts
    count, sizes = len(shapes), shapes.tensor
    check_has_rows(sizes.shape[1])
    if (sizes[:, 0] != (rows := int(sizes[0, 0]))).any():
        return None
    element = row_ids(indices.lengths)
    joint_places(indices, sizes, element, must_be_sorted=True)
    row_shapes = Dense(sizes[:, 1:].repeat(rows, axis=0))
    row_of_entry = element * rows + indices.values[:, 0]
    in_rows = _rows(row_of_entry, indices.values, values.values, row_shapes)
    return SparseColumn(in_rows, count, (rows,))


@block_rule("DeserializeSparse")
def _deserialize_on_block(run: Kernel, serialized: Column, *, dtype: DType[Any]) -> Parts | None:
    return _decoded(serialized, dtype) if isinstance(serialized, SparseColumn) else None
