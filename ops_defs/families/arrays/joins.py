"""Ops that join tensors, take one apart, or make one larger."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.ops_defs.attributes import DERIVED, Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import INDICES, INT8, INT32, INT64
from graphdsl.ops_defs.families.arrays.partial_values import (
    expect_sizes,
    moved,
    sizes_from,
    vector_entries,
    with_dim,
)
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE, MAX_LIST_LENGTH
from graphdsl.ops_defs.shapes import (
    UNKNOWN,
    Dim,
    Shape,
    ShapeError,
    common_shape,
    merge_dims,
    normalize_axis,
    sum_of_dims,
)
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType


@op(
    "ConcatV2",
    inputs={"values": Repeated("N", "T"), "axis": "Tidx"},
    outputs={"output": "T"},
    attrs={"N": Int(minimum=2), "T": Type(), "Tidx": INDEX_TYPE},
    traits=[Folds],
    builder="concat",
)
def concat(c: RuleContext) -> list[TensorType]:
    """Joins tensors along an axis that they have. All their other sizes must be equal."""
    shapes = [each.shape for each in c.input_list("values")]
    return moved(c, "values", concatenated(shapes, c.scalar("axis")))


def concatenated(shapes: Sequence[Shape], axis: int | None) -> Shape:
    rank = next((shape.rank for shape in shapes if shape.rank is not None), None)
    if rank is None:
        return UNKNOWN
    if rank == 0:
        raise ShapeError("scalars have no axis to be joined along; stack them")
    shapes = [shape.with_rank(rank, f"values[{index}]") for index, shape in enumerate(shapes)]
    if axis is None and rank > 1:
        return Shape.of_rank(rank)
    axis = normalize_axis(axis or 0, rank)
    common = UNKNOWN
    for index, shape in enumerate(shapes):
        others = with_dim(shape, axis, None)
        if not common.is_compatible_with(others):
            raise ShapeError(
                f"values may differ only in axis {axis}, "
                f"but values[{index}] has shape {shape} and those before it {common}"
            )
        common = common.merge(others)
    return with_dim(common, axis, sum_of_dims([shape[axis] for shape in shapes]))


@op(
    "Pack",
    inputs={"values": Repeated("N", "T")},
    outputs={"output": "T"},
    attrs={"N": Int(minimum=1), "T": Type(), "axis": Int(0)},
    traits=[Folds],
    builder="stack",
    positional=("values", "axis"),
)
def stack(c: RuleContext) -> list[TensorType]:
    """Joins tensors of one shape along a new axis."""
    shape = common_shape([each.shape for each in c.inputs])
    if shape.rank is None:
        return moved(c, "values", UNKNOWN)
    axis = normalize_axis(c.attrs["axis"], shape.rank + 1)
    return moved(c, "values", shape[:axis] + Shape([len(c.inputs)]) + shape[axis:])


@op(
    "Unpack",
    inputs={"value": "T"},
    outputs={"output": Repeated("num", "T")},
    attrs={"num": Int(DERIVED, minimum=0), "T": Type(), "axis": Int(0)},
    traits=[Folds],
    builder="unstack",
    positional=("value", "num", "axis"),
)
def unstack(c: RuleContext) -> list[TensorType]:
    """The `num` slices of a tensor along an axis, each without that axis."""
    shape, axis = c.shape("value"), c.attrs["axis"]
    count = c.declared("num", shape[axis])
    if count > MAX_LIST_LENGTH:
        raise ShapeError(
            f"axis {axis} has {count:,} slices, but an op gives at most {MAX_LIST_LENGTH:,} "
            "tensors; index it, or make a dataset of it"
        )
    return moved(c, "value", *[unstacked(shape, count, axis)] * count)


def unstacked(shape: Shape, count: int, axis: int) -> Shape:
    if shape.rank is None:
        return UNKNOWN
    axis = normalize_axis(axis, shape.rank)
    merge_dims(count, shape[axis], f"num and the size of axis {axis}")
    return shape[:axis] + shape[axis + 1 :]


@op(
    "Split",
    inputs={"split_dim": INT32, "value": "T"},
    outputs={"output": Repeated("num_split", "T")},
    attrs={"num_split": Int(minimum=1), "T": Type()},
    traits=[Folds],
)
@op(
    "SplitV",
    inputs={"value": "T", "size_splits": "Tlen", "split_dim": INT32},
    outputs={"output": Repeated("num_split", "T")},
    attrs={
        "num_split": Int(DERIVED, minimum=1),
        "T": Type(),
        "Tlen": Type(INT64, allowed=(INT8, *INDICES)),
    },
    traits=[Folds],
    doc="Cuts a tensor along an axis into parts of these sizes, one of which may be -1.",
)
def split(c: RuleContext) -> list[TensorType]:
    """Cuts a tensor along an axis into `num_split` parts of one size."""
    shape, axis = c.expect_rank_between("value", 1), c.scalar("split_dim")
    total = None if axis is None else shape[axis]
    if c.has_input("size_splits"):
        given = vector_entries(c, "size_splits")
        count = c.declared("num_split", None if given is None else len(given))
        sizes = stated_parts([None] * count if given is None else given, count, total)
    else:
        sizes = equal_parts(c.attrs["num_split"], total)
    if axis is None or shape.rank is None:
        return moved(c, "value", *[Shape.of_rank(shape.rank)] * len(sizes))
    return moved(c, "value", *(with_dim(shape, axis % shape.rank, size) for size in sizes))


def equal_parts(count: int, total: Dim) -> list[Any]:
    if total is not None and total % count:
        raise ShapeError(f"an axis of size {total} cannot be cut into {count} equal parts")
    return [None if total is None else total // count] * count


def stated_parts(sizes: Sequence[Dim], count: int, total: Dim) -> list[Any]:
    merge_dims(count, len(sizes), "num_split and the length of size_splits")
    stated = expect_sizes([size for size in sizes if size != -1], "a part's size")
    if len(stated) < count - 1:
        raise ShapeError(f"only one size may be -1, but size_splits is {Shape(sizes)}")
    if not stated:
        raise ShapeError("the size of the only part cannot be -1")
    taken = sum_of_dims(stated)
    rest = None if total is None or taken is None else total - taken
    if rest is not None and (rest < 0 or (rest and len(stated) == count)):
        raise ShapeError(f"size_splits {Shape(sizes)} must add up to the axis's size, {total}")
    return [rest if size == -1 else size for size in sizes]


@op(
    "Tile",
    inputs={"input": "T", "multiples": "Tmultiples"},
    outputs={"output": "T"},
    attrs={"T": Type(), "Tmultiples": INDEX_TYPE},
    traits=[Folds],
    builder="tile",
)
def tile(c: RuleContext) -> list[TensorType]:
    """The whole tensor, repeated `multiples[i]` times along each axis `i`."""
    return moved(c, "input", tiled(c.shape("input"), sizes_from(c, "multiples")))


def tiled(shape: Shape, multiples: Shape) -> Shape:
    if multiples.dims is None:
        return Shape.of_rank(shape.rank)
    shape = shape.with_rank(len(multiples.dims), f"an input for the multiples {multiples}")
    return Shape(Shape([shape[axis], times]).size for axis, times in enumerate(multiples.dims))


_PAD_ATTRS = {"T": Type(), "Tpaddings": INDEX_TYPE}


@op(
    "Pad",
    inputs={"input": "T", "paddings": "Tpaddings"},
    outputs={"output": "T"},
    attrs=_PAD_ATTRS,
    traits=[Folds],
    doc="Adds `paddings[i, 0]` zeros before axis `i`, and `paddings[i, 1]` after it.",
)
@op(
    "PadV2",
    inputs={"input": "T", "paddings": "Tpaddings", "constant_values": "T"},
    outputs={"output": "T"},
    attrs=_PAD_ATTRS,
    traits=[Folds],
)
def pad(c: RuleContext) -> Shape:
    """Adds `paddings[i, 0]` copies of a scalar before axis `i`, and `paddings[i, 1]` after it."""
    c.expect_scalars("constant_values")
    return padded(c.shape("input"), c.shape("paddings"), c.entries("paddings"))


def padded(shape: Shape, paddings: Shape, amounts: Sequence[Dim] | None) -> Shape:
    if not paddings.is_compatible_with(wanted := Shape([shape.rank, 2])):
        raise ShapeError(f"paddings must have shape {wanted}, but has {paddings}")
    if amounts is None:
        rank = paddings.merge(wanted)[0]
        return UNKNOWN if rank is None or rank > MAX_FOLDED_SIZE else Shape.of_rank(rank)
    expect_sizes(amounts, "paddings")
    axes = range(len(amounts) // 2)
    return Shape(sum_of_dims([shape[axis], *amounts[2 * axis : 2 * axis + 2]]) for axis in axes)
