"""Keeps a stranger's graph from writing files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from graphdsl.checker.report import check
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.executor.initializers import init_scope_ops
from graphdsl.ops_defs.catalog import declared_ops, names_with
from graphdsl.ops_defs.declaration import OpDef
from graphdsl.ops_defs.errors import PermissionDeniedError
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node, Site
from graphdsl.ops_defs.traits import Caches, MayNameFile, RunsUnseenGraph, WritesFiles


def refuse_writes(graph: Graph, fetches: Sequence[str], feeds: Iterable[str]) -> None:
    """Raises if these fetches, or the graph's init scope, could reach an op that writes."""
    roots = [*fetches, *init_scope_ops(graph)]
    in_memory = _memory_caches(check(graph, roots, feeds).typed)
    needed = graph.pruned(roots)
    sites = [Site(node) for node in needed.nodes]
    sites += [Site(node, name) for name, each in needed.functions.items() for node in each.nodes]
    for site in sites:
        declared = declared_ops().get(site.node.op)
        if declared and _may_write(declared, site.node) and site not in in_memory:
            is_unseen = declared.trait(RunsUnseenGraph)
            does = "runs a graph that may write files" if is_unseen else "writes a file"
            error = PermissionDeniedError(
                f"{declared.name} {does}; pass --allow-writes if you trust this graph"
            )
            raise error.at(site.name, site.node.source)


def _may_write(declared: OpDef, node: Node) -> bool:
    if naming := declared.trait(MayNameFile):
        target = node.attrs.get(naming.attr)
        return isinstance(target, bytes) and target.startswith(naming.prefix)
    return bool(declared.trait(WritesFiles) or declared.trait(RunsUnseenGraph))


def _memory_caches(typed: TypedGraph) -> set[Site]:
    """The caches whose file name is an empty constant right beside them, which nothing can feed."""
    return {
        node.site
        for node in typed.nodes(*names_with(Caches))
        if node.wired.inputs[1].source.node.op == "Const"
        and (name := node.input("filename").value) is not None
        and not name.nbytes
    }
