"""Picks entries of ragged tensors by indices and masks."""

from __future__ import annotations

from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import BOOL, INT64, TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.rows import (
    Tensor,
    after,
    as_rows,
    check,
    is_ragged,
    over_same_rows,
    rank_of,
    row_count,
    splits_of,
)
from graphdsl.values.ragged.slicing import gathered


def gathered_along(ops: DenseOps, params: Any, indices: Any, axis: int, batch_dims: int) -> Any:
    """`ops.gather`, where either tensor may be ragged. `indices` are int64."""
    if not is_ragged(params, indices):
        return ops.gather(params, indices, axis, batch_dims=batch_dims)
    if axis == 0:
        return gathered(ops, params, indices)
    if batch_dims > 1:
        first, (values, picks) = over_same_rows(ops, [params, indices])
        return first.with_values(gathered_along(ops, values, picks, axis - 1, batch_dims - 1))
    rows = as_rows(ops, params)
    if batch_dims:
        rows.shape[:1].merge(indices.shape[:1], "the numbers of rows of params and indices")
        counts = rows.nrows(), row_count(ops, indices)
        message = "params and indices must have equally many rows, but have"
        indices = after(ops, [check(ops, counts[0] == counts[1], message, *counts)], indices)
    if axis > 1:
        own = gathered(ops, indices, rows.value_rowids()) if batch_dims else indices
        return rows.with_values(gathered_along(ops, rows.values, own, axis - 1, batch_dims))
    if not batch_dims:
        indices = gathered(ops, indices[None], ops.zeros_like(rows.row_starts()))
    flat, owners = indices, ops.range(0, rows.nrows(), 1)
    while isinstance(flat, RaggedOperand):
        owners = ops.gather(owners, flat.value_rowids())
        flat = flat.values
    places = _places(ops, rows, owners[(slice(None), *[None] * (rank_of(flat) - 1))], flat)
    return gathered(
        ops, rows.values, indices.with_flat_values(places) if is_ragged(indices) else places
    )


def _places(
    ops: DenseOps, ragged: RaggedOperand[Any], rows: Operand[Any], columns: Operand[Any]
) -> Any:
    """Where these entries are in `values`. One beyond its row must not reach into the next."""
    lengths = ops.gather(ragged.row_lengths(), rows)
    message = "an index is out of range for its row; the indices and the rows' lengths are"
    fits = check(ops, (columns >= 0) & (columns < lengths), message, columns, lengths)
    return after(ops, [fits], ops.gather(ragged.row_starts(), rows) + columns)


def gathered_nd(ops: DenseOps, params: Any, indices: Tensor) -> Any:
    if isinstance(indices, RaggedOperand):
        if rank_of(indices.flat_values) < 2:
            raise ShapeError(
                f"the last axis of indices must not be ragged, but they are {indices!r}; "
                "make them with a lower ragged_rank"
            )
        return indices.with_flat_values(gathered_nd(ops, params, indices.flat_values))
    if not isinstance(params, RaggedOperand):
        return ops.gather_nd(params, indices)
    width = indices.shape.with_rank_between(1, None, "indices")[-1]
    if width is None or width > (params.shape.rank or width):
        raise ShapeError(
            f"the last size of indices must be known, and at most the rank of {params!r}, "
            f"but their shape is {indices.shape}"
        )
    if width == 0:
        return gathered(ops, params[None], ops.zeros(ops.shape(indices)[:-1], INT64))
    if width == 1:
        return gathered(ops, params, indices[..., 0])
    places = _places(ops, params, indices[..., 0], indices[..., 1])
    return gathered_nd(ops, params.values, ops.concat([places[..., None], indices[..., 2:]], -1))


def masked(ops: DenseOps, tensor: Tensor, mask: Tensor) -> Any:
    """The slices where a mask holds. Only the mask's last axis gets shorter."""
    if mask.dtype is not BOOL or not rank_of(mask):
        raise InvalidArgumentError(f"mask must be bools of a rank above 0, but is {mask!r}")
    if isinstance(mask, Operand) and rank_of(mask) == 1:
        return gathered(ops, tensor, ops.boolean_mask(_positions(ops, tensor), mask))
    rows, (values, keep) = over_same_rows(ops, [tensor, mask])
    kept = masked(ops, values, keep)
    if rank_of(keep) > 1:
        return rows.with_values(kept)
    splits = ops.gather(splits_of(ops, ops.cast(keep, INT64)), rows.row_splits)
    return RaggedOperand(kept, splits, rows.shape[:1] + kept.shape[1:].prepend(None))


def partitioned(ops: DenseOps, data: Tensor, partitions: Tensor, count: int) -> list[Any]:
    if isinstance(partitions, RaggedOperand) or rank_of(partitions) > 1:
        _, (values, labels) = over_same_rows(ops, [data, partitions])
        return partitioned(ops, values, labels, count)
    if rank_of(partitions) == 0:
        data, partitions = data[None], partitions[None]
    places = ops.dynamic_partition(_positions(ops, data), partitions, count)
    return [gathered(ops, data, each) for each in places]


def _positions(ops: DenseOps, tensor: Tensor) -> Operand[TInt64]:
    positions: Operand[TInt64] = ops.range(0, row_count(ops, tensor), 1)
    positions.set_shape(tensor.shape[:1])
    return positions
