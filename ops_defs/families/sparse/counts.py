"""How often each number occurs in the rows of a sparse or ragged tensor."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import AttrSpecs, op
from graphdsl.ops_defs.dtypes import (
    FLOAT32,
    FLOAT64,
    INDICES,
    INT32,
    INT64,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.splits import row_count
from graphdsl.ops_defs.families.sparse import (
    sparse_type,
)
from graphdsl.ops_defs.shapes import (
    UNKNOWN,
    Dim,
    Shape,
)

_ATTRS: AttrSpecs = {
    "Tidx": Type(allowed=INDICES),
    "T": Type(allowed=(INT32, INT64, FLOAT32, FLOAT64)),
    "binary_output": Bool(False),
}
_COUNTING = "A value counts as its weight, if there are any. `binary_output` stops counts at 1."


def bins_size(size: Dim) -> Dim:
    if size is not None and size < 0:
        raise InvalidArgumentError(f"size cannot be negative, but is {size}")
    return size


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
    size = bins_size(c.scalar("size"))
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
    return Shape([row_count(c.shape("splits")), bins_size(c.scalar("size"))])
