"""Spectrograms and cepstral coefficients, which TensorFlow computes in doubles."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.kernels.math.products import product
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.audio.spectra import enclosing_power_of_two, spectrogram_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, scalar

_LEAST_ENERGY = 1e-12  # keeps the logarithm of a silent band finite


@lru_cache(maxsize=8)
def _hann_window(size: int) -> Array:
    return np.hanning(size + 1)[:-1]


@kernel("AudioSpectrogram")
def _audio_spectrogram(
    input: Array, *, window_size: int, stride: int, magnitude_squared: bool
) -> Array:
    dims = spectrogram_shape(Shape(input.shape), window_size, stride).known_dims or ()
    if 0 in dims:
        return np.empty(dims, np.float32)
    frames = sliding_window_view(np.ascontiguousarray(input.T, np.float64), window_size, 1)
    padded = np.zeros((*dims[:2], enclosing_power_of_two(window_size)))
    np.multiply(frames[:, ::stride], _hann_window(window_size), out=padded[..., :window_size])
    parts = np.fft.rfft(padded).view(np.float64)
    np.square(parts, out=parts)
    power: Array = np.add(parts[..., ::2], parts[..., 1::2], out=np.empty(dims, np.float32))
    return power if magnitude_squared else np.sqrt(power, out=power)


def _mel(hertz: Array | float) -> Array:
    return np.log1p(np.divide(hertz, 700))  # the scale's usual factor cancels out


@lru_cache(maxsize=8)
def _filterbank(
    frequencies: int, rate: int, bands: int, low: float, high: float
) -> tuple[slice, Array]:
    """The frequencies between the limits, and a triangle of weights over them for each band."""
    if rate < 1 or frequencies < 2:
        raise InvalidArgumentError(
            f"wanted a positive sample_rate and two or more frequencies, "
            f"found {rate} and {frequencies}"
        )
    spacing = 0.5 * rate / (frequencies - 1)
    if high / spacing >= frequencies:  # TensorFlow gives only zeros then
        raise InvalidArgumentError(
            f"upper_frequency_limit is {high:g}, but sound sampled at {rate} Hz ends at "
            f"{rate / 2:g} Hz; lower the limit"
        )
    used = slice(int(1.5 + low / spacing), int(high / spacing) + 1)
    places = (_mel(np.arange(frequencies)[used] * spacing) - _mel(low)) / (_mel(high) - _mel(low))
    distances = abs(places[:, np.newaxis] * (bands + 1) - np.arange(1, bands + 1))
    return used, np.maximum(1 - distances, 0)


@lru_cache(maxsize=8)
def _cosines(bands: int, count: int) -> Array:
    angles = np.outer(np.arange(bands) + 0.5, np.arange(count) * np.pi / bands)
    cosines: Array = np.sqrt(2 / bands) * np.cos(angles)
    return cosines


@kernel_factory("Mfcc")
def _mfcc(
    *,
    upper_frequency_limit: float,
    lower_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Kernel:
    bank = filterbank_channel_count, lower_frequency_limit, upper_frequency_limit

    def run(spectrogram: Array, sample_rate: Array) -> Array:
        Shape(spectrogram.shape).with_rank(3, "spectrogram")
        used, weights = _filterbank(spectrogram.shape[2], scalar(sample_rate, "sample_rate"), *bank)
        energies = product(np.sqrt(spectrogram[..., used], dtype=np.float64, order="C"), weights)
        cosines = _cosines(filterbank_channel_count, dct_coefficient_count)
        return product(np.log(np.maximum(energies, _LEAST_ENERGY)), cosines).astype(np.float32)

    return run


@block_rule("Mfcc")
def _mfcc_on_block(run: Kernel, spectrogram: Batched, sample_rate: Batched) -> Column | None:
    """The elements count as further channels."""
    if not isinstance(spectrogram, Dense) or not is_uniform(sample_rate):
        return None
    count, channels, *rest = spectrogram.tensor.shape
    result = run(spectrogram.tensor.reshape(count * channels, *rest), sample_rate)
    return Dense(result.reshape(count, channels, *result.shape[1:]))
