"""Builds a signature's nodes again in another graph, with what its tables and variables hold.

That graph then needs neither the model's session nor its checkpoint, so it can be pickled and
saved. A variable that no signature changes becomes a constant, which is passed wherever its handle
was: a function that only reads it is then pure, and runs on whole blocks.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from attrs import evolve

from graphdsl.building.operands import Operand, Operation
from graphdsl.building.scope import Scope
from graphdsl.building.tracing import Trace
from graphdsl.checker.wiring import Body, Edge, Wired
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.executor.kernels.tables.access import table_behind
from graphdsl.models.state import ModelState
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import RESOURCE, DType
from graphdsl.ops_defs.families.tables.creation import ALL_TABLES
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Function, FunctionRef, Node
from graphdsl.ops_defs.sharing import can_share, resource_of
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.types import TensorType

_ODD_IN_NAMES = re.compile(r"^[^A-Za-z0-9]+|[^A-Za-z0-9_./-]")
_CALL = "StatefulPartitionedCall"
# These attrs restate the types of the inputs or results, which change where a handle is a value.
_RESTATED = ("T", "Tin", "Tout", "Targuments", "Tcaptured")
_LOOPS_AND_BRANCHES = ("If", "Case", "While")


class Embedder:
    """Gives each graph one copy of each of a model's resources, however often it is called."""

    def __init__(self, state: ModelState) -> None:
        self.state = state
        self.handles = {resource_of(n): n for n in reversed(state.graph.nodes) if can_share(n.op)}
        self._copies: WeakKeyDictionary[Graph, dict[Hashable, Node]] = WeakKeyDictionary()

    def call(
        self, scope: Scope, stem: str, feeds: Mapping[str, Operand[Any]], fetches: Sequence[str]
    ) -> list[Operand[Any]]:
        """One node that computes the model's `fetches` from `feeds`."""
        body = self.state.wiring.top
        rebuilder = _Rebuilder(self, Scope(scope.graph), self._copies.setdefault(scope.graph, {}))

        def rebuild(arguments: list[Operand[Any]]) -> list[Operand[Any]]:
            known = dict(zip(map(body.edge, feeds), arguments, strict=True))
            return rebuilder.results(body, known, list(map(body.edge, fetches)), [])

        types = [TensorType(each.dtype, each.shape) for each in feeds.values()]
        trace = Trace(scope, f"signature_{stem}", types, rebuild)
        inputs = [*feeds.values(), *trace.captured]
        return scope.builder.add(scope, _CALL, [inputs], {"f": trace.finish()}).outputs


