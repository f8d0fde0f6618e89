"""Decodes PNG: Pillow gives the stored samples, which then become libpng's channels."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

import numpy as np
from PIL import Image

from graphdsl.executor.formats.image import png_chunks
from graphdsl.executor.formats.image.faults import damaged
from graphdsl.executor.formats.image.png_chunks import PALETTE, PngHeader
from graphdsl.ops_defs.tensors import Array

# By the bits of a pixel: a mode of Pillow's, and raw modes that between them keep all its bytes.
_MODES = {
    1: ("P", "P;1"),
    2: ("P", "P;2"),
    4: ("P", "P;4"),
    8: ("L", "L"),
    16: ("I;16", "I;16"),
    24: ("RGB", "RGB"),
    32: ("RGBA", "RGBA"),
    48: ("RGB", "RGB;16B", "RGB;16L"),
    64: ("RGBA", "RGBA;16B", "RGBA;16L"),
}
_MOST_BYTES_TOGETHER = 1 << 24
_GREY_WEIGHTS = np.array([9797, 19234, 3737], np.uint32)  # in units of 2**-15


def decode(data: bytes, channels: int, bits: int) -> Array:
    """The image with samples of 8 or 16 bits. 0 channels stands for as many as it has."""
    header, lines = png_chunks.read(data, channels)
    return _converted(_samples(header, lines), header, channels, bits)


def decode_alike(files: Sequence[bytes], channels: int, bits: int) -> Array | None:
    """The images stacked, in one call of the codec; None unless they are small and alike."""
    header, lines = png_chunks.read(files[0], channels)
    if header.is_interlaced or len(lines) * len(files) > _MOST_BYTES_TOGETHER:
        return None
    parts = [lines]
    for data in files[1:]:
        other, lines = png_chunks.read(data, channels)
        if other != header:
            return None
        parts.append(lines)
    # A row of zeros stands between two images, since a filter takes one to be above the first row.
    gap, rows = bytes(header.line_bytes(header.width)), header.height + 1
    tall = _samples(header._replace(height=len(files) * rows), gap.join([*parts, b""]))
    images = tall.reshape(len(files), rows, *tall.shape[1:])[:, :-1]
    return _converted(images, header, channels, bits)


def _samples(header: PngHeader, lines: bytes) -> Array:
    mode, *raw_modes = _MODES[header.samples * header.bits]
    size, stream = (header.width, header.height), zlib.compress(lines, 0)
    try:
        images = [
            Image.frombytes(mode, size, stream, "zip", raw_mode, header.is_interlaced)
            for raw_mode in raw_modes
        ]
    except ValueError:
        raise damaged("PNG", "a row names an unknown filter") from None
    parts = [np.frombuffer(image.tobytes(), np.uint8) for image in images]
    samples = parts[0] if len(parts) == 1 else np.stack(parts, -1)
    if header.bits == 16:
        samples = samples.view(">u2").astype(np.uint16)
    return samples.reshape(header.height, header.width, header.samples)


def _converted(samples: Array, header: PngHeader, channels: int, bits: int) -> Array:
    if header.color == PALETTE:
        # Each entry is converted once, and the pixels look theirs up.
        entries = np.zeros((256, 4), np.uint8)
        colors = np.frombuffer(header.palette, np.uint8).reshape(-1, 3)
        entries[: len(colors), :3] = colors
        entries[:, 3] = list(header.transparency.ljust(256, b"\xff"))
        entries = entries if header.transparency else entries[:, :3]
        return _with_channels(entries, header, channels, bits).take(samples[..., 0], axis=0)
    pixels = samples * np.uint8(255 // ((1 << header.bits) - 1)) if header.bits < 8 else samples
    if header.transparency and channels == 4:
        clear = np.frombuffer(header.transparency, ">u2") & ((1 << header.bits) - 1)
        shows = (samples != clear).any(-1, keepdims=True)
        pixels = np.concatenate([pixels, shows * pixels.dtype.type(_white(pixels))], -1)
    return _with_channels(pixels, header, channels, bits)


def _with_channels(pixels: Array, header: PngHeader, channels: int, bits: int) -> Array:
    stored = pixels.shape[-1]
    if channels not in (0, stored):
        colors = pixels[..., : 1 if stored < 3 else 3]
        if channels == 1:
            pixels = colors if stored < 3 else _grey(colors, header.gamma)
        else:
            # TensorFlow's opaque is the largest stored sample, even if that has under 8 bits.
            alpha = pixels[..., -1] if stored == 2 else (1 << header.bits) - 1
            pixels = np.empty((*pixels.shape[:-1], channels), pixels.dtype)
            pixels[..., :3] = colors
            if channels == 4:
                pixels[..., 3] = alpha
    if 8 * pixels.itemsize == bits:
        return pixels
    return (pixels >> 8).astype(np.uint8) if bits == 8 else pixels * np.uint16(257)


def _grey(colors: Array, gamma: int) -> Array:
    """libpng mixes linear light if the file has a gamma, and else cuts off what 8 bits leave."""
    if not gamma or abs(gamma - 100_000) <= 5000:
        half = 1 << 14 if colors.itemsize == 2 else 0
        grey: Array = ((colors @ _GREY_WEIGHTS + half) >> 15).astype(colors.dtype)
        return grey[..., np.newaxis]
    white = _white(colors)
    levels = np.arange(white + 1) / white
    to_linear, back = (
        np.floor(white * levels**power + 0.5).astype(colors.dtype)
        for power in (round(1e10 / gamma) / 1e5, gamma / 1e5)
    )
    mixed = back[(to_linear[colors] @ _GREY_WEIGHTS + (1 << 14)) >> 15, np.newaxis]
    return np.where((colors == colors[..., :1]).all(-1, keepdims=True), colors[..., :1], mixed)


def _white(pixels: Array) -> int:
    return int(np.iinfo(pixels.dtype).max)
