"""Counting how many entries fall into each bin."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import (
    flattened,
    is_unvaried,
    numbers_of,
    rows_in,
    tidied,
)
from graphdsl.executor.kernels.math.axes import element_shape
from graphdsl.executor.native import tallies
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.math.counts import bins_shape, histogram_shape
from graphdsl.ops_defs.rows import lengths_of, row_ids, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, numpy_dtype, scalar


def add_into(bins: Array, rows: Offsets, values: Array, weights: Array, is_binary: bool) -> None:
    """Counts each value, or adds its weight, in its row of empty bins, if it has one there."""
    width, flat = bins.shape[1], bins.reshape(-1)
    unsigned = values.view(f"u{values.itemsize}")  # in which a negative number is too large
    kept = slice(None) if unsigned.max(initial=0) < width else (values >= 0) & (values < width)
    places = rows[kept] * width
    places += values[kept]
    if is_binary:
        flat[places] = 1
    else:
        np.add.at(flat, places, weights[kept] if weights.size else bins.dtype.type(1))


def count_rows(
    bins: Array, values: Array, splits: Offsets, weights: Array, what: str, is_binary: bool
) -> None:
    """The same for values that come row by row, and must not be negative."""
    if is_binary or not weights.size:
        least = tallies.count_into(bins, values, splits, is_binary)
    else:
        add_into(bins, row_ids(lengths_of(splits)), values, weights, is_binary)
        least = values.min(initial=0)
    if least < 0:
        raise InvalidArgumentError(f"{what} cannot hold a negative number, but holds {least}")


@kernel("DenseBincount")
def _dense_bincount(
    input: Array, size: Array, weights: Array, *, T: DType[Any], binary_output: bool
) -> Array:
    count = scalar(size, "size")
    bins_shape(Shape(input.shape), count, Shape(weights.shape))
    rows = len(input) if input.ndim == 2 else 1
    splits = np.arange(rows + 1) * (input.size // max(1, rows))
    bins = np.zeros((rows, count), numpy_dtype(T))
    count_rows(bins, input.ravel(), splits, weights.ravel(), "input", binary_output)
    return bins.reshape(*input.shape[:-1], count)


@kernel("Bincount")
def _bincount(arr: Array, size: Array, weights: Array, *, T: DType[Any]) -> Array:
    return _dense_bincount(arr.ravel(), size, weights.ravel(), T=T, binary_output=False)


@block_rule("DenseBincount")
def _dense_bincount_on_block(
    run: Kernel, input: Batched, size: Batched, weights: Batched
) -> Column | None:
    count = count_of([input, size, weights])
    rows, sizes = rows_in(input, count), numbers_of(size, count)
    if rows is not None and rows.values.ndim == 2:  # each row has its own bins as it is
        shares = rows_in(weights, count)
        if sizes is None or shares is None or not is_unvaried(sizes):
            return None
        if shares.values.size and not np.array_equal(shares.splits, rows.splits):
            return None
        expect_room(len(rows.values) * int(sizes[0]) * shares.values.itemsize)
        return tidied(Jagged(run(rows.values, sizes[0], shares.values), rows.splits))
    ranks = {len(element_shape(each) or ()) for each in (input, weights)}
    return _bincount_on_block(run, input, size, weights) if ranks == {1} else None


@block_rule("Bincount")
def _bincount_on_block(run: Kernel, arr: Batched, size: Batched, weights: Batched) -> Column | None:
    """Each element counts into its own stretch of one long vector of bins."""
    count = count_of([arr, size, weights])
    numbers, shares = flattened(as_column(arr, count)), flattened(as_column(weights, count))
    if numbers is None or shares is None or (sizes := numbers_of(size, count)) is None:
        return None
    if min(sizes.min(), numbers.values.min(initial=0)) < 0:
        return None
    if shares.values.size and not np.array_equal(shares.splits, numbers.splits):
        return None
    splits, lengths = splits_of(sizes), numbers.lengths
    places = numbers.values + splits[:-1].repeat(lengths)
    places[numbers.values >= sizes.repeat(lengths)] = splits[-1]  # past the last bin
    return tidied(Jagged(run(places, splits[-1], shares.values), splits))


def _histogram_bins(values: Array, value_range: Array, nbins: Array) -> Array:
    count = scalar(nbins, "nbins")
    histogram_shape(Shape(value_range.shape), count)
    low, high = value_range.astype(np.float64)
    if not value_range[0] < value_range[1]:
        raise InvalidArgumentError(f"value_range must rise, but is {value_range.tolist()}")
    if count == 1:
        return np.zeros(values.shape, np.int64)
    if np.isnan(values).any():
        raise InvalidArgumentError("values holds a NaN, which belongs to no bin")
    places = (values.astype(np.float64).clip(low, high) - low) / (high / count - low / count)
    bins: Array = np.fmin(places, count - 1).astype(np.int64)
    return bins


@kernel("HistogramFixedWidth")
def _histogram(values: Array, value_range: Array, nbins: Array, *, dtype: DType[Any]) -> Array:
    bins = _histogram_bins(values.ravel(), value_range, nbins)
    return np.bincount(bins, minlength=nbins).astype(dtype.numpy)


@block_rule("HistogramFixedWidth")
def _histogram_on_block(
    run: Kernel, values: Batched, value_range: Any, nbins: Any, *, dtype: DType[Any]
) -> Column | None:
    if not is_uniform([value_range, nbins]) or (rows := flattened(values)) is None:
        return None
    bins = _histogram_bins(rows.values, value_range, nbins) + row_ids(rows.lengths) * nbins
    counts = np.bincount(bins, minlength=len(rows) * int(nbins))
    return Dense(counts.reshape(len(rows), -1).astype(dtype.numpy))
