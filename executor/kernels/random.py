"""Random numbers and orders. A block reserves the samples of all its elements at once."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.draws import DrawSource
from graphdsl.executor.kernels.arrays.views import is_unvaried, numbers_of, side_by_side
from graphdsl.executor.native import philox
from graphdsl.executor.random import (
    RESERVED_PER_OUTPUT,
    Positions,
    RandomStream,
    Samples,
    as_fractions,
    as_integers,
    stateless_runs,
    whole_blocks,
    width_of,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.arrays.partial_values import expect_sizes, vector
from graphdsl.ops_defs.families.random import expect_seed_pair, samples_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype, scalar


def sizes_in(shape: Array) -> list[int]:
    expect_sizes(sizes := vector(shape, "shape"), "shape")
    return sizes


class Shapes(NamedTuple):
    """The shapes that the elements of a block ask for, which differ in their first size at most."""

    sizes: Positions
    counts: Positions  # of each element's numbers

    @classmethod
    def of(cls, shape: Batched, count: int) -> Shapes | None:
        sizes = numbers_of(shape, count, None)
        if sizes is None or (sizes < 0).any() or not is_unvaried(sizes[:, 1:]):
            return None
        expect_room(int(sizes.prod(1, np.float64).sum()) * 8)
        return cls(sizes, sizes.prod(1))

    def column(self, numbers: Array) -> Column:
        """Deals the numbers out to the elements."""
        if is_unvaried(self.sizes):
            return Dense(numbers.reshape(len(self.sizes), *self.sizes[0]))
        lengths = self.sizes[:, 0]
        return Jagged.of_lengths(numbers.reshape(lengths.sum(), *self.sizes[0, 1:]), lengths)

    def reserved(self, draws: DrawSource, width: int) -> Samples:
        """`width` samples for each number, from where each element's own run would take them."""
        strides = self.counts * RESERVED_PER_OUTPUT
        return draws.reserve(int(strides.sum())).runs(strides, self.counts * width)


@kernel("RandomUniform")
def _uniform(shape: Array, *, draws: DrawSource, dtype: DType[Any]) -> Array:
    count, floats = math.prod(sizes := sizes_in(shape)), numpy_dtype(dtype)
    return draws.reserve(count * RESERVED_PER_OUTPUT).uniform(count, floats).reshape(sizes)


@block_rule("RandomUniform")
def _uniform_on_block(
    run: Kernel, shape: Column, *, draws: DrawSource, dtype: DType[Any]
) -> Column | None:
    floats = numpy_dtype(dtype)
    if (shapes := Shapes.of(shape, len(shape))) is None:
        return None
    return shapes.column(as_fractions(shapes.reserved(draws, width_of(floats)), floats))


@kernel("RandomUniformInt")
def _uniform_int(shape: Array, minval: Array, maxval: Array, *, draws: DrawSource) -> Array:
    low, high = scalar(minval, "minval"), scalar(maxval, "maxval")
    if not (count := math.prod(sizes := sizes_in(shape))):
        return np.empty(sizes, minval.dtype)
    stream = draws.reserve(count * RESERVED_PER_OUTPUT)
    return stream.integers(count, low, high, minval.dtype).reshape(sizes)


@block_rule("RandomUniformInt")
def _uniform_int_on_block(
    run: Kernel, shape: Column, minval: Batched, maxval: Batched, *, draws: DrawSource
) -> Column | None:
    shapes, bounds = Shapes.of(shape, len(shape)), bounds_of(minval, maxval, len(shape))
    if shapes is None or bounds is None:
        return None
    low, high = (each.repeat(shapes.counts) for each in bounds)
    return shapes.column(as_integers(shapes.reserved(draws, width_of(low.dtype)), low, high))


def bounds_of(minval: Batched, maxval: Batched, count: int) -> tuple[Array, Array] | None:
    """Each element's bounds, if all are scalars in the right order."""
    low, high = side_by_side(minval, count), side_by_side(maxval, count)
    if low is None or high is None or low.ndim != 1 or high.ndim != 1 or (low >= high).any():
        return None
    return low, high


