"""What the ops that take or give row splits share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import INDICES, INT64
from graphdsl.ops_defs.rows import check_splits
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, Tensor
from graphdsl.ops_defs.types import TensorType

SPLITS_TYPE = {"Tsplits": Type(INT64, allowed=INDICES)}


def row_count(splits: Shape, what: str = "row_splits") -> Dim:
    size = splits.with_rank(1, what)[0]
    if size == 0:
        raise ShapeError(f"{what} must have at least one entry, but is empty")
    return size and size - 1


def check_nested(nested_splits: Sequence[Array], values: Tensor) -> None:
    """Each level's splits must divide all of the next level."""
    if nested_splits:
        Shape(values.shape).with_rank_between(1, None, "the values")
        count = len(values)
        for splits in reversed(nested_splits):
            check_splits(splits, count)
            count = len(splits) - 1


def values_shape(c: RuleContext) -> Shape:
    """The shape of `rt_dense_values`, after a check of the splits against it."""
    shape = c.expect_rank_between("rt_dense_values", 1)
    count = shape[0]
    for splits in reversed(c.input_list("rt_nested_splits")):
        if splits.value is not None:
            check_splits(splits.value, count)
        count = row_count(splits.shape)
    return shape


def uniform_splits(dims: Sequence[int]) -> list[Array]:
    """The splits of each axis of a dense tensor, but the first."""
    rows = np.cumprod(dims[:-1], dtype=np.int64)
    return [np.arange(count + 1) * size for count, size in zip(rows, dims[1:], strict=True)]


def splits_for(entries: Shape) -> Shape:
    """The shape of the splits that give a row to each entry of a tensor."""
    return Shape([None if entries.size is None else entries.size + 1])


def checked_rows(values: TensorType, splits: TensorType, what: str) -> Dim:
    """The number of rows into which `splits`, called `what`, divides a vector."""
    count = values.shape.with_rank(1, "the values")[0]
    if splits.value is not None:
        check_splits(splits.value, count, what)
    return row_count(splits.shape, what)


def rows_of(c: RuleContext, values: str, splits: str) -> Dim:
    return checked_rows(c.input(values), c.input(splits), splits)
