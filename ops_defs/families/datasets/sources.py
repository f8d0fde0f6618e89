"""Datasets of numbers and of tensors in memory."""

from __future__ import annotations

from functools import reduce

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import DERIVED, Bool, ShapeList, Type, TypeList
from graphdsl.ops_defs.context import RuleContext, all_agree
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    METADATA,
    UNCOUNTED,
    dataset_of,
    dataset_op,
    declared_dataset,
)
from graphdsl.ops_defs.families.sparse.parts import count_and_rank
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import Source
from graphdsl.ops_defs.types import TensorType, show


def range_length(start: int, stop: int, step: int) -> int:
    if step == 0:
        raise InvalidArgumentError("step must not be 0")
    return max(0, -((start - stop) // step))


@dataset_op(
    "RangeDataset",
    inputs={"start": INT64, "stop": INT64, "step": INT64},
    attrs={"replicate_on_split": Bool(False)},
    traits=[Source],
    builder="data.range_dataset",
)
def range_dataset(c: RuleContext) -> TensorType:
    """The numbers from `start` up to `stop`, `step` apart."""
    bounds = [c.scalar(name) for name in ("start", "stop", "step")]
    dtype = c.declared("output_types", (INT64,))[0]
    count = UNCOUNTED if None in bounds else range_length(*bounds)
    return declared_dataset(c, [TensorType(dtype, SCALAR)], count)


_COMPONENT_ATTRS = {
    "Toutput_types": TypeList(minimum=1),
    "output_shapes": ShapeList(DERIVED, minimum=1),
    **METADATA,
}


@dataset_op(
    "TensorDataset",
    inputs={"components": "Toutput_types"},
    common=_COMPONENT_ATTRS,
    traits=[Source],
    builder="data.tensor_dataset",
)
def tensor_dataset(c: RuleContext) -> TensorType:
    """A dataset whose one element is `components`."""
    return dataset_of(c, c.declared_elements(c.inputs, types_attr="Toutput_types"), 1)


@dataset_op(
    "TensorSliceDataset",
    inputs={"components": "Toutput_types"},
    attrs={"is_files": Bool(False), "replicate_on_split": Bool(False)},
    common=_COMPONENT_ATTRS,
    traits=[Source],
    builder="data.tensor_slice_dataset",
)
def tensor_slice_dataset(c: RuleContext) -> TensorType:
    """One element for each row of the `components`, which must have equally many."""
    shapes = [each.shape.with_rank_between(1, None, "a component") for each in c.inputs]
    rows = [shape[0] for shape in shapes]
    count = reduce(lambda a, b: merge_dims(a, b, "the components' first sizes"), rows)
    slices = [each.with_shape(each.shape[1:]) for each in c.inputs]
    elements = c.declared_elements(slices, types_attr="Toutput_types")
    return dataset_of(c, elements, UNCOUNTED if count is None else count)


@dataset_op(
    "ListDataset",
    inputs={"tensors": "Tinput_types"},
    attrs={"Tinput_types": TypeList(minimum=1)},
    traits=[Source],
    builder="data.list_dataset",
)
def list_dataset(c: RuleContext) -> TensorType:
    """Takes as many of the `tensors` for each element as there are `output_types`, or else one."""
    dtypes = c.declared("output_types", (c.inputs[0].dtype,))
    width, found = len(dtypes), [each.dtype for each in c.inputs]
    count = len(found) // width
    if not all_agree(dtypes * count, found):
        raise Fault(
            mistakes.DECLARED_DTYPES,
            f"the tensors must repeat the output_types {show(dtypes)}, but are {show(found)}",
        )
    rows = [c.inputs[start : start + width] for start in range(0, len(found), width)]
    common = [reduce(TensorType.relax, column) for column in zip(*rows, strict=True)]
    result = declared_dataset(c, common, count)
    for row in rows:
        c.declared_elements(row)
    return result


def sparse_rank(indices: Shape, values: Shape, dense_shape: Shape) -> Dim:
    """The rank of a sparse tensor that is to be sliced, from the shapes of its parts."""
    _, rank = count_and_rank(indices, values, dense_shape)
    if rank == 0:
        raise ShapeError("a sparse tensor of rank 0 has no rows to slice")
    return rank


@dataset_op(
    "SparseTensorSliceDataset",
    inputs={"indices": INT64, "values": "Tvalues", "dense_shape": INT64},
    attrs={"Tvalues": Type()},
    common={},
    traits=[Source],
    builder="data.sparse_tensor_slice_dataset",
)
def sparse_tensor_slice_dataset(c: RuleContext) -> TensorType:
    """The indices, values and dense shape of each row of a sparse tensor, whose rows are sorted."""
    rank = sparse_rank(*(each.shape for each in c.inputs))
    row_rank = None if rank is None else rank - 1
    rows = (c.entries("dense_shape") or (None,))[0]
    elements = (
        TensorType(INT64, Shape((None, row_rank))),
        TensorType(c.attrs["Tvalues"], Shape((None,))),
        TensorType(INT64, Shape((row_rank,))),
    )
    return dataset_of(c, elements, UNCOUNTED if rows is None or rows < 0 else rows)
