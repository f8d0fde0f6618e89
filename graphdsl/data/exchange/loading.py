"""Makes a `Dataset` of a serialised one, whether graphdsl or TensorFlow wrote it."""

from __future__ import annotations

import os
from typing import Any

import attrs

from graphdsl.building.scope import Scope
from graphdsl.checker.report import check
from graphdsl.checker.unrunnable import refusal
from graphdsl.data.dataset import Dataset
from graphdsl.data.elements import DatasetSpec
from graphdsl.data.exchange.graphs import refuse_callbacks
from graphdsl.data.exchange.spec_json import spec_from_json
from graphdsl.data.exchange.splits import share_seeds
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs import errors, mistakes
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.exports import SPEC_ATTR, result_node
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.families.ragged.variants import RaggedType
from graphdsl.ops_defs.families.sparse.parts import SparseType
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.loading import load
from graphdsl.ops_defs.shapes import UNKNOWN, Shape
from graphdsl.ops_defs.types import TensorType
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.sparse import SparseSpec
from graphdsl.values.specs import Spec, TensorSpec

IN_PYTHON = "take the pipeline up to that step, and add the step with map_python or from_generator"
_OTHER_OPS = "write that step with other ops, or leave it out and add it with map_python"


def load_dataset(path: str | os.PathLike[str]) -> Dataset[Any]:
    """The dataset in a file or at a URL that `Dataset.export` wrote.

    It also takes TensorFlow's serialised datasets. They hold no nest, so elements are flat tuples.
    """
    graph = load(path)
    try:
        refuse_callbacks(graph, graph.callbacks.get, IN_PYTHON)
        return dataset_in(graph)
    except errors.OpError as error:
        named = type(error)(f"{display_path(os.fsencode(path))}: {error.message}")
        raise (named if error.node is None else named.at(error.node)) from None


def dataset_in(graph: Graph, element_spec: Any = None) -> Dataset[Any]:
    """It refuses at once what could not run, with all the ops that are lacking."""
    if (result := result_node(graph)) is None:
        raise errors.InvalidArgumentError(
            "wanted a serialised dataset, found a graph that marks none; write it with "
            "Dataset.export, or run a tensor of it with graphdsl.iterate"
        )
    name = result.inputs[0] if ":" in result.inputs[0] else f"{result.inputs[0]}:0"
    findings = [
        attrs.evolve(each, help=_OTHER_OPS) if each.mistake is mistakes.UNSUPPORTED_OP else each
        for each in check(graph, [name]).diagnostics
    ]
    if (error := refusal(findings)) is not None:
        raise error
    share_seeds(graph, name)
    handle = DenseOps(Scope(graph)).operand(name)
    if element_spec is None and SPEC_ATTR in result.attrs:
        element_spec = spec_from_json(result.attrs[SPEC_ATTR])
    elif element_spec is None and isinstance(held := handle.type.handle, DatasetType):
        element_spec = tuple(map(inferred_spec, held.elements))
    return Dataset(handle, element_spec)


def inferred_spec(found: TensorType) -> Spec:
    """A component's spec, with the sparse, ragged or nested value that it is known to encode."""
    held, stack = found.handle, found.shape.dims
    if isinstance(held, RaggedType) and stack is not None:
        values, rank = held.values_shape.dims, held.ragged_rank + len(stack)
        shape = UNKNOWN if values is None else Shape((*stack, *[None] * held.ragged_rank, *values))
        if not rank or values != ():
            return RaggedSpec(held.dtype, shape, rank, held.splits_dtype or INT64)
    if isinstance(held, SparseType) and stack:
        rank_of_all = None if held.rank is None else held.rank + len(stack) - 1
        return SparseSpec(held.dtype, Shape.of_rank(rank_of_all))
    if isinstance(held, DatasetType) and stack == ():
        inner = tuple(map(inferred_spec, held.elements))
        return DatasetSpec(inner[0] if len(inner) == 1 else inner)
    return TensorSpec(found.dtype, found.shape)
