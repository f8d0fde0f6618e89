"""The branches, loops and functions of `Ops` itself."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from graphdsl.building.hints import BoolLike, IntLike
from graphdsl.building.operands import Operand, Operation
from graphdsl.building.tracing import (
    Trace,
    all_captured,
    as_argument,
    caller_scope,
    stem_of,
    trace_settled,
)
from graphdsl.dense_ops.ops import DenseGroup
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import BOOL, TBool, TInt32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.ir import Function, FunctionRef
from graphdsl.ops_defs.shapes import as_shape
from graphdsl.ops_defs.types import TensorType, Types, show
from graphdsl.values.specs import CompositeOperand, as_symbolic, pack_operands

Parameters = ParamSpec("Parameters")
ResultT = TypeVar("ResultT")


class _Call(NamedTuple):
    """A traced callback, and the nest that it returned."""

    trace: Trace
    returned: Any

    def results_of(self, caller: Operation) -> Any:
        """The caller's outputs in that nest. Where the callback gave no tensor, the op stands."""
        outputs = iter(caller.outputs)
        parts = nest.flatten_parts(self.returned)
        return pack_operands(
            self.returned, [next(outputs) if _is_tensor(p) else caller for p in parts]
        )


def _is_tensor(part: Any) -> bool:
    return part is not None and not isinstance(part, Operation)


class ControlOps(DenseGroup):
    """Builders that trace Python callbacks. Their arguments and results may be nested."""

    def cond(
        self,
        pred: Operand[TBool] | BoolLike,
        true_fn: Callable[[], ResultT],
        false_fn: Callable[[], Any],
    ) -> ResultT:
        """What `true_fn` returns if `pred` holds, and else what `false_fn` does. Only one runs."""
        with self.scope.builder.transaction():
            condition = as_symbolic(self._inner, pred, BOOL)
            condition.shape.with_rank(0, "pred")
            result: ResultT = self._branch("If", condition, [true_fn, false_fn])
            return result

    def switch_case(
        self, branch_index: Operand[TInt32] | IntLike, branch_fns: Sequence[Callable[[], Any]]
    ) -> Any:
        """What the chosen function returns. An index out of range chooses the last."""
        with self.scope.builder.transaction():
            if not branch_fns:
                raise InvalidArgumentError("branch_fns must hold at least one function")
            return self._branch("Case", branch_index, branch_fns)

    def _branch(self, op: str, chooser: Any, callbacks: Sequence[Callable[[], Any]]) -> Any:
        calls = [self._trace("branch", callback, (), ()) for callback in callbacks]
        for call in calls[1:]:
            _expect_alike(calls[0], call)
        traces = [call.trace for call in calls]
        by_result = zip(*(trace.dtypes for trace in traces), strict=True)
        dtypes = [next(filter(None, each), None) for each in by_result]
        for trace in traces:
            trace.convert(dtypes)
            dtypes = trace.dtypes
        captured = all_captured(traces)
        functions = [trace.finish(captured) for trace in traces]
        attrs: dict[str, Any] = {"branches": functions}
        if op == "If":
            attrs = {"then_branch": functions[0], "else_branch": functions[1]}
        caller = self._add_caller(op, [chooser, captured], attrs, traces, functions)
        return calls[0].results_of(caller)

    def while_loop(
        self,
        cond: Callable[..., Any],
        body: Callable[..., Any],
        loop_vars: Sequence[Any],
        *,
        shape_invariants: Sequence[Any] | None = None,
        maximum_iterations: Operand[TInt32] | int | None = None,
    ) -> Any:
        """Replaces `loop_vars` with `body(*loop_vars)` for as long as `cond(*loop_vars)` holds.

        A variable may change its shape. `shape_invariants` can say so ahead, with a shape for each.
        """
        with self.scope.builder.transaction():
            if not isinstance(loop_vars, (list, tuple)) or not loop_vars:
                raise InvalidArgumentError(f"loop_vars must be a list, but is {loop_vars!r:.80}")
            if maximum_iterations is not None:
                return self.while_loop(
                    lambda rounds, own: (rounds < maximum_iterations) & cond(*own),
                    lambda rounds, own: (rounds + 1, _as_state(own, body(*own))),
                    (0, loop_vars),
                    shape_invariants=shape_invariants and ([], shape_invariants),
                )[1]
            start = nest.map_leaves(lambda leaf: as_symbolic(self._inner, leaf), loop_vars)
            types = _loop_types(start, shape_invariants)
            step, types = trace_settled(self.scope, types, lambda t: self._step(body, start, t))
            test = self._trace("cond", cond, start, types).trace
            if [each.dtype for each in test.results] != [BOOL] or test.results[0].shape.rank:
                found = show([each.type for each in test.results])
                raise InvalidArgumentError(f"cond must return one bool, but returns {found}")
            traces = [test, step.trace]
            captured = all_captured(traces)
            functions = [test.finish(captured), step.trace.finish(captured, returns_captured=True)]
            shapes = [each.shape for each in (*types, *(each.type for each in captured))]
            attrs = {"cond": functions[0], "body": functions[1], "output_shapes": shapes}
            inputs = [nest.flatten_parts(start) + captured]
            loop = self._add_caller("While", inputs, attrs, traces, functions)
            return pack_operands(nest.pack(start, nest.flatten(step.returned)), loop.outputs)

    def _step(self, body: Callable[..., Any], start: Any, types: Types) -> tuple[_Call, Types]:
        @functools.wraps(body)
        def step(*state: Any) -> Any:
            leaves = nest.flatten_like(start, _as_state(start, body(*state)), "the body's result")
            dtypes = [
                each.dtype if isinstance(each, Operand) else None for each in nest.flatten(start)
            ]
            return [as_symbolic(self._inner, *each) for each in zip(leaves, dtypes, strict=True)]

        call = self._trace("body", step, start, types)
        results = [each.type for each in call.trace.results]
        if [each.dtype for each in results] != [each.dtype for each in types]:
            raise InvalidArgumentError(
                f"the loop starts with {show(types)}, but the body returns {show(results)}; "
                "give the start values the dtypes that the body returns"
            )
        return call, tuple(map(TensorType.relax, types, map(as_argument, results)))

    def function(self, callback: Callable[Parameters, ResultT]) -> Callable[Parameters, ResultT]:
        """A function of the graph, which is traced once for each kind of arguments.

        Operands are its arguments. Any other value is fixed in the trace.
        """
        known: dict[Hashable, tuple[_Call, Function]] = {}

        @functools.wraps(callback)
        def call_function(*args: Parameters.args, **kwargs: Parameters.kwargs) -> ResultT:
            with self.scope.builder.transaction():
                result: ResultT = self._call(callback, (args, kwargs), known)
                return result

        return call_function

    def _call(
        self,
        callback: Callable[..., Any],
        arguments: Any,
        known: dict[Hashable, tuple[_Call, Function]],
    ) -> Any:
        leaves = nest.flatten(arguments)
        symbolic = [each for each in leaves if _is_symbolic(each)]
        operands = nest.flatten_parts(symbolic)
        types = tuple(as_argument(each.type) for each in operands)
        key = repr(nest.outline(arguments)), types, tuple(map(_trace_key, leaves))

        @functools.wraps(callback)
        def with_fixed_values(*inner: Any) -> Any:
            given = iter(inner)
            filled = [next(given) if _is_symbolic(each) else each for each in leaves]
            args, kwargs = nest.pack(arguments, filled)
            return callback(*args, **kwargs)

        if key not in known or not self._can_call(*known[key]):
            call = self._trace("function", with_fixed_values, symbolic, types)
            known[key] = call, self.scope.graph.functions[call.trace.finish().name]
        call, function = known[key]
        reference, inputs = FunctionRef(function.name), [operands + call.trace.captured]
        caller = self._add_caller("Call", inputs, {"f": reference}, [call.trace], [reference])
        return call.results_of(caller)

    def _can_call(self, call: _Call, function: Function) -> bool:
        """A trace may have been taken back, or have captured tensors that are out of reach here."""
        frame = self.scope.builder.frame
        return self.scope.graph.functions.get(function.name) is function and all(
            frame.is_inside(each.frame) for each in call.trace.captured
        )

    def _trace(self, purpose: str, callback: Callable[..., Any], like: Any, types: Types) -> _Call:
        returned = None

        def body(arguments: list[Operand[Any]]) -> list[Any]:
            nonlocal returned
            returned = callback(*pack_operands(like, arguments))
            return list(filter(_is_tensor, nest.flatten_parts(returned)))

        trace = Trace(self.scope, stem_of(purpose, callback), types, body)
        return _Call(trace, returned)

    def _add_caller(
        self,
        op: str,
        inputs: Sequence[Any],
        attrs: dict[str, Any],
        traces: Sequence[Trace],
        functions: Sequence[FunctionRef],
    ) -> Operation:
        builder = self.scope.builder
        stateless, stateful = _FORMS[op]
        form = stateful if any(map(builder.has_effects, functions)) else stateless
        return builder.add(caller_scope(self.scope, traces), form, inputs, attrs)


