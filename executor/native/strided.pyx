"""Copies and chooses entries where numpy is slow: along a short last axis, such as of pixels."""

import numpy as np

from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "strided.h" nogil:
    void copy_line(char*, Py_ssize_t, const char*, Py_ssize_t, Py_ssize_t count, size_t size)
    void choose_line(char*, const uint8_t*, const char*, bint, const char*, bint, Py_ssize_t, size_t)

cdef enum:
    MAX_RANK = 64
    SHORT = 4  # entries of an axis that is better made an outer loop
    RUN = 2048  # entries that stay in the cache while a short axis goes over them again


cdef struct Axis:
    Py_ssize_t count, target_step, source_step


cdef void copy_axes(
    char* target, const char* source, const Axis* axes, int rank, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i, run
    cdef Axis axis = axes[0]
    if rank == 1:
        copy_line(target, axis.target_step, source, axis.source_step, axis.count, size)
    elif rank == 2 and axes[1].count <= SHORT:
        while axis.count > 0:
            run = min(axis.count, RUN)
            for i in range(axes[1].count):
                copy_line(
                    target + i * axes[1].target_step, axis.target_step,
                    source + i * axes[1].source_step, axis.source_step, run, size,
                )
            target, source = target + run * axis.target_step, source + run * axis.source_step
            axis.count -= run
    else:
        for i in range(axis.count):
            copy_axes(
                target + i * axis.target_step, source + i * axis.source_step, axes + 1, rank - 1, size
            )


cdef int joined_axes(Axis* axes, const Py_buffer* target, const Py_buffer* source) noexcept:
    """Writes as few axes as reach the same entries, and gives their number."""
    cdef int rank = 0, i
    cdef Axis axis
    for i in range(target.ndim):
        axis = Axis(target.shape[i], target.strides[i], source.strides[i])
        if axis.count == 1:
            continue
        if (
            rank
            and axes[rank - 1].target_step == axis.count * axis.target_step
            and axes[rank - 1].source_step == axis.count * axis.source_step
        ):
            rank -= 1
            axis.count *= axes[rank].count
        axes[rank] = axis
        rank += 1
    return rank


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
    cdef int rank
    cdef Released thread
    PyObject_GetBuffer(as_bits(source), &reading, PyBUF_STRIDES)
    try:
        PyObject_GetBuffer(as_bits(target), &writing, PyBUF_STRIDES | PyBUF_WRITABLE)
        axes[0] = Axis(1, 0, 0)
        rank = joined_axes(axes + 1, &writing, &reading)
        if axes[rank].target_step == axes[rank].source_step == size:
            size *= axes[rank].count  # such a run moves as one entry
            rank -= 1
        thread = release_gil_for(writing.len)
        copy_axes(<char*>writing.buf, <const char*>reading.buf, axes, rank + 1, size)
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
