"""The sources of `ops.data` that read files."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from graphdsl.building.hints import Text
from graphdsl.building.operands import Operand
from graphdsl.data.base import all_or_nothing
from graphdsl.data.csv.layout import SAMPLE_FILES
from graphdsl.data.csv.plan import CsvOptions, plan_csv
from graphdsl.data.dataset import Dataset
from graphdsl.data.paths import Paths, expand
from graphdsl.data.selecting import Count
from graphdsl.executor.formats.common.decoding import text_form
from graphdsl.executor.formats.common.detection import compression_in
from graphdsl.groups.indexed_sources import Files, IndexedSources, read_each
from graphdsl.ops_defs.dtypes import INT64, DType, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.files import check_compression
from graphdsl.ops_defs.tensors import to_bytes

_BUFFER_BYTES = 1 << 18  # a hint, which only TensorFlow takes


class _Found(NamedTuple):
    """The files of a source: their names if those are known, and else what will give them."""

    names: list[bytes] | Operand[TString] | Dataset
    compressions: list[bytes]  # one for each known name, or the one that the user stated

    @property
    def known(self) -> list[tuple[bytes, bytes]]:
        if not isinstance(self.names, list):
            return []
        return list(zip(self.names, self.compressions, strict=True))


def _find(files: Files, compression_type: Text | None, *, holds_any_bytes: bool = False) -> _Found:
    stated = [] if compression_type is None else [to_bytes(compression_type)]
    check_compression(stated[0] if stated else None)
    if isinstance(files, (Operand, Dataset)):
        return _Found(files, stated)
    names = expand(files)
    if stated:
        return _Found(names, stated * len(names))
    return _Found(names, [compression_in(name, holds_any_bytes=holds_any_bytes) for name in names])


class FileSources(IndexedSources):
    """Each source takes a path, a folder, a pattern, `NAME@N` or a list of them.

    A path that exists is literal. The others are expanded and sorted now, without side files. A
    string operand, or a dataset of strings, names the files literally when the graph runs.
    Compression is told from each file's content, unless `compression_type` states it.
    """

    @all_or_nothing
    def from_tfrecords(
        self,
        files: Files,
        *,
        on_corrupt: Literal["raise", "skip"] = "raise",
        compression_type: Text | None = None,
    ) -> Dataset[Operand[TString]]:
        """The records of TFRecord files, plain or compressed, with their checksums verified.

        Args:
            on_corrupt: with `"skip"`, a damaged stretch gives an `errors.SkippedDataWarning`
                that says where it is and how long, in place of a `DataLossError`.
        """
        if on_corrupt not in ("raise", "skip"):
            raise InvalidArgumentError(
                f"on_corrupt must be 'raise' or 'skip', but is {on_corrupt!r:.80}"
            )
        return self._read(
            "TFRecordDataset",
            _find(files, compression_type),
            lambda compression: [compression, _BUFFER_BYTES],
            {"_graphdsl_skip_damage": True} if on_corrupt == "skip" else {},
        )

    @all_or_nothing
    def from_text_lines(
        self, files: Files, *, encoding: str | None = None, compression_type: Text | None = None
    ) -> Dataset[Operand[TString]]:
        """The lines of text files in UTF-8, without their line ends. An empty line is a line.

        Args:
            encoding: such as `"cp1252"`, for a file that is not UTF-8 and has no byte order mark;
                `"bytes"` takes the lines as they are.
        """
        found = _find(files, compression_type)
        for file in found.known[:SAMPLE_FILES]:
            text_form(*file, encoding)  # so that a wrong encoding raises on the caller's line
        return self._read(
            "TextLineDataset",
            found,
            lambda compression: [compression, _BUFFER_BYTES],
            {"_graphdsl_encoding": (encoding or "").encode()},
        )

    @all_or_nothing
    def from_csv(
        self,
        files: Files,
        *,
        columns: Sequence[str] | None = None,
        types: Mapping[str, DType[Any]] | DType[Any] | None = None,
        defaults: Mapping[str, Any] | None = None,
        select: Sequence[str] | None = None,
        delimiter: str | None = None,
        header: bool | None = None,
        skip_rows: int = 0,
        na_value: str = "",
        decimal: str | None = None,
        thousands: str = "",
        strip: bool | None = None,
        encoding: str | None = None,
        use_quote_delim: bool | None = None,
        compression_type: Text | None = None,
    ) -> Dataset:
        """One dict for each row of CSV files, with the names of the header as keys.

        A sample of the files tells the delimiter, and whether each column is int64, float64 or
        string. Blank rows, and titles and notes above the header, are passed over.

        Args:
            columns: the names of all columns, for files with no header or in place of its names.
            types: the dtypes of some columns, or one for all, in place of what the sample tells.
            defaults: what empty cells of some columns become, in place of `b""` or NaN.
            select: the columns to read, in place of all.
            header: whether the first row holds names. With `columns`, it is by default a header
                in just those files where it repeats them, in any order.
            skip_rows: the lines before the header, where they cannot be told from it.
            na_value: a word that counts as an empty cell. Among numbers, so do `NA` and the like.
            decimal: the mark before a number's fraction; by default a point, or a comma where
                the numbers between semicolons show that.
            thousands: the mark between its groups of digits.
            strip: whether to drop the spaces around strings. By default they go if the file pads
                its header, or puts a space after every delimiter.
            encoding: as for `from_text_lines`.
            use_quote_delim: False takes quotes as plain text. By default they enclose cells, but
                one that joins lines which each look like a row is an error; True allows that.
        """
        found = _find(files, compression_type)
        options = CsvOptions(
            columns=columns,
            types={} if isinstance(types, DType) else types or {},
            common_type=types if isinstance(types, DType) else None,
            defaults=defaults or {},
            select=select,
            delimiter=delimiter,
            header=header,
            skip_rows=skip_rows,
            na_value=na_value,
            decimal=decimal,
            thousands=thousands,
            strip=strip,
            encoding=encoding,
            use_quote_delim=use_quote_delim,
        )
        plan = plan_csv(found.known, options)
        rows = self._read(
            "CSVDatasetV2",
            found,
            lambda compression: [compression, _BUFFER_BYTES, *plan.inputs],
            plan.attrs,
        )
        return rows.map(lambda *cells: dict(zip(plan.names, cells, strict=True)))

    @all_or_nothing
    def from_fixed_length_records(
        self,
        files: Files,
        record_bytes: Count,
        header_bytes: Count = 0,
        footer_bytes: Count = 0,
        *,
        compression_type: Text | None = None,
    ) -> Dataset[Operand[TString]]:
        """The records of `record_bytes` each that fill files between their header and footer."""
        sizes = header_bytes, record_bytes, footer_bytes, _BUFFER_BYTES
        return self._read(
            "FixedLengthRecordDatasetV2",
            _find(files, compression_type, holds_any_bytes=True),
            lambda compression: [*sizes, compression],
            {},
        )

    @all_or_nothing
    def from_lmdb(
        self, databases: Paths | Operand[TString]
    ) -> Dataset[tuple[Operand[TString], Operand[TString]]]:
        """The `(key, value)` pairs of LMDB databases, each named by its folder or its data file."""
        if isinstance(databases, Operand):
            return Dataset(self.lmdb_dataset(databases))
        return Dataset(self.lmdb_dataset(expand(databases, with_folders=True)))

    @all_or_nothing
    def list_files(
        self,
        file_pattern: Paths | Operand[TString],
        shuffle: bool | None = None,
        seed: Count | None = None,
    ) -> Dataset[Operand[TString]]:
        """The paths that match, shuffled anew for each epoch unless `shuffle` is False.

        A seed gives tf.data's order.
        """
        ops = self._inner
        if isinstance(file_pattern, Operand):
            matches = ops.io.matching_files(file_pattern)
            count = ops.size(matches, out_type=INT64)
            check = ops.assert_that(count > 0, ["no file matches", file_pattern])
            names = ops.with_control_dependencies([check]).identity(matches)
            buffer_size = ops.math.maximum(count, 1)
        else:
            listed = sorted(expand(file_pattern, with_folders=True))
            names, buffer_size = ops.constant(listed), ops.constant(len(listed), INT64)
        dataset = Dataset(self.tensor_slice_dataset([names], is_files=True))
        return dataset.shuffle(buffer_size, seed) if shuffle is None or shuffle else dataset

    def _read(
        self,
        op: str,
        found: _Found,
        other_inputs: Callable[[Any], Sequence[Any]],
        attrs: Mapping[str, Any],
    ) -> Dataset:
        """One node for all files, unless their compressions differ: a node takes only one."""
        if not found.compressions:
            attrs = {**attrs, "_graphdsl_detect_compression": True}

        def read(names: Any, compression: Any = (*found.compressions, b"")[0]) -> Dataset:
            return Dataset(self._add(op, [names, *other_inputs(compression)], attrs).output)

        if isinstance(found.names, Dataset):
            return read_each(found.names, read)
        if len(set(found.compressions)) > 1:
            slices = self.tensor_slice_dataset([found.names, found.compressions], is_files=True)
            return Dataset(slices).flat_map(read)
        return read(found.names)
