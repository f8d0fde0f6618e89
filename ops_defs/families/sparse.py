"""Sparse tensors: an int64 `indices[n, rank]`, `values[n]` and an int64 `dense_shape[rank]`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, op
from graphdsl.ops_defs.dtypes import BOOL, INDICES, INT64, STRING, VARIANT, DType
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import UNKNOWN, VECTOR, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.tensors import Array, Tensor
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import HandleType, TensorType, dtypes_agree

DECODED_AS_OTHER = Mistake(
    "GD360",
    "decoded-as-other",
    """A sparse or ragged tensor is decoded with another dtype or ragged rank than it was given.

    Make the decoder's attrs match the op that encoded it. Each `batch` adds one ragged rank.""",
)

_MAX_DENSE_SIZE = np.iinfo(np.int64).max


@attrs.frozen
class SparseType(HandleType):
    """What the three strings or variants of a serialized sparse tensor hold."""

    noun: ClassVar[str] = "a serialized sparse tensor"

    dtype: DType[Any]
    rank: int | None

    def relax(self, other: Self) -> Self | None:
        rank = self.rank if self.rank == other.rank else None
        return attrs.evolve(self, rank=rank) if self.dtype is other.dtype else None


def count_and_rank(indices: Shape, values: Shape, dense_shape: Shape) -> tuple[Dim, Dim]:
    """The number of entries and the rank of a sparse tensor whose parts have these shapes."""
    indices = indices.with_rank(2, "indices")
    count = merge_dims(
        indices[0], values.with_rank(1, "values")[0], "the numbers of indices and of values"
    )
    rank = merge_dims(
        indices[1],
        dense_shape.with_rank(1, "the dense shape")[0],
        "the lengths of an index and of the dense shape",
    )
    return count, rank


def dense_dims(sizes: Sequence[Dim] | None, what: str) -> Shape:
    """The shape that a vector spells, in which no size may be left open."""
    known = [size for size in sizes or () if size is not None]
    if min(known, default=0) < 0 or math.prod(known) > _MAX_DENSE_SIZE:
        raise ShapeError(f"{what} must be the sizes of a tensor, but is {list(sizes or ())}")
    return Shape(sizes)


def scattered(values: Tensor, places: Array, default: Tensor, rows: int) -> Tensor:
    """`rows` rows of `default`, except that those at `places` are the rows of `values`."""

    def scatter(pair: Sequence[Array]) -> Array:
        dense = np.full((rows, *pair[0].shape[1:]), pair[1], pair[0].dtype)
        dense[places] = pair[0]
        return dense

    return tensors.combine([values, default], scatter)


def _shapes(c: RuleContext, *names: str) -> list[Shape]:
    return [c.shape(name) for name in names]


def entries_and_rank(indices: Shape, output_shape: Shape, values: Shape) -> tuple[Dim, Dim]:
    dims = indices.with_rank_between(0, 2, "sparse_indices").dims
    count, rank = (None, None) if dims is None else (*dims, 1, 1)[:2]
    length = output_shape.with_rank(1, "output_shape")[0]
    rank = merge_dims(rank, length, "the lengths of an index and of output_shape")
    if values.with_rank_between(0, 1, "sparse_values").rank == 1:
        count = merge_dims(count, values[0], "the numbers of indices and of values")
    return count, rank


@op(
    "SparseToDense",
    inputs={
        "sparse_indices": "Tindices",
        "output_shape": "Tindices",
        "sparse_values": "T",
        "default_value": "T",
    },
    outputs={"dense": "T"},
    attrs={"validate_indices": Bool(True), "T": Type(), "Tindices": Type(allowed=INDICES)},
    traits=[Folds],
    builder="sparse.sparse_to_dense",
)
def sparse_to_dense(c: RuleContext) -> Shape:
    """A tensor of `default_value`, with `sparse_values`, or that one scalar, at the indices.

    With `validate_indices`, they must be in row order and none may repeat.
    """
    _, rank = entries_and_rank(*_shapes(c, "sparse_indices", "output_shape", "sparse_values"))
    c.expect_scalars("default_value")
    sizes = c.entries("output_shape")
    if sizes is None:
        return Shape.of_rank(rank) if rank is None or rank <= MAX_FOLDED_SIZE else UNKNOWN
    return dense_dims(sizes, "output_shape")


