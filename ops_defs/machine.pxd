"""What the native loops ask of the processor and of the interpreter's lock."""

from cpython.pystate cimport PyThreadState
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

cdef extern from "Python.h":
    """
    #if defined(__GNUC__)
    #define graphdsl_prefetch(address) __builtin_prefetch(address)
    #else
    #define graphdsl_prefetch(address) ((void)(address))
    #endif
    """
    void prefetch "graphdsl_prefetch"(const void* address) noexcept nogil

cdef extern from "ops_defs/python_lock.h":
    PyThreadState* graphdsl_unlock() noexcept
    void graphdsl_lock(PyThreadState* thread) noexcept

ctypedef PyThreadState* Released


cdef inline Released release_gil_for(int64_t steps) noexcept:
    """Lets other threads run, if the loop is long. Only `nogil` code may precede `regain_gil`."""
    return graphdsl_unlock() if steps >= 32768 else NULL


cdef inline void regain_gil(Released thread) noexcept:
    if thread != NULL:
        graphdsl_lock(thread)


cdef inline void copy_bytes(uint8_t* target, const uint8_t* source, int64_t length) noexcept nogil:
    """A `memcpy` that takes one branch for all word lengths, which the processor cannot predict."""
    cdef int64_t step = (length >> 3) << 2, last = length - 4
    if 4 <= length <= 16:
        memcpy(target, source, 4)
        memcpy(target + step, source + step, 4)
        memcpy(target + last - step, source + last - step, 4)
        memcpy(target + last, source + last, 4)
    elif length:
        memcpy(target, source, length)
