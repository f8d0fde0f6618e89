"""The Fourier and cosine transforms of `ops.signal`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from graphdsl.building.hints import NumberLike
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number, whole_or_operand
from graphdsl.generated.groups import SignalBuilders
from graphdsl.groups.axes import Size, at_least_zero, fitted, size_of
from graphdsl.groups.signal_weights import SignalWeights
from graphdsl.ops_defs.dtypes import INT32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.math.complex_numbers import complex_of, real_of

Signal: TypeAlias = Operand[Any] | NumberLike
Norm: TypeAlias = Literal["ortho"] | None

_INVERSE_TYPES = {2: 3, 3: 2}


class SignalTransforms(SignalWeights, SignalBuilders):
    """Transforms along the last axis."""

    def _signal(self, value: Signal, what: str, least_rank: int = 1) -> Operand[Any]:
        operand = self._operand(value)
        operand.shape.with_rank_between(least_rank, None, what)
        return operand

    def _length(self, fft_length: Size | Sequence[Size]) -> Size:
        """TensorFlow takes the length as a vector with one entry."""
        if isinstance(fft_length, Operand):
            return self._inner.reshape(fft_length, [])
        if len(lengths := _listed(fft_length)) != 1:
            raise InvalidArgumentError(f"fft_length must be one length, but is {fft_length}")
        return whole_or_operand(lengths[0], "fft_length")

    def rfft(
        self, input_tensor: Signal, fft_length: Size | Sequence[Size] | None = None
    ) -> Operand[Any]:
        """The `fft_length // 2 + 1` frequencies of real numbers, cut or padded to `fft_length`."""
        with self.scope.builder.transaction():
            ops, x = self._inner, self._signal(input_tensor, "input_tensor")
            length = size_of(ops, x) if fft_length is None else self._length(fft_length)
            x = x if fft_length is None else fitted(ops, x, length)
            return self._add("RFFT", [x, [length]], {"Tcomplex": complex_of(x.dtype)}).output

    def irfft(
        self, input_tensor: Signal, fft_length: Size | Sequence[Size] | None = None
    ) -> Operand[Any]:
        """The inverse of `rfft`. Without `fft_length`, the result has an even length."""
        with self.scope.builder.transaction():
            ops, x = self._inner, self._signal(input_tensor, "input_tensor")
            if fft_length is None:
                length = at_least_zero(ops, 2 * size_of(ops, x) - 2)
            else:
                length = self._length(fft_length)
                x = fitted(ops, x, length // 2 + 1)
            return self._add("IRFFT", [x, [length]], {"Treal": real_of(x.dtype)}).output

    def _shifted(self, x: Signal, axes: int | Sequence[int] | None, sign: int) -> Operand[Any]:
        with self.scope.builder.transaction():
            ops, x = self._inner, self._signal(x, "x")
            if axes is None:
                chosen = ops.range(ops.rank(x))
            else:
                listed = [whole_number(each, "each of axes") for each in _listed(axes)]
                chosen = ops.constant(listed, INT32)
            sizes = ops.gather(ops.shape(x), chosen % ops.rank(x))
            return self._ops.roll(x, sizes // 2 * sign, chosen)

    def fftshift(self, x: Signal, axes: int | Sequence[int] | None = None) -> Operand[Any]:
        """Moves the frequency 0 to the middle of these axes, or of all."""
        return self._shifted(x, axes, 1)

    def ifftshift(self, x: Signal, axes: int | Sequence[int] | None = None) -> Operand[Any]:
        """The inverse of `fftshift`."""
        return self._shifted(x, axes, -1)

    def dct(
        self, input: Signal, type: int = 2, n: Size | None = None, axis: int = -1, norm: Norm = None
    ) -> Operand[Any]:
        """The discrete cosine transform of type 1, 2, 3 or 4, of the input cut or padded to `n`.

        The norm `ortho` keeps the sum of squares; type 1 has none.
        """
        if type not in (1, 2, 3, 4) or norm not in (None, "ortho") or (type == 1 and norm):
            raise InvalidArgumentError(
                "wanted the type 1, 2, 3 or 4, and the norm None or from type 2 on 'ortho', "
                f"found {type} and {norm!r}"
            )
        with self.scope.builder.transaction():
            ops, x = self._inner, self._signal(input, "input")
            if axis not in (-1, (x.shape.rank or 0) - 1):
                raise InvalidArgumentError(f"axis must be the last, but is {axis}; transpose first")
            size = size_of(ops, x) if n is None else whole_or_operand(n, "n")
            if isinstance(size, int) and size < (least := 2 if type == 1 else 1):
                raise InvalidArgumentError(f"type {type} needs {least} or more entries, not {size}")
            x = x if n is None else fitted(ops, x, size)
            return self._ops.identity(self._cosine_sums(x, size, type, norm))

    def _cosine_sums(self, x: Operand[Any], size: Size, type: int, norm: Norm) -> Operand[Any]:
        """Each is the real part of a Fourier transform, with phases that move the samples."""
        ops, signal = self._inner, SignalTransforms(self._inner.scope)
        if type == 1:
            return ops.math.real(signal.rfft(ops.concat([x, x[..., -2:0:-1]], -1)))
        k, count = self._counted(size), self._double(size)
        gains: Operand[Any] = self._double(2)
        if norm:
            gains = ops.math.sqrt(2 / count)
            gains = gains if type == 4 else ops.select(k > 0, gains, gains * math.sqrt(0.5))
        elif type == 3:
            gains = ops.select(k > 0, gains, 1.0)
        angles = (k + 0.5 * (type == 4)) * (-math.pi / 2 / count)
        turns: Operand[Any]
        turns = ops.math.complex(gains * ops.math.cos(angles), gains * ops.math.sin(angles))
        turns = ops.cast(turns, complex_of(x.dtype))
        if type == 3:
            spectrum = signal.fft(fitted(ops, ops.math.complex(x, 0.0) * turns, 2 * size))
            return ops.math.real(fitted(ops, spectrum, size))
        spectrum = signal.rfft(x, 2 * size) if type == 2 else signal.rfft(x, 4 * size)[..., 1::2]
        turned: Operand[Any] = fitted(ops, spectrum, size) * turns
        return ops.math.real(turned)

    def idct(
        self, input: Signal, type: int = 2, n: Size | None = None, axis: int = -1, norm: Norm = None
    ) -> Operand[Any]:
        """The inverse of `dct` of this type. Without the norm `ortho` it is not scaled back."""
        inverse = _INVERSE_TYPES.get(whole_number(type, "type"), type)
        return self.dct(input, inverse, n, axis, norm)

    def mfccs_from_log_mel_spectrograms(self, log_mel_spectrograms: Signal) -> Operand[Any]:
        """The mel-frequency cepstral coefficients, one for each band. Most uses keep 13."""
        with self.scope.builder.transaction():
            ops, x = self._inner, self._signal(log_mel_spectrograms, "log_mel_spectrograms")
            scale = ops.cast(ops.math.rsqrt(self._double(2 * size_of(ops, x))), x.dtype)
            return self._ops.math.multiply(SignalTransforms(ops.scope).dct(x), scale)


def _listed(given: Any) -> Sequence[Any]:
    """One number or several, of Python or of numpy."""
    plain = given.tolist() if isinstance(given, np.ndarray) else given
    return plain if isinstance(plain, Sequence) else [plain]
