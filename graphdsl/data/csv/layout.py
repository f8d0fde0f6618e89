"""Finds the delimiter and the header of CSV files, and reads a sample of their rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from graphdsl.executor.formats.common.decoding import DecodedLineReader
from graphdsl.executor.formats.csv.sheet_reader import (
    DELIMITER_LINE,
    Dialect,
    SheetForm,
    SheetReader,
    column_names,
    filled_width,
)
from graphdsl.executor.formats.csv.sheet_rows import places_of
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.files import display_path

SAMPLE_BYTES = 1 << 18
SAMPLE_FILES = 8
_DELIMITERS = (b",", b";", b"\t", b"|")
_FIRST_ROWS = 64  # which show the layout


class Row(NamedTuple):
    file: str
    number: int
    cells: list[bytes]

    def __str__(self) -> str:
        return f"{self.file}: row {self.number}"


class Sample(NamedTuple):
    """The start of a file: the names of its columns, and the rows that fit them."""

    names: list[str]
    header: Row | None
    rows: list[Row]

    def places_of(self, wanted: Sequence[str], selects: bool) -> list[int]:
        try:
            return places_of(wanted, self.names, selects)
        except errors.InvalidArgumentError as error:
            where = f"{self.header}: " if self.header else ""
            raise errors.InvalidArgumentError(where + error.message) from None


def first_rows(file: tuple[bytes, bytes], form: SheetForm) -> list[Row]:
    with SheetReader(*file, form) as reader:
        return _read_rows(reader, SAMPLE_BYTES, _FIRST_ROWS)


def _read_rows(reader: SheetReader, byte_count: int, row_count: int = SAMPLE_BYTES) -> list[Row]:
    """What cannot be read is left out: iterating reports it, in its place."""
    found: list[Row] = []
    end = reader.get_position().offset + byte_count
    with suppress(errors.DataLossError):
        while reader.get_position().offset < end and len(found) < row_count:
            first, rows = reader.next_number, reader.read(_FIRST_ROWS)
            if not rows.size:
                break
            places = np.flatnonzero(~(reader.dialect.are_blank(rows) | reader.repeat_header(rows)))
            for place, row in zip(places.tolist(), rows[places].items(), strict=True):
                if (cells := reader.dialect.split(row)) is not None:
                    found.append(Row(reader.name, first + place, cells))
    return found


def find_delimiter(file: tuple[bytes, bytes], form: SheetForm) -> bytes:
    """The one that divides the most rows into equally many cells."""
    with DecodedLineReader(*file, encoding=form.encoding) as lines:
        if stated := DELIMITER_LINE.fullmatch(b"".join(lines.read(1).items())):
            return stated[1]

    def score(delimiter: bytes) -> tuple[int, bool, int]:
        dialect = Dialect(delimiter, form.dialect.use_quote_delim)
        widths = [len(row.cells) for row in first_rows(file, form._replace(dialect=dialect))]
        first, *later = widths or [1]
        width, count = Counter(later or [1]).most_common(1)[0]
        if width == 1:
            return 0, first > 1, 0
        # The first row may be a title, but more likely it is the header.
        return count * (2 if first > 1 else 1), first > 1, width

    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if any(scores[best]) else b","


def expect_no_title(rows: Sequence[Row]) -> None:
    """Refuses a first row that has too few cells to be the header of the others."""
    widths = Counter(filled_width(row.cells) for row in rows[1:])
    width = max(widths, key=lambda each: (widths[each], each), default=0)

    def is_title(row: Row) -> bool:
        filled = filled_width(row.cells)
        is_note = row.cells[0].startswith(b"#") and row is not rows[0]
        return len(row.cells) < width or is_note or 2 * filled < width + (filled == 1 < width)

    if not rows or not is_title(rows[0]):
        return
    header = next(row for row in rows if not is_title(row) or row is rows[-1])
    start = errors.quote(rows[0].cells[0])
    raise errors.InvalidArgumentError(
        f"{rows[0]}: wanted a header of {width} names, found {filled_width(rows[0].cells)}, "
        f"starting with {start}; if that is a title, pass skip_rows={header.number - 1}, "
        "and else state the delimiter or the columns"
    )


def read_samples(
    files: Sequence[tuple[bytes, bytes]], form: SheetForm, has_header: bool, columns: Sequence[str]
) -> list[Sample]:
    """One for each file. `columns` stands in for the names that a header gives."""
    samples = []
    for file in files:
        with SheetReader(*file, form) as reader:
            number = reader.next_number
            header = Row(reader.name, number, reader.read_header()) if has_header else None
            rows = _read_rows(reader, SAMPLE_BYTES // len(files))
        if not (columns or header):
            if not rows:
                continue
            columns = column_names([b""] * len(rows[0].cells))
        names = column_names(header.cells) if header and not columns else list(columns)
        samples.append(Sample(names, header, _fitted(rows, len(names))))
    if not samples:
        raise errors.InvalidArgumentError(
            f"{display_path(files[0][0])}: wanted a row to tell the columns by, found none; "
            "pass columns and types"
        )
    return samples


def _fitted(rows: Sequence[Row], width: int) -> list[Row]:
    """Rows of another width may be notes, which must not count towards the types."""
    return [
        row
        for row in rows
        if len(row.cells) == width or filled_width(row.cells) <= width < len(row.cells)
    ]
