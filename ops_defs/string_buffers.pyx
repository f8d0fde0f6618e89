"""Moves strings between Python objects and one buffer with spans."""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_AS_STRING
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ops_defs.machine cimport Released, copy_bytes, prefetch, regain_gil, release_gil_for

cdef extern from "Python.h":
    int PyByteArray_Resize(object buffer, Py_ssize_t size) except -1

cdef enum:
    LOOKAHEAD = 24  # objects fetched ahead of the one being copied
    SHORT = 16  # the longest string that may be given again
    LONG = 256  # from this mean length on, text that several spans share counts once
    MOST_REPEATS = 4
    RECENT_BITS = 7
    RECENT = 1 << RECENT_BITS

cdef struct Recent:
    uint64_t head  # its bytes, padded with zeros
    uint64_t tail
    int64_t length  # plus one; 0 if there is none yet
    PyObject* item

cdef uint64_t SPREAD = 0x9E3779B97F4A7C15ULL
# The bytes from `SHORT - n` on are a mask for a string of `n` bytes.
cdef uint8_t MASKS[2 * SHORT]
memset(MASKS, 0xFF, SHORT)
cdef object empty = np.empty, OBJECT = np.dtype(object)


cdef int64_t total_length(
    Py_ssize_t size, const int64_t[::1] starts, const int64_t[::1] ends
) except -1:
    """The sum of the spans' lengths, once each is known to lie within `size` bytes."""
    cdef int64_t total = 0
    cdef Py_ssize_t i
    if starts.shape[0] != ends.shape[0]:
        raise ValueError("there must be one end for each start")
    for i in range(starts.shape[0]):
        if not 0 <= starts[i] <= ends[i] <= size:
            raise ValueError("a span lies outside its buffer")
        total += ends[i] - starts[i]
    return total


cpdef int64_t byte_count(const int64_t[::1] starts, const int64_t[::1] ends) noexcept:
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(min(starts.shape[0], ends.shape[0])):
        total += ends[i] - starts[i]
    return total


