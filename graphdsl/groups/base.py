"""What `Ops` and its groups share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from graphdsl.building.operands import Operation
from graphdsl.building.scope import Scope

if TYPE_CHECKING:
    from graphdsl.ops import Ops


class Group:
    """Builders that add their nodes in one scope."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @property
    def _ops(self) -> Ops:
        """For a convenience's last node, which takes the name that the user gave."""
        from graphdsl.ops import Ops

        return Ops(self.scope)

    @property
    def _inner(self) -> Ops:
        """For the nodes that a convenience makes on the way."""
        from graphdsl.ops import Ops

        return Ops(self.scope.for_inputs())

    def _add(self, op: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Operation:
        return self.scope.builder.add(self.scope, op, inputs, attrs)
