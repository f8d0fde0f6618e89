"""A trie of words that is built as they come."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

# The trie is one hash table of edges. A node is the number of the cell that leads to it.
# A cell holds its edge, shifted by one bit that says if a word ends there; 0 is a free cell.
cdef enum:
    NO_NODE = -1

cdef struct Trie:
    uint64_t* cells
    int shift
    int64_t root  # the number of cells, which no cell has


cdef inline uint64_t edge_of(int64_t node, uint8_t byte) noexcept nogil:
    return <uint64_t>(node + 1) << 8 | byte


cdef inline int64_t cell_for(const Trie* trie, uint64_t edge) noexcept nogil:
    """The edge's cell, or the free one that it would take."""
    cdef int64_t at = (edge * 0x9E3779B97F4A7C15ULL) >> trie.shift
    while trie.cells[at] and trie.cells[at] >> 1 != edge:
        at = (at + 1) & (trie.root - 1)
    return at


cdef inline int64_t descend(
    const Trie* trie, int64_t node, const uint8_t* text, int64_t at, int64_t end
) noexcept nogil:
    while at < end and node != NO_NODE:
        node = cell_for(trie, edge_of(node, text[at]))
        if not trie.cells[node]:
            return NO_NODE
        at += 1
    return node


cdef inline object empty_trie(Trie* trie, int64_t total):
    """Makes room for words of `total` bytes. The caller keeps the cells that it returns."""
    import numpy as np

    cdef int bits = 4
    while 1LL << bits < total + total // 4 + 1:
        bits += 1
    cdef uint64_t[::1] cells = np.zeros(1LL << bits, np.uint64)
    trie[0] = Trie(&cells[0], 64 - bits, 1LL << bits)
    return cells


cdef inline int64_t add_word(
    Trie* trie, const uint8_t* text, int64_t start, int64_t end
) noexcept nogil:
    """The node at which it ends."""
    cdef int64_t at, node = trie.root
    cdef uint64_t edge
    for at in range(start, end):
        edge = edge_of(node, text[at])
        node = cell_for(trie, edge)
        trie.cells[node] |= edge << 1 | (at + 1 == end)
    return node
