"""tensorflow-text's op that trims rows of tokens."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import INDICES, INT32
from graphdsl.ops_defs.families.ragged.splits import checked_rows, splits_for
from graphdsl.ops_defs.shapes import VECTOR, Shape, merge_dims


@op(
    "TFText>RoundRobinTrim",
    inputs={
        "max_sequence_length": INT32,
        "input_values": Repeated("N", "T"),
        "input_row_splits": Repeated("N", "Tsplits"),
    },
    outputs={"values": Repeated("N", "T"), "row_splits": Repeated("N", "Tsplits")},
    attrs={"N": Int(minimum=1), "T": Type(), "Tsplits": Type(allowed=INDICES)},
)
def round_robin_trim(c: RuleContext) -> list[Shape]:
    """Cuts the matching rows of segments to a total length, which they share out by turns."""
    c.expect_scalars("max_sequence_length")
    segments, rows = c.input_list("input_values"), None
    for values, splits in zip(segments, c.input_list("input_row_splits"), strict=True):
        count = checked_rows(values, splits, "input_row_splits")
        rows = merge_dims(rows, count, "the segments' numbers of rows")
    return [VECTOR] * len(segments) + [splits_for(Shape([rows]))] * len(segments)
