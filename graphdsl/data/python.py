"""Runs users' own Python inside a pipeline, and checks what it gives against declared types."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.building.tracing import stem_of
from graphdsl.data import elements
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.executor.pipeline.state import Saveable
from graphdsl.executor.scheduling.pool import usable_cores
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.families.datasets.components import component_name
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor, from_python
from graphdsl.values.specs import pack_operands


class Callback:
    """A user's function with the types that it must give. It pickles if the function does."""

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        if not callable(function):
            raise errors.InvalidArgumentError(f"wanted a function, found {function!r:.80}")
        self.function = function
        self.signature = signature

    @cached_property
    def template(self) -> Any:
        return elements.template_of(self.signature)

    @cached_property
    def _outputs(self) -> list[Operand[Any]]:
        return nest.flatten_parts(self.template)

    def checked(self, result: Any) -> list[Tensor]:
        """The flat tensors of one result."""
        what = f"the result of {getattr(self.function, '__name__', 'the function')}"
        values = nest.flatten_values(self.template, result, what)
        tensors: list[Tensor] = []
        for wanted, value in zip(self._outputs, values, strict=True):
            try:
                tensor = from_python(value, wanted.dtype)
                wanted.shape.merge(Shape(tensor.shape), "the declared shape and the one found")
            except errors.OpError as error:
                raise errors.InvalidArgumentError(
                    f"{self._name_of(len(tensors))} of {what} does not fit output_signature "
                    f"{self.signature}: {error.message}"
                ) from None
            tensors.append(tensor)
        return tensors

    def _name_of(self, part: int) -> str:
        """A sparse or ragged component has several parts."""
        leaves = enumerate(nest.flatten(self.template))
        owners = [index for index, leaf in leaves for _ in nest.flatten_parts(leaf)]
        return component_name(elements.name_attrs(self.signature), owners[part])

    def __getstate__(self) -> dict[str, Any]:
        cached = ("template", "_outputs", "_pack")
        return {name: value for name, value in vars(self).items() if name not in cached}


class ElementCallback(Callback):
    """Takes an element's flat parts and, if it `is_seeded`, the seed of its generator last."""

    def __init__(
        self, function: Callable[..., Any], element_spec: Any, signature: Any, is_seeded: bool
    ) -> None:
        super().__init__(function, signature)
        self._element_spec = element_spec
        self._is_seeded = is_seeded

    @cached_property
    def _pack(self) -> Callable[[Sequence[Any]], Any]:
        return elements.value_packer(self._element_spec)

    def __call__(self, *flat: Any) -> list[Tensor]:
        keywords = {"rng": np.random.default_rng(flat[-1])} if self._is_seeded else {}
        element = self._pack(flat[: len(flat) - len(keywords)])
        return self.checked(self.function(*elements.as_arguments(element), **keywords))


class GeneratorPass(Saveable):
    """One pass over a generator. Its state is a count: a resume runs the generator up to there."""

    noun: ClassVar[str] = "a generator"

    def __init__(self, given: int = 0) -> None:
        self.given = given
        self.share: dict[str, int] = {}  # the keywords of a generator that takes its share
        self.running: Iterator[Any] | None = None

    def to_state(self) -> int:
        return self.given

    @classmethod
    def from_state(cls, state: int) -> Self:
        return cls(state)


def begin_pass(share: Any = None) -> list[GeneratorPass]:
    begun = GeneratorPass()
    if share is not None:
        begun.share = {"num_shards": int(share[0]), "index": int(share[1])}
    return [begun]


class GeneratorCallback(Callback):
    """Takes a pass and the generator's arguments, and gives its next element."""

    function: Callable[..., Iterable[Any]]

    def __call__(self, current: GeneratorPass, *arguments: Any) -> list[Tensor]:
        if current.running is None:
            current.running = islice(
                self.function(*arguments, **current.share), current.given, None
            )
        for element in current.running:
            current.given += 1
            return self.checked(element)
        raise errors.OutOfRangeError("the generator has ended")


def thread_count(num_parallel_calls: int | None) -> int | None:
    if num_parallel_calls == -1:
        return usable_cores()
    if num_parallel_calls is not None and not (
        isinstance(num_parallel_calls, int) and num_parallel_calls > 0
    ):
        raise errors.InvalidArgumentError(
            "num_parallel_calls must be above 0, or -1 to choose, "
            f"but is {num_parallel_calls!r:.40}"
        )
    return num_parallel_calls


def call(
    ops: DenseOps,
    callback: Callable[..., Any],
    inputs: Sequence[Any],
    signature: Any,
    threads: int | None = None,
) -> Any:
    """Adds a node that calls Python, and gives its results. With `threads` it counts as pure."""
    graph, template = ops.graph, elements.template_of(signature)
    wanted = nest.flatten_parts(template)
    stem = stem_of("python", getattr(callback, "function", callback))
    token = f"{stem}_{len(graph.callbacks)}".encode()
    while token in graph.callbacks:
        token += b"_"
    attrs: dict[str, Any] = {"token": token, "Tout": [each.dtype for each in wanted]}
    attrs |= {} if threads is None else {"_graphdsl_threads": threads}
    op = "PyFunc" if threads is None else "PyFuncStateless"
    outputs = ops.scope.builder.add(ops.scope, op, [inputs], attrs).outputs
    graph.callbacks[token] = callback
    for output, declared in zip(outputs, wanted, strict=True):
        output.set_shape(declared.shape)
    return pack_operands(template, outputs)
