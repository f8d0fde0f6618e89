"""Rewrites a SavedModel's graph so that it needs no feeds but a signature's inputs."""

from __future__ import annotations

from graphdsl.building.frames import Names
from graphdsl.checker.wiring import Wiring
from graphdsl.executor.initializers import found_initializers, gathered
from graphdsl.ops_defs.codec.models import ModelInfo, asset_path
from graphdsl.ops_defs.dtypes import RESOURCE, STRING
from graphdsl.ops_defs.families.tables.creation import ALL_TABLES
from graphdsl.ops_defs.filesystem.names import join
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Constant, Function, Node, node_name
from graphdsl.ops_defs.sharing import can_share, resource_of
from graphdsl.ops_defs.tensors import from_python


def bind_files(graph: Graph, model: ModelInfo, folder: str) -> None:
    """Puts the paths of this folder in place of those of the machine that saved the model."""
    paths = {tensor: asset_path(folder, name) for tensor, name in model.assets.items()}
    paths[model.checkpoint_tensor] = join(folder, "variables", "variables")
    for tensor, path in paths.items():
        if node := graph.node(node_name(tensor)):
            node.op, node.inputs = "Const", ()
            node.attrs = {"value": Constant.of(from_python(path, STRING)), "dtype": STRING}


def name_tables(graph: Graph) -> None:
    """Makes anonymous tables named ones, which keep what they were filled with between steps."""
    for node in graph.nodes:
        if node.op in ALL_TABLES and node.op.startswith("Anonymous"):
            node.op = f"{node.op.removeprefix('Anonymous')}V2"


def restoring_ops(graph: Graph, model: ModelInfo) -> list[str]:
    """One op for each variable or table of the checkpoint, so that each can be left out."""
    main = graph.node(node_name(model.restore_op))
    if main is None:
        return []
    callees = graph.functions_of([main])
    return _inline(graph, main, callees[0]) if callees else gathered(graph, main)


def _inline(graph: Graph, call: Node, function: Function) -> list[str]:
    """Copies a function to the top level, and gives those of its ops that take a resource."""
    body, names = Wiring(graph).body(function), Names(node.name for node in graph.nodes)
    passed = dict(zip(body.arguments, call.inputs, strict=False))
    resources = {each.name for each in function.arguments if each.dtype is RESOURCE}
    copies = {node.name: names.unique(f"{call.name}/{node.name}") for node in function.nodes}
    for node in function.nodes:
        edges = [body.edge(each) for each in node.inputs if not each.startswith("^")]
        inputs = [passed.get(at) or f"{copies.get(at.node.name)}:{index}" for at, index in edges]
        graph.add(Node(copies[node.name], node.op, tuple(inputs), node.attrs))
    return [copies[node.name] for node in function.nodes if not resources.isdisjoint(node.inputs)]


def initializing_ops(graph: Graph, model: ModelInfo, restoring: list[str]) -> list[str]:
    """What the model's main op runs. Without one, the initialisers of all that is not restored."""
    found = found_initializers(graph)
    if model.init_op is not None:
        return found
    restored = {_target(graph, name) for name in restoring} - {None}
    return [name for name in found if _target(graph, name) not in restored]


def _target(graph: Graph, name: str) -> object:
    """The resource that an op takes first, if it does."""
    node = graph.node(name)
    handle = graph.node(node_name(node.inputs[0])) if node and node.inputs else None
    return resource_of(handle) if handle and can_share(handle.op) else None
