"""Convolves each channel of float32 images with a filter of its own."""

import numpy as np

from libc.string cimport memset

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "vector_loops.h" nogil:
    """
    /* Adds each value times its weight. The weights repeat after `period` of them. */
    LOOP void add_products(float *__restrict out, const float *values, ptrdiff_t size,
                           const float *weights, ptrdiff_t period) {
        for (; size > 0; size -= period, out += period, values += period) {
            ptrdiff_t count = size < period ? size : period;
            for (ptrdiff_t i = 0; i < count; i++) out[i] += values[i] * weights[i];
        }
    }
    """
    void add_products(float*, const float*, Py_ssize_t size, const float*, Py_ssize_t period)


def filter_channels(const float[:, :, :, ::1] images, filters, size, before, dilations, row_stride):
    cdef Py_ssize_t channels = images.shape[3], height, width, top, left, down, across
    (height, width), (top, left), (down, across) = size, before, dilations
    if filters.ndim != 3 or filters.shape[2] != channels:
        raise ValueError("there must be a filter for each channel")
    result = np.empty((images.shape[0], height, width, channels), np.float32)
    if not result.size:
        return result
    # Repeated, the weights of a tap line up with a run of pixels.
    repeats = min(width, 8 * (64 // channels + 1))
    cdef const float[:, :, ::1] weights = (
        filters[:, :, None].repeat(repeats, 2).reshape(*filters.shape[:2], -1)
    )
    cdef float[:, :, :, ::1] out = result
    cdef Py_ssize_t stride = row_stride, image, y, i, j, row, shift, first, end
    cdef Released thread = release_gil_for(result.size * weights.shape[0] * weights.shape[1])
    for image in range(images.shape[0]):
        for y in range(height):
            memset(&out[image, y, 0, 0], 0, width * channels * sizeof(float))
            for i in range(weights.shape[0]):
                row = y * stride - top + i * down
                for j in range(weights.shape[1] if 0 <= row < images.shape[1] else 0):
                    shift = j * across - left
                    first, end = max(-shift, 0), min(images.shape[2] - shift, width)
                    if first < end:
                        add_products(
                            &out[image, y, first, 0],
                            &images[image, row, first + shift, 0],
                            (end - first) * channels,
                            &weights[i, j, 0],
                            weights.shape[2],
                        )
    regain_gil(thread)
    return result
