"""`ops.signal`: frames, and the transforms that work frame by frame."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from graphdsl.building.hints import TensorLike
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number
from graphdsl.groups.axes import Size, at_least_zero, fitted, regrouped, size_of
from graphdsl.groups.signal_transforms import Norm, Signal, SignalTransforms
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.tensors import zeros

# The name of a window, such as "hamming", or a function of its length and the keyword `dtype`.
Window: TypeAlias = str | Callable[..., Operand[Any]]

_WINDOWS = ("hann", "hamming", "vorbis", "kaiser", "kaiser_bessel_derived")


class SignalOps(SignalTransforms):
    """The functions of `tf.signal`. A length or a step is an int or an int32 scalar."""

    @property
    def _parts(self) -> SignalOps:
        """For the nodes that a convenience makes on the way."""
        return SignalOps(self._inner.scope)

    def _positive(self, size: Size, what: str) -> Size:
        if not isinstance(size, Operand):
            return whole_number(size, what, 1)
        size.shape.with_rank(0, what)
        return size if size.type.value is None else whole_number(size.type.value.item(), what, 1)

    def _window(self, window_fn: Window, length: Size, dtype: DType[Any]) -> Operand[Any]:
        if callable(window_fn):
            return window_fn(length, dtype=dtype)
        if window_fn not in _WINDOWS:
            raise InvalidArgumentError(
                f"wanted a function or one of {', '.join(_WINDOWS)}, found {window_fn!r}"
            )
        return self._window(getattr(self._parts, f"{window_fn}_window"), length, dtype)

    def _weighted(
        self, frames: Operand[Any], window_fn: Window | None, length: Size
    ) -> Operand[Any]:
        return (
            frames if window_fn is None else frames * self._window(window_fn, length, frames.dtype)
        )

    def frame(
        self,
        signal: Operand[Any] | TensorLike,
        frame_length: Size,
        frame_step: Size,
        pad_end: bool = False,
        pad_value: Operand[Any] | TensorLike | None = None,
        axis: int = -1,
    ) -> Operand[Any]:
        """Replaces an axis by two: a frame of `frame_length` for every `frame_step` samples.

        Samples that fill no frame are left out. With `pad_end`, every frame that starts inside
        the signal is filled up with zeros or `pad_value`.
        """
        with self.scope.builder.transaction():
            ops, x = self._inner, self._operand(signal)
            length, axis = self._positive(frame_length, "frame_length"), whole_number(axis, "axis")
            step, size = self._positive(frame_step, "frame_step"), size_of(ops, x, axis)
            count = -(-size // step) if pad_end else at_least_zero(ops, (size - length) // step + 1)
            # Frames start and end at multiples of `run`, so that many samples move as one.
            run = math.gcd(length, step) if isinstance(length, int) and isinstance(step, int) else 1
            runs = (
                at_least_zero(ops, (count - 1) * step + length) // run if pad_end else size // run
            )
            filler = zeros((), x.dtype) if pad_value is None else pad_value
            x = fitted(ops, x, runs * run, axis, filler)
            places = ops.range(count)[:, None] * (step // run) + ops.range(length // run)
            rows = ops.reshape(x, regrouped(ops, x, axis, 1, [runs, run]))
            frames = ops.gather(rows, places, axis - (axis < 0))
            return self._ops.reshape(frames, regrouped(ops, x, axis, 1, [count, length]))

    def overlap_and_add(self, signal: Signal, frame_step: Size) -> Operand[Any]:
        """Adds up the frames in the last two axes, each `frame_step` after the one before."""
        with self.scope.builder.transaction():
            ops, frames = self._inner, self._signal(signal, "signal", 2)
            step = self._positive(frame_step, "frame_step")
            count, length = size_of(ops, frames, -2), size_of(ops, frames)
            # With frames cut into pieces of one step, piece `j` of frame `i` belongs at `i + j`.
            pieces = -(-length // step)
            dims = [count * pieces, step]
            rows = ops.reshape(
                fitted(ops, frames, pieces * step), regrouped(ops, frames, -2, 2, dims)
            )
            places = ops.reshape(ops.range(count)[:, None] + ops.range(pieces), [-1])
            order, total = ops.range(ops.rank(rows)), at_least_zero(ops, count + pieces - 1)
            rows = ops.transpose(rows, ops.roll(order, 2, 0))
            sums = ops.math.unsorted_segment_sum(rows, places, total)
            sums = ops.transpose(sums, ops.roll(order, -2, 0))
            sound = ops.reshape(sums, regrouped(ops, frames, -2, 2, [total * step]))
            size = at_least_zero(ops, (count - 1) * step + length)
            return self._ops.identity(fitted(ops, sound, size))

    def _fft_length(self, fft_length: Size | None, frame_length: Size) -> Size:
        """By default, the least power of two that holds a frame."""
        if fft_length is not None:
            return self._positive(fft_length, "fft_length")
        if isinstance(frame_length, int):
            return 1 << (frame_length - 1).bit_length()
        ops, powers = self._inner, [1 << bits for bits in range(31)]
        return ops.math.reduce_min(ops.select(frame_length <= powers, powers, powers[-1]))

    def stft(
        self,
        signals: Signal,
        frame_length: Size,
        frame_step: Size,
        fft_length: Size | None = None,
        window_fn: Window | None = "hann",
        pad_end: bool = False,
    ) -> Operand[Any]:
        """The short-time Fourier transform: `[..., frames, fft_length // 2 + 1]` complex numbers.

        `fft_length` is by default the least power of two that holds a frame.
        """
        with self.scope.builder.transaction():
            length = self._positive(frame_length, "frame_length")
            frames = self._parts.frame(signals, length, frame_step, pad_end)
            frames = self._weighted(frames, window_fn, length)
            return self.rfft(frames, self._fft_length(fft_length, length))

    def inverse_stft(
        self,
        stfts: Signal,
        frame_length: Size,
        frame_step: Size,
        fft_length: Size | None = None,
        window_fn: Window | None = "hann",
    ) -> Operand[Any]:
        """The sound of an `stft`. To get the very samples back, use `inverse_stft_window_fn`."""
        with self.scope.builder.transaction():
            length = self._positive(frame_length, "frame_length")
            spectra = self._signal(stfts, "stfts", 2)
            frames = self._parts.irfft(spectra, self._fft_length(fft_length, length))
            frames = self._weighted(fitted(self._inner, frames, length), window_fn, length)
            return self.overlap_and_add(frames, frame_step)

    def inverse_stft_window_fn(
        self, frame_step: Size, forward_window_fn: Window = "hann"
    ) -> Callable[..., Operand[Any]]:
        """The `window_fn` with which `inverse_stft` undoes this window, wherever frames overlap."""

        def inverse_window(frame_length: Size, dtype: DType[Any]) -> Operand[Any]:
            ops, step = self._inner, self._positive(frame_step, "frame_step")
            window = self._window(forward_window_fn, frame_length, dtype)
            phases = ops.range(frame_length) % step
            energies = ops.math.unsorted_segment_sum(window * window, phases, step)
            return ops.math.divide_no_nan(window, ops.gather(energies, phases))

        return inverse_window

    def _lapped(self, frames: Operand[Any], window_fn: Window | None, length: Size) -> Operand[Any]:
        """Without a window, all weights are equal, and the squares of two add up to 1."""
        weighted = self._weighted(frames, window_fn, length)
        return weighted * math.sqrt(0.5) if window_fn is None else weighted

    def mdct(
        self,
        signals: Signal,
        frame_length: Size,
        window_fn: Window | None = "vorbis",
        pad_end: bool = False,
        norm: Norm = None,
    ) -> Operand[Any]:
        """The modified discrete cosine transform of frames that overlap by half.

        `frame_length` is a multiple of 4, and each frame gives half as many numbers.
        """
        with self.scope.builder.transaction():
            ops, length = self._inner, self._positive(frame_length, "frame_length")
            if isinstance(length, int) and length % 4:
                raise InvalidArgumentError(f"frame_length must be a multiple of 4, but is {length}")
            frames = self._parts.frame(signals, length, length // 2, pad_end)
            a, b, c, d = ops.split(self._lapped(frames, window_fn, length), 4, -1)
            return self.dct(ops.concat([-c[..., ::-1] - d, a - b[..., ::-1]], -1), 4, norm=norm)

    def inverse_mdct(
        self, mdcts: Signal, window_fn: Window | None = "vorbis", norm: Norm = None
    ) -> Operand[Any]:
        """The sound of an `mdct`, which is exact but for half a frame at each end."""
        with self.scope.builder.transaction():
            ops, x = self._inner, self._signal(mdcts, "mdcts", 2)
            step, folded = size_of(ops, x), self._parts.dct(x, 4, norm=norm)
            a, b = ops.split(folded if norm else folded / ops.cast(2 * step, x.dtype), 2, -1)
            frames = ops.concat([b, -b[..., ::-1], -a[..., ::-1], -a], -1)
            return self.overlap_and_add(self._lapped(frames, window_fn, 2 * step), step)
