"""A dataset pickles as its pruned graph, with the epoch that it has reached."""

from __future__ import annotations

from typing import Any

from graphdsl.building.scope import Scope
from graphdsl.data.base import DatasetBase
from graphdsl.data.dataset import Dataset
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.executor.initializers import initializers_for
from graphdsl.executor.pipeline.feeds import Mark
from graphdsl.executor.pipeline.state import from_plain, to_plain
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs.errors import UnimplementedError
from graphdsl.ops_defs.graph import INIT_OP, Graph
from graphdsl.ops_defs.ir import Node


def reduce_dataset(dataset: DatasetBase) -> tuple[Any, ...]:
    name = dataset.handle.name
    initializers = initializers_for(dataset.graph, name)
    graph = dataset.graph.pruned([name, *initializers])
    for node in graph.all_nodes():
        if node.op.endswith("NonSerializableDataset"):
            error = UnimplementedError(
                "the dataset is marked non-serializable, so it cannot be pickled"
            )
            raise error.at(node.name, node.source)
    if initializers:
        graph.add(Node(INIT_OP, "NoOp", tuple(f"^{each}" for each in initializers)))
    epochs = None
    if dataset._lineage()[0]:  # some stage of it has been made, and may have begun an epoch
        epochs = to_plain(Mark({}, [each.get_state() for each in dataset._stage().shared]))
    return _restore, (graph, name, dataset.element_spec, dataset._tuning, epochs)


def _restore(
    graph: Graph, name: str, element_spec: Any, tuning: Tuning, epochs: list[Any] | None
) -> Dataset:
    dataset = Dataset(DenseOps(Scope(graph)).operand(name), element_spec)
    dataset._tuning = tuning
    if epochs is not None:
        for shared, state in zip(dataset._stage().shared, from_plain(epochs).shared, strict=True):
            shared.set_state(state)
    return dataset
