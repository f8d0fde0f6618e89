"""Generates inputs that are nearly right, since those reach deepest into a parser."""

from __future__ import annotations

import zlib
from random import Random

import numpy as np

from graphdsl.executor.formats.checkpoint.reader import part_key
from graphdsl.executor.formats.tfrecord.reader import encode_records
from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import encode_tensor
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor
from tools.fuzz import checkpoint_builder as builder

COMPRESSIONS = {b"": 0, b"GZIP": 31, b"ZLIB": 15}
KEYS = (b"", b"a", b"eight...", b"a key of more than sixteen bytes")
EXTREMES = (0, 1, 2, 127, 128, 2**31 - 1, 2**32, 2**40, 2**62, 2**63 - 1)
_CSV_TOKENS = (
    *b', , , " "" 0 1 42 - + . e E 0x p inf nan ( ) NA 9223372036854775808 1e-400 abcdefgh'.split(),
    *(b" ", b"\n", b"\r", b"\r\n", b"\0", b"\xff", b"123456789" * 100),
)
_CELLS = (
    "",
    " ",
    "NA",
    "1",
    "-2",
    "007",
    "1.5",
    "1,5",
    '"1,234.5"',
    "1e9",
    "9" * 25,
    "é",
    '"\n"""',
)


def mutate(random: Random, data: bytes, chance: float = 0.8) -> bytes:
    changed = bytearray(data)
    while random.random() < chance:
        chance = min(chance, 0.6)
        at = random.randint(0, len(changed))
        other = random.randint(0, len(changed))
        removed, added = random.choice(
            [
                (1, bytes(byte ^ 1 << random.randrange(8) for byte in changed[at : at + 1])),
                (1, random.randbytes(1)),
                (1, builder.varints(random.choice(EXTREMES))),
                (0, bytes(changed[other : other + random.randrange(40)])),
                (random.randrange(8), b""),
                (len(changed), b""),
            ]
        )
        changed[at : at + removed] = added
    return bytes(changed)


def _text(random: Random) -> bytes:
    return random.randbytes(random.choice([0, 1, 7, 20, 130, 800]))


def record_file(random: Random) -> bytes:
    """One byte that picks the compression, and the file."""
    choice = random.randrange(len(COMPRESSIONS))
    records = Strings.of([_text(random) for _ in range(random.randrange(5))])
    content = mutate(random, encode_records(records).tobytes() * random.choice([1, 1, 1, 99]), 0.5)
    if bits := list(COMPRESSIONS.values())[choice]:
        cut = random.randint(0, len(content))
        members = [zlib.compress(part, 1, bits) for part in (content[:cut], content[cut:])]
        content = mutate(random, b"".join(members), 0.5)
    return bytes([choice]) + content


def _field(random: Random, number: int, content: bytes) -> bytes:
    """Damage within a field leaves the lengths around it right."""
    content = mutate(random, content, 0.04)
    return builder.varints(number << 3 | 2, len(content)) + content


def _feature(random: Random, kind: int) -> bytes:
    count = random.choice([0, 1, 1, 2, 2, 5])
    if kind == 1:
        return _field(random, 1, b"".join(_field(random, 1, _text(random)) for _ in range(count)))
    tag = b"\x0d" if kind == 2 else b"\x08"
    values = [
        random.randbytes(4) if kind == 2 else builder.varints(random.choice(EXTREMES))
        for _ in range(count)
    ]
    packed, unpacked = _field(random, 1, b"".join(values)), b"".join(tag + v for v in values)
    return _field(random, kind, random.choice([packed, unpacked]))


def example(random: Random) -> bytes:
    kind = random.randint(1, 3)
    record = b""
    for map_field in (1, 2):
        entries = b""
        for key in random.choices(KEYS, k=random.randrange(5)):
            steps = (_field(random, 1, _feature(random, kind)) for _ in range(random.randrange(3)))
            value = _feature(random, kind) if map_field == 1 else b"".join(steps)
            entries += _field(random, 1, _field(random, 1, key) + _field(random, 2, value))
        record += _field(random, map_field, entries)
    return mutate(random, record, 0.2)


def csv_text(random: Random) -> bytes:
    return b"".join(random.choices(_CSV_TOKENS, k=random.choice([1, 2, 3, 5, 30])))


def sheet(random: Random) -> bytes:
    """One byte that picks the options of `from_csv`, and a file as people save them."""
    delimiter, width = random.choice(",,;\t"), random.randint(1, 3)
    rows = [["a", " b", '"c"'][:width]]
    rows += [random.choices(_CELLS, k=width) for _ in range(random.randrange(5))]
    text = random.choice(["\n", "\r\n", "\r"]).join(map(delimiter.join, rows))
    text = random.choice(["", "", "", "sep=;\n", "Title\n\n"]) + text
    encoding = random.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return random.randbytes(1) + mutate(random, text.encode(encoding), 0.4)


def _tensor(random: Random) -> Tensor:
    dims = [random.randrange(4) for _ in range(random.randrange(3))]
    size = int(np.prod(dims))
    if random.random() < 0.3:
        return Strings.of([_text(random) for _ in range(size)], dims)
    dtype = random.choice([d for d in (*dtypes.NUMBERS, dtypes.BOOL) if d.has_values]).numpy
    return np.frombuffer(random.randbytes(size * dtype.itemsize), dtype).reshape(dims)


def tensor_proto(random: Random) -> bytes:
    proto = schema.message_class("TensorProto")()
    tensor = _tensor(random)
    encode_tensor(tensor, proto)
    if random.random() < 0.5:
        if isinstance(tensor, Strings):
            lengths = builder.varints(*tensor.lengths.ravel().tolist())
            proto.tensor_content = mutate(random, lengths + b"".join(tensor.items()), 0.5)
        else:
            proto.tensor_content = b""
            for field in proto.DESCRIPTOR.fields:
                if field.number in (5, 6, 7, 9, 10, 11, 12, 13, 16, 17):  # the lists of numbers
                    values = random.choices(EXTREMES[:6], k=random.randrange(4))
                    getattr(proto, field.name).extend(values)
    for _ in range(random.choice([0, 0, 0, 1, 2, 70])):
        proto.tensor_shape.dim.add(size=random.choice(EXTREMES))
    return mutate(random, schema.serialize(proto), 0.3)


def checkpoint(random: Random) -> bytes:
    """The size of the index in 4 bytes, the index, and the one data file."""
    shard = bytearray()
    entries = {b"": builder.header(1)}
    for name in random.sample(KEYS[1:], 2):
        entries[name] = builder.store(_tensor(random), shard)
    whole = np.arange(6).reshape(3, 2)
    entries[b"parts"] = builder.partitioned(whole, [(0, 1), (1, 2)])
    for start, length in (0, 1), (1, 2):
        key = part_key(b"parts", [(start, length), (0, -1)])
        entries[key] = builder.store(whole[start : start + length], shard)

    def pack(block: bytes) -> bytes:
        if random.random() < 0.5:
            return builder.plain(mutate(random, block, 0.05))
        snappy = builder.varints(len(block)) + b"\xf4" + (len(block) - 1).to_bytes(2, "little")
        return mutate(random, snappy + block, 0.1) + b"\1"

    # Most damage comes before the checksums, which would otherwise stop all of it.
    index = builder.table({key: mutate(random, v, 0.15) for key, v in entries.items()}, pack)
    index = mutate(random, index, 0.05)
    return len(index).to_bytes(4) + index + mutate(random, bytes(shard), 0.2)
