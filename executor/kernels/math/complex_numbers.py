"""Making complex numbers and taking them apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.tensors import Array


@kernel("Complex")
def _complex(real: Array, imag: Array, *, Tout: DType[Any]) -> Array:
    """`real + 1j * imag` would turn an infinite part into a NaN."""
    numbers = np.empty(np.broadcast_shapes(real.shape, imag.shape), Tout.numpy)
    numbers.real, numbers.imag = real, imag
    return numbers


kernel("Real")(lambda input: input.real)
kernel("Imag")(lambda input: input.imag)
kernel("Angle")(lambda input: np.arctan2(input.imag, input.real))
kernel("ComplexAbs")(np.abs)
kernel("Conj")(np.conj)
