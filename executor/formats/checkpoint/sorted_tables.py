"""Reads a table in LevelDB's format: blocks of sorted keys and values, an index, and a footer."""

from __future__ import annotations

from collections.abc import Iterator

from graphdsl.executor.native.record_framing import masked_checksum
from graphdsl.ops_defs import errors

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
FOOTER_BYTES = 48
_PLAIN, _SNAPPY = 0, 1
_TRAILER_BYTES = 5  # the kind of compression, and a checksum
# Writers spell out every 16th key, so real keys cannot add up to this many times their block.
_MAX_KEY_GROWTH = 64


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def has_more(self) -> bool:
        return self._at < len(self._data)

    def take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._data):
            raise errors.DataLossError("an entry runs past the end of its block")
        return self._data[self._at - size : self._at]

    def take_number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def take_varint(self) -> int:
        value = 0
        for shift in range(0, 64, 7):
            [byte] = self.take(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise errors.DataLossError("a number is longer than 64 bits")

    def take_place(self) -> range:
        start = self.take_varint()
        return range(start, start + self.take_varint())


def read_table(data: bytes) -> dict[bytes, bytes]:
    """Every entry of a table, with checksums verified. Errors leave the file to be named."""
    if len(data) < FOOTER_BYTES or not data.endswith(MAGIC):
        raise errors.DataLossError("it does not end as a table does, so it is cut or is no index")
    footer = _Cursor(data[-FOOTER_BYTES:])
    footer.take_place()  # of filters, which only speed up searches
    table: dict[bytes, bytes] = {}
    reached = 0
    for _, value in _entries(data, footer.take_place()):
        place = _Cursor(value).take_place()
        if place.start < reached:
            raise errors.DataLossError(f"the block at byte {place.start} overlaps another")
        reached = place.stop
        table.update(_entries(data, place))
    return table


def _checked_block(data: bytes, place: range) -> bytes:
    where = f"the block at byte {place.start}"
    if place.stop + _TRAILER_BYTES > len(data):
        raise errors.DataLossError(f"{where} runs past the end of the file")
    checksum = int.from_bytes(data[place.stop + 1 : place.stop + _TRAILER_BYTES], "little")
    if masked_checksum(data[place.start : place.stop + 1]) != checksum:
        raise errors.DataLossError(f"{where} does not match its checksum")
    block, compression = data[place.start : place.stop], data[place.stop]
    if compression not in (_PLAIN, _SNAPPY):
        raise errors.DataLossError(f"{where} has the unknown compression {compression}")
    return _expand_snappy(block) if compression == _SNAPPY else block


def _expand_snappy(block: bytes) -> bytes:
    """Snappy holds the whole size, then pieces: each is literal, or repeats earlier output."""
    cursor = _Cursor(block)
    size = cursor.take_varint()
    output = bytearray()
    while cursor.has_more():
        high, form = divmod(cursor.take_number(1), 4)
        if form == 0:
            output += cursor.take(1 + (high if high < 60 else cursor.take_number(high - 59)))
            continue
        if form == 1:
            length, distance = 4 + high % 8, high // 8 * 256 + cursor.take_number(1)
        else:
            length, distance = 1 + high, cursor.take_number(2 if form == 2 else 4)
        if not 0 < distance <= len(output):
            raise errors.DataLossError("a compressed block refers to bytes before its start")
        start = len(output) - distance
        output += (output[start : start + length] * (length // distance + 1))[:length]
    if len(output) != size:
        raise errors.DataLossError(f"wanted a block of {size} bytes, found {len(output)}")
    return bytes(output)


def _entries(data: bytes, place: range) -> Iterator[tuple[bytes, bytes]]:
    block = _checked_block(data, place)
    # The block ends with the offsets of its fully spelled keys, and then their count.
    size = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    if size < 0:
        raise errors.DataLossError(f"the block at byte {place.start} is too short for its keys")
    cursor = _Cursor(block[:size])
    key = b""
    key_budget = _MAX_KEY_GROWTH * size
    while cursor.has_more():
        shared, added, value_size = (cursor.take_varint() for _ in range(3))
        key_budget -= shared
        if shared > len(key) or key_budget < 0:
            raise errors.DataLossError(f"the block at byte {place.start} has a malformed key")
        key = key[:shared] + cursor.take(added)
        yield key, cursor.take(value_size)
