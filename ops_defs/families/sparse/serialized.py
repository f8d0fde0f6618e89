"""Sparse tensors as three strings or variants, which is how datasets carry them."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, op
from graphdsl.ops_defs.dtypes import INT64, STRING, VARIANT
from graphdsl.ops_defs.families.sparse.parts import (
    DECODED_AS_OTHER,
    SparseType,
    count_and_rank,
    dense_dims,
    sparse_result,
    stacked_dims,
)
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import VECTOR, Dim, Shape, ShapeError
from graphdsl.ops_defs.types import TensorType, dtypes_agree

_PARTS: Args = {"sparse_indices": INT64, "sparse_values": "T", "sparse_shape": INT64}
_SERIALIZE_ATTRS = {"T": Type(), "out_type": Type(STRING, allowed=(STRING, VARIANT))}
_DECODED_PARTS: Args = {**_PARTS, "sparse_values": "dtype"}


def _serialized(c: RuleContext, shape: Shape, rank: Dim) -> TensorType:
    held = SparseType(c.attrs["T"], rank, origin=c.site)
    # Any op may change or reorder strings, so only variants are sure to hold what was put in.
    is_variant = c.attrs["out_type"] is VARIANT
    return TensorType(c.attrs["out_type"], shape, handle=held if is_variant else None)


@op(
    "SerializeSparse",
    inputs=_PARTS,
    outputs={"serialized_sparse": "out_type"},
    attrs=_SERIALIZE_ATTRS,
    builder="io.serialize_sparse",
)
def serialize_sparse(c: RuleContext) -> TensorType:
    """A sparse tensor's three parts as a vector: each a `TensorProto` string, or a variant."""
    c.expect_rank("sparse_indices", 2)
    c.expect_rank("sparse_values", 1)
    return _serialized(c, Shape((3,)), c.expect_rank("sparse_shape", 1)[0])


def check_has_rows(rank: Dim) -> None:
    if rank is not None and rank < 2:
        raise ShapeError(f"a sparse tensor needs rank 2 to be split into rows, but has rank {rank}")


@op(
    "SerializeManySparse",
    inputs=_PARTS,
    outputs={"serialized_sparse": "out_type"},
    attrs=_SERIALIZE_ATTRS,
    builder="io.serialize_many_sparse",
)
def serialize_many_sparse(c: RuleContext) -> TensorType:
    """Serializes each row of a sparse tensor, into a matrix of three columns.

    The rank must be 2 or more, and the indices in row order.
    """
    _, rank = count_and_rank(*c.shapes(*_PARTS))
    check_has_rows(rank)
    rows = dense_dims(c.entries("sparse_shape"), "sparse_shape")[0]
    return _serialized(c, Shape((rows, 3)), rank and rank - 1)


@op(
    "DeserializeSparse",
    inputs={"serialized_sparse": "Tserialized"},
    outputs=_DECODED_PARTS,
    attrs={"dtype": Type(), "Tserialized": Type(STRING, allowed=(STRING, VARIANT))},
    builder="io.deserialize_sparse",
)
def deserialize_sparse(c: RuleContext) -> list[Shape | TensorType]:
    """The sparse tensor that was serialized, or a stack of several.

    The input's sizes, without the last, come first. Each further size is the largest of any tensor.
    """
    outer = stacked_dims(c.shape("serialized_sparse")).dims
    is_variant = c.input("serialized_sparse").dtype is VARIANT
    held = c.handle("serialized_sparse", SparseType) if is_variant else None
    if held is not None and not dtypes_agree(held.dtype, c.attrs["dtype"]):
        raise Fault(
            DECODED_AS_OTHER,
            f"dtype is {c.attrs['dtype']}, but {held.origin.name} serializes {held.dtype}",
            help=f"set dtype to {held.dtype}",
            notes={held.origin: f"serializes {held.dtype} values"},
        )
    if held is None or held.rank is None or outer is None or held.rank > MAX_FOLDED_SIZE:
        return [Shape.of_rank(2), VECTOR, VECTOR]
    return sparse_result(None, Shape(outer) + Shape.of_rank(held.rank))


@op(
    "DeserializeManySparse",
    inputs={"serialized_sparse": STRING},
    outputs=_DECODED_PARTS,
    attrs={"dtype": Type()},
    builder="io.deserialize_many_sparse",
)
def deserialize_many_sparse(c: RuleContext) -> list[Shape | TensorType]:
    """Stacks the sparse tensors in the rows of a matrix. Each size is the largest of any."""
    c.expect_rank("serialized_sparse", 2)
    return deserialize_sparse(c)
