"""Reduces ragged tensors along their axes or by segments, and takes running totals."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.values.ragged.joining import along
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.rows import (
    Tensor,
    as_rows,
    axes_of,
    over_same_rows,
    rank_of,
    row_count,
    splits_of,
)

# Takes dense data, a segment for each row, and the number of segments.
BySegment: TypeAlias = Callable[[Operand[Any], Operand[Any], Any], Operand[Any]]


class Reduction(NamedTuple):
    """One way to reduce, for dense axes and for ragged ones."""

    dense: Callable[[Operand[Any], int | None], Operand[Any]]
    by_segment: BySegment


def reduced(
    ops: DenseOps, reduction: Reduction, ragged: RaggedOperand[Any], axis: Any, keepdims: bool
) -> Any:
    if axis is None:
        total = reduction.dense(ragged.flat_values, None)
        return ops.reshape(total, [1] * rank_of(ragged)) if keepdims else total
    result: Any = ragged
    axes = axes_of(axis, rank_of(ragged))
    for each in reversed(axes):
        result = _reduced_once(ops, reduction, result, each)
    for each in axes if keepdims else ():
        result = along(result, each, None)
    return result


def _reduced_once(ops: DenseOps, reduction: Reduction, tensor: Tensor, axis: int) -> Any:
    if not isinstance(tensor, RaggedOperand):
        return reduction.dense(tensor, axis)
    if axis > 1:
        return tensor.with_values(_reduced_once(ops, reduction, tensor.values, axis - 1))
    if axis == 1:
        rows, count = tensor.value_rowids(), tensor.shape[0] or tensor.nrows()
        return by_segments(ops, reduction.by_segment, tensor.values, rows, count)
    lengths = tensor.row_lengths()
    columns = ops.ragged.ragged_range(0, lengths, 1).rt_dense_values
    longest = ops.math.maximum(ops.math.reduce_max(lengths), 0)
    return by_segments(ops, reduction.by_segment, tensor.values, columns, longest)


def by_segments(ops: DenseOps, combine: BySegment, data: Tensor, ids: Tensor, count: Any) -> Any:
    """Combines the rows of each segment entry by entry. The longest gives the result's length."""
    if isinstance(data, Operand) and isinstance(ids, Operand):
        return combine(data, ids, count)
    if isinstance(ids, RaggedOperand) or rank_of(ids) > 1:
        _, (values, labels) = over_same_rows(ops, [data, ids])
        return by_segments(ops, combine, values, labels, count)
    rows = as_rows(ops, data)
    lengths = rows.row_lengths()
    longest = ops.math.maximum(ops.math.unsorted_segment_max(lengths, ids, count), 0)
    splits = splits_of(ops, longest)
    starts = ops.gather(splits, ids)
    places = ops.ragged.ragged_range(starts, starts + lengths, 1).rt_dense_values
    return RaggedOperand(by_segments(ops, combine, rows.values, places, splits[-1]), splits)


def accumulated(
    ops: DenseOps, running: Callable[..., Operand[Any]], tensor: Tensor, axis: int, neutral: int
) -> Any:
    """`running(dense, axis)` is a running total, which padding with `neutral` does not change."""
    if not isinstance(tensor, RaggedOperand):
        return running(tensor, axis)
    if axis > 1:
        return tensor.with_values(accumulated(ops, running, tensor.values, axis - 1, neutral))
    positions = ops.range(0, row_count(ops, tensor.flat_values), 1)
    places = tensor.with_flat_values(positions).to_sparse().indices
    return tensor.with_flat_values(ops.gather_nd(running(tensor.to_tensor(neutral), axis), places))
