"""Walks the feature maps of Examples: reads features of fixed size, and finds the others."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from executor.native cimport example_wire as wire
from executor.native.example_wire cimport Slice, Target, take_field
from executor.native.span_bounds cimport address_of, check_spans, row_stride
from ops_defs.machine cimport Released, regain_gil, release_gil_for


cpdef enum Fault:
    MALFORMED = wire.MALFORMED
    WRONG_KIND = wire.WRONG_KIND
    WRONG_COUNT = -3
    MISSING = -4

cdef enum:
    PADDED_SIZE = -2

cdef struct Key:
    uint64_t head  # the first 8 bytes, or all there are
    uint64_t tail  # a digest of the rest; the last 8 bytes themselves, in a key of up to 16
    Py_ssize_t length
    const uint8_t* text

cdef struct Found:
    Slice message  # the last one with content; null if there was none
    bint ends_empty  # the key's last message has no content

cdef struct Feature:
    Py_ssize_t key
    int kind
    bint required
    int64_t size  # negative: only its place is wanted
    Py_ssize_t row
    const uint8_t* default

cdef struct Batch:
    const uint8_t* base
    Py_ssize_t size
    Py_ssize_t stride
    uint32_t* floats
    int64_t* integers
    uint8_t* defaulted
    Found* found
    Py_ssize_t record
    Py_ssize_t feature  # the one at fault, or -1
    int64_t count  # of its values

cdef uint64_t SPREAD = 0x9E3779B97F4A7C15ULL
cdef uint64_t[9] FIRST_BYTES  # masks, in this machine's byte order
for width in range(9):
    FIRST_BYTES[width] = 0
    memset(&FIRST_BYTES[width], 255, width)


cdef inline uint64_t load_word(const uint8_t* at) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, at, 8)
    return word


cdef inline Key summarise(Slice name, const uint8_t* readable_end) noexcept nogil:
    cdef Key key = Key(0, 0, name.end - name.at, name.at)
    cdef uint8_t padded[8]
    cdef Py_ssize_t offset = 8
    if key.length > 8:
        key.head = load_word(name.at)
        key.tail = load_word(name.end - 8)
        while offset + 8 < key.length:
            key.tail = (key.tail ^ key.tail >> 32) * SPREAD + load_word(name.at + offset)
            offset += 8
    elif readable_end - name.at >= 8:
        key.head = load_word(name.at) & FIRST_BYTES[key.length]
    else:
        memset(padded, 0, 8)
        memcpy(padded, name.at, key.length)
        key.head = load_word(padded)
    return key


@cython.final
cdef class Scanner:
    cdef list memory  # owns what the pointers below point to
    cdef Key* keys  # from 1; number 0 stands for every key that is not wanted
    cdef uint32_t* buckets
    cdef Feature* features
    cdef Py_ssize_t key_count, feature_count, float_rows, integer_rows
    cdef uint64_t bucket_mask
    cdef int bucket_shift
    cdef uint8_t map_tag
    cdef bint empty_is_absent
    cdef bint is_strict
    cdef readonly list rows

    def __init__(self, list features, int map_field, bint empty_is_absent, bint is_strict):
        self.memory = []
        self.rows = []
        self.map_tag = map_field << 3 | 2
        self.empty_is_absent = empty_is_absent
        self.is_strict = is_strict
        self.feature_count = len(features)
        # A sparse table makes nearly every probe the last, so that its branches are predicted.
        bits = len(features).bit_length() + 5
        self.bucket_shift = 64 - bits
        self.bucket_mask = (1 << bits) - 1
        self.buckets = <uint32_t*>self.keep(bytes((self.bucket_mask + 1) * sizeof(uint32_t)))
        self.keys = <Key*>self.keep(bytes((self.feature_count + 1) * sizeof(Key)))
        self.features = <Feature*>self.keep(bytes(self.feature_count * sizeof(Feature)))
        cdef Py_ssize_t index
        for index in range(self.feature_count):
            key, kind, size, required, default = features[index]
            self.describe(&self.features[index], key, kind, size, required, default)

    cdef uint8_t* keep(self, bytes content) except NULL:
        """A writable copy that lives as long as the scanner."""
        copy = np.frombuffer(content, np.uint8).copy()
        self.memory.append(copy)
        return <uint8_t*>address_of(copy)

    cdef describe(
        self, Feature* feature, bytes key, int kind, int64_t size, bint required, bytes default
    ):
        if not wire.BYTES_LIST <= kind <= wire.INT64_LIST:
            raise ValueError("the kind must be a field of Feature")
        value_bytes = {wire.BYTES_LIST: 16, wire.FLOAT_LIST: 4, wire.INT64_LIST: 8}[kind]
        if size >= 0 and not required and len(default) != size * value_bytes:
            raise ValueError("a default must fill its feature")
        feature[0] = Feature(self.add_key(key), kind, required, size, 0, self.keep(default))
        if size >= 0 and kind == wire.FLOAT_LIST:
            feature.row = self.float_rows
            self.float_rows = <object>self.float_rows + size
        else:
            feature.row = self.integer_rows
            needed = 2 if size < 0 else <object>size * value_bytes // 8
            self.integer_rows = <object>self.integer_rows + needed
        self.rows.append(feature.row)

    cdef Py_ssize_t add_key(self, bytes name) except -1:
        cdef const uint8_t* text = self.keep(name)
        cdef Key key = summarise(Slice(text, text + len(name)), text + len(name))
        cdef uint32_t* bucket = self.probe(key)
        if bucket[0] == 0:
            self.key_count += 1
            self.keys[self.key_count] = key
            bucket[0] = self.key_count
        return bucket[0]

    cdef inline uint32_t* probe(self, Key key) noexcept nogil:
        """The bucket that holds the key's number, or the free one where it would go."""
        cdef uint64_t at = (key.head + key.tail * SPREAD) * SPREAD >> self.bucket_shift
        cdef const Key* known
        while self.buckets[at]:
            known = &self.keys[self.buckets[at]]
            if known.head == key.head and known.tail == key.tail and known.length == key.length:
                if key.length <= 16 or memcmp(known.text, key.text, key.length) == 0:
                    break
            at = (at + 1) & self.bucket_mask
        return &self.buckets[at]

    cdef bint locate_in_map(self, Slice entries, Found* table) noexcept nogil:
        cdef Slice entry, name, message
        cdef Found* found
        while entries.at < entries.end:
            if not take_field(&entries, wire.DELIMITED_1, &entry) or entry.at == entry.end:
                return False
            if entry.at[0] == wire.DELIMITED_1:
                if not take_field(&entry, wire.DELIMITED_1, &name):
                    return False
                if not take_field(&entry, wire.DELIMITED_2, &message):
                    return False
            elif not (
                take_field(&entry, wire.DELIMITED_2, &message)
                and take_field(&entry, wire.DELIMITED_1, &name)
            ):
                return False
            if entry.at != entry.end:
                return False
            found = &table[self.probe(summarise(name, entries.end))[0]]
            found.ends_empty = message.at == message.end
            if message.at != message.end:
                found.message = message
        return True

    cdef bint locate(self, Slice record, Found* table) noexcept nogil:
        cdef Slice entries, field
        memset(table, 0, (self.key_count + 1) * sizeof(Found))
        while record.at < record.end:
            if record.at[0] == self.map_tag:
                if not take_field(&record, self.map_tag, &entries):
                    return False
                if not self.locate_in_map(entries, table):
                    return False
            else:
                field = record
                if not wire.skip_field(&record):
                    return not self.is_strict and wire.states_a_length(field)
        return True

    cdef inline int store_place(self, const Feature* feature, Batch* batch) noexcept nogil:
        cdef const Found* found = &batch.found[feature.key]
        cdef int64_t* start = batch.integers + feature.row * batch.stride + batch.record
        cdef bint ignores_empty = feature.size == PADDED_SIZE and self.empty_is_absent
        if found.message.at != NULL and (ignores_empty or not found.ends_empty):
            start[0] = found.message.at - batch.base
            start[batch.stride] = found.message.end - batch.base
            return 0
        start[0] = start[batch.stride] = 0
        return MISSING if feature.required and not found.ends_empty else 0

    cdef inline int store_values(
        self, const Feature* feature, Batch* batch, Py_ssize_t index
    ) noexcept nogil:
        cdef const Found* found = &batch.found[feature.key]
        cdef Py_ssize_t first = feature.row * batch.stride + batch.record * feature.size
        cdef Target target = Target(NULL, NULL, batch.base)
        cdef int64_t count
        if feature.kind == wire.FLOAT_LIST:
            target.values = batch.floats + first
        else:
            target.values = batch.integers + first
            if feature.kind == wire.BYTES_LIST:
                target.ends = batch.integers + first + feature.size * batch.stride
        if found.ends_empty and not self.empty_is_absent:
            count = 0
        elif feature.size == 1 and wire.read_lone_value(found.message, feature.kind, target):
            return 0
        elif found.message.at != NULL:
            count = wire.read_feature(found.message, feature.kind, target, feature.size)
        elif feature.required:
            return MISSING
        else:
            batch.defaulted[index] |= store_default(feature, target, batch.size)
            return 0
        if count == feature.size:
            return 0
        batch.count = count
        return MALFORMED if count < 0 else WRONG_COUNT

    cdef int scan_record(self, Slice record, Batch* batch) noexcept nogil:
        cdef Py_ssize_t index
        cdef int fault
        if not self.locate(record, batch.found):
            return MALFORMED
        for index in range(self.feature_count):
            if self.features[index].size < 0:
                fault = self.store_place(&self.features[index], batch)
            else:
                fault = self.store_values(&self.features[index], batch, index)
            if fault:
                batch.feature = index
                return fault
        return 0

    def scan(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
        check_spans(data.shape[0], starts, ends)
        cdef Batch batch
        batch.base = address_of(data)
        batch.size = data.shape[0]
        batch.stride = row_stride(starts.shape[0])
        batch.feature = -1
        batch.count = 0
        floats = np.empty((self.float_rows, batch.stride), np.float32)
        integers = np.empty((self.integer_rows, batch.stride), np.int64)
        cdef uint32_t[:, ::1] float_cells = floats.view(np.uint32)
        cdef int64_t[:, ::1] integer_cells = integers
        cdef bytearray defaulted = bytearray(self.feature_count)
        cdef bytearray found = bytearray((self.key_count + 1) * sizeof(Found))
        batch.floats = &float_cells[0, 0]
        batch.integers = &integer_cells[0, 0]
        batch.defaulted = defaulted
        batch.found = <Found*><char*>found
        cdef int fault = 0
        cdef Py_ssize_t i
        cdef Released thread = release_gil_for(starts.shape[0] * (self.key_count + 1) * 16)
        for i in range(starts.shape[0]):
            batch.record = i
            fault = self.scan_record(Slice(batch.base + starts[i], batch.base + ends[i]), &batch)
            if fault:
                break
        regain_gil(thread)
        return floats, integers, defaulted, self.explain(fault, &batch) if fault else None

    cdef tuple explain(self, int fault, const Batch* batch):
        if fault != MALFORMED or batch.feature < 0:
            return batch.record, batch.feature, fault, batch.count
        cdef const Feature* feature = &self.features[batch.feature]
        diagnosis = wire.diagnose(batch.found[feature.key].message, feature.kind)
        return batch.record, batch.feature, *diagnosis


cdef inline bint store_default(
    const Feature* feature, Target target, Py_ssize_t data_size
) noexcept nogil:
    """Says whether it stored a span that lies past the records' buffer."""
    cdef const int64_t* spans = <const int64_t*>feature.default
    cdef bint outside = False
    cdef int64_t i
    if feature.kind != wire.BYTES_LIST:
        i = 4 if feature.kind == wire.FLOAT_LIST else 8
        memcpy(target.values, feature.default, i * feature.size)
        return False
    for i in range(feature.size):
        (<int64_t*>target.values)[i] = data_size + spans[i]
        target.ends[i] = data_size + spans[feature.size + i]
        outside |= spans[feature.size + i] > 0
    return outside
