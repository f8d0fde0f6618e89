"""Builds strings out of parts of others, and cuts them at given places."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free

from executor.native.growing cimport Growing, append, append_bytes, as_array, count_of, empty
from executor.native.row_bounds cimport check_rows
from executor.native.span_bounds cimport address_of, check_spans
from ops_defs.machine cimport Released, copy_bytes, regain_gil, release_gil_for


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
    row_splits = np.zeros(splits.shape[0], np.int64)
    cdef int64_t[::1] gram_splits = row_splits
    cdef const uint8_t* text = address_of(data)
    cdef const uint8_t* between = separator
    cdef const uint8_t* before = left
    cdef const uint8_t* after = right
    cdef int64_t gap = len(separator), before_size = len(left), after_size = len(right)
    cdef int64_t row, which, width, pad, length, first, place, word
    cdef Growing out = empty(), spans = empty()
    cdef Growing firsts = empty(), lasts = empty()
    cdef const int64_t* at
    cdef Released thread = release_gil_for(splits.shape[0] + 4 * starts.shape[0] + total // 16)
    for row in range(splits.shape[0] - 1):
        # The padded row is joined once. Each n-gram is then a span of that.
        length = splits[row + 1] - splits[row]
        pad = max(short_pad, 0)
        for which in range(widths.shape[0]):
            pad = max(pad, pads[which])
        spans.size = 0
        for place in range(-pad, length + pad):
            append(&spans, out.size)
            if place < 0:
                append_bytes(&out, before, before_size)
            elif place >= length:
                append_bytes(&out, after, after_size)
            else:
                word = splits[row] + place
                append_bytes(&out, text + starts[word], ends[word] - starts[word])
            append_bytes(&out, between, gap)
        append(&spans, out.size)
        if spans.failed:
            out.failed = True
            break
        at = <const int64_t*>spans.data + pad
        for which in range(widths.shape[0]):
            width = widths[which]
            for first in range(-pads[which], length + pads[which] - width + 1):
                append(&firsts, at[first])
                append(&lasts, at[first + width] - gap)
        if short_pad >= 0 and length and count_of(&firsts) == gram_splits[row]:
            append(&firsts, at[-short_pad])
            append(&lasts, at[length + short_pad] - gap)
        gram_splits[row + 1] = count_of(&firsts)
    regain_gil(thread)
    free(spans.data)
    return as_array(&out, "u1"), as_array(&firsts, "i8"), as_array(&lasts, "i8"), row_splits
