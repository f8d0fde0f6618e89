"""Small tokenizer models, made without tensorflow-text."""

from __future__ import annotations

import struct

import numpy as np

from graphdsl.ops_defs.tensors import Array


def flatbuffer(*fields: int | tuple[int, bytes]) -> Array:
    """A root table whose fields are 32-bit numbers, or `(count, data)` for a vector."""
    places = [4 + 4 * index for index in range(len(fields))]
    directory = struct.pack(f"<{len(fields) + 2}H", 4 + 2 * len(fields), places[-1] + 4, *places)
    directory += bytes(-len(directory) % 4)
    table, heap = struct.pack("<i", len(directory)), b""
    for place, field in zip(places, fields, strict=True):
        if isinstance(field, tuple):
            table += struct.pack("<I", places[-1] + 4 - place + len(heap))
            heap += struct.pack("<I", field[0]) + field[1] + bytes(-len(field[1]) % 4)
        else:
            table += struct.pack("<I", field)
    return np.frombuffer(struct.pack("<I", 4 + len(directory)) + directory + table + heap, np.uint8)


def double_array(values: dict[bytes, int]) -> tuple[Array, dict[bytes, int]]:
    """A trie with 256 units for each node's children, and the node of each key's prefixes."""
    prefixes = sorted({key[:size] for key in values for size in range(len(key) + 1)})
    units, nodes = np.full(256 * (len(prefixes) + 1), 1 << 31, np.uint32), {b"": 0}
    for number, prefix in enumerate(prefixes, 1):
        if prefix:
            nodes[prefix] = 256 * (prefixes.index(prefix[:-1]) + 1) + prefix[-1]
        node = nodes[prefix]
        units[node] = (node ^ 256 * number) << 10 | (prefix in values) << 8 | node & 255
        if prefix in values:
            units[256 * number] |= values[prefix]
    return units, nodes


def normalizer_model(replacements: dict[str, str]) -> Array:
    """A fast normaliser that replaces these characters, and drops NUL."""
    pool, values = b"", {}
    for old, new in replacements.items():
        values[old.encode()] = 1 << 30 | len(pool) << 6 | len(new.encode())
        pool += new.encode()
    units, _ = double_array(values)
    return flatbuffer(0, (len(units), units.tobytes()), 1 << 30, (len(pool), pool))


def wordpiece_model(finds_words: bool) -> Array:
    """A fast model of the pieces `[UNK] a abc ##b ##c .`, with its links worked out by hand."""
    a, abc, b, c, stop = 1 << 8, 2 << 8 | 2, 1 << 30 | 3 << 8, 1 << 30 | 4 << 8, 5 << 8
    pieces = {b"a": a, b"abc": abc, b"##b": b, b"##c": c, b".": stop, b"\x11\x11": 0}
    units, nodes = double_array(pieces)
    failures = np.full((len(units), 2), 0xFFFFFFFF, np.uint32)
    failures[[nodes[each] for each in (b"a", b"abc", b"##b", b"##c")], 0] = nodes[b"##"]
    failures[nodes[b"."], 0] = nodes[b"\x11" if finds_words else b"##"]
    failures[nodes[b"ab"]] = nodes[b"##b"], 0
    return flatbuffer(
        (len(units), units.tobytes()),
        (len(units), failures.tobytes()),
        (1, struct.pack("<i", a)),
        nodes[b"##"],
        8,
        (2, b"##"),
        (5, b"[UNK]"),
        0,
        (1, bytes(4)),
        nodes[b"\x11"],
        finds_words,
    )
