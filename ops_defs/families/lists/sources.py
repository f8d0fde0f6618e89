"""Ops that make a list."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INT32, INT64, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.lists.handles import (
    SHAPE_TYPE,
    ListType,
    index_misfit,
    stated_shape,
)
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.types import TensorType

_ATTRS = {"element_dtype": Type(), "shape_type": SHAPE_TYPE}


def _new_list(c: RuleContext) -> ListType:
    is_known = c.input("element_shape").value is not None
    return ListType(c.attrs["element_dtype"], stated_shape(c), is_known, origin=c.site)


def expect_length(length: Dim, what: str) -> None:
    if length is not None and length < 0:
        raise InvalidArgumentError(f"{what} cannot be negative, but is {length}")


@op(
    "EmptyTensorList",
    inputs={"element_shape": "shape_type", "max_num_elements": INT32},
    outputs={"handle": VARIANT},
    attrs=_ATTRS,
    builder="lists.empty_tensor_list",
)
def empty(c: RuleContext) -> TensorType:
    """An empty list, onto which `max_num_elements` tensors can be pushed, or any number for -1.

    In `element_shape`, -1 is a size that may vary, and a scalar -1 allows any shape.
    """
    limit = c.scalar("max_num_elements")
    limit = None if limit is None or limit < 0 else limit
    return attrs.evolve(_new_list(c), limit=limit).of_length(0).typed()


@op(
    "TensorListReserve",
    inputs={"element_shape": "shape_type", "num_elements": INT32},
    outputs={"handle": VARIANT},
    attrs=_ATTRS,
    builder="lists.tensor_list_reserve",
)
def reserve(c: RuleContext) -> TensorType:
    """A list of `num_elements` elements that are not set yet, and read as zeros."""
    expect_length(length := c.scalar("num_elements"), "num_elements")
    return attrs.evolve(_new_list(c).of_length(length), is_blank=True).typed()


@op(
    "TensorListFromTensor",
    inputs={"tensor": "element_dtype", "element_shape": "shape_type"},
    outputs={"output_handle": VARIANT},
    attrs=_ATTRS,
    builder="lists.tensor_list_from_tensor",
)
def from_tensor(c: RuleContext) -> TensorType:
    """A list of the rows of a tensor."""
    made, rows = _new_list(c), c.expect_rank_between("tensor", 1)
    return made.of_length(rows[0], made.fitted(rows[1:], "the shape of a row")).typed()


@op(
    "TensorListSplit",
    inputs={"tensor": "element_dtype", "element_shape": "shape_type", "lengths": INT64},
    outputs={"output_handle": VARIANT},
    attrs=_ATTRS,
    builder="lists.tensor_list_split",
)
def split(c: RuleContext) -> TensorType:
    """A list whose element `i` is the next `lengths[i]` rows of a tensor."""
    made, rows = _new_list(c), c.expect_rank_between("tensor", 1)
    count = c.expect_rank("lengths", 1)[0]
    part = made.fitted(rows[1:].prepend(None), "the shape of a part")
    made.shape.with_rank_between(1, None, "an element")
    if (lengths := c.entries("lengths")) is None:
        return made.of_length(count, part).typed()
    expect_parts(lengths, rows[0])
    if made.shape[0] is not None:  # nothing holds the parts to this size
        return made.of_length(count).typed()
    return made.holding([part[1:].prepend(length) for length in lengths]).typed()


def expect_parts(lengths: Sequence[Dim], rows: Dim) -> None:
    known = [length for length in lengths if length is not None]
    expect_length(min(known, default=0), "a length")
    if rows is not None and len(known) == len(lengths) and sum(known) != rows:
        raise ShapeError(f"the lengths add up to {sum(known)}, but the tensor has {rows} rows")


@op(
    "TensorListScatter",
    inputs={"tensor": "element_dtype", "indices": INT32, "element_shape": "shape_type"},
    outputs={"output_handle": VARIANT},
    attrs=_ATTRS,
    doc="A list with row `i` of a tensor at `indices[i]`, just long enough for those.",
)
@op(
    "TensorListScatterV2",
    inputs={
        "tensor": "element_dtype",
        "indices": INT32,
        "element_shape": "shape_type",
        "num_elements": INT32,
    },
    outputs={"output_handle": VARIANT},
    attrs=_ATTRS,
    builder="lists.tensor_list_scatter",
)
def scatter(c: RuleContext) -> TensorType:
    """A list with row `i` of a tensor at `indices[i]`; its other elements are not set.

    It has `num_elements` elements, or for -1 just as many as the indices need.
    """
    made = _new_list(c)
    indices = scattered_indices(c, made)
    stated = c.scalar("num_elements") if c.has_input("num_elements") else -1
    if stated is None or (indices is None and stated == -1):
        return made.typed()
    return made.of_length(scattered_length(indices or [], stated)).typed()


def scattered_indices(c: RuleContext, target: ListType) -> list[int] | None:
    """The indices, if they are known, once the rows of `tensor` fit them and the list."""
    rows, indices = c.expect_rank_between("tensor", 1), c.input("indices")
    target.fitted(rows[1:], "the shape of a row")
    expect_row_for_each(indices.shape, rows)
    return None if indices.value is None else indices.value.ravel().tolist()


def expect_row_for_each(indices: Shape, rows: Shape) -> None:
    merge_dims(indices.size, rows[0], "the numbers of indices and of rows")


def scattered_length(indices: Sequence[int], stated: int = -1) -> int:
    """The length of a list that has elements at these indices."""
    if stated < -1:
        raise InvalidArgumentError(f"num_elements must be a length or -1, but is {stated}")
    first, last = min(indices, default=0), max(indices, default=-1)
    if first < 0:
        raise InvalidArgumentError(index_misfit(first, None))
    if 0 <= stated <= last:
        raise InvalidArgumentError(index_misfit(last, stated))
    return max(last + 1, stated)
