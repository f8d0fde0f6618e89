"""Decodes GIF: Pillow unpacks each frame, which is then drawn over the last as TensorFlow does."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from graphdsl.executor.formats.image.faults import ImageError, check_size, damaged
from graphdsl.ops_defs.tensors import Array

_EXTENSION, _IMAGE, _END, _CONTROL = 0x21, 0x2C, 0x3B, 0xF9


class _Frame(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    is_interlaced: bool
    palette: bytes
    clear: int | None  # the index that leaves a pixel as it was
    code_bits: int
    blocks: bytes


def decode(data: bytes, channels: int, *, first_only: bool) -> Array:
    """RGB frames as large as the largest, on black."""
    if channels not in (0, 3):
        raise ImageError(f"a GIF has 3 channels, not {channels}; pass channels=3")
    try:
        frames = list(_frames(data))
    except (IndexError, struct.error):
        raise damaged("GIF", "it has no end") from None
    if not frames:
        raise damaged("GIF", "it has no frame")
    size = max(frame.height for frame in frames), max(frame.width for frame in frames)
    frames = frames[:1] if first_only else frames
    check_size("GIF", len(frames), *size, 3)
    video = np.zeros((len(frames), *size, 3), np.uint8)
    for number, frame in enumerate(frames):
        if number:
            video[number] = video[number - 1]
        _draw(frame, video[number, frame.top :, frame.left :][: frame.height, : frame.width])
    return video


def _draw(frame: _Frame, canvas: Array) -> None:
    size, options = (frame.width, frame.height), (frame.code_bits, frame.is_interlaced, -1)
    try:
        image = Image.frombytes("L", size, frame.blocks, "gif", *options)
    except ValueError as error:
        raise damaged("GIF", error) from None
    indices = np.asarray(image)[: canvas.shape[0], : canvas.shape[1]]
    colors = np.frombuffer(frame.palette, np.uint8).reshape(-1, 3)
    shows = indices != (-1 if frame.clear is None else frame.clear)
    if not len(colors) or (shows & (indices >= len(colors))).any():
        raise damaged("GIF", "it uses a colour that its palette lacks")
    np.copyto(canvas, colors.take(indices, 0, mode="clip"), where=shows[..., np.newaxis])


def _frames(data: bytes) -> Iterator[_Frame]:
    shared_palette = _palette(data, 13, data[10])
    at, clear = 13 + len(shared_palette), None
    while (kind := data[at]) != _END:
        if kind == _EXTENSION:
            if data[at + 1] == _CONTROL and data[at + 2] == 4:
                clear = data[at + 6] if data[at + 3] & 1 else None
            at = _after_blocks(data, at + 2)
        elif kind == _IMAGE:
            left, top, width, height, flags = struct.unpack_from("<HHHHB", data, at + 1)
            palette = _palette(data, at + 10, flags)
            start = at + 11 + len(palette)
            at = _after_blocks(data, start)
            if not width or not height or data[start - 1] > 8:
                raise damaged("GIF", "a frame has no size or no valid code")
            box, colors = (left, top, width, height), palette or shared_palette
            yield _Frame(*box, bool(flags & 0x40), colors, clear, data[start - 1], data[start:at])
            clear = None
        else:
            raise damaged("GIF", f"it has a block of the unknown kind {kind}")


def _palette(data: bytes, at: int, flags: int) -> bytes:
    return data[at : at + (6 << (flags & 7))] if flags & 0x80 else b""


def _after_blocks(data: bytes, at: int) -> int:
    """Where a run of blocks ends. Each starts with its size, and an empty one is the last."""
    while data[at]:
        at += data[at] + 1
    return at + 1
