"""Datasets that read several sources."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Int
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated
from graphdsl.ops_defs.dtypes import INT64, VARIANT
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    INFINITE,
    UNCOUNTED,
    cardinality_of,
    dataset_op,
    declared_dataset,
    passed_on,
    source_of,
    sources_of,
)
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.traits import EndsEarly, Joins, KeepsOrder, Reorders
from graphdsl.ops_defs.types import TensorType, dtypes_agree, show


def count_zipped(counts: Sequence[int]) -> int:
    if UNCOUNTED in counts:
        return UNCOUNTED
    return min((count for count in counts if count != INFINITE), default=INFINITE)


def count_concatenated(counts: Sequence[int]) -> int:
    if INFINITE in counts:
        return INFINITE
    return UNCOUNTED if UNCOUNTED in counts else sum(counts)


@dataset_op(
    "ZipDataset",
    inputs={"input_datasets": Repeated("N", VARIANT)},
    attrs={"N": Int(minimum=1)},
    traits=[KeepsOrder, Joins, EndsEarly],
    builder="data.zip_dataset",
)
def zip_dataset(c: RuleContext) -> TensorType:
    """Each element has the components of one element of each source. It ends with the shortest."""
    sources = sources_of(c, "input_datasets")
    elements = [each for source in sources if source for each in source.elements]
    count = count_zipped(list(map(cardinality_of, sources)))
    return declared_dataset(c, elements if all(sources) else None, count)


@dataset_op(
    "ConcatenateDataset",
    inputs={"input_dataset": VARIANT, "another_dataset": VARIANT},
    traits=[KeepsOrder, Joins],
    builder="data.concatenate_dataset",
)
def concatenate_dataset(c: RuleContext) -> TensorType:
    """The elements of one dataset, then those of another with the same dtypes."""
    sources = [source_of(c), source_of(c, "another_dataset")]
    return passed_on(c, sources, count_concatenated(list(map(cardinality_of, sources))))


@dataset_op(
    "DirectedInterleaveDataset",
    inputs={"selector_input_dataset": VARIANT, "data_input_datasets": Repeated("N", VARIANT)},
    attrs={"N": Int(minimum=1), "stop_on_empty_dataset": Bool(False)},
    common=ELEMENT_ATTRS,
    traits=[Reorders, Joins, EndsEarly],
    builder="data.directed_interleave_dataset",
    aliases=["ExperimentalDirectedInterleaveDataset"],
)
def directed_interleave_dataset(c: RuleContext) -> TensorType:
    """For each index that the selector gives, the next element of the dataset at that index.

    The index of a dataset that has ended is skipped, or ends all with `stop_on_empty_dataset`.
    """
    if selector := source_of(c, "selector_input_dataset"):
        index, *others = selector.elements
        if others or not dtypes_agree(index.dtype, INT64) or not index.shape.admits(()):
            raise Fault(
                mistakes.SHAPE,
                f"the selector must give one int64 scalar, but gives {show(selector.elements)}",
                notes={selector.origin: f"gives {show(selector.elements)}"},
            )
    sources = sources_of(c, "data_input_datasets")
    never_ends = all(cardinality_of(each) == INFINITE for each in (selector, *sources))
    return passed_on(c, sources, INFINITE if never_ends else UNCOUNTED)
