"""How the loops over pixels see a batch of images, which may be a crop or a flip of another."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer

cdef extern from "image_loops.h":
    ctypedef struct Images:
        const char* data
        Py_ssize_t count, height, width, channels
        Py_ssize_t image_step, row_step, pixel_step, channel_step
        Py_ssize_t item_bytes


cdef inline Images view_of(array) except *:
    """The caller must keep the array alive."""
    cdef Py_buffer buffer
    cdef Images images
    if array.ndim != 4:
        raise ValueError(f"images must have rank 4, not {array.ndim}")
    PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO)
    images.data, images.item_bytes = <const char*>buffer.buf, buffer.itemsize
    images.count, images.height = buffer.shape[0], buffer.shape[1]
    images.width, images.channels = buffer.shape[2], buffer.shape[3]
    images.image_step, images.row_step = buffer.strides[0], buffer.strides[1]
    images.pixel_step, images.channel_step = buffer.strides[2], buffer.strides[3]
    PyBuffer_Release(&buffer)
    if images.channels == 1:
        images.channel_step = images.item_bytes
    return images


cdef inline Images numbers_of(array) except *:
    """A view for the loops that compute, which read uint8 and float32."""
    if array.dtype.char not in "Bf":
        raise ValueError(f"images must be uint8 or float32, not {array.dtype}")
    return view_of(array)


cdef inline const char* row_of(Images* images, Py_ssize_t image, Py_ssize_t y) noexcept nogil:
    return images.data + image * images.image_step + y * images.row_step
