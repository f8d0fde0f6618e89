"""A model's session, and what must run in it before a signature can."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from graphdsl.checker.wiring import Wiring
from graphdsl.executor.kernels.checkpoints import restore
from graphdsl.executor.registry import implementation_of
from graphdsl.executor.session import Session
from graphdsl.models import binding
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.codec.models import ModelInfo, SignatureInfo
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node, split_reference
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.sharing import can_share, resource_of
from graphdsl.ops_defs.tensors import Tensor

# A plan needs no kernel for them.
_INTERPRETED = ("Const", "Identity", "IdentityN", "NoOp", "PlaceholderWithDefault", "StopGradient")
_VARIABLE_WRITERS = (
    "AssignVariableOp",
    "AssignAddVariableOp",
    "AssignSubVariableOp",
    "DestroyResourceOp",
)


class Needs(NamedTuple):
    """What running some nodes takes, functions included."""

    nodes: list[Node]  # of the top level
    ops: frozenset[str]
    resources: frozenset[Hashable]


class ModelState:
    """Takes over a SavedModel's graph. Nothing runs before `prepare`."""

    def __init__(self, graph: Graph, source: object) -> None:
        if graph.model is None or graph.folder is None:
            raise errors.InvalidArgumentError(
                f"{source}: wanted a SavedModel folder, found a file with only a graph; "
                "give the folder that holds saved_model.pb"
            )
        self.graph = graph
        self.info: ModelInfo = graph.model
        self.folder = os.fspath(graph.folder)
        self.wiring = Wiring(graph)
        self.session = Session(graph)
        binding.bind_files(graph, self.info, self.folder)
        binding.name_tables(graph)
        with self._reading():
            restoring = binding.restoring_ops(graph, self.info)
        initializers = binding.initializing_ops(graph, self.info, restoring)
        self._restoring = set(restoring)
        self._setup = {name: self._needs([name]) for name in (*restoring, *initializers)}
        self.setup_ops = list(self._setup)
        self._restored: set[str] = set()
        self._refusals: dict[str, str] = {}
        self.has_constant_variables = True  # until a signature that changes one is prepared

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise errors.InvalidArgumentError(
                f"{self.folder}: the model is broken: {fault.message}; export it again"
            ) from None

    def _needs(self, names: Sequence[str], feeds: Iterable[str] = ()) -> Needs:
        body = self.wiring.top
        with self._reading():
            fed = set(map(body.edge, feeds))
            edges = [body.edge(name) for name in names if ":" in name]
            roots = [body.wired(name) for name in names if ":" not in name]
        roots += [edge.source for edge in edges if edge not in fed]
        nodes = [wired.node for wired in body.ordered(roots, fed)]
        everything = nodes + [n for each in self.graph.functions_of(nodes) for n in each.nodes]
        ops = frozenset(node.op for node in everything).difference(self.graph.functions)
        return Needs(nodes, ops, frozenset(resource_of(n) for n in everything if can_share(n.op)))

    def prepare(self, name: str) -> None:
        """Restores and fills what a signature uses, or notes why graphdsl cannot run it."""
        try:
            self._set_up(self._setup_for(self.info.signatures[name]))
        except errors.UnimplementedError as error:
            self._refusals[name] = error.message

    def expect_runnable(self, name: str) -> None:
        if name in self._refusals:
            raise errors.UnimplementedError(
                f"the signature {errors.quote(name)} is refused: {self._refusals[name]}"
            )

    def _setup_for(self, signature: SignatureInfo) -> list[str]:
        """The setup ops to run before a signature: those of its resources, and those with none."""
        for key, info in (*signature.inputs.items(), *signature.outputs.items()):
            if info.layout == "composite":
                raise errors.UnimplementedError(
                    f"{errors.quote(key)} is neither a dense, a sparse nor a ragged tensor"
                )
        own = self._needs(signature.fetches, signature.feeds)
        wanted = set(own.resources)
        chosen = {n for n, its in self._setup.items() if not its.resources and not _lacking([its])}
        while more := {n for n, its in self._setup.items() if its.resources & wanted} - chosen:
            chosen |= more
            wanted.update(*(self._setup[name].resources for name in more))
        if lacking := _lacking([own, *(self._setup[name] for name in chosen)]):
            raise errors.UnimplementedError(f"graphdsl cannot run the ops {', '.join(lacking)}")
        self.has_constant_variables &= own.ops.isdisjoint(_VARIABLE_WRITERS)
        return [name for name in self._setup if name in chosen]

    def _set_up(self, setup: Sequence[str]) -> None:
        """Runs those of these ops that have not run yet."""
        if restoring := [n for n in setup if n in self._restoring and n not in self._restored]:
            with self._doing("restore the model's variables"):
                self.session.compute_all(restoring, self._saved_tensors(restoring))
            self._restored.update(restoring)
        with self._doing("fill the model's tables"):
            self.session.run_once([name for name in setup if name not in self._restoring], {})

    @contextmanager
    def _doing(self, what: str) -> Iterator[None]:
        try:
            yield
        except errors.NotFoundError as error:
            raise errors.NotFoundError(
                f"cannot {what}: {error.message}; copy the whole folder of the model, "
                "with `assets` and `variables`"
            ) from None
        except errors.OpError as error:
            raise type(error)(f"{self.folder}: cannot {what}: {error}") from None

    def _saved_tensors(self, restoring: Sequence[str]) -> dict[str, Tensor]:
        """Reads just the checkpoint's tensors that these ops use, and not, say, an optimiser's."""
        nodes = self._needs(restoring).nodes
        used = [split_reference(each) for node in nodes for each in node.inputs]
        tensors: dict[str, Tensor] = {}
        for node in (each for each in nodes if each.op == "RestoreV2"):
            picked = sorted({index for name, _, index in used if name == node.name})
            inputs = [f"{name}:{index}" for name, _, index in map(split_reference, node.inputs[:3])]
            try:
                prefix, names, parts = self.session.compute_all(inputs, {})
                dtypes = [node.attrs["dtypes"][index] for index in picked]
                read = restore(prefix, names[picked], parts[picked], dtypes=dtypes)
            except Exception as error:
                raise errors.as_op_error(error) from None
            tensors |= {f"{node.name}:{i}": each for i, each in zip(picked, read, strict=True)}
        return tensors


def _lacking(needs: Iterable[Needs]) -> list[str]:
    declared = declared_ops()
    ops = {op for each in needs for op in each.ops}.difference(_INTERPRETED)
    return sorted(op for op in ops if op not in declared or not implementation_of(declared[op]))
