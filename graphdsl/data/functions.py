"""Traces a callback on nested elements into a function on their flat tensors."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.building.python_draws import DrawWatch
from graphdsl.building.scope import Scope
from graphdsl.building.tracing import Trace, stem_of, trace_settled
from graphdsl.data import elements
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.fingerprints import PYTHON_DRAW
from graphdsl.ops_defs.types import TensorType
from graphdsl.values.specs import TensorSpec, as_symbolic

UNPACKING = "a tuple is unpacked, and a dict is one argument"


class ElementFunction:
    """A traced callback, which is in the graph's library from now on.

    Attributes:
        result_spec: the type of what it returns.
        captured: the outer operands that its op must pass.
    """

    def __init__(
        self,
        scope: Scope,
        purpose: str,
        callback: Callable[..., Any],
        argument_specs: tuple[Any, ...],
        types: Sequence[TensorType] | None = None,
        adapt: Callable[[Any], Any] = lambda returned: returned,
    ) -> None:
        """`adapt` checks or converts what the callback returned, inside the function."""
        if not callable(callback):
            raise InvalidArgumentError(f"{purpose} needs a function, found {callback!r:.80}")
        check_arity(purpose, callback, argument_specs)
        ops = DenseOps(Scope(scope.graph))
        self.result_spec: Any = None

        def body(arguments: list[Operand[Any]]) -> list[Operand[Any]]:
            returned = callback(*elements.decode(ops, argument_specs, arguments))
            if returned is None:
                raise InvalidArgumentError(f"the function of {purpose} must return a value")
            returned = adapt(returned)
            as_tuple = tuple(returned) if isinstance(returned, list) else returned
            result = elements.as_element(ops, as_tuple)
            self.result_spec = elements.specs_of(result)
            return elements.encode(ops, result)

        types = elements.flat_types(argument_specs) if types is None else types
        # The outermost function answers for those that are traced inside it.
        watch = DrawWatch(callback) if scope.builder.frame is scope.builder.top else None
        self.trace = Trace(scope, stem_of(purpose, callback), types, body)
        if watch and (generator := watch.drawn_from()):
            for result in self.trace.results[:1]:
                result.op.node.set_attr(PYTHON_DRAW, generator.encode())
        self.captured = self.trace.captured
        self.reference = self.trace.finish()


def with_dtypes(scope: Scope, specs: Any, returned: Any, what: str) -> Any:
    """A callback's result as operands, nested as `specs`. Python values take the specs' dtypes."""
    leaves = nest.flatten_like(specs, returned, what)
    dtypes = [each.dtype if isinstance(each, TensorSpec) else None for each in nest.flatten(specs)]
    ops = DenseOps(Scope(scope.graph))
    return nest.pack(specs, [as_symbolic(ops, *each) for each in zip(leaves, dtypes, strict=True)])


def step_function(
    scope: Scope,
    purpose: str,
    callback: Callable[..., Any],
    state_spec: Any,
    element_spec: Any,
    *,
    has_output: bool = False,
) -> tuple[ElementFunction, Any]:
    """Traces `callback(state, element)`, and gives the spec that covers every state.

    The callback returns the next state, or with `has_output` a pair of that and an output.
    """

    def trace(specs: Any) -> tuple[ElementFunction, Any]:
        def adapt(returned: Any) -> Any:
            if not has_output:
                return with_dtypes(scope, specs, returned, "the new state")
            state, output = nest.flatten_like((0, 0), returned, "the result (new state, output)")
            return with_dtypes(scope, specs, state, "the new state"), output

        function = ElementFunction(scope, purpose, callback, (specs, element_spec), adapt=adapt)
        returned = function.result_spec[0] if has_output else function.result_spec
        if (covering := elements.common_spec(specs, returned)) is None:
            raise InvalidArgumentError(
                f"the state starts as {specs}, but the function returns {returned}; "
                "give the initial state that dtype, as with numpy.int64(0)"
            )
        return function, covering

    return trace_settled(scope, state_spec, trace)


def check_arity(
    purpose: str,
    callback: Callable[..., Any],
    specs: tuple[Any, ...],
    keywords: Sequence[str] = (),
    fix: str = UNPACKING,
) -> None:
    if not inspect.isfunction(callback):
        return
    signature = inspect.signature(callback, follow_wrapped=False)
    try:
        signature.bind(*specs, **dict.fromkeys(keywords))
    except TypeError:
        given = " and ".join([f"the arguments {specs}", *(f"the keyword {k}" for k in keywords)])
        raise InvalidArgumentError(
            f"the function of {purpose} is given {given}, but takes {signature}; {fix}"
        ) from None
