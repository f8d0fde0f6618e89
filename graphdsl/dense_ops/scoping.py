"""The methods of `Ops` that make constants and narrower scopes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, overload

from graphdsl.building.hints import TensorLike, Text
from graphdsl.building.operands import Operand, Operation
from graphdsl.generated.bare import BareGroups
from graphdsl.ops_defs.dtypes import DType, TString, as_dtype
from graphdsl.ops_defs.graph import Graph

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT


class Scoping(BareGroups):
    """Each `with_` method gives the same builders in another scope."""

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
        """A tensor stored in the graph. Without a dtype, numbers get 32 bits if they fit."""
        with self.scope.builder.transaction():
            wanted = None if dtype is None else as_dtype(dtype)
            return self.scope.builder.constant(self.scope, value, wanted)

    def operand(self, name: str) -> Operand[Any]:
        """A tensor that the graph has already, such as one of a loaded graph, by its name."""
        return self.scope.builder.existing(self.scope, name)

    def with_sub_scope(self, name: str) -> Self:
        """Names ops `name/...`. A name that is in use here gets `_1`, `_2` and so on."""
        return type(self)(self.scope.with_sub_scope(name))

    def with_name(self, name: str) -> Self:
        """Names the next op, but not the constants that are made for it."""
        return type(self)(self.scope.with_name(name))

    def with_device(self, spec: str) -> Self:
        """Asks for a device such as `/device:CPU:0`, in place of any earlier one."""
        return type(self)(self.scope.with_device(spec))

    def with_control_dependencies(self, ops: Iterable[Operation | Operand[Any]]) -> Self:
        """Makes ops wait for these, in place of any earlier ones."""
        return type(self)(self.scope.with_control_dependencies(ops))

    def with_init_scope(self) -> Self:
        """Ops go to the top level, and a session runs them once before its first step."""
        return type(self)(self.scope.with_init_scope())

    def colocate_with(self, operand: Operation | Operand[Any]) -> Self:
        """Ties ops to the device of this one."""
        return type(self)(self.scope.colocate_with(operand))
