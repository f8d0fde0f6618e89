"""ArrayRecord files, through the package `array-record`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.reader import BLOCK_BYTES
from graphdsl.executor.formats.common.streams import HEAD_BYTES
from graphdsl.executor.formats.indexed.files import IndexedFile
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import ARRAY_RECORD_START, explain_start
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.filesystem.copies import LocalCopy
from graphdsl.ops_defs.packages import optional_package
from graphdsl.ops_defs.strings import Offsets, Strings

# The optional_package's own threads would not outlast a fork.
_OPTIONS = "readahead_buffer_size:0,max_parallelism:0"
_MODULE = "array_record.python.array_record_module"
_BUFFER_BYTES = 1 << 15
_FIRST_TAIL_BYTES = 1 << 18


class ArrayRecordOpener:
    """The library opens only local files. This keeps the copies that reads by index have made."""

    def __init__(self) -> None:
        self._copies: dict[bytes, LocalCopy] = {}

    def __call__(self, path: bytes) -> ArrayRecordFile:
        return ArrayRecordFile(path, self._copies)


class ArrayRecordFile(IndexedFile):
    def __init__(self, path: bytes, copies: dict[bytes, LocalCopy]) -> None:
        super().__init__(path)

        self._library = optional_package(_MODULE, "reading ArrayRecord", "array-record", "tfds")
        self._copies = copies
        self._copy: LocalCopy | None = None
        self._count: int | None = None
        self._at_once = 16
        with files.open_file(path) as file:
            self._head = file.read_range(0, HEAD_BYTES)
        if not self._head.startswith(ARRAY_RECORD_START):
            raise errors.DataLossError(f"{self.name}: {explain_start(self._head, 'ArrayRecord')}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, IndexError, ValueError) as error:
            raise errors.DataLossError(
                f"{self.name}: the ArrayRecord file is cut or damaged ({error}); copy it again"
            ) from None

    def _open(self, path: bytes) -> Any:
        return self._library.ArrayRecordReader(
            path, _OPTIONS, file_reader_buffer_size=_BUFFER_BYTES
        )

    @cached_property
    def _reader(self) -> Any:
        self._copy = self._copy or self._copies.get(self.path) or LocalCopy(self.path)
        with self._reading():
            if not (reader := self._open(self._copy.path)).ok():
                reader.close()  # which raises the reason
        return reader

    def count(self) -> int:
        if self._count is None:
            found = self._count_in_tail() if files.is_remote(self.path) else None
            self._count = self._reader.num_records() if found is None else found
        return self._count

    def _count_in_tail(self) -> int | None:
        """The file's index is at its end, so a copy with a hole tells the count."""
        with files.open_file(self.path) as file, tempfile.TemporaryDirectory() as folder:
            size, tail = file.seek(0, os.SEEK_END), _FIRST_TAIL_BYTES
            while 2 * tail < size:
                with open(path := os.path.join(folder, str(tail)), "wb") as copy:
                    copy.write(self._head)
                    copy.seek(size - tail)
                    copy.write(file.read_range(size - tail, tail))
                if (reader := self._open(os.fsencode(path))).ok():
                    return int(reader.num_records())
                tail *= 8
        return None

    def read(self, start: int, stop: int) -> Block:
        if (stop := min(stop, self._reader.num_records(), start + self._at_once)) <= start:
            return EMPTY_BLOCK
        with self._reading():
            records = Strings.of(self._reader.read(start, stop))
        fitting = BLOCK_BYTES * len(records) // max(1, len(records.data))
        self._at_once = max(1, min(fitting, max(self._at_once, 32 * len(records))))
        return Block.of_rows([records])

    def gather(self, rows: Offsets) -> Block:
        reader = self._reader
        assert self._copy is not None
        self._copies[self.path] = self._copy
        try:
            with self._reading():
                return Block.of_rows([Strings.of(reader.read(rows.tolist()))])
        except errors.DataLossError:
            del self._reader  # which would fail for the sound records too
            raise
