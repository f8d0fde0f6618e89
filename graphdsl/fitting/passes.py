"""Reads each component of a dataset once, in chunks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.data.dataset import Dataset
from graphdsl.ops import Ops
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import INFINITE, DatasetType
from graphdsl.ops_defs.tensors import Array
from graphdsl.values.ragged import RaggedOperand, RaggedSpec
from graphdsl.values.sparse import SparseOperand, SparseSpec
from graphdsl.values.specs import TensorSpec

_CHUNK_ENTRIES = 1 << 16
# What an element of unknown size counts as. It may be a word or an image.
_ASSUMED_ENTRIES = 1 << 11


def components(dataset: Any) -> list[Any]:
    """The spec of each component of a dataset that one can fit to."""
    if not isinstance(dataset, Dataset):
        raise InvalidArgumentError(f"wanted a Dataset, found {dataset!r:.80}")
    held = dataset.handle.type.handle
    if isinstance(held, DatasetType) and held.cardinality == INFINITE:
        raise InvalidArgumentError("the dataset never ends; fit before repeat, or to take(n)")
    specs = nest.flatten(dataset.element_spec)
    if not all(isinstance(each, TensorSpec | RaggedSpec | SparseSpec) for each in specs):
        raise InvalidArgumentError(
            f"wanted tensors, but an element is {dataset.element_spec}; pick them in a map"
        )
    return specs


def entries(value: Any) -> Any:
    """The dense tensor that holds the entries of a dense, ragged or sparse one."""
    if isinstance(value, RaggedOperand):
        return value.flat_values
    return value.values if isinstance(value, SparseOperand) else value


def chunks(dataset: Dataset) -> Iterator[list[Array]]:
    """For each component, all the entries of the next elements as one vector."""
    size = sum(spec.shape.size or _ASSUMED_ENTRIES for spec in components(dataset))
    # It is built apart, so that fitting adds nothing to the user's graph.
    apart = dataset._of_stage(dataset._stage(), dataset.element_spec)
    ops = Ops(apart.graph)

    def vectors(*element: Any) -> tuple[Operand[Any], ...]:
        return tuple(ops.reshape(entries(each), -1) for each in nest.flatten(element))

    joined = apart.map(vectors).ragged_batch(max(1, _CHUNK_ENTRIES // size))
    with iter(joined) as batches:
        for batch in batches:
            yield [getattr(each, "flat_values", each).ravel() for each in nest.flatten(batch)]
