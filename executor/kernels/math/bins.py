"""Ranks and buckets."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense, as_jagged
from graphdsl.executor.blocks.rules import Batched, as_column, by_entry, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import is_unvaried, numbers_of, tidied
from graphdsl.executor.kernels.math.axes import element_shape, on_stacks
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import (
    FLOAT64,
    DType,
    kind_of,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.math.bins import (
    bins_shape,
    bound_shape,
    histogram_shape,
    top_shape,
)
from graphdsl.ops_defs.rows import row_ids, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, numpy_dtype, scalar


@kernel("TopKV2")
def _top_k(input: Array, k: Array, *, index_type: DType[Any]) -> tuple[Array, Array]:
    count = scalar(k, "k")
    top_shape(Shape(input.shape), count)
    descending = -input if kind_of(input.dtype) == "f" else ~input
    indices = np.argsort(descending, kind="stable")[..., :count]
    return np.take_along_axis(input, indices, -1), indices.astype(index_type.numpy)


@kernel_factory("Bucketize")
def _bucketize(*, boundaries: Sequence[float], T: DType[Any]) -> Kernel:
    """As in TensorFlow, an integer is rounded to float32 before it is compared."""
    edges = np.array(boundaries, np.float64 if T is FLOAT64 else np.float32)
    return lambda input: edges.searchsorted(input.astype(edges.dtype, copy=False), "right").astype(
        np.int32
    )


def _search(edges: Array, values: Array, side: Literal["left", "right"]) -> Array:
    """No edge is less than a NaN, so from the left it lands first. numpy puts it last."""
    places: Array = edges.searchsorted(values, side)
    if side == "left" and kind_of(values.dtype) == "f":
        places[np.isnan(values)] = 0
    return places


@kernel("BoostedTreesBucketize")
def _boosted_trees_bucketize(features: Sequence[Array], boundaries: Sequence[Array]) -> list[Array]:
    buckets = []
    for values, edges in zip(features, boundaries, strict=True):
        Shape(values.shape).with_rank(1, "each of float_values")
        Shape(edges.shape).with_rank(1, "each of bucket_boundaries")
        buckets.append(_search(edges[:-1], values, "left").astype(np.int32))
    return buckets


def _bound(side: Literal["left", "right"]) -> Callable[..., Array]:
    def evaluate(sorted_inputs: Array, values: Array, *, out_type: DType[Any]) -> Array:
        bound_shape(Shape(sorted_inputs.shape), Shape(values.shape))
        places = np.empty(values.shape, out_type.numpy)
        for row, edges in enumerate(sorted_inputs):
            places[row] = _search(edges, values[row], side)
        return places

    return evaluate


kernel("LowerBound")(_bound("left"))
kernel("UpperBound")(_bound("right"))


@kernel("DenseBincount")
def _dense_bincount(
    input: Array, size: Array, weights: Array, *, T: DType[Any], binary_output: bool
) -> Array:
    count = scalar(size, "size")
    bins_shape(Shape(input.shape), count, Shape(weights.shape))
    if input.size and input.min() < 0:
        raise InvalidArgumentError(f"input cannot hold a negative number, but holds {input.min()}")
    bins = np.zeros((*input.shape[:-1], count), numpy_dtype(T))
    kept = ... if input.max(initial=-1) < count else input < count
    starts = np.arange(len(input))[:, np.newaxis] * count if input.ndim == 2 else 0
    flat, places = bins.reshape(-1), np.ravel((input + starts)[kept])
    if binary_output:
        flat[places] = 1
    else:
        np.add.at(flat, places, weights[kept].ravel() if weights.size else bins.dtype.type(1))
    return bins


@kernel("Bincount")
def _bincount(arr: Array, size: Array, weights: Array, *, T: DType[Any]) -> Array:
    return _dense_bincount(arr.ravel(), size, weights.ravel(), T=T, binary_output=False)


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
    if not is_uniform([value_range, nbins]) or (rows := _flattened(values)) is None:
        return None
    bins = _histogram_bins(rows.values, value_range, nbins) + row_ids(rows.lengths) * nbins
    counts = np.bincount(bins, minlength=len(rows) * int(nbins))
    return Dense(counts.reshape(len(rows), -1).astype(dtype.numpy))


def _flattened(column: Column) -> Jagged | None:
    """Each element as a vector."""
    is_scalar = isinstance(column, Dense) and not column.element_shape
    rows = as_jagged(Dense(column.stacked()[:, np.newaxis]) if is_scalar else column)
    if rows is None:
        return None
    return Jagged(rows.values.ravel(), rows.splits * math.prod(rows.values.shape[1:]))


@block_rule("TopKV2")
def _top_k_on_block(run: Kernel, input: Batched, k: Batched) -> tuple[Column | None, ...] | None:
    if not is_uniform(k) or not element_shape(input):
        return None
    if isinstance(input, Dense):
        return tuple(map(Dense, run(input.tensor, k)))
    values = on_stacks(input, lambda stack: run(stack, k)[0])
    return values, on_stacks(input, lambda stack: run(stack, k)[1])


@block_rule("LowerBound", "UpperBound")
def _bound_on_block(run: Kernel, sorted_inputs: Batched, values: Batched) -> Column | None:
    if isinstance(sorted_inputs, Column) or len(element_shape(values) or ()) != 2:
        return None
    # In a row that is not sorted, numpy's answer for one value depends on the value before it.
    if sorted_inputs.ndim != 2 or not (sorted_inputs[:, 1:] >= sorted_inputs[:, :-1]).all():
        return None

    def search(stack: Array) -> Array:
        count, rows, columns = stack.shape
        places: Array = run(sorted_inputs, stack.swapaxes(0, 1).reshape(rows, count * columns))
        return places.reshape(rows, count, columns).swapaxes(0, 1)

    return on_stacks(values, search)


@block_rule("BoostedTreesBucketize")
def _boosted_trees_bucketize_on_block(
    run: Kernel, features: list[Batched], boundaries: list[Any]
) -> list[Batched] | None:
    if not is_uniform(boundaries) or any(len(element_shape(each) or ()) != 1 for each in features):
        return None

    def buckets(values: Array, edges: Array) -> Array:
        found: Array = run([values.ravel()], [edges])[0]
        return found.reshape(values.shape)

    return [
        by_entry()(buckets, values, edges) if isinstance(values, Column) else buckets(values, edges)
        for values, edges in zip(features, boundaries, strict=True)
    ]


@block_rule("DenseBincount")
def _dense_bincount_on_block(
    run: Kernel, input: Batched, size: Batched, weights: Batched
) -> Column | None:
    count = count_of([input, size, weights])
    rows, sizes = as_jagged(as_column(input, count)), numbers_of(size, count)
    if rows is not None and rows.values.ndim == 2:  # each row has its own bins as it is
        shares = as_jagged(as_column(weights, count))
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
    numbers, shares = _flattened(as_column(arr, count)), _flattened(as_column(weights, count))
    if numbers is None or shares is None or element_shape(size) != ():
        return None
    sizes = as_column(size, count).stacked()
    if min(sizes.min(), numbers.values.min(initial=0)) < 0:
        return None
    if shares.values.size and not np.array_equal(shares.splits, numbers.splits):
        return None
    splits, lengths = splits_of(sizes), numbers.lengths
    places = numbers.values + splits[:-1].repeat(lengths)
    places[numbers.values >= sizes.repeat(lengths)] = splits[-1]  # past the last bin
    bins = Jagged(run(places, splits[-1], shares.values), splits)
    return as_dense(bins) or bins
