"""Datasets that join elements of different sizes into batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.attributes import DERIVED, Bool, Int, ShapeList, TypeList
from graphdsl.ops_defs.context import RuleContext, all_agree
from graphdsl.ops_defs.declaration import Args, AttrSpecs, Repeated
from graphdsl.ops_defs.dtypes import BOOL, INT64, VARIANT, DType
from graphdsl.ops_defs.families.datasets.batches import batching, stacked_types
from graphdsl.ops_defs.families.datasets.components import component_name
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    METADATA,
    DatasetType,
    cardinality_of,
    dataset_of,
    dataset_op,
    declared_dataset,
    source_of,
)
from graphdsl.ops_defs.families.sparse.parts import SparseType
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeError
from graphdsl.ops_defs.traits import Batches, KeepsOrder
from graphdsl.ops_defs.types import TensorType, show

PADDING_TOO_SMALL = Mistake(
    "GD542",
    "padding-too-small",
    """An element is larger than the shape that it is to be padded to. Padding never cuts.

    Raise that size, leave it unknown to pad to the longest in each batch, or cut the element in a
    `map` first.""",
    raises=errors.DataLossError,
)

# The entry of a padded shape that asks for the largest size in each batch.
LONGEST = -1


def check_target(target: Sequence[Dim], what: str) -> None:
    if any(size is not None and size < LONGEST for size in target):
        raise ShapeError(f"{what} holds sizes, or -1 for the largest, but is {list(target)}")


def check_padding(
    dtypes: Sequence[DType[Any]], shape_count: int, value_dtypes: Sequence[DType[Any]]
) -> None:
    if shape_count != len(dtypes):
        raise errors.InvalidArgumentError(
            f"wanted one padded shape for each component of {show(dtypes)}, found {shape_count}"
        )
    if not all_agree(dtypes, value_dtypes):
        raise errors.InvalidArgumentError(
            f"the padding values must be {show(dtypes)}, as the elements are, "
            f"but are {show(value_dtypes)}"
        )


def check_fit(shape: Shape, target: Sequence[Dim], what: str) -> None:
    """An element of this shape can be padded to `target`."""
    if shape.dims is None:
        return
    if len(shape.dims) != len(target):
        raise ShapeError(
            f"{what} has shape {shape}, so it cannot be padded to rank {len(target)}; "
            "give one padded size for each axis"
        )
    for size, room in zip(shape.dims, target, strict=True):
        if size is not None and room is not None and LONGEST < room < size:
            raise errors.DataLossError(
                f"{what} has shape {shape}, which does not fit in {list(target)}; "
                "pad to a larger size, or to -1 for the largest in each batch"
            )


def check_one_component(count: int) -> None:
    if count != 1:
        raise errors.InvalidArgumentError(
            f"wanted elements of one tensor, found {count}; batch each on its own and zip them"
        )


def _target(given: TensorType, what: str) -> tuple[Dim, ...] | None:
    """What is known of the entries of a padded shape."""
    rank = given.shape.with_rank(1, what)[0]
    if rank is None or rank > MAX_FOLDED_SIZE:
        return None
    known = given.entries if given.value is None else tuple(given.value.tolist())
    check_target(known or (), what)
    return known or (None,) * rank


def _padded(
    c: RuleContext, source: DatasetType | None, index: int, target: tuple[Dim, ...] | None
) -> Shape:
    # Nothing is certain to fail if there is no element.
    shape = UNKNOWN if source is None or not source.cardinality else source.elements[index].shape
    if target is None:
        return Shape.of_rank(shape.rank)
    try:
        check_fit(shape, target, component_name(c.attrs, index))
    except errors.DataLossError as error:
        raise Fault(PADDING_TOO_SMALL, error.message) from None
    return Shape(shape[axis] if room == LONGEST else room for axis, room in enumerate(target))


_PADDED_INPUTS: Args = {
    "input_dataset": VARIANT,
    "batch_size": INT64,
    "padded_shapes": Repeated("N", INT64),
    "padding_values": "Toutput_types",
}
_PADDED_ATTRS: AttrSpecs = {
    "Toutput_types": TypeList(minimum=1),
    "output_shapes": ShapeList(DERIVED, minimum=1),
    "N": Int(minimum=1),
    **METADATA,
}


@dataset_op(
    "PaddedBatchDataset", inputs=_PADDED_INPUTS, common=_PADDED_ATTRS, traits=[KeepsOrder, Batches]
)
@dataset_op(
    "PaddedBatchDatasetV2",
    inputs={**_PADDED_INPUTS, "drop_remainder": BOOL},
    attrs={"parallel_copy": Bool(False)},
    common=_PADDED_ATTRS,
    traits=[KeepsOrder, Batches],
    builder="data.padded_batch_dataset",
)
def padded_batch_dataset(c: RuleContext) -> TensorType:
    """Like `batch_dataset`, but first pads each component at the end of each axis.

    Each component has an entry in `padded_shapes`, where -1 asks for the largest size in the
    batch, and a scalar in `padding_values`.
    """
    source, dtypes = source_of(c), c.attrs["Toutput_types"]
    size, count = batching(c, cardinality_of(source))
    found = dtypes if source is None else [each.dtype for each in source.elements]
    check_padding(found, c.attrs["N"], dtypes)
    padded = []
    pairs = zip(c.input_list("padded_shapes"), c.input_list("padding_values"), strict=True)
    for index, (shape, value) in enumerate(pairs):
        value.shape.with_rank(0, f"padding_values[{index}]")
        target = _target(shape, f"padded_shapes[{index}]")
        padded.append(TensorType(dtypes[index], _padded(c, source, index, target)))
    batches = stacked_types(tuple(padded), size)
    return dataset_of(c, c.declared_elements(batches, types_attr="Toutput_types"), count)


@dataset_op(
    "DenseToSparseBatchDataset",
    inputs={"input_dataset": VARIANT, "batch_size": INT64, "row_shape": INT64},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, Batches],
    builder="data.dense_to_sparse_batch_dataset",
    aliases=["ExperimentalDenseToSparseBatchDataset"],
)
def dense_to_sparse_batch_dataset(c: RuleContext) -> TensorType:
    """Joins `batch_size` tensors into one encoded sparse tensor, with an entry for each of theirs.

    `row_shape` is the dense shape of a row, where -1 asks for the largest size in the batch.
    """
    source = source_of(c)
    _, count = batching(c, cardinality_of(source))
    if source is not None:
        check_one_component(len(source.elements))
    row = _padded(c, source, 0, _target(c.input("row_shape"), "row_shape"))
    held = source and SparseType(source.elements[0].dtype, row.prepend(None).rank, origin=c.site)
    # The shape is [3], but TensorFlow would compare a declared one with the dense shape.
    return declared_dataset(c, [TensorType(VARIANT, UNKNOWN, handle=held)], count)
