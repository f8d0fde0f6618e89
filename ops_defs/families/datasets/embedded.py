"""A dataset whose graph is a string in another graph."""

from __future__ import annotations

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.families.datasets.handles import dataset_op
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.traits import Generates, RunsUnseenGraph


@dataset_op(
    "DatasetFromGraph",
    inputs={"graph_def": STRING},
    common={},
    effect=Effect.MUTATES,
    traits=[Generates, RunsUnseenGraph],
    builder="data.dataset_from_graph",
)
def dataset_from_graph(c: RuleContext) -> Shape:
    """The dataset in a serialised graph, such as the bytes that `Dataset.export` writes."""
    c.expect_scalars("graph_def")
    return SCALAR
