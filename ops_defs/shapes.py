"""Shapes of which any size, or even the rank, may be unknown."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypeAlias, overload

from graphdsl.ops_defs.errors import InvalidArgumentError

Dim: TypeAlias = int | None


class ShapeError(InvalidArgumentError):
    """Shapes that must agree do not. Type rules and kernels both let it pass to their caller."""


class Shape:
    """A partial shape. `dims` is None for an unknown rank, and holds None for an unknown size."""

    __slots__ = ("dims",)

    def __init__(self, dims: Iterable[Dim] | None) -> None:
        self.dims = None if dims is None else tuple(dims)

    @classmethod
    def of_rank(cls, rank: int | None) -> Shape:
        return UNKNOWN if rank is None else cls((None,) * rank)

    @property
    def rank(self) -> int | None:
        return None if self.dims is None else len(self.dims)

    @property
    def known_dims(self) -> tuple[int, ...] | None:
        """The sizes, if all of them are known."""
        if self.dims is None or None in self.dims:
            return None
        return self.dims  # type: ignore[return-value]

    @property
    def size(self) -> int | None:
        """The number of elements, if it is known."""
        if self.dims is not None and 0 in self.dims:
            return 0
        dims = self.known_dims
        return None if dims is None else math.prod(dims)

    def is_compatible_with(self, other: Shape) -> bool:
        """Whether one tensor could have both shapes."""
        if self.dims is None or other.dims is None:
            return True
        return len(self.dims) == len(other.dims) and all(
            a == b or a is None or b is None for a, b in zip(self.dims, other.dims, strict=True)
        )

    def admits(self, dims: tuple[int, ...]) -> bool:
        """Whether a tensor with these sizes has this shape."""
        return self.dims == dims or self.is_compatible_with(Shape(dims))

    def merge(self, other: Shape, what: str = "shapes") -> Shape:
        """All that either shape says about one tensor. `what` names the two in an error."""
        if self.dims is None:
            return other
        if other.dims is None or self.dims == other.dims:
            return self
        if not self.is_compatible_with(other):
            raise ShapeError(f"{what} must be equal, but are {self} and {other}")
        return Shape(b if a is None else a for a, b in zip(self.dims, other.dims, strict=True))

    def relax(self, other: Shape) -> Shape:
        """What is sure of a tensor that has either shape."""
        if self.dims is None or other.dims is None or len(self.dims) != len(other.dims):
            return UNKNOWN
        return Shape(a if a == b else None for a, b in zip(self.dims, other.dims, strict=True))

    def broadcast(self, other: Shape) -> Shape:
        if self.dims is None or other.dims is None:
            return UNKNOWN
        dims = []
        for a, b in zip_longest(reversed(self.dims), reversed(other.dims), fillvalue=1):
            if a != b and a not in (1, None) and b not in (1, None):
                raise ShapeError(f"shapes {self} and {other} cannot be broadcast together")
            dims.append(b if a == 1 or (a is None and b != 1) else a)
        return Shape(reversed(dims))

    def with_rank(self, rank: int, what: str = "the tensor") -> Shape:
        if self.dims is None:
            return Shape.of_rank(rank)
        if len(self.dims) != rank:
            raise ShapeError(f"{what} must have rank {rank}, but has shape {self}")
        return self

    def with_rank_between(self, least: int, most: int | None, what: str = "the tensor") -> Shape:
        if self.dims is not None and len(self.dims) < least:
            raise ShapeError(f"{what} must have rank {least} or more, but has shape {self}")
        if self.dims is not None and most is not None and len(self.dims) > most:
            raise ShapeError(f"{what} must have rank {most} or less, but has shape {self}")
        return self

    def prepend(self, dim: Dim) -> Shape:
        return self if self.dims is None else Shape((dim, *self.dims))

    def __add__(self, other: Shape) -> Shape:
        if self.dims is None or other.dims is None:
            return UNKNOWN
        return Shape(self.dims + other.dims)

    @overload
    def __getitem__(self, index: int) -> Dim: ...
    @overload
    def __getitem__(self, index: slice) -> Shape: ...
    def __getitem__(self, index: int | slice) -> Dim | Shape:
        if isinstance(index, slice):
            return self if self.dims is None else Shape(self.dims[index])
        if self.dims is None:
            return None
        return self.dims[normalize_axis(index, len(self.dims))]

    def __iter__(self) -> Iterator[Dim]:
        if self.dims is None:
            raise ShapeError("a shape of unknown rank has no sizes to list; use set_shape first")
        return iter(self.dims)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and self.dims == other.dims

    def __hash__(self) -> int:
        return hash(self.dims)

    def __repr__(self) -> str:
        if self.dims is None:
            return "[...]"
        return f"[{', '.join('?' if dim is None else str(dim) for dim in self.dims)}]"


ShapeLike: TypeAlias = Shape | Sequence[Dim] | None

UNKNOWN = Shape(None)
SCALAR = Shape(())
VECTOR = Shape((None,))


def as_shape(shape: ShapeLike) -> Shape:
    """A shape from what a user wrote: None or -1 is an unknown size, a bare None any rank."""
    if isinstance(shape, Shape):
        return shape
    if shape is None:
        return UNKNOWN
    try:
        dims = [None if dim is None or dim == -1 else operator.index(dim) for dim in shape]
    except TypeError:
        raise ShapeError(f"wanted a shape such as [None, 3], found {shape!r}") from None
    if any(dim is not None and dim < 0 for dim in dims):
        raise ShapeError(f"a size cannot be negative, but the shape is {dims}")
    return Shape(dims)


def merge_dims(a: Dim, b: Dim, what: str = "sizes") -> Dim:
    if a is not None and b is not None and a != b:
        raise ShapeError(f"{what} must be equal, but are {a} and {b}")
    return b if a is None else a


def sum_of_dims(sizes: Sequence[Dim]) -> Dim:
    return None if None in sizes else sum(filter(None, sizes))


def common_shape(shapes: Sequence[Shape], what: str = "values") -> Shape:
    """The one shape that all tensors of the list input `what` must have."""
    common = UNKNOWN
    for index, shape in enumerate(shapes):
        if shape != common:
            common = shape.merge(common, f"the shapes of {what}[{index}] and of those before it")
    return common


def expect_count(value: Dim, what: str) -> Dim:
    if value is not None and value < 0:
        raise InvalidArgumentError(f"{what} cannot be negative, but is {value}")
    return value


def normalize_axis(axis: int, rank: int, what: str = "axis") -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        raise ShapeError(f"{what} {axis} is out of range for rank {rank}")
    return axis % rank


def distinct_axes(axes: Sequence[int], rank: int) -> tuple[int, ...]:
    """The axes counted from the front, none of which may stand twice."""
    found = tuple([normalize_axis(axis, rank) for axis in axes])
    if len(set(found)) < len(found):
        raise ShapeError(f"the axes {list(axes)} name one axis twice, for rank {rank}")
    return found
