"""Python's indexing of a ragged operand."""

from __future__ import annotations

import numbers
from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import UNKNOWN, Shape
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.specs import as_symbolic

Index = tuple[Any, ...]


def sliced(ops: DenseOps, ragged: RaggedOperand[Any], index: Index) -> Any:
    if not (index := _without_ellipsis(index, ragged.shape)):
        return ragged
    first, rest = index[0], index[1:]
    if first is None:
        inner = sliced(ops, ragged, rest)
        if isinstance(inner, Operand):
            return inner[None]
        return RaggedOperand(inner, ops.stack([0, inner.nrows()]), inner.shape.prepend(1))
    if isinstance(first, slice):
        if not _is_whole(first):
            ragged = gathered(ops, ragged, ops.range(0, ragged.nrows(), 1)[first])
        return _within_rows(ops, ragged, rest)
    row = ragged.values[ragged.row_starts()[first] : ragged.row_limits()[first]]
    return row[rest] if rest else row


def gathered(ops: DenseOps, params: Any, indices: Any) -> Any:
    """The rows of `params` at `indices`. Either may be ragged."""
    if isinstance(indices, RaggedOperand):
        return indices.with_flat_values(gathered(ops, params, indices.flat_values))
    params = as_symbolic(DenseOps(ops.scope.for_inputs()), params)
    if not isinstance(params, RaggedOperand):
        return ops.gather(params, indices, 0)
    picked = ops._operand(indices, INT64)
    splits, values = ops.ragged.ragged_gather(params.nested_row_splits, params.flat_values, picked)
    shape = picked.shape + params.shape[1:]
    return RaggedOperand.nested(values, splits, shape) if splits else values


def _without_ellipsis(index: Index, shape: Shape) -> Index:
    places = [place for place, item in enumerate(index) if item is Ellipsis]
    used = sum(item is not None and item is not Ellipsis for item in index)
    if len(places) > 1 or (shape.rank is not None and used > shape.rank):
        raise InvalidArgumentError(f"{index!r:.80} has too many indices for the shape {shape}")
    if not places:
        return index
    before, after = index[: places[0]], index[places[0] + 1 :]
    if after and shape.rank is None:
        raise InvalidArgumentError("... needs a known rank; set the shape of the flat values")
    return (*before, *[slice(None)] * ((shape.rank or used) - used), *after)


def _is_whole(part: slice) -> bool:
    return part.start is None and part.stop is None and part.step is None


def _within_rows(ops: DenseOps, ragged: RaggedOperand[Any], index: Index) -> RaggedOperand[Any]:
    """Applies the index to each row."""
    if not index:
        return ragged
    first, rest = index[0], index[1:]
    if first is None:
        inner = _within_rows(ops, ragged, rest)
        shape = inner.shape[:1] + Shape((1,)) + inner.shape[1:]
        return RaggedOperand(inner, ops.range(0, inner.nrows() + 1, 1), shape)
    if not isinstance(first, slice):
        raise InvalidArgumentError(
            f"rows may be too short for the index {first!r:.60}; "
            "take a slice of each, or pad them with to_tensor first"
        )
    values, splits, shape = ragged.values, ragged.row_splits, ragged.shape[:2]
    if not _is_whole(first):
        splits, picked = _positions(ops, ragged, first)
        values, shape = gathered(ops, values, picked), UNKNOWN
    if rest:
        values = values[(slice(None), *rest)]
    return RaggedOperand(values, splits, shape + values.shape[1:])


def _positions(
    ops: DenseOps, ragged: RaggedOperand[Any], part: slice
) -> tuple[Operand[Any], Operand[Any]]:
    """The splits of the sliced rows, and where their values are now."""
    step = 1 if part.step is None else part.step
    if not isinstance(step, numbers.Integral) or not step:
        raise InvalidArgumentError(f"a step within rows must be an int other than 0, not {step!r}")
    starts, limits, dtype = ragged.row_starts(), ragged.row_limits(), ragged.row_splits.dtype
    is_forward = int(step) > 0
    low, high = (starts, limits) if is_forward else (starts - 1, limits - 1)

    def position(bound: Any, default: Operand[Any]) -> Operand[Any]:
        if bound is None:
            return default
        if isinstance(bound, Operand):
            bound = ops.cast(bound, dtype)
            origin = ops.select(bound < 0, limits, starts)
        elif isinstance(bound, numbers.Integral):
            origin = limits if bound < 0 else starts
        else:
            raise InvalidArgumentError(f"a slice's bounds are ints, but one is {bound!r:.60}")
        return ops.math.clip_by_value(origin + bound, low, high)

    begin = position(part.start, low if is_forward else high)
    end = position(part.stop, high if is_forward else low)
    return ops.ragged.ragged_range(begin, end, int(step), splits_type=dtype)
