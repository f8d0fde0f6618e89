"""Open-addressing indexes from keys to dense slot numbers.

A cell holds the top half of a key's hash and its slot plus one; 0 is a free cell. The keys lie in
a second array, in slot order. Probing is linear, and at most half of the cells are in use. A batch
goes through each step in chunks, so that its cache misses overlap.
"""

import numpy as np

from graphdsl.ops_defs.string_buffers import copy_spans

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from executor.native.fingerprint cimport K0, K1, K2, fingerprint
from executor.native.span_bounds cimport address_of, check_spans
from ops_defs.machine cimport Released, prefetch, regain_gil, release_gil_for

cdef enum:
    CHUNK = 128
    SMALL = 1 << 18  # up to this many keys an index grows fourfold, which halves the moves
    ROOMY_BITS = 14  # while they fit the cache, more cells spare the probes that are hard to predict
    INLINE = 16  # a string of up to this many bytes lies in its key

cdef struct IntKey:
    int64_t value

cdef struct StringKey:
    # A short string's bytes, padded with zeros; or a long one's offset and fingerprint.
    uint64_t head
    uint64_t tail
    int64_t length

ctypedef fused Key:
    IntKey
    StringKey

cdef struct Table:
    uint64_t* cells
    uint64_t mask  # the number of cells, less one
    int shift  # takes a hash or a cell to its home
    int64_t count
    void* keys
    uint8_t* heap  # the bytes of long strings
    int64_t heap_used

cdef struct Batch:
    int64_t count
    const int64_t* values  # the integers, or the starts of the strings
    const int64_t* ends
    const uint8_t* data
    int64_t size

# The 16 bytes from `INLINE - n` on are a mask for a string of `n` bytes.
cdef uint8_t MASKS[2 * INLINE]
memset(MASKS, 0xFF, INLINE)


cdef inline void read_key(const Batch* batch, int64_t i, Key* key) noexcept nogil:
    cdef uint64_t words[2]
    cdef uint64_t masks[2]
    cdef int64_t start = batch.values[i]
    if Key is IntKey:
        key.value = start
    else:
        key.length = batch.ends[i] - start
        if key.length > INLINE:
            key.head, key.tail = start, fingerprint(batch.data + start, key.length)
            return
        if start + INLINE <= batch.size:
            memcpy(words, batch.data + start, INLINE)
        else:
            memset(words, 0, INLINE)
            memcpy(words, batch.data + start, key.length)
        memcpy(masks, &MASKS[INLINE - key.length], INLINE)
        key.head, key.tail = words[0] & masks[0], words[1] & masks[1]


cdef inline uint64_t hash_of(const Key* key) noexcept nogil:
    """The key's hash, in the top half."""
    cdef uint64_t mixed
    if Key is IntKey:
        mixed = <uint64_t>key.value * K0
    else:
        mixed = (key.head if key.length <= INLINE else 0) * K0 + <uint64_t>key.length
        mixed = ((mixed ^ mixed >> 32) + key.tail) * K2
    return (mixed ^ mixed >> 32) * K1 & 0xFFFFFFFF00000000ULL


cdef inline int64_t slot_in(uint64_t cell) noexcept nogil:
    """-1 for a free cell."""
    return <int64_t><uint32_t>cell - 1


cdef inline uint64_t next_candidate(const Table* table, uint64_t at, uint64_t hash) noexcept nogil:
    """The first cell from `at` on that is free or has this hash."""
    while min(table.cells[at], (table.cells[at] ^ hash) >> 32):  # one branch, which is seldom taken
        at = (at + 1) & table.mask
    return at


cdef inline bint matches(
    const Table* table, int64_t slot, const Key* key, const uint8_t* data
) noexcept nogil:
    cdef const Key* held = <const Key*>table.keys + slot
    if Key is IntKey:
        return held.value == key.value
    else:
        if held.length != key.length or held.tail != key.tail:
            return False
        if key.length <= INLINE:
            return held.head == key.head
        return memcmp(table.heap + held.head, data + key.head, key.length) == 0


