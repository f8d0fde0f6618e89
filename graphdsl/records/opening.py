"""Opens record files of any format, for the tools that look at records."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

from graphdsl.data.paths import expand
from graphdsl.data.tfds.folders import TfdsInfo, is_tfds_folder
from graphdsl.executor.formats.common.detection import compression_in, is_pipe, read_head
from graphdsl.executor.formats.common.reader import Position
from graphdsl.executor.formats.indexed.files import IndexedFile, miscounted
from graphdsl.executor.formats.indexed.openers import record_opener
from graphdsl.executor.formats.tfrecord.reader import RecordReader
from graphdsl.executor.formats.tfrecord.salvage import SkippingRecordReader
from graphdsl.ops_defs.encodings import ARRAY_RECORD_START
from graphdsl.ops_defs.filesystem.files import display_path, size_of
from graphdsl.ops_defs.strings import Strings


class IndexedReader:
    """One pass over an indexed file of records."""

    def __init__(self, file: IndexedFile) -> None:
        self.name, self.label = file.name, f"{file.name}: record"
        self._file, self._next = file, 0

    def read(self, limit: int) -> Strings:
        block = self._file.read(self._next, self._next + limit)
        self._next += block.count
        records: Strings = block.columns[0].stacked() if block else Strings.of([])
        return records

    def stored_offset(self) -> int:
        """An estimate."""
        return (size_of(self._file.path) or 0) * self._next // max(1, self._file.count())

    def get_position(self) -> Position:
        return Position(0, self._next)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        del self._file


AnyReader: TypeAlias = RecordReader | IndexedReader


def open_records(path: bytes, on_skip: Callable[[Any], None] | None = None) -> AnyReader:
    """With `on_skip`, it goes on after damage where the format allows that."""
    if not is_pipe(path) and read_head(path, b"", len(ARRAY_RECORD_START)) == ARRAY_RECORD_START:
        return IndexedReader(record_opener(b"array_record")(path))
    if on_skip is None:
        return RecordReader(path, compression_in(path))
    return SkippingRecordReader(path, compression_in(path), on_skip=on_skip)


class RecordFiles:
    """The files that some paths stand for. A TFDS folder stands for all its shards."""

    def __init__(self, given: Sequence[str]) -> None:
        self.paths: list[bytes] = []
        self._lengths: dict[bytes, int] = {}
        self._in_parquet: set[bytes] = set()
        folders = {name for name in given if is_tfds_folder(os.fsencode(name))}
        for group in [[name] for name in given] if folders else [given]:
            self.paths += self._shards_in(group[0]) if group[0] in folders else expand(group)

    def _shards_in(self, folder: str) -> list[bytes]:
        info = TfdsInfo(folder)
        shards = info._shards("all")
        self._lengths.update(zip(shards.paths, shards.lengths, strict=True))
        self._in_parquet.update(shards.paths if info._file_format == b"parquet" else ())
        return shards.paths

    def open(self, path: bytes, on_skip: Callable[[Any], None] | None = None) -> AnyReader:
        if path in self._in_parquet:
            return IndexedReader(record_opener(b"parquet")(path))
        return open_records(path, on_skip)

    def expect_count(self, path: bytes, found: int) -> None:
        if (stated := self._lengths.get(path, found)) != found:
            raise miscounted(display_path(path), f"{stated} records", found)
