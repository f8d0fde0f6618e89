"""Discrete Fourier transforms."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphdsl.executor.kernels.math.axes import along_last_axes
from graphdsl.executor.native import real_fft
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.families.math.fourier import expect_length, frequency_count
from graphdsl.ops_defs.shapes import Shape, ShapeError, expect_count
from graphdsl.ops_defs.tensors import Array


def _unscaled(transform: Callable[..., Array], input: Array, length: int) -> Array:
    """numpy stays in single precision, several times faster, only if it is asked to scale."""
    if input.real.dtype != np.float32:
        return transform(input, length)
    parts = np.ascontiguousarray(transform(input, length, norm="forward")).view(np.float32)
    parts *= length
    return parts.view(np.complex64)


def _complex_transform(transform: Callable[[Array], Array]) -> Kernel:
    def run(input: Array) -> Array:
        Shape(input.shape).with_rank_between(1, None, "input")
        return transform(input) if input.size else input

    return run


kernel("FFT")(_complex_transform(lambda input: _unscaled(np.fft.fft, input, input.shape[-1])))
kernel("IFFT")(_complex_transform(np.fft.ifft))


def _length(input: Array, fft_length: Array, *, is_inverse: bool) -> int:
    Shape(input.shape).with_rank_between(1, None, "input")
    expect_length(Shape(fft_length.shape))
    length: int = fft_length.item()
    expect_count(length, "fft_length")
    if 0 < input.shape[-1] < (needed := length // 2 + 1 if is_inverse else length):
        raise ShapeError(
            f"an fft_length of {length} needs {needed} entries along the last axis, "
            f"but the input has shape {Shape(input.shape)}; pad it first"
        )
    return length


@kernel("RFFT")
def _rfft(input: Array, fft_length: Array) -> Array:
    length = _length(input, fft_length, is_inverse=False)
    if input.size and input.dtype == np.float32 and real_fft.takes(length):
        rows = np.ascontiguousarray(input).reshape(-1, input.shape[-1])
        spectra: Array = real_fft.transform(rows, length)
        return spectra.reshape(*input.shape[:-1], -1)
    if length and input.size:
        return _unscaled(np.fft.rfft, input, length)
    dims = (*input.shape[:-1], frequency_count(length) or 0)
    return np.zeros(dims, np.promote_types(input.dtype, np.complex64))


@kernel("IRFFT")
def _irfft(input: Array, fft_length: Array) -> Array:
    length = _length(input, fft_length, is_inverse=True)
    if length and input.size:
        return np.fft.irfft(input, length)
    return np.zeros((*input.shape[:-1], length), input.real.dtype)


block_rule("FFT", "IFFT", "RFFT", "IRFFT")(along_last_axes(1))
