"""Ops that give a changed list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Dense
from graphdsl.executor.kernels.lists.reads import unset_element
from graphdsl.executor.kernels.lists.sources import scattered
from graphdsl.executor.registry import Kernel, kernel, kernel_factory
from graphdsl.executor.tensor_lists import ListValue, list_of
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.lists.sources import expect_length
from graphdsl.ops_defs.families.lists.updates import NOTHING_TO_POP, full_list, unequal_shapes
from graphdsl.ops_defs.shapes import Shape, ShapeError, merge_dims
from graphdsl.ops_defs.tensors import Array, Tensor, expect, scalar


@kernel_factory("TensorListPushBack")
def push_back(*, element_dtype: DType[Any]) -> Kernel:
    def run(target: Tensor, tensor: Tensor) -> ListValue:
        # Loops push once a round, so the checks are called only where they could fail.
        if type(target) is not ListValue or target.kind.dtype is not element_dtype:
            list_of(element_dtype, target)
        kind = target.kind
        if tensor.shape != kind.shape.dims:
            kind.expect_shape(tensor.shape, "the tensor's shape")
        if kind.limit >= 0 and target.length >= kind.limit:
            raise InvalidArgumentError(full_list(kind.limit))
        pushed: ListValue = target.pushed(tensor)
        return pushed

    return run


def _lists_in(batch: Tensor, dtype: DType[Any], name: str) -> list[ListValue]:
    handles = np.asarray(batch).ravel()
    return [list_of(dtype, each, f"{name} at index {at}") for at, each in enumerate(handles)]


def _batch_of(lists: Sequence[ListValue], dims: tuple[int, ...]) -> Tensor:
    return tensors.reshape(np.fromiter(lists, object, len(lists)), dims)


@kernel("TensorListPushBackBatch")
def push_back_batch(handles: Tensor, tensor: Tensor, *, element_dtype: DType[Any]) -> Tensor:
    count = Shape(handles.shape).with_rank(1, "input_handles")[0]
    rows = Shape(tensor.shape).with_rank_between(1, None, "tensor")[0]
    merge_dims(count, rows, "the numbers of lists and of rows")
    lists = _lists_in(handles, element_dtype, "the list")
    for index, each in enumerate(lists):
        each.kind.expect_shape(tensor.shape[1:], f"the shape of the row at index {index}")
    return _batch_of(list(map(ListValue.pushed, lists, Dense(tensor))), handles.shape)


@kernel("TensorListPopBack")
def pop_back(
    handle: Tensor, element_shape: Array, *, element_dtype: DType[Any]
) -> tuple[ListValue, Tensor]:
    source = list_of(element_dtype, handle)
    if not source.tail:
        raise InvalidArgumentError(NOTHING_TO_POP)
    last = source.tail[-1]
    return source.without_last(), unset_element(source, element_shape, ()) if last is None else last


@kernel("TensorListResize")
def resize(handle: Tensor, size: Array) -> ListValue:
    source = expect(handle, ListValue, "input_handle")
    expect_length(length := scalar(size, "size"), "size")
    if length < source.length:
        return ListValue.of(source.kind, source.elements()[:length])
    return source.grown(length)


@kernel("TensorListSetItem")
def set_item(
    handle: Tensor,
    index: Array,
    item: Tensor,
    *,
    element_dtype: DType[Any],
    resize_if_index_out_of_bounds: bool,
) -> ListValue:
    target, at = list_of(element_dtype, handle), scalar(index, "index")
    if item.shape != target.kind.shape.dims:
        target.kind.expect_shape(item.shape, "the item's shape")
    return (target.grown(at + 1) if resize_if_index_out_of_bounds else target).replaced(at, item)


@kernel("TensorListScatterIntoExistingList")
def scatter_into(
    handle: Tensor, tensor: Tensor, indices: Array, *, element_dtype: DType[Any]
) -> ListValue:
    Shape(indices.shape).with_rank(1, "indices")
    return scattered(list_of(element_dtype, handle), tensor, indices)


@kernel("TensorListConcatLists")
def concat_lists(input_a: Tensor, input_b: Tensor, *, element_dtype: DType[Any]) -> Tensor:
    Shape(input_a.shape).merge(Shape(input_b.shape), "the shapes of input_a and input_b")
    firsts = _lists_in(input_a, element_dtype, "input_a")
    seconds = _lists_in(input_b, element_dtype, "input_b")
    joined = []
    for index, (a, b) in enumerate(zip(firsts, seconds, strict=True)):
        if a.kind.shape != b.kind.shape:
            raise ShapeError(unequal_shapes(index, a.kind.shape, b.kind.shape))
        joined.append(a.extended(b.elements()))
    return _batch_of(joined, input_a.shape)
