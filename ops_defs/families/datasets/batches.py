"""Datasets that join elements into batches."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Func, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import BOOL, INT64, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    INFINITE,
    UNCOUNTED,
    call_on_element,
    cardinality_of,
    dataset_op,
    declared_dataset,
    source_of,
)
from graphdsl.ops_defs.families.datasets.maps import (
    DETERMINISTIC,
    FUNCTION_INPUTS,
    check_parallelism,
)
from graphdsl.ops_defs.mistakes import DECLARED_SHAPES, Fault
from graphdsl.ops_defs.shapes import Dim
from graphdsl.ops_defs.traits import Batches, KeepsOrder, Stacks
from graphdsl.ops_defs.types import TensorType, Types


def check_batch_size(size: int | None) -> None:
    if size is not None and size <= 0:
        raise InvalidArgumentError(f"batch_size must be above 0, but is {size}")


def batch_count(count: int, size: int, drop_remainder: bool) -> int:
    """The cardinality after batching."""
    if count < 0:
        return count
    return count // size if drop_remainder else -(-count // size)


def batching(c: RuleContext, count: int) -> tuple[Dim, int]:
    """The first size of every batch, and the number of batches, for this many elements."""
    size = c.scalar("batch_size")
    drops = c.scalar("drop_remainder") if c.has_input("drop_remainder") else False
    check_batch_size(size)
    if size is None or drops is None:
        return None, INFINITE if count == INFINITE else UNCOUNTED
    if count and not drops:
        _check_declared_size(c, size, count)
    return size if drops else None, batch_count(count, size, drops)


def _check_declared_size(c: RuleContext, size: int, count: int) -> None:
    """Though the first size is left open when the last batch may be short, not any will do."""
    sizes = {min(size, count), count % size or size} if count > 0 else {size}
    for index, shape in enumerate(c.attrs.get("output_shapes", ())):
        stated = shape[0] if shape.rank else None
        if stated is not None and (stated > size if count == UNCOUNTED else sizes != {stated}):
            found = f"up to {size}" if count == UNCOUNTED else " or ".join(map(str, sorted(sizes)))
            raise Fault(
                DECLARED_SHAPES,
                f"output_shapes[{index}] is {shape}, but a batch has {found} elements",
                help="leave the first size unknown, or set drop_remainder",
            )


def stacked_types(elements: Types, size: Dim) -> Types:
    return tuple(each.with_shape(each.shape.prepend(size)) for each in elements)


@dataset_op(
    "BatchDataset",
    inputs={"input_dataset": VARIANT, "batch_size": INT64},
    traits=[KeepsOrder, Stacks],
)
@dataset_op(
    "BatchDatasetV2",
    inputs={"input_dataset": VARIANT, "batch_size": INT64, "drop_remainder": BOOL},
    attrs={"parallel_copy": Bool(False)},
    traits=[KeepsOrder, Stacks],
    builder="data.batch_dataset",
)
@dataset_op(
    "ParallelBatchDataset",
    inputs={
        "input_dataset": VARIANT,
        "batch_size": INT64,
        "num_parallel_calls": INT64,
        "drop_remainder": BOOL,
    },
    attrs={"parallel_copy": Bool(False), "deterministic": DETERMINISTIC},
    traits=[KeepsOrder, Stacks],
    builder="data.parallel_batch_dataset",
)
def batch_dataset(c: RuleContext) -> TensorType:
    """Stacks `batch_size` elements at a time. The last batch may be short, unless it is dropped."""
    if c.has_input("num_parallel_calls"):
        check_parallelism(c.scalar("num_parallel_calls"))
    source = source_of(c)
    size, count = batching(c, cardinality_of(source))
    if source is None:
        return declared_dataset(c, None, count)
    return declared_dataset(c, stacked_types(source.elements, size), count)


@dataset_op(
    "MapAndBatchDataset",
    inputs={
        **FUNCTION_INPUTS,
        "batch_size": INT64,
        "num_parallel_calls": INT64,
        "drop_remainder": BOOL,
    },
    attrs={"f": Func(), "Targuments": TypeList(), "preserve_cardinality": Bool(False)},
    traits=[KeepsOrder, Batches],
    builder="data.map_and_batch_dataset",
    aliases=["ExperimentalMapAndBatchDataset"],
)
def map_and_batch_dataset(c: RuleContext) -> TensorType:
    """Batches what `f` returns for each element. An error takes the place of its whole batch."""
    check_parallelism(c.scalar("num_parallel_calls"))
    source = source_of(c)
    mapped = cardinality_of(source) if c.attrs["preserve_cardinality"] else UNCOUNTED
    size, count = batching(c, mapped)
    return declared_dataset(c, stacked_types(call_on_element(c, "f", source), size), count)
