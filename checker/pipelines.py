"""Walks from a dataset back through the stages that make it."""

from __future__ import annotations

from collections.abc import Callable, Collection

from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.types import TensorType

BATCHES = names_with(traits.Stacks)
CACHES = names_with(traits.Caches)
SHUFFLES = names_with(traits.Shuffles, traits.PassesOn)
MAPS = names_with(traits.Maps)
IN_ORDER = names_with(traits.KeepsOrder, traits.PassesOn)


def source_of(node: TypedNode) -> DatasetType | None:
    """The dataset that a stage or a consumer reads, if it is known."""
    names = filter(node.has_input, ("input_dataset", "dataset"))
    return next((node.handle(name, DatasetType) for name in names), None)


class Pipelines:
    """The node behind each dataset type of a graph."""

    def __init__(self, typed: TypedGraph) -> None:
        self.typed = typed
        self._makers = {
            handle: node
            for node in typed.nodes(*names_with(traits.Count))
            for output in node.outputs
            if isinstance(handle := output.handle, DatasetType) and handle.origin == node.site
        }

    def maker(self, dataset: TensorType | DatasetType | None) -> TypedNode | None:
        held = dataset.handle if isinstance(dataset, TensorType) else dataset
        return self._makers.get(held) if isinstance(held, DatasetType) else None

    def maker_past(self, stream: TensorType, ops: Collection[str]) -> TypedNode | None:
        """The last stage of a stream that is none of these."""
        while (node := self.maker(stream)) is not None and node.op in ops:
            stream = node.input("input_dataset")
        return node


class Upstream:
    """Finds the nearest stage before a node at which `stops` holds, visiting each stage once."""

    def __init__(self, pipelines: Pipelines, stops: Callable[[TypedNode], bool]) -> None:
        self._pipelines = pipelines
        self._stops = stops
        self._found: dict[TypedNode, TypedNode | None] = {}

    def before(self, node: TypedNode) -> TypedNode | None:
        passed, found = [], None
        while (stage := self._pipelines.maker(source_of(node))) is not None:
            if stage in self._found or self._stops(stage):
                found = self._found.get(stage, stage)
                break
            self._found[stage] = None  # a loop's variable may lead back here
            passed.append(node := stage)
        self._found.update(dict.fromkeys(passed, found))
        return found
