"""Ops that rank values, find their buckets, or total them by bucket."""

from __future__ import annotations

from itertools import pairwise

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, FloatList, Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import (
    FLOAT32,
    FLOAT64,
    INDICES,
    INT16,
    INT32,
    REALS,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import Entrywise, Folds

SMALL_INDICES = (INT16, *INDICES)
_COUNTABLE = (*INDICES, FLOAT32, FLOAT64)


def expect_count(value: Dim, what: str) -> Dim:
    if value is not None and value < 0:
        raise InvalidArgumentError(f"{what} cannot be negative, but is {value}")
    return value


@op(
    "TopKV2",
    inputs={"input": "T", "k": "Tk"},
    outputs={"values": "T", "indices": "index_type"},
    attrs={
        "sorted": Bool(True),
        "T": Type(allowed=REALS),
        "Tk": Type(INT32, allowed=SMALL_INDICES),
        "index_type": Type(INT32, allowed=SMALL_INDICES),
    },
    traits=[Folds],
    builder="math.top_k",
)
def top_k(c: RuleContext) -> list[Shape]:
    """The `k` greatest entries along the last axis, greatest first, and their indices.

    Of equal entries, the earlier comes first.
    """
    return [top_shape(c.shape("input"), c.scalar("k"))] * 2


def top_shape(shape: Shape, k: Dim) -> Shape:
    expect_count(k, "k")
    size = shape.with_rank_between(1, None, "input")[-1]
    if k is not None and size is not None and size < k:
        raise ShapeError(f"k is {k}, but the last axis of shape {shape} has fewer entries")
    return shape[:-1] + Shape([k])


@op(
    "Bucketize",
    inputs={"input": "T"},
    outputs={"output": INT32},
    attrs={"T": Type(allowed=_COUNTABLE), "boundaries": FloatList()},
    traits=[Folds, Entrywise],
    builder="math.bucketize",
)
def bucketize(c: RuleContext) -> Shape:
    """For each entry, how many of the sorted `boundaries` are no greater than it."""
    for low, high in pairwise(c.attrs["boundaries"]):
        if high < low:
            raise Fault(
                mistakes.ATTR_VALUE, f"boundaries must be sorted, but {high:g} follows {low:g}"
            )
    return c.shape("input")


@op(
    "BoostedTreesBucketize",
    inputs={
        "float_values": Repeated("num_features", FLOAT32),
        "bucket_boundaries": Repeated("num_features", FLOAT32),
    },
    outputs={"buckets": Repeated("num_features", INT32)},
    attrs={"num_features": Int(minimum=0)},
    traits=[Folds],
    builder="math.boosted_trees_bucketize",
)
def boosted_trees_bucketize(c: RuleContext) -> list[Shape]:
    """For each vector of values, the index of the first boundary that is no less than each entry.

    An entry above all boundaries gets the last index.
    """
    for boundaries in c.input_list("bucket_boundaries"):
        boundaries.shape.with_rank(1, "each of bucket_boundaries")
    return [
        each.shape.with_rank(1, "each of float_values") for each in c.input_list("float_values")
    ]


def bound(c: RuleContext) -> Shape:
    return bound_shape(c.shape("sorted_inputs"), c.shape("values"))


def bound_shape(rows: Shape, values: Shape) -> Shape:
    rows, values = rows.with_rank(2, "sorted_inputs"), values.with_rank(2, "values")
    return Shape([merge_dims(rows[0], values[0], "the numbers of rows"), values[1]])


def _declare_bound(name: str, builder: str, counted: str) -> None:
    op(
        name,
        inputs={"sorted_inputs": "T", "values": "T"},
        outputs={"output": "out_type"},
        attrs={"T": Type(allowed=REALS), "out_type": Type(INT32, allowed=INDICES)},
        traits=[Folds],
        builder=builder,
        doc=f"For each of `values`, how many entries in that row of `sorted_inputs` are {counted}.",
    )(bound)


_declare_bound("LowerBound", "math.lower_bound", "less")
_declare_bound("UpperBound", "math.upper_bound", "no greater")


@op(
    "DenseBincount",
    inputs={"input": "Tidx", "size": "Tidx", "weights": "T"},
    outputs={"output": "T"},
    attrs={
        "Tidx": Type(allowed=INDICES),
        "T": Type(allowed=_COUNTABLE),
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
    attrs={"T": Type(allowed=_COUNTABLE)},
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
    attrs={"T": Type(allowed=_COUNTABLE), "dtype": Type(INT32, allowed=INDICES)},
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
