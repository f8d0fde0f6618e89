"""Ops that give a changed list. The list that they take stays as it was."""

from __future__ import annotations

import attrs

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INT32, VARIANT
from graphdsl.ops_defs.families.lists.handles import (
    DERIVED_DTYPE,
    LIST_LENGTH,
    LIST_SHAPE,
    ListType,
    input_list,
    lists_in,
)
from graphdsl.ops_defs.families.lists.sources import (
    expect_length,
    scattered_indices,
    scattered_length,
)
from graphdsl.ops_defs.shapes import SCALAR, Dim, Shape, merge_dims
from graphdsl.ops_defs.types import TensorType

NOTHING_TO_POP = "cannot pop from an empty list"


def full_list(limit: int) -> str:
    return f"cannot push onto a list that is full: max_num_elements is {limit}"


def unequal_shapes(index: int, a: Shape, b: Shape) -> str:
    return f"the element shapes differ at index {index}: input_a has {a} and input_b has {b}"


def _pushed(target: ListType, shape: Shape) -> ListType:
    if target.items is not None:
        return target.holding([*target.items, shape])
    return target.of_length(None if target.length is None else target.length + 1)


@op(
    "TensorListPushBack",
    inputs={"input_handle": VARIANT, "tensor": "element_dtype"},
    outputs={"output_handle": VARIANT},
    attrs={"element_dtype": Type()},
    builder="lists.tensor_list_push_back",
)
def push_back(c: RuleContext) -> TensorType:
    """The list with one more element at its end."""
    target = input_list(c)
    if target.limit is not None and (target.length or 0) >= target.limit:
        raise target.fault(LIST_LENGTH, full_list(target.limit))
    return _pushed(target, target.fitted(c.shape("tensor"), "the tensor's shape")).typed()


@op(
    "TensorListPushBackBatch",
    inputs={"input_handles": VARIANT, "tensor": "element_dtype"},
    outputs={"output_handles": VARIANT},
    attrs={"element_dtype": Type()},
    builder="lists.tensor_list_push_back_batch",
)
def push_back_batch(c: RuleContext) -> TensorType:
    """A vector of lists, with row `i` of a tensor pushed onto list `i`."""
    batch, rows = c.expect_rank("input_handles", 1), c.expect_rank_between("tensor", 1)
    count = merge_dims(batch[0], rows[0], "the numbers of lists and of rows")
    target = lists_in(c, "input_handles", "the list at index 0")
    return _pushed(target, target.fitted(rows[1:], "the shape of a row")).typed(Shape([count]))


@op(
    "TensorListPopBack",
    inputs={"input_handle": VARIANT, "element_shape": INT32},
    outputs={"output_handle": VARIANT, "tensor": "element_dtype"},
    attrs={"element_dtype": DERIVED_DTYPE},
    builder="lists.tensor_list_pop_back",
)
def pop_back(c: RuleContext) -> list[Shape | TensorType]:
    """The list without its last element, and that element.

    If it is not set, it is zeros of `element_shape`.
    """
    source = input_list(c)
    if source.length == 0:
        raise source.fault(LIST_LENGTH, NOTHING_TO_POP)
    rest = _resized(source, None if source.length is None else source.length - 1)
    return [rest.typed(), source.item(-1)]


def _resized(source: ListType, length: Dim) -> ListType:
    result = source.of_length(length)
    if source.items is not None and result.items is not None:
        result = result.holding(source.items[:length] + result.items[len(source.items) :])
    return attrs.evolve(result, is_blank=source.is_blank or length == 0)


@op(
    "TensorListResize",
    inputs={"input_handle": VARIANT, "size": INT32},
    outputs={"output_handle": VARIANT},
    builder="lists.tensor_list_resize",
)
def resize(c: RuleContext) -> Shape | TensorType:
    """The list cut to `size` elements, or filled up with ones that are not set."""
    c.expect_rank("input_handle", 0)
    expect_length(size := c.scalar("size"), "size")
    source = c.handle("input_handle", ListType)
    return SCALAR if source is None else _resized(source, size).typed()


@op(
    "TensorListSetItem",
    inputs={"input_handle": VARIANT, "index": INT32, "item": "element_dtype"},
    outputs={"output_handle": VARIANT},
    attrs={"element_dtype": Type(), "resize_if_index_out_of_bounds": Bool(False)},
    builder="lists.tensor_list_set_item",
)
def set_item(c: RuleContext) -> TensorType:
    """The list with another element at `index`. It grows to reach that only if it is told to."""
    target, index = input_list(c), c.scalar("index")
    shape = target.fitted(c.shape("item"), "the item's shape")
    if c.attrs["resize_if_index_out_of_bounds"]:
        target = _grown(target, None if index is None else index + 1)
    target.expect_index(index)
    if index is None or target.items is None:
        return target.of_length(target.length).typed()
    return target.holding([*target.items[:index], shape, *target.items[index + 1 :]]).typed()


def _grown(target: ListType, least: Dim) -> ListType:
    is_known = least is not None and target.length is not None
    return _resized(target, max(least or 0, target.length or 0) if is_known else None)


@op(
    "TensorListScatterIntoExistingList",
    inputs={"input_handle": VARIANT, "tensor": "element_dtype", "indices": INT32},
    outputs={"output_handle": VARIANT},
    attrs={"element_dtype": Type()},
    builder="lists.tensor_list_scatter_into_existing_list",
)
def scatter_into(c: RuleContext) -> TensorType:
    """The list with row `i` of a tensor at `indices[i]`. It grows to reach those."""
    target = input_list(c)
    c.expect_rank("indices", 1)
    indices = scattered_indices(c, target)
    grown = _grown(target, None if indices is None else scattered_length(indices))
    return grown.of_length(grown.length).typed()


@op(
    "TensorListConcatLists",
    inputs={"input_a": VARIANT, "input_b": VARIANT},
    outputs={"output": VARIANT},
    attrs={"element_dtype": DERIVED_DTYPE},
    builder="lists.tensor_list_concat_lists",
)
def concat_lists(c: RuleContext) -> TensorType:
    """Each list of `input_a`, followed by the elements of the one at its index in `input_b`.

    The two must have been made with the very same element shape.
    """
    batch = c.shape("input_a").merge(c.shape("input_b"), "the shapes of input_a and input_b")
    if known := c.handle("input_a", ListType) or c.handle("input_b", ListType):
        c.declared("element_dtype", known.dtype)
    a, b = (lists_in(c, name, f"{name} at index 0") for name in ("input_a", "input_b"))
    are_stated = a.is_as_stated and b.is_as_stated
    if not a.shape.is_compatible_with(b.shape) or (are_stated and a.shape != b.shape):
        raise a.fault(LIST_SHAPE, unequal_shapes(0, a.shape, b.shape))
    joined = attrs.evolve(a, shape=a.shape.merge(b.shape))
    if a.items is not None and b.items is not None:
        return joined.holding(a.items + b.items).typed(batch)
    length = None if a.length is None or b.length is None else a.length + b.length
    return joined.of_length(length).typed(batch)
