"""Builds strings out of parts of others, and cuts them at given places."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from executor.native.row_bounds cimport check_rows
from executor.native.span_bounds cimport address_of, check_spans
from ops_defs.machine cimport Released, copy_bytes, regain_gil, release_gil_for

cdef enum:
    WORD = 16  # most are no longer, and are copied without a branch on their length


cdef int64_t check_cuts(
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[::1] cut_starts,
    const int64_t[::1] cut_ends,
    const int64_t[::1] splits,
) except -1:
    """The sum of the cuts' lengths, once those of each span are known to lie in it, in order."""
    cdef int64_t i, cut, at, total = 0
    check_rows(splits, cut_starts.shape[0])
    if splits.shape[0] != starts.shape[0] + 1 or cut_starts.shape[0] != cut_ends.shape[0]:
        raise ValueError("there must be one row of cuts for each span")
    for i in range(starts.shape[0]):
        at = starts[i]
        for cut in range(splits[i], splits[i + 1]):
            if not at <= cut_starts[cut] <= cut_ends[cut] <= ends[i]:
                raise ValueError("a cut lies outside its span, or is out of order")
            at = cut_ends[cut]
            total += at - cut_starts[cut]
    return total


def replace(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[::1] cut_starts,
    const int64_t[::1] cut_ends,
    const int64_t[::1] splits,
    const uint8_t[::1] new_data,
    const int64_t[::1] new_starts,
    const int64_t[::1] new_ends,
):
    cdef int64_t size = check_spans(data.shape[0], starts, ends)
    size -= check_cuts(starts, ends, cut_starts, cut_ends, splits)
    size += check_spans(new_data.shape[0], new_starts, new_ends)
    if new_starts.shape[0] != cut_starts.shape[0]:
        raise ValueError("there must be one replacement for each cut")
    buffer, result = np.empty(size, np.uint8), np.zeros(splits.shape[0], np.int64)
    cdef uint8_t* target = <uint8_t*>address_of(buffer)
    cdef const uint8_t* text = address_of(data)
    cdef const uint8_t* new = address_of(new_data)
    cdef int64_t[::1] offsets = result
    cdef int64_t i, cut, at, written = 0
    cdef Released thread = release_gil_for(starts.shape[0] + 4 * cut_starts.shape[0] + size // 16)
    for i in range(starts.shape[0]):
        at = starts[i]
        for cut in range(splits[i], splits[i + 1]):
            copy_bytes(target + written, text + at, cut_starts[cut] - at)
            written += cut_starts[cut] - at
            copy_bytes(target + written, new + new_starts[cut], new_ends[cut] - new_starts[cut])
            written += new_ends[cut] - new_starts[cut]
            at = cut_ends[cut]
        copy_bytes(target + written, text + at, ends[i] - at)
        written += ends[i] - at
        offsets[i + 1] = written
    regain_gil(thread)
    return buffer, result


def split_around(
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[::1] cut_starts,
    const int64_t[::1] cut_ends,
    const int64_t[::1] splits,
    const uint8_t[::1] is_kept,
):
    if starts.shape[0] != ends.shape[0] or is_kept.shape[0] != cut_starts.shape[0]:
        raise ValueError("there must be one end for each start, and one flag for each cut")
    check_cuts(starts, ends, cut_starts, cut_ends, splits)
    result = np.empty((2, starts.shape[0] + 2 * cut_starts.shape[0] + 1), np.int64)
    row_splits = np.zeros(splits.shape[0], np.int64)
    cdef int64_t[:, ::1] bounds = result
    cdef int64_t[::1] piece_splits = row_splits
    cdef int64_t i, cut, at, count = 0
    cdef Released thread = release_gil_for(bounds.shape[1])
    for i in range(starts.shape[0]):
        at = starts[i]
        for cut in range(splits[i], splits[i + 1]):
            # Each piece is written, and counted only if it is wanted: there is no branch to miss.
            bounds[0, count], bounds[1, count] = at, cut_starts[cut]
            count += cut_starts[cut] > at
            at = cut_ends[cut]
            bounds[0, count], bounds[1, count] = cut_starts[cut], at
            count += is_kept[cut] != 0
        bounds[0, count], bounds[1, count] = at, ends[i]
        count += ends[i] > at
        piece_splits[i + 1] = count
    regain_gil(thread)
    return result[0, :count], result[1, :count], row_splits


def ngrams(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const int64_t[::1] splits,
    const int64_t[::1] widths,
    const int64_t[::1] pads,
    int64_t short_pad,
    bytes separator not None,
    bytes left not None,
    bytes right not None,
):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    check_rows(splits, starts.shape[0])
    if widths.shape[0] != pads.shape[0] or any([not 0 <= p < w for w, p in zip(widths, pads)]):
        raise ValueError("each width needs a smaller number of pads")
    cdef int64_t rows = splits.shape[0] - 1, gap = len(separator)
    cdef int64_t pad = max(list(pads) + [short_pad, 0])
    cdef int64_t row, which, length, first, place, count = 0, longest = 0, size = 0
    row_splits = np.zeros(rows + 1, np.int64)
    cdef int64_t[::1] gram_splits = row_splits
    for row in range(rows):
        length = splits[row + 1] - splits[row]
        for which in range(widths.shape[0]):
            count += max(0, length + 2 * pads[which] - widths[which] + 1)
        count += short_pad >= 0 and length and count == gram_splits[row]
        gram_splits[row + 1], longest = count, max(longest, length)
    # Each padded row is joined once. Each n-gram is then a span of that.
    pads_size = <object>rows * pad * (len(left) + len(right) + 2 * gap)
    buffer = np.empty(total + <object>starts.shape[0] * gap + pads_size + 1, np.uint8)
    spans = np.empty((2, count + 1), np.int64)
    cdef int64_t[:, ::1] grams = spans
    cdef int64_t[::1] offsets = np.empty(longest + 2 * pad + 1, np.int64)
    cdef int64_t* at = &offsets[pad]
    cdef uint8_t* out = <uint8_t*>address_of(buffer)
    cdef const uint8_t* text = address_of(data)
    cdef const uint8_t* between = separator
    cdef const uint8_t* before = left
    cdef const uint8_t* after = right
    cdef const uint8_t* word
    cdef int64_t before_size = len(left), after_size = len(right), word_size
    cdef int64_t text_room = data.shape[0] - WORD, out_room = len(buffer) - WORD
    cdef Released thread = release_gil_for(rows + 4 * starts.shape[0] + total // 16)
    count = 0
    for row in range(rows):
        length = splits[row + 1] - splits[row]
        for place in range(-pad, length + pad):
            at[place] = size
            if 0 <= place < length:
                first = starts[splits[row] + place]
                word, word_size = text + first, ends[splits[row] + place] - first
            else:
                word, first = before if place < 0 else after, text_room + 1
                word_size = before_size if place < 0 else after_size
            if word_size <= WORD and first <= text_room and size <= out_room:
                memcpy(out + size, word, WORD)  # what is too much is written over
            else:
                memcpy(out + size, word, word_size)
            size += word_size
            if gap == 1:
                out[size] = between[0]
            else:
                copy_bytes(out + size, between, gap)
            size += gap
        at[length + pad] = size
        for which in range(widths.shape[0]):
            for first in range(-pads[which], length + pads[which] - widths[which] + 1):
                grams[0, count], grams[1, count] = at[first], at[first + widths[which]] - gap
                count += 1
        if count < gram_splits[row + 1]:
            grams[0, count], grams[1, count] = at[-short_pad], at[length + short_pad] - gap
            count += 1
    regain_gil(thread)
    return buffer[:size], spans[0, :count], spans[1, :count], row_splits
