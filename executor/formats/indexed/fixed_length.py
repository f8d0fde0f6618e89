"""Uncompressed files of records of one length, read by index."""

from __future__ import annotations

import os

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.reader import BLOCK_BYTES
from graphdsl.executor.formats.indexed.files import IndexedFile, bytes_at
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
        return self._runs(np.array([start]), count) if count > 0 else EMPTY_BLOCK

    def gather(self, rows: Offsets) -> Block:
        return self._runs(rows, 1)

    def _runs(self, firsts: Offsets, length: int) -> Block:
        starts, count = self._header + firsts * self._record, len(firsts) * length
        data = bytes_at(self._file, starts, starts + length * self._record)
        if len(data) != count * self._record:
            raise self.miscounted(self._count, "fewer")
        return Block.of_rows([Strings.from_offsets(data, np.arange(count + 1) * self._record)])
