"""A dataset pickles as its pruned graph, with its seeds and the epoch that it has reached."""

from __future__ import annotations

from typing import Any

from graphdsl.building.scope import Scope
from graphdsl.data.base import DatasetBase
from graphdsl.data.dataset import Dataset
from graphdsl.data.exchange.graphs import standalone_graph
from graphdsl.data.seeds import SeedPair, system_seeds
from graphdsl.data.sharding.origins import Origin, origins_in, origins_of
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.executor.pipeline.feeds import Mark
from graphdsl.executor.pipeline.state import from_plain, to_plain
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs.graph import Graph


def reduce_dataset(dataset: DatasetBase) -> tuple[Any, ...]:
    name = dataset.handle.name
    origins = origins_in(dataset.graph, name)
    graph = standalone_graph(dataset, "pickled", [each.whole for each in origins.values()])
    states = dataset._get_epochs()
    epochs = None if states is None else to_plain(Mark({}, states))
    drawn = system_seeds(dataset.graph).by_name
    seeds = {node.name: drawn[node.name] for node in graph.nodes if node.name in drawn}
    return _restore, (graph, name, dataset.element_spec, dataset._tuning, seeds, epochs, origins)


def _restore(
    graph: Graph,
    name: str,
    element_spec: Any,
    tuning: Tuning,
    seeds: dict[str, SeedPair],
    epochs: list[Any] | None,
    origins: dict[str, Origin],
) -> Dataset:
    system_seeds(graph).by_name.update(seeds)
    origins_of(graph).update(origins)
    dataset = Dataset(DenseOps(Scope(graph)).operand(name), element_spec)
    dataset._tuning = tuning
    dataset._set_epochs(None if epochs is None else from_plain(epochs).shared)
    return dataset
