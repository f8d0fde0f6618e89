"""Small tokenizer models and a message type, made without tensorflow-text or protoc."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any

import numpy as np
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

import graphdsl as gd
from graphdsl.executor.formats.proto_types import message_type_of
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


@cache
def descriptors() -> bytes:
    """A `descriptor_source` with `t.M`: for each type `x`, the fields `x`, `xs` and `x_packed`."""
    files: Any = FileDescriptorSet()
    file = files.file.add(name="t.proto", package="t")
    file.enum_type.add(name="E").value.add(name="SEVEN", number=7)
    message = file.message_type.add(name="M")
    message.nested_type.add(name="Group").field.add(name="x", number=1, type=5, label=1)
    named = {"enum": ".t.E", "message": ".t.M", "group": ".t.M.Group"}
    for label, number in FieldDescriptorProto.Type.items():
        kind = label.removeprefix("TYPE_").lower()
        forms = [kind, f"{kind}s", f"{kind}_packed"]
        forms = forms[: {"group": 1, "string": 2, "bytes": 2, "message": 2}.get(kind, 3)]
        for form, name in enumerate(forms):
            field = message.field.add(name=name, number=20 * form + number, type=number)
            field.label = 3 if form else 1
            if kind in named:
                field.type_name = named[kind]
            if form == 2:
                field.options.packed = True
            if name in ("int32", "string", "float"):
                field.default_value = "12"
    return b"bytes://" + bytes(files.SerializeToString())


def proto_fields(wide: bool) -> dict[str, gd.DType[Any]]:
    """The dtype of each field of `t.M`: its own, or if `wide` the widest that it allows."""
    others = {"double": "float64", "float": "float32", "enum": "int32", "bool": "bool"}
    dtypes = {}
    for field in message_type_of(descriptors(), b"t.M").fields:
        kind = field.name.removesuffix("_packed").removesuffix("s")
        name = others.get(kind, kind.replace("sfixed", "int").replace("fixed", "uint"))
        name = name.replace("sint", "int").replace("32", "64" if wide and kind != "enum" else "32")
        dtypes[field.name] = getattr(gd, name, gd.string)
    return dtypes
