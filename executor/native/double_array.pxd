"""Walks a trie in the double-array layout that tensorflow-text's flatbuffers hold.

The array comes from a graph, so no number in it is trusted.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t

cdef enum:
    NOWHERE = -1

cdef struct DoubleArray:
    const uint32_t* units  # at least one, the root
    int64_t size


cdef inline int64_t children_of(const DoubleArray* trie, int64_t node) noexcept nogil:
    """A child's place is this number with the bits of its byte flipped."""
    cdef uint32_t unit = trie.units[node]
    return node ^ ((unit >> 10) << (8 if unit & 0x200 else 0))


cdef inline int64_t walk(
    const DoubleArray* trie, int64_t node, const uint8_t* text, int64_t at, int64_t end
) noexcept nogil:
    """The node that these bytes lead to, or `NOWHERE`."""
    while at < end:
        node = children_of(trie, node) ^ text[at]
        if node >= trie.size or trie.units[node] & 0x800000FFU != text[at]:
            return NOWHERE
        at += 1
    return node


cdef inline int64_t value_at(const DoubleArray* trie, int64_t node) noexcept nogil:
    """The value of the key that ends at a node, or `NOWHERE`."""
    cdef int64_t leaf = children_of(trie, node)
    if not trie.units[node] & 0x100 or leaf >= trie.size:
        return NOWHERE
    return trie.units[leaf] & 0x7FFFFFFF
