"""Finds the lines of a text file and the records of a CSV file."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy

from executor.native.span_bounds cimport address_of, check_framing


cdef inline uint8_t* drop_returns(uint8_t* start, uint8_t* end) noexcept nogil:
    """Closes up the text over its carriage returns, and gives its new end."""
    cdef uint8_t* target = <uint8_t*>memchr(start, c'\r', end - start)
    if target == NULL:
        return end
    start = target
    while start < end:
        if start[0] != c'\r':
            target[0] = start[0]
            target += 1
        start += 1
    return target


def frame_lines(
    uint8_t[::1] data, Py_ssize_t at, int64_t[::1] starts, int64_t[::1] ends, bint final
):
    check_framing(data.shape[0], at, starts, ends)
    cdef uint8_t* base = <uint8_t*>address_of(data)
    cdef uint8_t* newline
    cdef Py_ssize_t count = 0, size = data.shape[0]
    with nogil:
        while count < starts.shape[0] and at < size:
            newline = <uint8_t*>memchr(base + at, c'\n', size - at)
            starts[count] = at
            if newline != NULL:
                ends[count] = drop_returns(base + at, newline) - base
                at = newline + 1 - base
                count += 1
            elif final:
                ends[count] = drop_returns(base + at, base + size) - base
                count += ends[count] > at
                at = size
            else:
                break
    return count, at


def find_newlines(const uint8_t[::1] data, int64_t[::1] found):
    cdef Py_ssize_t at, count = 0, room = found.shape[0]
    with nogil:
        # Short lines would make a branch on each newline the larger cost.
        for at in range(data.shape[0]):
            if count == room:
                break
            found[count] = at
            count += data[at] == c'\n'


cdef inline Py_ssize_t skip_quoted(
    const uint8_t* text, Py_ssize_t at, Py_ssize_t size, uint8_t delimiter
) noexcept nogil:
    """The offset after the quote that closes a field, or `size`. `at` is inside the field."""
    cdef uint8_t following
    while at + 1 < size:
        if text[at] == c'"':
            following = text[at + 1]
            if following == delimiter or following == c'\n' or following == c'\r':
                return at + 1
            at += 1
        at += 1
    return size


cdef inline uint64_t holds(uint64_t word, uint8_t byte) noexcept nogil:
    """Nonzero if the byte is one of the word's eight."""
    cdef uint64_t ones = 0x0101010101010101ULL
    word ^= ones * byte
    return (word - ones) & ~word & ones << 7


cdef inline Py_ssize_t skip_plain(
    const uint8_t* text, Py_ssize_t at, Py_ssize_t size
) noexcept nogil:
    """The offset of the next line break or quote, or `size`."""
    cdef uint64_t word
    while at + 8 <= size:
        memcpy(&word, text + at, 8)
        if holds(word, c'\n') | holds(word, c'\r') | holds(word, c'"'):
            break
        at += 8
    while at < size and text[at] != c'\n' and text[at] != c'\r' and text[at] != c'"':
        at += 1
    return at


cdef inline Py_ssize_t find_record_end(
    const uint8_t* text, Py_ssize_t start, Py_ssize_t size, uint8_t delimiter, bint quotes
) noexcept nogil:
    cdef Py_ssize_t at = skip_plain(text, start, size)
    while at < size and text[at] == c'"':
        if quotes and (at == start or text[at - 1] == delimiter):
            at = skip_quoted(text, at + 1, size, delimiter)
        else:
            at += 1
        at = skip_plain(text, at, size)
    return at


def frame_csv(
    const uint8_t[::1] data,
    Py_ssize_t at,
    int64_t[::1] starts,
    int64_t[::1] ends,
    bint final,
    uint8_t delimiter,
    bint quotes,
):
    check_framing(data.shape[0], at, starts, ends)
    cdef const uint8_t* text = address_of(data)
    cdef Py_ssize_t count = 0, size = data.shape[0], end
    with nogil:
        while count < starts.shape[0] and at < size:
            end = find_record_end(text, at, size, delimiter, quotes)
            # A return in the last byte may be the first half of CRLF.
            if not final and (end == size or (end + 1 == size and text[end] == c'\r')):
                break
            starts[count] = at
            ends[count] = end
            count += 1
            at = min(end + 1, size)
            if at < size and text[end] == c'\r' and text[at] == c'\n':
                at += 1
    return count, at
