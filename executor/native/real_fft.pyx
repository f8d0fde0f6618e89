"""The Fourier transform of many short rows of float32, such as a sound's, and its magnitudes."""

from functools import lru_cache

import numpy as np

from libc.stdint cimport uint8_t, uintptr_t
from libc.string cimport memcpy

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
    bint take_magnitudes(float* out, const float* pairs, Py_ssize_t count)

cdef enum:
    CACHE_LINE = 64
    AT_ONCE = 8  # rows that are padded, or whose magnitudes are taken, while they are in the cache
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


def transform(const float[:, ::1] rows, Py_ssize_t length, bint as_magnitudes=False):
    cdef Py_ssize_t count = rows.shape[0], given = rows.shape[1], group, first, row, few
    if not takes(length) or not count * given:
        raise ValueError(f"cannot transform {length} numbers of these rows")
    result = np.empty((count, length // 2 + 1 if as_magnitudes else length + 2), np.float32)
    cdef float[:, ::1] out = result
    cdef float[:, :, ::1] between = np.zeros((2, AT_ONCE, length + 2), np.float32)
    cdef const float[::1] roots = _roots_of_unity(length)
    cdef uint8_t[::1] room = np.empty((length + 2) * sizeof(Complex) + CACHE_LINE, np.uint8)
    cdef uint8_t* scratch = &room[CACHE_LINE - <uintptr_t>&room[0] % CACHE_LINE]
    cdef const float* source
    cdef float* target
    cdef bint is_sound = True, is_short = given < length
    cdef Py_ssize_t step = length + 2 if is_short else given
    cdef Released thread = release_gil_for(count * length)
    for group in range((count + AT_ONCE - 1) // AT_ONCE):
        first = group * AT_ONCE
        few = min(AT_ONCE, count - first)
        for row in range(few * is_short):
            memcpy(&between[0, row, 0], &rows[first + row, 0], given * sizeof(float))
        source = <const float*>&between[0, 0, 0] if is_short else &rows[first, 0]
        target = &between[1, 0, 0] if as_magnitudes else &out[first, 0]
        transform_rows(target, source, few, step, length, <const Root*>&roots[0], scratch)
        if as_magnitudes:
            is_sound &= take_magnitudes(&out[first, 0], target, few * out.shape[1])
    regain_gil(thread)
    return (result if is_sound else None) if as_magnitudes else result.view(np.complex64)


def magnitudes(const float[::1] pairs):
    result = np.empty(pairs.shape[0] // 2, np.float32)
    cdef float[::1] out = result
    cdef Released thread = release_gil_for(out.shape[0] // 4)
    cdef bint is_sound = not out.shape[0] or take_magnitudes(&out[0], &pairs[0], out.shape[0])
    regain_gil(thread)
    return result, is_sound
