"""Datasets that take batches apart, or cut them to other sizes."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Bool
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import BOOL, INT64, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.batches import stacked_types
from graphdsl.ops_defs.families.datasets.components import component_name
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    UNCOUNTED,
    DatasetType,
    dataset_op,
    declared_dataset,
    source_of,
)
from graphdsl.ops_defs.ir import Attrs
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import KeepsOrder, Rebatches
from graphdsl.ops_defs.types import TensorType, Types


def first_size(shape: Shape, name: str) -> Dim:
    if shape.rank == 0:
        raise ShapeError(f"{name} is a scalar, so it has no rows to take apart")
    return shape[0]


def row_count(shapes: Sequence[Shape], attrs: Attrs | None = None) -> Dim:
    """The first size of the components, on which they must agree. `attrs` may name them."""
    count, counted = None, ""
    for index, shape in enumerate(shapes):
        name = component_name(attrs or {}, index)
        size = first_size(shape, name)
        if count is None:
            count, counted = size, name
        merge_dims(count, size, f"for {counted} and {name}, the first sizes")
    return count


def unbatched_count(count: int, rows: Dim) -> int:
    if count < 0:
        return count
    return count * rows if rows else UNCOUNTED


def check_replicas(count: int | None) -> None:
    if count is not None and count <= 0:
        raise InvalidArgumentError(f"num_replicas must be above 0, but is {count}")


def check_batch_sizes(sizes: Sequence[Dim]) -> None:
    if not sizes or any(size is not None and size < 0 for size in sizes):
        raise InvalidArgumentError(
            f"batch_sizes must hold sizes of 0 or more, but is {list(sizes)}"
        )


def _shapes(source: DatasetType) -> list[Shape]:
    """Those that must have rows: any shape will do if there is no element."""
    return [each.shape for each in source.elements] if source.cardinality else []


def _rows(source: DatasetType) -> Types:
    return tuple(
        each.with_shape(each.shape[1:] if each.shape.rank else UNKNOWN) for each in source.elements
    )


@dataset_op(
    "UnbatchDataset",
    inputs={"input_dataset": VARIANT},
    traits=[KeepsOrder, Rebatches],
    builder="data.unbatch_dataset",
    aliases=["ExperimentalUnbatchDataset"],
)
def unbatch_dataset(c: RuleContext) -> TensorType:
    """One element for each row of each element, whose components must have equally many."""
    if (source := source_of(c)) is None:
        return declared_dataset(c, None)
    count = unbatched_count(source.cardinality, row_count(_shapes(source), c.attrs))
    return declared_dataset(c, _rows(source), count)


@dataset_op(
    "RebatchDataset",
    inputs={"input_dataset": VARIANT, "num_replicas": INT64},
    attrs={"use_fallback": Bool(True)},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, Rebatches],
    aliases=["ExperimentalRebatchDataset"],
)
def split_batches(c: RuleContext) -> TensorType:
    """Cuts each batch into `num_replicas` batches, the last of which may be short or empty."""
    check_replicas(c.scalar("num_replicas"))
    if (source := source_of(c)) is None:
        return declared_dataset(c, None)
    for index, shape in enumerate(_shapes(source)):
        first_size(shape, component_name(c.attrs, index))
    return declared_dataset(c, stacked_types(_rows(source), None))


@dataset_op(
    "RebatchDatasetV2",
    inputs={"input_dataset": VARIANT, "batch_sizes": INT64, "drop_remainder": BOOL},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, Rebatches],
    builder="data.rebatch_dataset",
)
def rebatch_dataset(c: RuleContext) -> TensorType:
    """Joins the rows of the batches into new batches, whose sizes cycle through `batch_sizes`."""
    c.expect_rank_between("batch_sizes", 0, 1)
    sizes, drops = c.entries("batch_sizes"), c.scalar("drop_remainder")
    if sizes is not None:
        check_batch_sizes(sizes)
    if (source := source_of(c)) is None:
        return declared_dataset(c, None)
    rows, row_types = row_count(_shapes(source), c.attrs), _rows(source)
    size = sizes[0] if sizes and len(set(sizes)) == 1 else None
    if not drops and not (size and rows and rows % size == 0):
        size = None
    return declared_dataset(c, stacked_types(row_types, size))
