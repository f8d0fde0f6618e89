"""Splits CSV records into fields and converts those to typed columns."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from executor.native.fingerprint cimport load64
from executor.native.number_syntax cimport (
    FLOAT32, FLOAT64, NumberType, number_type, parse_number,
)
from executor.native.span_bounds cimport address_of, check_spans, row_stride
from ops_defs.machine cimport Released, prefetch, regain_gil, release_gil_for


cpdef enum Fault:
    NONE
    FIELD_COUNT
    REQUIRED
    NOT_A_NUMBER
    STRAY_CHARACTER
    LONE_QUOTE
    OPEN_QUOTE

cdef enum:
    DELIMITER = 1
    SPECIAL = 2  # a quote or a line break
    LONGEST_PLAIN = 4096  # bytes of a record
    WORD = 8
    AHEAD = 16  # cells. There are more columns than the processor follows by itself

cdef struct Column:
    bint is_string
    bint is_narrow
    bint required
    NumberType kind
    Py_ssize_t row  # in the table of cells; a string's ends are in the next one
    int64_t default  # a number's bytes, or the start of a string in the text
    int64_t default_end

cdef struct Field:
    const uint8_t* start
    const uint8_t* end

cdef struct Progress:
    int64_t* cells
    Py_ssize_t stride
    uint8_t* text
    uint8_t* free  # the text's first unused byte
    Py_ssize_t record
    Py_ssize_t position  # of the field in its record
    Py_ssize_t selected  # how many of the record's fields so far were wanted
    Field field


cdef inline bint read_digits(const uint8_t* at, int64_t length, int64_t* number) noexcept nogil:
    """Reads up to 8 digits at once, and says whether they were that. It loads a whole word."""
    cdef uint64_t digits = (load64(at) ^ 0x3030303030303030ULL) << (-8 * length & 63)
    cdef bint is_number = not (digits | digits + 0x7676767676767676ULL) & 0x8080808080808080ULL
    digits = digits * 10 + (digits >> 8) & 0x00FF00FF00FF00FFULL
    digits = digits * 100 + (digits >> 16) & 0x0000FFFF0000FFFFULL
    number[0] = <uint32_t>(digits * 10000 + (digits >> 32))
    return is_number & (length <= WORD)


@cython.final
cdef class Decoder:
    cdef Column* columns
    cdef Py_ssize_t column_count, row_count, na_length
    cdef object column_memory
    cdef const int64_t[::1] listed
    cdef bytes default_text, na_value
    cdef const uint8_t* na
    cdef bint exclude, quotes, from_file, has_strings
    cdef uint8_t delimiter
    cdef uint8_t ends_plain_field[256]

    def __init__(
        self,
        list dtypes,
        list defaults,
        const int64_t[::1] listed,
        bint exclude,
        uint8_t delimiter,
        bint quotes,
        bytes na_value,
        bint from_file,
    ):
        self.listed = listed
        self.exclude = exclude
        self.delimiter = delimiter
        self.quotes = quotes
        self.from_file = from_file
        self.na_value = na_value
        self.na = na_value
        self.na_length = len(na_value)
        self.ends_plain_field[c'"'] = SPECIAL * quotes
        self.ends_plain_field[c'\n'] = self.ends_plain_field[c'\r'] = SPECIAL
        self.ends_plain_field[delimiter] |= DELIMITER
        self.default_text = b""
        self.column_count = len(dtypes)
        self.column_memory = np.zeros(self.column_count * sizeof(Column), np.uint8)
        self.columns = <Column*>address_of(self.column_memory)
        for index, (dtype, default) in enumerate(zip(dtypes, defaults, strict=True)):
            self.describe(&self.columns[<Py_ssize_t>index], dtype, default)

    cdef describe(self, Column* column, dtype, default):
        column.is_string = dtype.hasobject
        column.required = default is None
        column.row = self.row_count
        self.row_count += 1 + column.is_string
        if column.is_string:
            self.has_strings = True
            column.default = len(self.default_text)
            self.default_text += default or b""
            column.default_end = len(self.default_text)
        else:
            column.kind = number_type(dtype)
            column.is_narrow = dtype.itemsize == 4
            if default is not None:
                bits = dtype.type(default).view("u4" if column.is_narrow else "i8")
                column.default = bits

    cdef inline Fault take_field(
        self, const uint8_t** cursor, const uint8_t* end, uint8_t* scratch, Field* field
    ) noexcept nogil:
        """Moves the cursor to the delimiter or the end. A quoted field is unescaped to scratch."""
        cdef const uint8_t* at = cursor[0]
        if at == end or at[0] != c'"' or not self.quotes:
            field.start = at
            while at < end and not self.ends_plain_field[at[0]]:
                at += 1
            field.end = cursor[0] = at
            return NONE if at == end or at[0] == self.delimiter else STRAY_CHARACTER
        field.start = scratch
        at += 1
        while at < end:
            if at[0] == c'"':
                at += 1
                if at == end or at[0] == self.delimiter:
                    field.end = scratch
                    cursor[0] = at
                    return NONE
                if at[0] != c'"':
                    return LONE_QUOTE
            scratch[0] = at[0]
            scratch += 1
            at += 1
        return OPEN_QUOTE

    cdef inline Fault store_field(self, const Column* column, Progress* p) noexcept nogil:
        cdef int64_t* cells = p.cells + column.row * p.stride
        cdef Py_ssize_t length = p.field.end - p.field.start
        if length == 0 or (
            length == self.na_length and memcmp(p.field.start, self.na, length) == 0
        ):
            if column.required:
                return REQUIRED
            if column.is_narrow:
                (<uint32_t*>cells)[p.record] = <uint32_t>column.default
            else:
                cells[p.record] = column.default
            if column.is_string:
                cells[p.stride + p.record] = column.default_end
        elif column.is_string:
            if p.field.start != p.free:
                memcpy(p.free, p.field.start, length)
            cells[p.record] = p.free - p.text
            p.free += length
            cells[p.stride + p.record] = p.free - p.text
        elif not parse_number(p.field.start, p.field.end, column.kind, cells, p.record):
            return NOT_A_NUMBER
        return NONE

    cdef bint decode_plain(self, const uint8_t* record, int64_t size, Progress* p) noexcept nogil:
        """The usual record, with no quote and no fault. Gives False for any other.

        The lengths of fields have no pattern, and nor have the empty ones. So no branch is on them.
        """
        cdef uint32_t ends[LONGEST_PLAIN + 1]
        cdef int64_t i, count = 0, start = 0, length, number, offset = p.free - p.text, is_missing
        cdef int64_t record_number = p.record, stride = p.stride, ahead
        cdef uint8_t seen = 0, kind
        cdef const Column* column = self.columns
        cdef int64_t* cells
        cdef uint32_t bits
        cdef float single
        cdef double real
        if not 0 < size <= LONGEST_PLAIN:
            return False
        for i in range(size):
            kind = self.ends_plain_field[record[i]]
            ends[count], count, seen = i, count + (kind & DELIMITER), seen | kind
        if seen & SPECIAL or count + 1 != self.column_count:
            return False
        ends[count], record = size, <const uint8_t*>memcpy(p.free, record, size)
        for i in range(count + 1):
            cells, length = p.cells + column.row * stride, ends[i] - start
            is_missing = length == 0
            ahead = (record_number >> column.is_narrow) + AHEAD
            prefetch(cells + ahead + (record_number & column.is_string) * stride)
            if self.na_length and (length == self.na_length) & (record[start] == self.na[0]):
                is_missing = memcmp(record + start, self.na, length) == 0
            if column.required & is_missing:
                return False
            is_missing = -is_missing
            if column.is_string:
                cells[record_number] = column.default & is_missing | offset + start & ~is_missing
                number = column.default_end & is_missing | offset + ends[i] & ~is_missing
                cells[stride + record_number] = number
            elif read_digits(record + start, length, &number) | is_missing:
                if column.kind == FLOAT32:
                    single = number
                    memcpy(&bits, &single, 4)
                    number = bits
                elif column.kind == FLOAT64:
                    real = number
                    memcpy(&number, &real, 8)
                number = column.default & is_missing | number & ~is_missing
                if column.is_narrow:
                    (<uint32_t*>cells)[record_number] = <uint32_t>number
                else:
                    cells[record_number] = number
            elif not parse_number(
                record + start, record + ends[i], column.kind, cells, record_number
            ):
                return False
            start, column = start + length + 1, column + 1
        p.free += size * self.has_strings
        return True

    cdef Fault decode_record(
        self, const uint8_t* at, const uint8_t* end, Progress* p
    ) noexcept nogil:
        cdef Py_ssize_t next_listed = 0
        cdef bint is_listed
        cdef Fault fault
        p.position = p.selected = 0
        if at == end and not self.from_file:
            return FIELD_COUNT
        while True:
            if at < end and (at[0] == c'\n' or at[0] == c'\r'):
                # DecodeCSV passes over line breaks where a field would start.
                at += 1
                if at == end:
                    break
                continue
            fault = self.take_field(&at, end, p.free, &p.field)
            if fault != NONE:
                return fault
            is_listed = (
                next_listed < self.listed.shape[0] and self.listed[next_listed] == p.position
            )
            next_listed += is_listed
            if is_listed != self.exclude:
                if p.selected < self.column_count:
                    fault = self.store_field(&self.columns[p.selected], p)
                    if fault != NONE:
                        return fault
                p.selected += 1
                # DecodeCSV does not look past the last selected field.
                if p.selected == self.listed.shape[0] and not (self.exclude or self.from_file):
                    break
            if at == end:
                break
            at += 1
            p.position += 1
        return NONE if p.selected == self.column_count else FIELD_COUNT

    def decode(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
        cdef int64_t total = check_spans(data.shape[0], starts, ends)
        cdef const uint8_t* base = address_of(data)
        cdef Fault fault = NONE
        cdef Progress p
        p.stride = row_stride(starts.shape[0])
        cells = np.empty(self.row_count * p.stride * 8, np.uint8)
        text = np.empty(len(self.default_text) + total + WORD, np.uint8)
        p.cells = <int64_t*>address_of(cells)
        p.text = <uint8_t*>address_of(text)
        memcpy(p.text, <const char*>self.default_text, len(self.default_text))
        p.free = p.text + len(self.default_text)
        p.record = 0
        cdef bint takes_all = self.exclude and not self.listed.shape[0]
        cdef const uint8_t* at
        cdef int64_t size, misses = 0
        cdef Released thread = release_gil_for(starts.shape[0] + total)
        while p.record < starts.shape[0]:
            at, size = base + starts[p.record], ends[p.record] - starts[p.record]
            if not (takes_all and self.decode_plain(at, size, &p)):
                misses += 1
                takes_all &= misses < 8 + p.record // 2
                fault = self.decode_record(at, at + size, &p)
            if fault != NONE:
                break
            p.record += 1
        regain_gil(thread)
        failure = None
        if fault != NONE:
            found = p.field.start[: p.field.end - p.field.start] if fault == NOT_A_NUMBER else b""
            failure = <int>fault, p.position, p.selected, found
        return cells.reshape(-1, p.stride * 8), text[: p.free - p.text], p.record, failure

    def split(self, bytes record):
        cdef const uint8_t* at = record
        cdef const uint8_t* end = at + len(record)
        cdef bytearray scratch = bytearray(len(record))
        cdef Field field
        fields = []
        while self.take_field(&at, end, scratch, &field) == NONE:
            fields.append(field.start[: field.end - field.start])
            if at == end:
                return fields
            at += 1
        return None
