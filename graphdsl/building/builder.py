"""Adds checked nodes to a graph. All `Ops` of one graph share one builder."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from graphdsl.building import arguments
from graphdsl.building.formatted import expect_no_formatted_operand
from graphdsl.building.frames import Frame, Names
from graphdsl.building.operands import Operand, Operation
from graphdsl.building.repeats import Checked, call_key
from graphdsl.building.sources import user_line
from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Inference, Instance, reachable
from graphdsl.checker.node_types import derive_attrs, infer_node
from graphdsl.checker.wiring import Edge, Wiring
from graphdsl.executor.session import Session
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.attributes import DERIVED
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.declaration import Effect, OpDef
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.graph import INIT_OP, Graph
from graphdsl.ops_defs.ir import Attrs, Constant, FunctionRef, Node, Site
from graphdsl.ops_defs.mistakes import Fault, Severity
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.tensors import from_python
from graphdsl.ops_defs.types import TensorType, Types

if TYPE_CHECKING:
    from graphdsl.building.scope import Scope


class _Checkpoint(NamedTuple):
    frames: list[tuple[Frame, int, int, int, int]]
    functions: int
    function_names: int
    init_inputs: tuple[str, ...]


class Builder:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        taken = [part for node in graph.nodes for part in _with_prefixes(node.name)]
        self.top = self.frame = Frame("", None, graph.nodes, Names([INIT_OP, *taken]))
        self.function_names = Names(graph.functions)
        self.function_effects: dict[str, Effect] = {}
        self.inference = Inference(Wiring(graph))
        self._signatures: dict[Hashable, tuple[dict[str, Any], Signature]] = {}
        self._repeats: dict[Hashable | None, Checked] = {}
        self._sessions: dict[Tuning, Session] = {}

    @classmethod
    def of(cls, graph: Graph) -> Builder:
        if graph.builder is None:
            graph.builder = cls(graph)
        builder: Builder = graph.builder
        return builder

    def session(self, tuning: Tuning) -> Session:
        """Where the graph's datasets are iterated, so that they share its tables."""
        if tuning not in self._sessions:
            self._sessions[tuning] = Session(self.graph, tuning=tuning)
        return self._sessions[tuning]

    # ---- Adding nodes

    def add(
        self, scope: Scope, op: str, inputs: Sequence[Any], attrs: Mapping[str, Any]
    ) -> Operation:
        """Adds a node, with constants for its Python inputs. A mistake adds nothing."""
        key = call_key(op, inputs, attrs, self.frame) if scope.is_plain else None
        if (checked := self._repeats.get(key)) is not None:
            return self._repeat(scope, checked, inputs)
        declared, before = declared_ops()[op], self._checkpoint()
        try:
            given = arguments.convert_attrs(declared, attrs)
            operands = self._convert_inputs(scope, declared, inputs, given)
            return self._add_node(scope, declared, operands, given, key)
        except (errors.OpError, MemoryError) as caught:
            self._roll_back(before)
            error = errors.as_op_error(caught)
            raise error.at(scope.prefix + (scope.op_name or op), user_line()) from None

    def constant(self, scope: Scope, value: Any, dtype: DType[Any] | None) -> Operand[Any]:
        key = call_key("Const", (value, dtype), {}, self.frame) if scope.is_plain else None
        if (checked := self._repeats.get(key)) is not None:
            return self._repeat(scope, checked, ()).output
        arguments.expect_dense(value, "the value")
        stored = Constant.of(from_python(value, dtype))
        attrs = {"value": stored, "dtype": stored.dtype}
        return self._add_node(scope, declared_ops()["Const"], [], attrs, key).output

    def operand(self, scope: Scope, value: Any, dtype: DType[Any] | None = None) -> Operand[Any]:
        """An operand as it is, a constant for a Python value, or a stack of a list of both."""
        if isinstance(value, Operand):
            return value
        helper = scope.for_inputs()
        if arguments.holds_operand(value):
            return self.add(helper, "Pack", [value], {}).output
        return self.constant(helper, value, dtype)

    def existing(self, scope: Scope, name: str) -> Operand[Any]:
        """An operand for a top-level tensor that no builder returned."""
        try:
            source, index = self.inference.wiring.top.edge(name)
        except Fault as fault:
            raise errors.NotFoundError(fault.message) from None
        instance = self.inference.top([source])
        count = max(index + 1, len(instance.types[source]))
        types = tuple(instance.type_of(Edge(source, each)) for each in range(count))
        layout = source.signature.outputs if source.signature else None
        return Operation(scope, self.top, source.node, layout, types).outputs[index]

    def _convert_inputs(
        self, scope: Scope, declared: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]
    ) -> list[Operand[Any]]:
        groups = arguments.group_inputs(declared, inputs)
        arguments.infer_attrs(declared, groups, attrs)
        operands = []
        for name, arg, values in groups:
            dtypes = arguments.wanted_dtypes(arg, attrs, len(values))
            for value, dtype in zip(values, dtypes, strict=True):
                try:
                    operands.append(self.operand(scope, value, dtype))
                except errors.OpError as error:
                    raise type(error)(f"input {name}: {error.message}") from None
        return operands

    def _add_node(
        self,
        scope: Scope,
        declared: OpDef,
        operands: Sequence[Operand[Any]],
        attrs: dict[str, Any],
        key: Hashable | None,
    ) -> Operation:
        frame = self.top if scope.is_init else self.frame
        expect_no_formatted_operand(declared, operands, attrs, self.frame)
        operands = [self.capture(each, frame) for each in operands]
        if tied := [each for each in scope.colocated_with if each.frame is frame]:
            attrs["_class"] = tuple(f"loc:@{each.name}".encode() for each in tied)
        node = _new_node(scope, frame, declared.name, attrs)
        checked = self._check(node, declared, tuple([each.type for each in operands]), frame)
        if key is not None and checked.is_reusable:
            self._repeats[key] = checked
        return self._place(scope, frame, node, operands, checked)

    def _repeat(self, scope: Scope, checked: Checked, inputs: Sequence[Any]) -> Operation:
        """Adds a node like one that has passed the checks, so that nothing can go wrong."""
        operands = [
            each if type(each) is Operand else self.constant(scope.for_inputs(), each, dtype)
            for each, dtype in zip(inputs, checked.input_dtypes, strict=True)
        ]
        node = _new_node(scope, self.frame, checked.op, checked.attrs)
        return self._place(scope, self.frame, node, operands, checked)

    def _place(
        self,
        scope: Scope,
        frame: Frame,
        node: Node,
        operands: Sequence[Operand[Any]],
        checked: Checked,
    ) -> Operation:
        operation = Operation(scope, frame, node, checked.layout, checked.types)
        inputs = [each.op.reference(each.index) for each in operands]
        if scope.control_dependencies or frame is not self.top:
            inputs += self._controls(scope, operation, checked.effect)
        node.inputs = tuple(inputs)
        if frame is self.top:
            self.graph.add(node)
        else:
            frame.nodes.append(node)
        if scope.is_init and not scope.is_for_inputs:
            self._run_at_init(node)
        return operation

    def _check(self, node: Node, declared: OpDef, inputs: Types, frame: Frame) -> Checked:
        around = Instance(self.inference, self.inference.wiring.top, frame.name)
        try:
            if any(s.default is DERIVED and n not in node.attrs for n, s in declared.attrs.items()):
                draft = Signature(declared, node.attrs, draft=True)
                node.attrs = {**node.attrs, **derive_attrs(node, draft, inputs, around)}
            node.attrs, signature = self._signature(declared, node.attrs)
            types = infer_node(node, signature, inputs, around)
        except Fault as fault:
            raise Diagnostic.of(fault, Site(node, frame.name)).to_error() from None
        for _, callee in reachable([around]) if around.calls else ():
            for finding in callee.findings:
                if finding.severity is Severity.ERROR:
                    raise finding.to_error()
        return Checked(
            declared.name,
            node.attrs,
            signature.inputs.dtypes,
            signature.outputs,
            types,
            self._effect(declared, node),
            is_reusable=inputs in signature.known_results,
        )

    def _signature(
        self, declared: OpDef, attrs: Mapping[str, Any]
    ) -> tuple[dict[str, Any], Signature]:
        """Nodes with equal attrs share them, and what the rule has found for them."""
        if "value" in attrs:
            return dict(attrs), Signature(declared, attrs)
        key = declared, *attrs.items()
        if key not in self._signatures:
            self._signatures[key] = dict(attrs), Signature(declared, attrs)
        return self._signatures[key]

    def _effect(self, declared: OpDef, node: Node) -> Effect:
        effect = declared.effect
        for name in node.function_names() if self.function_effects else ():
            effect = max(effect, self.function_effects.get(name, Effect.MUTATES))
        return effect

    def _controls(self, scope: Scope, operation: Operation, effect: Effect) -> list[str]:
        frame = operation.frame
        wanted = list(scope.control_dependencies)
        if frame is not self.top and effect is not Effect.PURE:
            wanted += frame.effects[-1:]
            if effect in (Effect.CHECKS, Effect.DRAWS, Effect.MUTATES):
                frame.effects.append(operation)
            known = self.function_effects.get(frame.name, Effect.PURE)
            self.function_effects[frame.name] = max(known, effect)
        for each in wanted:
            self._expect_visible(each, frame)
        frame.outer_controls += [each for each in wanted if each.frame is not frame]
        return list(dict.fromkeys(f"^{each.name}" for each in wanted if each.frame is frame))

    def _run_at_init(self, node: Node) -> None:
        if (gatherer := self.graph.node(INIT_OP)) is None:
            self.graph.add(gatherer := Node(INIT_OP, "NoOp"))
        gatherer.inputs += (f"^{node.name}",)

    # ---- Functions

    def argument(self, scope: Scope, frame: Frame, stem: str, found: TensorType) -> Operand[Any]:
        node = Node(frame.names.unique(stem), "_Arg", source=user_line())
        frame.arguments.append(Operation(scope, frame, node, None, (found,)).output)
        return frame.arguments[-1]

    def capture(self, operand: Operand[Any], frame: Frame) -> Operand[Any]:
        """The operand as a frame sees it: itself, or an argument of the function."""
        if operand.frame is frame:
            return operand
        self._expect_visible(operand.op, frame)
        if id(operand) not in frame.captures:
            inner = self.argument(operand.op.scope, frame, "captured", operand.type)
            frame.captures[id(operand)] = operand, inner
        return frame.captures[id(operand)][1]

    def _expect_visible(self, operation: Operation, frame: Frame) -> None:
        if operation.graph is not self.graph:
            raise errors.InvalidArgumentError(
                f"{operation.name} belongs to another graph; build both with Ops of one graph"
            )
        if not frame.is_inside(operation.frame):
            raise errors.InvalidArgumentError(
                f"{operation.name} was built inside the function {operation.frame.name} and cannot "
                "be used outside it; return it from there"
            )

    def has_effects(self, function: FunctionRef) -> bool:
        return self.function_effects.get(function.name, Effect.PURE) is not Effect.PURE

    # ---- Taking back

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """If the block raises, the graph is left as it was, and the error names the user's line."""
        before = self._checkpoint()
        try:
            yield
        except BaseException as caught:
            self._roll_back(before)
            error = errors.as_op_error(caught) if isinstance(caught, MemoryError) else caught
            if isinstance(error, errors.OpError) and error.source is None and error.node is None:
                error.source = str(user_line() or "") or None
            if error is caught:
                raise
            raise error from None

    def _checkpoint(self) -> _Checkpoint:
        frames = (self.top,) if self.frame is self.top else (self.top, self.frame)
        gatherer = self.graph.node(INIT_OP)
        return _Checkpoint(
            [(f, len(f.nodes), len(f.names), len(f.arguments), len(f.effects)) for f in frames],
            len(self.graph.functions),
            len(self.function_names),
            gatherer.inputs if gatherer else (),
        )

    def _roll_back(self, checkpoint: _Checkpoint) -> None:
        if gatherer := self.graph.node(INIT_OP):
            gatherer.inputs = checkpoint.init_inputs
        for frame, nodes, names, arguments_count, effects in checkpoint.frames:
            if frame is self.top:
                self.graph.truncate(nodes)
            del frame.nodes[nodes:], frame.effects[effects:]
            while len(frame.arguments) > arguments_count:
                frame.arguments.pop()
                frame.captures.popitem()
            frame.names.truncate(names)
        for name in list(self.graph.functions)[checkpoint.functions :]:
            del self.graph.functions[name]
            self.function_effects.pop(name, None)
        self.function_names.truncate(checkpoint.function_names)


def _new_node(scope: Scope, frame: Frame, op: str, attrs: Attrs) -> Node:
    name = frame.names.unique(scope.prefix + (scope.op_name or op))
    return Node(name, op, (), attrs, scope.device, user_line())


def _with_prefixes(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
