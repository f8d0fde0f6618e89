"""Ops that draw from their node's stream. A block reserves the samples of all its elements."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.draws import DrawSource
from graphdsl.executor.kernels.arrays.views import side_by_side
from graphdsl.executor.kernels.random import distributions
from graphdsl.executor.kernels.random.distributions import (
    Distribution,
    Shapes,
    bounds_of,
    classes_shape,
    count_in,
    sizes_in,
)
from graphdsl.executor.random import RESERVED_PER_OUTPUT, Positions, Starts, whole_blocks
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype, scalar


def _stretches(draws: DrawSource, strides: Positions) -> Starts:
    return draws.reserve(int(strides.sum())).starts(strides)


def reserved(draws: DrawSource, counts: Positions) -> Starts:
    """Where runs of so many numbers start, if they draw one after the other."""
    return _stretches(draws, counts * RESERVED_PER_OUTPUT)


@kernel("RandomUniform")
def _uniform(shape: Array, *, draws: DrawSource, dtype: DType[Any]) -> Array:
    count, floats = math.prod(sizes := sizes_in(shape)), numpy_dtype(dtype)
    return draws.reserve(count * RESERVED_PER_OUTPUT).uniform(count, floats).reshape(sizes)


def _floats(distribution: Distribution) -> Kernel:
    def draw(shape: Array, *, draws: DrawSource, dtype: DType[Any]) -> Array:
        count = count_in(sizes := sizes_in(shape))
        return distribution(reserved(draws, count), count, numpy_dtype(dtype)).reshape(sizes)

    return draw


def _floats_on_block(distribution: Distribution) -> Kernel:
    def rule(run: Kernel, shape: Column, *, draws: DrawSource, dtype: DType[Any]) -> Column | None:
        if (shapes := Shapes.of(shape, len(shape))) is None:
            return None
        starts = reserved(draws, shapes.counts)
        return shapes.column(distribution(starts, shapes.counts, numpy_dtype(dtype)))

    return rule


kernel("RandomStandardNormal")(_floats(distributions.normal))
kernel("TruncatedNormal")(_floats(distributions.truncated_normal))
block_rule("RandomUniform")(_floats_on_block(distributions.uniform))
block_rule("RandomStandardNormal")(_floats_on_block(distributions.normal))
block_rule("TruncatedNormal")(_floats_on_block(distributions.truncated_normal))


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
    starts = reserved(draws, shapes.counts)
    return shapes.column(distributions.integers(starts, shapes.counts, *bounds))


@kernel("RandomGamma")
def _gamma(shape: Array, alpha: Array, *, draws: DrawSource) -> Array:
    count = count_in(sizes := [*sizes_in(shape), *alpha.shape])
    return distributions.gamma(reserved(draws, count), count, alpha).reshape(sizes)


@block_rule("RandomGamma")
def _gamma_on_block(
    run: Kernel, shape: Column, alpha: Batched, *, draws: DrawSource
) -> Column | None:
    if (alphas := side_by_side(alpha, len(shape))) is None:
        return None
    if (shapes := Shapes.of(shape, len(shape), alphas.shape[1:])) is None:
        return None
    starts = reserved(draws, shapes.counts)
    return shapes.column(distributions.gamma(starts, shapes.counts, alphas))


@kernel("RandomShuffle")
def _shuffle(value: Tensor, *, draws: DrawSource) -> Tensor:
    if value.size < 2:
        return value
    return value[draws.reserve(whole_blocks(len(value) - 1)).permutation(len(value))]


@block_rule("RandomShuffle")
def _shuffle_on_block(run: Kernel, value: Column, *, draws: DrawSource) -> Column | None:
    return distributions.shuffled(value, lambda picks: _stretches(draws, whole_blocks(picks)))


def _classes(logits: Array, num_samples: Array, draws: DrawSource) -> Array:
    rows, each = classes_shape(logits.shape[1:], num_samples)
    counts = count_in([rows, 2 * whole_blocks(each)]).repeat(len(logits))
    return distributions.classes(reserved(draws, counts), logits, each)


@kernel("Multinomial")
def _multinomial(
    logits: Array, num_samples: Array, *, draws: DrawSource, output_dtype: DType[Any]
) -> Tensor:
    return _classes(logits[np.newaxis], num_samples, draws)[0].astype(output_dtype.numpy)


@block_rule("Multinomial")
def _multinomial_on_block(
    run: Kernel,
    logits: Column,
    num_samples: Batched,
    *,
    draws: DrawSource,
    output_dtype: DType[Any],
) -> Column | None:
    if (stacked := side_by_side(logits, len(logits))) is None or isinstance(num_samples, Column):
        return None
    expect_room(len(logits) * math.prod(classes_shape(stacked.shape[1:], num_samples)) * 8)
    return Dense(_classes(stacked, num_samples, draws).astype(output_dtype.numpy))
