"""The Fourier transform of many short rows of float32, such as the frames of a sound."""

from functools import lru_cache

import numpy as np

from libc.stdint cimport uint8_t, uintptr_t

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "real_fft.h" nogil:
    ctypedef struct Complex:
        pass
    ctypedef struct Root:
        pass
    void transform_rows(
        float* out, const float* rows, Py_ssize_t count, Py_ssize_t step, Py_ssize_t length,
        const Root* roots, void* scratch
    )

cdef enum:
    CACHE_LINE = 64
    SHORTEST = 8  # a vector's lanes
    LONGEST = 8192  # beyond it, a row for each lane no longer fits the cache


cpdef bint takes(Py_ssize_t length):
    if length % 2 or not SHORTEST <= length <= LONGEST:
        return False
    cdef int prime
    for prime in (2, 3, 5):
        while length % prime == 0:
            length //= prime
    return length == 1


@lru_cache(maxsize=16)
def _roots_of_unity(length):
    return np.exp(-2j * np.pi / length * np.arange(length)).astype(np.complex64).view(np.float32)


def transform(const float[:, ::1] rows, Py_ssize_t length):
    cdef Py_ssize_t count = rows.shape[0], step = rows.strides[0] // <Py_ssize_t>sizeof(float)
    if not takes(length) or rows.shape[1] < length or not count:
        raise ValueError(f"cannot transform {length} numbers of these rows")
    result = np.empty((count, length + 2), np.float32)
    cdef float[:, ::1] out = result
    cdef const float[::1] roots = _roots_of_unity(length)
    cdef uint8_t[::1] room = np.empty((length + 2) * sizeof(Complex) + CACHE_LINE, np.uint8)
    cdef uint8_t* scratch = &room[CACHE_LINE - <uintptr_t>&room[0] % CACHE_LINE]
    cdef Released thread = release_gil_for(count * length)
    transform_rows(&out[0, 0], &rows[0, 0], count, step, length, <const Root*>&roots[0], scratch)
    regain_gil(thread)
    return result.view(np.complex64)
