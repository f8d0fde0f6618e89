"""Ops that take a tensor as a whole: its copy, and its truth as a condition."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.traits import Entrywise, Folds
from graphdsl.ops_defs.types import TensorType


@op(
    "Snapshot",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"T": Type()},
    traits=[Folds, Entrywise],
    builder="snapshot",
)
def snapshot(c: RuleContext) -> TensorType:
    """The same value. No tensor changes once it is made, so it needs no copy."""
    return c.input("input")


@op(
    "ToBool",
    inputs={"input": "T"},
    outputs={"output": BOOL},
    attrs={"T": Type()},
    traits=[Folds],
    builder="to_bool",
)
def to_bool(c: RuleContext) -> Shape:
    """Whether a scalar is other than zero or the empty string, or another tensor has entries."""
    return SCALAR
