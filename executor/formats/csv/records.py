"""CSV: framing a file into records, and decoding records into typed columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphdsl.executor.formats.common.detection import stream_fault
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.formats.common.unframed import UnframedReader
from graphdsl.executor.native import csv_fields, line_framing
from graphdsl.executor.native.csv_fields import Fault
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.parsing.csv import check_selection, delimiter_byte
from graphdsl.ops_defs.strings import Offsets, Strings

Values = NDArray[Any] | Strings

_DTYPES = tuple(map(np.dtype, (np.int32, np.int64, np.float32, np.float64, object)))
_STRING = _DTYPES.index(np.dtype(object))
_CELL_DTYPES = (*_DTYPES[:_STRING], np.dtype(np.int64))  # a string's cells are offsets
_SYNTAX_PROBLEMS: dict[int, str] = {
    Fault.STRAY_CHARACTER: (
        "an unquoted field holds a quote or a line break; "
        "quote the field, or turn use_quote_delim off if quotes are plain text"
    ),
    Fault.LONE_QUOTE: "a quoted field holds a lone quote; write it as two quotes",
    Fault.OPEN_QUOTE: "a quoted field is never closed; add its closing quote",
}


class Column(NamedTuple):
    """One result. The dtype `object` means string; with no default, a value is required."""

    dtype: DTypeLike
    default: bytes | float | np.generic | None = None
    is_inferred: bool = False  # if so, a code such as `007` shows that the dtype is wrong


@cache
def splitter(delimiter: bytes, quotes: bool) -> Callable[[bytes], list[bytes] | None]:
    """Divides one record into its fields; a stray quote gives None."""
    byte, no_places = delimiter_byte(delimiter), np.empty(0, np.int64)
    return csv_fields.Decoder([], [], no_places, True, byte, quotes, b"", True).split


class CsvDecoder:
    """Decodes records as DecodeCSV does or, with `from_file`, as CSVDataset does.

    The dataset takes an empty record as one empty field, and checks the quotes of fields after
    the last selected one.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        *,
        delimiter: bytes = b",",
        use_quote_delim: bool = True,
        na_value: bytes = b"",
        select_cols: Sequence[int] = (),
        exclude_cols: Sequence[int] = (),
        from_file: bool = False,
    ) -> None:
        self._dtypes = [np.dtype(column.dtype) for column in columns]
        for dtype in self._dtypes:
            if dtype not in _DTYPES:
                raise errors.InvalidArgumentError(
                    f"a CSV column must be int32, int64, float32, float64 or string, found {dtype}"
                )
        check_selection(select_cols, exclude_cols, len(columns))
        kinds = [_DTYPES.index(dtype) for dtype in self._dtypes]
        rows = accumulate((2 if kind == _STRING else 1 for kind in kinds), initial=0)
        self._layout = list(zip(kinds, rows, strict=False))
        self._selects = bool(len(select_cols) or len(exclude_cols))
        self._native = csv_fields.Decoder(
            self._dtypes,
            [column.default for column in columns],
            np.array([*select_cols, *exclude_cols], np.int64),
            len(select_cols) == 0,
            delimiter_byte(delimiter),
            use_quote_delim,
            na_value,
            from_file,
        )

    def decode(self, records: Strings) -> list[Values]:
        """One tensor for each column, with the shape of `records`."""
        columns, error = self.decode_until_error(records)
        if error is not None:
            raise error
        if records.ndim == 1:
            return columns
        return [column.reshape(records.shape) for column in columns]

    def decode_until_error(self, records: Strings) -> tuple[list[Values], RecordError | None]:
        """Vectors of the rows before the first bad one, and that row's error if there is one."""
        data, starts, ends = records.spans
        cells, text, count, failure = self._native.decode(data, starts, ends)
        tables = [cells.view(dtype)[:, :count] for dtype in _CELL_DTYPES]
        spans = tables[_STRING]
        columns: list[Values] = [
            Strings(text, spans[row], spans[row + 1]) if kind == _STRING else tables[kind][row]
            for kind, row in self._layout
        ]
        if failure is None:
            return columns, None
        record = errors.quote(data[starts[count] : ends[count]].tobytes())
        return columns, RecordError(count, f" ({record}){self._explain(*failure)}")

    def _explain(self, fault: int, position: int, selected: int, found: bytes) -> str:
        if fault == Fault.FIELD_COUNT:
            fields = "selected fields" if self._selects else "fields"
            return (
                f": wanted {len(self._dtypes)} {fields}, found {selected}; "
                "check the delimiter, and give one default for each column"
            )
        if fault == Fault.REQUIRED:
            problem = "a value is required, found none; fill it in, or give the column a default"
        elif fault == Fault.NOT_A_NUMBER:
            problem = (
                f"wanted {self._dtypes[selected]}, found {errors.quote(found)}; "
                "change the column's type, skip the header, or set na_value"
            )
        else:
            problem = _SYNTAX_PROBLEMS[fault]
        return f", column {position}: {problem}"


class CsvReader(UnframedReader):
    """Reads records that end at LF, CR or CRLF outside quotes, for a `from_file` decoder."""

    unit = "row"
    first_number = 1

    def __init__(
        self,
        path: bytes,
        compression: bytes = b"",
        *,
        delimiter: bytes = b",",
        use_quote_delim: bool = True,
    ) -> None:
        self._delimiter = delimiter_byte(delimiter)
        self._quotes = use_quote_delim
        super().__init__(path, compression)

    def _frame(self, starts: Offsets, ends: Offsets) -> tuple[int, int]:
        self._check_start()
        return line_framing.frame_csv(
            self._chunk, self._at, starts, ends, self._final, self._delimiter, self._quotes
        )

    def unread(self, rows: Strings) -> None:
        """Takes back the end of what `read` last gave, so that it comes again."""
        if rows.size:
            self._at = int(rows.starts[0])
            self._record -= rows.size

    @cached_property
    def _stream_fault(self) -> str | None:
        return stream_fault(self._path, self._compression)

    def blame(self, problem: str) -> errors.OpError:
        """The error for content that does not fit, with its cause if that lies in the file."""
        if self._stream_fault:
            return errors.DataLossError(f"{problem}; likely because {self._stream_fault}")
        cause = f"; likely because {self.doubt}" if self.doubt else ""
        return errors.InvalidArgumentError(problem + cause)

    def read_header(self) -> list[bytes]:
        """Takes the next record as the names of the columns."""
        header = self.read(1)
        if not header.size:
            raise errors.InvalidArgumentError(
                f"{self.name}: wanted a header, found an empty file; add one, or turn header off"
            )
        if (names := splitter(bytes([self._delimiter]), self._quotes)(header.item())) is None:
            raise self.blame(
                f"{self.name}: the header {errors.quote(header.item())} has a stray quote; "
                "quote whole names, and write a quote inside one as two"
            )
        return names
