"""Turns runs of samples into numbers and orders, for seeded and stateless ops alike.

A kernel draws one run, and a block rule one for each element.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.arrays.views import is_unvaried, numbers_of, side_by_side
from graphdsl.executor.native import philox, variates
from graphdsl.executor.random import Positions, Starts, as_bits, as_fractions, as_integers, width_of
from graphdsl.ops_defs.families.arrays.partial_values import expect_sizes, vector
from graphdsl.ops_defs.families.random.seeded import samples_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, scalar

# Gives `counts[i]` numbers of a dtype from each run, end to end.
Distribution: TypeAlias = Callable[[Starts, Positions, np.dtype[Any]], Array]


def sizes_in(shape: Array) -> list[int]:
    expect_sizes(sizes := vector(shape, "shape"), "shape")
    return sizes


def count_in(sizes: list[int]) -> Positions:
    """The count of a kernel's one run."""
    if (count := math.prod(sizes)) >> 52:  # or the samples that it reserves overflow
        raise MemoryError(f"cannot hold {count} random numbers")
    return np.array([count], np.int64)


class Shapes(NamedTuple):
    """The shapes that the elements of a block ask for, which differ in their first size at most."""

    sizes: Positions
    counts: Positions  # of each element's numbers

    @classmethod
    def of(cls, shape: Batched, count: int, inner: tuple[int, ...] = ()) -> Shapes | None:
        """`inner` are further sizes, which all elements have."""
        sizes = numbers_of(shape, count, None)
        if sizes is None or (sizes < 0).any() or not is_unvaried(sizes[:, 1:]):
            return None
        if inner:
            sizes = np.hstack([sizes, np.tile(inner, (count, 1))])
        expect_room(int(sizes.prod(1, np.float64).sum()) * 8)
        return cls(sizes, sizes.prod(1))

    def column(self, numbers: Array) -> Column:
        """Deals the numbers out to the elements."""
        if is_unvaried(self.sizes):
            return Dense(numbers.reshape(len(self.sizes), *self.sizes[0]))
        lengths = self.sizes[:, 0]
        return Jagged.of_lengths(numbers.reshape(lengths.sum(), *self.sizes[0, 1:]), lengths)


def uniform(starts: Starts, counts: Positions, dtype: np.dtype[Any]) -> Array:
    return as_fractions(starts.samples(counts * width_of(dtype)), dtype)


def whole_range(starts: Starts, counts: Positions, dtype: np.dtype[Any]) -> Array:
    return as_bits(starts.samples(counts * width_of(dtype)), dtype)


def normal(starts: Starts, counts: Positions, dtype: np.dtype[Any]) -> Array:
    return variates.normal(*starts, counts, dtype.itemsize == 8, False).astype(dtype, copy=False)


def truncated_normal(starts: Starts, counts: Positions, dtype: np.dtype[Any]) -> Array:
    return variates.normal(*starts, counts, dtype.itemsize == 8, True).astype(dtype, copy=False)


def integers(starts: Starts, counts: Positions, lows: Array, highs: Array) -> Array:
    """Each run has its own bounds."""
    samples = starts.samples(counts * width_of(lows.dtype))
    if len(counts) > 1:
        lows, highs = lows.repeat(counts), highs.repeat(counts)
    return as_integers(samples, lows, highs)


def bounds_of(minval: Batched, maxval: Batched, count: int) -> tuple[Array, Array] | None:
    """Each element's bounds, if all are scalars in the right order."""
    low, high = side_by_side(minval, count), side_by_side(maxval, count)
    if low is None or high is None or low.ndim != 1 or high.ndim != 1 or (low >= high).any():
        return None
    return low, high


def gamma(starts: Starts, counts: Positions, alphas: Array) -> Array:
    """`alphas` has a tensor for each run, whose size divides the run's count."""
    rows = np.ascontiguousarray(alphas.reshape(len(counts), -1), np.float64)
    numbers: Array = variates.gamma(*starts, counts, rows)
    if alphas.itemsize < 4:  # TensorFlow rounds twice
        numbers = numbers.astype(np.float32)
    return numbers.astype(alphas.dtype, copy=False)


def shuffled(value: Column, starts_for: Callable[[Positions], Starts]) -> Column | None:
    """Mixes the rows of each element. `starts_for` takes how many samples each needs."""
    if (rows := as_jagged(value)) is None or not rows.values.size:
        return None
    picks = np.maximum(rows.lengths - 1, 0)
    mixed = rows.values[philox.shuffle_runs(rows.splits, starts_for(picks).samples(picks))]
    if isinstance(value, Dense):
        return Dense(mixed.reshape(value.tensor.shape))
    return Jagged(mixed, rows.splits)


def _classes_at(logits: Array, fractions: Array) -> Array:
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


def classes_shape(logits: tuple[int, ...], num_samples: Array) -> list[int]:
    samples_shape(Shape(logits), each := scalar(num_samples, "num_samples"))
    return [logits[0], each]


def classes(starts: Starts, logits: Array, each: int) -> Array:
    """`each` classes for every row of logits, which has a matrix for each run."""
    runs, rows, width = logits.shape
    fractions = uniform(starts, count_in([rows, each]).repeat(runs), np.dtype(np.float64))
    if rows == 1 and not logits.strides[0]:  # the same odds for all
        found = _classes_at(logits[0], fractions[np.newaxis])
    else:
        all_rows = logits.reshape(runs * rows, width)
        found = _classes_at(all_rows, fractions.reshape(runs * rows, each))
    return found.reshape(runs, rows, each)
