"""The windows and the mel matrix of `ops.signal`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import real_number, whole_number, whole_or_operand
from graphdsl.groups.axes import Size
from graphdsl.groups.base import Group
from graphdsl.ops_defs.dtypes import FLOAT32, FLOAT64, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError

_MEL_KNEE_HERTZ = 700.0  # the mel scale is nearly linear below, and logarithmic above


class SignalWeights(Group):
    """Weights are computed in float64, and then rounded to `dtype`."""

    def _double(self, number: Operand[Any] | float) -> Operand[Any]:
        ops = self._inner
        return (
            ops.cast(number, FLOAT64)
            if isinstance(number, Operand)
            else ops.constant(number, FLOAT64)
        )

    def _counted(self, count: Size) -> Operand[Any]:
        return self._double(self._inner.range(count))

    def _weights(self, compute: Callable[[], Any], dtype: DType[Any]) -> Operand[Any]:
        if not as_dtype(dtype).is_floating:
            raise InvalidArgumentError(f"dtype must be a floating one, but is {dtype}")
        with self.scope.builder.transaction():
            weights: Operand[Any] = compute()
            return self._ops.cast(weights, dtype)

    def _raised_cosine(self, length: Size, periodic: bool, mean: float) -> Operand[Any]:
        ops, length = self._inner, whole_or_operand(length, "window_length", 0)
        period = self._double(length - length % 2 if periodic else length - 1)
        wave = ops.math.cos(self._counted(length) * (2 * math.pi / period))
        return ops.select(period > 0, mean - (1 - mean) * wave, 1.0)

    def hann_window(
        self, window_length: Size, periodic: bool = True, dtype: DType[Any] = FLOAT32
    ) -> Operand[Any]:
        """One period of a cosine, from 0 up to 1 and back.

        A `periodic` window of even length stops one step before it is back; others are symmetric.
        """
        return self._weights(lambda: self._raised_cosine(window_length, periodic, 0.5), dtype)

    def hamming_window(
        self, window_length: Size, periodic: bool = True, dtype: DType[Any] = FLOAT32
    ) -> Operand[Any]:
        """Like `hann_window`, but from 0.08 up to 1."""
        return self._weights(lambda: self._raised_cosine(window_length, periodic, 0.54), dtype)

    def vorbis_window(self, window_length: Size, dtype: DType[Any] = FLOAT32) -> Operand[Any]:
        """A window whose squares add up to 1 where frames overlap by half, as `mdct` needs."""

        def compute() -> Operand[Any]:
            sin, length = self._inner.math.sin, whole_or_operand(window_length, "window_length", 0)
            arch = sin((self._counted(length) + 0.5) * math.pi / self._double(length))
            return sin(arch * arch * (math.pi / 2))

        return self._weights(compute, dtype)

    def kaiser_window(
        self, window_length: int, beta: float = 12.0, dtype: DType[Any] = FLOAT32
    ) -> Operand[Any]:
        """A symmetric window, which is the narrower the greater `beta` is."""
        length = whole_number(window_length, "window_length", 0)
        return self._weights(lambda: np.kaiser(length, real_number(beta, "beta")), dtype)

    def kaiser_bessel_derived_window(
        self, window_length: int, beta: float = 12.0, dtype: DType[Any] = FLOAT32
    ) -> Operand[Any]:
        """A window for `mdct`, made from the running sums of `kaiser_window`."""
        half = whole_number(window_length, "window_length", 0) // 2
        sums = np.kaiser(half + 1, real_number(beta, "beta")).cumsum()
        rise = np.sqrt(sums[:-1] / sums[-1])
        return self._weights(lambda: np.concatenate([rise, rise[::-1]]), dtype)

    def linear_to_mel_weight_matrix(
        self,
        num_mel_bins: int = 20,
        num_spectrogram_bins: Size = 129,
        sample_rate: Operand[Any] | float = 8000,
        lower_edge_hertz: float = 125.0,
        upper_edge_hertz: float = 3800.0,
        dtype: DType[Any] = FLOAT32,
    ) -> Operand[Any]:
        """The matrix that turns a spectrogram's frequencies into bands of the mel scale.

        Each column is a triangle with a peak of 1, which ends at the peaks of its neighbours.
        """
        rate: Any = sample_rate
        if isinstance(rate, Operand):
            rate.shape.with_rank(0, "sample_rate")
            rate = None if rate.type.value is None else rate.type.value.item()
        highest = math.inf if rate is None else real_number(rate, "sample_rate") / 2
        whole_number(num_mel_bins, "num_mel_bins", 1)
        whole_or_operand(num_spectrogram_bins, "num_spectrogram_bins")
        real_number(lower_edge_hertz, "lower_edge_hertz")
        real_number(upper_edge_hertz, "upper_edge_hertz")
        if not 0 <= lower_edge_hertz < upper_edge_hertz <= highest:
            raise InvalidArgumentError(
                f"the edges must rise between 0 and half the sample rate, {highest:g} Hz, "
                f"but are {lower_edge_hertz:g} and {upper_edge_hertz:g}"
            )
        low, high = (math.log1p(x / _MEL_KNEE_HERTZ) for x in (lower_edge_hertz, upper_edge_hertz))

        def compute() -> Operand[Any]:
            ops, steps = self._inner, self._double(num_spectrogram_bins - 1)
            spacing = self._double(sample_rate) / 2 / ops.math.maximum(steps, 1)
            mels = ops.math.log1p(self._counted(num_spectrogram_bins) * (spacing / _MEL_KNEE_HERTZ))
            places = (mels - low) * ((num_mel_bins + 1) / (high - low))
            peaks = self._counted(num_mel_bins) + 1
            return ops.math.relu(1 - abs(places[:, None] - peaks))

        return self._weights(compute, dtype)
