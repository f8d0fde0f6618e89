"""Makes small checkpoints, for the fuzzer and the tests."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from graphdsl.executor.formats.checkpoint.sorted_tables import FOOTER_BYTES, MAGIC
from graphdsl.executor.native.record_framing import masked_checksum
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.schema import Message
from graphdsl.ops_defs.codec.tensors import encode_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, dtype_of

_ENTRIES_PER_BLOCK = 3


def varints(*numbers: int) -> bytes:
    encoded = bytearray()
    for number in numbers:
        while number >= 0x80:
            number, low = divmod(number, 0x80)
            encoded.append(0x80 + low)
        encoded.append(number)
    return bytes(encoded)


def checksum_of(data: bytes) -> bytes:
    return masked_checksum(data).to_bytes(4, "little")


def plain(block: bytes) -> bytes:
    return block + b"\0"


def table(entries: Mapping[bytes, bytes], pack: Callable[[bytes], bytes] = plain) -> bytes:
    """An index file. `pack` gives a block as it is stored, followed by its kind of compression."""
    file = bytearray()

    def add_block(items: list[tuple[bytes, bytes]]) -> bytes:
        block, previous = b"", b""
        for key, value in items:
            shared = max(n for n in range(len(key) + 1) if previous.startswith(key[:n]))
            block += varints(shared, len(key) - shared, len(value)) + key[shared:] + value
            previous = key
        stored = pack(block + bytes(4) + (1).to_bytes(4, "little"))
        place = varints(len(file), len(stored) - 1)
        file.extend(stored + checksum_of(stored))
        return place

    items = sorted(entries.items())
    groups = [
        items[at : at + _ENTRIES_PER_BLOCK] for at in range(0, len(items), _ENTRIES_PER_BLOCK)
    ]
    index = [(group[-1][0], add_block(group)) for group in groups]
    footer = add_block([]) + add_block(index)
    return bytes(file) + footer.ljust(FOOTER_BYTES - len(MAGIC), b"\0") + MAGIC


def header(shards: int, **fields: object) -> bytes:
    return schema.serialize(schema.message_class("BundleHeaderProto")(num_shards=shards, **fields))


def entry_for(tensor: Tensor) -> Message:
    entry = schema.message_class("BundleEntryProto")(dtype=dtype_of(tensor).number)
    encode_shape(Shape(tensor.shape), entry.shape)
    return entry


def store(tensor: Tensor, shard: bytearray, shard_id: int = 0) -> bytes:
    """Adds a tensor to a data file, and gives its entry in the index."""
    if isinstance(tensor, Strings):
        lengths = tensor.lengths.astype("<u4").tobytes()
        rest = checksum_of(lengths) + b"".join(tensor.items())
        content, summed = varints(*tensor.lengths.ravel().tolist()) + rest, lengths + rest
    else:
        content = summed = tensor.tobytes()
    entry = entry_for(tensor)
    entry.shard_id, entry.offset, entry.size = shard_id, len(shard), len(content)
    entry.crc32c = masked_checksum(summed)
    shard += content
    return schema.serialize(entry)


def partitioned(whole: Tensor, row_ranges: list[tuple[int, int]]) -> bytes:
    """The entry of a matrix whose parts have these starts and lengths."""
    entry = entry_for(whole)
    for start, length in row_ranges:
        entry.slices.add(extent=[{"start": start, "length": length}, {}])
    return schema.serialize(entry)
