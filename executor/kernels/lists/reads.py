"""Ops that read a list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from graphdsl.executor.pipeline.state import Saveable
from graphdsl.executor.registry import kernel
from graphdsl.executor.tensor_lists import ListValue, list_of
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.lists.handles import spelt_shape
from graphdsl.ops_defs.families.lists.reads import common_shape, open_shape, wrong_length
from graphdsl.ops_defs.shapes import UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, Tensor, expect


class Blank(Saveable):
    """What an element that is not set reads as, in a list of variants."""

    noun: ClassVar[str] = "a variant that was never set"

    def to_state(self) -> None:
        return None

    @classmethod
    def from_state(cls, state: None) -> Blank:
        return cls()


def _zeros(dims: Sequence[int], dtype: DType[Any]) -> Tensor:
    if dtype.is_handle:
        return tensors.rearrange(Blank(), lambda blank: np.broadcast_to(blank, dims))
    return tensors.zeros(dims, dtype)


def _stated(source: ListValue, element_shape: Array) -> Shape:
    return common_shape(source.kind.shape, [spelt_shape(element_shape)], "element_shape")


def _shapes_of(items: Iterable[Tensor]) -> list[Shape]:
    """The distinct shapes of the elements that are set."""
    return list(map(Shape, {item.shape: None for item in items if item is not None}))


def _decided(shape: Shape) -> tuple[int, ...]:
    if shape.known_dims is None:
        raise ShapeError(open_shape(shape))
    return shape.known_dims


def unset_element(source: ListValue, element_shape: Array, others: Iterable[Tensor]) -> Tensor:
    """Zeros of the stated shape. The other elements tell whatever sizes that leaves open."""
    shape = _stated(source, element_shape)
    if shape.known_dims is None:
        shape = common_shape(shape, _shapes_of(others))
    return _zeros(_decided(shape), source.kind.dtype)


def _stacked(source: ListValue, items: Sequence[Tensor], element_shape: Array) -> Tensor:
    dims = _decided(common_shape(_stated(source, element_shape), _shapes_of(items)))
    if not items:
        return _zeros((0, *dims), source.kind.dtype)
    zeros = _zeros(dims, source.kind.dtype)
    return tensors.stack([zeros if item is None else item for item in items])


@kernel("TensorListLength")
def length(handle: Tensor) -> Tensor:
    return np.int32(expect(handle, ListValue, "input_handle").length)


@kernel("TensorListElementShape")
def element_shape(handle: Tensor, *, shape_type: DType[Any]) -> Array:
    dims = expect(handle, ListValue, "input_handle").kind.shape.dims
    sizes = -1 if dims is None else [-1 if size is None else size for size in dims]
    return np.array(sizes, shape_type.numpy)


@kernel("TensorListGetItem")
def get_item(
    handle: Tensor, index: Array, element_shape: Array, *, element_dtype: DType[Any]
) -> Tensor:
    source = list_of(element_dtype, handle)
    if index.size != 1:
        Shape(index.shape).with_rank(0, "index")
    item = source.at(index.item())
    return unset_element(source, element_shape, source.iterate()) if item is None else item


@kernel("TensorListStack", gives_new=True)
def stack(
    handle: Tensor, element_shape: Array, *, element_dtype: DType[Any], num_elements: int
) -> Tensor:
    source = list_of(element_dtype, handle)
    if num_elements not in (-1, source.length):
        raise InvalidArgumentError(wrong_length(num_elements, source.length))
    return _stacked(source, source.elements(), element_shape)


@kernel("TensorListGather", gives_new=True)
def gather(
    handle: Tensor, indices: Array, element_shape: Array, *, element_dtype: DType[Any]
) -> Tensor:
    source = list_of(element_dtype, handle)
    return _stacked(source, list(map(source.at, indices.ravel().tolist())), element_shape)


@kernel("TensorListConcat")
def concat(
    handle: Tensor, *, element_dtype: DType[Any], element_shape: Shape
) -> tuple[Tensor, Array]:
    """This form ignores the first size that it states, and the list's own element shape."""
    source = list_of(element_dtype, handle)
    row = element_shape.with_rank_between(1, None, "an element")[1:]
    return _concatenated(source, row.prepend(None), [])


@kernel("TensorListConcatV2")
def concat_v2(
    handle: Tensor, element_shape: Array, leading_dims: Array, *, element_dtype: DType[Any]
) -> tuple[Tensor, Array]:
    source = list_of(element_dtype, handle)
    return _concatenated(source, _stated(source, element_shape), leading_dims.ravel().tolist())


def _concatenated(source: ListValue, shape: Shape, leading: Sequence[int]) -> tuple[Tensor, Array]:
    items, dtype = source.elements(), source.kind.dtype
    shapes = [each.with_rank_between(1, None, "an element") for each in (shape, *_shapes_of(items))]
    is_open = source.kind.shape.known_dims is None  # only then are the elements consulted
    may_differ = shape[0] is None or not is_open
    common = common_shape(UNKNOWN, [s[1:].prepend(None) if may_differ else s for s in shapes])
    row = _decided((common if is_open else shape)[1:])
    sizes = {each[0] for each in shapes[1:]} if is_open and shape[0] is None else {shape[0]}
    usual = sizes.pop() if len(sizes) == 1 else None
    for index, item in enumerate(items):
        if item is None:
            rows = leading[index] if index < len(leading) else usual
            if rows is None or rows < 0:
                raise InvalidArgumentError(
                    f"element {index} is not set, and leading_dims does not tell its first size"
                )
            items[index] = _zeros((rows, *row), dtype)
    lengths = np.fromiter(map(len, items), np.int64, len(items))
    return tensors.concatenate(items) if items else _zeros((0, *row), dtype), lengths
