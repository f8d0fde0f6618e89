"""Resizes images one axis at a time. Only the few rows in use are ever held as floats."""

import numpy as np

from libc.stdint cimport int32_t
from libc.stdlib cimport calloc, free

from executor.native.image_views cimport Images, numbers_of, row_of
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "image_resample.h" nogil:
    void load_row(float* out, const char* row, const Images* images)
    void weigh_rows(float*, float**, const float*, Py_ssize_t taps, Py_ssize_t size, float scale)
    void blend_rows(float*, const float*, const float*, float share, Py_ssize_t size)
    void mix_columns(
        float*, const float*, const int32_t*, const float*, Py_ssize_t, Py_ssize_t, Py_ssize_t, bint
    )

cdef enum:
    _ROWS_FIRST
    _COLUMNS_FIRST
    _BLENDED

ROWS_FIRST, COLUMNS_FIRST, BLENDED = _ROWS_FIRST, _COLUMNS_FIRST, _BLENDED


cdef struct Taps:
    const int32_t* places
    const float* weights
    Py_ssize_t size, count


cdef Taps checked(
    const int32_t[:, ::1] places, const float[:, ::1] weights, Py_ssize_t limit, int order
) except *:
    cdef Taps taps
    cdef Py_ssize_t i
    taps.size, taps.count = places.shape[0], places.shape[1]
    if weights.shape[0] != taps.size or weights.shape[1] != taps.count or not taps.size:
        raise ValueError("there must be a weight for each place")
    if not taps.count or (order == _BLENDED and taps.count != 2):
        raise ValueError(f"a pixel cannot be made of {taps.count} others")
    taps.places, taps.weights = &places[0, 0], &weights[0, 0]
    for i in range(taps.size * taps.count):
        if not 0 <= taps.places[i] <= limit - (order == _BLENDED):
            raise ValueError(f"place {taps.places[i]} is outside an axis of {limit}")
    return taps


cdef struct Work:
    Images images
    Taps down, across
    int order
    float scale
    Py_ssize_t room  # floats for a row: it ends in a pixel of zeros, and a spare float
    float* line
    float* kept  # a row for each tap, where old row `y` has the place `y % taps`
    Py_ssize_t* kept_rows
    float** rows


def resample(images, down, across, int order, float scale=1):
    cdef Work work
    work.images, work.order, work.scale = numbers_of(images), order, scale
    work.down = checked(down[0], down[1], work.images.height, order)
    work.across = checked(across[0], across[1], work.images.width, order)
    cdef Py_ssize_t channels = work.images.channels, taps = work.down.count, image
    result = np.empty((work.images.count, work.down.size, work.across.size, channels), np.float32)
    if not result.size:
        return result
    cdef float[:, :, :, ::1] out = result
    cdef Released thread
    work.room = (max(work.images.width, work.across.size) + 1) * channels + 1
    work.line = <float*>calloc(work.room * (taps + 1), sizeof(float))
    work.kept_rows = <Py_ssize_t*>calloc(taps, sizeof(Py_ssize_t))
    work.rows = <float**>calloc(taps, sizeof(float*))
    try:
        if work.line == NULL or work.kept_rows == NULL or work.rows == NULL:
            raise MemoryError("the rows of a resize")
        work.kept = work.line + work.room
        thread = release_gil_for(result.size + images.size)
        for image in range(work.images.count):
            resample_image(&work, image, &out[image, 0, 0, 0])
        regain_gil(thread)
    finally:
        free(work.line)
        free(work.kept_rows)
        free(work.rows)
    return result


cdef void resample_image(Work* work, Py_ssize_t image, float* out) noexcept nogil:
    cdef Py_ssize_t taps = work.down.count, y, tap, used
    cdef Py_ssize_t old_size = work.images.width * work.images.channels
    cdef Py_ssize_t size = work.across.size * work.images.channels
    cdef const float* weights
    for tap in range(taps):
        work.kept_rows[tap] = -1
    for y in range(work.down.size):
        weights, used = work.down.weights + y * taps, 0
        while used < taps and work.down.places[y * taps + used] < work.images.height:
            work.rows[used] = kept_row(work, image, work.down.places[y * taps + used])
            used += 1
        if work.order == _BLENDED:
            blend_rows(out, work.rows[0], work.rows[1], weights[0], size)
        elif work.order == _COLUMNS_FIRST:
            weigh_rows(out, work.rows, weights, used, size, work.scale)
        else:
            weigh_rows(work.line, work.rows, weights, used, old_size, work.scale)
            mix_line(work, out)
        out += size


cdef inline float* kept_row(Work* work, Py_ssize_t image, Py_ssize_t y) noexcept nogil:
    cdef Py_ssize_t place = y % work.down.count
    cdef float* row = work.kept + place * work.room
    if work.kept_rows[place] != y:
        work.kept_rows[place] = y
        if work.order == _ROWS_FIRST:
            load_row(row, row_of(&work.images, image, y), &work.images)
        else:
            load_row(work.line, row_of(&work.images, image, y), &work.images)
            mix_line(work, row)
    return row


cdef inline void mix_line(Work* work, float* out) noexcept nogil:
    cdef Taps* taps = &work.across
    cdef Py_ssize_t channels = work.images.channels
    cdef bint blends = work.order == _BLENDED
    mix_columns(out, work.line, taps.places, taps.weights, taps.count, taps.size, channels, blends)
