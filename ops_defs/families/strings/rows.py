"""What the rules of ops that take or give row splits share."""

from __future__ import annotations

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.families.ragged.splits import row_count
from graphdsl.ops_defs.rows import check_splits
from graphdsl.ops_defs.shapes import Dim, Shape
from graphdsl.ops_defs.types import TensorType


def splits_for(strings: Shape) -> Shape:
    """The shape of the splits that give a row to each entry of a tensor."""
    return Shape([None if strings.size is None else strings.size + 1])


def checked_rows(values: TensorType, splits: TensorType, what: str) -> Dim:
    """The number of rows into which `splits`, called `what`, divides a vector."""
    count = values.shape.with_rank(1, "the values")[0]
    if splits.value is not None:
        check_splits(splits.value, count, what)
    return row_count(splits.shape, what)


def rows_of(c: RuleContext, values: str, splits: str) -> Dim:
    return checked_rows(c.input(values), c.input(splits), splits)
