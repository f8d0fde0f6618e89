"""Uncompressed files of records of one length, read by index."""

from __future__ import annotations

import os

import numpy as np

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.reader import BLOCK_BYTES
from graphdsl.executor.formats.indexed.files import IndexedFile
from graphdsl.ops_defs.filesystem.files import open_file
from graphdsl.ops_defs.strings import Offsets, Strings


class FixedLengthFile(IndexedFile):
    def __init__(self, path: bytes, header: int, record: int, footer: int) -> None:
        super().__init__(path)
        self._file = open_file(path)
        self._header, self._record = header, record
        self._count = (self._file.seek(0, os.SEEK_END) - header - footer) // record

    def count(self) -> int:
        return self._count

    def read(self, start: int, stop: int) -> Block:
        count = min(stop, self._count, start + max(1, BLOCK_BYTES // self._record)) - start
        return self._block([self._bytes(start, count)], count) if count > 0 else EMPTY_BLOCK

    def gather(self, rows: Offsets) -> Block:
        return self._block([self._bytes(row, 1) for row in rows.tolist()], len(rows))

    def _bytes(self, start: int, count: int) -> bytes:
        return self._file.read_range(self._header + start * self._record, count * self._record)

    def _block(self, pieces: list[bytes], count: int) -> Block:
        data = np.frombuffer(b"".join(pieces), np.uint8)
        if len(data) != count * self._record:
            raise self.miscounted(self._count, "fewer")
        return Block.of_rows([Strings.from_offsets(data, np.arange(count + 1) * self._record)])
