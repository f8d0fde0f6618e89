"""Ops that join neighbouring strings, or those of one segment."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Int, IntList, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import INDICES, INT64, STRING
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.families.math import segments
from graphdsl.ops_defs.families.ragged.splits import SPLITS_TYPE
from graphdsl.ops_defs.families.strings.constants import evaluated
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import VECTOR, Shape
from graphdsl.ops_defs.types import TensorType

_MAX_EVALUATED_WIDTH = 16


@op(
    "StringNGrams",
    inputs={"data": STRING, "data_splits": "Tsplits"},
    outputs={"ngrams": STRING, "ngrams_splits": "Tsplits"},
    attrs={
        "separator": String(),
        "ngram_widths": IntList(minimum=0),
        "left_pad": String(),
        "right_pad": String(),
        "pad_width": Int(),
        "preserve_short_sequences": Bool(),
        **SPLITS_TYPE,
    },
    builder="strings.string_ngrams",
)
def string_ngrams(c: RuleContext) -> Sequence[Shape | TensorType]:
    """For each row, its n-grams of each width in turn.

    A row is padded with up to `pad_width` pads at each end, or with -1 one less than the width.
    With `preserve_short_sequences` a row that is too short for any n-gram is joined whole.
    """
    if any(width < 1 for width in c.attrs["ngram_widths"]):
        widths = list(c.attrs["ngram_widths"])
        raise Fault(mistakes.ATTR_VALUE, f"ngram_widths must be above 0, but are {widths}")
    c.expect_rank("data", 1)
    shapes = [VECTOR, c.expect_rank("data_splits", 1)]
    sizes = [len(c.attrs["ngram_widths"]), *c.attrs["ngram_widths"], c.attrs["pad_width"]]
    return evaluated(c, shapes) if max(sizes) <= _MAX_EVALUATED_WIDTH else shapes


@op(
    "TFText>NgramsStringJoin",
    inputs={"input_values": STRING, "input_row_splits": Repeated("RAGGED_RANK", "Tsplits")},
    outputs={"output_values": STRING, "output_row_splits": Repeated("RAGGED_RANK", "Tsplits")},
    attrs={
        "width": Int(),
        "axis": Int(),
        "string_separator": String(),
        "RAGGED_RANK": Int(minimum=0),
        "Tsplits": Type(INT64, allowed=(INT64,)),
    },
)
def ngrams_string_join(c: RuleContext) -> list[Shape]:
    """Joins each `width` neighbours along the last axis of a dense or ragged tensor."""
    width = c.attrs["width"]
    if width < 1:
        raise Fault(mistakes.ATTR_VALUE, f"width must be above 0, but is {width}")
    if nested := c.input_list("input_row_splits"):
        c.expect_rank("input_values", 1)
        return [VECTOR, *(each.shape.with_rank(1, "input_row_splits") for each in nested)]
    shape = c.expect_rank_between("input_values", 1)
    last = shape[-1]
    return [shape[:-1] + Shape([None if last is None else max(0, last - width + 1)])]


@op(
    "UnsortedSegmentJoin",
    inputs={"inputs": STRING, "segment_ids": "Tindices", "num_segments": "Tnumsegments"},
    outputs={"output": STRING},
    attrs={
        "separator": String(b""),
        "Tindices": Type(allowed=INDICES),
        "Tnumsegments": INDEX_TYPE,
    },
    builder="strings.unsorted_segment_join",
)
def unsorted_segment_join(c: RuleContext) -> Shape:
    """Joins, in their order, the rows of `inputs` that have the same id.

    No separator follows the empty strings that a segment starts with.
    """
    return segments_shape(c.shape("inputs"), c.shape("segment_ids"), c.scalar("num_segments"))


def segments_shape(inputs: Shape, ids: Shape, count: int | None) -> Shape:
    return segments.segments_shape(inputs, ids.with_rank_between(1, None, "segment_ids"), count)
