"""Ops that take a regular part of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL, INDICES, INT16, NUMBERS, STRING
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partial_values import moved, vector_entries
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.ir import Attrs
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeError, distinct_axes
from graphdsl.ops_defs.traits import Folds, Moves
from graphdsl.ops_defs.types import TensorType


@op(
    "Slice",
    inputs={"input": "T", "begin": "Index", "size": "Index"},
    outputs={"output": "T"},
    attrs={"T": Type(), "Index": Type(allowed=INDICES)},
    traits=[Folds, Moves],
    builder="slice",
)
def slice_(c: RuleContext) -> list[TensorType]:
    """The part that starts at `begin` and has the sizes `size`, in which -1 takes the rest."""
    shape, begin, size = c.shape("input"), vector_entries(c, "begin"), vector_entries(c, "size")
    rank = next((len(each) for each in (shape.dims, begin, size) if each is not None), None)
    if rank is None:
        return moved(c, "input", UNKNOWN)
    begin, size = ((None,) * rank if each is None else each for each in (begin, size))
    return moved(c, "input", Shape(slice_sizes(shape, begin, size)))


def slice_sizes(shape: Shape, begin: Sequence[Dim], size: Sequence[Dim]) -> list[Any]:
    """The sizes of the part, which must lie inside the tensor."""
    if len(begin) != len(size) or shape.rank not in (None, len(begin)):
        raise ShapeError(
            f"begin and size need one entry for each axis of shape {shape}, "
            f"but are {Shape(begin)} and {Shape(size)}"
        )
    sizes = []
    for axis, (start, count) in enumerate(zip(begin, size, strict=True)):
        total, least_end = shape[axis], (start or 0) + max(count or 0, 0)
        if (start or 0) < 0 or (count or 0) < -1 or (total is not None and least_end > total):
            raise ShapeError(
                f"the part at {Shape(begin)} of size {Shape(size)} lies outside shape {shape}"
            )
        rest = None if total is None or start is None else total - start
        sizes.append(rest if count == -1 else count)
    return sizes


class Role(Enum):
    """What one position of a strided slice's `begin`, `end` and `strides` stands for."""

    RANGE = auto()
    INDEX = auto()
    NEW_AXIS = auto()
    ELLIPSIS = auto()


class Masks(NamedTuple):
    """The attrs of a strided slice. Bit `i` of each is about position `i`."""

    begin_mask: int
    end_mask: int
    ellipsis_mask: int
    new_axis_mask: int
    shrink_axis_mask: int

    @classmethod
    def of(cls, attrs: Attrs) -> Masks:
        return cls(*[attrs[name] for name in cls._fields])


class Position(NamedTuple):
    role: Role
    at: int = -1  # in `begin`, `end` and `strides`; -1 for a whole axis that none of them names
    has_begin: bool = False
    has_end: bool = False


@lru_cache(maxsize=1024)
def positions(count: int, masks: Masks, rank: int | None) -> tuple[Position, ...]:
    """What to do at each axis, with the ellipsis spelt out if the rank is known."""
    if masks.ellipsis_mask.bit_count() > 1:
        raise InvalidArgumentError("an index can hold only one ellipsis")
    stated = [_position(at, masks) for at in range(count)]
    if rank is None:
        return tuple(stated)
    roles = [each.role for each in stated]
    used = roles.count(Role.RANGE) + roles.count(Role.INDEX)
    if used > rank:
        raise ShapeError(f"the index is for {used} axes, but the tensor has rank {rank}")
    gap = roles.index(Role.ELLIPSIS) if Role.ELLIPSIS in roles else count
    return (*stated[:gap], *[Position(Role.RANGE)] * (rank - used), *stated[gap + 1 :])


def _position(at: int, masks: Masks) -> Position:
    open_begin, open_end, is_ellipsis, is_new, is_index = (mask >> at & 1 for mask in masks)
    if is_ellipsis or is_new:
        return Position(Role.ELLIPSIS if is_ellipsis else Role.NEW_AXIS, at)
    if is_index:
        return Position(Role.INDEX, at, has_begin=True)
    return Position(Role.RANGE, at, not open_begin, not open_end)


