"""How often each number occurs in the rows of a sparse or ragged tensor."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import AttrSpecs, op
from graphdsl.ops_defs.dtypes import (
    INDICES,
    INT64,
)
from graphdsl.ops_defs.families.math.bins import BINNED_TYPES
from graphdsl.ops_defs.families.ragged.splits import row_count
from graphdsl.ops_defs.families.sparse.parts import (
    sparse_type,
)
from graphdsl.ops_defs.shapes import (
    UNKNOWN,
    Shape,
    expect_count,
)

_ATTRS: AttrSpecs = {
    "Tidx": Type(allowed=INDICES),
    "T": Type(allowed=BINNED_TYPES),
    "binary_output": Bool(False),
}
_COUNTING = "A value counts as its weight, if there are any. `binary_output` stops counts at 1."


@op(
    "SparseBincount",
    inputs={
        "indices": INT64,
        "values": "Tidx",
        "dense_shape": INT64,
        "size": "Tidx",
        "weights": "T",
    },
    outputs={"output": "T"},
    attrs=_ATTRS,
    builder="sparse.sparse_bincount",
    doc=f"How often each number below `size` occurs in a vector, or in each row. {_COUNTING}",
)
def sparse_bincount(c: RuleContext) -> Shape:
    _, shape = sparse_type(c, "indices", "values", "dense_shape")
    size = expect_count(c.scalar("size"), "size")
    if shape.with_rank_between(1, None, "the sparse tensor").rank is None:
        return UNKNOWN
    return Shape([size] if shape.rank == 1 else [shape[0], size])


@op(
    "RaggedBincount",
    inputs={"splits": INT64, "values": "Tidx", "size": "Tidx", "weights": "T"},
    outputs={"output": "T"},
    attrs=_ATTRS,
    builder="ragged.ragged_bincount",
    doc=f"How often each number below `size` occurs in each row. {_COUNTING}",
)
def ragged_bincount(c: RuleContext) -> Shape:
    return Shape([row_count(c.shape("splits")), expect_count(c.scalar("size"), "size")])
