"""Changes the colours of float32 images, each by an amount of its own."""

import numpy as np

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "image_colors.h" nogil:
    void rgb_to_hsv(float* out, const float* pixels, Py_ssize_t count)
    void hsv_to_rgb(float* out, const float* pixels, Py_ssize_t count)
    void scale_saturation(float* out, const float* pixels, Py_ssize_t count, float factor)
    void turn_hue(float* out, const float* pixels, Py_ssize_t count, float delta)
    void scale_contrast(float*, const float*, Py_ssize_t count, Py_ssize_t channels, float factor)

cdef enum:
    _TO_HSV, _TO_RGB, _SATURATION, _HUE, _CONTRAST

TO_HSV, TO_RGB, SATURATION, HUE, CONTRAST = _TO_HSV, _TO_RGB, _SATURATION, _HUE, _CONTRAST


def recolor(int change, const float[:, :, ::1] images, const float[:] amounts):
    cdef Py_ssize_t count = images.shape[0], pixels = images.shape[1], channels = images.shape[2], i
    if amounts.shape[0] != count or (channels != 3 and change != _CONTRAST):
        raise ValueError("there must be an amount for each image, and three channels")
    result = np.empty((count, pixels, channels), np.float32)
    if not result.size:
        return result
    cdef float[:, :, ::1] out = result
    cdef const float* old
    cdef float* new
    cdef Released thread = release_gil_for(count * pixels * channels)
    for i in range(count):
        old, new = &images[i, 0, 0], &out[i, 0, 0]
        if change == _TO_HSV:
            rgb_to_hsv(new, old, pixels)
        elif change == _TO_RGB:
            hsv_to_rgb(new, old, pixels)
        elif change == _SATURATION:
            scale_saturation(new, old, pixels, amounts[i])
        elif change == _HUE:
            turn_hue(new, old, pixels, amounts[i])
        else:
            scale_contrast(new, old, pixels, channels, amounts[i])
    regain_gil(thread)
    return result
