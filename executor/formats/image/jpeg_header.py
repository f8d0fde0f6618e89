"""The segments of a JPEG file that come before its first scan."""

from __future__ import annotations

import re
import struct
from typing import NamedTuple

from graphdsl.executor.formats.image.faults import ImageError, damaged

MAGIC = b"\xff\xd8\xff"
END = b"\xff\xd9"

# A marker with a length after it. Searching for one passes over stray bytes, as libjpeg does.
_SEGMENT = re.compile(rb"\xff([^\x00\x01\xd0-\xd7\xff])(..)", re.DOTALL)
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL_FRAMES = (0xC0, 0xC1)
_SCAN, _RESTART_INTERVAL, _JFIF, _ADOBE, _COMMENT = 0xDA, 0xDD, 0xE0, 0xEE, 0xFE
_PLAIN_JFIF = b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"


class JpegHeader(NamedTuple):
    """What the header says.

    Attributes:
        components: three bytes for each: its id, its two sampling factors and its table.
        adobe_transform: how the colours are coded, if there is an Adobe segment.
        is_one_scan: whether rows are stored in order from the top, in one unbroken run.
        segments: those that a decoder needs, without metadata and stray bytes.
        frame: the place among them of the one with the size.
        scans: where the coded pixels start in the file.
    """

    height: int
    width: int
    components: bytes
    adobe_transform: int | None
    is_one_scan: bool
    segments: list[bytes]
    frame: int
    scans: int

    @property
    def channels(self) -> int:
        return len(self.components) // 3

    @property
    def sampling(self) -> list[tuple[int, int]]:
        """For each component, how many blocks it has across and down in a unit of coding."""
        return [divmod(factors, 16) for factors in self.components[1::3]]

    @property
    def is_luma_chroma(self) -> bool:
        """Whether the first three components are YCbCr, by libjpeg's rules."""
        if self.channels == 3 and _PLAIN_JFIF in self.segments:
            return True
        if self.adobe_transform is not None:
            return self.adobe_transform != 0
        return self.channels == 3 and self.components[::3] != b"RGB"

    def file_with(self, scans: bytes | memoryview, height: int) -> bytes:
        """A file of these coded pixels, which claims to be this high."""
        segments, frame = self.segments.copy(), self.segments[self.frame]
        segments[self.frame] = frame[:5] + height.to_bytes(2) + frame[7:]
        return b"".join([MAGIC[:2], *segments, scans])


def read_header(data: bytes) -> JpegHeader:
    if not data.startswith(MAGIC[:2]):
        raise ImageError(f"wanted a JPEG, but the data starts with {data[:8]!r}")
    segments: list[bytes] = []
    frame = adobe_transform = None
    at, marker, restarts = 2, 0, False
    while marker != _SCAN:
        found = _SEGMENT.search(data, at)
        if found is None or (marker := found[1][0]) in (0xD8, 0xD9):
            raise damaged("JPEG", "it ends before its pixels")
        at = found.start() + 2 + max(int.from_bytes(found[2]), 2)
        if at > len(data):
            raise damaged("JPEG", "it ends within its header")
        segment = data[found.start() : at]
        if marker == _JFIF and segment.startswith(b"JFIF\0", 4) and len(segment) >= 18:
            segments.append(_PLAIN_JFIF)  # an unknown version would draw a warning
        elif marker == _ADOBE and segment.startswith(b"Adobe", 4) and len(segment) >= 16:
            adobe_transform = segment[15]
            segments.append(segment)
        elif not _JFIF <= marker <= _ADOBE + 1 and marker != _COMMENT:
            frame = len(segments) if marker in _FRAMES else frame
            restarts |= marker == _RESTART_INTERVAL and any(segment[4:])
            segments.append(segment)
    if frame is None or len(segments[frame]) < 13:
        raise damaged("JPEG", "it has no size")
    kind, bits, height, width, count = struct.unpack_from(">xBxxBHHB", segments[frame])
    components = segments[frame][10:]
    if len(components) != 3 * count or not height or not width:
        raise damaged("JPEG", f"it claims a size of {height} x {width} x {count}")
    if bits != 8:
        raise ImageError(f"wanted a JPEG of 8 bits a sample, found {bits}; store it as a PNG")
    is_one_scan = kind in _SEQUENTIAL_FRAMES and len(segments[-1]) == 8 + 2 * count and not restarts
    return JpegHeader(height, width, components, adobe_transform, is_one_scan, segments, frame, at)
