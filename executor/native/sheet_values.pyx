"""Reads the cells of a sheet as people write them: with other marks, or with no value."""

import numpy as np

from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from executor.native.number_syntax cimport (
    NumberType,
    is_digit,
    is_space,
    number_type,
    parse_magnitude,
    parse_number,
)
from executor.native.span_bounds cimport address_of, check_spans

cdef enum:
    MAX_REWRITTEN_BYTES = 1024
    SAFE_DIGITS = 15  # fit a float64 exactly

cdef struct Text:
    const uint8_t* at
    const uint8_t* end


cdef inline Text stripped(const uint8_t* at, const uint8_t* end) noexcept nogil:
    while at < end and is_space(at[0]):
        at += 1
    while at < end and is_space((end - 1)[0]):
        end -= 1
    return Text(at, end)


cdef inline bint begins_with(Text text, Text word) noexcept nogil:
    cdef Py_ssize_t length = word.end - word.at
    return 0 < length <= text.end - text.at and memcmp(text.at, word.at, length) == 0


cdef inline bint is_sign(uint8_t c) noexcept nogil:
    return c == c'-' or c == c'+'


cdef Text rewritten(Text cell, uint8_t decimal, Text thousands, uint8_t* plain) noexcept nogil:
    """The number with a point and no groups. It is empty if a mark stands in a wrong place."""
    cdef Text nothing = Text(plain, plain)
    cdef uint8_t* free = plain
    cdef Py_ssize_t digits = 0  # since the last mark
    cdef bint is_grouped = False
    if cell.end - cell.at > MAX_REWRITTEN_BYTES:
        return nothing
    while cell.at < cell.end:
        if begins_with(cell, thousands):
            if digits != 3 if is_grouped else not 1 <= digits <= 3 or (free - digits)[0] == c'0':
                return nothing
            is_grouped, digits = True, 0
            cell.at += thousands.end - thousands.at
        elif is_digit(cell.at[0]) or (free == plain and is_sign(cell.at[0])):
            digits += is_digit(cell.at[0])
            free[0] = cell.at[0]
            free += 1
            cell.at += 1
        else:
            break
    if is_grouped and digits != 3:
        return nothing
    while cell.at < cell.end:
        if cell.at[0] == c'.' and decimal != c'.':
            return nothing
        free[0] = c'.' if cell.at[0] == decimal else cell.at[0]
        free += 1
        cell.at += 1
    return Text(plain, free)


cdef inline bint is_code(Text cell, bint is_float) noexcept nogil:
    """Whether a number would lose part of this text, which is known to parse as one."""
    cdef uint64_t whole
    cdef Py_ssize_t i
    cell.at += is_sign(cell.at[0])
    cdef Py_ssize_t length = cell.end - cell.at
    cdef bint has_zero = length > 1 and cell.at[0] == c'0' and cell.at[1] != c'.'
    if not (has_zero or (is_float and length > SAFE_DIGITS)):
        return False
    if cell.at[1] | 32 == c'x':
        return True
    for i in range(length):
        if not is_digit(cell.at[i]):
            return False
    return has_zero or not parse_magnitude(cell.at, cell.end, <uint64_t>1 << 53, &whole)


def parse_cells(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    dtype,
    default,
    uint8_t decimal,
    bytes thousands,
    bint refuses_codes,
):
    check_spans(data.shape[0], starts, ends)
    cdef bint has_default = default is not None
    numbers = np.empty(starts.shape[0], dtype)
    if has_default:
        numbers.fill(default)
    cdef NumberType kind = number_type(numbers.dtype)
    cdef bint is_double = kind == NumberType.FLOAT64
    cdef bint has_other_marks = decimal != c'.' or len(thousands) > 0
    cdef void* column = <void*>address_of(numbers.view(np.uint8))
    cdef const uint8_t* base = address_of(data)
    cdef const uint8_t* mark_start = thousands
    cdef Text cell, mark = Text(mark_start, mark_start + len(thousands))
    cdef uint8_t plain[MAX_REWRITTEN_BYTES]
    cdef Py_ssize_t i = 0
    with nogil:
        while i < starts.shape[0]:
            cell = stripped(base + starts[i], base + ends[i])
            if cell.at == cell.end:
                if not has_default:
                    break
            else:
                if has_other_marks:
                    cell = rewritten(cell, decimal, mark, plain)
                if not parse_number(cell.at, cell.end, kind, column, i):
                    break
                if refuses_codes and is_code(cell, is_double):
                    break
                if refuses_codes and is_double and isinf((<double*>column)[i]):
                    if is_digit((cell.end - 1)[0]):  # such as the id 12e3456
                        break
            i += 1
    return numbers[:i]
