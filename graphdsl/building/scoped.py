"""The base of every class of builders."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphdsl.building.operands import Operand, Operation
from graphdsl.building.scope import Scope
from graphdsl.ops_defs.dtypes import DType


class Scoped:
    """Builders that add their nodes in one scope."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def _add(self, op: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Operation:
        return self.scope.builder.add(self.scope, op, inputs, attrs)

    def _operand(self, value: Any, dtype: DType[Any] | None = None) -> Operand[Any]:
        return self.scope.builder.operand(self.scope, value, dtype)
