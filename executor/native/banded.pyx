"""Multiplies by a matrix that is mostly zeros, and leaves those out."""

import numpy as np

from libc.stdint cimport int64_t

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "banded.h" nogil:
    enum:
        LANES
    void banded_product(
        float*, const float*, int64_t count, int64_t inner, int64_t columns,
        const float* weights, const int64_t* bands,
    )


def product(const float[:, ::1] a, const float[:, ::1] b):
    cdef int64_t count = a.shape[0], inner = b.shape[0], columns = b.shape[1], at, column, used = 0
    cdef int64_t groups = (columns + LANES - 1) // LANES, group
    if a.shape[1] != inner or not count * inner * columns:
        raise ValueError("wanted matrices that have entries, and fit")
    cdef int64_t[:, ::1] bands = np.zeros((groups, 2), np.int64)
    cdef float[:, :, ::1] weights = np.zeros((groups, inner, LANES), np.float32)
    for at in range(inner):
        for column in range(columns):
            if b[at, column] != 0:
                group = column // LANES
                weights[group, at, column % LANES] = b[at, column]
                if not bands[group, 1]:
                    bands[group, 0] = bands[group, 1] = at
                used, bands[group, 1] = used + at + 1 - bands[group, 1], at + 1
        if 3 * used > groups * (at + 1) + 3 * groups * LANES:
            return None
    result = np.empty((count, columns), np.float32)
    cdef float[:, ::1] out = result
    cdef Released thread = release_gil_for(count * used)
    banded_product(&out[0, 0], &a[0, 0], count, inner, columns, &weights[0, 0, 0], &bands[0, 0])
    regain_gil(thread)
    return result
