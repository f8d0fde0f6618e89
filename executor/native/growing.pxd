"""Results whose size is not known beforehand, which grow without the GIL."""

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from ops_defs.machine cimport copy_bytes

cdef struct Growing:
    uint8_t* data
    int64_t size  # in bytes
    int64_t room
    bint failed  # memory ran out, so something was dropped; `as_array` raises


cdef inline Growing empty() noexcept nogil:
    return Growing(NULL, 0, 0, False)


cdef inline bint grow(Growing* out, int64_t more) noexcept nogil:
    cdef int64_t room = 2 * (out.size + more) + 256
    cdef void* moved = NULL if out.failed else realloc(out.data, room)
    if moved == NULL:
        out.failed = True
        return False
    out.data, out.room = <uint8_t*>moved, room
    return True


cdef inline void append_bytes(Growing* out, const uint8_t* source, int64_t length) noexcept nogil:
    if length and (out.size + length <= out.room or grow(out, length)):
        copy_bytes(out.data + out.size, source, length)
        out.size += length


cdef inline void append(Growing* out, int64_t number) noexcept nogil:
    if out.size + 8 <= out.room or grow(out, 8):
        (<int64_t*>(out.data + out.size))[0] = number
        out.size += 8


cdef inline int64_t count_of(const Growing* out) noexcept nogil:
    """How many numbers were appended."""
    return out.size >> 3


cdef inline object as_array(Growing* out, dtype):
    """Frees the memory, and returns a copy of it."""
    import numpy as np

    cdef uint8_t[::1] target
    try:
        if out.failed:
            raise MemoryError("the result is too large")
        target = result = np.empty(out.size, np.uint8)
        if out.size:
            memcpy(&target[0], out.data, out.size)
        return result.view(dtype)
    finally:
        free(out.data)
        out[0] = empty()
