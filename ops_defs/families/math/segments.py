"""Ops that combine the slices of a tensor that have the same id."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INDICES, NUMBERS, QUANTIZED, REALS
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partitions import slice_shape
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.families.math.bins import SMALL_INDICES
from graphdsl.ops_defs.rows import check_sorted
from graphdsl.ops_defs.shapes import Dim, Shape, expect_count
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.traits import Folds


def sorted_segments(c: RuleContext) -> Shape:
    data, ids = c.expect_rank_between("data", 1), c.input("segment_ids").value
    count = None if ids is None else sorted_count(ids)
    return segments_shape(data, c.expect_rank("segment_ids", 1), count)


def sorted_count(ids: Array) -> int:
    """The number of segments that sorted ids stand for."""
    Shape(ids.shape).with_rank(1, "segment_ids")
    if not ids.size:
        return 0
    expect_count(ids.min(), "a segment id")
    check_sorted(ids, "segment_ids")
    return int(ids[-1]) + 1


def unsorted_segments(c: RuleContext) -> Shape:
    count, ids = c.scalar("num_segments"), c.input("segment_ids").value
    shape = segments_shape(c.shape("data"), c.shape("segment_ids"), count)
    if count is not None and ids is not None and c.shape("data").size:
        expect_segments(ids, count)
    return shape


def segments_shape(data: Shape, ids: Shape, count: Dim) -> Shape:
    expect_count(count, "num_segments")
    return slice_shape(data, ids, "segment_ids").prepend(count)


def expect_segments(ids: Array, count: int) -> None:
    if ids.size and ids.max() >= count:
        raise InvalidArgumentError(f"segment_ids holds {ids.max()}, but num_segments is {count}")


# The dtypes, the result, and what a sorted and an unsorted segment without slices give.
_COMBINERS = {
    "Sum": (NUMBERS + QUANTIZED, "sum", "0", "0"),
    "Prod": (NUMBERS + QUANTIZED, "product", "1", "1"),
    "Max": (REALS, "maximum", "0", "the least finite number"),
    "Min": (REALS, "minimum", "0", "the greatest finite number"),
    "Mean": (NUMBERS + QUANTIZED, "mean", "0", None),
}
for _name, (_dtypes, _result, _sorted_empty, _unsorted_empty) in _COMBINERS.items():
    _doc = f"Row `i` is the {_result} of the slices of `data` whose id is `i`"
    op(
        f"Segment{_name}",
        inputs={"data": "T", "segment_ids": "Tindices"},
        outputs={"output": "T"},
        attrs={"T": Type(allowed=_dtypes), "Tindices": Type(allowed=INDICES)},
        traits=[Folds],
        builder=f"math.segment_{_name.lower()}",
        doc=f"{_doc}, or {_sorted_empty} without any. The ids must be sorted.",
    )(sorted_segments)
    if _unsorted_empty:
        op(
            f"UnsortedSegment{_name}",
            inputs={"data": "T", "segment_ids": "Tindices", "num_segments": "Tnumsegments"},
            outputs={"output": "T"},
            attrs={
                "T": Type(allowed=_dtypes),
                "Tindices": Type(allowed=SMALL_INDICES if _name == "Sum" else INDICES),
                "Tnumsegments": INDEX_TYPE,
            },
            traits=[Folds],
            builder=f"math.unsorted_segment_{_name.lower()}",
            doc=f"{_doc}, or {_unsorted_empty} without any.\n\nA negative id drops its slice.",
        )(unsorted_segments)