def bytes_held(const int64_t[::1] starts, const int64_t[::1] ends):
    cdef Py_ssize_t i, count = min(starts.shape[0], ends.shape[0])
    cdef int64_t total = byte_count(starts, ends), first = INT64_MAX, last = 0
    if total > LONG * count:
        for i in range(count):
            first, last = min(first, starts[i]), max(last, ends[i])
        total = max(total // MOST_REPEATS, min(total, last - first))
    return total + 16 * count


cdef int append_items(PyObject** items, int64_t[::1] offsets, bytearray buffer) except -1:
    """Visits each object once, since most are cache misses. No Python code runs meanwhile."""
    cdef Py_ssize_t i, length, count = offsets.shape[0] - 1, at = 0, room = 16 * count
    PyByteArray_Resize(buffer, room)
    cdef uint8_t* target = <uint8_t*>PyByteArray_AS_STRING(buffer)
    offsets[0] = 0
    for i in range(count):
        if i + LOOKAHEAD < count:
            prefetch(<char*>items[i + LOOKAHEAD] + 8)
            prefetch(<char*>items[i + LOOKAHEAD] + 47)
        if items[i] == NULL or not isinstance(<object>items[i], bytes):
            found = None if items[i] == NULL else <object>items[i]
            raise TypeError(f"expected bytes, found {type(found).__name__}")
        length = PyBytes_GET_SIZE(<object>items[i])
        if length > room - at:
            room = size_of_rest(items + i, count - i) + at
            PyByteArray_Resize(buffer, room)
            target = <uint8_t*>PyByteArray_AS_STRING(buffer)
        copy_bytes(target + at, <uint8_t*>PyBytes_AS_STRING(<object>items[i]), length)
        at += length
        offsets[i + 1] = at
    return PyByteArray_Resize(buffer, at)


cdef Py_ssize_t size_of_rest(PyObject** items, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i, size = 0
    for i in range(count):
        if items[i] != NULL and isinstance(<object>items[i], bytes):
            size += PyBytes_GET_SIZE(<object>items[i])
    return size


def pack(items):
    cdef Py_buffer view
    cdef bytearray buffer = bytearray()
    if not isinstance(items, list):
        items = np.asarray(items, object).ravel()
    offsets = np.empty(len(items) + 1, np.int64)
    cdef int64_t[::1] at = offsets
    if isinstance(items, list):
        if len(items) + 1 != at.shape[0]:
            raise ValueError("the list changed while it was packed")
        append_items(PySequence_Fast_ITEMS(items), at, buffer)
    else:
        PyObject_GetBuffer(items, &view, PyBUF_C_CONTIGUOUS)
        try:
            append_items(<PyObject**>view.buf, at, buffer)
        finally:
            PyBuffer_Release(&view)
    return np.frombuffer(buffer, np.uint8), offsets


cdef inline object new_bytes(const uint8_t* text, int64_t length):
    if length < 2:  # the interpreter keeps one object for each of these
        return PyBytes_FromStringAndSize(<const char*>text, length)
    item = PyBytes_FromStringAndSize(NULL, length)
    copy_bytes(<uint8_t*>PyBytes_AS_STRING(item), text, length)
    return item


@cython.final
cdef class Unpacker:
    """Makes the objects for spans. A short string that it has just made is given again.

    Columns of categories repeat a few values, and finding one costs less than making and freeing it.
    """

    cdef const uint8_t[::1] data
    cdef const int64_t[::1] starts, ends
    cdef Recent recent[RECENT]
    cdef int64_t credit  # falls with each string that was not recent; at 0 none is looked for

    def __cinit__(
        self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends
    ):
        total_length(data.shape[0], starts, ends)
        self.data, self.starts, self.ends, self.credit = data, starts, ends, RECENT

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(RECENT):
            Py_XDECREF(self.recent[i].item)

    cdef inline object recent_or_new(self, const uint8_t* text, int64_t length):
        """There must be `SHORT` bytes to read at `text`."""
        cdef uint64_t words[2]
        cdef uint64_t masks[2]
        memcpy(words, text, SHORT)
        memcpy(masks, &MASKS[SHORT - length], SHORT)
        cdef uint64_t head = words[0] & masks[0], tail = words[1] & masks[1]
        cdef Recent* recent = &self.recent[(head + tail * SPREAD) * SPREAD >> 64 - RECENT_BITS]
        if recent.head == head and recent.tail == tail and recent.length == length + 1:
            self.credit += 1
            return <object>recent.item
        item = new_bytes(text, length)
        Py_INCREF(item)
        Py_XDECREF(recent.item)
        recent[0] = Recent(head, tail, length + 1, <PyObject*>item)
        self.credit -= 1
        return item

    def between(self, Py_ssize_t first, Py_ssize_t stop):
        if not 0 <= first <= stop <= self.starts.shape[0]:
            raise ValueError("the range lies outside the spans")
        items = empty(stop - first, OBJECT)
        cdef Py_buffer view
        PyObject_GetBuffer(items, &view, PyBUF_C_CONTIGUOUS)
        cdef PyObject** slots = <PyObject**>view.buf
        PyBuffer_Release(&view)  # `items` keeps the memory alive
        cdef Py_ssize_t i, size = self.data.shape[0]
        cdef const uint8_t* base = &self.data[0] if size else <const uint8_t*>b""
        cdef int64_t start, length
        for i in range(first, stop):
            if i + LOOKAHEAD < stop:
                prefetch(base + self.starts[i + LOOKAHEAD])
            start, length = self.starts[i], self.ends[i] - self.starts[i]
            if self.credit and length <= SHORT and start + SHORT <= size:
                item = self.recent_or_new(base + start, length)
            else:
                item = new_bytes(base + start, length)
            Py_INCREF(item)
            Py_XDECREF(slots[i - first])
            slots[i - first] = <PyObject*>item
        return items


def unpack(data, starts, ends):
    return Unpacker(data, starts, ends).between(0, len(starts))


def unpack_distinct(
    const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, dict by_start
):
    """Its objects are filled while other threads run."""
    total_length(data.shape[0], starts, ends)
    cdef Py_ssize_t i, length, total = 0
    cdef list items = []
    cdef size_t[::1] targets = np.empty(starts.shape[0], np.uintp)
    for i in range(starts.shape[0]):
        length, targets[i] = ends[i] - starts[i], 0
        if length < 2:
            item = new_bytes(&data[0] + starts[i], length)
        elif (item := by_start.get(starts[i])) is None or len(item) != length:
            item = by_start[starts[i]] = PyBytes_FromStringAndSize(NULL, length)
            targets[i], total = <size_t>PyBytes_AS_STRING(item), total + length
        items.append(item)
    cdef Released thread = release_gil_for(total // 8)
    for i in range(starts.shape[0]):
        if targets[i]:
            memcpy(<char*>targets[i], &data[starts[i]], ends[i] - starts[i])
    regain_gil(thread)
    return np.fromiter(items, OBJECT, len(items))


def copy_spans(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    uint8_t[::1] target,
):
    if total_length(data.shape[0], starts, ends) != target.shape[0]:
        raise ValueError("the target must be as long as all the spans together")
    cdef int64_t at = 0, length
    cdef Py_ssize_t i
    cdef Released thread = release_gil_for(starts.shape[0] + target.shape[0] // 16)
    for i in range(starts.shape[0]):
        length = ends[i] - starts[i]
        if length:
            copy_bytes(&target[at], &data[starts[i]], length)
        at += length
    regain_gil(thread)
