"""The chunks of a PNG file."""

from __future__ import annotations

import struct
from typing import NamedTuple

from isal import isal_zlib

from graphdsl.executor.formats.image.faults import check_size, damaged

MAGIC = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
# For each type of colour: the samples of a pixel, and the bits that a sample may have.
_LAYOUTS = {
    GREY: (1, (1, 2, 4, 8, 16)),
    RGB: (3, (8, 16)),
    PALETTE: (1, (1, 2, 4, 8)),
    GREY_ALPHA: (2, (8, 16)),
    RGBA: (4, (8, 16)),
}
# The first column and row of each pass of an interlaced image, and its steps across and down.
_PASSES = (
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
)
_CHUNK_START = struct.Struct(">I4s")
_HEADER = struct.Struct(">IIBBBBB")
_SRGB_GAMMA = 45455


class PngHeader(NamedTuple):
    """All that bears on the pixels but their own data. `gamma` is in units of 1e-5, or 0."""

    width: int
    height: int
    bits: int
    color: int
    is_interlaced: bool = False
    palette: bytes = b""
    transparency: bytes = b""
    gamma: int = 0

    @property
    def samples(self) -> int:
        return _LAYOUTS[self.color][0]

    def line_bytes(self, width: int) -> int:
        """The size of a row of this many pixels, with the byte that names its filter."""
        return 1 + (width * self.samples * self.bits + 7) // 8

    @property
    def inflated_bytes(self) -> int:
        if not self.is_interlaced:
            return self.height * self.line_bytes(self.width)
        return sum(
            len(range(top, self.height, down))
            * self.line_bytes(len(range(left, self.width, across)))
            for left, top, across, down in _PASSES
            if left < self.width
        )


def read(data: bytes, channels: int) -> tuple[PngHeader, bytes]:
    """The header, and the filtered rows. The limit counts the `channels` that are wanted too."""
    chunks, deflated = _chunks(data)
    if len(chunks.get(b"IHDR", b"")) != _HEADER.size:
        raise damaged("PNG", "it has no header")
    width, height, bits, color, method, filters, interlace = _HEADER.unpack(chunks[b"IHDR"])
    if (
        color not in _LAYOUTS
        or bits not in _LAYOUTS[color][1]
        or method
        or filters
        or interlace > 1
    ):
        raise damaged("PNG", "its header names an unknown layout")
    check_size("PNG", height, width, max(channels, 3 if color == PALETTE else _LAYOUTS[color][0]))
    palette, clear = chunks.get(b"PLTE", b""), chunks.get(b"tRNS", b"")
    if color == PALETTE and (len(palette) % 3 or not 0 < len(palette) <= 768):
        raise damaged("PNG", "it has no palette")
    if not (
        len(clear) <= len(palette) // 3
        if color == PALETTE
        else (color, len(clear)) in ((GREY, 2), (RGB, 6))
    ):
        clear = b""  # as libpng does, with a warning
    gamma = _SRGB_GAMMA if b"sRGB" in chunks else int.from_bytes(chunks.get(b"gAMA", b"")[:4])
    header = PngHeader(width, height, bits, color, bool(interlace), palette, clear, gamma)
    wanted = header.inflated_bytes
    try:
        lines = isal_zlib.decompressobj().decompress(deflated, wanted + 1)
    except isal_zlib.error as error:  # type: ignore[misc]
        raise damaged("PNG", error) from None
    if len(lines) < wanted:
        raise damaged("PNG", f"its rows take {wanted} bytes, but it holds {len(lines)}")
    return header, lines[:wanted]


def _chunks(data: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """The chunks before the pixels by name, and the pixels' data."""
    chunks: dict[bytes, bytes] = {}
    parts: list[memoryview] = []
    view, at, name = memoryview(data), len(MAGIC), b""
    while name != b"IEND":
        size, name = _CHUNK_START.unpack_from(data, at) if at + 8 <= len(data) else (0, b"")
        start, end = at + 8, at + 8 + size
        at = end + 4
        if at > len(data):
            raise damaged("PNG", "it has no end")
        if isal_zlib.crc32(view[start - 4 : end]) != int.from_bytes(data[end:at]):
            if name[:1].islower() and name != b"tRNS":
                continue  # the chunk says nothing that the pixels need
            raise damaged("PNG", f"the checksum of its chunk {name!r} is wrong")
        if name == b"IDAT":
            parts.append(view[start:end])
        elif not name[:1].islower() and name not in (b"IHDR", b"PLTE", b"IEND"):
            raise damaged("PNG", f"it needs the unknown chunk {name!r}")
        elif not parts:
            chunks.setdefault(name, data[start:end])
    return chunks, b"".join(parts)


def write(header: PngHeader, deflated: bytes) -> bytes:
    """A file with no palette and no interlacing, cut into chunks as libpng cuts it."""
    chunks = [
        b"IHDR" + _HEADER.pack(*header[:4], 0, 0, 0),
        *(b"IDAT" + deflated[at : at + 8192] for at in range(0, len(deflated), 8192)),
        b"IEND",
    ]
    framed = ((len(c) - 4).to_bytes(4) + c + isal_zlib.crc32(c).to_bytes(4) for c in chunks)
    return MAGIC + b"".join(framed)
