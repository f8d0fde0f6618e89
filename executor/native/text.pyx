"""Splits, trims, measures, compares and joins strings."""

import numpy as np

from graphdsl.ops_defs.string_buffers import copy_spans

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcmp, memset

from executor.native.span_bounds cimport address_of, check_spans
from ops_defs.machine cimport Released, copy_bytes, regain_gil, release_gil_for

cdef enum Cut:
    EVERY_BYTE
    DELIMITERS
    WHITESPACE
    SEPARATOR

cdef struct Splitter:
    Cut cut
    bint skip_empty
    uint8_t is_delimiter[256]
    const uint8_t* separator
    int64_t separator_length
    int64_t max_cuts

cdef struct Pieces:
    int64_t* starts
    int64_t* ends
    int64_t room
    int64_t count  # goes on past `room`, and so tells how much is needed


cdef inline bint is_space(uint8_t byte) noexcept nogil:
    return byte <= 32 and (byte == 32 or 9 <= byte <= 13)


cdef inline bint is_continuation(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline void add_piece(Pieces* pieces, int64_t start, int64_t end) noexcept nogil:
    if pieces.count < pieces.room:
        pieces.starts[pieces.count] = start
        pieces.ends[pieces.count] = end
    pieces.count += 1


cdef inline void cut_at_delimiters(
    const Splitter* how, const uint8_t* text, int64_t start, int64_t end, Pieces* pieces
) noexcept nogil:
    cdef int64_t at = start
    if start == end:
        return
    while at <= end:
        start = at
        while at < end and not how.is_delimiter[text[at]]:
            at += 1
        if at > start or not how.skip_empty:
            add_piece(pieces, start, at)
        at += 1


cdef inline void cut_at_whitespace(
    const Splitter* how, const uint8_t* text, int64_t at, int64_t end, Pieces* pieces
) noexcept nogil:
    cdef int64_t start = at, cuts = 0, count = pieces.count, place, is_gap, was_gap = 1
    cdef int64_t* starts = pieces.starts
    cdef int64_t* ends = pieces.ends
    if how.max_cuts == INT64_MAX and count + (end - at) // 2 + 2 <= pieces.room:
        # Each byte writes a piece's bounds, which count only where that ends: there is no branch.
        for place in range(at, end):
            is_gap = how.is_delimiter[text[place]]
            start += place - start & -was_gap
            starts[count], ends[count] = start, place
            count, was_gap = count + (is_gap > was_gap), is_gap
        starts[count], ends[count] = start, end
        pieces.count = count + 1 - was_gap
        return
    while True:
        while at < end and is_space(text[at]):
            at += 1
        if cuts == how.max_cuts:
            add_piece(pieces, at, end)
            return
        if at == end:
            return
        start = at
        while at < end and not is_space(text[at]):
            at += 1
        add_piece(pieces, start, at)
        cuts += 1


cdef inline void cut_at_separator(
    const Splitter* how, const uint8_t* text, int64_t start, int64_t end, Pieces* pieces
) noexcept nogil:
    cdef int64_t at = start, cuts = 0, length = how.separator_length
    cdef const uint8_t* found
    while cuts < how.max_cuts and at + length <= end:
        found = <const uint8_t*>memchr(text + at, how.separator[0], end - length + 1 - at)
        if found == NULL:
            break
        at = found - text
        if length == 1 or memcmp(found, how.separator, length) == 0:
            add_piece(pieces, start, at)
            start = at = at + length
            cuts += 1
        else:
            at += 1
    add_piece(pieces, start, end)


cdef inline void cut_one(
    const Splitter* how, const uint8_t* text, int64_t start, int64_t end, Pieces* pieces
) noexcept nogil:
    cdef int64_t at
    if how.cut == WHITESPACE:
        cut_at_whitespace(how, text, start, end, pieces)
    elif how.cut == SEPARATOR:
        cut_at_separator(how, text, start, end, pieces)
    elif how.cut == DELIMITERS:
        cut_at_delimiters(how, text, start, end, pieces)
    else:
        for at in range(start, end):
            add_piece(pieces, at, at + 1)


cdef split(
    const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, const Splitter* how
):
    """Guesses the number of pieces, and goes round again if there are more."""
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    cdef int64_t room = 1 + (total if how.cut == EVERY_BYTE else total // 4 + starts.shape[0])
    row_splits = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int64_t[::1] splits = row_splits
    cdef int64_t[:, ::1] bounds
    cdef const uint8_t* text = address_of(data)
    cdef Pieces pieces
    cdef Released thread
    cdef Py_ssize_t i
    while True:
        bounds = result = np.empty((2, room), np.int64)
        pieces = Pieces(&bounds[0, 0], &bounds[1, 0], room, 0)
        thread = release_gil_for(starts.shape[0] + total // 4)
        for i in range(starts.shape[0]):
            cut_one(how, text, starts[i], ends[i], &pieces)
            splits[i + 1] = pieces.count
        regain_gil(thread)
        if pieces.count <= room:
            return result[0, : pieces.count], result[1, : pieces.count], row_splits
        room = pieces.count


def split_at_delimiters(data, starts, ends, bytes delimiters not None, bint skip_empty):
    cdef Splitter how
    cdef uint8_t byte
    how.cut = DELIMITERS if delimiters else EVERY_BYTE
    how.skip_empty = skip_empty
    memset(how.is_delimiter, 0, 256)
    for byte in delimiters:
        how.is_delimiter[byte] = True
    return split(data, starts, ends, &how)


def split_at_separator(data, starts, ends, bytes separator not None, int64_t maxsplit):
    cdef Splitter how
    # With no cuts allowed, even leading whitespace stays.
    how.cut = SEPARATOR if separator or maxsplit == 0 else WHITESPACE
    cdef int byte
    for byte in range(256):
        how.is_delimiter[byte] = is_space(byte)
    how.separator = separator
    how.separator_length = len(separator)
    how.max_cuts = INT64_MAX if maxsplit < 0 else maxsplit
    return split(data, starts, ends, &how)


cdef inline uint8_t flipped(uint8_t byte, uint8_t first) noexcept nogil:
    return byte ^ (32 if <uint8_t>(byte - first) < 26 else 0)


cdef void flip_letters(uint8_t* text, int64_t size, uint8_t first) noexcept nogil:
    """Changes the case of the 26 letters from `first` on."""
    cdef int64_t i
    while size >= 32:
        for i in range(32):  # a fixed count, which compilers turn into vector code
            text[i] = flipped(text[i], first)
        text += 32
        size -= 32
    for i in range(size):
        text[i] = flipped(text[i], first)


cdef change_case(data, starts, ends, uint8_t first):
    cdef const int64_t[::1] begins = starts, stops = ends
    cdef int64_t total = check_spans(len(data), begins, stops), low = len(data), high = 0
    cdef Py_ssize_t i
    for i in range(begins.shape[0]):
        low, high = min(low, begins[i]), max(high, stops[i])
    if high - low <= 4 * total:  # one copy, gaps included, is faster than one for each span
        changed, starts, ends = data[low:high].copy(), starts - low, ends - low
    else:
        changed, lengths = np.empty(total, np.uint8), ends - starts
        copy_spans(data, starts, ends, changed)
        ends = lengths.cumsum()
        starts = ends - lengths
    cdef uint8_t[::1] text = changed
    cdef Released thread = release_gil_for(text.shape[0] // 32)
    flip_letters(&text[0], text.shape[0], first)
    regain_gil(thread)
    return changed, starts, ends


def lower(data, starts, ends):
    return change_case(data, starts, ends, c'A')


def upper(data, starts, ends):
    return change_case(data, starts, ends, c'a')


def strip(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
    check_spans(data.shape[0], starts, ends)
    result = np.empty((2, starts.shape[0]), np.int64)
    cdef int64_t[:, ::1] bounds = result
    cdef int64_t i, start, end
    cdef Released thread = release_gil_for(starts.shape[0])
    for i in range(starts.shape[0]):
        start, end = starts[i], ends[i]
        while start < end and is_space(data[start]):
            start += 1
        while start < end and is_space(data[end - 1]):
            end -= 1
        bounds[0, i], bounds[1, i] = start, end
    regain_gil(thread)
    return result[0], result[1]


def count_characters(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    result = np.empty(starts.shape[0], np.int32)
    cdef int32_t[::1] counts = result
    cdef int64_t i, at, count
    cdef Released thread = release_gil_for(starts.shape[0] + total // 8)
    for i in range(starts.shape[0]):
        count = 0
        for at in range(starts[i], ends[i]):
            count += not is_continuation(data[at])
        counts[i] = <int32_t>count
    regain_gil(thread)
    return result


cdef inline int64_t step_forward(
    const uint8_t* text, int64_t at, int64_t end, int64_t characters
) noexcept nogil:
    """The offset so many characters on, or -1 if the text ends first."""
    while characters > 0 and at < end:
        at += 1
        while at < end and is_continuation(text[at]):
            at += 1
        characters -= 1
    return -1 if characters > 0 else at


cdef inline int64_t step_back(
    const uint8_t* text, int64_t start, int64_t at, int64_t characters
) noexcept nogil:
    """Like `step_forward`, for a negative number of characters."""
    while characters < 0 and at > start:
        at -= 1
        while at > start and is_continuation(text[at]):
            at -= 1
        characters += 1
    return -1 if characters < 0 else at


def slice_characters(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[:] positions,
    const int64_t[:] lengths,
):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    if not starts.shape[0] == positions.shape[0] == lengths.shape[0]:
        raise ValueError("there must be one position and one length for each span")
    result = np.zeros((2, starts.shape[0]), np.int64)
    cdef int64_t[:, ::1] bounds = result
    cdef const uint8_t* text = address_of(data)
    cdef int64_t i, start, end, first_bad = -1
    cdef Released thread = release_gil_for(starts.shape[0] + total // 8)
    for i in range(starts.shape[0]):
        if positions[i] >= 0:
            start = step_forward(text, starts[i], ends[i], positions[i])
        else:
            start = step_back(text, starts[i], ends[i], positions[i]) if lengths[i] >= 0 else -1
        if start < 0:
            first_bad = i
            break
        end = step_forward(text, start, ends[i], lengths[i])
        bounds[0, i], bounds[1, i] = start, ends[i] if end < 0 else end
    regain_gil(thread)
    return result[0], result[1], first_bad


def equal(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const uint8_t[::1] other_data,
    const int64_t[::1] other_starts,
    const int64_t[::1] other_ends,
):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    check_spans(other_data.shape[0], other_starts, other_ends)
    if starts.shape[0] != other_starts.shape[0]:
        raise ValueError("both sides must have as many spans")
    result = np.empty(starts.shape[0], np.uint8)
    cdef uint8_t[::1] same = result
    cdef const uint8_t* text = address_of(data)
    cdef const uint8_t* other = address_of(other_data)
    cdef int64_t i, length
    cdef Released thread = release_gil_for(starts.shape[0] + total // 32)
    for i in range(starts.shape[0]):
        length = ends[i] - starts[i]
        same[i] = (
            length == other_ends[i] - other_starts[i]
            and memcmp(text + starts[i], other + other_starts[i], length) == 0
        )
    regain_gil(thread)
    return result.view(np.bool_)


def join_rows(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[::1] row_splits,
    bytes separator not None,
):
    cdef int64_t size = check_spans(data.shape[0], starts, ends), gap = len(separator)
    cdef int64_t row, i, at = 0, rows = row_splits.shape[0] - 1
    if rows < 0 or row_splits[0] != 0 or row_splits[rows] != starts.shape[0]:
        raise ValueError("row splits must run from 0 to the number of spans")
    for row in range(rows):
        if row_splits[row] > row_splits[row + 1]:
            raise ValueError("row splits must not decrease")
        size += gap * max(row_splits[row + 1] - row_splits[row] - 1, 0)
    joined, result = np.empty(size, np.uint8), np.zeros(rows + 1, np.int64)
    cdef int64_t[::1] offsets = result
    cdef uint8_t* target = <uint8_t*>address_of(joined)
    cdef const uint8_t* text = address_of(data)
    cdef const uint8_t* between = separator
    cdef Released thread = release_gil_for(starts.shape[0] + size // 16)
    for row in range(rows):
        for i in range(row_splits[row], row_splits[row + 1]):
            if i > row_splits[row]:
                copy_bytes(target + at, between, gap)
                at += gap
            copy_bytes(target + at, text + starts[i], ends[i] - starts[i])
            at += ends[i] - starts[i]
        offsets[row + 1] = at
    regain_gil(thread)
    return joined, result


def format_integers(numbers):
    cdef bint has_sign = numbers.dtype.kind == "i"
    wide = numbers.astype(np.int64 if has_sign else np.uint64, casting="safe", copy=False)
    cdef const uint64_t[::1] words = wide.ravel().view(np.uint64)
    # Digits come last first, so the buffer is filled from its end. No number needs over 20 bytes.
    cdef int64_t i, count = words.shape[0], at = 20 * count
    buffer, result = np.empty(at, np.uint8), np.empty(count + 1, np.int64)
    cdef uint8_t[::1] text = buffer
    cdef int64_t[::1] offsets = result
    cdef uint64_t rest
    cdef bint negative
    cdef Released thread = release_gil_for(count)
    offsets[count] = at
    for i in reversed(range(count)):
        negative = has_sign and words[i] >> 63
        rest = 0 - words[i] if negative else words[i]
        while True:
            at -= 1
            text[at] = c'0' + rest % 10
            rest //= 10
            if rest == 0:
                break
        if negative:
            at -= 1
            text[at] = c'-'
        offsets[i] = at
    regain_gil(thread)
    result -= at
    return buffer[at:], result
