"""Normal and gamma numbers and candidate classes, from runs of Philox samples."""

import numpy as np

from libc cimport math
from libc.stdint cimport int64_t, uint32_t, uint64_t

from executor.native.philox_rounds cimport encrypt
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef struct Stream:
    uint64_t key
    uint64_t low
    uint64_t high
    uint32_t block[4]
    int used

cdef struct Pair:
    double first
    double second


cdef inline Stream stream_at(
    uint64_t key, uint64_t low, uint64_t high, uint64_t skipped
) noexcept nogil:
    """The samples from `skipped` values of the counter further on."""
    cdef Stream stream
    stream.key, stream.low, stream.used = key, low + skipped, 4
    stream.high = high + (stream.low < low)
    stream.block = [0, 0, 0, 0]
    return stream


cdef inline uint32_t sample(Stream* stream) noexcept nogil:
    if stream.used == 4:
        encrypt(stream.key, stream.low, stream.high, stream.block)
        stream.low += 1
        stream.high += stream.low == 0
        stream.used = 0
    stream.used += 1
    return stream.block[stream.used - 1]


cdef inline float float_fraction(Stream* stream) noexcept nogil:
    return <float>(sample(stream) & 0x7FFFFFU) / <float>8388608.0


cdef inline double fraction(Stream* stream) noexcept nogil:
    cdef uint64_t high = sample(stream) & 0xFFFFFU
    return <double><int64_t>(high << 32 | sample(stream)) / 4503599627370496.0


cdef inline Pair normal_pair(Stream* stream, bint is_double) noexcept nogil:
    """The Box-Muller transform."""
    cdef double radius, angle
    cdef float short_radius, short_angle
    if is_double:
        radius = math.sqrt(-2 * math.log(math.fmax(fraction(stream), 1e-7)))
        angle = 2 * math.M_PI * fraction(stream)
        return Pair(math.sin(angle) * radius, math.cos(angle) * radius)
    short_radius = math.sqrtf(-2 * math.logf(math.fmaxf(float_fraction(stream), <float>1e-7)))
    short_angle = 2 * math.M_PI * float_fraction(stream)
    return Pair(math.sinf(short_angle) * short_radius, math.cosf(short_angle) * short_radius)


cdef Py_ssize_t run_count(keys, lows, highs) except -1:
    if not len(keys) == len(lows) == len(highs):
        raise ValueError("each run needs a key and a counter")
    return len(keys)


cdef int64_t total_of(const int64_t[::1] counts, Py_ssize_t runs) except -1:
    cdef int64_t run, total = 0
    if counts.shape[0] != runs:
        raise ValueError("each run needs a count")
    for run in range(runs):
        if counts[run] < 0:
            raise ValueError("a count cannot be negative")
        if counts[run] >> 56 or total >> 56:
            raise MemoryError("too many samples")
        total += counts[run]
    return total


def normal(keys, lows, highs, const int64_t[::1] counts, bint is_double, bint is_truncated):
    cdef Py_ssize_t runs = run_count(keys, lows, highs), run
    cdef int64_t total = total_of(counts, runs), at = 0, made
    cdef const uint64_t[::1] key = keys, low = lows, high = highs
    result = np.empty(total, np.float64 if is_double else np.float32)
    cdef double[::1] doubles = result if is_double else None
    cdef float[::1] floats = None if is_double else result
    cdef int side, group = 2 if is_double else 4
    cdef Stream stream
    cdef Pair pair
    cdef double value
    cdef Released thread = release_gil_for(8 * total)
    for run in range(runs):
        stream, made = stream_at(key[run], low[run], high[run], 0), 0
        while made < counts[run]:
            pair = normal_pair(&stream, is_double)
            for side in range(2):
                value = pair.second if side else pair.first
                if made == counts[run] or is_truncated and math.fabs(value) >= 2:
                    continue
                if is_double:
                    doubles[at + made] = value
                else:
                    floats[at + made] = value
                made += 1
                if is_truncated and made % group == 0:  # each group has its own samples
                    stream = stream_at(key[run], low[run], high[run], 64 * made)
                    break
        at += made
    regain_gil(thread)
    return result


cdef inline double spare_or_new(Stream* stream, double* spare, bint is_normal) noexcept nogil:
    """Makes two numbers at a time, and gives the second first. `spare` is NaN once it is used."""
    cdef double value = spare[0]
    cdef Pair pair
    if not math.isnan(value):
        spare[0] = math.NAN
        return value
    if is_normal:
        pair = normal_pair(stream, True)
        spare[0] = pair.first
        return pair.second
    spare[0] = fraction(stream)
    return fraction(stream)


