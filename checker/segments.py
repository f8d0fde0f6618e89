"""Splits a stream into stretches of known place, whose types say more than the stream's own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from graphdsl.checker.pipelines import BATCHES, IN_ORDER, MAPS, Pipelines, source_of
from graphdsl.checker.typed_graph import TypedNode
from graphdsl.ops_defs.families.datasets.batches import stacked_types
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED, DatasetType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.types import TensorType, Types

# They start as their source does, but end elsewhere.
_STARTING_ALIKE = ("TakeDataset", "RepeatDataset")


class Stretch(NamedTuple):
    """Elements that `origin` gives, as they are once the stream's maps have been applied."""

    start: int
    cardinality: int
    origin: Site
    elements: Types


def stretches(pipelines: Pipelines, stream: TensorType) -> Iterator[Stretch]:
    """The concatenated datasets and short last batches of a stream, as far as it is counted."""
    pending: list[tuple[TensorType, tuple[TypedNode, ...]]] = [(stream, ())]
    start, end = 0, math.inf
    while pending and start < end:
        each, maps = pending.pop()
        if not isinstance(dataset := each.handle, DatasetType):
            return
        node, count = pipelines.maker(each), dataset.cardinality
        if node is not None and node.op == "ConcatenateDataset":
            pending += [(part, maps) for part in reversed(node.inputs)]
        elif node is not None and node.op in IN_ORDER:
            pending.append((node.input("input_dataset"), maps))
        elif node is not None and node.op in MAPS and source_of(node):
            pending.append((node.input("input_dataset"), (node, *maps)))
        elif count == UNCOUNTED:
            return
        elif node is not None and node.op in _STARTING_ALIKE and not pending:
            pending.append((node.input("input_dataset"), maps))
            end = end if count == INFINITE else min(end, start + count)
        elif node is not None and not pending and not start and (skipped := _skipped(node)):
            pending.append((node.input("input_dataset"), maps))
            start = -skipped
        else:
            for length, elements in _parts(dataset, node):
                if length and start < end and (length == INFINITE or start + length > 0):
                    arriving = reduce(mapped, maps, elements)
                    yield Stretch(max(0, start), length, dataset.origin, arriving)
                if length == INFINITE:
                    return
                start += length


def mapped(elements: Types, node: TypedNode) -> Types:
    """What a node's function makes of just these elements."""
    function = node.instance.function(node.attrs["f"].name)
    assert function is not None
    return node.instance.results_of(function, elements + node.input_list("other_arguments"))


def _skipped(node: TypedNode) -> int:
    return max(0, node.scalar("count") or 0) if node.op == "SkipDataset" else 0


def _parts(dataset: DatasetType, maker: TypedNode | None) -> list[tuple[int, Types]]:
    """How many elements of which types a dataset has; a short last batch is a part of its own."""
    source = source_of(maker) if maker is not None and maker.op in BATCHES else None
    if maker is None or source is None or dataset.cardinality <= 0:
        return [(dataset.cardinality, dataset.elements)]
    size = maker.scalar("batch_size")
    full, rest = divmod(source.cardinality, size)
    return [
        (full, stacked_types(source.elements, size)),
        (dataset.cardinality - full, stacked_types(source.elements, rest)),
    ]
