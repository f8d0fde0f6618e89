"""Ops that measure a tensor, or give its elements another shape."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from graphdsl.ops_defs.attributes import Int, IntList, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import INDICES, INT32
from graphdsl.ops_defs.families.arrays.partial_values import (
    integers,
    lenient_entries,
    moved,
    sizes_from,
    vector_entries,
)
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, VECTOR, Dim, Shape, ShapeError, normalize_axis
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType

INDEX_TYPE = Type(INT32, allowed=INDICES)


@op(
    "Shape",
    inputs={"input": "T"},
    outputs={"output": "out_type"},
    attrs={"T": Type(), "out_type": INDEX_TYPE},
    traits=[Folds],
    builder="shape",
)
@op(
    "ShapeN",
    inputs={"input": Repeated("N", "T")},
    outputs={"output": Repeated("N", "out_type")},
    attrs={"N": Int(minimum=1), "T": Type(), "out_type": INDEX_TYPE},
    traits=[Folds],
    builder="shape_n",
    doc="The sizes of each of several tensors, as vectors.",
)
def shape(c: RuleContext) -> list[Shape | TensorType]:
    """The sizes of a tensor, as a vector."""
    shapes = [each.shape.dims for each in c.inputs]
    dtype = c.attrs["out_type"]
    return [
        VECTOR if dims is None else integers(dtype, Shape([len(dims)]), dims) for dims in shapes
    ]


@op(
    "Size",
    inputs={"input": "T"},
    outputs={"output": "out_type"},
    attrs={"T": Type(), "out_type": INDEX_TYPE},
    traits=[Folds],
    builder="size",
)
def size(c: RuleContext) -> TensorType:
    """The number of elements in a tensor."""
    return integers(c.attrs["out_type"], SCALAR, [c.shape("input").size])


@op(
    "Rank",
    inputs={"input": "T"},
    outputs={"output": INT32},
    attrs={"T": Type()},
    traits=[Folds],
    builder="rank",
)
def rank(c: RuleContext) -> TensorType:
    """The number of axes that a tensor has."""
    return integers(INT32, SCALAR, [c.shape("input").rank])


@op(
    "Reshape",
    inputs={"tensor": "T", "shape": "Tshape"},
    outputs={"output": "T"},
    attrs={"T": Type(), "Tshape": INDEX_TYPE},
    traits=[Folds],
    builder="reshape",
)
def reshape(c: RuleContext) -> list[TensorType]:
    """The same elements in the same order, with another shape.

    One size may be -1, which stands for whatever makes the elements fit.
    """
    wanted = lenient_entries(c, "shape")
    return moved(c, "tensor", UNKNOWN if wanted is None else reshaped(c.shape("tensor"), wanted))


def reshaped(source: Shape, wanted: Sequence[Dim]) -> Shape:
    """The shape that `wanted` comes to for a tensor of shape `source`."""
    if wanted.count(-1) > 1 or any(size is not None and size < -1 for size in wanted):
        raise ShapeError(f"only one size may be -1 and none less, but the shape is {Shape(wanted)}")
    target = Shape(None if size == -1 else size for size in wanted)
    if source.dims is None:
        return target
    misfit = ShapeError(f"cannot reshape a tensor of shape {source} to {Shape(wanted)}")
    # Sizes of 0 are left out on both sides, so that -1 is decided for an empty tensor too.
    has, needs = (math.prod(filter(None, dims)) for dims in (source.dims, target.dims or ()))
    if None in source.dims and 0 not in source.dims:
        if target.size and target.size % has:
            raise misfit
        return target
    if (source.size == 0) != (0 in wanted):
        if target.size is not None:
            raise misfit
        if source.size == 0:
            return target if None in wanted else Shape(size or 0 for size in target.dims or ())
    if source.size == 0 and (-1 not in wanted or None in wanted or None in source.dims):
        return target
    open_sizes = (target.dims or ()).count(None)
    if has % needs or (not open_sizes and has != needs):
        raise misfit
    if open_sizes == 1 or has == needs:
        return Shape(has // needs if size is None else size for size in target.dims or ())
    return target


@op(
    "ExpandDims",
    inputs={"input": "T", "dim": "Tdim"},
    outputs={"output": "T"},
    attrs={"T": Type(), "Tdim": INDEX_TYPE},
    traits=[Folds],
)
def expand_dims(c: RuleContext) -> list[TensorType]:
    """The tensor with a new axis of size 1, which has position `dim` in the result."""
    source, dim = c.shape("input"), c.input("dim")
    expect_one_axis(dim.shape)
    if source.rank is None or dim.value is None:
        return moved(c, "input", Shape.of_rank(None if source.rank is None else source.rank + 1))
    axis = normalize_axis(dim.value.item(), source.rank + 1, "dim")
    return moved(c, "input", source[:axis] + Shape([1]) + source[axis:])


def expect_one_axis(dim: Shape) -> None:
    if dim.size not in (1, None):
        raise ShapeError(f"dim must hold one axis, but has shape {dim}")


@op(
    "Squeeze",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(), "squeeze_dims": IntList(())},
    traits=[Folds],
)
def squeeze(c: RuleContext) -> list[TensorType]:
    """The tensor without the axes in `squeeze_dims`, which must have size 1.

    If none are named, all axes of size 1 are dropped.
    """
    return moved(c, "input", squeezed(c.shape("input"), c.attrs["squeeze_dims"]))


def squeezed(source: Shape, axes: Sequence[int]) -> Shape:
    if source.dims is None or (not axes and None in source.dims):
        return UNKNOWN
    if not axes:
        return Shape(size for size in source.dims if size != 1)
    dropped = {normalize_axis(axis, len(source.dims)) for axis in axes}
    for axis in dropped:
        if source[axis] not in (1, None):
            raise ShapeError(
                f"axis {axis} must have size 1 to be dropped, but the shape is {source}"
            )
    return Shape(size for axis, size in enumerate(source.dims) if axis not in dropped)


@op(
    "Transpose",
    inputs={"x": "T", "perm": "Tperm"},
    outputs={"y": "T"},
    attrs={"T": Type(), "Tperm": INDEX_TYPE},
    traits=[Folds],
    builder="transpose",
)
def transpose(c: RuleContext) -> list[TensorType]:
    """The tensor with its axes in another order: axis `i` of the result is axis `perm[i]`."""
    source, perm = c.shape("x"), vector_entries(c, "perm")
    if perm is None:
        return moved(c, "x", Shape.of_rank(source.rank))
    axes = permutation(perm, source)
    return moved(c, "x", Shape(None if axis is None else source[axis] for axis in axes))


def permutation(perm: Sequence[Dim], source: Shape) -> list[Any]:
    """The axes counted from the front, each of which must stand there once."""
    if source.rank not in (None, len(perm)):
        raise ShapeError(f"perm must name each axis of shape {source}, but is {Shape(perm)}")
    axes = [None if axis is None else normalize_axis(axis, len(perm)) for axis in perm]
    known = [axis for axis in axes if axis is not None]
    if len(set(known)) < len(known):
        raise ShapeError(f"perm must name each axis once, but is {Shape(perm)}")
    return axes


@op(
    "BroadcastTo",
    inputs={"input": "T", "shape": "Tidx"},
    outputs={"output": "T"},
    attrs={"T": Type(), "Tidx": INDEX_TYPE},
    traits=[Folds],
    builder="broadcast_to",
)
def broadcast_to(c: RuleContext) -> list[TensorType]:
    """The tensor repeated along its axes of size 1, and along new first axes, to fill `shape`."""
    return moved(c, "input", broadcast(c.shape("input"), sizes_from(c, "shape")))


def broadcast(source: Shape, target: Shape) -> Shape:
    if source.dims is None or target.dims is None:
        return target
    fixed = Shape(None if size == 1 else size for size in source.dims)
    fixed = Shape.of_rank(max(len(target.dims) - len(source.dims), 0)) + fixed
    if not fixed.is_compatible_with(target):
        raise ShapeError(f"cannot broadcast a tensor of shape {source} to {target}")
    return fixed.merge(target)
