"""Decodes WebP with libwebp, through Pillow."""

from __future__ import annotations

import io

import numpy as np
from PIL.WebPImagePlugin import WebPImageFile

from graphdsl.executor.formats.image.faults import ImageError, check_size, damaged
from graphdsl.ops_defs.tensors import Array


def decode(data: bytes, channels: int, *, first_only: bool) -> Array:
    """The frames, with alpha if the file has it."""
    check_size("WebP", *_size_of(data), 3)
    try:
        image = WebPImageFile(io.BytesIO(data))
        stored, count = len(image.mode), 1 if first_only else image.n_frames
        if channels not in (0, stored):
            raise ImageError(f"this WebP has {stored} channels, not {channels}; pass channels=0")
        check_size("WebP", count, image.height, image.width, stored)
        video = np.empty((count, image.height, image.width, stored), np.uint8)
        for number in range(count):
            image.seek(number)
            video[number] = np.asarray(image)
    except (OSError, EOFError, SyntaxError, ValueError) as error:
        raise damaged("WebP", error) from None
    return video


def _size_of(data: bytes) -> tuple[int, int]:
    """The height and width in the first chunk. Opening the file allocates a canvas of them."""
    kind = data[12:16]
    if kind == b"VP8X":
        at, bits, stride, least = 24, 24, 24, 1
    elif kind == b"VP8L":
        at, bits, stride, least = 21, 14, 14, 1
    else:
        at, bits, stride, least = 26, 14, 16, 0
    fields = int.from_bytes(data[at : at + 6], "little")
    return (fields >> stride) % (1 << bits) + least, fields % (1 << bits) + least
