"""Gives each empty row of a ragged matrix one value."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    INT64,
)
from graphdsl.ops_defs.families.sparse.parts import (
    dense_dims,
)
from graphdsl.ops_defs.shapes import (
    VECTOR,
    Dim,
    Shape,
    merge_dims,
)


def filled_count(row_ids: Shape, values: Shape, default: Shape) -> Dim:
    default.with_rank(0, "default_value")
    counts = row_ids.with_rank(1, "value_rowids")[0], values.with_rank(1, "values")[0]
    return merge_dims(*counts, "the numbers of value_rowids and of values")


@op(
    "RaggedFillEmptyRows",
    inputs={"value_rowids": INT64, "values": "T", "nrows": INT64, "default_value": "T"},
    outputs={
        "output_value_rowids": INT64,
        "output_values": "T",
        "empty_row_indicator": BOOL,
        "reverse_index_map": INT64,
    },
    attrs={"T": Type()},
    builder="ragged.ragged_fill_empty_rows",
)
def ragged_fill_empty_rows(c: RuleContext) -> list[Shape]:
    """Puts `default_value` into each row that has no value.

    It also gives which rows those were, and the new place of each old value.
    """
    count = filled_count(*c.shapes("value_rowids", "values", "default_value"))
    return [VECTOR, VECTOR, dense_dims([c.scalar("nrows")], "nrows"), Shape([count])]
