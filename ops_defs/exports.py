"""How a graph says which of its tensors is the dataset that it was written for."""

from __future__ import annotations

from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node

# The node that marks the dataset, and its attr that holds the nest.
RESULT_OP = "_Retval"
SPEC_ATTR = "_graphdsl_element_spec"


def result_node(graph: Graph) -> Node | None:
    """The node that marks a serialised dataset, if the graph has exactly one."""
    results = [node for node in graph.nodes if node.op == RESULT_OP]
    return results[0] if len(results) == 1 and results[0].inputs else None
