"""Parquet files, through pyarrow."""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.streams import HEAD_BYTES
from graphdsl.executor.formats.indexed.arrow_columns import (
    Fill,
    Leaf,
    blank_column,
    leaves_of,
    null_error,
    pa,
    values_of,
)
from graphdsl.executor.formats.indexed.files import BadRowError, IndexedFile
from graphdsl.executor.pipeline.indexing import gathered, located
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import PARQUET_START, explain_start
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.packages import optional_package
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.strings import Offsets

pq = optional_package("pyarrow.parquet", "reading Parquet", "pyarrow", "parquet")

_MOST_ROWS = 1 << 16  # that are decoded at once
_DECODED_BYTES = 1 << 23
_BUFFER_BYTES = 1 << 20  # of one column
_LENGTH_BYTES = 4  # what a string outside a dictionary takes at least
_KEPT_BYTES = 1 << 26  # of decoded rows, in memory


class _Ranges(io.RawIOBase):
    """A remote file that fetches only what is asked for, so that other columns stay there."""

    def __init__(self, file: files.File) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        data = self._file.read_range(self.tell(), size)
        self.seek(len(data), os.SEEK_CUR)
        return data


class Footer:
    """An open Parquet file, and what its footer says."""

    def __init__(self, path: bytes) -> None:
        self.name = files.display_path(path)
        self.is_remote = files.is_remote(path)
        file = files.open_file(path)
        if not (head := file.read_range(0, HEAD_BYTES)).startswith(PARQUET_START):
            raise errors.DataLossError(f"{self.name}: {explain_start(head, 'Parquet')}")
        with self.reading():
            self._source = pa.PythonFile(_Ranges(file), "r") if self.is_remote else pa.OSFile(path)
            self.file = pq.ParquetFile(self._source)
            groups = map(self.file.metadata.row_group, range(self.file.num_row_groups))
            self.splits = splits_of([group.num_rows for group in groups])
            self.leaves = leaves_of(self.file.schema_arrow)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except pa.ArrowNotImplementedError as error:
            raise errors.UnimplementedError(
                f"{self.name}: pyarrow cannot read it ({error}); leave that column out with select"
            ) from None
        except (pa.ArrowException, OSError, UnicodeError, IndexError) as error:
            raise errors.DataLossError(
                f"{self.name}: the Parquet file is cut or damaged ({str(error).strip()}); "
                "copy it again"
            ) from None

    @cached_property
    def _reader(self) -> Any:
        """Strings that are few and repeated stay in their dictionary, and are never copied out."""
        first = self.file.metadata.row_group(0)
        chunks = map(first.column, range(first.num_columns))
        top_level = {leaf.name for leaf in self.leaves if len(leaf.path) == 1 and not leaf.dims}
        repeated = [
            each.path_in_schema
            for each in chunks
            if each.physical_type == "BYTE_ARRAY"
            and each.path_in_schema in top_level
            and each.has_dictionary_page
            and each.total_uncompressed_size < _LENGTH_BYTES * each.num_values
        ]
        return pq.ParquetFile(
            self._source,
            metadata=self.file.metadata,
            read_dictionary=repeated,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    def batches(self, group: int, leaves: Sequence[Leaf]) -> Iterator[Any]:
        """Record batches of one row group, with the columns that hold these leaves."""
        stored = self.file.metadata.row_group(group)
        fitting = _DECODED_BYTES * stored.num_rows // max(1, stored.total_byte_size)
        rows = 1 << min(_MOST_ROWS, max(1, fitting)).bit_length() - 1  # which batches divide
        own = {leaf.path for leaf in self.leaves}
        # A list has levels of its own in the file, so only a path through structs names a column.
        names = [x.name if not x.dims and x.path in own else x.path[0] for x in leaves]
        found: Iterator[Any] = self._reader.iter_batches(
            rows, [group], list(dict.fromkeys(names)), use_threads=not self.is_remote
        )
        return found


def expect_leaves(file: str, found: Sequence[Leaf], wanted: Sequence[Leaf]) -> None:
    """A column of nothing but nulls fits any type."""
    own = {leaf.path: leaf for leaf in found}
    for leaf in wanted:
        outer = (own.get(leaf.path[: n + 1]) for n in range(len(leaf.path)))
        if own.get(leaf.path) != leaf and not any(_is_blank(each, leaf) for each in outer):
            raise errors.InvalidArgumentError(
                f"{file}: wanted a column {errors.quote(leaf.name)} of {leaf}, found "
                f"{own.get(leaf.path, 'none')}; leave it out with select, or read the files apart"
            )


def _is_blank(found: Leaf | None, wanted: Leaf) -> bool:
    if found is None or found.dtype is not None:
        return False
    return found.dims == wanted.dims[: len(found.dims)]


class _Decoded(NamedTuple):
    batches: Sequence[Any]
    splits: Offsets


class ParquetOpener:
    """Opens files for the leaves at the places `used`. The other components are blanks.

    A row cannot be decoded without its neighbours. So a read by index decodes the whole file once,
    into memory while that is little, and then into a temporary file that is mapped.
    """

    def __init__(self, leaves: Sequence[Leaf], fills: Sequence[Fill], used: Collection[int]):
        self.leaves, self.fills, self.used = leaves, fills, used
        self.wanted = [leaf for at, leaf in enumerate(leaves) if at in used]
        self._decoded: dict[bytes, _Decoded] = {}
        self._room = _KEPT_BYTES

    def __call__(self, path: bytes) -> ParquetFile:
        return ParquetFile(path, self)

    def decoded(self, file: ParquetFile) -> _Decoded:
        if file.path not in self._decoded:
            with file.footer.reading():
                batches = self._keep(file.footer)
            self._decoded[file.path] = _Decoded(batches, splits_of(list(map(len, batches))))
        return self._decoded[file.path]

    def known_count(self, path: bytes) -> int | None:
        return int(self._decoded[path].splits[-1]) if path in self._decoded else None

    def _keep(self, footer: Footer) -> list[Any]:
        groups = range(len(footer.splits) - 1)
        batches = (x for group in groups for x in footer.batches(group, self.wanted))
        kept: list[Any] = []
        for batch in batches:
            if batch.nbytes > self._room:
                return kept + _mapped(batch, batches)
            self._room -= batch.nbytes
            kept.append(batch)
        return kept


def _mapped(first: Any, rest: Iterator[Any]) -> list[Any]:
    """The same batches over a temporary file, which goes when they do."""

    def spill(write: Any, *arguments: Any) -> Any:
        try:
            return write(*arguments)
        except OSError as error:
            raise errors.ResourceExhaustedError(
                f"cannot keep decoded Parquet rows in {tempfile.gettempdir()} ({error}); "
                "set TMPDIR to a larger disk, or use shuffle"
            ) from None

    with spill(tempfile.TemporaryDirectory, None, "graphdsl-", None, True) as folder:
        path = os.path.join(folder, "rows")
        with spill(pa.ipc.new_stream, path, first.schema) as writer:
            spill(writer.write_batch, first)
            for batch in rest:
                check_deadline()
                spill(writer.write_batch, batch)
        with pa.memory_map(path) as mapped:
            return list(pa.ipc.open_stream(mapped.read_buffer()))


class ParquetFile(IndexedFile):
    unit = "row"
    holds_records = False

    def __init__(self, path: bytes, opener: ParquetOpener) -> None:
        super().__init__(path)
        self._opener = opener
        self._batches: Iterator[Any] = iter(())
        self._group = -1
        self._first = 0  # the row at which the decoded block starts
        self._block, self._nulls = EMPTY_BLOCK, dict[int, Leaf]()

    @cached_property
    def footer(self) -> Footer:
        footer = Footer(self.path)
        expect_leaves(self.name, footer.leaves, self._opener.wanted)
        return footer

    def count(self) -> int:
        return self._opener.known_count(self.path) or int(self.footer.splits[-1])

    def read(self, start: int, stop: int) -> Block:
        if not self._first <= start < self._first + self._block.count:
            if start >= self.count():
                return EMPTY_BLOCK
            if not self._opener.wanted:
                return self._converted(None, min(stop, self.count()) - start)[0]
            self._decode_to(start)
        start, stop = start - self._first, stop - self._first
        if start in self._nulls:
            raise self._null_at(self._first + start, self._nulls[start])
        if self._nulls:
            stop = next((at for at in range(start, stop) if at in self._nulls), stop)
        return self._block.between(start, stop)

    def _decode_to(self, row: int) -> None:
        footer, first = self.footer, self._first + self._block.count
        group = int(np.searchsorted(footer.splits, row, "right")) - 1
        goes_on = group == self._group and row >= first
        self._group, self._block = -1, EMPTY_BLOCK  # a failure leaves the batches at no known row
        with footer.reading():
            if not goes_on:
                self._batches = footer.batches(group, self._opener.wanted)
                first = int(footer.splits[group])
            for batch in self._batches:
                if row < first + len(batch):
                    self._block, self._nulls = self._converted(batch, len(batch))
                    self._group, self._first = group, first
                    return
                first += len(batch)
        raise self.miscounted(self.count(), first)

    def gather(self, rows: Offsets) -> Block:
        if not self._opener.wanted:
            return self._converted(None, len(rows))[0]
        batches, splits = self._opener.decoded(self)

        def fetch(number: int, own: Offsets) -> Block:
            block, nulls = self._converted(batches[number].take(own), len(own))
            for at, leaf in nulls.items():
                raise self._null_at(int(splits[number] + own[at]), leaf)
            return block

        return gathered(*located(splits, rows), fetch)

    def _converted(self, batch: Any, count: int) -> tuple[Block, dict[int, Leaf]]:
        """The rows, and for each that has a null without a stand-in, a leaf that has it."""
        opener, columns, nulls = self._opener, [], dict[int, Leaf]()
        for at, (leaf, fill) in enumerate(zip(opener.leaves, opener.fills, strict=True)):
            if at in opener.used:
                values = values_of(batch.column(leaf.path[0]), leaf, fill)
                nulls.update(dict.fromkeys(values.nulls.tolist(), leaf))
                columns.append(values.column())
            else:
                columns.append(blank_column(leaf, count))
        return Block(columns), nulls

    def _null_at(self, row: int, leaf: Leaf) -> BadRowError:
        fix = f"say what stands for it with defaults={{{leaf.name!r}: ...}}"
        return BadRowError(f"{self.name}: {null_error(leaf, row, fix)}")
