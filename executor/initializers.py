"""Finds the nodes that fill a graph's tables and set its variables."""

from __future__ import annotations

from collections.abc import Hashable

from graphdsl.ops_defs.families.tables.creation import STATIC_TABLES
from graphdsl.ops_defs.families.tables.filling import IMPORTS, INITIALIZERS
from graphdsl.ops_defs.graph import INIT_OP, Graph
from graphdsl.ops_defs.ir import Node, node_name
from graphdsl.ops_defs.sharing import can_share, resource_of

_CALLS = ("StatefulPartitionedCall", "PartitionedCall")
_MORE_THAN_FILLING = ("RestoreV2", "SaveV2", "LookupTableInsertV2", "IteratorGetNext")


def init_scope_ops(graph: Graph) -> list[str]:
    """The ops that were built in an init scope."""
    gatherer = graph.node(INIT_OP)
    return [] if gatherer is None else [node_name(name) for name in gatherer.inputs]


def found_initializers(graph: Graph) -> list[str]:
    """The initialisers of a graph from any source, which its author would have run by name."""
    names = init_scope_ops(graph)
    if graph.model is not None and (main := graph.node(graph.model.init_op or "")):
        return names + gathered(graph, main)
    return list(dict.fromkeys(names + [n.name for n in graph.nodes if _initializes(graph, n)]))


def _inputs(graph: Graph, node: Node) -> list[Node]:
    return [each for name in node.inputs if (each := graph.node(node_name(name)))]


def gathered(graph: Graph, main: Node) -> list[str]:
    """The ops behind a tree of `NoOp`s."""
    names, pending, seen = [], [main], {main}
    for node in pending:
        if node.op != "NoOp":
            names.append(node.name)
            continue
        behind = _inputs(graph, node)
        pending += [each for each in behind if each not in seen]
        seen.update(behind)
    return names


def _initializes(graph: Graph, node: Node) -> bool:
    if node.op in INITIALIZERS:
        return True
    if node.op == "AssignVariableOp" and node.inputs:
        return node.name == f"{node_name(node.inputs[0])}/Assign"  # as TensorFlow names it
    if node.op in IMPORTS and node.inputs:
        return any(each.op in STATIC_TABLES for each in _needs(graph, node_name(node.inputs[0])))
    if node.op in _CALLS or node.op in graph.functions:
        return _calls_initializer(graph, node)
    return False


def _calls_initializer(graph: Graph, call: Node) -> bool:
    """TensorFlow 2 wraps each initialiser in a function, which needs no feeds."""
    inner = {node.op for function in graph.functions_of([call]) for node in function.nodes}
    if inner.isdisjoint(INITIALIZERS + IMPORTS) or not inner.isdisjoint(_MORE_THAN_FILLING):
        return False
    ops = inner | {node.op for node in _needs(graph, call.name)}
    return "Placeholder" not in ops and not ops.isdisjoint(STATIC_TABLES)


def initializers_for(graph: Graph, name: str) -> list[str]:
    """Those initialisers whose resources a node needs, and which running it would not run."""
    needed = _needs(graph, node_name(name))
    wanted = _resources(graph, needed)
    candidates = {
        each: _resources(graph, _needs(graph, each))
        for each in (found_initializers(graph) if wanted else ())
        if graph.node(each) not in needed
    }
    chosen: set[str] = set()
    while more := {each for each, its in candidates.items() if its & wanted} - chosen:
        chosen |= more
        wanted = wanted.union(*(candidates[each] for each in more))
    return [each for each in candidates if each in chosen]


def _needs(graph: Graph, name: str) -> set[Node]:
    """A top-level node, and all that it needs there."""
    pending = [node] if (node := graph.node(name)) else []
    found = set(pending)
    while pending:
        fresh = set(_inputs(graph, pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


def _resources(graph: Graph, nodes: set[Node]) -> set[Hashable]:
    """The resources that these nodes, and the functions that they call, give handles to."""
    inner = [node for function in graph.functions_of(nodes) for node in function.nodes]
    return {resource_of(node) for node in (*nodes, *inner) if can_share(node.op)}
