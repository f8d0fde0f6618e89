"""Ops that cut strings into a sparse matrix of pieces."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Int
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, op
from graphdsl.ops_defs.dtypes import INT64, STRING
from graphdsl.ops_defs.families.strings.constants import evaluated
from graphdsl.ops_defs.shapes import VECTOR, Shape
from graphdsl.ops_defs.types import TensorType

_SPARSE_OUTPUTS: Args = {"indices": INT64, "values": STRING, "shape": INT64}


@op(
    "StringSplit",
    inputs={"input": STRING, "delimiter": STRING},
    outputs=_SPARSE_OUTPUTS,
    attrs={"skip_empty": Bool(True)},
    doc="Cuts a vector of strings at every byte of `delimiter`, or with none into single bytes. "
    "The result is a sparse matrix with a row for each string.",
)
@op(
    "StringSplitV2",
    inputs={"input": STRING, "sep": STRING},
    outputs=_SPARSE_OUTPUTS,
    attrs={"maxsplit": Int(-1)},
    builder="strings.string_split",
    doc="Cuts a vector of strings at `sep`, or with none at runs of whitespace, each at most "
    "`maxsplit` times. The result is a sparse matrix with a row for each string.",
)
def string_split(c: RuleContext) -> list[Shape | TensorType]:
    rows = c.expect_rank("input", 1)[0]
    c.expect_scalars("sep", "delimiter")
    entries = None if rows is None else (rows, None)
    return evaluated(c, [Shape([None, 2]), VECTOR, TensorType(INT64, Shape([2]), entries=entries)])
