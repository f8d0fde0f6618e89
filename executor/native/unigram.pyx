"""Normalises text as a SentencePiece model says, and cuts it into the likeliest pieces."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free

from executor.native.double_array cimport NOWHERE, DoubleArray, value_at, walk
from executor.native.edge_trie cimport NO_NODE, Trie, add_word, descend, empty_trie
from executor.native.growing cimport Growing, append, append_bytes, as_array, count_of, empty, grow
from executor.native.pieces cimport Text, text_of
from executor.native.span_bounds cimport address_of, check_spans
from executor.native.utf8 cimport MALFORMED, next_character
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef enum:
    SPACE = 32

cdef struct Normalizer:
    DoubleArray rules  # a key's value is where its replacement starts
    Text replacements  # each ends with a NUL
    Text space  # what a space becomes
    bint starts_with_space
    bint squeezes

cdef struct Piece:
    float score
    int32_t id

cdef struct Cut:  # the best one of the text up to some byte
    float score
    int32_t id  # of its last piece
    int64_t start  # of that piece, or -1 if no cut ends here


cdef inline Text next_normal(
    const Normalizer* how, const uint8_t* text, int64_t* at, int64_t end
) noexcept nogil:
    """What replaces the longest key at `at`, or else the character there. `at` moves on."""
    cdef int64_t i, value, found = NOWHERE, node = 0, start = at[0]
    for i in range(start, end):
        node = walk(&how.rules, node, text, i, i + 1)
        if node == NOWHERE:
            break
        value = value_at(&how.rules, node)
        if 0 <= value < how.replacements.size:
            found, at[0] = value, i + 1
    if found != NOWHERE:
        i = found
        while i < how.replacements.size and how.replacements.data[i]:
            i += 1
        return Text(how.replacements.data + found, i - found)
    if next_character(text, at, end) == MALFORMED:
        at[0] = start + 1
        return Text(<const uint8_t*>b"\xef\xbf\xbd", 3)
    return Text(text + start, at[0] - start)


cdef inline bint ends_with(const Growing* text, Text suffix) noexcept nogil:
    cdef int64_t i, start = text.size - suffix.size
    for i in range(suffix.size):
        if start < 0 or text.data[start + i] != suffix.data[i]:
            return False
    return True


cdef void normalize(
    const Normalizer* how, const uint8_t* text, int64_t at, int64_t end, Growing* out
) noexcept nogil:
    cdef Text part
    cdef int64_t i, first
    cdef bint drops_spaces = how.squeezes
    out.size = 0
    if how.starts_with_space and at < end:
        append_bytes(out, how.space.data, how.space.size)
    while at < end:
        part, first = next_normal(how, text, &at, end), 0
        while drops_spaces and first < part.size and part.data[first] == SPACE:
            first += 1
        for i in range(first, part.size):
            if part.data[i] == SPACE:
                append_bytes(out, how.space.data, how.space.size)
            else:
                append_bytes(out, part.data + i, 1)
            drops_spaces = how.squeezes and part.data[i] == SPACE
    while how.squeezes and ends_with(out, how.space):
        out.size -= how.space.size


cdef inline void offer(Cut* best, double score, int32_t id, int64_t start) noexcept nogil:
    if best.start < 0 or score > best.score:
        best[0] = Cut(<float>score, id, start)


cdef void find_cuts(
    const Trie* trie, const Piece* pieces, Piece unknown, Text text, Cut* cuts
) noexcept nogil:
    """Ties go as in sentencepiece 0.2.1, which sums a known piece's score in double precision."""
    cdef int64_t end, node, following, start = 0
    cdef uint8_t lead
    cdef float before
    cdef bint is_known
    for end in range(text.size + 1):
        cuts[end] = Cut(0, 0, -1)
    while start < text.size:
        lead = text.data[start]
        following = min(start + 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0), text.size)
        node, before, is_known = trie.root, cuts[start].score, False
        for end in range(start + 1, text.size + 1):
            node = descend(trie, node, text.data, end - 1, end)
            if node == NO_NODE:
                break
            if trie.cells[node] & 1:
                offer(&cuts[end], <double>pieces[node].score + before, pieces[node].id, start)
                is_known |= end == following
        if not is_known:
            offer(&cuts[following], <float>(unknown.score + before), unknown.id, start)
        start = following


