"""Cuts words into the longest pieces that a vocabulary has, from left to right."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t

from executor.native.edge_trie cimport NO_NODE, Trie, add_word, descend, empty_trie
from executor.native.growing cimport count_of
from executor.native.pieces cimport (
    Mark, Pieces, Text, add_piece, mark_of, no_pieces, piece_arrays, take_back, text_of
)
from executor.native.span_bounds cimport address_of, check_spans
from executor.native.utf8 cimport next_character
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef struct Options:
    Text suffix
    int64_t suffix_root
    int64_t max_characters
    Text unknown
    bint uses_unknown
    bint splits_unknown


cdef inline int64_t longest_piece(
    const Trie* trie, const Options* how, const uint8_t* word, int64_t start, int64_t size
) noexcept nogil:
    """Where it ends; at `start` if there is none."""
    cdef int64_t node = how.suffix_root if start else trie.root
    cdef int64_t before, at = start, found = start, left = how.max_characters
    while at < size and left:
        before = at
        next_character(word, &at, size)
        node = descend(trie, node, word, before, at)
        if node == NO_NODE:
            break
        if trie.cells[node] & 1:
            found = at
        left -= 1
    return found


cdef inline void cut_word(
    const Trie* trie, const Options* how, const uint8_t* word, int64_t size, Pieces* pieces
) noexcept nogil:
    cdef Mark mark = mark_of(pieces)
    cdef Text spelling, nothing = Text(word, 0)
    cdef int64_t end, start = 0
    while start < size:
        end = longest_piece(trie, how, word, start, size)
        if end > start:
            spelling = Text(word + start, end - start)
        elif how.splits_unknown:
            next_character(word, &end, size)
            spelling = how.unknown if how.uses_unknown else Text(word + start, end - start)
        else:
            take_back(pieces, mark)
            spelling = how.unknown if how.uses_unknown else Text(word, size)
            add_piece(pieces, nothing, spelling, 0, size)
            return
        add_piece(pieces, how.suffix if start else nothing, spelling, start, end)
        start = end


cdef class Vocabulary:
    cdef Trie trie
    cdef uint64_t[::1] cells

    def __cinit__(
        self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends
    ):
        cdef int64_t total = check_spans(data.shape[0], starts, ends), i
        cdef const uint8_t* text = address_of(data)
        self.cells = empty_trie(&self.trie, total)
        cdef Released thread = release_gil_for(total)
        for i in range(starts.shape[0]):
            add_word(&self.trie, text, starts[i], ends[i])
        regain_gil(thread)

    def cut(
        self,
        const uint8_t[::1] data,
        const int64_t[::1] starts,
        const int64_t[::1] ends,
        bytes suffix not None,
        int64_t max_bytes,
        int64_t max_characters,
        bytes unknown,
        bint splits_unknown,
    ):
        cdef int64_t total = check_spans(data.shape[0], starts, ends), i, size
        cdef Options how
        how.suffix = text_of(suffix)
        how.suffix_root = descend(&self.trie, self.trie.root, how.suffix.data, 0, how.suffix.size)
        how.max_characters = max_characters if max_characters > 0 else total
        how.uses_unknown, how.splits_unknown = unknown is not None, splits_unknown
        how.unknown = text_of(b"" if unknown is None else unknown)
        row_splits = np.zeros(starts.shape[0] + 1, np.int64)
        cdef int64_t[::1] splits = row_splits
        cdef const uint8_t* text = address_of(data)
        cdef Pieces pieces = no_pieces()
        cdef Text whole
        cdef Released thread = release_gil_for(starts.shape[0] + 4 * total)
        for i in range(starts.shape[0]):
            size = ends[i] - starts[i]
            if size <= max_bytes:
                cut_word(&self.trie, &how, text + starts[i], size, &pieces)
            else:  # as in tensorflow-text, this piece ends where its spelling does
                whole = how.unknown if how.uses_unknown else Text(text + starts[i], size)
                add_piece(&pieces, Text(text, 0), whole, 0, whole.size)
            splits[i + 1] = count_of(&pieces.starts)
        regain_gil(thread)
        return (*piece_arrays(&pieces), row_splits)
