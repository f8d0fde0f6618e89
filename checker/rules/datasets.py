"""Mistakes that only show across several stages of a pipeline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.pipelines import (
    CACHES,
    IN_ORDER,
    INTERLEAVES,
    SHUFFLES,
    Pipelines,
    Upstream,
    reshuffles,
    source_of,
)
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.families.datasets.counts import ENDLESS_INPUT
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED, DatasetType
from graphdsl.ops_defs.families.datasets.shuffles import LEAKING_SPLIT, WHOLE_DATASET
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import BAD_VALUE
from graphdsl.ops_defs.types import TensorType

_WHOLE_READERS = names_with(traits.ReadsToEnd)
_MAY_END_EARLY = names_with(traits.EndsEarly)
_SPLIT_FIRST = "split before the shuffle, or give it a seed and reshuffle_each_iteration=False"


def _reshuffles(node: TypedNode) -> bool:
    return node.op in SHUFFLES and reshuffles(node)


def _is_unseeded(node: TypedNode) -> bool:
    return node.op in SHUFFLES and node.scalar("seed") == node.scalar("seed2") == 0


def _varies(node: TypedNode) -> bool:
    return _reshuffles(node) or _is_unseeded(node)


def _how_it_varies(shuffle: TypedNode) -> str:
    return "changes with each pass" if _reshuffles(shuffle) else "changes with each run"


def _is_cut(node: TypedNode) -> bool:
    """Whether a take or a skip may keep some of its source's elements, but not all."""
    count, source = node.scalar("count"), source_of(node)
    if count is None or source is None:
        return True
    return count > 0 and not 0 <= source.cardinality <= count


@rule
def leaking_take_and_skip(graph: TypedGraph) -> Iterator[Diagnostic]:
    """One finding for each shuffle, at a skip. A take without one is only a sample."""
    cuts = [node for node in graph.nodes("SkipDataset", "TakeDataset") if _is_cut(node)]
    if not cuts or not any(graph.nodes(*SHUFFLES)):
        return
    pipelines = Pipelines(graph)
    # A cache fixes the order, and after a repeat a count is one of steps.
    shuffles = Upstream(pipelines, lambda n: _varies(n) or n.op in (*CACHES, "RepeatDataset"))
    by_shuffle: defaultdict[TypedNode, list[TypedNode]] = defaultdict(list)
    for cut in cuts:
        if (shuffle := shuffles.before(cut)) and _varies(shuffle):
            by_shuffle[shuffle].append(cut)
    for shuffle, parts in by_shuffle.items():
        if skips := [part for part in parts if part.op == "SkipDataset"]:
            takes = (part for part in parts if part.op == "TakeDataset")
            yield _leak(skips[0], next(takes, None), shuffle)


@rule
def leaking_shards(graph: TypedGraph) -> Iterator[Diagnostic]:
    shards = [node for node in graph.nodes("ShardDataset") if node.scalar("num_shards") != 1]
    if not shards:
        return
    pipelines = Pipelines(graph)
    unseeded = Upstream(pipelines, _is_unseeded)
    reshuffling = Upstream(pipelines, lambda node: _reshuffles(node) or node.op in CACHES)
    by_source: defaultdict[DatasetType | None, list[TypedNode]] = defaultdict(list)
    for shard in shards:
        by_source[source_of(shard)].append(shard)
    for first, *rest in by_source.values():
        # With a seed, workers that each read one shard go through the same orders.
        others = [each for each in rest if each.scalar("index") != first.scalar("index")]
        if shuffle := unseeded.before(first):
            yield Diagnostic(
                LEAKING_SPLIT,
                first.site,
                "each worker shards its own random order, so some elements go to several "
                "workers and others to none",
                help="shard before the shuffle, or give the shuffle a seed",
                notes={shuffle.site: "shuffles without a seed"},
            )
        elif others and (shuffle := reshuffling.before(first)) and _reshuffles(shuffle):
            yield _leak(others[0], first, shuffle)


