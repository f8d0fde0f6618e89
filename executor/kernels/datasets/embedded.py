"""Makes the dataset of a serialised graph, in a session of its own."""

from __future__ import annotations

from graphdsl.executor.pipeline.iteration import make_stages
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import kernel
from graphdsl.executor.session import Session
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.exports import result_node
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import scalar


@kernel("DatasetFromGraph")
def dataset_from_graph(graph_def: Strings, *, runtime: Runtime) -> Stage:
    try:
        graph = Graph.from_bytes(scalar(graph_def, "graph_def"))
    except errors.DataLossError as error:
        raise errors.InvalidArgumentError(f"graph_def is no graph: {error.message}") from None
    if (result := result_node(graph)) is None:
        raise errors.InvalidArgumentError(
            "graph_def must be a serialised dataset, but marks none; write it with Dataset.export"
        )
    if any(node.op == "DatasetFromGraph" for node in graph.all_nodes()):
        # A graph that reads itself from a file would never end.
        raise errors.UnimplementedError(
            "graph_def holds a DatasetFromGraph itself; pass the innermost graph instead"
        )
    session, name = Session(graph, tuning=runtime.tuning), result.inputs[0]
    session.runtime.lifetime = runtime.lifetime  # so that closing the outer session stops it
    return make_stages(session, [name if ":" in name else f"{name}:0"])[0]
