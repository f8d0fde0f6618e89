"""The base of every class of builders."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphdsl.building.operands import Operation
from graphdsl.building.scope import Scope


class Scoped:
    """Builders that add their nodes in one scope."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def _add(self, op: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Operation:
        return self.scope.builder.add(self.scope, op, inputs, attrs)
