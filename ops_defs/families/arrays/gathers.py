"""Ops that pick elements by index."""

from __future__ import annotations

import numpy as np

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Int, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INDICES, INT16
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.families.arrays.partial_values import moved
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import UNKNOWN, Shape, ShapeError, normalize_axis
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType

_ANY_INDEX = Type(allowed=(*INDICES, INT16))
_POLICIES = (b"", b"DEFAULT", b"ERROR", b"IGNORE")


@op(
    "Gather",
    inputs={"params": "Tparams", "indices": "Tindices"},
    outputs={"output": "Tparams"},
    attrs={"validate_indices": Bool(True), "Tparams": Type(), "Tindices": Type(allowed=INDICES)},
    traits=[Folds],
    doc="The rows of `params` at `indices`.",
)
@op(
    "GatherV2",
    inputs={"params": "Tparams", "indices": "Tindices", "axis": "Taxis"},
    outputs={"output": "Tparams"},
    attrs={
        "batch_dims": Int(0),
        "Tparams": Type(),
        "Tindices": _ANY_INDEX,
        "Taxis": Type(allowed=INDICES),
    },
    traits=[Folds],
    builder="gather",
)
def gather(c: RuleContext) -> list[TensorType]:
    """The slices of `params` at `indices` along an axis. A negative index is out of range.

    Both tensors share their first `batch_dims` axes, along which each has indices of its own.
    """
    params, indices = c.expect_rank_between("params", 1), c.input("indices")
    axis = c.scalar("axis") if c.has_input("axis") else 0
    batch_dims = c.attrs.get("batch_dims", 0)
    if params.rank is None or indices.shape.rank is None:
        if params.rank is not None and axis is not None:
            normalize_axis(axis, params.rank)
        return moved(c, "params", UNKNOWN)
    batch_dims = batch_rank(batch_dims, indices.shape.rank)
    if axis is None:
        return moved(c, "params", Shape.of_rank(params.rank + indices.shape.rank - 1 - batch_dims))
    axis = normalize_axis(axis, params.rank)
    shape = gathered_shape(params, indices.shape, axis, batch_dims)
    if indices.value is not None and shape.size and (size := params[axis]) is not None:
        expect_in_range(indices.value, size)
    return moved(c, "params", shape)


def batch_rank(batch_dims: int, rank: int) -> int:
    if not -rank <= batch_dims <= rank:
        raise ShapeError(f"batch_dims {batch_dims} is out of range for indices of rank {rank}")
    return batch_dims + rank if batch_dims < 0 else batch_dims


def gathered_shape(params: Shape, indices: Shape, axis: int, batch_dims: int) -> Shape:
    if axis < batch_dims:
        raise ShapeError(f"axis {axis} cannot come before the end of {batch_dims} batch axes")
    batch = params[:batch_dims].merge(indices[:batch_dims], "the batch sizes of params and indices")
    return batch + params[batch_dims:axis] + indices[batch_dims:] + params[axis + 1 :]


def expect_in_range(indices: Array, sizes: int | Array) -> None:
    """Each index must lie from 0 up to its size; the sizes broadcast against the indices."""
    if (is_outside := (indices < 0) | (indices >= sizes)).any():
        place = np.unravel_index(is_outside.argmax(), indices.shape)
        size = np.broadcast_to(sizes, indices.shape)[place]
        at = list(map(int, place)) or ""
        raise InvalidArgumentError(f"indices{at} is {indices[place]}, outside [0, {size})")


@op(
    "GatherNd",
    inputs={"params": "Tparams", "indices": "Tindices"},
    outputs={"output": "Tparams"},
    attrs={"Tparams": Type(), "Tindices": _ANY_INDEX, "bad_indices_policy": String(b"")},
    traits=[Folds],
    builder="gather_nd",
)
def gather_nd(c: RuleContext) -> list[TensorType]:
    """The slices of `params` that the last axis of `indices` spells the first coordinates of.

    An index that is out of range fails, or gives zeros if `bad_indices_policy` is `IGNORE`.
    """
    params, indices, policy = c.shape("params"), c.input("indices"), c.attrs["bad_indices_policy"]
    if policy not in _POLICIES:
        raise Fault(
            mistakes.ATTR_VALUE,
            f"bad_indices_policy must be DEFAULT, ERROR or IGNORE, but is {quote(policy)}",
        )
    shape = gathered_nd(params, indices.shape)
    if policy == b"IGNORE":
        return [TensorType(c.attrs["Tparams"], shape)]
    if indices.value is not None and (sizes := params[: indices.shape[-1]].known_dims):
        expect_in_range(indices.value, np.array(sizes))
    return moved(c, "params", shape)


def gathered_nd(params: Shape, indices: Shape) -> Shape:
    depth = indices.with_rank_between(1, None, "indices")[-1]
    params.with_rank_between(depth or 1, None, "params")
    return UNKNOWN if depth is None else indices[:-1] + params[depth:]
