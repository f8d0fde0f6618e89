"""Decodes the JPEGs whose colours are sampled in a way that `simplejpeg` has no name for.

Pillow reads them, but it ties the fast transform to coarse colours. So for TensorFlow's default,
which is fast and smooth, it gives the stored planes, and libjpeg's last two steps are done here.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from graphdsl.executor.formats.image.faults import damaged
from graphdsl.executor.formats.image.jpeg_header import JpegHeader, read_header
from graphdsl.ops_defs.tensors import Array

if TYPE_CHECKING:
    from graphdsl.executor.formats.image.jpeg import JpegOptions

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
# What Cb and Cr add to red, green and blue, in units of 2**-16.
_CHROMA = np.array([[0, -22554, 116130], [91881, -46802, 0]])


def decode(file: bytes, channels: int, options: JpegOptions) -> Array:
    header, mode = read_header(file), _MODES[channels]
    if not (options.is_fast and options.fancy_upscaling and options.ratio == 1) or channels == 1:
        is_coarse = not options.fancy_upscaling or (channels == 1 and options.is_fast)
        return _read(file, header, mode, "", options.ratio, is_coarse)
    stored = _read(file, header, mode, mode, 1, True).astype(np.int32)
    across, down = map(max, zip(*header.sampling, strict=True))
    planes = [
        _smoothed(stored[..., index], across / factors[0], down / factors[1])
        for index, factors in enumerate(header.sampling)
    ]
    pixels = np.stack(planes, -1)
    if header.is_luma_chroma:
        added = ((pixels[..., 1:3] - 128) @ _CHROMA + (1 << 15)) >> 16
        colors = (pixels[..., :1] + added).clip(0, 255)
        pixels[..., :3] = colors if channels == 3 else 255 - colors
    return pixels.astype(np.uint8)


def _read(
    file: bytes, header: JpegHeader, mode: str, stored_as: str, ratio: int, is_coarse: bool
) -> Array:
    width, height = -(-header.width // ratio), -(-header.height // ratio)
    try:
        image = Image.frombytes(
            mode, (width, height), file, "jpeg", mode, stored_as, ratio, is_coarse
        )
    except (ValueError, OSError) as error:
        raise damaged("JPEG", error) from None
    return np.array(image).reshape(height, width, -1)


def _smoothed(plane: Array, across: float, down: float) -> Array:
    """A plane whose samples are each repeated twice along an axis, with slopes between them."""
    height, width = plane.shape
    if (across, down) == (1, 2):
        return (_doubled(plane[::2], 1, 2) >> 2)[:height]
    if across != 2 or down not in (1, 2) or width <= 4:
        return plane
    if down == 1:
        return (_doubled(plane.T[::2], 1, 2) >> 2).T[:, :width]
    return (_doubled(_doubled(plane[::2, ::2], 0, 0).T, 8, 7) >> 4).T[:height, :width]


def _doubled(rows: Array, first_bias: int, second_bias: int) -> Array:
    """For each row two: three times itself, plus the row before it or the row after it."""
    padded = np.concatenate([rows[:1], rows, rows[-1:]])
    pairs = 3 * rows + padded[:-2] + first_bias, 3 * rows + padded[2:] + second_bias
    return np.stack(pairs, 1).reshape(-1, rows.shape[1])
