"""Counts the numbers in each row. A block's rows are counted end to end."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.executor.kernels.arrays.views import is_unvaried, numbers_of, rows_in, tidied
from graphdsl.executor.kernels.math.counts import add_into, count_rows
from graphdsl.executor.kernels.ragged.splits import lengths_and_values
from graphdsl.executor.kernels.sparse.parts import (
    as_one,
    block_parts,
    checked_places,
    rows_end_to_end,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.sparse.parts import dense_dims
from graphdsl.ops_defs.rows import check_splits, row_ids
from graphdsl.ops_defs.shapes import Shape, expect_count, merge_dims
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor, scalar


def _empty_bins(height: int, count: int, size: Array, weights: Array, is_binary: bool) -> Array:
    """`size` bins for each of `height` rows, which have `count` values between them."""
    expect_count(width := scalar(size, "size"), "size")
    if weights.size and not is_binary:
        merge_dims(weights.size, count, "the numbers of weights and of values")
    dense_dims([height, width], "the result's shape")
    expect_room(height * width * weights.itemsize)
    return np.zeros((height, width), weights.dtype)


def _counted(
    rows: Offsets, height: int, values: Array, size: Array, weights: Array, is_binary: bool
) -> Array:
    """The rows may come in any order. Values that have no bin are left out."""
    bins = _empty_bins(height, len(values), size, weights, is_binary)
    add_into(bins, rows, values, weights.ravel(), is_binary)
    return bins


def _expect_countable(values: Array) -> None:
    if (least := values.min(initial=0)) < 0:
        raise InvalidArgumentError(f"values cannot hold a negative number, but holds {least}")


@kernel("RaggedBincount")
def _ragged_bincount(
    splits: Array, values: Array, size: Array, weights: Array, *, binary_output: bool
) -> Array:
    check_splits(splits, values.size, "splits")
    bins = _empty_bins(len(splits) - 1, values.size, size, weights, binary_output)
    count_rows(bins, values.ravel(), splits.ravel(), weights.ravel(), "values", binary_output)
    return bins


@kernel("SparseBincount")
def _sparse_bincount(
    indices: Array, values: Array, shape: Array, size: Array, weights: Array, *, binary_output: bool
) -> Tensor:
    checked_places(indices, values, shape)
    Shape(shape.tolist()).with_rank_between(1, None, "the sparse tensor")
    if len(shape) > 1:
        return _counted(indices[:, 0], int(shape[0]), values, size, weights, binary_output)
    _expect_countable(values)
    return _counted(np.zeros(len(values), np.int64), 1, values, size, weights, binary_output)[0]


def _counted_on_block(
    rows: Offsets,
    row_splits: Offsets,
    values: Jagged,
    size: Batched,
    weights: Batched,
    is_binary: bool,
) -> Column | None:
    sizes, shares = numbers_of(size, len(values)), rows_in(weights, len(values))
    if sizes is None or shares is None or not is_unvaried(sizes) or values.values.ndim != 1:
        return None
    if shares.values.size and (
        shares.values.ndim != 1 or not np.array_equal(shares.splits, values.splits)
    ):
        return None
    bins = _counted(rows, int(row_splits[-1]), values.values, sizes[0], shares.values, is_binary)
    return tidied(Jagged(bins, row_splits))


@block_rule("RaggedBincount")
def _ragged_bincount_on_block(run: Kernel, *inputs: Batched, binary_output: bool) -> Column | None:
    splits, values, size, weights = inputs
    if (parts := lengths_and_values([splits], as_column(values, count_of(inputs)))) is None:
        return None
    lengths, flat = parts
    _expect_countable(flat.values)
    return _counted_on_block(
        row_ids(lengths.values), lengths.splits, flat, size, weights, binary_output
    )


@block_rule("SparseBincount")
def _sparse_bincount_on_block(run: Kernel, *inputs: Batched, binary_output: bool) -> Column | None:
    count, (*sparse, size, weights) = count_of(inputs), inputs
    parts = block_parts(sparse, count)
    if parts is None or (whole := as_one(parts)) is None:
        return None
    if parts[2].element_shape != (1,):
        found = rows_end_to_end(parts)
        return found and _counted_on_block(*found, parts[1], size, weights, binary_output)
    elements = whole[0][:, 0]
    _expect_countable(parts[1].values)
    bins = _counted_on_block(elements, np.arange(count + 1), parts[1], size, weights, binary_output)
    return None if bins is None else Dense(bins.stacked()[:, 0])