def _leak(part: TypedNode, other: TypedNode | None, shuffle: TypedNode) -> Diagnostic:
    varies = _how_it_varies(shuffle)
    notes = {shuffle.site: f"its order {varies}"}
    if other is None:
        message = f"this cuts an order that {varies}, so no element is held out for good"
    else:
        message = (
            f"this and {other.site.name} split an order that {varies}, "
            "so the two parts share elements"
        )
        notes[other.site] = "takes the other part"
    return Diagnostic(LEAKING_SPLIT, part.site, message, help=_SPLIT_FIRST, notes=notes)


def _cardinality(dataset: TensorType) -> int:
    return dataset.handle.cardinality if isinstance(dataset.handle, DatasetType) else UNCOUNTED


def _starts_endless(graph: TypedGraph, node: TypedNode) -> bool:
    if node.op in INTERLEAVES:
        results = [each for callee in graph.callees(node) for each in callee.results]
        if INFINITE in map(_cardinality, results):
            return True
    source = source_of(node)
    is_endless = _cardinality(node.outputs[0]) == INFINITE
    return is_endless and (source is None or source.cardinality != INFINITE)


def _decides_the_end(graph: TypedGraph, node: TypedNode) -> bool:
    """Any other stage ends just when its source does."""
    if _cardinality(node.outputs[0]) >= 0 or node.op in _MAY_END_EARLY:
        return _cardinality(node.outputs[0]) != INFINITE
    if node.attrs.get("preserve_cardinality") is False:
        # Then a function ends its dataset by running out, as a dequeue does.
        functions = graph.graph.functions_of([node.site.node])
        return any(function.is_stateful for function in functions)
    return _starts_endless(graph, node)


@rule
def endless_input(graph: TypedGraph) -> Iterator[Diagnostic]:
    readers = [*graph.nodes(*CACHES, *_WHOLE_READERS)]
    readers += [n for n in graph.nodes(*SHUFFLES) if n.scalar("buffer_size") == WHOLE_DATASET]
    if not readers:
        return
    upstream = Upstream(Pipelines(graph), partial(_decides_the_end, graph))
    for reader in readers:
        if (start := upstream.before(reader)) and _starts_endless(graph, start):
            is_cache = reader.op in CACHES
            outcome = "the cache grows but is never used" if is_cache else "this never returns"
            yield Diagnostic(
                ENDLESS_INPUT,
                reader.site,
                f"needs the end of a dataset that has none, so {outcome}",
                help="repeat after this stage rather than before it, or add a take",
                notes={start.site: "never ends"},
            )


def _first_numbers(source: TypedNode | None) -> Sequence[int]:
    """How a dataset of integers starts, if constants spell that."""
    if source is not None and source.op == "RangeDataset":
        bounds = [source.scalar(name) for name in ("start", "stop", "step")]
        return () if None in bounds else range(*bounds)[:MAX_FOLDED_SIZE]
    is_sliced = source is not None and source.op == "TensorSliceDataset"
    rows = source.inputs[0].value if source is not None and is_sliced else None
    return () if rows is None else rows.tolist()


@rule
def selectors_out_of_range(graph: TypedGraph) -> Iterator[Diagnostic]:
    nodes = [node for node in graph.nodes("DirectedInterleaveDataset") if node.outputs[0].handle]
    pipelines = Pipelines(graph)
    for node in nodes:
        selector = node.input("selector_input_dataset")
        source = pipelines.maker_past(selector, (*IN_ORDER, "RepeatDataset"))
        counts = list(map(_cardinality, node.input_list("data_input_datasets")))
        taken: Counter[int] = Counter()
        for index in _first_numbers(source) if _cardinality(selector) else ():
            if not 0 <= index < len(counts):
                message = f"the selector gives {index}, but there are {len(counts)} datasets"
                yield Diagnostic(BAD_VALUE, node.site, message, help="count them from 0")
                break
            if taken[index] == counts[index]:
                break  # the dataset may end here
            taken[index] += 1