cdef double gamma_of(Stream stream, double alpha) noexcept nogil:
    """Marsaglia and Tsang's method."""
    cdef double spare_normal = math.NAN, spare = math.NAN, x, cube, u
    if alpha == 1:
        return -math.log1p(-spare_or_new(&stream, &spare, False))
    cdef double d = alpha + (2.0 / 3 if alpha < 1 else -1.0 / 3), c = 1.0 / 3 / math.sqrt(d)
    while True:
        x = spare_or_new(&stream, &spare_normal, True)
        cube = 1 + c * x
        if cube <= 0:
            continue
        cube = cube * cube * cube
        u = spare_or_new(&stream, &spare, False)
        if u < 1 - 0.0331 * (x * x) * (x * x):
            break
        if math.log(u) < 0.5 * x * x + d * (1 - cube + math.log(cube)):
            break
    if alpha < 1:
        return d * cube * math.pow(spare_or_new(&stream, &spare, False), 1 / alpha)
    return d * cube


def gamma(keys, lows, highs, const int64_t[::1] counts, const double[:, ::1] alphas):
    cdef Py_ssize_t runs = run_count(keys, lows, highs), run, width = alphas.shape[1], column
    cdef int64_t total = total_of(counts, runs), at = 0, rows, row
    cdef const uint64_t[::1] key = keys, low = lows, high = highs
    if alphas.shape[0] != runs:
        raise ValueError("each run needs its alphas")
    result = np.zeros(total)
    cdef double[::1] numbers = result
    cdef Stream stream
    cdef Released thread = release_gil_for(32 * total)
    for run in range(runs):
        rows = counts[run] // width if width else 0
        for column in range(width):
            for row in range(rows):
                stream = stream_at(key[run], low[run], high[run], 256 * (column * rows + row))
                numbers[at + row * width + column] = gamma_of(stream, alphas[run, column])
        at += counts[run]
    regain_gil(thread)
    return result


cdef inline int64_t uniform_class(Stream* stream, uint64_t limit) noexcept nogil:
    """Draws again after the few lowest words, which would favour some classes."""
    cdef uint64_t word, lowest = (~<uint64_t>0) % limit + 1 if limit & (limit - 1) else 0
    while True:
        word = sample(stream)
        word |= <uint64_t>sample(stream) << 32
        if word >= lowest:
            return word % limit


cdef inline bint is_added(int64_t* slots, int bits, int64_t value) noexcept nogil:
    """Puts a class into a hash set, whose free slots hold -1, unless it is there."""
    cdef uint64_t at = <uint64_t>value * 0x9E3779B97F4A7C15ULL >> (64 - bits)
    while slots[at] >= 0:
        if slots[at] == value:
            return False
        at = (at + 1) & ((<uint64_t>1 << bits) - 1)
    slots[at] = value
    return True


def candidates(keys, lows, highs, int64_t count, int64_t limit, bint is_log, bint unique):
    cdef Py_ssize_t runs = run_count(keys, lows, highs), run
    cdef const uint64_t[::1] key = keys, low = lows, high = highs
    if limit < 1 or count < 1 or unique and count > limit:
        raise ValueError(f"cannot draw {count} of {limit} classes")
    result, tried = np.empty((runs, count), np.int64), np.zeros(runs, np.int64)
    bit_count = (<object>count).bit_length() + 1 if unique else 0
    cdef int64_t[::1] slots = np.empty(1 << bit_count, np.int64), tries = tried
    cdef int64_t[:, ::1] chosen = result
    cdef int bits = bit_count
    cdef int64_t i, made, value
    cdef double span = math.log1p(limit)
    cdef Stream stream
    cdef Released thread = release_gil_for(8 * runs * count)
    for run in range(runs):
        stream, made = stream_at(key[run], low[run], high[run], 0), 0
        for i in range(slots.shape[0]):
            slots[i] = -1
        while made < count:
            if is_log:
                value = (<uint64_t>math.exp(fraction(&stream) * span) - 1) % <uint64_t>limit
            else:
                value = uniform_class(&stream, limit)
            tries[run] += 1
            if not unique or is_added(&slots[0], bits, value):
                chosen[run, made] = value
                made += 1
    regain_gil(thread)
    return result, tried


def expected_counts(
    const int64_t[::1] classes, const int64_t[::1] tries, int64_t count, int64_t limit, bint is_log
):
    cdef Py_ssize_t i, size = classes.shape[0]
    if tries.shape[0] != size:
        raise ValueError("each class needs its number of tries")
    result = np.empty(size, np.float32)
    cdef float[::1] expected = result
    cdef double span = math.log1p(limit)
    cdef float odds = 1.0 / limit
    cdef Released thread = release_gil_for(8 * size)
    for i in range(size):
        if is_log:
            odds = math.log((classes[i] + 2.0) / (classes[i] + 1.0)) / span
        if tries[i] == count:
            expected[i] = odds * <float>count
        else:
            expected[i] = -math.expm1f(<float>tries[i] * math.log1pf(-odds))
    regain_gil(thread)
    return result
