"""A dataset as a graph that stands alone, in the form in which TensorFlow serialises one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphdsl.data.base import DatasetBase
from graphdsl.data.exchange.spec_json import spec_to_json
from graphdsl.data.exchange.splits import unused_name, with_fixed_orders
from graphdsl.data.seeds import system_seeds
from graphdsl.executor.initializers import initializers_for
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import VARIANT
from graphdsl.ops_defs.exports import RESULT_OP, SPEC_ATTR
from graphdsl.ops_defs.families.callbacks import CALLBACK_OPS
from graphdsl.ops_defs.graph import INIT_OP, Graph
from graphdsl.ops_defs.ir import Node, Site


def with_initializers(graph: Graph, tensors: Sequence[str]) -> Graph:
    """The nodes that some tensors need, with those that fill their tables."""
    initializers = dict.fromkeys(each for name in tensors for each in initializers_for(graph, name))
    own = graph.pruned([*tensors, *initializers])
    if initializers:
        own.add(Node(INIT_OP, "NoOp", tuple(f"^{each}" for each in initializers)))
    return own


def standalone_graph(dataset: DatasetBase, purpose: str, others: Sequence[str] = ()) -> Graph:
    """What a dataset and some other tensors need, for use in another process."""
    graph = with_initializers(dataset.graph, [dataset.handle.name, *others])
    for node in graph.all_nodes():
        if node.op.endswith("NonSerializableDataset"):
            problem = f"the dataset is marked non-serializable, so it cannot be {purpose}"
            raise errors.UnimplementedError(problem).at(node.name, node.source)
    return graph


def exported_graph(dataset: DatasetBase) -> Graph:
    dataset._expect_top_level()
    graph = standalone_graph(dataset, "exported")
    known = {token: getattr(each, "function", each) for token, each in graph.callbacks.items()}
    refuse_callbacks(graph, known.get, "write that step with ops, or pickle the dataset")
    for node in graph.nodes:
        if node.op == "Placeholder":
            raise errors.FailedPreconditionError(
                "the dataset depends on a value that is fed, or made by a running pipeline, "
                "which an export cannot hold; build it from constants"
            ).at(node.name, node.source)
    graph = with_fixed_orders(graph, dataset.handle.name, system_seeds(dataset.graph))
    attrs = {"T": VARIANT, "index": 0, SPEC_ATTR: spec_to_json(dataset.element_spec)}
    graph.add(Node(unused_name(graph, "dataset"), RESULT_OP, (dataset.handle.name,), attrs))
    return graph


def refuse_callbacks(graph: Graph, function_of: Callable[[bytes], Any], fix: str) -> None:
    """`function_of` gives the user's function behind a token, or None if that is not known."""
    sites = [each for each in _sites(graph) if each.node.op in CALLBACK_OPS]
    if not sites:
        return
    functions = [function_of(each.node.attrs.get("token", b"")) for each in sites]
    names = dict.fromkeys(_name_of(each) for each in functions if each is not None)
    first = next((s for s, f in zip(sites, functions, strict=True) if f is not None), sites[0])
    raise errors.UnimplementedError(
        f"the dataset calls Python ({', '.join(names) or first.name}) through the op "
        f"{first.node.op}, but a graph holds no code; {fix}"
    ).at(first.name, first.node.source)


def _sites(graph: Graph) -> Iterator[Site]:
    yield from map(Site, graph.nodes)
    for function in graph.functions.values():
        yield from (Site(node, function.name) for node in function.nodes)


def _name_of(function: Any) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    code = getattr(function, "__code__", None)
    return name if code is None else f"{name} at {code.co_filename}:{code.co_firstlineno}"
