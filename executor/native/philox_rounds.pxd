"""The Philox4x32-10 generator."""

from libc.stdint cimport uint32_t, uint64_t


cdef inline void encrypt(uint64_t key, uint64_t low, uint64_t high, uint32_t* block) noexcept nogil:
    """The four samples of one value of the 128-bit counter."""
    cdef uint32_t a = <uint32_t>low, b = low >> 32, c = <uint32_t>high, d = high >> 32
    cdef uint32_t key0 = <uint32_t>key, key1 = key >> 32
    cdef uint64_t first, second
    for _ in range(10):
        first, second = a * 0xD2511F53ULL, c * 0xCD9E8D57ULL
        a, b = <uint32_t>(second >> 32) ^ b ^ key0, <uint32_t>second
        c, d = <uint32_t>(first >> 32) ^ d ^ key1, <uint32_t>first
        key0 += 0x9E3779B9U
        key1 += 0xBB67AE85U
    block[0], block[1], block[2], block[3] = a, b, c, d
