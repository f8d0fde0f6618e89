"""Makes images whose pixels are each taken from some place of another."""

import numpy as np

from libc.math cimport truncf
from libc.stdint cimport int32_t

from executor.native.image_views cimport Images, numbers_of, row_of, view_of
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "image_warp.h" nogil:
    void project_row(float* xs, float* ys, const float* transform, float y, int32_t width)
    void round_places(int32_t* out, const float* places, Py_ssize_t count, int32_t size)
    void pick_pixels(
        char*, const char*, const Images*, const int32_t*, const int32_t*, Py_ssize_t, const char*
    )
    void blend_pixels(
        char*, const char*, const Images*, const float*, const float*, Py_ssize_t, const char*
    )

cdef enum:
    CONSTANT, NEAREST, REFLECT, WRAP

FILL_MODES = b"CONSTANT", b"NEAREST", b"REFLECT", b"WRAP"


cdef with_whole_pixels(images):
    """The images, copied if the channels of a pixel do not lie side by side."""
    is_whole = images.shape[3] == 1 or images.strides[3] == images.itemsize
    return images if is_whole else np.ascontiguousarray(images)


cdef int check_places(const int32_t[::1] places, Py_ssize_t size) except -1:
    cdef Py_ssize_t i
    for i in range(places.shape[0]):
        if not 0 <= places[i] < size:
            raise ValueError(f"place {places[i]} is outside an axis of {size}")
    return 0


def pick(images, const int32_t[::1] rows, const int32_t[::1] columns):
    images = with_whole_pixels(images)
    cdef Images old = view_of(images)
    check_places(rows, old.height)
    check_places(columns, old.width)
    result = np.empty((old.count, rows.shape[0], columns.shape[0], old.channels), images.dtype)
    cdef Images new = view_of(result)
    cdef Py_ssize_t image, y
    cdef const char* row
    cdef Released thread = release_gil_for(result.size)
    for image in range(new.count):
        for y in range(new.height):
            row = row_of(&old, image, rows[y])
            pick_pixels(<char*>row_of(&new, image, y), row, &old, &columns[0], NULL, new.width, NULL)
    regain_gil(thread)
    return result


def warp(images, fill_value, const float[:, ::1] transforms, size, fill_mode, bint blends):
    images = with_whole_pixels(images)
    cdef Images old = numbers_of(images) if blends else view_of(images)
    if transforms.shape[0] != old.count or transforms.shape[1] != 8:
        raise ValueError("there must be a transform of 8 numbers for each image")
    result = np.empty((old.count, *size, old.channels), images.dtype)
    if not result.size:
        return result
    fill = np.full((1, 1, 1, old.channels), fill_value, images.dtype)
    cdef Images new = view_of(result)
    cdef float[:, ::1] places = np.empty((2, new.width), np.float32)
    cdef int32_t[:, ::1] nearest = np.empty((2, new.width), np.int32)
    cdef float* xs = &places[0, 0]
    cdef float* ys = &places[1, 0]
    cdef int mode = FILL_MODES.index(fill_mode)
    cdef Py_ssize_t image, y
    cdef const char* source
    cdef const char* outside = view_of(fill).data
    cdef char* out
    cdef Released thread = release_gil_for(4 * result.size)
    for image in range(new.count):
        source = row_of(&old, image, 0)
        for y in range(new.height):
            out = <char*>row_of(&new, image, y)
            project_row(xs, ys, &transforms[image, 0], y, new.width)
            if mode != CONSTANT:
                fold(xs, new.width, old.width, mode)
                fold(ys, new.width, old.height, mode)
            if blends:
                blend_pixels(out, source, &old, xs, ys, new.width, outside)
            else:
                round_places(&nearest[0, 0], xs, new.width, old.width)
                round_places(&nearest[1, 0], ys, new.width, old.height)
                pick_pixels(out, source, &old, &nearest[0, 0], &nearest[1, 0], new.width, outside)
    regain_gil(thread)
    return result


cdef void fold(float* places, Py_ssize_t count, float size, int mode) noexcept nogil:
    """Brings the places that are outside an axis into it."""
    cdef float one = 1, last = size - one, period = size + size, place
    cdef Py_ssize_t i
    for i in range(count):
        place = places[i]
        if not (place < 0 or place > last):
            continue
        if size > 1 and mode == WRAP:
            place -= size * (truncf(place / last) - (place < 0))
        elif size > 1 and mode == REFLECT:
            place -= period * truncf(place / period)
            if places[i] < 0:
                place = place + period if place < -size else -place - one
            elif place >= size:
                place = period - place - one
        places[i] = last if place > last else place if place > 0 else 0
