"""Reads the Feature and FeatureList messages whose length varies from record to record."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from executor.native.example_wire cimport (
    BYTES_LIST, FLOAT_LIST, INT64_LIST,
    Slice, Target, diagnose, read_feature, read_strings,
)
from executor.native.span_bounds cimport address_of, check_spans
from ops_defs.machine cimport Released, regain_gil, release_gil_for


def read_values(
    const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, int kind
):
    cdef int64_t steps = check_spans(data.shape[0], starts, ends)
    steps = 8 * starts.shape[0] + (0 if kind == BYTES_LIST else steps)
    cdef Released thread
    if not BYTES_LIST <= kind <= INT64_LIST:
        raise ValueError("the kind must be a field of Feature")
    row_splits = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int64_t[::1] splits = row_splits
    cdef const uint8_t* base = address_of(data)
    cdef Target target = Target(NULL, NULL, base)
    cdef Slice feature
    cdef int64_t count = 0
    cdef Py_ssize_t i = 0
    thread = release_gil_for(steps)
    for i in range(starts.shape[0]):
        feature = Slice(base + starts[i], base + ends[i])
        count = read_feature(feature, kind, target, 0)
        if count < 0:
            break
        splits[i + 1] = splits[i] + count
    regain_gil(thread)
    if count < 0:
        return np.empty(0), row_splits, (i, *diagnose(feature, kind))

    cdef int64_t total = splits[starts.shape[0]]
    values = np.empty(
        2 * total if kind == BYTES_LIST else total, np.float32 if kind == FLOAT_LIST else np.int64
    )
    cdef uint8_t* first = <uint8_t*>address_of(values.view(np.uint8))
    cdef Py_ssize_t width = values.itemsize
    thread = release_gil_for(steps)
    for i in range(starts.shape[0]):
        target.values = first + splits[i] * width
        if kind == BYTES_LIST:
            target.ends = <int64_t*>target.values + total
        feature = Slice(base + starts[i], base + ends[i])
        read_feature(feature, kind, target, splits[i + 1] - splits[i])
    regain_gil(thread)
    return values, row_splits, None


def find_steps(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
    # A FeatureList is laid out as a BytesList is, with a Feature in place of each string.
    cdef int64_t steps = check_spans(data.shape[0], starts, ends)
    steps = 8 * starts.shape[0] + steps // 16
    cdef Released thread
    row_splits = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int64_t[::1] splits = row_splits
    cdef const uint8_t* base = address_of(data)
    cdef Target target = Target(NULL, NULL, base)
    cdef int64_t count = 0
    cdef Py_ssize_t i = 0
    thread = release_gil_for(steps)
    for i in range(starts.shape[0]):
        count = read_strings(Slice(base + starts[i], base + ends[i]), target, 0)
        if count < 0:
            break
        splits[i + 1] = splits[i] + count
    regain_gil(thread)
    if count < 0:
        return np.empty((2, 0), np.int64), row_splits, i

    cdef int64_t total = splits[starts.shape[0]]
    spans = np.empty(2 * total, np.int64)
    cdef int64_t* first = <int64_t*>address_of(spans.view(np.uint8))
    thread = release_gil_for(steps)
    for i in range(starts.shape[0]):
        target = Target(first + splits[i], first + total + splits[i], base)
        read_strings(Slice(base + starts[i], base + ends[i]), target, splits[i + 1] - splits[i])
    regain_gil(thread)
    return spans.reshape(2, total), row_splits, -1


def gather_strings(
    const uint8_t[::1] data,
    const uint8_t[::1] extra,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
):
    cdef Py_ssize_t size = data.shape[0], i
    text = np.empty(check_spans(size + extra.shape[0], starts, ends), np.uint8)
    for i in range(starts.shape[0]):
        if starts[i] < size < ends[i]:
            raise ValueError("a span lies in both buffers")
    offsets = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int64_t[::1] at = offsets
    cdef uint8_t* target = <uint8_t*>address_of(text)
    cdef const uint8_t* first = address_of(data)
    cdef const uint8_t* second = address_of(extra)
    cdef const uint8_t* source
    cdef Released thread
    thread = release_gil_for(starts.shape[0] + len(text) // 16)
    for i in range(starts.shape[0]):
        source = first + starts[i] if starts[i] < size else second + (starts[i] - size)
        memcpy(target + at[i], source, ends[i] - starts[i])
        at[i + 1] = at[i] + ends[i] - starts[i]
    regain_gil(thread)
    return text, offsets