_FORMS = {
    "If": ("StatelessIf", "If"),
    "Case": ("StatelessCase", "Case"),
    "While": ("StatelessWhile", "While"),
    "Call": ("PartitionedCall", "StatefulPartitionedCall"),
}


def _expect_alike(first: _Call, other: _Call) -> None:
    def kinds(call: _Call) -> Any:
        leaves = nest.flatten(call.returned)
        return [type(each) for each in leaves if isinstance(each, CompositeOperand)]

    is_alike = nest.outline(first.returned) == nest.outline(other.returned)
    if (
        not is_alike
        or kinds(first) != kinds(other)
        or len(first.trace.dtypes) != len(other.trace.dtypes)
    ):
        raise InvalidArgumentError(
            "the branches must return the same structure, but return "
            f"{first.returned!r:.200} and {other.returned!r:.200}"
        )


def _as_state(start: Sequence[Any], returned: Any) -> Any:
    """The body of a loop with one variable may return it bare."""
    is_wrapped = isinstance(returned, (list, tuple)) and len(returned) == 1
    return [returned] if len(start) == 1 and not is_wrapped else returned


def _loop_types(start: Any, invariants: Sequence[Any] | None) -> Types:
    if invariants is None:
        return tuple(as_argument(each.type) for each in nest.flatten_parts(start))
    types = []
    stated = nest.flatten_like(start, invariants, "shape_invariants")
    for leaf, shape in zip(nest.flatten(start), stated, strict=True):
        if isinstance(leaf, Operand):
            leaf.shape.merge(as_shape(shape), "a loop variable's shape and its invariant")
            types.append(as_argument(leaf.type).with_shape(leaf.shape.relax(as_shape(shape))))
        else:
            types += _loop_types(leaf, None)
    return tuple(types)


def _is_symbolic(leaf: Any) -> bool:
    return isinstance(leaf, (Operand, CompositeOperand))


def _trace_key(leaf: Any) -> Hashable:
    """What a trace depends on, besides the types of its tensors."""
    if _is_symbolic(leaf):
        return leaf.spec if isinstance(leaf, CompositeOperand) else Operand
    # An array cannot be hashed, and may have changed since, so each call with one is traced anew.
    return (type(leaf), leaf) if isinstance(leaf, Hashable) else object()
