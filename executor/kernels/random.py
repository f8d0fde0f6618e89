"""Random numbers and orders. A stateful node keeps one stream for the life of its session."""

from __future__ import annotations

import math
import threading
from typing import Any

import numpy as np

from graphdsl.executor.random import RandomStream
from graphdsl.executor.registry import Kernel, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.arrays.partial_values import expect_sizes, vector
from graphdsl.ops_defs.families.random import expect_seed_pair, samples_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype, scalar


class _SharedStream:
    """A node's stream, which the steps of several threads may draw from."""

    def __init__(self, seed: int, seed2: int) -> None:
        self._stream = RandomStream.seeded(seed, seed2)
        self._lock = threading.Lock()

    def reserve(self, outputs: int) -> RandomStream:
        with self._lock:
            return self._stream.reserve(outputs)

    def permutation(self, size: int) -> Array:
        with self._lock:
            return self._stream.permutation(size)


def _sizes(shape: Array) -> list[int]:
    expect_sizes(sizes := vector(shape, "shape"), "shape")
    return sizes


def _stateless_stream(seed: Array) -> RandomStream:
    expect_seed_pair(Shape(seed.shape))
    return RandomStream.stateless(*seed.tolist())


@kernel_factory("RandomUniform")
def random_uniform(*, seed: int, seed2: int, dtype: DType[Any]) -> Kernel:
    stream, floats = _SharedStream(seed, seed2), numpy_dtype(dtype)

    def run(shape: Array) -> Array:
        count = math.prod(sizes := _sizes(shape))
        return stream.reserve(count).uniform(count, floats).reshape(sizes)

    return run


@kernel_factory("RandomUniformInt")
def random_uniform_int(*, seed: int, seed2: int) -> Kernel:
    stream = _SharedStream(seed, seed2)

    def run(shape: Array, minval: Array, maxval: Array) -> Array:
        low, high = scalar(minval, "minval"), scalar(maxval, "maxval")
        if not (count := math.prod(sizes := _sizes(shape))):
            return np.empty(sizes, minval.dtype)
        return stream.reserve(count).integers(count, low, high, minval.dtype).reshape(sizes)

    return run


@kernel_factory("RandomShuffle")
def random_shuffle(*, seed: int, seed2: int) -> Kernel:
    stream = _SharedStream(seed, seed2)

    def run(value: Tensor) -> Tensor:
        return value[stream.permutation(len(value))] if value.size > 1 else value

    return run


@kernel("StatelessRandomUniform")
def stateless_random_uniform(shape: Array, seed: Array, *, dtype: DType[Any]) -> Array:
    sizes = _sizes(shape)
    return _stateless_stream(seed).uniform(math.prod(sizes), numpy_dtype(dtype)).reshape(sizes)


@kernel("StatelessMultinomial")
def stateless_multinomial(
    logits: Array, num_samples: Array, seed: Array, *, output_dtype: DType[Any]
) -> Array:
    stream, count = _stateless_stream(seed), scalar(num_samples, "num_samples")
    samples_shape(Shape(logits.shape), count)
    is_finite, wide = np.isfinite(logits), logits.astype(np.float64)
    greatest = wide.max(1, keepdims=True, where=is_finite, initial=-np.inf)
    totals = np.where(is_finite, np.exp(wide - greatest), 0).cumsum(1)
    samples = np.empty((len(logits), count), output_dtype.numpy)
    for row, running in enumerate(totals):
        draws = stream.uniform(count, np.float64) * running[-1]
        samples[row] = running.searchsorted(draws, "right")
    return samples
