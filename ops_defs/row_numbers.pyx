"""Numbers the values of rows, which takes numpy several passes."""

import numpy as np

from libc.stdint cimport int64_t

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef enum:
    SHORT = 8  # so many are written for every row, which spares a branch that has no pattern


def counted(const int64_t[::1] firsts, const int64_t[::1] lengths, int64_t step):
    cdef int64_t row, i, first, at = 0, total = 0
    if firsts.shape[0] != lengths.shape[0]:
        raise ValueError("there must be one first number for each row")
    for row in range(lengths.shape[0]):
        if lengths[row] < 0:
            raise ValueError("a length cannot be negative")
        if lengths[row] > (<int64_t>1 << 59) - total:
            raise MemoryError("too many values")
        total += lengths[row]
    result = np.empty(total + SHORT, np.int64)
    cdef int64_t[::1] numbers = result
    cdef Released thread = release_gil_for(total // 4 + lengths.shape[0])
    for row in range(lengths.shape[0]):
        first = firsts[row]
        for i in range(SHORT):
            numbers[at + i] = first + i * step
        for i in range(SHORT, lengths[row]):
            numbers[at + i] = first + i * step
        at += lengths[row]
    regain_gil(thread)
    return result[:total]
