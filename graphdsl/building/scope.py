"""`Scope`: the names, device and dependencies that new nodes get."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import attrs

from graphdsl.building.builder import Builder
from graphdsl.building.frames import check_name
from graphdsl.building.operands import Operand, Operation
from graphdsl.ops_defs.devices import parse_device
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.mistakes import Fault


@attrs.frozen(eq=False, slots=False)
class Scope:
    """Where and how ops are added to a graph. It is immutable: each `with_` gives a new one."""

    graph: Graph = attrs.field(factory=Graph)
    prefix: str = attrs.field(default="", kw_only=True)
    op_name: str | None = attrs.field(default=None, kw_only=True)
    device: str = attrs.field(default="", kw_only=True)
    control_dependencies: tuple[Operation, ...] = attrs.field(default=(), kw_only=True)
    colocated_with: tuple[Operation, ...] = attrs.field(default=(), kw_only=True)
    is_init: bool = attrs.field(default=False, kw_only=True)
    is_for_inputs: bool = attrs.field(default=False, kw_only=True)

    def with_sub_scope(self, name: str) -> Scope:
        """Names ops `name/...`. A name that is in use here gets `_1`, `_2` and so on."""
        check_name(name)
        frame = self.builder.top if self.is_init else self.builder.frame
        return attrs.evolve(self, prefix=f"{frame.names.unique(self.prefix + name)}/", op_name=None)

    def with_name(self, name: str) -> Scope:
        """Names the next op, but not the constants that are made for it."""
        check_name(name)
        return attrs.evolve(self, op_name=name)

    def with_device(self, spec: str) -> Scope:
        """Asks for a device such as `/device:CPU:0`, in place of any earlier one."""
        try:
            parse_device(spec)
        except Fault as fault:
            raise InvalidArgumentError(f"{fault.message}; {fault.help}") from None
        return attrs.evolve(self, device=spec)

    def with_control_dependencies(self, ops: Iterable[Operation | Operand[Any]]) -> Scope:
        """Makes ops wait for these, in place of any earlier ones."""
        items = [ops] if isinstance(ops, (Operation, Operand)) else ops
        return attrs.evolve(self, control_dependencies=tuple(map(self._operation, items)))

    def with_init_scope(self) -> Scope:
        """Ops go to the top level, and a session runs them once before its first step."""
        kept = tuple(each for each in self.control_dependencies if each.scope.is_init)
        return attrs.evolve(self, is_init=True, control_dependencies=kept)

    def colocate_with(self, operand: Operation | Operand[Any]) -> Scope:
        """Ties ops to the device of this one."""
        return attrs.evolve(self, colocated_with=(*self.colocated_with, self._operation(operand)))

    def _operation(self, item: object) -> Operation:
        operation = item.op if isinstance(item, Operand) else item
        if not isinstance(operation, Operation):
            raise InvalidArgumentError(f"wanted an op or an operand, found {item!r:.80}")
        if operation.graph is not self.graph:
            raise InvalidArgumentError(f"{operation.name} belongs to another graph")
        return operation

    @cached_property
    def builder(self) -> Builder:
        return Builder.of(self.graph)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it ties its nodes to no others."""
        return not (self.control_dependencies or self.colocated_with or self.is_init)

    def for_inputs(self) -> Scope:
        """For the nodes that a builder makes on the way to the one that was asked for."""
        return self if self.is_for_inputs else self._for_inputs

    @cached_property
    def _for_inputs(self) -> Scope:
        return attrs.evolve(self, op_name=None, is_for_inputs=True)

    @cached_property
    def for_methods(self) -> Scope:
        """For the operators and methods of what was built here: only the prefix and the device."""
        if self.op_name or self.control_dependencies or self.is_init or self.is_for_inputs:
            return Scope(self.graph, prefix=self.prefix, device=self.device)
        return self
