"""Broadcasts ragged and dense tensors together, for the ops that work entry by entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from graphdsl.building.arguments import expect_dense, holds_operand
from graphdsl.building.operands import Operand
from graphdsl.building.scope import Scope
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import BOOL, INT64, DType
from graphdsl.ops_defs.shapes import ShapeError, merge_dims
from graphdsl.ops_defs.tensors import dtype_of, from_python
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.rows import (
    Tensor,
    after,
    check,
    deepened,
    depth_of,
    is_ragged,
    rank_of,
    same_splits,
    splits_of,
    widened,
)
from graphdsl.values.specs import as_symbolic


def entrywise(
    scope: Scope, build: Callable[..., Any], inputs: Sequence[Any], *args: Any, **kwargs: Any
) -> Any:
    """`build(*inputs, *args, **kwargs)`. If an input is ragged, it is given their flat values."""
    if not is_ragged(*inputs):
        return build(*inputs, *args, **kwargs)
    with scope.builder.transaction():
        ops = DenseOps(scope.for_inputs())
        rows, flat = flattened(ops, inputs)
        return rows.with_flat_values(build(*flat, *args, **kwargs))


def entrywise_on_list(scope: Scope, build: Callable[..., Any], inputs: Any, **kwargs: Any) -> Any:
    """Like `entrywise`, for a builder that takes its tensors as one list."""
    if not isinstance(inputs, list | tuple):
        return build(inputs, **kwargs)
    return entrywise(scope, lambda *flat: build(flat, **kwargs), inputs)


def flattened(ops: DenseOps, inputs: Sequence[Any]) -> tuple[RaggedOperand[Any], list[Any]]:
    """The rows of the result, and for each input what broadcasts against its flat values."""
    tensors = [as_symbolic(ops, each) if is_ragged(each) else each for each in inputs]
    dtypes = [each.dtype for each in tensors if isinstance(each, Operand | RaggedOperand)]
    tensors = [_converted(ops, each, dtypes) for each in tensors]
    first = next(each for each in tensors if isinstance(each, RaggedOperand))
    if all(np.isscalar(each) or _keeps_rows(each, first) for each in tensors):
        return first, [_aligned(ops, each, first) for each in tensors]
    rows, flat = _broadcast(ops, [widened(ops, each) for each in tensors if not np.isscalar(each)])
    return rows, [each if np.isscalar(each) else flat.pop(0) for each in tensors]


def _converted(ops: DenseOps, value: Any, dtypes: Sequence[DType[Any]]) -> Any:
    """A list takes the dtype of an operand beside it; a condition's is no dtype for numbers."""
    if np.isscalar(value) or isinstance(value, Operand | RaggedOperand):
        return value
    expect_dense(value, "an operand beside a ragged one")
    is_bool = not holds_operand(value) and dtype_of(from_python(value)) is BOOL
    dtype = next((each for each in dtypes if (each is BOOL) == is_bool), None)
    return ops._operand(value, dtype)


def _keeps_rows(other: Tensor, ragged: RaggedOperand[Any]) -> bool:
    """Whether the result has the rows of `ragged`, whose values then need no copy."""
    rank, own_rank, depth = other.shape.rank, ragged.shape.rank, ragged.ragged_rank
    if isinstance(other, RaggedOperand):
        if other.ragged_rank != depth or len({rank, own_rank} - {None}) > 1:
            return False
        stretched = any(
            (other.shape[a] == 1) != (ragged.shape[a] == 1) for a in range(1, depth + 1)
        )
        return not stretched and other.shape[:1].is_compatible_with(ragged.shape[:1])
    if rank is None or own_rank is None:
        return rank == 0
    if rank > own_rank:
        return False
    rows, *sizes = [*[1] * (own_rank - rank), *other.shape][: depth + 1]
    for size, own in zip(sizes, ragged.shape[1 : depth + 1], strict=True):
        if rank < own_rank and size != 1 and own is None:
            raise ShapeError(
                f"cannot broadcast {other.shape} to {ragged.shape}: it needs a size of 1 on each "
                "ragged axis; for one value in each row, use x[:, None]"
            )
    return all(size == 1 for size in sizes) and (ragged.shape[0] != 1 or rows in (1, None))


def _aligned(ops: DenseOps, other: Any, ragged: RaggedOperand[Any]) -> Any:
    """What broadcasts against `ragged.flat_values` as `other` does against all of `ragged`."""
    if isinstance(other, RaggedOperand):
        ragged.shape[: ragged.ragged_rank + 1].merge(other.shape[: ragged.ragged_rank + 1])
        pairs = zip(ragged.nested_row_splits, other.nested_row_splits, strict=True)
        return after(ops, [c for pair in pairs for c in same_splits(ops, *pair)], other.flat_values)
    if np.isscalar(other) or not other.shape.rank:
        return other
    outer_axes = other.shape.rank - rank_of(ragged.flat_values) + 1
    return _repeated_in_rows(ops, other, ragged, outer_axes) if outer_axes > 0 else other


def _repeated_in_rows(
    ops: DenseOps, dense: Operand[Any], ragged: RaggedOperand[Any], outer_axes: int
) -> Operand[Any]:
    """For a tensor whose first `outer_axes` meet the rows and the ragged axes."""
    has_rows = outer_axes == ragged.ragged_rank + 1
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


def _broadcast(ops: DenseOps, tensors: Sequence[Tensor]) -> tuple[RaggedOperand[Any], list[Any]]:
    """The general case, in which any tensor may be stretched along an axis of size 1.

    Axis by axis, `picks` holds for each tensor which of its rows each row of the result takes.
    """
    # One more axis in front makes the first one a row like any other.
    rank = max(map(rank_of, tensors)) + 1
    levels: list[Any] = [each[(None,) * (rank - rank_of(each))] for each in tensors]
    depth = max(map(depth_of, levels))
    levels = [deepened(ops, each, depth) for each in levels]
    picks: list[Operand[Any]] = [ops.constant([0], INT64)] * len(levels)
    nested_splits, sizes = [], []
    for axis in range(depth):
        fixed = [at for at, each in enumerate(levels) if each.shape[1] != 1] or [0]
        what = f"the operands' sizes on axis {axis}"
        known = [levels[at].shape[1] for at in fixed]
        sizes.append(reduce(partial(merge_dims, what=what), known))
        wanted, *others = (ops.gather(levels[at].row_lengths(), picks[at]) for at in fixed)
        for found in others:
            agree = check(ops, wanted == found, f"{what} differ:", wanted, found)
            wanted = after(ops, [agree], wanted)
        for at, level in enumerate(levels):
            starts = ops.gather(level.row_starts(), picks[at])
            if at in fixed:
                picks[at] = ops.ragged.ragged_range(starts, starts + wanted, 1).rt_dense_values
            else:
                picks[at] = ops.repeat(starts, wanted)
        nested_splits.append(splits_of(ops, wanted))
        levels = [each.values for each in levels]
    flat = [ops.gather(each, picked) for each, picked in zip(levels, picks, strict=True)]
    return RaggedOperand.nested(picks[0], nested_splits[1:], sizes), flat
