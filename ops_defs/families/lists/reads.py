"""Ops that read a list."""

from __future__ import annotations

from collections.abc import Iterable

from graphdsl.ops_defs.attributes import Int, ShapeAttr, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INDICES, INT32, INT64, VARIANT
from graphdsl.ops_defs.families.arrays.partial_values import integers
from graphdsl.ops_defs.families.lists.handles import (
    DERIVED_DTYPE,
    LIST_LENGTH,
    LIST_SHAPE,
    SHAPE_TYPE,
    ListType,
    input_list,
    shape_misfit,
    stated_shape,
)
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.types import TensorType


def common_shape(wanted: Shape, shapes: Iterable[Shape], what: str = "an element's shape") -> Shape:
    """The one shape that all these elements have, which must fit `wanted`."""
    for shape in shapes:
        if not wanted.is_compatible_with(shape):
            raise ShapeError(shape_misfit(what, shape, wanted))
        wanted = wanted.merge(shape)
    return wanted


def _common_shape(c: RuleContext, source: ListType, shapes: Iterable[Shape]) -> Shape:
    wanted = source.fitted(stated_shape(c), "element_shape")
    try:
        shape = common_shape(wanted, shapes)
    except ShapeError as error:
        raise source.fault(LIST_SHAPE, error.message) from None
    if source.is_blank:
        _expect_decided(c, source, shape)
    return shape


def wrong_length(wanted: int, found: int) -> str:
    return f"num_elements is {wanted}, but the list has {found}"


def open_shape(shape: Shape) -> str:
    return (
        f"no element that is set tells the rest of the shape {shape}; "
        "state all sizes in element_shape"
    )


def _expect_decided(c: RuleContext, source: ListType, shape: Shape) -> None:
    """With no element to go by, the stated shapes must tell all sizes."""
    is_stated = source.is_as_stated and c.input("element_shape").value is not None
    if is_stated and shape.known_dims is None:
        raise source.fault(LIST_SHAPE, open_shape(shape))


@op(
    "TensorListLength",
    inputs={"input_handle": VARIANT},
    outputs={"length": INT32},
    builder="lists.tensor_list_length",
)
def length(c: RuleContext) -> TensorType:
    """The number of elements in a list, whether they are set or not."""
    c.expect_rank("input_handle", 0)
    source = c.handle("input_handle", ListType)
    return integers(INT32, SCALAR, [None if source is None else source.length])


@op(
    "TensorListElementShape",
    inputs={"input_handle": VARIANT},
    outputs={"element_shape": "shape_type"},
    attrs={"shape_type": Type(allowed=INDICES)},
    builder="lists.tensor_list_element_shape",
)
def element_shape(c: RuleContext) -> Shape | TensorType:
    """The element shape that a list was made with: -1 is an open size, a scalar -1 any shape."""
    c.expect_rank("input_handle", 0)
    source = c.handle("input_handle", ListType)
    if source is None or (dims := source.shape.dims) is None:
        return UNKNOWN
    return integers(c.attrs["shape_type"], Shape([len(dims)]), dims)


@op(
    "TensorListGetItem",
    inputs={"input_handle": VARIANT, "index": INT32, "element_shape": "Tshape"},
    outputs={"item": "element_dtype"},
    attrs={"element_dtype": DERIVED_DTYPE, "Tshape": Type(INT32, allowed=INDICES)},
    builder="lists.tensor_list_get_item",
)
def get_item(c: RuleContext) -> Shape:
    """The element at `index`. If it is not set, it is zeros of `element_shape`.

    Sizes that this leaves open are taken from the elements that are set.
    """
    source, index = input_list(c), c.input("index").value
    if c.shape("index").size not in (1, None):
        c.expect_rank("index", 0)
    at = None if index is None else index.item()
    source.expect_index(at)
    return _common_shape(c, source, [source.item(at)])


@op(
    "TensorListStack",
    inputs={"input_handle": VARIANT, "element_shape": INT32},
    outputs={"tensor": "element_dtype"},
    attrs={"element_dtype": DERIVED_DTYPE, "num_elements": Int(-1)},
    builder="lists.tensor_list_stack",
)
def stack(c: RuleContext) -> Shape:
    """A tensor whose rows are the elements, which must have one shape. Unset ones are zeros.

    The list must have `num_elements` elements, unless that is -1.
    """
    source, stated = input_list(c), c.attrs["num_elements"]
    if stated < -1:
        raise Fault(LIST_LENGTH, f"num_elements must be a length or -1, but is {stated}")
    if stated != -1 and source.length not in (None, stated):
        raise source.fault(LIST_LENGTH, wrong_length(stated, source.length or 0))
    shape = _common_shape(c, source, source.items or ())
    return shape.prepend(source.length if stated == -1 else stated)


@op(
    "TensorListGather",
    inputs={"input_handle": VARIANT, "indices": INT32, "element_shape": INT32},
    outputs={"values": "element_dtype"},
    attrs={"element_dtype": DERIVED_DTYPE},
    builder="lists.tensor_list_gather",
)
def gather(c: RuleContext) -> Shape:
    """A tensor whose rows are the elements at `indices`. Unset ones are zeros."""
    source, indices = input_list(c), c.entries("indices") or ()
    for index in indices:
        source.expect_index(index)
    shape = _common_shape(c, source, map(source.item, indices))
    if (count := c.shape("indices").size) == 0:
        _expect_decided(c, source, shape)
    return shape.prepend(count)


@op(
    "TensorListConcat",
    inputs={"input_handle": VARIANT},
    outputs={"tensor": "element_dtype", "lengths": INT64},
    attrs={"element_dtype": DERIVED_DTYPE, "element_shape": ShapeAttr(UNKNOWN)},
    doc="The elements joined along their first axis, and how many rows each gave.",
)
@op(
    "TensorListConcatV2",
    inputs={"input_handle": VARIANT, "element_shape": "shape_type", "leading_dims": INT64},
    outputs={"tensor": "element_dtype", "lengths": INT64},
    attrs={"element_dtype": DERIVED_DTYPE, "shape_type": SHAPE_TYPE},
    builder="lists.tensor_list_concat",
)
def concat(c: RuleContext) -> list[Shape]:
    """The elements joined along their first axis, and how many rows each gave.

    An element `i` that is not set gives `leading_dims[i]` rows of zeros. Where `leading_dims` is
    too short for that, it gives as many as all the others.
    """
    source = input_list(c)
    stated = stated_shape(c) if c.has_input("element_shape") else c.attrs["element_shape"]
    shape = source.fitted(stated, "element_shape").with_rank_between(1, None, "an element")
    items = [each.with_rank_between(1, None, "an element") for each in source.items or ()]
    row = common_shape(shape[1:], [each[1:] for each in items], "the shape of an element's row")
    if source.is_blank and c.has_input("element_shape"):
        _expect_decided(c, source, row)
    sizes = [None] if source.items is None else [each[0] for each in items]
    total = None if None in sizes else sum(filter(None, sizes))
    return [row.prepend(total), Shape([source.length])]
