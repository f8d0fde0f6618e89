"""Uncompressed TFRecord files, read by index."""

from __future__ import annotations

import os
from array import array
from functools import cached_property

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.indexed.files import IndexedFile, bytes_at
from graphdsl.executor.formats.tfrecord.reader import CHECKSUM_BYTES, HEADER_BYTES, RecordReader
from graphdsl.executor.native import record_framing
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.strings import Offsets, Strings

_FRAME_BYTES = HEADER_BYTES + CHECKSUM_BYTES
_LOCAL_CHUNK_BYTES, _REMOTE_CHUNK_BYTES = 1 << 18, 1 << 23
_LONG_RECORD_BYTES = 1 << 13  # from here on, it is cheaper to hop from header to header


class TFRecordOpener:
    """Keeps where the records of each counted file start: 8 bytes for each."""

    def __init__(self) -> None:
        self._offsets: dict[bytes, Offsets] = {}

    def __call__(self, path: bytes) -> TFRecordFile:
        return TFRecordFile(path, self._offsets)


class TFRecordFile(IndexedFile):
    """A pass from its start streams. Anything else first walks the headers."""

    def __init__(self, path: bytes, known: dict[bytes, Offsets]) -> None:
        super().__init__(path)
        self._known = known
        self._reader: RecordReader | None = None
        self._stated: int | None = None

    @cached_property
    def _file(self) -> files.File:
        return files.open_file(self.path)

    @property
    def _offsets(self) -> Offsets:
        """Those of all records, and of the file's end."""
        if self.path not in self._known:
            self._known[self.path] = self._walk(None)
        return self._known[self.path]

    def count(self) -> int:
        return len(self._offsets) - 1

    def expect_count(self, stated: int) -> None:
        self._stated = stated

    def read(self, start: int, stop: int) -> Block:
        reader = self._reader
        if reader is None or reader.is_closed or reader.next_number != start:
            offsets = self._known[self.path] if self.path in self._known else self._walk(start)
            self._reader = reader = self._reader_at(offsets, min(start, len(offsets) - 1))
        records = reader.read(stop - start)
        if self._stated is not None:
            has_more = reader.next_number == self._stated and len(reader.read(1))
            if has_more or (not len(records) and start < self._stated):
                raise self.miscounted(self._stated, self.count())
        return Block.of_rows([records]) if len(records) else EMPTY_BLOCK

    def gather(self, rows: Offsets) -> Block:
        if self._stated is not None:
            super().expect_count(self._stated)
        offsets = self._offsets
        firsts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)  # of runs of neighbours
        starts, ends = offsets[rows[firsts]], offsets[rows[np.append(firsts[1:], 0) - 1] + 1]
        data = bytes_at(self._file, starts, ends)
        spans = np.empty((2, len(rows)), np.int64)
        count, end, _ = record_framing.frame(data, 0, spans[0], spans[1])
        if count < len(rows) or end < len(data):
            raise self._fault_at(offsets, int(rows[min(count, len(rows) - 1)]))
        return Block.of_rows([Strings(data, spans[0], spans[1])])

    def _reader_at(self, offsets: Offsets, record: int) -> RecordReader:
        reader = RecordReader(self.path)
        if record:
            reader.set_position((int(offsets[record]), record))
        return reader

    def _fault_at(self, offsets: Offsets, record: int) -> errors.OpError:
        """What a pass over the file would say of this record."""
        try:
            with self._reader_at(offsets, record) as reader:
                reader.read(1)
        except errors.OpError as error:
            return error
        return errors.DataLossError(
            f"{self.name}: record {record} is not where it was, so the file has changed; "
            "build the dataset again"
        )

    def _walk(self, last: int | None) -> Offsets:
        """The offsets from the first record's up to that of `last`, or of the end."""
        offsets, at, length = array("q", [0]), 0, 0
        size = self._file.seek(0, os.SEEK_END) if last != 0 else 0
        is_remote = files.is_remote(self.path)
        while at < size and (last is None or len(offsets) <= last):
            check_deadline()
            local = HEADER_BYTES if length > _LONG_RECORD_BYTES else _LOCAL_CHUNK_BYTES
            chunk = self._file.read_range(at, _REMOTE_CHUNK_BYTES if is_remote else local)
            if len(chunk) > HEADER_BYTES and len(ends := _ends_in(chunk)):
                offsets.frombytes((ends + at).tobytes())
                length = int(ends[-1]) // len(ends)
            else:  # a long record, or one whose data is damaged
                length = _FRAME_BYTES + int.from_bytes(chunk[:8], "little")
                if not record_framing.starts_with_header(chunk) or length > size - at:
                    raise self._fault_at(np.array(offsets), len(offsets) - 1)
                offsets.append(at + length)
            at = offsets[-1]
        return np.array(offsets)


def _ends_in(chunk: bytes) -> Offsets:
    """Where the whole and sound frames at a chunk's start end."""
    spans = np.empty((2, len(chunk) // _FRAME_BYTES + 1), np.int64)
    count, _, _ = record_framing.frame(np.frombuffer(chunk, np.uint8), 0, spans[0], spans[1])
    ends: Offsets = spans[1, :count] + CHECKSUM_BYTES
    return ends
