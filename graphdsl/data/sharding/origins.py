"""Remembers which dataset each share in a graph was split from."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

from graphdsl.data.sharding.wishes import Split
from graphdsl.ops_defs.graph import Graph


class Origin(NamedTuple):
    whole: str
    split: Split


_OF_GRAPHS: WeakKeyDictionary[Graph, dict[str, Origin]] = WeakKeyDictionary()


def origins_of(graph: Graph) -> dict[str, Origin]:
    """By the name of each share's last node, the oldest first."""
    return _OF_GRAPHS.setdefault(graph, {})


def origins_in(graph: Graph, tensor: str) -> dict[str, Origin]:
    """Those of the shares that a dataset is built on, directly or through their wholes."""
    known = origins_of(graph).copy()
    found: set[str] = set()
    pending = [tensor] if known else []
    for each in pending:
        new = {node.name for node in graph.pruned([each]).nodes if node.name in known} - found
        found |= new
        pending += [known[name].whole for name in new]
    return {name: origin for name, origin in known.items() if name in found}
