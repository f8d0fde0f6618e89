"""The word pieces that a tokenizer has found so far, and how it takes some back."""

from libc.stdint cimport int64_t, uint8_t

from executor.native.growing cimport Growing, append, append_bytes, as_array, count_of, empty

cdef struct Text:
    const uint8_t* data
    int64_t size

cdef struct Pieces:
    Growing text  # their spellings, end to end
    Growing offsets  # where each spelling ends, after a first 0
    Growing starts  # where each piece lies in its string
    Growing ends

cdef struct Mark:
    int64_t count
    int64_t text_size


cdef inline Text text_of(bytes value):
    return Text(<const uint8_t*>value, len(value))


cdef inline Pieces no_pieces() noexcept nogil:
    cdef Pieces pieces = Pieces(empty(), empty(), empty(), empty())
    append(&pieces.offsets, 0)
    return pieces


cdef inline void add_piece(
    Pieces* pieces, Text prefix, Text spelling, int64_t start, int64_t end
) noexcept nogil:
    append_bytes(&pieces.text, prefix.data, prefix.size)
    append_bytes(&pieces.text, spelling.data, spelling.size)
    append(&pieces.offsets, pieces.text.size)
    append(&pieces.starts, start)
    append(&pieces.ends, end)


cdef inline Mark mark_of(const Pieces* pieces) noexcept nogil:
    return Mark(count_of(&pieces.starts), pieces.text.size)


cdef inline void keep_first(Growing* numbers, int64_t count) noexcept nogil:
    numbers.size = min(numbers.size, 8 * count)


cdef inline void take_back(Pieces* pieces, Mark mark) noexcept nogil:
    pieces.text.size = mark.text_size
    keep_first(&pieces.offsets, mark.count + 1)
    keep_first(&pieces.starts, mark.count)
    keep_first(&pieces.ends, mark.count)


cdef inline tuple piece_arrays(Pieces* pieces):
    return (
        as_array(&pieces.text, "u1"),
        as_array(&pieces.offsets, "i8"),
        as_array(&pieces.starts, "i8"),
        as_array(&pieces.ends, "i8"),
    )
