"""Ops that fold or scan a tensor along some of its axes."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    INDICES,
    INT16,
    INT32,
    INT64,
    NUMBERS,
    QUANTIZED,
    REALS,
    UINT16,
    DTypes,
)
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.shapes import (
    SCALAR,
    UNKNOWN,
    Shape,
    ShapeError,
    distinct_axes,
    normalize_axis,
)
from graphdsl.ops_defs.traits import Folds

Axes = tuple[int, ...]

# Before this GraphDef version, the axes of a reduction could have any rank.
_VECTOR_AXES_SINCE = 21


# The dtypes of each op, and what it gives. An op on bools has no attr `T`.
_REDUCTIONS: dict[str, tuple[DTypes | None, str]] = {
    "Sum": (NUMBERS + QUANTIZED, "The sum"),
    "Prod": (NUMBERS + QUANTIZED, "The product"),
    "Max": (REALS + QUANTIZED, "The greatest entry"),
    "Min": (REALS + QUANTIZED, "The least entry"),
    "Mean": (NUMBERS + QUANTIZED, "The mean, for integers rounded towards zero,"),
    "All": (None, "Whether every entry holds"),
    "Any": (None, "Whether some entry holds"),
}


def reduced_shape(shape: Shape, axes: Sequence[int | None] | None, keep_dims: bool) -> Shape:
    """What is left of a shape, for axes of which any, or even the number, may be unknown."""
    if shape.dims is None:
        return UNKNOWN
    rank = len(shape.dims)
    known = distinct_axes([axis for axis in axes or () if axis is not None], rank)
    is_exact = axes is not None and len(known) == len(axes)
    if keep_dims:
        return Shape(
            1 if axis in known or dim == 1 else dim if is_exact else None
            for axis, dim in enumerate(shape.dims)
        )
    if is_exact:
        return Shape(dim for axis, dim in enumerate(shape.dims) if axis not in known)
    if axes is None:
        return UNKNOWN if rank else SCALAR
    if len(axes) > rank:
        raise ShapeError(f"cannot reduce {len(axes)} axes of a tensor with shape {shape}")
    return Shape.of_rank(rank - len(axes))


def reduction(c: RuleContext) -> Shape:
    if c.producer >= _VECTOR_AXES_SINCE:
        c.expect_rank_between("reduction_indices", 0, 1)
    return reduced_shape(c.shape("input"), c.entries("reduction_indices"), c.attrs["keep_dims"])


for _name, (_dtypes, _result) in _REDUCTIONS.items():
    op(
        _name,
        inputs={"input": "T" if _dtypes else BOOL, "reduction_indices": "Tidx"},
        outputs={"output": "T" if _dtypes else BOOL},
        attrs={"keep_dims": Bool(False), "Tidx": INDEX_TYPE}
        | ({"T": Type(allowed=_dtypes)} if _dtypes else {}),
        traits=[Folds],
        doc=f"{_result} along these axes, which `keep_dims` leaves in place with size 1.",
    )(reduction)


_ORDERED = Type(allowed=(*REALS, *QUANTIZED, BOOL))


@op(
    "ArgMax",
    inputs={"input": "T", "dimension": "Tidx"},
    outputs={"output": "output_type"},
    attrs={
        "T": _ORDERED,
        "Tidx": Type(INT32, allowed=(INT16, *INDICES)),
        "output_type": Type(INT64, allowed=(INT16, UINT16, *INDICES)),
    },
    traits=[Folds],
    doc="The first index of the greatest entry along one axis.",
)
@op(
    "ArgMin",
    inputs={"input": "T", "dimension": "Tidx"},
    outputs={"output": "output_type"},
    attrs={"T": _ORDERED, "Tidx": INDEX_TYPE, "output_type": Type(INT64, allowed=INDICES)},
    traits=[Folds],
    doc="The first index of the least entry along one axis.",
)
def arg_extreme(c: RuleContext) -> Shape:
    shape, axis = c.expect_rank_between("input", 1), c.scalar("dimension")
    if axis is not None:
        expect_entries(shape, axis)
    return reduced_shape(shape, [axis], keep_dims=False)


def expect_entries(shape: Shape, axis: int) -> None:
    if shape[axis] == 0:
        raise ShapeError(f"axis {axis} of shape {shape} is empty, so it has no extreme entry")


def scan(c: RuleContext) -> Shape:
    shape, axis = c.expect_rank_between("x", 1), c.scalar("axis")
    if axis is not None and shape.rank is not None:
        normalize_axis(axis, shape.rank)
    return shape


for _name, _result in (("Cumsum", "sums"), ("Cumprod", "products")):
    op(
        _name,
        inputs={"x": "T", "axis": "Tidx"},
        outputs={"out": "T"},
        attrs={
            "exclusive": Bool(False),
            "reverse": Bool(False),
            "T": Type(allowed=NUMBERS + QUANTIZED),
            "Tidx": INDEX_TYPE,
        },
        traits=[Folds],
        doc=f"The running {_result} along one axis. `exclusive` leaves each entry out of its own "
        "result, and `reverse` starts at the end.",
    )(scan)
