"""`Ops`: the builders, by group."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from graphdsl.building.hints import TensorLike, Text
from graphdsl.building.operands import Operand, Operation
from graphdsl.building.scope import Scope
from graphdsl.generated.attributes import GroupAttributes
from graphdsl.groups.arrays import ArrayOps
from graphdsl.groups.control import ControlOps
from graphdsl.groups.variables import VariableOps
from graphdsl.ops_defs.dtypes import DType, TString, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.graph import Graph

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT


class Ops(ArrayOps, ControlOps, VariableOps, GroupAttributes):
    """Builds a graph: a new one, the one given, or that of a scope.

    Each builder adds its node at once and checks it, so a mistake raises on the line that made it.

    Attributes:
        scope: the names, devices and dependencies that it gives to the ops that it builds.
    """

    def __init__(self, graph: Graph | Scope | None = None) -> None:
        if not isinstance(graph, Graph | Scope | None):
            raise InvalidArgumentError(f"wanted a Graph or a Scope, found {graph!r:.80}")
        super().__init__(graph if isinstance(graph, Scope) else Scope(graph or Graph()))

    @property
    def graph(self) -> Graph:
        return self.scope.graph

    @overload
    def constant(self, value: TensorLike, dtype: DType[AnyT]) -> Operand[AnyT]: ...
    @overload
    def constant(self, value: Text, dtype: None = None) -> Operand[TString]: ...
    @overload
    def constant(self, value: TensorLike, dtype: None = None) -> Operand[Any]: ...
    def constant(self, value: TensorLike, dtype: DType[Any] | None = None) -> Operand[Any]:
        """A tensor stored in the graph. Without a dtype, ints are int32 and floats float32."""
        with self.scope.builder.transaction():
            wanted = None if dtype is None else as_dtype(dtype)
            return self.scope.builder.constant(self.scope, value, wanted)

    def operand(self, name: str) -> Operand[Any]:
        """A tensor that the graph has already, such as one of a loaded graph, by its name."""
        return self.scope.builder.existing(self.scope, name)

    def with_sub_scope(self, name: str) -> Ops:
        """Names ops `name/...`. A name that is in use here gets `_1`, `_2` and so on."""
        return Ops(self.scope.with_sub_scope(name))

    def with_name(self, name: str) -> Ops:
        """Names the next op, but not the constants that are made for it."""
        return Ops(self.scope.with_name(name))

    def with_device(self, spec: str) -> Ops:
        """Asks for a device such as `/device:CPU:0`, in place of any earlier one."""
        return Ops(self.scope.with_device(spec))

    def with_control_dependencies(self, ops: Iterable[Operation | Operand[Any]]) -> Ops:
        """Makes ops wait for these, in place of any earlier ones."""
        return Ops(self.scope.with_control_dependencies(ops))

    def with_init_scope(self) -> Ops:
        """Ops go to the top level, and a session runs them once before its first step."""
        return Ops(self.scope.with_init_scope())

    def colocate_with(self, operand: Operation | Operand[Any]) -> Ops:
        """Ties ops to the device of this one."""
        return Ops(self.scope.colocate_with(operand))
