"""Turns strings into code points and back, in UTF-8, UTF-16 and UTF-32."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from executor.native.growing cimport Growing, append, as_array, count_of, empty
from executor.native.row_bounds cimport check_rows
from executor.native.span_bounds cimport address_of, check_spans
from executor.native.utf8 cimport CODE_POINTS, MALFORMED, next_character, put_character
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef enum:
    BYTE_ORDER_MARK = 0xFEFF


cdef inline bint is_surrogate(uint32_t code) noexcept nogil:
    return code >> 11 == 0x1B


cdef inline uint32_t unit_at(const uint8_t* text, int width, bint big_endian) noexcept nogil:
    cdef uint32_t unit = 0
    cdef int i
    for i in range(width):
        unit = unit << 8 | text[i if big_endian else width - 1 - i]
    return unit


cdef inline int32_t next_wide(
    const uint8_t* text, int64_t* at, int64_t end, int width, bint big_endian
) noexcept nogil:
    """`next_character` for units of two or four bytes. A cut character takes all that is left."""
    cdef uint32_t unit, second
    if end - at[0] < width:
        at[0] = end
        return MALFORMED
    unit = unit_at(text + at[0], width, big_endian)
    at[0] += width
    if width == 2 and unit >> 10 == 0x36:
        if end - at[0] < 2:
            at[0] = end
            return MALFORMED
        second = unit_at(text + at[0], 2, big_endian)
        if second >> 10 == 0x37:
            at[0] += 2
            return 0x10000 + ((unit & 0x3FF) << 10 | second & 0x3FF)
    return MALFORMED if unit >= CODE_POINTS or is_surrogate(unit) else <int32_t>unit


def decode(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    int width,
    bint big_endian,
    bint reads_mark,
    bint with_offsets,
):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    if width not in (1, 2, 4):
        raise ValueError("a unit has 1, 2 or 4 bytes")
    values = np.empty(total, np.int32)
    places = np.empty(total if with_offsets else 0, np.int64)
    row_splits = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int32_t[::1] codes = values
    cdef int64_t[::1] offsets = places, splits = row_splits
    cdef const uint8_t* text = address_of(data)
    cdef int64_t i, at, before, end, count = 0
    cdef bint order
    cdef Released thread = release_gil_for(starts.shape[0] + total)
    for i in range(starts.shape[0]):
        at = before = starts[i]
        end, order = ends[i], big_endian
        if reads_mark and end - at >= width:
            order = unit_at(text + at, width, False) != BYTE_ORDER_MARK
            if unit_at(text + at, width, order) == BYTE_ORDER_MARK:
                at += width
        while before < end:
            if width == 1:
                codes[count] = next_character(text, &at, end)
            elif at == end:
                codes[count] = 0xFFFF  # what TensorFlow makes of a mark with nothing after it
            else:
                codes[count] = next_wide(text, &at, end, width, order)
            if with_offsets:
                offsets[count] = before - starts[i]
            before = at
            count += 1
        splits[i + 1] = count
    regain_gil(thread)
    return values[:count], places[:count], row_splits


cdef inline int put_unit(uint8_t* target, uint32_t unit, int width) noexcept nogil:
    cdef int i
    for i in range(width):
        target[i] = <uint8_t>(unit >> 8 * (width - 1 - i))
    return width


def encode(const int32_t[::1] codes, const int64_t[::1] splits, int width):
    check_rows(splits, codes.shape[0])
    if width not in (1, 2, 4):
        raise ValueError("a unit has 1, 2 or 4 bytes")
    buffer, result = np.empty(4 * codes.shape[0], np.uint8), np.zeros(splits.shape[0], np.int64)
    cdef uint8_t* target = <uint8_t*>address_of(buffer)
    cdef int64_t[::1] offsets = result
    cdef int64_t row, i, at = 0
    cdef uint32_t code
    cdef Released thread = release_gil_for(splits.shape[0] + codes.shape[0])
    for row in range(splits.shape[0] - 1):
        for i in range(splits[row], splits[row + 1]):
            code = codes[i]
            if width == 1:
                at += put_character(target + at, 0xFFFD if is_surrogate(code) else code)
            elif width == 2 and code >= 0x10000:
                at += put_unit(target + at, 0xD7C0 + (code >> 10), 2)
                at += put_unit(target + at, 0xDC00 | code & 0x3FF, 2)
            else:
                at += put_unit(target + at, code, width)
        offsets[row + 1] = at
    regain_gil(thread)
    return buffer[:at].copy(), result


def split_at_characters(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const uint8_t[::1] bits,
):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    row_splits = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int64_t[::1] splits = row_splits
    cdef const uint8_t* text = address_of(data)
    cdef Growing firsts = empty(), lasts = empty()
    cdef int64_t i, at, word, before
    cdef int32_t code
    cdef Released thread = release_gil_for(starts.shape[0] + total)
    for i in range(starts.shape[0]):
        at = word = starts[i]
        while at < ends[i]:
            before = at
            code = next_character(text, &at, ends[i])
            if code >= 0 and code >> 3 < bits.shape[0] and bits[code >> 3] >> (code & 7) & 1:
                if before > word:
                    append(&firsts, word)
                    append(&lasts, at - 1)
                word = at
        if at > word:
            append(&firsts, word)
            append(&lasts, at)
        splits[i + 1] = count_of(&firsts)
    regain_gil(thread)
    return as_array(&firsts, "i8"), as_array(&lasts, "i8"), row_splits