class _Rebuilder:
    def __init__(self, embedder: Embedder, scope: Scope, copies: dict[Hashable, Node]) -> None:
        self._state = embedder.state
        self._handles = embedder.handles
        self._scope = scope
        self._copies = copies
        self._functions: dict[tuple[str, tuple[DType[Any], ...]], FunctionRef] = {}

    def results(
        self,
        body: Body,
        known: dict[Edge, Operand[Any]],
        results: Sequence[Edge],
        targets: Sequence[Wired],
    ) -> list[Operand[Any]]:
        """Builds all that the results and the targets need, short of the known tensors."""
        built: dict[Wired, Operation] = {}
        roots = [*(each.source for each in results if each not in known), *targets]
        for wired in body.ordered(roots, set(known)):
            if wired in body.arguments:
                continue
            inputs = [known[edge] for edge in wired.inputs]
            if body.function is None and can_share(wired.node.op):
                known[Edge(wired, 0)] = self._resource(wired.node)
                continue
            waits = [built[each] for each in wired.controls if each in built]
            name = _ODD_IN_NAMES.sub("", wired.node.name) or None
            scope = evolve(self._scope, op_name=name, control_dependencies=tuple(waits))
            built[wired] = self._node(scope, wired, inputs)
            for index, output in enumerate(built[wired].outputs):
                known.setdefault(Edge(wired, index), output)
        return [known[edge] for edge in results]

    def _node(self, scope: Scope, wired: Wired, inputs: list[Operand[Any]]) -> Operation:
        signature, add = wired.signature, scope.builder.add
        if wired.fault is not None:
            raise wired.fault.mistake.raises(wired.fault.message).at(wired.site.name)
        assert signature is not None
        op, grouped = signature.op.name, signature.inputs.grouped(inputs)
        if op == "Placeholder":
            message = "the signature needs this placeholder, but does not list it as an input"
            raise errors.InvalidArgumentError(message).at(wired.site.name)
        if can_share(op) and (twin := self._handles.get(resource_of(wired.node))):
            copy = self._resource(twin).op.node
            return add(scope, copy.op, grouped, copy.attrs)
        attrs = {name: signature.attrs[name] for name in signature.op.attrs}
        wanted = signature.inputs.dtypes
        handles = [x.dtype for x, dtype in zip(inputs, wanted, strict=False) if dtype is RESOURCE]
        if any(dtype is not RESOURCE for dtype in handles):
            if op == "ReadVariableOp":
                return add(scope, "Identity", inputs, {})
            if op == "VarIsInitializedOp":
                return add(scope, "Identity", [True], {})
            attrs = _without_restated(signature, attrs)
        if signature.op.callee is not None:
            op, grouped, attrs = _CALL, [inputs], {"f": FunctionRef(signature.op.callee)}
        return add(scope, op, grouped, {n: self._attr(a, handles) for n, a in attrs.items()})

    def _attr(self, value: Any, handles: Sequence[DType[Any]]) -> Any:
        if isinstance(value, tuple):
            return tuple(self._attr(item, handles) for item in value)
        if isinstance(value, FunctionRef):
            return self._function(self._state.graph.functions[value.name], handles)
        return value

    def _function(self, function: Function, handles: Sequence[DType[Any]]) -> FunctionRef:
        """`handles` has the dtype that the caller now passes in the place of each resource."""
        passed = iter(handles)
        types = [
            TensorType(next(passed, RESOURCE))
            if each.dtype is RESOURCE
            else TensorType(each.dtype, each.shape)
            for each in function.arguments
        ]
        key = function.name, tuple(each.dtype for each in types)
        if key not in self._functions:
            body = self._state.wiring.body(function)

            def rebuild(arguments: list[Operand[Any]]) -> list[Operand[Any]]:
                known = {Edge(at, 0): x for at, x in zip(body.arguments, arguments, strict=True)}
                return self.results(body, known, body.results(), body.side_effects())

            self._functions[key] = Trace(self._scope, function.name, types, rebuild).finish()
        return self._functions[key]

    def _resource(self, handle: Node) -> Operand[Any]:
        copy = self._copies.get(key := resource_of(handle))
        if copy is not None and self._scope.graph.node(copy.name) is copy:  # or it was taken back
            return DenseOps(self._scope).operand(f"{copy.name}:0")
        made = self._copied(handle, self._scope.with_init_scope().with_sub_scope("model"))
        self._copies[key] = made.op.node
        return made

    def _copied(self, handle: Node, at_init: Scope) -> Operand[Any]:
        session, builder, inner = self._state.session, at_init.builder, at_init.for_inputs()
        names = [f"{handle.name}:0", *(each for each in handle.inputs if each[0] != "^")]
        held, *inputs = session.compute_all([n if ":" in n else f"{n}:0" for n in names], {})
        is_set = handle.op == "VarHandleOp" and held.value is not None
        if is_set and self._state.has_constant_variables:
            return builder.constant(inner, held.value, None)
        attrs = {name: each for name, each in handle.attrs.items() if not name.startswith("_")}
        made = builder.add(inner, handle.op, inputs, attrs | {"shared_name": at_init.prefix}).output
        if is_set:
            builder.add(at_init, "AssignVariableOp", [made, held.value], {})
        elif handle.op in ALL_TABLES:
            entries = table_behind(held, session.runtime).export()
            form = "V2" if made.dtype is RESOURCE else ""
            builder.add(at_init, f"LookupTableImport{form}", [made, *entries], {})
        return made


def _without_restated(signature: Signature, attrs: Mapping[str, Any]) -> dict[str, Any]:
    is_control = signature.op.name.removeprefix("Stateless") in _LOOPS_AND_BRANCHES
    dropped = (*_RESTATED, "output_shapes") if is_control else _RESTATED
    return {name: value for name, value in attrs.items() if name not in dropped}
