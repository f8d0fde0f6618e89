"""What the rules of sparse ops share: the types of the three parts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import INT64, DType
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Mistake
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.tensors import Array, Tensor
from graphdsl.ops_defs.types import HandleType, TensorType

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


def stacked_dims(serialized: Shape) -> Shape:
    """The sizes in front of the three parts."""
    serialized.with_rank_between(1, None, "serialized_sparse")
    if serialized[-1] not in (3, None) or serialized.size == 0:
        raise ShapeError(
            "serialized_sparse must hold at least one sparse tensor and have a last size of 3, "
            f"but has shape {serialized}"
        )
    return serialized[:-1]


def sparse_type(c: RuleContext, indices: str, values: str, shape: str) -> tuple[Dim, Shape]:
    """The number of entries and the dense shape of the sparse tensor in these three inputs."""
    return typed_parts(c.shape(indices), c.shape(values), c.input(shape))


def typed_parts(indices: Shape, values: Shape, dense_shape: TensorType) -> tuple[Dim, Shape]:
    count, rank = count_and_rank(indices, values, dense_shape.shape)
    sizes = dense_shape.entries if dense_shape.value is None else dense_shape.value.tolist()
    if sizes is not None:
        return count, dense_dims(sizes, "the dense shape")
    return count, Shape.of_rank(rank if rank is None or rank <= MAX_FOLDED_SIZE else None)


def sparse_result(count: Dim, shape: Shape) -> list[Shape | TensorType]:
    """The types of the three parts of a sparse tensor."""
    sizes = TensorType(INT64, Shape((shape.rank,)), entries=shape.dims)
    return [Shape((count, shape.rank)), Shape((count,)), sizes]
