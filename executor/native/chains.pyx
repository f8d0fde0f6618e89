"""Runs a chain of entrywise ops on a stretch of floats at a time, which stays in the cache."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    STRETCH = 1024

cdef extern from "chains.h" nogil:
    enum:
        ADD, MULTIPLY, SUBTRACT, SUBTRACT_FROM, DIVIDE, DIVIDE_INTO, MAXIMUM, MINIMUM
        SQUARE, NEGATE
    void apply(int code, float* out, const float* x, const float* y, bint is_one, Py_ssize_t count)
    void fill(float* x, float value, Py_ssize_t count)
    void floats_of_bytes(float* x, const uint8_t* bytes, Py_ssize_t count)
    void bytes_of_floats(uint8_t* bytes, const float* x, Py_ssize_t count)

_CODES = {
    "add": ADD, "multiply": MULTIPLY, "subtract": SUBTRACT, "subtract_from": SUBTRACT_FROM,
    "divide": DIVIDE, "divide_into": DIVIDE_INTO, "maximum": MAXIMUM, "minimum": MINIMUM,
    "square": SQUARE, "negate": NEGATE,
}


cdef const float* stretch_of(
    const float* operand, int64_t size, int64_t repeats, int64_t start, int64_t count, float* spare
) noexcept nogil:
    """The operand's entries for these values, which are written to `spare` unless they lie so."""
    cdef int64_t at = start // repeats % size, done = 0, run = repeats - start % repeats
    if repeats == 1 and at + count <= size:
        return operand + at
    while done < count:
        run = min(size - at if repeats == 1 else run, count - done)
        if repeats == 1:
            memcpy(spare + done, operand + at, run * sizeof(float))
            at = 0
        else:
            fill(spare + done, operand[at], run)
            at = 0 if at + 1 == size else at + 1
        done, run = done + run, repeats
    return spare


def run(values, instructions, operands, repeats, result):
    cdef Py_ssize_t total = len(values), steps = len(instructions), step, number, start, count
    if len(result) != total:
        raise ValueError("the result must be as long as the values")
    table = np.zeros((steps, 4), np.int64)  # the code, and the operand's address, size and repeats
    cdef int64_t[:, ::1] plan = table
    cdef const float[::1] operand
    pending, kept = list(zip(operands, repeats))[::-1], []
    for step in range(steps):
        plan[step, 0] = _CODES[instructions[step]]
        if plan[step, 0] < SQUARE:
            entries, times = pending.pop()
            if not len(entries) or times < 1:
                raise ValueError("an operand cannot be empty")
            if times == 1 and 1 < len(entries) < STRETCH:  # a short cycle is copied in long runs
                entries = entries[None].repeat(STRETCH // len(entries) + 2, 0).ravel()
            kept.append(entries)
            operand = entries
            plan[step, 1], plan[step, 2], plan[step, 3] = <size_t>&operand[0], len(entries), times
    cdef bint reads_bytes = values.dtype == np.uint8, gives_bytes = result.dtype == np.uint8
    if not total or any(x.dtype not in (np.uint8, np.float32) for x in (values, result)):
        raise ValueError("wanted some float32 or uint8 values")
    cdef const uint8_t[::1] source = values.view(np.uint8)
    cdef uint8_t[::1] target = result.view(np.uint8)
    cdef const uint8_t* bytes_in = &source[0]
    cdef uint8_t* bytes_out = &target[0]
    cdef float room[2 * STRETCH + 64]
    cdef float* own = <float*>((<size_t>room + 63) & ~<size_t>63)  # on a line of the cache
    cdef float* spare = own + STRETCH + 32
    cdef float* out
    cdef const float* x
    cdef const float* y
    cdef bint is_one
    with nogil:
        for number in range((total + STRETCH - 1) // STRETCH):
            start = number * STRETCH
            count = min(STRETCH, total - start)
            if reads_bytes:
                floats_of_bytes(own, bytes_in + start, count)
                x = own
            else:
                x = <const float*>bytes_in + start
            for step in range(steps):
                y, is_one = x, True
                if plan[step, 0] < SQUARE:
                    y, is_one = <const float*><size_t>plan[step, 1], plan[step, 2] == 1
                if not is_one:
                    y = stretch_of(y, plan[step, 2], plan[step, 3], start, count, spare)
                out = own if gives_bytes or step + 1 < steps else <float*>bytes_out + start
                apply(plan[step, 0], out, x, y, is_one, count)
                x = out
            if gives_bytes:
                bytes_of_floats(bytes_out + start, x, count)
            elif not steps:
                memcpy(bytes_out + start * sizeof(float), x, count * sizeof(float))
