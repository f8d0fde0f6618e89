"""Lines up the other side of an operator with a ragged operand's flat values."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.values import RaggedValue


def aligned(ops: DenseOps, other: Any, ragged: RaggedOperand[Any]) -> Any:
    """What broadcasts against `ragged.flat_values` as `other` does against all of `ragged`."""
    if isinstance(other, RaggedValue):
        other = other.as_operand(ops)
    if isinstance(other, RaggedOperand):
        return _of_same_rows(ops, other, ragged)
    if np.isscalar(other):
        return other
    dense = ops.scope.builder.operand(ops.scope, other, ragged.dtype)
    rank, flat_rank = dense.shape.rank, ragged.flat_values.shape.rank
    if rank is None or flat_rank is None:
        if rank == 0:
            return dense
        raise ShapeError(f"cannot broadcast {dense.shape} to {ragged.shape}; set both shapes")
    return (
        dense if rank < flat_rank else _repeated_in_rows(ops, dense, ragged, rank - flat_rank + 1)
    )


def _of_same_rows(
    ops: DenseOps, other: RaggedOperand[Any], ragged: RaggedOperand[Any]
) -> Operand[Any]:
    levels = ragged.ragged_rank + 1
    outer = other.shape[:levels].is_compatible_with(ragged.shape[:levels])
    ranks = {other.shape.rank, ragged.shape.rank} - {None}
    if other.ragged_rank != ragged.ragged_rank or not outer or len(ranks) > 1:
        raise ShapeError(
            f"ragged operands must have the same rows and ranks, but are {ragged!r} and {other!r}"
        )
    checks = []
    for left, right in zip(ragged.nested_row_splits, other.nested_row_splits, strict=True):
        if left is not right:
            right = ops.cast(right, left.dtype)
            # Cut to one length, or unequal ones would broadcast or fail with another message.
            left_size, right_size = ops.size(left), ops.size(right)
            agree = ops.math.reduce_all(left[:right_size] == right[:left_size])
            message: list[Any] = ["the ragged operands have different row_splits:", left, right]
            checks.append(ops.assert_that(agree & (left_size == right_size), message))
    flat = other.flat_values
    return ops.with_control_dependencies(checks).identity(flat) if checks else flat


def _repeated_in_rows(
    ops: DenseOps, dense: Operand[Any], ragged: RaggedOperand[Any], outer_axes: int
) -> Operand[Any]:
    """For a tensor whose first `outer_axes` meet the rows and the ragged axes."""
    has_rows = outer_axes == ragged.ragged_rank + 1
    ragged_sizes = dense.shape[int(has_rows) : outer_axes].dims or ()
    if outer_axes > ragged.ragged_rank + 1 or any(size != 1 for size in ragged_sizes):
        raise ShapeError(
            f"cannot broadcast {dense.shape} to {ragged.shape}: it needs a size of 1 on each "
            "ragged axis; for one value in each row, use x[:, None]"
        )
    dense = ops.squeeze(dense, list(range(int(has_rows), outer_axes)))
    if not has_rows or dense.shape[0] == 1:
        return dense
    ragged.shape[:1].merge(dense.shape[:1], "the numbers of rows")
    sizes = ops.shape(dense, out_type=ragged.row_splits.dtype)
    repeated = ops.broadcast_to(dense, ops.concat([ragged.nrows()[None], sizes[1:]], 0))
    level: Any = ragged
    while isinstance(level, RaggedOperand):
        repeated, level = ops.gather(repeated, level.value_rowids(), 0), level.values
    return repeated
