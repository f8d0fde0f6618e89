"""Reads BMP, whose rows are stored as they are."""

from __future__ import annotations

import struct

import numpy as np

from graphdsl.executor.formats.image.faults import ImageError, check_size, damaged
from graphdsl.ops_defs.tensors import Array

_HEADER = struct.Struct("<10xi4xii2xh2x")


def decode(data: bytes, channels: int) -> Array:
    """As in TensorFlow, a pixel of one byte counts as grey, whatever the palette says."""
    if len(data) < _HEADER.size:
        raise damaged("BMP", "it ends within its header")
    start, width, height, bits = _HEADER.unpack_from(data)
    stored, rows = bits // 8, abs(height)
    if stored not in (1, 3, 4):
        raise ImageError(f"wanted a BMP of 8, 24 or 32 bits a pixel, found {bits}")
    if channels == 1:
        raise ImageError("a BMP cannot be decoded to 1 channel; pass channels=3")
    check_size("BMP", rows, width, stored)
    row_bytes = (stored * width + 3) // 4 * 4
    if start < 0 or len(data) != start + rows * row_bytes:
        raise damaged("BMP", f"it should have {start + rows * row_bytes} bytes, not {len(data)}")
    lines = np.frombuffer(data, np.uint8, offset=start).reshape(rows, row_bytes)
    samples = lines[:: -1 if height > 0 else 1, : width * stored].reshape(rows, width, stored)
    pixels = np.full((rows, width, channels or stored), 255, np.uint8)
    pixels[..., :3] = samples[..., 2::-1]
    if stored == pixels.shape[-1] == 4:
        pixels[..., 3] = samples[..., 3]
    return pixels
