"""Finds chosen fields in protobuf messages of any type, and writes varints."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t

from executor.native.growing cimport Growing, append, as_array, empty
from executor.native.span_bounds cimport address_of, check_spans
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef enum:
    VARINT = 0
    FIXED64 = 1
    SIZED = 2
    GROUP = 3
    GROUP_END = 4
    FIXED32 = 5
    MAX_DEPTH = 100

cdef struct Reader:
    const uint8_t* data
    int64_t at
    int64_t end

cdef struct Value:
    uint64_t first  # a number's bits, or where a span starts
    int64_t end


cdef inline bint read_varint(Reader* reader, uint64_t* value) noexcept nogil:
    cdef int shift = 0
    cdef uint8_t byte
    value[0] = 0
    while reader.at < reader.end and shift < 70:
        byte = reader.data[reader.at]
        reader.at += 1
        value[0] |= <uint64_t>(byte & 0x7F) << shift
        if byte < 0x80:
            return True
        shift += 7
    return False


cdef inline bint read_tag(Reader* reader, uint64_t* tag) noexcept nogil:
    if not read_varint(reader, tag):
        return False
    tag[0] &= 0xFFFFFFFFU
    return tag[0] >= 8


cdef bint read_value(Reader* reader, uint64_t tag, Value* value, int depth) noexcept nogil:
    """False if the value is cut or malformed."""
    cdef int i, size, wire_type = tag & 7
    cdef uint64_t inner
    cdef Value skipped
    value.first = value.end = 0
    if wire_type == VARINT:
        return read_varint(reader, &value.first)
    if wire_type == FIXED32 or wire_type == FIXED64:
        size = 4 if wire_type == FIXED32 else 8
        if reader.end - reader.at < size:
            return False
        for i in range(size):
            value.first |= <uint64_t>reader.data[reader.at + i] << 8 * i
        reader.at += size
        return True
    if wire_type == SIZED:
        if not read_varint(reader, &inner) or inner > <uint64_t>(reader.end - reader.at):
            return False
        value.first = reader.at
        value.end = reader.at = reader.at + inner
        return True
    if wire_type != GROUP or depth == MAX_DEPTH:
        return False
    value.first = value.end = reader.at
    while read_tag(reader, &inner):
        if inner & 7 == GROUP_END:
            return inner >> 3 == tag >> 3
        if not read_value(reader, inner, &skipped, depth + 1):
            break
        value.end = reader.at
    return False


cdef inline void report(Growing* found, int64_t field, const Value* value) noexcept nogil:
    append(found, field)
    append(found, value.first)
    append(found, value.end)


cdef bint scan_message(
    Reader* reader, const int64_t[::1] tags, int64_t* counts, Growing* found
) noexcept nogil:
    cdef uint64_t tag
    cdef int64_t field
    cdef Value value, item
    cdef Reader packed
    while reader.at < reader.end:
        if not (read_tag(reader, &tag) and read_value(reader, tag, &value, 0)):
            return False
        for field in range(tags.shape[0]):
            if <uint64_t>tags[field] == tag:
                report(found, field, &value)
                counts[field] += 1
            elif (<uint64_t>tags[field] & ~7ULL | SIZED) == tag:
                packed = Reader(reader.data, value.first, value.end)
                while packed.at < packed.end:
                    if tags[field] & 7 == GROUP or not read_value(&packed, tags[field], &item, 0):
                        return False
                    report(found, field, &item)
                    counts[field] += 1
    return True


def scan(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[::1] tags,
):
    cdef int64_t i, first_bad = -1, total = check_spans(data.shape[0], starts, ends)
    result = np.zeros(starts.shape[0] * tags.shape[0] + 1, np.int64)
    cdef int64_t[::1] counts = result
    cdef const uint8_t* text = address_of(data)
    cdef Growing found = empty()
    cdef Reader reader
    cdef Released thread = release_gil_for(starts.shape[0] + total // 2)
    for i in range(starts.shape[0]):
        reader = Reader(text, starts[i], ends[i])
        if not scan_message(&reader, tags, &counts[i * tags.shape[0]], &found):
            first_bad = i
            break
    regain_gil(thread)
    table = result[: counts.shape[0] - 1].reshape(starts.shape[0], tags.shape[0])
    return as_array(&found, "i8").reshape(-1, 3), table, first_bad


def varints(const uint64_t[::1] numbers):
    buffer = np.empty(10 * numbers.shape[0], np.uint8)
    result = np.zeros(numbers.shape[0] + 1, np.int64)
    cdef uint8_t[::1] text = buffer
    cdef int64_t[::1] offsets = result
    cdef int64_t i, at = 0
    cdef uint64_t rest
    cdef Released thread = release_gil_for(numbers.shape[0])
    for i in range(numbers.shape[0]):
        rest = numbers[i]
        while rest >= 0x80:
            text[at] = <uint8_t>rest | 0x80
            at += 1
            rest >>= 7
        text[at] = <uint8_t>rest
        at += 1
        offsets[i + 1] = at
    regain_gil(thread)
    return buffer[:at], result
