"""Traces a Python callback, once, into a function of the graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from graphdsl.building.arguments import holds_operand
from graphdsl.building.frames import Frame, Names
from graphdsl.building.operands import Operand, Operation
from graphdsl.building.scope import Scope
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import ResourceExhaustedError
from graphdsl.ops_defs.ir import Function, FunctionRef, Parameter
from graphdsl.ops_defs.limits import MAX_CALL_DEPTH
from graphdsl.ops_defs.types import TensorType

StateT = TypeVar("StateT")
TraceT = TypeVar("TraceT")


class Trace:
    """A callback that has been run on symbolic arguments. `finish` adds it to the library."""

    def __init__(
        self,
        scope: Scope,
        stem: str,
        types: Sequence[TensorType],
        body: Callable[[list[Operand[Any]]], Sequence[Any]],
    ) -> None:
        self._builder = builder = scope.builder
        self._scope = Scope(scope.graph)
        if builder.frame.depth >= MAX_CALL_DEPTH:
            raise ResourceExhaustedError(
                f"callbacks are nested more than {MAX_CALL_DEPTH} deep; use a loop, not recursion"
            )
        name = builder.function_names.unique(re.sub(r"\W", "", stem, flags=re.ASCII).lower())
        self._frame = frame = Frame(name, builder.frame, [], Names())
        self._count = len(types)
        arguments = [builder.argument(self._scope, frame, "arg", each) for each in types]
        with self._inside():
            # Python values wait for `convert`, since another branch may tell their dtype.
            self._returned = [
                self._as_result(each) if holds_operand(each) else each for each in body(arguments)
            ]

    @contextmanager
    def _inside(self) -> Iterator[None]:
        outer, self._builder.frame = self._builder.frame, self._frame
        try:
            yield
        finally:
            self._builder.frame = outer

    def _as_result(self, value: Any, dtype: DType[Any] | None = None) -> Operand[Any]:
        """Each result gets a node of its own, as TensorFlow's runtime expects."""
        scope = self._scope.with_name("result")
        return self._builder.add(scope, "Identity", [value], {"T": dtype}).output

    @property
    def dtypes(self) -> list[DType[Any] | None]:
        """The dtype of each result, or None for one that is still a Python value."""
        return [each.dtype if isinstance(each, Operand) else None for each in self._returned]

    def convert(self, dtypes: Sequence[DType[Any] | None]) -> None:
        """Makes constants of these dtypes for the results that are Python values."""
        with self._inside():
            self._returned = [
                each if isinstance(each, Operand) else self._as_result(each, dtype)
                for each, dtype in zip(self._returned, dtypes, strict=True)
            ]

    @property
    def results(self) -> list[Operand[Any]]:
        """The flat results, in the function."""
        self.convert(self.dtypes)
        return self._returned

    @property
    def captured(self) -> list[Operand[Any]]:
        """The outer operands that it used. A caller passes them after the other arguments."""
        return [outer for outer, _ in self._frame.captures.values()]

    @property
    def outer_controls(self) -> list[Operation]:
        return self._frame.outer_controls

    def finish(
        self, captured: Sequence[Operand[Any]] | None = None, *, returns_captured: bool = False
    ) -> FunctionRef:
        """Adds the function. Those that one op calls alike pass all that any of them `captured`."""
        builder, frame = self._builder, self._frame
        others = [builder.capture(each, frame) for each in captured or self.captured]
        results = self.results
        if returns_captured:
            with self._inside():
                results = results + [self._as_result(each) for each in others]
        arguments = frame.arguments[: self._count] + others
        returns = {f"output_{index}": each for index, each in enumerate(results)}
        builder.graph.functions[frame.name] = Function(
            frame.name,
            tuple(Parameter(each.op.name, each.dtype, each.shape) for each in arguments),
            tuple(Parameter(name, each.dtype) for name, each in returns.items()),
            frame.nodes,
            {name: each.reference for name, each in returns.items()},
            tuple(sorted(each.name for each in frame.effects)),
            builder.has_effects(FunctionRef(frame.name)),
        )
        return FunctionRef(frame.name)


def all_captured(traces: Sequence[Trace]) -> list[Operand[Any]]:
    return list({id(each): each for trace in traces for each in trace.captured}.values())


def caller_scope(scope: Scope, traces: Sequence[Trace]) -> Scope:
    """The scope for a node that calls these functions: it waits for what their nodes wait for."""
    outer = [each for trace in traces for each in trace.outer_controls]
    return (
        scope.with_control_dependencies([*scope.control_dependencies, *outer]) if outer else scope
    )


def stem_of(purpose: str, callback: object) -> str:
    """The start of a function's name, such as `map_prepare`."""
    return f"{purpose}_{getattr(callback, '__name__', 'callback')}"


def as_argument(found: TensorType) -> TensorType:
    """A tensor's type without its constant value, for an argument that varies by call."""
    return TensorType(found.dtype, found.shape, handle=found.handle and found.handle.widened())


class _UnsettledError(Exception):
    """Undoes the trace of a loop's step whose state changed its type, to trace it again."""


def trace_settled(
    scope: Scope, state: StateT, trace: Callable[[StateT], tuple[TraceT, StateT]]
) -> tuple[TraceT, StateT]:
    """Traces a loop's step. `trace` also gives the types that cover its state before and after.

    Only a step that changes its state's shape is traced again, with the size left unknown.
    """
    while True:
        with suppress(_UnsettledError), scope.builder.transaction():
            traced, covering = trace(state)
            if covering == state:
                return traced, state
            state = covering
            raise _UnsettledError
