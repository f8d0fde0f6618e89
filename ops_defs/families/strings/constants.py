"""Runs an op on constant text while checking, since later shapes depend on how much it finds."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import OPS
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.folding import folding_kernel
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.types import TensorType


def evaluated(c: RuleContext, otherwise: Sequence[Shape | TensorType]) -> list[Shape | TensorType]:
    """The results of an op without list inputs or outputs, if its inputs are constants."""
    values = [each.value for each in c.inputs]
    if any(value is None for value in values):
        return list(otherwise)
    try:
        results = folding_kernel(OPS[c.op_name], {**c.attrs, "keywords": c.attrs})(*values)
    except OpError:  # the run will raise it
        return list(otherwise)
    return [TensorType.of(result) for result in results]
