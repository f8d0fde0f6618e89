"""Which old pixels make each new pixel along an axis, by TensorFlow's float32 arithmetic."""

import numpy as np

from libc.float cimport FLT_MIN
from libc.math cimport ceilf, exp, fabsf, floorf, lrintf, sinf
from libc.stdint cimport int32_t

cdef extern from "vector_loops.h":
    pass

# Typed, since a literal would turn a float's arithmetic into a double's.
cdef float HALF = 0.5, ONE = 1, TWO = 2, PI = 3.14159265359
cdef int CUBIC_STEPS = 1024  # the places between two pixels for which a cubic has weights

cdef enum:
    LANCZOS1, LANCZOS3, LANCZOS5, GAUSSIAN, BOX, TRIANGLE, KEYS, MITCHELL

FILTERS = (
    b"lanczos1", b"lanczos3", b"lanczos5", b"gaussian", b"box", b"triangle", b"keyscubic",
    b"mitchellcubic",
)
cdef float[8] RADII = [1, 3, 5, 1.5, 1, 1, 2, 2]
# A cubic's coefficients from the highest power down, within a pixel of the centre and beyond.
cdef float[4][4] CUBICS = [
    [1.5, -2.5, 0, 1],
    [-0.5, 2.5, -4, 2],
    [7.0 / 6, -2, 0, 8.0 / 9],
    [-7.0 / 18, 2, -10.0 / 3, 16.0 / 9],
]


cdef tuple no_taps(Py_ssize_t new, Py_ssize_t count, int32_t old):
    places = np.empty((new, count), np.int32)
    places.fill(old)
    return places, np.zeros((new, count), np.float32)


cdef inline int32_t within(double place, int32_t old) noexcept:
    return old - 1 if place >= old else <int32_t>place if place > 0 else 0


cdef void normalise(float* weights, Py_ssize_t count) noexcept:
    cdef float total = 0
    cdef Py_ssize_t tap
    for tap in range(count):
        total += weights[tap]
    total = ONE / total if fabsf(total) >= 1000 * FLT_MIN else 0
    for tap in range(count):
        weights[tap] *= total


def linear(const float[::1] centres, int32_t old):
    taps = no_taps(centres.shape[0], 2, old)
    cdef int32_t[:, ::1] places = taps[0]
    cdef float[:, ::1] weights = taps[1]
    cdef Py_ssize_t x
    for x in range(centres.shape[0]):
        places[x, 0], places[x, 1] = within(floorf(centres[x]), old), within(ceilf(centres[x]), old)
        weights[x, 0] = centres[x] - floorf(centres[x])
    return taps


def cubic(const float[::1] centres, int32_t old, bint is_keys):
    taps = no_taps(centres.shape[0], 4, old)
    cdef int32_t[:, ::1] places = taps[0]
    cdef float[:, ::1] weights = taps[1]
    cdef double a = -0.5 if is_keys else -0.75, before, share, far
    cdef Py_ssize_t x, tap
    for x in range(centres.shape[0]):
        before = floorf(centres[x])
        share = lrintf((centres[x] - <float>before) * CUBIC_STEPS) / <double>CUBIC_STEPS
        for tap in range(4):
            places[x, tap] = within(before + tap - 1, old)
            far = abs(tap - 1 - share)
            if is_keys and places[x, tap] != before + tap - 1:
                continue
            if tap in (1, 2):
                weights[x, tap] = ((a + 2) * far - (a + 3)) * far * far + 1
            else:
                weights[x, tap] = ((a * far - 5 * a) * far + 8 * a) * far - 4 * a
        if is_keys:
            normalise(&weights[x, 0], 4)
    return taps


def area(Py_ssize_t new, int32_t old, float step):
    cdef Py_ssize_t x, tap, first, count = 1
    cdef float start, end, left, right
    for x in range(new):
        count = max(count, <Py_ssize_t>(<double>ceilf((x + 1) * step) - floorf(x * step)))
    taps = no_taps(new, count, old)
    cdef int32_t[:, ::1] places = taps[0]
    cdef float[:, ::1] weights = taps[1]
    for x in range(new):
        start, end = x * step, (x + 1) * step
        first = <Py_ssize_t>floorf(start)
        for tap in range(min(<Py_ssize_t>ceilf(end) - first, count)):
            places[x, tap] = within(first + tap, old)
            left, right = first + tap, first + tap + 1
            if left < start:
                weights[x, tap] = step if right > end else right - start
            else:
                weights[x, tap] = end - left if right > end else ONE
    return taps


def filtered(Py_ssize_t new, int32_t old, float scale, float translation, name, bint antialias):
    cdef int kind = FILTERS.index(name)
    cdef float step = ONE / scale, shift = -step * translation, centre
    cdef float stretch = step if antialias and step > 1 else ONE, reach = RADII[kind] * stretch
    cdef Py_ssize_t x, tap, first, used, count = <Py_ssize_t>min(2.0 * ceilf(reach) + 1, old)
    taps = no_taps(new, count, old)
    cdef int32_t[:, ::1] places = taps[0]
    cdef float[:, ::1] weights = taps[1]
    for x in range(new):
        centre = (x + HALF) * step + shift
        if not 0 <= centre <= old:
            continue
        first = within(ceilf(centre - reach - HALF), old)
        used = min(within(floorf(centre + reach - HALF), old) + 1 - first, count)
        for tap in range(used):
            places[x, tap] = first + tap
            weights[x, tap] = weight_at(kind, (first + tap + HALF - centre) * (ONE / stretch))
        normalise(&weights[x, 0], used)
    return taps


cdef float weight_at(int kind, float offset) noexcept:
    cdef float x = fabsf(offset), radius = RADII[kind]
    cdef float* powers
    if x >= radius:
        return 0
    if kind == GAUSSIAN:
        return exp(-TWO * (x * x))
    if kind == BOX:
        return ONE if x < HALF else HALF if x == HALF else 0
    if kind == TRIANGLE:
        return ONE - x
    if kind >= KEYS:
        powers = CUBICS[2 * (kind - KEYS) + (x >= 1)]
        return ((powers[0] * x + powers[1]) * x + powers[2]) * x + powers[3]
    if x <= 1e-3:
        return 1
    return radius * sinf(PI * x) * sinf(PI * x / radius) / (PI * PI * x * x)