cdef inline bint settles(const Table* table, int64_t slot, const Key* key) noexcept nogil:
    """Whether a candidate is free or plainly the key. It takes no branch on which of the two."""
    cdef const Key* held = <const Key*>table.keys + max(slot, 0)
    cdef uint64_t differs
    if Key is IntKey:
        differs = held.value ^ key.value
    else:
        differs = held.head ^ key.head | held.tail ^ key.tail | held.length ^ key.length
        differs |= key.length > INLINE
    return not differs & ~(slot >> 63)


cdef inline uint64_t locate(
    const Table* table, uint64_t at, uint64_t hash, const Key* key, const uint8_t* data
) noexcept nogil:
    """The key's cell, or the free one that it would take. `data` holds a long key's bytes."""
    while True:
        at = next_candidate(table, at, hash)
        if table.cells[at] == 0 or matches(table, slot_in(table.cells[at]), key, data):
            return at
        at = (at + 1) & table.mask


cdef inline int64_t append_key(Table* table, const Key* key, const uint8_t* data) noexcept nogil:
    cdef Key* held = <Key*>table.keys + table.count
    held[0] = key[0]
    if Key is StringKey:
        if key.length > INLINE:
            memcpy(table.heap + table.heap_used, data + key.head, key.length)
            held.head = table.heap_used
            table.heap_used += key.length
    table.count += 1
    return table.count - 1


cdef void look_up(
    Table* table, const Batch* batch, int64_t* slots, bint adding, Key* keys
) noexcept nogil:
    """Finds each key's slot. `keys` is room for a chunk; the table has room for what is added."""
    cdef uint64_t hashes[CHUNK]
    cdef uint64_t places[CHUNK]
    cdef uint64_t at
    cdef int64_t i, size, slot, done = 0
    while done < batch.count:
        size = min(<int64_t>CHUNK, batch.count - done)
        for i in range(size):
            read_key(batch, done + i, &keys[i])
            hashes[i] = hash_of(&keys[i])
            prefetch(&table.cells[hashes[i] >> table.shift])
        for i in range(size):
            places[i] = next_candidate(table, hashes[i] >> table.shift, hashes[i])
            slot = max(slot_in(table.cells[places[i]]), 0)
            prefetch(<Key*>table.keys + slot)
            if Key is StringKey:
                prefetch(&(<Key*>table.keys)[slot].length)
        for i in range(size):
            slots[done + i] = slot = slot_in(table.cells[places[i]])
            if not adding and settles(table, slot, &keys[i]):
                continue
            at = locate(table, places[i], hashes[i], &keys[i], batch.data)
            if adding and table.cells[at] == 0:
                slot = append_key(table, &keys[i], batch.data)
                table.cells[at] = hashes[i] | <uint64_t>(slot + 1)
            slots[done + i] = slot_in(table.cells[at])
        done += size


cdef void free_cell(Table* table, uint64_t hole) noexcept nogil:
    """Moves later cells back, so that no probe stops early at the hole."""
    cdef uint64_t home, at = (hole + 1) & table.mask
    while table.cells[at] != 0:
        home = table.cells[at] >> table.shift
        if (at - home) & table.mask >= (at - hole) & table.mask:
            table.cells[hole] = table.cells[at]
            hole = at
        at = (at + 1) & table.mask
    table.cells[hole] = 0


cdef inline uint64_t cell_of_slot(const Table* table, Key* keys, int64_t slot) noexcept nogil:
    cdef uint64_t at = hash_of(&keys[slot]) >> table.shift
    while slot_in(table.cells[at]) != slot:
        at = (at + 1) & table.mask
    return at


