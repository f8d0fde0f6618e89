"""Finds patterns that are sequences of character classes, for many strings in one call.

What belongs to a class is not known here: the caller is asked once about each character.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from executor.native.growing cimport Growing, append, as_array, count_of, empty
from executor.native.span_bounds cimport address_of, check_spans
from executor.native.utf8 cimport CODE_POINTS, next_character
from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef enum:
    KNOWN = 1 << 30  # in a character's bits, above those of its classes
    STEPS_PER_BYTE = 16  # a search that goes back more than this gives up
    NO_MATCH = -1
    GAVE_UP = -2

MAX_CLASSES = 30

# One class, repeated from `least` to `most` times. One with no bit ends an alternative.
cdef struct Step:
    int64_t bit
    int64_t least
    int64_t most

cdef struct Search:
    const uint32_t* bits
    const Step* steps
    const Step* steps_end
    const uint8_t* text
    int64_t end
    bint is_whole  # whether a match must reach the end
    int64_t budget


cdef inline uint32_t next_bits(
    const uint32_t* bits, const uint8_t* text, int64_t* at, int64_t end
) noexcept nogil:
    cdef int32_t code = next_character(text, at, end)
    return bits[code] if code >= 0 else 0


cdef inline int64_t skip_ascii(const uint8_t* text, int64_t at, int64_t end) noexcept nogil:
    cdef uint64_t word
    while at + 8 <= end:
        memcpy(&word, text + at, 8)
        if word & 0x8080808080808080ULL:
            break
        at += 8
    while at < end and text[at] < 0x80:
        at += 1
    return at


cdef int64_t follow(Search* search, const Step* step, int64_t at) noexcept nogil:
    """Where the rest of an alternative ends. Each step takes all it can, then gives some back."""
    cdef int64_t after, found, count = 0
    if step.bit == 0:
        return at if at == search.end or not search.is_whole else NO_MATCH
    while count < step.most and at < search.end:
        after = at
        if not next_bits(search.bits, search.text, &after, search.end) & step.bit:
            break
        at = after
        count += 1
    search.budget -= count + 1
    while count >= step.least:
        if search.budget < 0:
            return GAVE_UP
        found = follow(search, step + 1, at)
        if found != NO_MATCH or count == 0:
            return found
        at -= 1
        while search.text[at] & 0xC0 == 0x80:  # it was read as a sound character, so this stops
            at -= 1
        count -= 1
    return NO_MATCH


cdef inline int64_t match_at(Search* search, int64_t at, uint32_t first) noexcept nogil:
    """Where the first alternative that matches ends. `first` is the bits of the character."""
    cdef const Step* step = search.steps
    cdef int64_t found
    while step < search.steps_end:
        if first & step.bit or step.least == 0:
            found = follow(search, step, at)
            if found != NO_MATCH:
                return found
        while step.bit:
            step += 1
        step += 1
    return NO_MATCH


cdef class Classes:
    cdef uint32_t* bits  # by code point; pages that are never written take no memory
    cdef object classify

    def __cinit__(self, classify):
        self.bits = <uint32_t*>calloc(CODE_POINTS, sizeof(uint32_t))
        if self.bits == NULL:
            raise MemoryError("no room for a table of characters")
        self.classify = classify
        self.learn(range(128))

    def __dealloc__(self):
        free(self.bits)

    cdef learn(self, codes):
        """Two threads may learn one character at once; both write the same bits."""
        cdef int32_t code
        for code in codes:
            self.bits[code] = self.classify(chr(code)) | KNOWN

    cdef survey(
        self, const uint8_t* text, const int64_t[::1] starts, const int64_t[::1] ends, int64_t total
    ):
        """Learns the spans' new characters, and says which spans are malformed."""
        result = np.zeros(starts.shape[0], np.uint8)
        cdef uint8_t[::1] is_malformed = result
        cdef Growing new = empty()
        cdef int64_t i, at
        cdef int32_t code
        cdef Released thread = release_gil_for(starts.shape[0] + total // 8)
        for i in range(starts.shape[0]):
            at = skip_ascii(text, starts[i], ends[i])
            while at < ends[i]:
                code = next_character(text, &at, ends[i])
                if code < 0:
                    is_malformed[i] = True
                elif not self.bits[code]:
                    append(&new, code)
                at = skip_ascii(text, at, ends[i])
        regain_gil(thread)
        if new.size or new.failed:
            self.learn(np.unique(as_array(&new, "i8")).tolist())
        return result

    def runs(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
        cdef int64_t total = check_spans(data.shape[0], starts, ends)
        cdef const uint8_t* text = address_of(data)
        self.survey(text, starts, ends, total)
        row_splits = np.zeros(starts.shape[0] + 1, np.int64)
        cdef int64_t[::1] splits = row_splits
        cdef Growing firsts = empty(), lasts = empty()
        cdef int64_t i, at, here, before, end
        cdef bint is_open
        cdef Released thread = release_gil_for(starts.shape[0] + total // 4)
        for i in range(starts.shape[0]):
            at = before = starts[i]
            end, is_open = ends[i], False
            while at < end:
                here = at
                if text[at] < 0x80:
                    at = skip_ascii(text, at, end)
                    before = at - (text[at - 1] != c'\n')
                elif next_bits(self.bits, text, &at, end) & 1:
                    if not is_open:
                        append(&firsts, before)
                    is_open = True
                    continue
                else:
                    before = here
                if is_open:
                    append(&lasts, here)
                    is_open = False
            if is_open:
                append(&lasts, end)
            splits[i + 1] = count_of(&firsts)
        regain_gil(thread)
        return as_array(&firsts, "i8"), as_array(&lasts, "i8"), row_splits


cdef class Pattern:
    cdef Classes classes
    cdef const int64_t[:, ::1] steps
    cdef uint32_t opening  # the classes that a match can start with

    def __cinit__(self, alternatives, classify):
        self.classes = Classes(classify)
        rows = []
        for steps in alternatives:
            is_first = True
            for index, least, most in steps:
                if not (0 <= index < MAX_CLASSES and 0 <= least <= most):
                    raise ValueError("a step needs a class and a range of counts")
                rows.append((1 << index, least, most))
                self.opening |= is_first << index
                is_first = is_first and least == 0
            rows.append((0, 0, 0))
        self.steps = np.array(rows, np.int64)

    cdef Search start(self, const uint8_t* text, bint is_whole):
        cdef const Step* steps = <const Step*>&self.steps[0, 0]
        return Search(self.classes.bits, steps, steps + self.steps.shape[0], text, 0, is_whole, 0)

    def find(
        self,
        const uint8_t[::1] data,
        const int64_t[::1] starts,
        const int64_t[::1] ends,
        bint only_first,
    ):
        cdef int64_t total = check_spans(data.shape[0], starts, ends)
        cdef const uint8_t* text = address_of(data)
        declined = self.classes.survey(text, starts, ends, total)
        row_splits = np.zeros(starts.shape[0] + 1, np.int64)
        cdef uint8_t[::1] is_declined = declined
        cdef int64_t[::1] splits = row_splits
        cdef Search search = self.start(text, False)
        cdef const uint32_t* bits = search.bits
        cdef Growing firsts = empty(), lasts = empty()
        cdef int64_t i, at, here, end, found
        cdef uint32_t first, opening = self.opening
        cdef Released thread = release_gil_for(starts.shape[0] + total)
        for i in range(starts.shape[0]):
            at = ends[i] if is_declined[i] else starts[i]
            search.end = end = ends[i]
            search.budget = STEPS_PER_BYTE * (end - at + 4)
            while at < end:
                here = at
                first = next_bits(bits, text, &at, end)
                if not first & opening:
                    continue
                found = match_at(&search, here, first)
                if found == GAVE_UP:
                    is_declined[i] = True
                    firsts.size = min(firsts.size, 8 * splits[i])
                    lasts.size = min(lasts.size, 8 * splits[i])
                    break
                if found > here:
                    append(&firsts, here)
                    append(&lasts, found)
                    at = end if only_first else found
            splits[i + 1] = count_of(&firsts)
        regain_gil(thread)
        return as_array(&firsts, "i8"), as_array(&lasts, "i8"), row_splits, declined.nonzero()[0]

    def match_whole(
        self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends
    ):
        cdef int64_t total = check_spans(data.shape[0], starts, ends)
        cdef const uint8_t* text = address_of(data)
        declined = self.classes.survey(text, starts, ends, total)
        result = np.zeros(starts.shape[0], np.uint8)
        cdef uint8_t[::1] is_declined = declined, matches = result
        cdef Search search = self.start(text, True)
        cdef int64_t i, at, found
        cdef uint32_t first
        cdef Released thread = release_gil_for(starts.shape[0] + total)
        for i in range(starts.shape[0]):
            at, search.end = starts[i], ends[i]
            search.budget = STEPS_PER_BYTE * (search.end - at + 4)
            first = next_bits(search.bits, text, &at, search.end) if at < search.end else 0
            if not is_declined[i] and (first & self.opening or at == starts[i]):
                found = match_at(&search, starts[i], first)
                matches[i], is_declined[i] = found >= 0, found == GAVE_UP
        regain_gil(thread)
        return result.view(np.bool_), declined.nonzero()[0]
