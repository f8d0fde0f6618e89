"""Ops that find the distinct values or slices of a tensor, or drop those of another."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INDICES, INT64
from graphdsl.ops_defs.families.arrays.partial_values import vector_entries, with_dim
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.shapes import VECTOR, Dim, Shape, ShapeError, normalize_axis
from graphdsl.ops_defs.traits import Folds

_ATTRS = {"T": Type(), "out_idx": INDEX_TYPE}
_AXIS_ATTRS = {**_ATTRS, "Taxis": Type(INT64, allowed=INDICES)}


@op(
    "Unique",
    inputs={"x": "T"},
    outputs={"y": "T", "idx": "out_idx"},
    attrs=_ATTRS,
    traits=[Folds],
    builder="unique",
    doc="The distinct values `y` of a vector as they first appear, and `idx` with `y[idx] == x`.",
)
@op(
    "UniqueWithCounts",
    inputs={"x": "T"},
    outputs={"y": "T", "idx": "out_idx", "count": "out_idx"},
    attrs=_ATTRS,
    traits=[Folds],
    builder="unique_with_counts",
    doc="What `unique` gives, and how often each distinct value occurs.",
)
@op(
    "UniqueWithCountsV2",
    inputs={"x": "T", "axis": "Taxis"},
    outputs={"y": "T", "idx": "out_idx", "count": "out_idx"},
    attrs=_AXIS_ATTRS,
    traits=[Folds],
    builder="unique_slices_with_counts",
    doc="What `unique_slices` gives, and how often each distinct slice occurs.",
)
@op(
    "UniqueV2",
    inputs={"x": "T", "axis": "Taxis"},
    outputs={"y": "T", "idx": "out_idx"},
    attrs=_AXIS_ATTRS,
    traits=[Folds],
    builder="unique_slices",
)
def unique_slices(c: RuleContext) -> list[Shape]:
    """The distinct slices `y` of `x` as they first appear, and for each slice its index in `y`.

    `axis` is a vector with one axis, or with none if `x` is a vector.
    """
    axes = vector_entries(c, "axis") if c.has_input("axis") else ()
    x = c.expect_rank("x", 1) if axes == () else c.expect_rank_between("x", 1)
    axis = None if axes is None else unique_axis(x, axes)
    y, size = (Shape.of_rank(x.rank), None) if axis is None else (with_dim(x, axis, None), x[axis])
    return [y, Shape([size]), VECTOR][: len(c.output_dtypes)]


def unique_axis(x: Shape, axes: Sequence[Dim]) -> int | None:
    """The axis along which the slices lie, counted from the front, if it is known."""
    if len(axes) > 1:
        raise ShapeError(f"axis may hold one axis at most, but holds {len(axes)}")
    axis, rank = (axes[0], x.rank) if axes else (0, x.with_rank(1, "x").rank)
    return None if axis is None or rank is None else normalize_axis(axis, rank)


@op(
    "ListDiff",
    inputs={"x": "T", "y": "T"},
    outputs={"out": "T", "idx": "out_idx"},
    attrs=_ATTRS,
    traits=[Folds],
    builder="list_diff",
)
def list_diff(c: RuleContext) -> list[Shape]:
    """The entries of the vector `x` that the vector `y` lacks, in order, and their indices."""
    c.expect_rank("x", 1)
    c.expect_rank("y", 1)
    return [VECTOR, VECTOR]
