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
    NUMBERS,
    QUANTIZED,
    REALS,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.traits import Entrywise, Folds

_SMALL_INDICES = (INT16, *INDICES)
_COUNTABLE = (*INDICES, FLOAT32, FLOAT64)


def _count(value: Dim, what: str) -> Dim:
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
        "Tk": Type(INT32, allowed=_SMALL_INDICES),
        "index_type": Type(INT32, allowed=_SMALL_INDICES),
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
    _count(k, "k")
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
    "UnsortedSegmentSum",
    inputs={"data": "T", "segment_ids": "Tindices", "num_segments": "Tnumsegments"},
    outputs={"output": "T"},
    attrs={
        "T": Type(allowed=NUMBERS + QUANTIZED),
        "Tindices": Type(allowed=_SMALL_INDICES),
        "Tnumsegments": Type(INT32, allowed=INDICES),
    },
    traits=[Folds],
    builder="math.unsorted_segment_sum",
)
def unsorted_segment_sum(c: RuleContext) -> Shape:
    """Row `i` is the sum of the slices of `data` whose id is `i`. A negative id drops its slice."""
    count, ids = c.scalar("num_segments"), c.input("segment_ids").value
    shape = segments_shape(c.shape("data"), c.shape("segment_ids"), count)
    if count is not None and ids is not None and c.shape("data").size:
        expect_segments(ids, count)
    return shape


def segments_shape(data: Shape, ids: Shape, count: Dim) -> Shape:
    _count(count, "num_segments")
    if ids.rank is None:
        return UNKNOWN
    if not data[: ids.rank].is_compatible_with(ids):
        raise ShapeError(f"the shape of data, {data}, must start with that of segment_ids, {ids}")
    return data[ids.rank :].prepend(count)


def expect_segments(ids: Array, count: int) -> None:
    if ids.size and ids.max() >= count:
        raise InvalidArgumentError(f"segment_ids holds {ids.max()}, but num_segments is {count}")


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
    _count(size, "size")
    if weights.size:
        input.merge(weights, "the shapes of input and of weights that are not empty")
    return input.with_rank_between(0, 2, "input")[:-1] + Shape([size])
