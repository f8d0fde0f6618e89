"""Copies and chooses entries where numpy is slow: along a short last axis, such as of pixels."""

import numpy as np

from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "strided.h" nogil:
    ctypedef struct Axis:
        Py_ssize_t count, target_step, source_step
    void copy_strided(char* target, const char* source, Axis* axes, int rank, Py_ssize_t size)
    void choose_line(char*, const uint8_t*, const char*, bint, const char*, bint, Py_ssize_t, size_t)

cdef enum:
    MAX_RANK = 64


cdef as_bits(array):
    """The buffer protocol has no name for some dtypes, such as bfloat16."""
    return array.view((np.void, array.itemsize))


def copy_rows(source, target):
    if source.shape != target.shape or source.dtype != target.dtype or source.dtype.hasobject:
        raise ValueError("wanted arrays of numbers with one shape and dtype")
    if not source.size:
        return
    cdef Py_buffer reading, writing
    cdef Axis axes[MAX_RANK + 1]
    cdef Py_ssize_t size = source.itemsize
    cdef int i
    cdef Released thread
    PyObject_GetBuffer(as_bits(source), &reading, PyBUF_STRIDES)
    try:
        PyObject_GetBuffer(as_bits(target), &writing, PyBUF_STRIDES | PyBUF_WRITABLE)
        for i in range(writing.ndim):
            axes[i + 1] = Axis(writing.shape[i], writing.strides[i], reading.strides[i])
        thread = release_gil_for(writing.len)
        copy_strided(<char*>writing.buf, <const char*>reading.buf, axes, writing.ndim, size)
        regain_gil(thread)
        PyBuffer_Release(&writing)
    finally:
        PyBuffer_Release(&reading)


def choose(flags, ifs, elses):
    cdef Py_ssize_t count = flags.size, size = ifs.itemsize
    if ifs.dtype != elses.dtype or ifs.dtype.hasobject or size not in (1, 2, 4, 8):
        raise ValueError("wanted numbers of one dtype and of up to 8 bytes")
    if flags.itemsize != 1 or not count or ifs.size not in (1, count) or elses.size not in (1, count):
        raise ValueError("wanted some flags, and on each side a value for each or one for all")
    result = np.empty(flags.shape, ifs.dtype)
    cdef const uint8_t[::1] tests = flags.ravel().view(np.uint8)
    cdef const uint8_t[::1] first = ifs.ravel().view(np.uint8), second = elses.ravel().view(np.uint8)
    cdef uint8_t[::1] out = result.ravel().view(np.uint8)
    cdef Released thread = release_gil_for(count * size)
    choose_line(
        <char*>&out[0], &tests[0], <const char*>&first[0], first.shape[0] > size,
        <const char*>&second[0], second.shape[0] > size, count, size,
    )
    regain_gil(thread)
    return result
