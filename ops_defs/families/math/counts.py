"""Ops that count how many entries fall into each bin."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INDICES, INT32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.families.math.bins import BINNED_TYPES
from graphdsl.ops_defs.shapes import Dim, Shape, expect_count
from graphdsl.ops_defs.traits import Folds


@op(
    "DenseBincount",
    inputs={"input": "Tidx", "size": "Tidx", "weights": "T"},
    outputs={"output": "T"},
    attrs={
        "Tidx": Type(allowed=INDICES),
        "T": Type(allowed=BINNED_TYPES),
        "binary_output": Bool(False),
    },
    traits=[Folds],
    builder="math.dense_bincount",
)
def dense_bincount(c: RuleContext) -> Shape:
    """How often each number below `size` occurs in a vector, or in each row of a matrix.

    Unless `weights` is empty, an entry counts as its weight. `binary_output` gives 1 for any count.
    """
    return bins_shape(c.shape("input"), c.scalar("size"), c.shape("weights"))


def bins_shape(input: Shape, size: Dim, weights: Shape) -> Shape:
    expect_count(size, "size")
    if weights.size:
        input.merge(weights, "the shapes of input and of weights that are not empty")
    return input.with_rank_between(0, 2, "input")[:-1] + Shape([size])


@op(
    "Bincount",
    inputs={"arr": INT32, "size": INT32, "weights": "T"},
    outputs={"bins": "T"},
    attrs={"T": Type(allowed=BINNED_TYPES)},
    traits=[Folds],
    builder="math.bincount",
)
def bincount(c: RuleContext) -> Shape:
    """How often each number below `size` occurs in a tensor of any rank.

    Unless `weights` is empty, an entry counts as its weight.
    """
    return Shape([expect_count(c.scalar("size"), "size")])


@op(
    "HistogramFixedWidth",
    inputs={"values": "T", "value_range": "T", "nbins": INT32},
    outputs={"out": "dtype"},
    attrs={"T": Type(allowed=BINNED_TYPES), "dtype": INDEX_TYPE},
    traits=[Folds],
    builder="math.histogram_fixed_width",
)
def histogram_fixed_width(c: RuleContext) -> Shape:
    """How many values fall into each of `nbins` equal parts of a range.

    A value outside the range counts for the nearest part.
    """
    return histogram_shape(c.shape("value_range"), c.scalar("nbins"))


def histogram_shape(value_range: Shape, nbins: Dim) -> Shape:
    value_range.merge(Shape([2]), "the shapes of value_range and of a pair")
    if nbins is not None and nbins < 1:
        raise InvalidArgumentError(f"nbins must be at least 1, but is {nbins}")
    return Shape([nbins])
