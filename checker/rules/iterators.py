"""Iterators that are read but never given a dataset, or only datasets that the read refuses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.pipelines import source_of
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.families.iterators import (
    ITERATOR_MISMATCH,
    IteratorType,
    MultiDeviceIteratorType,
)
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node, Site
from graphdsl.ops_defs.mistakes import Mistake, Severity
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.types import show

NEVER_INITIALISED = Mistake(
    "GD550",
    "uninitialised-iterator",
    """An iterator is read, but no node gives it a dataset, so every read fails.

    Add `make_iterator` and run it first. If the graph was pruned, keep the initialiser too.""",
    severity=Severity.WARNING,
)
NOT_IN_INIT_OP = Mistake(
    "GD551",
    "iterator-not-in-init-op",
    """A SavedModel's signature reads an iterator, and neither the init op nor a signature runs its
    initialiser. Whoever loads the model cannot know of it, so every read fails.

    Group the initialiser into the model's main op when you export it.""",
    severity=Severity.WARNING,
)

_READERS = (
    "IteratorGetNext",
    "IteratorGetNextSync",
    "IteratorGetNextAsOptional",
    "MultiDeviceIteratorGetNextFromShard",
)
_INITIALIZERS = ("MakeIterator", "MultiDeviceIteratorInit")


def _origin(node: TypedNode) -> Site | None:
    """The node that made the iterator that this one uses, if that is known."""
    handle = node.input(
        "iterator" if node.has_input("iterator") else "multi_device_iterator"
    ).handle
    if not isinstance(handle, (IteratorType, MultiDeviceIteratorType)):
        return None
    return None if "FromStringHandle" in handle.origin.node.op else handle.origin


def _identity(origin: Site) -> Hashable:
    attrs = origin.node.attrs
    return (attrs.get("container"), attrs["shared_name"]) if attrs.get("shared_name") else origin


def _served_nodes(graph: Graph) -> set[Node]:
    """The nodes that loading a SavedModel or calling its signatures may run."""
    assert graph.model is not None
    outputs = [info for each in graph.model.signatures.values() for info in each.outputs.values()]
    served = graph.pruned(
        [graph.model.init_op or "", *(n for info in outputs for n in info.tensors)]
    )
    return {*served.nodes, *(node for each in served.functions.values() for node in each.nodes)}


def _reads(typed: TypedGraph) -> list[tuple[TypedNode, Site, list[TypedNode]]]:
    """Each read of an iterator whose initialisers are all known, with the iterator and those."""
    if not typed.is_whole:
        return []
    initializers: defaultdict[Hashable, list[TypedNode]] = defaultdict(list)
    for node in typed.nodes(*_INITIALIZERS):
        if (origin := _origin(node)) is None:
            return []  # it may be the initialiser of any of them
        initializers[_identity(origin)].append(node)
    return [
        (node, origin, initializers[_identity(origin)])
        for node in typed.nodes(*_READERS)
        if (origin := _origin(node)) and origin.node.op != "OneShotIterator"
    ]


@rule
def reads_that_no_dataset_fits(typed: TypedGraph) -> Iterator[Diagnostic]:
    """An iterator that leaves a size open hides that a read and the datasets disagree on it."""
    at_fault = {each.site for instance in typed.instances for each in instance.findings}
    for reader, _, initializers in _reads(typed):
        wanted = reader.attrs["output_shapes"]
        datasets = list(map(source_of, initializers))
        misfits = [each for each in datasets if each and not _fits(each, wanted)]
        is_new = at_fault.isdisjoint(node.site for node in (reader, *initializers))
        if misfits and len(misfits) == len(datasets) and is_new:
            found = show([each.shape for each in misfits[0].elements])
            yield Diagnostic(
                ITERATOR_MISMATCH,
                reader.site,
                f"output_shapes is {show(wanted)}, but {misfits[0].origin.name} gives {found}",
                help=f"set output_shapes to {found}",
                notes={each.origin: f"gives {show(each.elements)}" for each in misfits},
            )


def _fits(dataset: DatasetType, shapes: Sequence[Shape]) -> bool:
    found = [each.shape for each in dataset.elements]
    return not dataset.cardinality or all(map(Shape.is_compatible_with, found, shapes))


@rule
def uninitialised_iterators(typed: TypedGraph) -> Iterator[Diagnostic]:
    reads = _reads(typed)
    served = _served_nodes(typed.graph) if reads and typed.graph.model else set()
    for node, origin, initializers in reads:
        reader, own = node.site, [each.site for each in initializers]
        if not own:
            yield Diagnostic(
                NEVER_INITIALISED,
                origin,
                f"{reader.name} reads this iterator, but nothing gives it a dataset",
                help="add make_iterator, and run it before the first read",
                notes={reader: "reads the iterator"},
            )
        elif reader.node in served and not any(each.node in served for each in own):
            yield Diagnostic(
                NOT_IN_INIT_OP,
                origin,
                f"a signature reads this iterator, but the init op does not run {own[0].name}",
                help="group the initialiser into the model's main op",
                notes={reader: "reads the iterator", own[0]: "would initialise it"},
            )
