# distutils: extra_compile_args = -O3
"""Copies arrays whose last axis is short, such as flipped pixels, on which numpy is slow."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
)
from libc.string cimport memcpy


cdef inline void copy_plane(
    char* target, const char* source, Py_ssize_t rows, Py_ssize_t row_stride, Py_ssize_t width,
    Py_ssize_t stride, Py_ssize_t size,
) noexcept nogil:
    """It is inlined with constant sizes, which makes each `memcpy` one move."""
    cdef Py_ssize_t row, i
    for row in range(rows):
        for i in range(width):
            memcpy(target + (row * width + i) * size, source + row * row_stride + i * stride, size)


cdef void copy_axes(
    char* target, const char* source, const Py_buffer* view, int axis, Py_ssize_t nbytes
) noexcept nogil:
    cdef Py_ssize_t rows = view.shape[axis], row_stride = view.strides[axis], row
    cdef Py_ssize_t width = view.shape[view.ndim - 1], stride = view.strides[view.ndim - 1]
    if axis + 2 < view.ndim:
        nbytes //= rows
        for row in range(rows):
            copy_axes(target + row * nbytes, source + row * row_stride, view, axis + 1, nbytes)
    elif width == 3 and view.itemsize == 1:
        copy_plane(target, source, rows, row_stride, 3, stride, 1)
    elif width == 3 and view.itemsize == 4:
        copy_plane(target, source, rows, row_stride, 3, stride, 4)
    elif view.itemsize == 1:
        copy_plane(target, source, rows, row_stride, width, stride, 1)
    elif view.itemsize == 4:
        copy_plane(target, source, rows, row_stride, width, stride, 4)
    else:
        copy_plane(target, source, rows, row_stride, width, stride, view.itemsize)


def copy_rows(source, target):
    if source.shape != target.shape or source.dtype != target.dtype or source.dtype.hasobject:
        raise ValueError("wanted arrays of numbers with one shape and dtype")
    if source.ndim < 2 or not source.size:
        raise ValueError("wanted at least two axes, and some entries")
    cdef Py_buffer reading, writing
    PyObject_GetBuffer(source, &reading, PyBUF_STRIDES)
    try:
        PyObject_GetBuffer(target, &writing, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)
        with nogil:
            copy_axes(<char*>writing.buf, <const char*>reading.buf, &reading, 0, writing.len)
        PyBuffer_Release(&writing)
    finally:
        PyBuffer_Release(&reading)
