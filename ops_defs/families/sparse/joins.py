"""Joins sparse tensors, and cuts parts out of them."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, Repeated, op
from graphdsl.ops_defs.dtypes import (
    INT64,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.joins import concatenated
from graphdsl.ops_defs.families.arrays.partial_values import with_dim
from graphdsl.ops_defs.families.sparse.parts import (
    dense_dims,
    sparse_result,
    sparse_type,
    typed_parts,
)
from graphdsl.ops_defs.shapes import (
    Dim,
    Shape,
    ShapeError,
    merge_dims,
    normalize_axis,
    sum_of_dims,
)
from graphdsl.ops_defs.types import TensorType

_PARTS: Args = {"indices": INT64, "values": "T", "shape": INT64}
_RESULT: Args = {"output_indices": INT64, "output_values": "T", "output_shape": INT64}


def concatenated_shape(shapes: Sequence[Shape], axis: int) -> Shape:
    return dense_dims(concatenated(shapes, axis).dims, "the result")


@op(
    "SparseConcat",
    inputs={
        "indices": Repeated("N", INT64),
        "values": Repeated("N", "T"),
        "shapes": Repeated("N", INT64),
    },
    outputs=_RESULT,
    attrs={"concat_dim": Int(), "N": Int(minimum=2), "T": Type()},
    builder="sparse.sparse_concat",
)
def sparse_concat(c: RuleContext) -> list[Shape | TensorType]:
    """Joins sparse tensors along an axis. The result's entries are in row order."""
    parts = zip(*map(c.input_list, ("indices", "values", "shapes")), strict=True)
    typed = [typed_parts(a.shape, b.shape, sizes) for a, b, sizes in parts]
    counts, shapes = zip(*typed, strict=True)
    return sparse_result(sum_of_dims(counts), concatenated_shape(shapes, c.attrs["concat_dim"]))


def sliced_size(dim: Dim, start: Dim, size: Dim) -> Dim:
    if dim is None or start is None or size is None:
        return None
    if size < 0 and start < dim - size:
        raise ShapeError(f"a slice's size cannot be negative, but is {size}")
    return max(0, min(size, dim - start))


def slice_rank(rank: Dim, start: Shape, size: Shape) -> Dim:
    for name, shape in ("start", start), ("size", size):
        rank = merge_dims(rank, shape.with_rank(1, name)[0], f"the rank and the length of {name}")
    return rank


@op(
    "SparseSlice",
    inputs={**_PARTS, "start": INT64, "size": INT64},
    outputs=_RESULT,
    attrs={"T": Type()},
    builder="sparse.sparse_slice",
)
def sparse_slice(c: RuleContext) -> list[Shape | TensorType]:
    """The entries in a box, which is cut off where it reaches past the tensor's end."""
    _, shape = sparse_type(c, *_PARTS)
    rank = slice_rank(shape.rank, c.shape("start"), c.shape("size"))
    starts, sizes = c.entries("start"), c.entries("size")
    if rank is None or starts is None or sizes is None:
        return sparse_result(None, Shape.of_rank(shape.rank))
    return sparse_result(None, Shape(map(sliced_size, shape.with_rank(rank), starts, sizes)))


def split_sizes(dim: int, count: int) -> list[int]:
    if count > dim:
        raise InvalidArgumentError(f"an axis of size {dim} cannot be split into {count} parts")
    return [dim // count + (index < dim % count) for index in range(count)]


@op(
    "SparseSplit",
    inputs={"split_dim": INT64, **_PARTS},
    outputs={
        "output_indices": Repeated("num_split", INT64),
        "output_values": Repeated("num_split", "T"),
        "output_shape": Repeated("num_split", INT64),
    },
    attrs={"num_split": Int(minimum=1), "T": Type()},
    builder="sparse.sparse_split",
)
def sparse_split(c: RuleContext) -> list[Shape | TensorType]:
    """Cuts a sparse tensor into parts along an axis. The first ones may be longer by one."""
    (_, shape), axis, count = sparse_type(c, *_PARTS), c.scalar("split_dim"), c.attrs["num_split"]
    shapes = [Shape.of_rank(shape.rank)] * count
    if axis is not None and shape.rank is not None:
        dim = shape[axis := normalize_axis(axis, shape.rank, "split_dim")]
        sizes: Sequence[Dim] = [None] * count if dim is None else split_sizes(dim, count)
        shapes = [with_dim(shape, axis, size) for size in sizes]
    results = [sparse_result(None, each) for each in shapes]
    return [each[part] for part in range(3) for each in results]