@kernel("RandomShuffle")
def _shuffle(value: Tensor, *, draws: DrawSource) -> Tensor:
    if value.size < 2:
        return value
    return value[draws.reserve(whole_blocks(len(value) - 1)).permutation(len(value))]


@block_rule("RandomShuffle")
def _shuffle_on_block(run: Kernel, value: Column, *, draws: DrawSource) -> Column | None:
    if (rows := as_jagged(value)) is None or not rows.values.size:
        return None
    picks = np.maximum(rows.lengths - 1, 0)
    strides = whole_blocks(picks)
    samples = draws.reserve(int(strides.sum())).runs(strides, picks)
    shuffled = rows.values[philox.shuffle_runs(rows.splits, samples)]
    return (
        Dense(shuffled.reshape(value.tensor.shape))
        if isinstance(value, Dense)
        else Jagged(shuffled, rows.splits)
    )


def stateless_stream(seed: Array) -> RandomStream:
    expect_seed_pair(Shape(seed.shape))
    return RandomStream.stateless(*seed.tolist())


@kernel("StatelessRandomUniform")
def _stateless_uniform(shape: Array, seed: Array, *, dtype: DType[Any]) -> Array:
    sizes = sizes_in(shape)
    return stateless_stream(seed).uniform(math.prod(sizes), numpy_dtype(dtype)).reshape(sizes)


@block_rule("StatelessRandomUniform")
def _stateless_uniform_on_block(
    run: Kernel, shape: Batched, seed: Batched, *, dtype: DType[Any]
) -> Column | None:
    count, floats = count_of([shape, seed]), numpy_dtype(dtype)
    shapes, seeds = Shapes.of(shape, count), numbers_of(seed, count, 2)
    if shapes is None or seeds is None:
        return None
    samples = stateless_runs(seeds, shapes.counts * width_of(floats))
    return shapes.column(as_fractions(samples, floats))


def classes_for(logits: Array, fractions: Array) -> Array:
    """For each row of logits, the class at each of its fractions of the cumulative odds."""
    is_finite, wide = np.isfinite(logits), logits.astype(np.float64)
    greatest = wide.max(1, keepdims=True, where=is_finite, initial=-np.inf)
    totals = np.where(is_finite, np.exp(wide - greatest), 0).cumsum(1)
    targets = fractions * totals[:, -1:]
    if len(totals) == 1:
        return np.asarray(totals[0].searchsorted(targets, "right"))
    # A binary search in all rows at once.
    found, step = np.zeros(targets.shape, np.int64), 1 << totals.shape[1].bit_length()
    while step := step >> 1:
        probes = np.minimum(found + step, totals.shape[1])
        found = np.where(np.take_along_axis(totals, probes - 1, 1) <= targets, probes, found)
    return found


@kernel("StatelessMultinomial")
def _stateless_multinomial(
    logits: Array, num_samples: Array, seed: Array, *, output_dtype: DType[Any]
) -> Array:
    stream, count = stateless_stream(seed), scalar(num_samples, "num_samples")
    samples_shape(Shape(logits.shape), count)
    fractions = stream.uniform(len(logits) * count, np.float64).reshape(len(logits), count)
    return classes_for(logits, fractions).astype(output_dtype.numpy)


@block_rule("StatelessMultinomial")
def _stateless_multinomial_on_block(
    run: Kernel, logits: Batched, num_samples: Batched, seed: Batched, *, output_dtype: DType[Any]
) -> Column | None:
    count = count_of([logits, num_samples, seed])
    stacked, seeds = side_by_side(logits, count), numbers_of(seed, count, 2)
    if stacked is None or seeds is None or isinstance(num_samples, Column):
        return None
    rows, each = run(stacked[0], num_samples, seeds[0]).shape
    expect_room(count * rows * each * 8)
    fractions = as_fractions(stateless_runs(seeds, np.full(count, 2 * rows * each)), np.float64)
    if rows == 1 and not isinstance(logits, Column):
        found = classes_for(logits, fractions[np.newaxis])
    else:
        all_rows = stacked.reshape(count * rows, stacked.shape[2])
        found = classes_for(all_rows, fractions.reshape(count * rows, each))
    return Dense(found.astype(output_dtype.numpy).reshape(count, rows, each))
