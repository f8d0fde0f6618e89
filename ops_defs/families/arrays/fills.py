"""Ops that make a tensor from a few numbers."""

from __future__ import annotations

import math

import numpy as np

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    FLOATS,
    INDICES,
    INT8,
    INT32,
    INT64,
    NUMBERS,
    SIGNED,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    VARIANT,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partial_values import expect_sizes, lenient_entries
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, VECTOR, Dim, Shape, ShapeError, expect_count
from graphdsl.ops_defs.tensors import Tensor, scalar
from graphdsl.ops_defs.traits import Entrywise, Folds
from graphdsl.ops_defs.types import TensorType

_MAX_SIZE = np.iinfo(np.int64).max


@op(
    "Fill",
    inputs={"dims": "index_type", "value": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(), "index_type": INDEX_TYPE},
    traits=[Folds],
    builder="fill",
)
def fill(c: RuleContext) -> TensorType:
    """A tensor with the sizes `dims`, each of whose elements is the scalar `value`."""
    c.expect_rank("value", 0)
    sizes = lenient_entries(c, "dims")
    shape = UNKNOWN if sizes is None else Shape(expect_sizes(sizes, "dims"))
    return c.input("value").with_shape(shape)


@op(
    "Range",
    inputs={"start": "Tidx", "limit": "Tidx", "delta": "Tidx"},
    outputs={"output": "Tidx"},
    attrs={"Tidx": Type(INT32, allowed=(*SIGNED, *FLOATS, UINT16, UINT32, UINT64))},
    traits=[Folds],
    builder="range",
)
def range_(c: RuleContext) -> Shape:
    """The numbers from `start` up to `limit`, which is left out, in steps of `delta`."""
    c.expect_scalars("start", "limit")
    _expect_step(c.scalar("delta"))
    bounds = [each.value for each in c.inputs]
    return VECTOR if any(each is None for each in bounds) else Shape([range_size(*bounds)])


def _expect_step(delta: float | None) -> None:
    if delta == 0:
        raise InvalidArgumentError("delta cannot be 0")


def range_size(start: Tensor, limit: Tensor, delta: Tensor) -> int:
    first, last, step = scalar(start, "start"), scalar(limit, "limit"), scalar(delta, "delta")
    _expect_step(step)
    if not (first <= last if step > 0 else first >= last):
        raise InvalidArgumentError(f"steps of {step} never lead from {first} to {last}")
    if isinstance(step, int):
        steps = -((first - last) // step)
    else:
        with np.errstate(all="ignore"):
            steps = (limit - start) / delta
    if not float(steps) <= _MAX_SIZE:
        raise InvalidArgumentError(f"there are too many steps of {step} from {first} to {last}")
    size: int = math.ceil(steps)
    return size


@op(
    "ZerosLike",
    inputs={"x": "T"},
    outputs={"y": "T"},
    attrs={"T": Type()},
    traits=[Folds, Entrywise],
    builder="zeros_like",
)
def zeros_like(c: RuleContext) -> TensorType:
    """Zeros, `False`s or empty strings in the shape of `x`. For a list, a list of such tensors."""
    x = c.input("x")
    if x.dtype is VARIANT:
        return TensorType(VARIANT, c.expect_rank("x", 0), handle=x.handle and x.handle.widened())
    return _constant(x, 0)


def _constant(like: TensorType, value: int) -> TensorType:
    """Vectors of zeros and ones often serve as bounds, so their values are worth knowing."""
    dims = like.shape.known_dims
    if like.dtype.is_integer and dims is not None and math.prod(dims) <= MAX_FOLDED_SIZE:
        return TensorType.of(np.full(dims, value, like.dtype.numpy))
    return TensorType(like.dtype, like.shape)


@op(
    "OnesLike",
    inputs={"x": "T"},
    outputs={"y": "T"},
    attrs={"T": Type(allowed=(*NUMBERS, BOOL))},
    traits=[Folds, Entrywise],
    builder="ones_like",
)
def ones_like(c: RuleContext) -> TensorType:
    """Ones or `True`s in the shape of `x`."""
    return _constant(c.input("x"), 1)


@op(
    "OneHot",
    inputs={"indices": "TI", "depth": INT32, "on_value": "T", "off_value": "T"},
    outputs={"output": "T"},
    attrs={"axis": Int(-1), "T": Type(), "TI": Type(INT64, allowed=(UINT8, INT8, *INDICES))},
    traits=[Folds],
    builder="one_hot",
)
def one_hot(c: RuleContext) -> Shape:
    """For each index, `depth` values along a new `axis`: `on_value` there, else `off_value`.

    An index that is out of range has `off_value` throughout.
    """
    c.expect_scalars("on_value", "off_value")
    return one_hot_shape(c.shape("indices"), c.scalar("depth"), c.attrs["axis"])


def one_hot_shape(indices: Shape, depth: Dim, axis: int) -> Shape:
    expect_count(depth, "depth")
    if axis < -1 or (indices.rank is not None and axis > indices.rank):
        raise ShapeError(f"axis must be -1 or an axis of the result, but is {axis}")
    before, after = (indices, SCALAR) if axis == -1 else (indices[:axis], indices[axis:])
    return before + Shape([depth]) + after
