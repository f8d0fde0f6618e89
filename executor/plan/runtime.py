"""What the steps of one session share: its resources, kernels and compiled functions."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdsl.checker.inference import Inference, Instance
from graphdsl.checker.node_types import infer_node
from graphdsl.checker.report import check_nodes
from graphdsl.checker.unrunnable import refusal
from graphdsl.checker.wiring import Edge, Wired, Wiring, is_replaced
from graphdsl.executor.draws import DrawSource
from graphdsl.executor.passes.fusing import fused
from graphdsl.executor.passes.simplifying import simplified
from graphdsl.executor.passes.spectra import with_joined_spectra
from graphdsl.executor.plan.compiling import Compiled, compile_program
from graphdsl.executor.plan.functions import Routine
from graphdsl.executor.plan.programs import BoundOp, Translation
from graphdsl.executor.registry import Kernel, Waits, block_rule_of, implementation_of
from graphdsl.executor.resources import Resources
from graphdsl.executor.scheduling.deadlines import Lifetime, check_deadline
from graphdsl.executor.tuning import Tuning, default_tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.declaration import Effect, bind_attrs
from graphdsl.ops_defs.folding import folding_kernel
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import FunctionRef, Node, Site
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.traits import RandomSource, Shuffles
from graphdsl.ops_defs.types import TensorType

# Calls that fan out or recurse can run for ever with no loop. A node that may make this many looks
# at the deadline first; others do not pay for that.
_MANY_CALLS = 1000
_FOLDED_ENTRIES = 1 << 21  # in all the larger constants that a session's functions work out


class Plan(NamedTuple):
    """`run` takes the fed tensors and gives the fetched ones; an op among them gives nothing."""

    run: Compiled
    feed_types: list[TensorType]
    is_tensor: list[bool]  # for each fetch
    is_unshared: list[bool]  # for each fetched tensor
    computes: bool  # rather than only passing values to and from queues


class Runtime:
    def __init__(self, graph: Graph, tuning: Tuning | None = None) -> None:
        self.graph = graph
        self.tuning = tuning or default_tuning()
        self.resources = Resources()
        self.lifetime = Lifetime()
        self.wiring = Wiring(graph)
        self._inference = Inference(self.wiring)
        self._routines: dict[str, Routine] = {}
        self._call_counts: dict[str, int] = {}  # the most that one call of a function leads to
        self._bound: dict[Wired, BoundOp] = {}
        self._room_for_folds = _FOLDED_ENTRIES
        self._lock = threading.RLock()

    def plan(self, fetches: Sequence[str], feeds: Sequence[str] = ()) -> Plan:
        """Checks and compiles what these fetches need. A name with no index is an op."""
        with self._lock:
            body = self.wiring.top
            try:
                fed = [body.edge(name) for name in feeds]
                results = [body.edge(name) for name in fetches if ":" in name]
                targets = [body.wired(name) for name in fetches if ":" not in name]
            except Fault as fault:
                raise errors.NotFoundError(f"cannot fetch or feed that: {fault.message}") from None
            report = check_nodes(self._inference, fetches, feeds)
            if (error := refusal(report.diagnostics)) is not None:
                raise error
            targets = [target for target in targets if not is_replaced(target, fed)]
            program = Translation(body, fed, results, targets, self._bind, self._fold).program
            feed_types = [report.type_of(name) for name in feeds]
            is_tensor = [":" in name for name in fetches]
            return Plan(
                compile_program(program),
                feed_types,
                is_tensor,
                program.unshared_results(),
                program.computes(),
            )

    def routine(self, name: str) -> Routine:
        with self._lock:
            if name not in self._routines:
                routine = self._routines[name] = Routine(self.graph.functions[name])
                try:
                    self._compile(routine)
                except BaseException:
                    del self._routines[name]
                    raise
            return self._routines[name]

    def _compile(self, routine: Routine) -> None:
        body = self.wiring.body(routine.function)
        arguments = [Edge(wired, 0) for wired in body.arguments]
        try:
            results, targets = body.results(), body.side_effects()
            program = Translation(body, arguments, results, targets, self._bind, self._fold).program
        except Fault as fault:
            raise fault.mistake.raises(f"in {routine.name}: {fault.message}") from None
        calls = sum(self._calls_from(step.site.node) for step in program.steps)
        self._call_counts[routine.name] = 1 + calls
        if self.tuning.simplify:
            program = simplified(program, self._fold)
        routine.set_program(fused(with_joined_spectra(program)) if self.tuning.fuse else program)

    def _callees(self, node: Node) -> list[str]:
        return [name for name in (node.op, *node.function_names()) if name in self._routines]

    def _calls_from(self, node: Node) -> int:
        """A function that has no count yet is still being compiled, so the call recurses."""
        return sum(self._call_counts.get(name, _MANY_CALLS) for name in self._callees(node))

    def _fold(
        self, site: Site, signature: Signature, inputs: Sequence[Tensor]
    ) -> list[Tensor] | None:
        """The results of a pure op on constants, if they are small and it does not raise."""
        if not self.tuning.folding:
            return None
        around = Instance(self._inference, self.wiring.top)
        try:
            types = infer_node(site.node, signature, tuple(map(TensorType.of, inputs)), around)
        except Exception:
            return None
        values = [each.value for each in types]
        if values and all(value is not None for value in values):
            return values
        return self._fold_larger(signature, inputs, types) if site.function else None

    def _fold_larger(
        self, signature: Signature, inputs: Sequence[Tensor], types: Sequence[TensorType]
    ) -> list[Tensor] | None:
        """A function is called many times, so a matrix of weights or the like is worth room."""
        dims = [each.shape.known_dims for each in types if not each.dtype.numpy.hasobject]
        if not types or len(dims) < len(types) or None in dims:
            return None
        if (entries := sum(math.prod(each or ()) for each in dims)) > self._room_for_folds:
            return None
        self._room_for_folds -= entries
        try:
            with np.errstate(all="ignore"):
                run = folding_kernel(signature.op, signature.attrs)
                return list(signature.outputs.flattened(run(*signature.inputs.grouped(inputs))))
        except Exception:
            return None

    def _bind(self, wired: Wired) -> BoundOp:
        """A node has one kernel for all plans, so what the kernel keeps between steps is shared."""
        if wired not in self._bound:
            bound = self._make_kernel(wired)._replace(may_be_native=self.tuning.native_ops)
            if routines := tuple(map(self._routines.__getitem__, self._callees(wired.node))):
                draws = tuple(source for each in routines for source in each.draws)
                bound = bound._replace(routines=routines, draws=draws)
            if self._routines and self._calls_from(wired.node) >= _MANY_CALLS:
                rule = bound.block_rule and _within_deadline(bound.block_rule)
                bound = bound._replace(kernel=_within_deadline(bound.kernel), block_rule=rule)
            self._bound[wired] = bound
        return self._bound[wired]

    def _make_kernel(self, wired: Wired) -> BoundOp:
        assert wired.signature is not None
        declared = wired.signature.op
        if declared.callee is not None:
            return BoundOp(_as_kernel(self.routine(declared.callee)), None, Waits.NEVER)
        keywords: dict[str, Any] = {**wired.signature.attrs, "runtime": self, "site": wired.site}
        for name in declared.attrs:
            keywords[name] = self._with_routines(keywords[name])
        if declared.effect is Effect.DRAWS:
            keywords["draws"] = DrawSource(keywords["seed"], keywords["seed2"])
        elif wired.site.function and (declared.trait(Shuffles) or declared.trait(RandomSource)):
            keywords["draws"] = DrawSource(0, 0)
        keywords["keywords"] = dict(keywords)
        if (implementation := implementation_of(declared)) is None:
            raise errors.UnimplementedError(
                f"graphdsl checks the op {declared.name}, but cannot run it"
            )
        rule = block_rule_of(declared)
        return BoundOp(
            implementation.bind(keywords),
            rule and bind_attrs(rule, keywords),
            implementation.waits,
            implementation.gives_new,
            draws=(keywords["draws"],) if "draws" in keywords else (),
        )

    def _with_routines(self, attr: Any) -> Any:
        if isinstance(attr, FunctionRef):
            return self.routine(attr.name)
        if isinstance(attr, tuple) and attr and isinstance(attr[0], FunctionRef):
            return tuple(self.routine(each.name) for each in attr)
        return attr

    def close(self) -> None:
        self.lifetime.is_closed = True
        self.resources.close()


def _within_deadline(run: Kernel) -> Kernel:
    def checked(*arguments: Any) -> Any:
        check_deadline()
        return run(*arguments)

    return checked


def _as_kernel(routine: Routine) -> Kernel:
    """For a node whose op is the function's name. `run` is read late, since calls may recurse."""
    if len(routine.function.results) == 1:
        return lambda *arguments: routine.run(*arguments)[0]
    return lambda *arguments: routine.run(*arguments)
