"""Ops that compute with sizes, coordinates and permutations."""

from __future__ import annotations

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.families.arrays.partial_values import integers, vector_entries
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.shapes import VECTOR, Shape
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType


@op(
    "BroadcastArgs",
    inputs={"s0": "T", "s1": "T"},
    outputs={"r0": "T"},
    attrs={"T": INDEX_TYPE},
    traits=[Folds],
    builder="broadcast_dynamic_shape",
)
def broadcast_args(c: RuleContext) -> Shape | TensorType:
    """The shape that tensors of these two shapes are broadcast to."""
    sizes = Shape(vector_entries(c, "s0")).broadcast(Shape(vector_entries(c, "s1"))).dims
    return VECTOR if sizes is None else integers(c.attrs["T"], Shape([len(sizes)]), sizes)


@op(
    "UnravelIndex",
    inputs={"indices": "Tidx", "dims": "Tidx"},
    outputs={"output": "Tidx"},
    attrs={"Tidx": INDEX_TYPE},
    traits=[Folds],
    builder="unravel_index",
)
def unravel_index(c: RuleContext) -> Shape:
    """The coordinates of one flat index, or a vector of them, in a tensor with the sizes `dims`.

    The result has one row for each axis.
    """
    return c.expect_rank("dims", 1) + c.expect_rank_between("indices", 0, 1)


@op(
    "InvertPermutation",
    inputs={"x": "T"},
    outputs={"y": "T"},
    attrs={"T": INDEX_TYPE},
    traits=[Folds],
    builder="math.invert_permutation",
)
def invert_permutation(c: RuleContext) -> Shape:
    """For each number from 0 up, its place in `x`."""
    return c.expect_rank("x", 1)
