"""Ops that make a list."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

from graphdsl.executor.blocks.columns import Dense
from graphdsl.executor.registry import kernel
from graphdsl.executor.tensor_lists import ListKind, ListValue
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.arrays.partial_values import vector
from graphdsl.ops_defs.families.lists.handles import spelt_shape
from graphdsl.ops_defs.families.lists.reads import common_shape
from graphdsl.ops_defs.families.lists.sources import (
    expect_length,
    expect_parts,
    expect_row_for_each,
    scattered_length,
)
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor, scalar


def rows_of(tensor: Tensor, kind: ListKind) -> list[Tensor]:
    """The rows of a tensor, which must fit a list of this kind."""
    Shape(tensor.shape).with_rank_between(1, None, "tensor")
    kind.expect_shape(tensor.shape[1:], "the shape of a row")
    return list(Dense(tensor))


def scattered(target: ListValue, tensor: Tensor, indices: Array, stated: int = -1) -> ListValue:
    rows, places = rows_of(tensor, target.kind), indices.ravel().tolist()
    expect_row_for_each(Shape(indices.shape), Shape(tensor.shape))
    target = target.grown(scattered_length(places, stated))
    for place, row in zip(places, rows, strict=True):
        target = target.replaced(place, row)
    return target


@kernel("EmptyTensorList")
def empty(element_shape: Array, max_num_elements: Array, *, element_dtype: DType[Any]) -> ListValue:
    limit = scalar(max_num_elements, "max_num_elements")
    return ListValue(ListKind(element_dtype, spelt_shape(element_shape), limit))


@kernel("TensorListReserve")
def reserve(element_shape: Array, num_elements: Array, *, element_dtype: DType[Any]) -> ListValue:
    expect_length(length := scalar(num_elements, "num_elements"), "num_elements")
    return ListValue.of(ListKind(element_dtype, spelt_shape(element_shape)), [None] * length)


@kernel("TensorListFromTensor")
def from_tensor(tensor: Tensor, element_shape: Array, *, element_dtype: DType[Any]) -> ListValue:
    kind = ListKind(element_dtype, spelt_shape(element_shape))
    return ListValue.of(kind, rows_of(tensor, kind))


@kernel("TensorListSplit")
def split(
    tensor: Tensor, element_shape: Array, lengths: Array, *, element_dtype: DType[Any]
) -> ListValue:
    shape = spelt_shape(element_shape).with_rank_between(1, None, "an element")
    rows = Shape(tensor.shape).with_rank_between(1, None, "tensor")
    common_shape(shape, [rows[1:].prepend(None)], "the shape of a part")
    expect_parts(sizes := vector(lengths, "lengths"), rows[0])
    parts = [tensor[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
    return ListValue.of(ListKind(element_dtype, shape), parts)


@kernel("TensorListScatter", "TensorListScatterV2")
def scatter(
    tensor: Tensor,
    indices: Array,
    element_shape: Array,
    num_elements: Array | None = None,
    *,
    element_dtype: DType[Any],
) -> ListValue:
    stated = -1 if num_elements is None else scalar(num_elements, "num_elements")
    target = ListValue(ListKind(element_dtype, spelt_shape(element_shape)))
    return scattered(target, tensor, indices, stated)
