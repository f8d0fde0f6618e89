"""Sums, products and reductions of sparse tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Rule, op
from graphdsl.ops_defs.dtypes import (
    FLOATS,
    INDICES,
    INT32,
    INT64,
    NUMBERS,
    REALS,
)
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.families.math import reductions
from graphdsl.ops_defs.families.math.layers import product_shape
from graphdsl.ops_defs.families.sparse.parts import (
    sparse_result,
    sparse_type,
)
from graphdsl.ops_defs.shapes import (
    UNKNOWN,
    Shape,
    ShapeError,
    normalize_axis,
)
from graphdsl.ops_defs.types import TensorType


def sum_shape(a: Shape, b: Shape) -> Shape:
    return a.merge(b, "the dense shapes").with_rank_between(1, None, "each sparse tensor")


@op(
    "SparseAdd",
    inputs={
        "a_indices": INT64,
        "a_values": "T",
        "a_shape": INT64,
        "b_indices": INT64,
        "b_values": "T",
        "b_shape": INT64,
        "thresh": "Treal",
    },
    outputs={"sum_indices": INT64, "sum_values": "T", "sum_shape": INT64},
    attrs={"T": Type(allowed=NUMBERS), "Treal": Type(allowed=REALS)},
    builder="sparse.sparse_add",
)
def sparse_add(c: RuleContext) -> list[Shape | TensorType]:
    """The sum of two sparse tensors whose entries are in row order.

    Where both have an entry, a sum whose magnitude is below `thresh` is left out.
    """
    c.expect_scalars("thresh")
    a, b = (sparse_type(c, f"{x}_indices", f"{x}_values", f"{x}_shape")[1] for x in "ab")
    return sparse_result(None, sum_shape(a, b))


def reduced_shape(shape: Shape, axes: Sequence[int], keep_dims: bool) -> Shape:
    """Unlike in a dense reduction, an axis may be named twice."""
    gone = {normalize_axis(axis, shape.rank) for axis in axes} if shape.rank is not None else ()
    return reductions.reduced_shape(shape, list(gone), keep_dims)


def _reduction(name: str, what: str, dtype: Type) -> Callable[[Rule], Rule]:
    return op(
        f"SparseReduce{name}",
        inputs={
            "input_indices": INT64,
            "input_values": "T",
            "input_shape": INT64,
            "reduction_axes": INT32,
        },
        outputs={"output": "T"},
        attrs={"keep_dims": Bool(False), "T": dtype},
        builder=f"sparse.sparse_reduce_{name.lower()}",
        doc=f"A dense tensor of the {what} entries along some axes, and 0 where there are none.",
    )


@_reduction("Sum", "sums of the", Type(allowed=NUMBERS))
@_reduction("Max", "greatest", Type(allowed=REALS))
def sparse_reduce(c: RuleContext) -> Shape:
    _, shape = sparse_type(c, "input_indices", "input_values", "input_shape")
    c.expect_rank_between("reduction_axes", 0, 1)
    if (axes := c.input("reduction_axes").value) is None:
        return Shape.of_rank(shape.rank) if c.attrs["keep_dims"] else UNKNOWN
    return reduced_shape(shape, axes.ravel().tolist(), c.attrs["keep_dims"])


def expect_spreadable(sparse: Shape, dense: Shape) -> None:
    """The dense tensor broadcasts to the sparse one's shape, and never the other way."""
    sparse.with_rank_between(1, None, "the sparse tensor")
    if sparse.dims is None or dense.dims is None:
        return
    pairs = zip(sparse.dims[::-1], dense.dims[::-1], strict=False)
    fits = all(a is None or b is None or a == b or b == 1 < a for a, b in pairs)
    if len(dense.dims) > len(sparse.dims) or not fits:
        raise ShapeError(f"dense has shape {dense}, which cannot be broadcast to {sparse}")


@op(
    "SparseDenseCwiseMul",
    inputs={"sp_indices": INT64, "sp_values": "T", "sp_shape": INT64, "dense": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(allowed=NUMBERS)},
    builder="sparse.sparse_dense_cwise_mul",
)
def sparse_dense_cwise_mul(c: RuleContext) -> Shape:
    """The values of a sparse tensor, each times the entry of `dense` in its place."""
    count, shape = sparse_type(c, "sp_indices", "sp_values", "sp_shape")
    expect_spreadable(shape, c.shape("dense"))
    return Shape([count])


@op(
    "SparseTensorDenseMatMul",
    inputs={"a_indices": "Tindices", "a_values": "T", "a_shape": INT64, "b": "T"},
    outputs={"product": "T"},
    attrs={
        "T": Type(allowed=NUMBERS),
        "Tindices": Type(INT64, allowed=INDICES),
        "adjoint_a": Bool(False),
        "adjoint_b": Bool(False),
    },
    builder="sparse.sparse_tensor_dense_mat_mul",
)
def sparse_tensor_dense_mat_mul(c: RuleContext) -> Shape:
    """The product of a sparse and a dense matrix. An adjoint is transposed and conjugated first."""
    _, a = sparse_type(c, "a_indices", "a_values", "a_shape")
    return product_shape(a, c.shape("b"), c.attrs["adjoint_a"], c.attrs["adjoint_b"])


def segments_shape(data: Shape, indices: Shape, segment_ids: Shape) -> Shape:
    indices.with_rank(1, "indices").merge(segment_ids, "the shapes of indices and of segment_ids")
    return data.with_rank_between(1, None, "data")[1:].prepend(None)


def _segments(name: str, method: str, what: str, dtype: Type) -> Callable[[Rule], Rule]:

    return op(
        f"SparseSegment{name}",
        inputs={"data": "T", "indices": "Tidx", "segment_ids": "Tsegmentids"},
        outputs={"output": "T"},
        attrs={
            "T": dtype,
            "Tidx": INDEX_TYPE,
            "Tsegmentids": INDEX_TYPE,
            "sparse_gradient": Bool(False),
        },
        builder=f"sparse.{method}",
        doc=f"For each of the sorted `segment_ids`, the rows of `data` at its `indices`, {what}.",
    )


@_segments("Sum", "segment_sum", "added up", Type(allowed=REALS))
@_segments("Mean", "segment_mean", "averaged", Type(allowed=FLOATS))
@_segments(
    "SqrtN",
    "segment_sqrt_n",
    "added up and divided by the root of their count",
    Type(allowed=FLOATS),
)
def sparse_segments(c: RuleContext) -> Shape:
    return segments_shape(*c.shapes("data", "indices", "segment_ids"))
