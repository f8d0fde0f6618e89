"""Datasets of what files hold, and the op that writes a dataset to a file."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.decoding import DecodedLineReader
from graphdsl.executor.formats.common.detection import compression_in, is_pipe
from graphdsl.executor.formats.csv.records import CsvDecoder, CsvReader
from graphdsl.executor.formats.csv.sheet_cells import CellForm
from graphdsl.executor.formats.csv.sheet_layout import Heading
from graphdsl.executor.formats.csv.sheet_reader import SheetForm, SheetReader
from graphdsl.executor.formats.csv.sheet_rows import Wanted
from graphdsl.executor.formats.indexed.files import IndexedFile, Opener
from graphdsl.executor.formats.indexed.fixed_length import FixedLengthFile
from graphdsl.executor.formats.indexed.tfrecords import TFRecordOpener
from graphdsl.executor.formats.plain.fixed_length import FixedLengthReader
from graphdsl.executor.formats.plain.lines import LineReader
from graphdsl.executor.formats.tfrecord.reader import RecordReader
from graphdsl.executor.formats.tfrecord.salvage import SkippingRecordReader, warn_of
from graphdsl.executor.formats.tfrecord.writer import RecordFileWriter
from graphdsl.executor.kernels.datasets.file_cursor import FileCursor, ReaderT
from graphdsl.executor.kernels.datasets.sheet_cursor import SheetRows
from graphdsl.executor.kernels.datasets.span_cursors import Spans
from graphdsl.executor.kernels.files import listed_paths
from graphdsl.executor.kernels.parsing.csv import csv_columns
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage, State
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.provenance.stamps import for_each_file
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.files import (
    COMPRESSIONS,
    CSV_SIZES,
    FIXED_SIZES,
    LINE_SIZES,
    RECORD_SIZES,
    check_compression,
    check_offsets,
    check_size,
)
from graphdsl.ops_defs.families.datasets.global_shuffles import no_index
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, describe, scalar

_NO_COMPRESSION = Strings.scalar(b"")


def _sizes(least: Mapping[str, int], *tensors: Tensor) -> list[int]:
    sizes = [scalar(tensor, name) for name, tensor in zip(least, tensors, strict=True)]
    for name, size in zip(least, sizes, strict=True):
        check_size(name, size, least[name])
    return sizes


def _compression(compression_type: Tensor) -> bytes:
    compression: bytes = scalar(compression_type, "compression_type")
    check_compression(compression)
    return compression


def _record_compression(compression_type: Tensor) -> bytes:
    """For record files, TensorFlow takes a type that it does not know as none."""
    compression: bytes = scalar(compression_type, "compression_type")
    if compression == b"SNAPPY":
        raise errors.UnimplementedError("graphdsl has no SNAPPY record files; use GZIP or ZLIB")
    return compression if compression in COMPRESSIONS else b""


def _opener(
    open_reader: Callable[[bytes, bytes], ReaderT],
    compression: bytes,
    detects: bool,
    *,
    holds_any_bytes: bool = False,
) -> Callable[[bytes], ReaderT]:
    """Opens each path with the stated compression, or with the one that its content shows."""
    find = _compression_finder(compression, detects, holds_any_bytes=holds_any_bytes)
    return lambda path: open_reader(path, find(path))


def _compression_finder(
    stated: bytes, detects: bool, *, holds_any_bytes: bool = False
) -> Callable[[bytes], bytes]:
    return partial(compression_in, holds_any_bytes=holds_any_bytes) if detects else lambda _: stated


def _index_if_plain(
    paths: Sequence[bytes], opener: Opener, compression: Callable[[bytes], bytes], runtime: Runtime
) -> Callable[[], Index]:
    def expect_plain(path: bytes) -> None:
        if is_pipe(path):
            raise no_index(f"the pipe {files.display_path(path)}", "write it to a file")
        if found := compression(path):
            what = f"the {found.decode()} file {files.display_path(path)}"
            raise no_index(what, "write it again without compression")

    @cache
    def make_index() -> Index:
        for_each_file(expect_plain, paths, paths)
        return Spans(paths, opener, runtime).index()

    return make_index


def _text(attr: bytes) -> str:
    return attr.decode(errors="replace")


@dataset_kernel("TFRecordDataset", "TFRecordDatasetV2")
def tf_record_dataset(
    filenames: Strings,
    compression_type: Tensor,
    buffer_size: Tensor,
    byte_offsets: Tensor | None = None,
    *,
    runtime: Runtime,
    _graphdsl_detect_compression: bool = False,
    _graphdsl_skip_damage: bool = False,
) -> Stage:
    paths, offsets = listed_paths(filenames, "filenames"), []
    _sizes(RECORD_SIZES, buffer_size)
    if byte_offsets is not None:
        check_offsets(Shape(byte_offsets.shape), Shape(filenames.shape))
        offsets = byte_offsets.ravel().tolist()

    def begin(reader: RecordReader, file: int) -> None:
        if offsets and offsets[file]:
            reader.name += f" from byte {offsets[file]}"  # its records are counted from there
            reader.set_position((offsets[file], 0))

    reader: Callable[[bytes, bytes], RecordReader] = RecordReader
    if _graphdsl_skip_damage:
        reader = partial(SkippingRecordReader, on_skip=warn_of)
    compression = _record_compression(compression_type)
    open_reader = _opener(reader, compression, _graphdsl_detect_compression)
    stage = Stage(lambda: FileCursor(paths, open_reader, runtime, begin))
    if not any(offsets) and not _graphdsl_skip_damage:
        find = _compression_finder(compression, _graphdsl_detect_compression)
        stage.make_index = _index_if_plain(paths, TFRecordOpener(), find, runtime)
    return stage


@dataset_kernel("TextLineDataset")
def text_line_dataset(
    filenames: Strings,
    compression_type: Tensor,
    buffer_size: Tensor,
    *,
    runtime: Runtime,
    _graphdsl_detect_compression: bool = False,
    _graphdsl_encoding: bytes | None = None,
) -> Stage:
    paths = listed_paths(filenames, "filenames")
    _sizes(LINE_SIZES, buffer_size)
    reader: Callable[[bytes, bytes], LineReader] = LineReader
    if _graphdsl_encoding is not None:
        reader = partial(DecodedLineReader, encoding=_text(_graphdsl_encoding))
    open_reader = _opener(reader, _compression(compression_type), _graphdsl_detect_compression)
    return Stage(lambda: FileCursor(paths, open_reader, runtime))


@dataset_kernel("FixedLengthRecordDataset", "FixedLengthRecordDatasetV2")
def fixed_length_record_dataset(
    filenames: Strings,
    header_bytes: Tensor,
    record_bytes: Tensor,
    footer_bytes: Tensor,
    buffer_size: Tensor,
    compression_type: Tensor = _NO_COMPRESSION,
    *,
    runtime: Runtime,
    _graphdsl_detect_compression: bool = False,
) -> Stage:
    paths, compression = listed_paths(filenames, "filenames"), _compression(compression_type)
    header, record, footer, _ = _sizes(
        FIXED_SIZES, header_bytes, record_bytes, footer_bytes, buffer_size
    )

    def open_whole(path: bytes, compression: bytes) -> FixedLengthReader:
        reader = FixedLengthReader(
            path, compression, header_bytes=header, record_bytes=record, footer_bytes=footer
        )
        reader.expect_whole_records()
        return reader

    detects = _graphdsl_detect_compression
    open_reader = _opener(open_whole, compression, detects, holds_any_bytes=True)

    def open_indexed(path: bytes) -> IndexedFile:
        open_whole(path, b"").close()
        return FixedLengthFile(path, header, record, footer)

    find = _compression_finder(compression, detects, holds_any_bytes=True)
    return Stage(
        lambda: FileCursor(paths, open_reader, runtime),
        make_index=_index_if_plain(paths, open_indexed, find, runtime),
    )


class CsvRows(FileCursor[CsvReader]):
    """After a bad row or header comes the next row."""

    def __init__(
        self,
        paths: Sequence[bytes],
        open_reader: Callable[[bytes], CsvReader],
        runtime: Runtime,
        decoder: CsvDecoder,
        has_header: bool,
    ) -> None:
        begin = (lambda reader, _: reader.read_header()) if has_header else None
        super().__init__(paths, open_reader, runtime, begin)
        self._decoder = decoder

    def take(self, reader: CsvReader, limit: int) -> Block:
        first = reader.next_number
        rows = reader.read(limit)
        columns, error = self._decoder.decode_until_error(rows)
        if error is not None:
            reader.unread(rows[error.index or 1 :])
            if not error.index:
                raise reader.blame(error.about(f"{reader.label} {first}").message)
        return Block.of_rows(columns)


def _positions(vector: Tensor | None, what: str) -> list[int]:
    if vector is None:
        return []
    Shape(vector.shape).with_rank(1, what)
    positions: list[int] = vector.tolist()
    return positions


@dataset_kernel("CSVDataset", "CSVDatasetV2")
def csv_dataset(
    filenames: Strings,
    compression_type: Tensor,
    buffer_size: Tensor,
    header: Tensor,
    field_delim: Tensor,
    use_quote_delim: Tensor,
    na_value: Tensor,
    select_cols: Tensor,
    record_defaults: Sequence[Tensor],
    exclude_cols: Tensor | None = None,
    *,
    runtime: Runtime,
    _graphdsl_detect_compression: bool = False,
    _graphdsl_wanted: Sequence[bytes] = (),
    _graphdsl_columns: Sequence[bytes] = (),
    _graphdsl_selects: bool = False,
    _graphdsl_inferred: Sequence[bytes] = (),
    _graphdsl_encoding: bytes = b"",
    _graphdsl_skip_rows: int = 0,
    _graphdsl_decimal: bytes = b".",
    _graphdsl_thousands: bytes = b"",
    _graphdsl_strip: bool = False,
    _graphdsl_finds_header: bool = False,
    _graphdsl_trusts_quotes: bool = False,
) -> Stage:
    paths, has_header = listed_paths(filenames, "filenames"), scalar(header, "header")
    _sizes(CSV_SIZES, buffer_size)
    delimiter, missing = scalar(field_delim, "field_delim"), scalar(na_value, "na_value")
    quotes, columns = scalar(use_quote_delim, "use_quote_delim"), csv_columns(record_defaults)
    reading = _compression(compression_type), _graphdsl_detect_compression
    if _graphdsl_wanted:
        inferred, names = set(_graphdsl_inferred), list(map(_text, _graphdsl_columns))
        by_name = {
            _text(name): column._replace(is_inferred=name in inferred)
            for name, column in zip(_graphdsl_wanted, columns, strict=True)
        }
        heading = Heading(has_header, names, _graphdsl_finds_header)
        cells = CellForm(missing, _graphdsl_decimal, _graphdsl_thousands, _graphdsl_strip)
        wanted = Wanted(by_name, _graphdsl_selects, cells, _graphdsl_trusts_quotes)
        form = SheetForm(delimiter, quotes, _text(_graphdsl_encoding), _graphdsl_skip_rows)
        open_sheet = _opener(partial(SheetReader, form=form), *reading)
        return Stage(lambda: SheetRows(paths, open_sheet, runtime, heading, wanted))
    decoder = CsvDecoder(
        columns,
        delimiter=delimiter,
        use_quote_delim=quotes,
        na_value=missing,
        select_cols=_positions(select_cols, "select_cols"),
        exclude_cols=_positions(exclude_cols, "exclude_cols"),
        from_file=True,
    )
    open_reader = _opener(partial(CsvReader, delimiter=delimiter, use_quote_delim=quotes), *reading)
    return Stage(lambda: CsvRows(paths, open_reader, runtime, decoder, has_header))


class Matches(Cursor):
    """The files that match each pattern. Its position is the last path that it gave."""

    saved = ("pattern", "last", "owes_error")

    def __init__(self, patterns: Sequence[bytes]) -> None:
        self._patterns = patterns
        self._paths: list[bytes] | None = None  # of the current pattern
        self.pattern = 0
        self.last = b""
        self.owes_error = True  # until something matches

    def read(self, limit: int) -> Block:
        while self.pattern < len(self._patterns):
            if self._paths is None:
                self._paths = []  # so that after an error comes the next pattern
                self._paths = _files_matching(self._patterns[self.pattern])
            start = bisect_right(self._paths, self.last)
            if paths := self._paths[start : start + limit]:
                self.last, self.owes_error = paths[-1], False
                return Block.of_rows([Strings.of(paths)])
            self.pattern, self.last, self._paths = self.pattern + 1, b"", None
        if self.owes_error:
            self.owes_error = False
            shown = " or ".join(map(errors.quote, self._patterns[:5])) or "an empty list"
            raise errors.NotFoundError(f"no file matches {shown}; check the working folder")
        return EMPTY_BLOCK

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._paths = None


def _files_matching(pattern: bytes) -> list[bytes]:
    """Unlike `MatchingFiles`, the dataset leaves folders out and always names a file's folder."""
    paths = files.matching_files(pattern if b"/" in pattern else b"./" + pattern)
    return [path for path in paths if not files.is_folder(path)]


@dataset_kernel("MatchingFilesDataset")
def matching_files_dataset(patterns: Strings) -> Stage:
    listed = listed_paths(patterns, "patterns")
    return Stage(lambda: Matches(listed))


@kernel("DatasetToTFRecord")
def dataset_to_tf_record(input_dataset: Tensor, filename: Tensor, compression_type: Tensor) -> None:
    path, source = scalar(filename, "filename"), Feed(input_dataset)
    folder = os.path.dirname(path)
    if folder and not files.is_remote(path) and not files.exists(folder):
        raise errors.NotFoundError(f"{files.display_path(folder)}: no such folder; make it first")
    with RecordFileWriter(path, _record_compression(compression_type)) as writer:
        while block := source.read(source.block_size):
            writer.write(_records_in(block))


def _records_in(block: Block) -> Strings:
    records = block.columns[0].stacked()
    if len(block.columns) > 1 or not isinstance(records, Strings) or records.size != block.count:
        found = ", ".join(map(describe, block.at(0)))
        raise errors.InvalidArgumentError(f"each element must be one string, found {found}")
    return records
