"""Counts the numbers of each row into that row's bins."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from executor.native.row_bounds cimport check_rows
from ops_defs.machine cimport Released, regain_gil, release_gil_for

ctypedef fused Number:
    int32_t
    int64_t

ctypedef fused Count:
    int32_t
    int64_t
    float
    double


def count_into(
    Count[:, ::1] bins, const Number[::1] values, const int64_t[::1] splits, bint is_binary
):
    check_rows(splits, values.shape[0])
    if splits.shape[0] != bins.shape[0] + 1:
        raise ValueError("there must be one row of bins for each row of values")
    cdef int64_t row, i, least = 0
    cdef Released thread = release_gil_for(values.shape[0])
    for row in range(bins.shape[0]):
        for i in range(splits[row], splits[row + 1]):
            if <uint64_t><int64_t>values[i] < <uint64_t>bins.shape[1]:
                bins[row, values[i]] = 1 if is_binary else bins[row, values[i]] + 1
            else:
                least = min(least, values[i])
    regain_gil(thread)
    return least
