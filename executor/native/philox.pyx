"""Samples of the Philox generator, and the loops that pick elements with them."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t, uint64_t

from executor.native.philox_rounds cimport encrypt
from ops_defs.machine cimport Released, regain_gil, release_gil_for


def generate(uint64_t key, uint64_t low, uint64_t high, Py_ssize_t blocks):
    result = np.empty(4 * <object>blocks, np.uint32)
    cdef uint32_t[::1] samples = result
    cdef Py_ssize_t i
    cdef Released thread = release_gil_for(blocks)
    for i in range(blocks):
        encrypt(key, low, high, &samples[4 * i])
        low += 1
        high += low == 0
    regain_gil(thread)
    return result


def generate_runs(
    const uint64_t[::1] keys,
    const uint64_t[::1] lows,
    const uint64_t[::1] highs,
    const int64_t[::1] counts,
):
    cdef Py_ssize_t runs = counts.shape[0], run, i, at = 0
    if not keys.shape[0] == lows.shape[0] == highs.shape[0] == runs:
        raise ValueError("each run needs a key, a counter and a count")
    for run in range(runs):
        if counts[run] < 0:
            raise ValueError("a count cannot be negative")
        at += counts[run]
        if at < 0:
            raise MemoryError("too many samples")
    total, at = at, 0
    result = np.empty(total + 3, np.uint32)  # a run's last four samples may reach past its end
    cdef uint32_t[::1] samples = result
    cdef uint64_t low, high
    cdef Released thread = release_gil_for(samples.shape[0])
    for run in range(runs):
        low, high = lows[run], highs[run]
        for i in range(0, counts[run], 4):
            encrypt(keys[run], low, high, &samples[at + i])
            low += 1
            high += low == 0
        at += counts[run]
    regain_gil(thread)
    return result[:total]


cdef inline int64_t pick(uint32_t sample, int64_t choices) noexcept nogil:
    return sample if choices >> 32 else sample % <uint32_t>choices


cdef int check_picks(Py_ssize_t picks, Py_ssize_t positions) except -1:
    if picks > positions:
        raise ValueError(f"cannot pick {picks} of {positions} positions")
    return 0


def pick_to_front(int64_t[::1] positions, const uint32_t[::1] samples, int64_t window):
    check_picks(samples.shape[0], positions.shape[0])
    if window < 1:
        raise ValueError(f"the window must hold at least one position, not {window}")
    cdef int64_t i, chosen
    cdef Released thread = release_gil_for(samples.shape[0])
    for i in range(samples.shape[0]):
        chosen = i + pick(samples[i], min(window, positions.shape[0] - i))
        positions[i], positions[chosen] = positions[chosen], positions[i]
    regain_gil(thread)


def pick_to_back(int64_t[::1] positions, const uint32_t[::1] samples):
    check_picks(samples.shape[0], positions.shape[0])
    cdef int64_t i, chosen, last
    cdef Released thread = release_gil_for(samples.shape[0])
    for i in range(samples.shape[0]):
        last = positions.shape[0] - 1 - i
        chosen = pick(samples[i], last + 1)
        positions[last], positions[chosen] = positions[chosen], positions[last]
    regain_gil(thread)


def shuffle_runs(const int64_t[::1] splits, const uint32_t[::1] samples):
    cdef Py_ssize_t runs = splits.shape[0] - 1, run, i, chosen, at = 0
    if runs < 0 or splits[0] != 0:
        raise ValueError("the splits must start at 0")
    for run in range(runs):
        if splits[run + 1] < splits[run]:
            raise ValueError("the splits must not decrease")
        at += max(splits[run + 1] - splits[run] - 1, 0)
    check_picks(at, samples.shape[0])
    result = np.arange(splits[runs], dtype=np.int64)
    cdef int64_t[::1] positions = result
    cdef Released thread = release_gil_for(at)
    at = 0
    for run in range(runs):
        for i in range(splits[run], splits[run + 1] - 1):
            chosen = i + pick(samples[at], splits[run + 1] - i)
            positions[i], positions[chosen] = positions[chosen], positions[i]
            at += 1
    regain_gil(thread)
    return result
