"""Ops that rank values, or find their buckets."""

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
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError, expect_count, merge_dims
from graphdsl.ops_defs.traits import Entrywise, Folds

SMALL_INDICES = (INT16, *INDICES)
BINNED_TYPES = (*INDICES, FLOAT32, FLOAT64)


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
    attrs={"T": Type(allowed=BINNED_TYPES), "boundaries": FloatList()},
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
        attrs={"T": Type(allowed=REALS), "out_type": INDEX_TYPE},
        traits=[Folds],
        builder=builder,
        doc=f"For each of `values`, how many entries in that row of `sorted_inputs` are {counted}.",
    )(bound)


_declare_bound("LowerBound", "math.lower_bound", "less")
_declare_bound("UpperBound", "math.upper_bound", "no greater")
