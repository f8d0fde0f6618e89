"""Runs the models of tensorflow-text's fast normaliser and fast WordPiece tokenizer.

The second is a trie with failure links (Song et al., "Fast WordPiece Tokenization", 2021): where a
character leads nowhere, the node lists the pieces that are now certain and the node to go on from.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from executor.native.double_array cimport NOWHERE, DoubleArray, value_at, walk
from executor.native.growing cimport Growing, append, append_bytes, as_array, count_of, empty
from executor.native.pieces cimport (
    Mark, Pieces, Text, add_piece, keep_first, mark_of, no_pieces, piece_arrays, take_back, text_of
)
from executor.native.span_bounds cimport address_of, check_spans
from executor.native.utf8 cimport CODE_POINTS, next_character
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef enum:
    FLAG = 1 << 30  # in a trie's value: the character changes, or the piece is a suffix
    SPACE = 1
    STANDS_ALONE = 2

cdef struct Model:
    DoubleArray trie
    const uint32_t* failures  # for each node, its link and where its pieces are in `pops`
    int64_t failure_count
    const int32_t* pops
    int64_t pop_count
    const int32_t* of_indicator  # the pieces of a word that is just the suffix indicator
    int64_t of_indicator_count
    int64_t suffix_root
    int64_t after_punctuation
    int64_t max_bytes
    int64_t unknown_id
    Text suffix
    Text unknown
    const uint8_t* kinds

cdef struct Tokenizer:
    const Model* model
    const uint8_t* text  # one string
    int64_t size
    int64_t word  # where the current word starts
    int64_t done  # where its pieces so far end
    int64_t node
    Mark mark
    Pieces pieces
    Growing ids
    bint is_damaged


cdef DoubleArray trie_of(const uint32_t[::1] units) except *:
    if units.shape[0] == 0:
        raise ValueError("the trie has no root")
    return DoubleArray(&units[0], units.shape[0])


def normalize(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    const uint32_t[::1] units,
    int64_t of_nul,
    const uint8_t[::1] pool,
    bint with_offsets,
):
    cdef int64_t total = check_spans(data.shape[0], starts, ends)
    cdef DoubleArray trie = trie_of(units)
    result = np.zeros((2, starts.shape[0] + 1), np.int64)
    cdef int64_t[:, ::1] splits = result
    cdef const uint8_t* text = address_of(data)
    cdef const uint8_t* spellings = address_of(pool)
    cdef Growing out = empty(), sources = empty()
    cdef int64_t i, at, here, copied, place, value, length, offset
    cdef bint is_damaged = False
    cdef Released thread = release_gil_for(starts.shape[0] + total)
    for i in range(starts.shape[0]):
        at = copied = starts[i]
        while at < ends[i]:
            here = at
            if next_character(text, &at, ends[i]) == 0:
                value = of_nul
            else:
                value = walk(&trie, 0, text, here, at)
                value = NOWHERE if value == NOWHERE else value_at(&trie, value)
            if value >= 0 and value & FLAG:
                offset, length = (value & (FLAG - 1)) >> 6, value & 63
                if length and offset + length > pool.shape[0]:
                    is_damaged, length = True, 0
                append_bytes(&out, text + copied, here - copied)
                append_bytes(&out, spellings + (offset if length else 0), length)
                copied = at
                for place in range(length if with_offsets else 0):
                    append(&sources, here - starts[i])
            elif with_offsets:
                for place in range(here, at):
                    append(&sources, place - starts[i])
        append_bytes(&out, text + copied, at - copied)
        if with_offsets:
            append(&sources, at - starts[i])
        splits[0, i + 1], splits[1, i + 1] = out.size, count_of(&sources)
    regain_gil(thread)
    arrays = as_array(&out, "u1"), result[0], as_array(&sources, "i8"), result[1]
    if is_damaged:
        raise ValueError("a replacement lies outside its pool")
    return arrays


cdef inline int64_t id_in(int64_t value) noexcept nogil:
    return (value & (FLAG - 1)) >> 8


cdef inline void start_word(Tokenizer* t, int64_t at) noexcept nogil:
    t.word = t.done = at
    t.node, t.mark = 0, mark_of(&t.pieces)


cdef inline void give_unknown(Tokenizer* t, int64_t end) noexcept nogil:
    """One unknown piece for the whole word, in place of those that it has."""
    take_back(&t.pieces, t.mark)
    keep_first(&t.ids, t.mark.count)
    add_piece(&t.pieces, Text(t.text, 0), t.model.unknown, t.word, end)
    append(&t.ids, t.model.unknown_id)


cdef inline void give(Tokenizer* t, int64_t value) noexcept nogil:
    cdef bint is_first = t.done == t.word
    cdef int64_t size = (value & 0xFF) + 1
    if is_first and value & FLAG:  # the word itself starts with the suffix indicator
        size += t.model.suffix.size
    if t.done + size > t.size:  # this also ends any loop of links
        t.is_damaged = True
        return
    add_piece(
        &t.pieces,
        Text(t.text, 0) if is_first else t.model.suffix,
        t.model.unknown if id_in(value) == t.model.unknown_id else Text(t.text + t.done, size),
        t.done,
        t.done + size,
    )
    append(&t.ids, id_in(value))
    t.done += size


cdef inline bint fall_back(Tokenizer* t) noexcept nogil:
    """Gives the node's pieces and takes its link. False if the word cannot be cut."""
    cdef const Model* model = t.model
    cdef int64_t link, first, stop, value = value_at(&model.trie, t.node)
    if t.node >= model.failure_count:
        t.is_damaged = True
        return False
    link = model.failures[2 * t.node]
    if value != NOWHERE:
        give(t, value)
    elif link == 0xFFFFFFFFU:
        return False
    else:
        first = model.failures[2 * t.node + 1] >> 8
        stop = first + (model.failures[2 * t.node + 1] & 0xFF) + 1
        t.is_damaged |= stop > model.pop_count
        while first < stop and not t.is_damaged:
            give(t, model.pops[first])
            first += 1
    t.is_damaged |= link >= model.trie.size
    t.node = 0 if t.is_damaged else link
    return not t.is_damaged