cdef void drop_slots(
    Table* table,
    Key* keys,
    const int64_t[::1] dropped,
    const int64_t[::1] sources,
    const int64_t[::1] targets,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(dropped.shape[0]):
        free_cell(table, cell_of_slot(table, keys, dropped[i]))
    for i in range(sources.shape[0]):
        table.cells[cell_of_slot(table, keys, sources[i])] -= sources[i] - targets[i]
        keys[targets[i]] = keys[sources[i]]
    table.count -= dropped.shape[0]


cdef void move_cells(const uint64_t* old, uint64_t count, Table* table) noexcept nogil:
    """Homes follow the order of the hashes, so both arrays are walked from front to back."""
    cdef uint64_t i, at
    for i in range(count):
        if old[i] != 0:
            at = old[i] >> table.shift
            while table.cells[at] != 0:
                at = (at + 1) & table.mask
            table.cells[at] = old[i]


cdef void* memory_of(array) except NULL:
    return <void*>address_of(array.reshape(-1).view(np.uint8))


cdef class KeyIndex:
    cdef Table table
    cdef object cells, rows  # these own the table's memory; a row is a key
    cdef bint strings
    cdef Py_ssize_t readers
    cdef bint writing

    def __cinit__(self, capacity=0):
        self.strings = isinstance(self, StringIndex)
        self.rows = np.empty((0, 3 if self.strings else 1), np.int64)
        self.reserve(max(capacity, 1))

    def __len__(self):
        return self.table.count

    cdef int enter(self, bint writing) except -1:
        """Refuses a race, in which one thread would free the memory that another reads."""
        if self.writing or (writing and self.readers):
            raise RuntimeError("an index was changed while in use: guard it with a lock")
        self.writing = writing
        self.readers += not writing
        return 0

    cdef void leave(self) noexcept:
        self.readers -= not self.writing
        self.writing = False

    cdef int reserve(self, int64_t count) except -1:
        if count <= len(self.rows):
            return 0
        if count > 1LL << 31:
            raise MemoryError(f"an index holds up to 2**31 keys, not {count}")
        cdef int bits = 4
        while 1LL << (bits - 1) < count:
            bits += 1
        rows = np.empty((1LL << (bits - 1), self.rows.shape[1]), np.int64)
        bits = max(bits, min(bits + 3, ROOMY_BITS))
        cells = np.zeros(1LL << bits, np.uint64)
        rows[: self.table.count] = self.rows[: self.table.count]
        cdef Table grown = self.table
        grown.cells, grown.keys = <uint64_t*>memory_of(cells), memory_of(rows)
        grown.mask, grown.shift = (1ULL << bits) - 1, 64 - bits
        cdef Released thread = release_gil_for(grown.count)
        if grown.count:
            move_cells(self.table.cells, self.table.mask + 1, &grown)
        regain_gil(thread)
        self.table, self.cells, self.rows = grown, cells, rows
        return 0

    cdef int make_room(self, const Batch* batch) except -1:
        cdef int64_t needed = self.table.count + batch.count, room = len(self.rows)
        if needed > room and room <= SMALL:
            needed = max(needed, 4 * room)
        return self.reserve(needed)

    cdef slots_of(self, const Batch* batch, bint adding):
        cdef IntKey integers[CHUNK]
        cdef StringKey strings[CHUNK]
        result = np.empty(batch.count, np.int64)
        if not batch.count:
            return result
        cdef int64_t[::1] slots = result
        cdef Released thread = release_gil_for(4 * batch.count)
        if self.strings:
            look_up(&self.table, batch, &slots[0], adding, &strings[0])
        else:
            look_up(&self.table, batch, &slots[0], adding, &integers[0])
        regain_gil(thread)
        return result

    cdef find_or_add(self, Batch batch, bint adding):
        self.enter(adding)
        try:
            if adding:
                self.make_room(&batch)
            return self.slots_of(&batch, adding)
        finally:
            self.leave()

    cdef drop(self, Batch batch):
        self.enter(True)
        try:
            slots = self.slots_of(&batch, False)
            dropped = np.unique(slots[slots >= 0])
            kept = self.table.count - len(dropped)
            targets = dropped[dropped < kept]
            last = np.arange(kept, self.table.count, dtype=np.int64)
            sources = np.delete(last, dropped[len(targets) :] - kept)
            keys = self.table.keys
            if self.strings:
                drop_slots[StringKey](&self.table, <StringKey*>keys, dropped, sources, targets)
            else:
                drop_slots[IntKey](&self.table, <IntKey*>keys, dropped, sources, targets)
            return sources, targets
        finally:
            self.leave()


cdef Batch int_batch(const int64_t[::1] keys) noexcept:
    return Batch(keys.shape[0], &keys[0], NULL, NULL, 0)


cdef class IntIndex(KeyIndex):
    def insert(self, const int64_t[::1] keys not None):
        return self.find_or_add(int_batch(keys), True)

    def find(self, const int64_t[::1] keys not None):
        return self.find_or_add(int_batch(keys), False)

    def remove(self, const int64_t[::1] keys not None):
        return self.drop(int_batch(keys))

    def keys(self):
        return self.rows[: self.table.count, 0].copy()


cdef Batch string_batch(
    const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends
) except *:
    check_spans(data.shape[0], starts, ends)
    return Batch(starts.shape[0], &starts[0], &ends[0], address_of(data), data.shape[0])


cdef class StringIndex(KeyIndex):
    cdef object heap

    def __cinit__(self, capacity=0):
        self.heap = np.empty(0, np.uint8)

    cdef int make_room(self, const Batch* batch) except -1:
        cdef int64_t i, length, needed = 0
        for i in range(batch.count):
            length = batch.ends[i] - batch.values[i]
            needed += length if length > INLINE else 0
        if self.table.heap_used + needed > len(self.heap):
            self.rebuild_heap(needed)
        return KeyIndex.make_room(self, batch)

    cdef int rebuild_heap(self, int64_t needed) except -1:
        """Drops the bytes of removed keys. The spare room pays for the pass over the keys."""
        rows = self.rows[: self.table.count]
        long = np.flatnonzero(rows[:, 2] > INLINE)
        starts, lengths = rows[long, 0], rows[long, 2]
        used = int(lengths.sum())
        heap = np.empty(2 * used + len(rows) + needed, np.uint8)
        copy_spans(self.heap, starts, starts + lengths, heap[:used])
        rows[long, 0] = lengths.cumsum() - lengths
        self.heap, self.table.heap, self.table.heap_used = heap, <uint8_t*>memory_of(heap), used
        return 0

    def insert(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
        return self.find_or_add(string_batch(data, starts, ends), True)

    def find(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
        return self.find_or_add(string_batch(data, starts, ends), False)

    def remove(self, const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
        return self.drop(string_batch(data, starts, ends))

    def keys(self):
        rows = self.rows[: self.table.count]
        inline = np.ascontiguousarray(rows[:, :2]).reshape(-1).view(np.uint8)
        data = np.concatenate([self.heap[: self.table.heap_used], inline])
        places = self.table.heap_used + INLINE * np.arange(len(rows), dtype=np.int64)
        starts = np.where(rows[:, 2] > INLINE, rows[:, 0], places)
        return data, starts, starts + rows[:, 2]


def claim_buckets(uint8_t[::1] is_taken not None, const uint64_t[::1] hashes not None):
    cdef uint64_t at, step, mask = is_taken.shape[0] - 1
    cdef Py_ssize_t i
    if is_taken.shape[0] == 0 or is_taken.shape[0] & mask:
        raise ValueError(f"the number of buckets must be a power of 2, not {is_taken.shape[0]}")
    result = np.empty(hashes.shape[0], np.int64)
    cdef int64_t[::1] claimed = result
    for i in range(hashes.shape[0]):
        at, step = hashes[i] & mask, 0
        while is_taken[at]:
            step += 1
            if step > mask:
                raise ValueError("every bucket is taken")
            at = (at + step) & mask
        is_taken[at], claimed[i] = True, at
    return result
