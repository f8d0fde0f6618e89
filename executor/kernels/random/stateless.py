"""Ops whose numbers depend only on their inputs. In a block, each element has its own key."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.executor.kernels.arrays.views import numbers_of, side_by_side
from graphdsl.executor.kernels.random import distributions
from graphdsl.executor.kernels.random.distributions import (
    Distribution,
    Shapes,
    bounds_of,
    classes_shape,
    count_in,
    sizes_in,
)
from graphdsl.executor.random import RandomStream, Starts
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.random.seeded import expect_range
from graphdsl.ops_defs.families.random.stateless import (
    AUTO_SELECT,
    PHILOX,
    expect_alpha,
    expect_key,
    expect_seed_pair,
)
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype, scalar

# ---- Ops that take a seed


def stateless_stream(seed: Array) -> RandomStream:
    expect_seed_pair(Shape(seed.shape))
    return RandomStream.stateless(*seed.tolist())


def _seeded_starts(seed: Batched, count: int) -> Starts | None:
    seeds = numbers_of(seed, count, 2)
    return None if seeds is None else Starts.stateless(seeds)


@kernel("StatelessRandomUniform")
def _uniform(shape: Array, seed: Array, *, dtype: DType[Any]) -> Array:
    sizes = sizes_in(shape)
    return stateless_stream(seed).uniform(math.prod(sizes), numpy_dtype(dtype)).reshape(sizes)


@block_rule("StatelessRandomUniform")
def _uniform_on_block(
    run: Kernel, shape: Batched, seed: Batched, *, dtype: DType[Any]
) -> Column | None:
    count = count_of([shape, seed])
    shapes, starts = Shapes.of(shape, count), _seeded_starts(seed, count)
    if shapes is None or starts is None:
        return None
    return shapes.column(distributions.uniform(starts, shapes.counts, numpy_dtype(dtype)))


@kernel("StatelessMultinomial")
def _multinomial(
    logits: Array, num_samples: Array, seed: Array, *, output_dtype: DType[Any]
) -> Tensor:
    expect_seed_pair(Shape(seed.shape))
    _, each = classes_shape(logits.shape, num_samples)
    found = distributions.classes(Starts.stateless(seed[np.newaxis]), logits[np.newaxis], each)
    return found[0].astype(output_dtype.numpy)


@block_rule("StatelessMultinomial")
def _multinomial_on_block(
    run: Kernel, logits: Batched, num_samples: Batched, seed: Batched, *, output_dtype: DType[Any]
) -> Column | None:
    count = count_of([logits, num_samples, seed])
    stacked, starts = side_by_side(logits, count), _seeded_starts(seed, count)
    if stacked is None or starts is None or isinstance(num_samples, Column):
        return None
    rows, each = classes_shape(stacked.shape[1:], num_samples)
    expect_room(count * rows * each * 8)
    return Dense(distributions.classes(starts, stacked, each).astype(output_dtype.numpy))


@kernel("StatelessRandomGetAlg")
def _alg() -> np.int32:
    return np.int32(PHILOX)


@kernel("StatelessRandomGetKeyCounter")
def _key_counter(seed: Array) -> tuple[Array, Array]:
    stream = stateless_stream(seed)
    return np.array([stream.seed], np.uint64), np.array([0, stream.seed2], np.uint64)


@block_rule("StatelessRandomGetKeyCounter")
def _key_counter_on_block(run: Kernel, seed: Column) -> tuple[Dense, Dense] | None:
    if (starts := _seeded_starts(seed, len(seed))) is None:
        return None
    return Dense(starts.keys[:, np.newaxis]), Dense(np.stack([starts.lows, starts.highs], 1))


@kernel("StatelessRandomGetKeyCounterAlg")
def _key_counter_alg(seed: Array) -> tuple[Tensor, ...]:
    return *_key_counter(seed), _alg()


@block_rule("StatelessRandomGetKeyCounterAlg")
def _key_counter_alg_on_block(run: Kernel, seed: Column) -> tuple[Batched, ...] | None:
    found = _key_counter_on_block(run, seed)
    return None if found is None else (*found, _alg())


# ---- Ops that take a key and a counter


def expect_philox(alg: Array) -> None:
    if (number := scalar(alg, "alg")) not in (PHILOX, AUTO_SELECT):
        raise InvalidArgumentError(f"alg must be 1 or 3, which both mean Philox, but is {number}")


def _start(key: Array, counter: Array, alg: Array, *, is_used: bool = True) -> Starts:
    """For an empty result, which uses no samples, the algorithm may be any."""
    if key.shape != (1,) or counter.ndim != 1 or alg.ndim:
        expect_key(Shape(key.shape), Shape(counter.shape), Shape(alg.shape))
    if is_used:
        expect_philox(alg)
    if len(counter) < 2:
        raise ShapeError(f"counter must hold two integers, but has shape {Shape(counter.shape)}")
    return Starts.keyed(key[np.newaxis], counter[np.newaxis])


def _starts(count: int, key: Batched, counter: Batched, alg: Batched) -> Starts | None:
    keys, counters = numbers_of(key, count, 1), numbers_of(counter, count, 2)
    algs = numbers_of(alg, count)
    if keys is None or counters is None or algs is None:
        return None
    is_philox = (algs == PHILOX) | (algs == AUTO_SELECT)
    return Starts.keyed(keys, counters) if is_philox.all() else None


def _register(name: str, distribution: Distribution) -> None:
    @kernel(name)
    def draw(shape: Array, *keying: Array, dtype: DType[Any]) -> Array:
        count = count_in(sizes := sizes_in(shape))
        start = _start(*keying, is_used=all(sizes))
        return distribution(start, count, numpy_dtype(dtype)).reshape(sizes)

    @block_rule(name)
    def draw_on_block(run: Kernel, *inputs: Batched, dtype: DType[Any]) -> Column | None:
        count = count_of(inputs)
        shapes, starts = Shapes.of(inputs[0], count), _starts(count, *inputs[1:])
        if shapes is None or starts is None:
            return None
        return shapes.column(distribution(starts, shapes.counts, numpy_dtype(dtype)))


_register("StatelessRandomUniformV2", distributions.uniform)
_register("StatelessRandomUniformFullIntV2", distributions.whole_range)
_register("StatelessRandomNormalV2", distributions.normal)
_register("StatelessTruncatedNormalV2", distributions.truncated_normal)


@kernel("StatelessRandomUniformIntV2")
def _integers(
    shape: Array, key: Array, counter: Array, alg: Array, minval: Array, maxval: Array
) -> Array:
    count = count_in(sizes := sizes_in(shape))
    start = _start(key, counter, alg, is_used=all(sizes))
    if not all(sizes):
        return np.empty(sizes, minval.dtype)
    expect_range(scalar(minval, "minval"), scalar(maxval, "maxval"))
    return distributions.integers(start, count, minval.reshape(1), maxval.reshape(1)).reshape(sizes)


@block_rule("StatelessRandomUniformIntV2")
def _integers_on_block(run: Kernel, *inputs: Batched) -> Column | None:
    count, (shape, *keying, minval, maxval) = count_of(inputs), inputs
    shapes, starts = Shapes.of(shape, count), _starts(count, *keying)
    if shapes is None or starts is None or (bounds := bounds_of(minval, maxval, count)) is None:
        return None
    return shapes.column(distributions.integers(starts, shapes.counts, *bounds))


@kernel("StatelessRandomGammaV3")
def _gamma(shape: Array, key: Array, counter: Array, alg: Array, alpha: Array) -> Array:
    count = count_in(sizes := sizes_in(shape))
    start = _start(key, counter, alg, is_used=all(sizes))
    if all(sizes):
        expect_alpha(Shape(sizes), Shape(alpha.shape))
    return distributions.gamma(start, count, alpha).reshape(sizes)


@block_rule("StatelessRandomGammaV3")
def _gamma_on_block(run: Kernel, *inputs: Batched) -> Column | None:
    count, (shape, *keying, alpha) = count_of(inputs), inputs
    shapes, starts = Shapes.of(shape, count), _starts(count, *keying)
    if shapes is None or starts is None or (alphas := side_by_side(alpha, count)) is None:
        return None
    outer = shapes.sizes.shape[1] - (alphas.ndim - 1)
    if outer < 0 or (shapes.sizes[:, outer:] != alphas.shape[1:]).any():
        return None
    return shapes.column(distributions.gamma(starts, shapes.counts, alphas))


@kernel("StatelessShuffle")
def _shuffle(value: Tensor, key: Array, counter: Array, alg: Array) -> Tensor:
    stream = RandomStream.keyed(*[words.item() for words in _start(key, counter, alg)])
    return value if value.size < 2 else value[stream.permutation(len(value))]


@block_rule("StatelessShuffle")
def _shuffle_on_block(run: Kernel, value: Batched, *keying: Batched) -> Column | None:
    count = count_of([value, *keying])
    if (starts := _starts(count, *keying)) is None:
        return None
    if not isinstance(value, Column):
        expect_room(count * value.size * 8)
    return distributions.shuffled(as_column(value, count), lambda picks: starts)
