"""The seeds that the system gives to unseeded shuffles and random datasets.

They are drawn when the dataset is built, so that all its copies agree: in a fork, in a pickle and
under other options. They stay out of the graph, so that a saved one is still unseeded.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from graphdsl.executor.pipeline.epochs import epochs_of, unseeded_epochs
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.random import resolve_seeds
from graphdsl.ops_defs.catalog import ops_with
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.traits import RandomSource, Shuffles

SeedPair = tuple[int, int]


class SystemSeeds:
    """Those of one graph, by the names of its top-level nodes."""

    def __init__(self) -> None:
        self.by_name: dict[str, SeedPair] = {}
        self._nodes_seen = 0

    def of(self, name: str) -> SeedPair:
        if name not in self.by_name:
            self.by_name[name] = resolve_seeds(0, 0)
        return self.by_name[name]

    def draw_for_new_nodes(self, graph: Graph) -> None:
        for node in graph.nodes[min(self._nodes_seen, len(graph.nodes) - 1) :]:
            if node.op in ops_with(Shuffles) or node.op in ops_with(RandomSource):
                self.of(node.name)
        self._nodes_seen = len(graph.nodes)

    def apply(self, dataset: Stage, made_before: Sequence[Stage]) -> None:
        """Seeds the stages of a dataset that are new."""
        old = {each for stage in made_before for each in stage.shared}
        if not any(each.is_unseeded and each not in old for each in epochs_of(dataset)):
            return
        for stage in dataset.upstream():
            for each in set(unseeded_epochs(stage)) - old:
                if not stage.site.function:
                    each.generator.seed, each.generator.seed2 = self.of(stage.site.node.name)


_OF_GRAPHS: WeakKeyDictionary[Graph, SystemSeeds] = WeakKeyDictionary()


def system_seeds(graph: Graph) -> SystemSeeds:
    return _OF_GRAPHS.get(graph) or _OF_GRAPHS.setdefault(graph, SystemSeeds())


def mixed(*numbers: int) -> SeedPair:
    """Seeds that depend on all these numbers, and fit an int64."""
    digest = hashlib.sha256(repr([int(each) for each in numbers]).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1, int.from_bytes(digest[8:16]) >> 1
