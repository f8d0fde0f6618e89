"""Encodes PNG with zlib, choosing filters as libpng does. Pillow cannot write 16-bit colour."""

from __future__ import annotations

import zlib

import numpy as np

from graphdsl.executor.formats.image import png_chunks
from graphdsl.executor.formats.image.png_chunks import GREY, GREY_ALPHA, RGB, RGBA, PngHeader
from graphdsl.ops_defs.tensors import Array

_COLORS = {1: GREY, 2: GREY_ALPHA, 3: RGB, 4: RGBA}
_BAND_BYTES = 1 << 18  # filtered at a time, which bounds the memory that five filters take


def encode(pixels: Array, compression: int) -> bytes:
    """A file of a `uint8` or `uint16` image with 1 to 4 channels and at least one pixel."""
    height, width, channels = pixels.shape
    header = PngHeader(width, height, 8 * pixels.itemsize, _COLORS[channels])
    rows = pixels.astype(pixels.dtype.newbyteorder(">"), "C").view(np.uint8).reshape(height, -1)
    step = channels * pixels.itemsize
    padded = np.pad(rows, [(1, 0), (step, 0)])
    band = _BAND_BYTES // rows.shape[1] + 1
    packer = zlib.compressobj(compression, memLevel=9, strategy=zlib.Z_FILTERED)
    parts = [
        packer.compress(_filtered(padded[top : top + band + 1], step).tobytes())
        for top in range(0, height, band)
    ]
    stream = b"".join([*parts, packer.flush()])
    return png_chunks.write(header, _with_least_window(stream, header.inflated_bytes))


def _filtered(padded: Array, step: int) -> Array:
    """Each row but the first, after the filter that leaves the smallest differences."""
    wide = padded.astype(np.int16)
    here, left, up, corner = wide[1:, step:], wide[1:, :-step], wide[:-1, step:], wide[:-1, :-step]
    to_left, to_up, to_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
    nearest = np.where(to_up <= to_corner, up, corner)
    nearest = np.where(to_left <= np.minimum(to_up, to_corner), left, nearest)
    guesses = 0, left, up, (left + up) >> 1, nearest
    choices = np.stack([(here - guess).astype(np.int8) for guess in guesses])
    best = abs(choices).view(np.uint8).sum(-1).argmin(0)
    return np.column_stack([best.astype(np.int8), choices[best, np.arange(len(best))]])


def _with_least_window(stream: bytes, size: int) -> bytes:
    """A zlib stream that asks its reader for no larger a window than its content needs."""
    method = min(max((size - 1).bit_length() - 8, 0), 7) << 4 | 8
    flags = stream[1] & 0xE0
    return bytes([method, flags + 31 - (method << 8 | flags) % 31]) + stream[2:]
