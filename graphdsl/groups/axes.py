"""Cutting, padding and reshaping one axis of a tensor whose sizes or rank may be unknown."""

from __future__ import annotations

from typing import Any, TypeAlias

from graphdsl.building.operands import Operand
from graphdsl.ops_defs.shapes import normalize_axis
from graphdsl.tensor_ops.ops import TensorOps
from graphdsl.values.ragged.joining import along

# An int32 scalar. Wherever it is known it is an `int`, so that it costs no node.
Size: TypeAlias = Operand[Any] | int


def size_of(ops: TensorOps, x: Operand[Any], axis: int = -1) -> Size:
    known = x.shape[axis]
    return ops.shape(x)[axis] if known is None else known


def at_least_zero(ops: TensorOps, size: Size) -> Size:
    return ops.math.maximum(size, 0) if isinstance(size, Operand) else max(size, 0)


def fitted(
    ops: TensorOps, x: Operand[Any], size: Size, axis: int = -1, value: Any = 0
) -> Operand[Any]:
    """`x`, cut or padded at the end of an axis to have this size there."""
    missing = size - size_of(ops, x, axis)
    if isinstance(missing, int) and missing <= 0:
        return along(x, axis, slice(size)) if missing else x
    amounts, rank = [0, at_least_zero(ops, missing)], x.shape.rank
    if rank is None:
        paddings: Any = ops.one_hot(axis % ops.rank(x), ops.rank(x), 1, 0)[:, None] * amounts
        padded: Operand[Any] = ops.pad(x, paddings, value)
    else:
        place = normalize_axis(axis, rank)
        padded = ops.pad(x, [amounts if at == place else [0, 0] for at in range(rank)], value)
        dims = list(x.shape)
        dims[place] = padded.shape[place]
        padded.set_shape(dims)
    if isinstance(missing, int):
        return padded
    result: Operand[Any] = along(padded, axis, slice(size))
    if rank is not None and isinstance(size, int):
        result.set_shape([*dims[:place], size, *dims[place + 1 :]])
    return result


def regrouped(
    ops: TensorOps, x: Operand[Any], axis: int, count: int, sizes: list[Size]
) -> Operand[Any]:
    """The shape of `x`, with `sizes` in place of `count` axes from `axis` on."""
    dims = ops.shape(x)
    return ops.concat([dims[:axis], sizes, dims[axis:][count:]])
