"""The check that a loop over rows makes first."""

from libc.stdint cimport int64_t


cdef inline int check_rows(const int64_t[::1] splits, Py_ssize_t count) except -1:
    """That row splits divide `count` values."""
    cdef Py_ssize_t row, rows = splits.shape[0] - 1
    if rows < 0 or splits[0] != 0 or splits[rows] != count:
        raise ValueError("row splits must run from 0 to the number of values")
    for row in range(rows):
        if splits[row] > splits[row + 1]:
            raise ValueError("row splits must not decrease")
    return 0
