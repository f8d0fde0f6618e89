"""Makes or picks the rows of ragged tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import vectors_in
from graphdsl.executor.kernels.ragged.splits import (
    lengths_and_values,
    own_splits,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.rows import (
    check_deltas,
    check_gathered_rank,
    check_rows,
    range_count,
)
from graphdsl.ops_defs.families.ragged.splits import row_count, uniform_splits
from graphdsl.ops_defs.rows import check_sorted, counted_from, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor


@kernel("RaggedRange")
def _ragged_range(
    starts: Array, limits: Array, deltas: Array, *, Tsplits: DType[Any]
) -> tuple[Array, Array]:
    range_count(Shape(starts.shape), Shape(limits.shape), Shape(deltas.shape))
    starts, limits, deltas = np.atleast_1d(*np.broadcast_arrays(starts, limits, deltas))
    check_deltas(deltas)
    is_empty = np.where(deltas > 0, limits <= starts, limits >= starts)
    if starts.dtype.kind == "f":
        sizes = np.ceil(np.abs((limits - starts) / deltas))
    else:  # unsigned, since the distance may not fit the dtype
        unsigned = f"u{starts.itemsize}"
        distances = (np.maximum(starts, limits) - np.minimum(starts, limits)).view(unsigned)
        sizes = (distances - 1) // np.abs(deltas).view(unsigned) + 1
    sizes[is_empty] = 0
    if not sizes.sum(dtype=np.float64) < np.iinfo(Tsplits.numpy).max:
        raise InvalidArgumentError(f"the ranges have more values than {Tsplits} can count")
    lengths = sizes.astype(np.int64)
    splits = splits_of(lengths)
    values = deltas.repeat(lengths)
    if starts.dtype.kind == "f":  # TensorFlow adds step by step, and so rounds at each
        for row in np.flatnonzero(lengths):
            values[splits[row]] = starts[row]
            values[splits[row] : splits[row + 1]] = values[splits[row] : splits[row + 1]].cumsum()
    else:
        values = values * counted_from(0, splits).astype(starts.dtype) + starts.repeat(lengths)
    return splits.astype(Tsplits.numpy, copy=False), values


@kernel("RaggedGather")
def gathered_rows(
    nested_splits: Sequence[Array], values: Tensor, indices: Array, *, OUTPUT_RAGGED_RANK: int
) -> tuple[list[Array], Tensor]:
    check_gathered_rank(Shape(indices.shape), len(nested_splits), OUTPUT_RAGGED_RANK)
    Shape(values.shape).with_rank_between(1, None, "params_dense_values")
    counts = [row_count(Shape(splits.shape)) or 0 for splits in nested_splits] + [len(values)]
    picked, gathered = np.ravel(indices), uniform_splits(indices.shape)
    check_rows(picked, counts[0])
    for splits, count in zip(nested_splits, counts[1:], strict=True):
        check_sorted(splits, "row_splits")
        if splits[0] < 0 or splits[-1] > count:
            raise InvalidArgumentError(
                f"row_splits must lie within {count} values, but span {splits[0]} to {splits[-1]}"
            )
        starts = splits[picked]
        gathered.append(splits_of(splits[picked + 1] - starts))
        picked = counted_from(starts, gathered[-1])
    kept = gathered if indices.ndim else gathered[1:]
    return [each.astype(nested_splits[0].dtype, copy=False) for each in kept], values[picked]


def _dealt_out(
    nested_splits: Sequence[Array], values: Tensor, bounds: Array, dtype: DType[Any]
) -> tuple[list[Column], Column]:
    """Gives element `i` the rows from `bounds[i]` to `bounds[i + 1]`."""
    columns = []
    for splits in nested_splits:
        columns.append(own_splits(splits.astype(dtype.numpy, copy=False), bounds))
        bounds = splits[bounds].astype(np.int64, copy=False)
    return columns, Jagged(values, bounds)


def _is_scalars(column: Column) -> bool:
    return isinstance(column, Dense) and not column.element_shape


def _as_vectors(column: Column) -> Jagged | None:
    """The same numbers, with each scalar as a vector of one."""
    return vectors_in(column.batched(1) if _is_scalars(column) else column, len(column))


@block_rule("RaggedRange")
def _range_on_block(
    run: Kernel, *inputs: Batched, Tsplits: DType[Any]
) -> tuple[Column, Column] | None:
    columns = [as_column(each, count_of(inputs)) for each in inputs]
    rows = _as_vectors(next((each for each in columns if not _is_scalars(each)), columns[0]))
    if rows is None:
        return None
    flat = []
    for column in columns:
        if _is_scalars(column):
            flat.append(column.stacked().repeat(rows.lengths))
        elif (own := _as_vectors(column)) is not None and np.array_equal(own.splits, rows.splits):
            flat.append(own.values)
        else:
            return None
    joint_splits, joint_values = run(*flat)
    [splits], values = _dealt_out([joint_splits], joint_values, rows.splits, Tsplits)
    return splits, values


@block_rule("RaggedGather")
def _gather_on_block(
    run: Kernel,
    nested_splits: Sequence[Batched],
    values: Batched,
    indices: Batched,
    *,
    Tsplits: DType[Any],
    OUTPUT_RAGGED_RANK: int,
) -> tuple[list[Column], Column] | None:
    column = as_column(indices, count_of([*nested_splits, values, indices]))
    picks, levels, dropped = _as_vectors(column), len(nested_splits), int(_is_scalars(column))
    if picks is None or levels - dropped != OUTPUT_RAGGED_RANK:
        return None
    rows = picks.values
    joint_splits: Sequence[Tensor] = nested_splits
    if not is_uniform([*nested_splits, values]):
        if (parts := lengths_and_values(nested_splits, values)) is None:
            return None
        if (rows < 0).any() or (rows >= parts[0].lengths.repeat(picks.lengths)).any():
            return None
        rows = rows + parts[0].splits[:-1].repeat(picks.lengths)
        joint_splits, values = [splits_of(each.values) for each in parts[:-1]], parts[-1].values
    gathered = gathered_rows(joint_splits, values, rows, OUTPUT_RAGGED_RANK=levels)
    splits, picked = _dealt_out(*gathered, picks.splits, Tsplits)
    return splits[dropped:], picked
