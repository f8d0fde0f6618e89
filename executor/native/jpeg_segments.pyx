"""Walks the segments of a JPEG file that come before its first scan."""

from libc.stdint cimport uint8_t
from libc.string cimport memcmp

cdef enum:
    MARK = 0xFF
    FIRST_FRAME = 0xC0
    FIRST_RESTART = 0xD0
    START = 0xD8
    END = 0xD9
    SCAN = 0xDA
    RESTART_INTERVAL = 0xDD
    JFIF = 0xE0
    ADOBE = 0xEE
    COMMENT = 0xFE

# It stands for any JFIF segment, of which an unknown version would draw a warning.
cdef bytes PLAIN_JFIF = b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"


cdef inline bint has_length(uint8_t marker) noexcept:
    return 1 < marker < MARK and not FIRST_RESTART <= marker < START


def needed_segments(bytes file):
    cdef const uint8_t* data = file
    cdef Py_ssize_t size = len(file), at = 2, length = 0, kept = 2, frame = -1
    cdef int marker = 0, adobe_transform = -1
    cdef bint has_jfif = False, restarts = False
    segments = [file[:2]]
    while marker != SCAN:
        while at + 4 <= size and not (data[at] == MARK and has_length(data[at + 1])):
            at += 1
        if at + 4 > size or data[at + 1] in (START, END):
            return None
        marker, length = data[at + 1], 2 + max(data[at + 2] << 8 | data[at + 3], 2)
        if at + length > size:
            return None
        segment = b""
        if marker == JFIF and length >= 18 and memcmp(data + at + 4, b"JFIF\0", 5) == 0:
            segment, has_jfif = PLAIN_JFIF, True
        elif marker == ADOBE and length >= 16 and memcmp(data + at + 4, b"Adobe", 5) == 0:
            segment, adobe_transform = data[at : at + length], data[at + 15]
        elif marker >> 4 != JFIF >> 4 and marker != COMMENT:
            segment = data[at : at + length]
            if marker >> 4 == FIRST_FRAME >> 4 and marker not in (0xC4, 0xC8, 0xCC):
                frame = kept
            if marker == RESTART_INTERVAL and length >= 6 and data[at + 4] | data[at + 5]:
                restarts = True
        segments.append(segment)
        kept += len(segment)
        at += length
    scanned = (length - 8) // 2 if not restarts else 0
    return b"".join(segments), frame, at, scanned, has_jfif, adobe_transform
