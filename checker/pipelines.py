"""Walks from a dataset back through the stages that make it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.types import TensorType

BATCHES = names_with(traits.Stacks)
CACHES = names_with(traits.Caches)
SHUFFLES = names_with(traits.Shuffles, traits.PassesOn)
MAPS = names_with(traits.Maps)
INTERLEAVES = names_with(traits.Interleaves)
REPEATS = names_with(traits.Repeats)
IN_ORDER = names_with(traits.KeepsOrder, traits.PassesOn)
# Their elements are their source's.
UNCHANGING = {*names_with(traits.PassesOn), *names_with(traits.Drops), *REPEATS}

# A walk gives up after this many stages, so that a rule stays linear in a very long pipeline.
_MAX_WALK = 200


def source_of(node: TypedNode) -> DatasetType | None:
    """The dataset that a stage or a consumer reads, if it is known."""
    names = filter(node.has_input, ("input_dataset", "dataset"))
    return next((node.handle(name, DatasetType) for name in names), None)


def reshuffles(node: TypedNode) -> bool:
    """Whether a stage is a shuffle that has another order in each pass."""
    is_shuffle = node.signature.op.trait(traits.Shuffles) is not None
    return is_shuffle and node.attrs.get("reshuffle_each_iteration", True)


class Pipelines:
    """The node behind each dataset type of a graph."""

    def __init__(self, typed: TypedGraph) -> None:
        self.typed = typed

    @cached_property
    def _makers(self) -> dict[DatasetType, TypedNode]:
        return {
            handle: node
            for node in self.typed.nodes(*names_with(traits.Count))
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

    def window_of(self, dataset: DatasetType | None) -> TypedNode | None:
        """The stage of which a dataset is one window."""
        return None if dataset is None else self._windows.get(dataset)

    @cached_property
    def _windows(self) -> dict[DatasetType, TypedNode]:
        return {
            each.handle: node
            for made, node in self._makers.items()
            if node.op == "WindowDataset"
            for each in made.elements
            if isinstance(each.handle, DatasetType)
        }

    def line(self, dataset: TensorType | DatasetType | None) -> Iterator[TypedNode]:
        """A dataset's stages from the last to the first, as far as each has one source."""
        for _ in range(_MAX_WALK):
            if (node := self.maker(dataset)) is None:
                return
            yield node
            dataset = None if node.signature.op.trait(traits.Joins) else source_of(node)

    def before(self, node: TypedNode) -> list[TypedNode]:
        """A stage and all that it reads, those in its functions included."""
        return _reached(node, self._sources)

    def after(self, node: TypedNode) -> list[TypedNode]:
        """A stage and all that read it."""
        return _reached(node, self._readers.__getitem__)

    def _sources(self, node: TypedNode) -> list[TypedNode]:
        returned = (each for callee in self.typed.callees(node) for each in callee.results)
        return list(filter(None, map(self.maker, (*node.inputs, *returned))))

    @cached_property
    def _readers(self) -> defaultdict[TypedNode, list[TypedNode]]:
        readers = defaultdict(list)
        for node in self._makers.values():
            for source in self._sources(node):
                readers[source].append(node)
        return readers


def _reached(start: TypedNode, step: Callable[[TypedNode], list[TypedNode]]) -> list[TypedNode]:
    found, seen = [start], {start}
    for node in found:
        if len(found) < _MAX_WALK:
            found += [each for each in dict.fromkeys(step(node)) if each not in seen]
            seen.update(found[len(seen) :])
    return found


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