cdef inline bint advance(Tokenizer* t, int64_t at, int64_t end) noexcept nogil:
    """Takes in these bytes of the word. False if it cannot be cut with them."""
    cdef int64_t node
    while True:
        node = walk(&t.model.trie, t.node, t.text, at, end)
        if node != NOWHERE:
            t.node = node
            return True
        if not fall_back(t):
            return False


cdef void end_word(Tokenizer* t, int64_t end) noexcept nogil:
    cdef const Model* model = t.model
    cdef int64_t i
    if t.node == model.suffix_root != 0 and t.done == t.word:
        if model.of_indicator_count == 1 and id_in(model.of_indicator[0]) == model.unknown_id:
            give_unknown(t, end)
        else:
            for i in range(model.of_indicator_count):
                give(t, model.of_indicator[i])
    elif t.node != 0:
        while t.node != model.suffix_root and t.node != model.after_punctuation:
            if not fall_back(t):
                give_unknown(t, end)
                break


cdef void cut_word(Tokenizer* t) noexcept nogil:
    cdef int64_t at = 0
    start_word(t, 0)
    while at < t.size <= t.model.max_bytes and advance(t, at, at + 1):
        at += 1
    if at == t.size:
        end_word(t, at)
    else:
        give_unknown(t, t.size)


cdef inline uint8_t next_kind(const Tokenizer* t, int64_t* at) noexcept nogil:
    cdef int32_t code = next_character(t.text, at, t.size)
    return t.model.kinds[code] if code >= 0 else 0


cdef void cut_text(Tokenizer* t) noexcept nogil:
    """Finds the words as it goes: one ends at the first character that leads nowhere."""
    cdef int64_t at = 0, after = 0
    cdef uint8_t kind = 0, kind_before = 0
    while at < t.size and not t.is_damaged:
        start_word(t, at)
        while at < t.size:
            after, kind_before = at, kind
            kind = next_kind(t, &after)
            if after - t.word > t.model.max_bytes or not advance(t, at, after):
                break
            at = after
        if at == t.size or kind or kind_before == STANDS_ALONE:
            end_word(t, at)
            if at < t.size and (kind == SPACE or at == t.word):
                at = after
                if kind != SPACE:
                    give_unknown(t, at)
            continue
        at = after
        while at < t.size and not next_kind(t, &after):
            at = after
        give_unknown(t, at)
        if at < t.size:
            after = at
            if next_kind(t, &after) == SPACE:
                at = after


def tokenize(
    const uint8_t[::1] data,
    const int64_t[::1] starts,
    const int64_t[::1] ends,
    config,
    const uint8_t[::1] kinds,
):
    cdef int64_t i, total = check_spans(data.shape[0], starts, ends)
    cdef const uint32_t[::1] units = config.trie, failures = config.failures
    cdef const int32_t[::1] pops = config.pops, of_indicator = config.of_indicator
    cdef bytes suffix = bytes(config.suffix), unknown = bytes(config.unknown)
    cdef bint finds_words = config.finds_words
    if kinds.shape[0] != CODE_POINTS:
        raise ValueError("each code point needs a kind")
    cdef Model model
    model.trie, model.kinds = trie_of(units), &kinds[0]
    # The address of an empty array is never read.
    model.failures, model.failure_count = &failures[0], failures.shape[0] // 2
    model.pops, model.pop_count = &pops[0], pops.shape[0]
    model.of_indicator, model.of_indicator_count = &of_indicator[0], of_indicator.shape[0]
    model.suffix_root, model.after_punctuation = config.suffix_root, config.after_punctuation
    model.max_bytes, model.unknown_id = config.max_bytes, config.unknown_id
    model.suffix, model.unknown = text_of(suffix), text_of(unknown)
    row_splits = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int64_t[::1] splits = row_splits
    cdef const uint8_t* text = address_of(data)
    cdef Tokenizer t
    t.model, t.pieces, t.ids, t.is_damaged = &model, no_pieces(), empty(), False
    cdef Released thread = release_gil_for(starts.shape[0] + 4 * total)
    for i in range(starts.shape[0]):
        t.text, t.size = text + starts[i], ends[i] - starts[i]
        if finds_words:
            cut_text(&t)
        else:
            cut_word(&t)
        splits[i + 1] = count_of(&t.ids)
    regain_gil(thread)
    arrays = (*piece_arrays(&t.pieces), as_array(&t.ids, "i8"), row_splits)
    if t.is_damaged:
        raise ValueError("a link or a piece of the trie leads outside the model or the text")
    return arrays
