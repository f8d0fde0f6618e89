"""Runs steps of a graph, and turns users' values into tensors and back."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from graphdsl.checker.report import name_of
from graphdsl.executor.initializers import found_initializers, init_scope_ops
from graphdsl.executor.native.step_calls import Converter, StepCall
from graphdsl.executor.plan.compiling import Compiled
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.provenance.ledgers import Inputs
from graphdsl.executor.queues.waiting import Turns
from graphdsl.executor.scheduling.deadlines import time_limit
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.codec.models import asset_path
from graphdsl.ops_defs.dtypes import UNKNOWN_DTYPE
from graphdsl.ops_defs.graph import INIT_OP, Graph
from graphdsl.ops_defs.ir import node_name
from graphdsl.ops_defs.nest import Composite
from graphdsl.ops_defs.shapes import UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.tensors import Tensor, from_python, to_python
from graphdsl.ops_defs.types import TensorType


class Session:
    """Runs a graph and holds its tables, queues and iterators. Threads may share one.

    Attributes:
        graph: the graph that it runs, which may still grow.
    """

    def __init__(self, graph: Graph, *, tuning: Tuning | None = None) -> None:
        if not isinstance(graph, Graph):
            raise errors.InvalidArgumentError(
                f"a session needs a Graph, such as ops.graph, found {type(graph).__name__}"
            )
        self.graph = graph
        self.runtime = Runtime(graph, tuning)
        self._steps: dict[tuple[tuple[str, ...], tuple[str, ...]], StepCall] = {}
        self._initialized: set[str] = set()
        self._init_inputs_seen: tuple[str, ...] = ()
        self._initializing = Turns("running the initialisers")

    def run(
        self, fetches: Any, feeds: Mapping[Any, Any] | None = None, timeout: float | None = None
    ) -> Any:
        """Runs one step.

        Args:
            fetches: names or operands, nested in any lists, tuples and dicts. The result has the
                same structure, with None for an op.
            feeds: values for any tensors, by name or operand.
            timeout: the seconds after which a step that blocks or loops is `DEADLINE_EXCEEDED`.
        """
        if feeds is None:
            feeds = {}
        elif not isinstance(feeds, Mapping):
            raise errors.InvalidArgumentError(
                f"feeds is a dict from names or operands to values, found {feeds!r:.80}"
            )
        step = self.make_callable(fetches, feeds)
        if timeout is None:
            return step(*feeds.values())
        if not isinstance(timeout, Real) or math.isnan(timeout):
            raise errors.InvalidArgumentError(
                f"timeout is a number of seconds or None, found {timeout!r:.80}"
            )
        with time_limit(timeout):
            return step(*feeds.values())

    def make_callable(self, fetches: Any, feeds: Iterable[Any] = ()) -> Callable[..., Any]:
        """A function that runs one step, with one argument for each of `feeds`."""
        fed = list(feeds)
        parts, fed_parts = nest.flatten_parts(fetches), nest.flatten_parts(fed)
        key = self._names(parts), self._names(fed_parts)
        step = self._steps.get(key) or self._steps.setdefault(key, self._step(*key))
        if _is_flat(fetches) and _is_flat(fed):
            return step
        pack = nest.value_packer(fetches)

        def run_nested(*values: Any) -> Any:
            return pack(step(*nest.flatten_values(fed, values, "the feeds")))

        return run_nested

    def _step(self, fetches: tuple[str, ...], feeds: tuple[str, ...]) -> StepCall:
        plan = self.runtime.plan(fetches, feeds)
        run: Compiled = np.errstate(all="ignore")(plan.run) if plan.computes else plan.run
        if feeds and (inputs := Inputs.of(self.runtime.resources)).wants_feeds:
            run = partial(inputs.with_feeds, feeds, run)
        converters = list(map(partial(_converter, self.graph), feeds, plan.feed_types))
        givers = [_hand_over if own else to_python for own in plan.is_unshared]
        prepare = partial(self._run_init_scope, fetches)
        lifetime = self.runtime.lifetime
        return StepCall(lifetime, run, converters, givers, plan.is_tensor, fetches, prepare)

    def _names(self, parts: Sequence[Any]) -> tuple[str, ...]:
        for part in parts:
            if not isinstance(part, str) and getattr(part, "graph", None) is not self.graph:
                problem = "is of another graph" if hasattr(part, "graph") else "is neither"
                raise errors.InvalidArgumentError(
                    f"fetches and feeds are names or operands, but {part!r:.80} {problem}"
                )
        return tuple(map(name_of, parts))

    def initialize(self) -> None:
        """Runs the table and variable initialisers that the graph has, each once."""
        self.run_once(found_initializers(self.graph), self.asset_feeds())

    def run_once(self, names: Iterable[str], feeds: Mapping[str, Any]) -> None:
        """Runs those of these initialisers that have not run yet, in order."""
        with self._initializing:
            for name in names:
                if name not in self._initialized:
                    self.compute_all([name], feeds)
                    self._initialized.add(name)

    def compute(self, tensor: str, feeds: Mapping[str, Any]) -> Tensor:
        return self.compute_all([tensor], feeds)[0]

    def compute_all(self, tensors: Sequence[str], feeds: Mapping[str, Any]) -> tuple[Tensor, ...]:
        """Tensors as kernels see them. No initialiser runs, and the plan is not kept."""
        return self._step(tuple(tensors), tuple(feeds)).execute(tuple(feeds.values()))

    def asset_feeds(self) -> dict[str, Any]:
        """The path of each asset of a SavedModel, by the tensor that stands for it."""
        model, folder = self.graph.model, self.graph.folder
        if model is None or folder is None:
            return {}
        return {
            name: asset_path(folder, file)
            for name, file in model.assets.items()
            if self.graph.node(node_name(name))
        }

    def _run_init_scope(self, fetches: Sequence[str]) -> None:
        gatherer = self.graph.node(INIT_OP)
        if gatherer is None or gatherer.inputs is self._init_inputs_seen:
            return
        with self._initializing:
            inputs, names = gatherer.inputs, init_scope_ops(self.graph)
            if INIT_OP in fetches:  # the step itself runs them
                self._initialized.update(names)
            self.run_once(names, {})
            self._init_inputs_seen = inputs

    def close(self) -> None:
        """Frees the resources, and wakes every blocked step with `CANCELLED`."""
        self.runtime.close()
        self._steps.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _hand_over(tensor: Tensor) -> Any:
    """Spares the copy, during which numpy would also yield to another thread."""
    is_own = type(tensor) is np.ndarray and tensor.ndim and tensor.base is None
    return tensor if is_own else to_python(tensor)


def _is_flat(items: Any) -> bool:
    nested = (Composite, Mapping, list, tuple)
    return type(items) is list and not any(isinstance(each, nested) for each in items)


def _converter(graph: Graph, name: str, wanted: TensorType) -> Converter:
    node = graph.node(node_name(name))
    assert node is not None
    dtype = None if wanted.dtype is UNKNOWN_DTYPE else wanted.dtype
    # What was inferred of any other tensor need not hold for what a user feeds in its place.
    shape = wanted.shape if node.op.startswith("Placeholder") else UNKNOWN
    exact = wanted.dtype.numpy if wanted.dtype.numpy.kind != "O" else None

    def convert(value: Any) -> Tensor:
        is_exact = type(value) is np.ndarray and value.dtype is exact
        try:
            tensor = value.copy() if is_exact else from_python(value, dtype)
            if not shape.admits(tensor.shape):
                raise ShapeError(f"wanted shape {shape}, found {Shape(tensor.shape)}")
        except errors.OpError as error:
            raise type(error)(f"cannot feed it: {error.message}").at(name, node.source) from None
        return tensor

    return Converter(exact, shape.dims, convert)