def expect_stride(position: Position, stride: Dim) -> None:
    if stride is not None and (stride == 0 or (stride < 0 and position.role is Role.INDEX)):
        raise InvalidArgumentError(f"strides[{position.at}] cannot be {stride}")


def _expect_index(index: Dim, size: Dim, axis: int) -> None:
    if size == 0 or (index is not None and size is not None and not -size <= index < size):
        shown = "any index" if index is None else f"index {index}"
        raise ShapeError(f"{shown} is out of range for axis {axis}, which has size {size}")


def common_length(*bounds: Sequence[Dim]) -> int:
    if len({len(each) for each in bounds}) > 1:
        lengths = [len(each) for each in bounds]
        raise ShapeError(f"begin, end and strides must have one length, but have {lengths}")
    return len(bounds[0])


@op(
    "StridedSlice",
    inputs={"input": "T", "begin": "Index", "end": "Index", "strides": "Index"},
    outputs={"output": "T"},
    attrs={
        "T": Type(),
        "Index": Type(allowed=(*INDICES, INT16)),
        **{name: Int(0) for name in Masks._fields},
    },
    traits=[Folds, Moves],
    builder="strided_slice",
)
def strided_slice(c: RuleContext) -> list[TensorType]:
    """What `input[begin[0]:end[0]:strides[0], ...]` is in Python. Indexing an operand builds it.

    Bit `i` of a mask changes position `i`: `begin_mask` and `end_mask` leave that bound out,
    `shrink_axis_mask` takes the one index `begin[i]`, `new_axis_mask` stands for `None`, and
    `ellipsis_mask` for `...`.
    """
    bounds = [vector_entries(c, name) for name in ("begin", "end", "strides")]
    if not (known := [each for each in bounds if each is not None]):
        return moved(c, "input", UNKNOWN)
    count = common_length(*known)
    begin, end, strides = ((None,) * count if each is None else each for each in bounds)
    masks = Masks.of(c.attrs)
    return moved(c, "input", strided_shape(c.shape("input"), begin, end, strides, masks))


def strided_shape(
    shape: Shape, begin: Sequence[Dim], end: Sequence[Dim], strides: Sequence[Dim], masks: Masks
) -> Shape:
    dims: list[Dim] = []
    axis = 0
    for position in positions(len(begin), masks, shape.rank):
        role, at, has_begin, has_end = position
        if role in (Role.NEW_AXIS, Role.ELLIPSIS):
            dims.append(1)
            continue
        size, stride = shape[axis], 1 if at < 0 else strides[at]
        expect_stride(position, stride)
        start, stop = begin[at] if has_begin else None, end[at] if has_end else None
        if role is Role.INDEX:
            _expect_index(start, size, axis)
        elif (
            size is None
            or stride is None
            or (start is None) == has_begin
            or (stop is None) == has_end
        ):
            dims.append(0 if size == 0 else None)
        else:
            dims.append(len(range(size)[start:stop:stride]))
        axis += 1
    return UNKNOWN if shape.rank is None else Shape(dims)


@op(
    "ReverseV2",
    inputs={"tensor": "T", "axis": "Tidx"},
    outputs={"output": "T"},
    attrs={"Tidx": INDEX_TYPE, "T": Type(allowed=(*NUMBERS, BOOL, STRING))},
    traits=[Folds, Moves],
    builder="reverse",
)
def reverse(c: RuleContext) -> list[TensorType]:
    """The tensor with its elements in the opposite order along each axis in the vector `axis`."""
    shape, axes = c.shape("tensor"), vector_entries(c, "axis")
    if shape.rank is not None and axes is not None:
        distinct_axes([axis for axis in axes if axis is not None], shape.rank)
    return moved(c, "tensor", shape)
