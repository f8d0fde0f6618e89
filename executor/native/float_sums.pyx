"""The sums and means of float32 that a kernel shares with the interpreter."""

import numpy as np

from libc.stdint cimport int64_t

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "float_sums.h" nogil:
    void sum_floats(float*, const float*, int64_t outer, int64_t length, int64_t inner, double)


def along_middle(const float[:, :, ::1] values, double divisor):
    cdef int64_t outer = values.shape[0], length = values.shape[1], inner = values.shape[2]
    if not outer * length * inner:
        raise ValueError("wanted some values")
    result = np.empty((outer, inner), np.float32)
    cdef float[:, ::1] sums = result
    cdef Released thread = release_gil_for(outer * length * inner)
    sum_floats(&sums[0, 0], &values[0, 0, 0], outer, length, inner, divisor)
    regain_gil(thread)
    return result
