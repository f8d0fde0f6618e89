"""Making complex numbers and taking them apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.native import real_fft
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.tensors import Array


@kernel("Complex")
def _complex(real: Array, imag: Array, *, Tout: DType[Any]) -> Array:
    """`real + 1j * imag` would turn an infinite part into a NaN."""
    numbers = np.empty(np.broadcast_shapes(real.shape, imag.shape), Tout.numpy)
    numbers.real, numbers.imag = real, imag
    return numbers


@kernel("ComplexAbs")
def _magnitudes(x: Array) -> Array:
    """numpy guards every entry against overflow, which takes longer than the rest."""
    if x.dtype != np.complex64:
        return np.abs(x)
    flat = x.ravel()
    result, is_sound = real_fft.magnitudes(flat.view(np.float32))
    magnitudes: Array = result if is_sound else np.where(np.isnan(result), np.abs(flat), result)
    return magnitudes.reshape(x.shape)


kernel("Real")(lambda input: input.real)
kernel("Imag")(lambda input: input.imag)
kernel("Angle")(lambda input: np.arctan2(input.imag, input.real))
kernel("Conj")(np.conj)
