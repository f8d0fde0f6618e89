"""The segments of a JPEG file that come before its first scan."""

from __future__ import annotations

import struct
from typing import NamedTuple

from graphdsl.executor.formats.image.faults import ImageError, damaged
from graphdsl.executor.native.jpeg_segments import needed_segments

END = b"\xff\xd9"
_START = b"\xff\xd8"
_FRAME = struct.Struct(">xBHBHHB")
_HEIGHT_IN_FRAME = 5
_SEQUENTIAL_FRAMES = (0xC0, 0xC1)


class JpegHeader(NamedTuple):
    """What the header says.

    Attributes:
        adobe_transform: how an Adobe segment says that the colours are coded, or -1.
        is_one_scan: whether rows are stored in order from the top, in one unbroken run.
        segments: those that a decoder needs, without metadata and stray bytes.
        frame: where the one with the size starts among them.
        scans: where the coded pixels start in the file.
    """

    height: int
    width: int
    channels: int
    has_jfif: bool
    adobe_transform: int
    is_one_scan: bool
    segments: bytes
    frame: int
    scans: int

    @property
    def _components(self) -> bytes:
        """Three bytes for each: its id, its two sampling factors and its table."""
        return self.segments[self.frame + _FRAME.size :][: 3 * self.channels]

    @property
    def sampling(self) -> list[tuple[int, int]]:
        """For each component, how many blocks it has across and down in a unit of coding."""
        return [divmod(factors, 16) for factors in self._components[1::3]]

    @property
    def is_from_adobe(self) -> bool:
        return self.adobe_transform >= 0

    @property
    def is_luma_chroma(self) -> bool:
        """Whether the first three components are YCbCr, by libjpeg's rules."""
        if self.channels == 3 and self.has_jfif:
            return True
        if self.is_from_adobe:
            return self.adobe_transform != 0
        return self.channels == 3 and self._components[::3] != b"RGB"

    def file_with(self, scans: bytes | memoryview, height: int) -> bytes:
        """A file of these coded pixels, which claims to be this high."""
        at = self.frame + _HEIGHT_IN_FRAME
        return b"".join([self.segments[:at], height.to_bytes(2), self.segments[at + 2 :], scans])


def read_header(data: bytes) -> JpegHeader:
    if not data.startswith(_START):
        raise ImageError(f"wanted a JPEG, but the data starts with {data[:8]!r}")
    if (found := needed_segments(data)) is None:
        raise damaged("JPEG", "it ends before its pixels")
    segments, frame, scans, scanned, has_jfif, adobe_transform = found
    if not 0 <= frame <= len(segments) - _FRAME.size:
        raise damaged("JPEG", "it has no size")
    kind, length, bits, height, width, count = _FRAME.unpack_from(segments, frame)
    if length != 8 + 3 * count or not height * width * count:
        raise damaged("JPEG", f"it claims a size of {height} x {width} x {count}")
    if bits != 8:
        raise ImageError(f"wanted a JPEG of 8 bits a sample, found {bits}; store it as a PNG")
    is_one_scan = kind in _SEQUENTIAL_FRAMES and scanned == count
    return JpegHeader(
        height, width, count, has_jfif, adobe_transform, is_one_scan, segments, frame, scans
    )
