from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.tensors import Array

FILL_MODES: tuple[bytes, ...]

def pick(images: Array, rows: NDArray[np.int32], columns: NDArray[np.int32]) -> Array:
    """`images[:, rows][:, :, columns]`."""

def warp(
    images: Array,
    fill_value: Array,
    transforms: NDArray[np.float32],
    size: Sequence[int],
    fill_mode: bytes,
    blends: bool,
) -> Array:
    """Each image under its own projective transform.

    It takes the nearest pixel, or `blends` the four nearest of uint8 or float32 images.
    """
