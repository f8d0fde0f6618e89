"""Reads and writes one UTF-8 character."""

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    MALFORMED = -1
    CODE_POINTS = 0x110000


cdef inline int32_t next_character(const uint8_t* text, int64_t* at, int64_t end) noexcept nogil:
    """The code point at `at`, which lies before `end` and moves on.

    As Unicode advises, the longest start of a sound character counts as one `MALFORMED`.
    """
    cdef int32_t code = text[at[0]]
    cdef int missing
    cdef uint8_t low = 0x80, high = 0xBF
    at[0] += 1
    if code < 0x80:
        return code
    if not 0xC2 <= code <= 0xF4:
        return MALFORMED
    missing = 1 + (code >= 0xE0) + (code >= 0xF0)
    # These bounds on the second byte keep out long forms, surrogates and what is past the range.
    if code == 0xE0:
        low = 0xA0
    elif code == 0xF0:
        low = 0x90
    elif code == 0xED:
        high = 0x9F
    elif code == 0xF4:
        high = 0x8F
    code &= 0x3F >> missing
    while missing:
        if at[0] == end or not low <= text[at[0]] <= high:
            return MALFORMED
        code = code << 6 | text[at[0]] & 0x3F
        at[0] += 1
        low, high = 0x80, 0xBF
        missing -= 1
    return code


cdef inline int put_character(uint8_t* target, int32_t code) noexcept nogil:
    """Writes up to four bytes, and says how many."""
    if code < 0x80:
        target[0] = <uint8_t>code
        return 1
    cdef int i, size = 2 + (code >= 0x800) + (code >= 0x10000)
    for i in range(size - 1, 0, -1):
        target[i] = 0x80 | code & 0x3F
        code >>= 6
    target[0] = <uint8_t>(0xF00 >> size | code)
    return size
