"""`Ops`: the builders, by group."""

from __future__ import annotations

from graphdsl.building.scope import Scope
from graphdsl.generated.attributes import GroupAttributes
from graphdsl.groups.loops import LoopOps
from graphdsl.groups.variables import VariableOps
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.graph import Graph
from graphdsl.tensor_ops.ops import TensorOps


class Ops(GroupAttributes, LoopOps, VariableOps, TensorOps):
    """Builds a graph: a new one, the one given, or that of a scope.

    Each builder adds its node at once and checks it, so a mistake raises on the line that made it.

    Attributes:
        scope: the names, devices and dependencies that it gives to the ops that it builds.
    """

    def __init__(self, graph: Graph | Scope | None = None) -> None:
        if not isinstance(graph, Graph | Scope | None):
            raise InvalidArgumentError(f"wanted a Graph or a Scope, found {graph!r:.80}")
        super().__init__(graph if isinstance(graph, Scope) else Scope(graph or Graph()))