@op(
    "SparseReorder",
    inputs={"input_indices": INT64, "input_values": "T", "input_shape": INT64},
    outputs={"output_indices": INT64, "output_values": "T"},
    attrs={"T": Type()},
    traits=[Folds],
    builder="sparse.sparse_reorder",
)
def sparse_reorder(c: RuleContext) -> list[Shape]:
    """The entries of a sparse tensor, sorted into row order."""
    count, rank = count_and_rank(*_shapes(c, "input_indices", "input_values", "input_shape"))
    return [Shape((count, rank)), Shape((count,))]


def reshaped_dims(size: int | None, wanted: Sequence[Dim]) -> tuple[Dim, ...]:
    """`wanted` with its -1 filled in, as far as that is known."""
    if wanted.count(-1) > 1:
        raise ShapeError(f"only one size may be -1, but new_shape is {list(wanted)}")
    given = dense_dims([dim for dim in wanted if dim != -1], "new_shape, apart from a -1,").size
    if given == 0 and -1 in wanted:
        raise ShapeError(f"a -1 cannot stand beside a 0, but new_shape is {list(wanted)}")
    if size is None or given is None:
        return tuple(None if dim == -1 else dim for dim in wanted)
    if size % given if -1 in wanted else size != given:
        raise ShapeError(f"a sparse tensor of size {size} cannot have the shape {list(wanted)}")
    return tuple(size // given if dim == -1 else dim for dim in wanted)


@op(
    "SparseReshape",
    inputs={"input_indices": INT64, "input_shape": INT64, "new_shape": INT64},
    outputs={"output_indices": INT64, "output_shape": INT64},
    traits=[Folds],
    builder="sparse.sparse_reshape",
)
def sparse_reshape(c: RuleContext) -> list[Shape | TensorType]:
    """The indices of the same entries in another dense shape, of which one size may be -1."""
    count, shape = c.expect_rank("input_indices", 2)[0], c.expect_rank("new_shape", 1)
    c.expect_rank("input_shape", 1)
    size, wanted = dense_dims(c.entries("input_shape"), "input_shape").size, c.entries("new_shape")
    dims = None if wanted is None else reshaped_dims(size, wanted)
    return [Shape((count, shape[0])), TensorType(INT64, shape, entries=dims)]


def fillable(indices: Shape, values: Shape, dense_shape: Shape, default: Shape) -> tuple[Dim, Dim]:
    default.with_rank(0, "default_value")
    count, rank = count_and_rank(indices, values, dense_shape)
    if rank == 0:
        raise ShapeError("a sparse tensor of rank 0 has no rows to fill")
    return count, rank


@op(
    "SparseFillEmptyRows",
    inputs={"indices": INT64, "values": "T", "dense_shape": INT64, "default_value": "T"},
    outputs={
        "output_indices": INT64,
        "output_values": "T",
        "empty_row_indicator": BOOL,
        "reverse_index_map": INT64,
    },
    attrs={"T": Type()},
    traits=[Folds],
    builder="sparse.sparse_fill_empty_rows",
)
def sparse_fill_empty_rows(c: RuleContext) -> list[Shape]:
    """Puts `default_value` at the start of each row that has no entry.

    It also gives which rows those were, and the new place of each old entry.
    """
    count, rank = fillable(*_shapes(c, "indices", "values", "dense_shape", "default_value"))
    rows = dense_dims((c.entries("dense_shape") or (None,))[:1], "dense_shape")
    return [Shape((None, rank)), VECTOR, rows, Shape((count,))]


# ---- Serialized forms. Their kernels are the executor's.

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
    _, rank = count_and_rank(*_shapes(c, *_PARTS))
    check_has_rows(rank)
    rows = dense_dims(c.entries("sparse_shape"), "sparse_shape")[0]
    return _serialized(c, Shape((rows, 3)), rank and rank - 1)


def stacked_dims(serialized: Shape) -> Shape:
    """The sizes in front of the three parts."""
    serialized.with_rank_between(1, None, "serialized_sparse")
    if serialized[-1] not in (3, None) or serialized.size == 0:
        raise ShapeError(
            "serialized_sparse must hold at least one sparse tensor and have a last size of 3, "
            f"but has shape {serialized}"
        )
    return serialized[:-1]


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
    dims = outer + (None,) * held.rank
    return [Shape((None, len(dims))), VECTOR, TensorType(INT64, Shape((len(dims),)), entries=dims)]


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