cdef class Unigram:
    cdef Normalizer normalizer
    cdef Trie trie
    cdef Piece unknown
    cdef uint64_t[::1] cells
    cdef Piece[::1] pieces  # by the node at which each ends
    cdef const int32_t[::1] byte_ids
    cdef object held  # what the normaliser points into

    def __cinit__(
        self,
        list pieces not None,
        tuple unknown not None,
        const int32_t[::1] byte_ids not None,
        const uint32_t[::1] rules not None,
        bytes replacements not None,
        bytes space not None,
        bint starts_with_space,
        bint squeezes,
    ):
        cdef bytes spelling
        cdef int64_t node
        if not rules.shape[0] or not space or byte_ids.shape[0] not in (0, 256):
            raise ValueError("wanted a root of the rules, a space, and no or all ids of bytes")
        self.held, self.byte_ids = (rules, replacements, space), byte_ids
        self.normalizer = Normalizer(
            DoubleArray(&rules[0], rules.shape[0]),
            text_of(replacements),
            text_of(space),
            starts_with_space,
            squeezes,
        )
        self.unknown = Piece(unknown[0], unknown[1])
        self.cells = empty_trie(&self.trie, 2 * sum([len(each[0]) for each in pieces]))
        self.pieces = np.zeros(self.trie.root + 1, [("score", np.float32), ("id", np.int32)])
        for spelling, score, id in pieces:
            node = add_word(&self.trie, spelling, 0, len(spelling))
            self.pieces[node] = Piece(score, id)

    cdef void append_ids(self, Text text, const Cut* cuts, Growing* ids) noexcept nogil:
        cdef int64_t i, end = text.size, first = count_of(ids), last
        cdef int32_t later = -1
        while end:
            if cuts[end].id == self.unknown.id and self.byte_ids.shape[0]:
                for i in range(end - 1, cuts[end].start - 1, -1):
                    append(ids, self.byte_ids[text.data[i]])
            elif not cuts[end].id == later == self.unknown.id:  # a run of unknowns is one
                append(ids, cuts[end].id)
            later, end = cuts[end].id, cuts[end].start
        cdef int64_t* found = <int64_t*>ids.data
        last = count_of(ids) - 1
        for i in range((last + 1 - first) // 2):
            found[first + i], found[last - i] = found[last - i], found[first + i]

    def cut(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
        cdef int64_t total = check_spans(data.shape[0], starts, ends), i, room
        row_splits = np.zeros(starts.shape[0] + 1, np.int64)
        cdef int64_t[::1] splits = row_splits
        cdef const uint8_t* source = address_of(data)
        cdef Growing normal = empty(), cuts = empty(), ids = empty()
        cdef Text text
        cdef Released thread = release_gil_for(starts.shape[0] + 32 * total)
        for i in range(starts.shape[0]):
            normalize(&self.normalizer, source, starts[i], ends[i], &normal)
            text, room = Text(normal.data, normal.size), (normal.size + 1) * sizeof(Cut)
            if normal.failed or (room > cuts.room and not grow(&cuts, room)):
                ids.failed = True
                break
            find_cuts(&self.trie, &self.pieces[0], self.unknown, text, <Cut*>cuts.data)
            self.append_ids(text, <Cut*>cuts.data, &ids)
            splits[i + 1] = count_of(&ids)
        regain_gil(thread)
        free(normal.data)
        free(cuts.data)
        return as_array(&ids, np.int64), row_splits
