"""Keeps the sides of a split apart when they leave their process one at a time.

`take` and `skip` after one unseeded shuffle hold other elements only while both know its seeds, and
a serialised graph does not hold those.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import attrs
import numpy as np

from graphdsl.checker.report import check
from graphdsl.checker.typed_graph import TypedNode
from graphdsl.data.seeds import SeedPair, SystemSeeds, system_seeds
from graphdsl.executor.random import resolve_seeds
from graphdsl.ops_defs.catalog import ops_with
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Constant, Node
from graphdsl.ops_defs.traits import Caches, RandomSource, Shuffles

_SEEDS = ("seed", "seed2")


def _unseeded(graph: Graph, tensor: str) -> Iterator[TypedNode]:
    ops = [*ops_with(Shuffles), *ops_with(RandomSource)]
    if any(node.op in ops for node in graph.nodes):
        for node in check(graph, [tensor]).typed.nodes(*ops):
            if not node.site.function and all(node.scalar(name) == 0 for name in _SEEDS):
                yield node


def share_seeds(graph: Graph, tensor: str) -> None:
    """Gives an unseeded stage of TensorFlow's the same seeds in each graph that has it."""
    for node in _unseeded(graph, tensor):
        if node.has_input("seed_generator"):
            generator = node.edge("seed_generator").source.node
            if generator.op == "Const":
                seeds = _seeds_of(generator.attrs["value"].value.content)
                system_seeds(graph).by_name[node.site.node.name] = seeds


@cache
def _seeds_of(generator_name: str) -> SeedPair:
    return resolve_seeds(0, 0)


def with_fixed_orders(graph: Graph, tensor: str, drawn: SystemSeeds) -> Graph:
    """A graph that states the seeds of each unseeded stage whose order lasts from pass to pass."""
    caches = [node.name for node in graph.nodes if node.op in ops_with(Caches)]
    cached, replaced, constants = graph.pruned(caches), {}, []
    for each in _unseeded(graph, tensor):
        node = each.site.node
        varies = each.attrs.get("reshuffle_each_iteration") or each.attrs.get(
            "rerandomize_each_iteration"
        )
        if varies and cached.node(node.name) is None:
            continue
        inputs = list(node.inputs)
        for name, seed in zip(_SEEDS, drawn.of(node.name), strict=True):
            value = {"dtype": INT64, "value": Constant.of(np.int64(seed))}
            constants.append(Node(unused_name(graph, f"{node.name}/{name}"), "Const", (), value))
            inputs[each.signature.inputs.places[name]] = constants[-1].name
        replaced[node] = attrs.evolve(node, inputs=tuple(inputs))
    fixed = Graph()
    fixed.functions, fixed.producer = graph.functions, graph.producer
    for node in [*constants, *graph.nodes]:
        fixed.add(replaced.get(node, node))
    return fixed


def unused_name(graph: Graph, name: str) -> str:
    while graph.node(name) is not None:
        name += "_"
    return name
