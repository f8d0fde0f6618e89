"""Hashes strings, and crosses of hashes, into buckets with the functions that TensorFlow uses."""

import numpy as np

from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t

from executor.native.fingerprint cimport fingerprint, fold, load64, rotate_right
from executor.native.span_bounds cimport address_of, check_spans
from ops_defs.machine cimport Released, prefetch, regain_gil, release_gil_for

cdef extern from *:
    """
    /* `inverse` is the largest word over `count`. A product is several times quicker than `%`. */
    static inline uint64_t bucket_of(uint64_t hashed, uint64_t count, uint64_t inverse) {
    #ifdef __SIZEOF_INT128__
        uint64_t rest = hashed - (uint64_t)((unsigned __int128)hashed * inverse >> 64) * count;
        return rest >= count ? rest - count : rest;
    #else
        return hashed % count;
    #endif
    }
    """
    uint64_t bucket_of(uint64_t hashed, uint64_t count, uint64_t inverse) nogil

cdef enum:
    LOOKAHEAD = 16  # a column's strings lie far apart

cdef enum Function:
    FARM
    MURMUR
    SIP


cdef inline uint64_t load_tail(const uint8_t* text, int64_t length) noexcept nogil:
    """The bytes after the last whole word."""
    cdef uint64_t word = 0
    cdef int64_t i
    for i in range(length & 7):
        word |= <uint64_t>text[(length & ~7) + i] << 8 * i
    return word


cdef inline uint64_t murmur(const uint8_t* text, int64_t length) noexcept nogil:
    """MurmurHash64A, with TensorFlow's seed."""
    cdef uint64_t factor = 0xC6A4A7935BD1E995ULL
    cdef uint64_t state = 0xDECAFCAFFEULL ^ <uint64_t>length * factor
    cdef int64_t i
    for i in range(length >> 3):
        state = (state ^ fold(load64(text + 8 * i) * factor) * factor) * factor
    if length & 7:
        state = (state ^ load_tail(text, length)) * factor
    return fold(fold(state) * factor)


cdef inline void sip_two_rounds(uint64_t* v) noexcept nogil:
    for _ in range(2):
        v[0] += v[1]
        v[2] += v[3]
        v[1] = rotate_right(v[1], 64 - 13) ^ v[0]
        v[3] = rotate_right(v[3], 64 - 16) ^ v[2]
        v[0] = rotate_right(v[0], 32) + v[3]
        v[2] += v[1]
        v[1] = rotate_right(v[1], 64 - 17) ^ v[2]
        v[3] = rotate_right(v[3], 64 - 21) ^ v[0]
        v[2] = rotate_right(v[2], 32)


cdef inline uint64_t sip(
    const uint8_t* text, int64_t length, uint64_t key0, uint64_t key1
) noexcept nogil:
    """SipHash-2-4."""
    cdef uint64_t v[4]
    cdef uint64_t word
    cdef int64_t i, words = length >> 3
    v[0], v[1] = key0 ^ 0x736F6D6570736575ULL, key1 ^ 0x646F72616E646F6DULL
    v[2], v[3] = key0 ^ 0x6C7967656E657261ULL, key1 ^ 0x7465646279746573ULL
    for i in range(words + 1):
        if i < words:
            word = load64(text + 8 * i)
        else:
            word = load_tail(text, length) | <uint64_t>length << 56
        v[3] ^= word
        sip_two_rounds(v)
        v[0] ^= word
    v[2] ^= 0xFF
    sip_two_rounds(v)
    sip_two_rounds(v)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


cdef hash_spans(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    int64_t buckets,
    Function function,
    uint64_t key0=0,
    uint64_t key1=0,
):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    if buckets < 1:
        raise ValueError(f"there must be at least one bucket, not {buckets}")
    result = np.empty(starts.shape[0], np.int64)
    cdef int64_t[::1] chosen = result
    cdef const uint8_t* text = address_of(data)
    cdef uint64_t hashed, inverse = UINT64_MAX // <uint64_t>buckets
    cdef Py_ssize_t i
    cdef Released thread = release_gil_for(8 * starts.shape[0] + total // 8)
    for i in range(starts.shape[0]):
        prefetch(text + starts[min(i + LOOKAHEAD, starts.shape[0] - 1)])
        if function == FARM:
            hashed = fingerprint(text + starts[i], ends[i] - starts[i])
        elif function == MURMUR:
            hashed = murmur(text + starts[i], ends[i] - starts[i])
        else:
            hashed = sip(text + starts[i], ends[i] - starts[i], key0, key1)
        chosen[i] = bucket_of(hashed, buckets, inverse)
    regain_gil(thread)
    return result


def fingerprints(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
    cdef int64_t i, total = check_spans(data.shape[0], starts, ends)
    result = np.empty(starts.shape[0], np.uint64)
    cdef uint64_t[::1] hashed = result
    cdef const uint8_t* text = address_of(data)
    cdef Released thread = release_gil_for(starts.shape[0] + total // 8)
    for i in range(starts.shape[0]):
        hashed[i] = fingerprint(text + starts[i], ends[i] - starts[i])
    regain_gil(thread)
    return result


def fingerprint_buckets(data, starts, ends, buckets):
    return hash_spans(data, starts, ends, buckets, FARM)


def murmur_buckets(data, starts, ends, buckets):
    return hash_spans(data, starts, ends, buckets, MURMUR)


def sip_buckets(data, starts, ends, buckets, key0, key1):
    return hash_spans(data, starts, ends, buckets, SIP, key0 % 2**64, key1 % 2**64)


def sip_hashes(
    const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, key0, key1
):
    cdef int64_t i, total = check_spans(data.shape[0], starts, ends)
    cdef uint64_t first = key0 % 2**64, second = key1 % 2**64
    result = np.empty(starts.shape[0], np.uint64)
    cdef uint64_t[::1] hashed = result
    cdef const uint8_t* text = address_of(data)
    cdef Released thread = release_gil_for(starts.shape[0] + total // 8)
    for i in range(starts.shape[0]):
        hashed[i] = sip(text + starts[i], ends[i] - starts[i], first, second)
    regain_gil(thread)
    return result


def crossed_buckets(const uint64_t[:, ::1] hashes, int64_t buckets):
    if buckets < 1 or hashes.shape[0] < 1:
        raise ValueError("there must be at least one bucket and one row of hashes")
    result = np.empty(hashes.shape[1], np.int64)
    cdef int64_t[::1] chosen = result
    cdef uint64_t state, factor = 0xC6A4A7935BD1E995ULL
    cdef Py_ssize_t i, row
    cdef Released thread = release_gil_for(hashes.shape[0] * hashes.shape[1])
    for i in range(hashes.shape[1]):
        state = hashes[0, i]
        for row in range(1, hashes.shape[0]):
            state = (state ^ factor ^ fold(hashes[row, i] * factor) * factor) * factor
            state = fold(fold(state) * factor)
        chosen[i] = state % <uint64_t>buckets
    regain_gil(thread)
    return result
