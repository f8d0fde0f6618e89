"""What the checker knows of a tensor list, and the checks that all list ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs

from graphdsl.ops_defs.attributes import DERIVED, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import INDICES, VARIANT, DType
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Dim, Shape, ShapeError
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.types import HandleType, TensorType

LIST_DTYPE = Mistake(
    "GD760",
    "list-dtype",
    """An op's `element_dtype` is not the dtype that the list was made for.

    A list holds one dtype. Cast the element before it goes in or after it comes out.""",
)
LIST_SHAPE = Mistake(
    "GD761",
    "list-shape",
    """A tensor, or a shape that an op states, does not fit the shape of the list's elements.

    Reshape the tensor, or make the list with -1 for the sizes that vary. Only elements of one
    shape can be stacked.""",
)
LIST_LENGTH = Mistake(
    "GD762",
    "list-length",
    """A list is certain to be too short for a read or a write, or too full for a push.

    Every op gives a new list and leaves its input as it was, so check that this op takes the
    result of the last push. Otherwise reserve more elements.""",
)

# Sizes, or a lone -1 for any rank. Builders read the dtype off the list where an op takes one.
SHAPE_TYPE = Type(allowed=INDICES)
DERIVED_DTYPE = Type(DERIVED)
# Lists up to this length are followed element by element.
MAX_FOLLOWED_LENGTH = 32


@attrs.frozen
class ListType(HandleType):
    """A list, or each list of a batch.

    Attributes:
        shape: what each element must fit.
        is_as_stated: whether all that `shape` leaves open was left open when the list was made.
        limit: the length beyond which nothing can be pushed, if there is known to be one.
        items: the shape of each element of a short list.
        is_blank: whether it is sure that no element is set.
    """

    noun: ClassVar[str] = "a tensor list"

    dtype: DType[Any]
    shape: Shape = UNKNOWN
    is_as_stated: bool = False
    length: Dim = None
    limit: Dim = None
    items: tuple[Shape, ...] | None = None
    is_blank: bool = False

    def relax(self, other: Self) -> Self | None:
        if self.dtype is not other.dtype:
            return None
        return attrs.evolve(
            self,
            shape=self.shape.relax(other.shape),
            is_as_stated=self.is_as_stated and other.is_as_stated and self.shape == other.shape,
            length=self.length if self.length == other.length else None,
            limit=self.limit if self.limit == other.limit else None,
            items=self.items if self.items == other.items else None,
            is_blank=self.is_blank and other.is_blank,
        )

    def widened(self) -> Self:
        return attrs.evolve(self, length=None, limit=None, items=None, is_blank=False)

    def holding(self, items: Sequence[Shape]) -> Self:
        """The list with elements of these shapes."""
        followed = tuple(items) if len(items) <= MAX_FOLLOWED_LENGTH else None
        return attrs.evolve(self, length=len(items), items=followed, is_blank=not items)

    def of_length(self, length: Dim, shape: Shape = UNKNOWN) -> Self:
        """The list with so many elements, each of which has this shape."""
        if length is not None and length <= MAX_FOLLOWED_LENGTH:
            return self.holding([shape] * length)
        return attrs.evolve(self, length=length, items=None, is_blank=False)

    def item(self, index: Dim) -> Shape:
        """The shape of an element."""
        found = UNKNOWN if index is None or self.items is None else self.items[index]
        return self.shape.merge(found)

    def fitted(self, shape: Shape, what: str) -> Shape:
        """All that is known of an element which has this shape."""
        if not self.shape.is_compatible_with(shape):
            raise self.fault(LIST_SHAPE, shape_misfit(what, shape, self.shape))
        return self.shape.merge(shape)

    def expect_index(self, index: Dim) -> None:
        if index is not None and (index < 0 or (self.length is not None and index >= self.length)):
            raise self.fault(LIST_LENGTH, index_misfit(index, self.length))

    def fault(self, mistake: Mistake, message: str) -> Fault:
        return Fault(
            mistake, message, notes={self.origin: f"makes a list of {self.dtype}{self.shape}"}
        )

    def typed(self, shape: Shape = SCALAR) -> TensorType:
        """The type of one such list, or of a batch of them."""
        return TensorType(VARIANT, shape, handle=self)


def dtype_misfit(what: str, stated: DType[Any], held: DType[Any]) -> str:
    return f"element_dtype is {stated}, but {what} holds {held}"


def shape_misfit(what: str, found: Shape, wanted: Shape) -> str:
    return f"{what} is {found}, but the list's elements have shape {wanted}"


def index_misfit(index: int, length: Dim) -> str:
    return f"index {index} is outside {'any list' if length is None else f'a list of {length}'}"


def lists_in(c: RuleContext, name: str, label: str = "the list") -> ListType:
    """What each list of an input holds, which must be the op's `element_dtype`."""
    found = c.handle(name, ListType)
    dtype = c.declared("element_dtype", found and found.dtype)
    if found is None:
        return ListType(dtype, origin=c.site)
    if found.dtype is not dtype:
        raise found.fault(LIST_DTYPE, dtype_misfit(label, dtype, found.dtype))
    return found


def input_list(c: RuleContext) -> ListType:
    """The one list that an op works on."""
    c.expect_rank("input_handle", 0)
    return lists_in(c, "input_handle")


def stated_shape(c: RuleContext) -> Shape:
    """What is known of the shape that the input `element_shape` spells."""
    value = c.input("element_shape").value
    return c.shape_from("element_shape") if value is None else spelt_shape(value)


def spelt_shape(sizes: Array) -> Shape:
    """The shape that a tensor spells: -1 is an unknown size, and a scalar -1 an unknown rank."""
    entries = sizes.tolist()
    if entries == -1:
        return UNKNOWN
    if sizes.ndim != 1 or min(entries, default=0) < -1:
        raise ShapeError(
            f"element_shape must be a vector of sizes, or -1 for any shape, but is {entries!s:.80}"
        )
    return Shape([None if size == -1 else size for size in entries])
