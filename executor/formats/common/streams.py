"""Reads files as plain, GZIP or ZLIB streams of bytes."""

from __future__ import annotations

import os
import zlib
from typing import Any

import numpy as np

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import LFS_POINTER, explain_other_format, is_lfs_pointer
from graphdsl.ops_defs.families.datasets.files import check_compression
from graphdsl.ops_defs.filesystem.files import display_path, open_file
from graphdsl.ops_defs.strings import Buffer

_WINDOW_BITS = {b"GZIP": 31, b"ZLIB": 15}
HEAD_BYTES = 64  # enough of a file's start to tell what it is
_PIECE_BYTES = 1 << 17  # compressed bytes read at a time
_INFLATE_BYTES = 1 << 18  # bounds what one piece may grow to at a time


def window_bits(compression: bytes) -> int:
    """The number by which zlib knows a compression type."""
    check_compression(compression)
    return _WINDOW_BITS[compression]


def compression_of(head: bytes) -> bytes:
    """The compression whose header these first bytes of a file match, or `b""`."""
    if head.startswith(b"\x1f\x8b"):
        return b"GZIP"
    if len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0:
        return b"ZLIB"
    return b""


def explain_mismatch(head: bytes, compression: bytes) -> str | None:
    """What a file that failed to read really is, if its start shows that, with the fix."""
    if is_lfs_pointer(head):
        return LFS_POINTER
    if other := explain_other_format(head):
        return other
    found = compression_of(head)
    if found == compression or len(head) < 2:
        return None
    wanted = compression.decode() or "plain"
    return (
        f"the file was read as {wanted} but looks {found.decode() or 'plain'}; "
        f"set the compression type to {found.decode()!r}"
    )


class Stream:
    """The bytes of an uncompressed file. It closes the file when it is dropped."""

    def __init__(self, path: bytes) -> None:
        self.name = display_path(path)
        self._file = open_file(path)

    def read_into(self, target: Buffer) -> int:
        """Fills some of `target`, and says how much. Zero means the end."""
        return self._file.readinto(target.data)

    def seek(self, offset: int) -> int:
        """Moves to an uncompressed offset, or the end if that is nearer, and says where."""
        return self._file.seek(min(offset, self.size()))

    def stored_offset(self) -> int:
        """How far the file, as it is stored, has been read."""
        return self._file.tell()

    def size(self) -> int:
        """The bytes of the file as it is stored."""
        here = self._file.tell()
        end = self._file.seek(0, os.SEEK_END)
        self._file.seek(here)
        return end

    def close(self) -> None:
        self._file.close()


class InflatedStream(Stream):
    """The bytes inside a compressed file of any number of members.

    Every byte before a cut or damage is delivered. Then `read_into` raises `DataLossError`,
    with a message that leaves it to the reader to say where.
    """

    def __init__(self, path: bytes, compression: bytes) -> None:
        from isal import isal_zlib

        self._window_bits = window_bits(compression)
        super().__init__(path)
        self._compression = compression
        self._library: Any = isal_zlib
        self._damaged = range(0)  # compressed offsets known to hold a fault
        self._head = b""
        self._reset()

    def _reset(self) -> None:
        self._member: Any = None
        self._input = b""
        self._piece = range(0)  # the compressed offsets last read
        self._offset = 0

    def read_into(self, target: Buffer) -> int:
        output = self._inflate(min(len(target), _INFLATE_BYTES))
        target.data[: len(output)] = output
        return len(output)

    def seek(self, offset: int) -> int:
        if offset < self._offset:
            super().seek(0)
            self._reset()
        while self._offset < offset and self._inflate(min(offset - self._offset, _INFLATE_BYTES)):
            pass
        return self._offset

    def _inflate(self, limit: int) -> bytes:
        while True:
            if self._member is None:
                if not (self._input or self._read_piece()):
                    if not self._head:  # even no data has a header and a checksum
                        raise self._data_loss("is empty, so the file is cut")
                    return b""
                self._member = self._library.decompressobj(self._window_bits)
            try:
                output: bytes = self._member.decompress(self._input, limit)
            except self._library.error as error:
                self._approach_damage(error)
                continue
            if self._member.eof:
                self._input, self._member = self._member.unused_data, None
            else:
                self._input = self._member.unconsumed_tail
            if output:
                self._offset += len(output)
                return output
            if self._member is not None and not self._input and not self._read_piece():
                raise self._data_loss("stops before its end, so the file is cut")

    def _read_piece(self) -> bool:
        at = self._piece.stop
        size = 1 if at in self._damaged else _PIECE_BYTES
        if at < self._damaged.start:
            size = min(size, self._damaged.start - at)
        piece = np.empty(size, np.uint8)
        self._input = piece[: super().read_into(piece)].tobytes()
        self._piece = range(at, at + len(self._input))
        if at == len(self._head):
            self._head += self._input[: HEAD_BYTES - at]
        return bool(self._input)

    def _approach_damage(self, error: Exception) -> None:
        """Starts again, to take the bad piece byte by byte: a failed call drops its output."""
        if self._piece.start in self._damaged or not self._file.seekable():
            raise self._data_loss(f"is damaged ({error})") from None
        self._damaged = self._piece
        self._library = zlib  # unlike isal, it never reads ahead of what it has delivered
        delivered = self._offset
        super().seek(0)
        self._reset()
        self.seek(delivered)

    def _data_loss(self, problem: str) -> errors.DataLossError:
        return errors.DataLossError(
            explain_mismatch(self._head, self._compression)
            or f"the {self._compression.decode()} stream {problem}; copy or write the file again"
        )


def open_stream(path: bytes, compression: bytes = b"") -> Stream:
    return InflatedStream(path, compression) if compression else Stream(path)
