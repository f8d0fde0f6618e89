"""Ops that pick elements by a condition."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL, INT64, NUMBERS, QUANTIZED
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.traits import Broadcasts, Folds
from graphdsl.ops_defs.types import TensorType

_SELECT_INPUTS: dict[str, Any] = {"condition": BOOL, "t": "T", "e": "T"}


@op("Select", inputs=_SELECT_INPUTS, outputs={"output": "T"}, attrs={"T": Type()}, traits=[Folds])
def select_rows(c: RuleContext) -> TensorType:
    """`t` where the condition holds, else `e`, which has the same shape.

    The condition is a scalar, has one entry for each row, or has that shape too.
    """
    return _either(c, selected(*(each.shape for each in c.inputs)))


def _either(c: RuleContext, shape: Shape) -> TensorType:
    return c.input("t").relax(c.input("e")).with_shape(shape)


def selected(condition: Shape, t: Shape, e: Shape) -> Shape:
    shape = t.merge(e, "the shapes of t and e")
    if not condition.rank:
        return shape
    if condition.rank == 1 and shape.rank != 0:
        return shape[:1].merge(condition, "the rows of t and of condition") + shape[1:]
    return condition.merge(shape, "the shapes of condition and t")


@op(
    "SelectV2",
    inputs=_SELECT_INPUTS,
    outputs={"output": "T"},
    attrs={"T": Type()},
    traits=[Folds, Broadcasts],
    builder="select",
)
def select(c: RuleContext) -> TensorType:
    """`t` where the condition holds, else `e`. The three are broadcast together."""
    return _either(c, c.shape("t").broadcast(c.shape("e")).broadcast(c.shape("condition")))


@op(
    "Where",
    inputs={"input": "T"},
    outputs={"index": INT64},
    attrs={"T": Type(BOOL, allowed=(BOOL, *NUMBERS, *QUANTIZED))},
    traits=[Folds],
    builder="where",
)
def where(c: RuleContext) -> Shape:
    """The coordinates of the entries that are true or not zero, one row each, in row order."""
    found = c.input("input")
    count = None if found.value is None else int(np.count_nonzero(found.value))
    return Shape([count, c.expect_rank_between("input", 1).rank])
