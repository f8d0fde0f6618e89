"""CSV files as people and spreadsheets save them: rows, and a header that names their cells."""

from __future__ import annotations

import codecs
import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdsl.executor.formats.common.decoding import decoded, text_form
from graphdsl.executor.formats.common.detection import is_pipe
from graphdsl.executor.formats.common.streams import Stream
from graphdsl.executor.formats.csv.records import CsvReader, splitter
from graphdsl.executor.formats.csv.sheet_cells import among
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Offsets, Strings

# Excel takes a first line such as `sep=;` as the name of the delimiter.
DELIMITER_LINE = re.compile(rb'"?sep=(.)"?')
FIRST_ROWS = 64  # which show the layout
_ROWS_AT_ONCE = 1 << 12


class SheetForm(NamedTuple):
    """How a file's rows are written, and how many lines stand before them."""

    delimiter: bytes
    has_quotes: bool
    encoding: str | None = None
    skip_rows: int = 0

    def split(self, row: bytes) -> list[bytes] | None:
        """Also takes a quote inside a bare cell, and spaces before a quoted one."""
        if (cells := splitter(self.delimiter, self.has_quotes)(row)) is not None:
            return cells
        options = {"delimiter": self.delimiter.decode("latin-1"), "skipinitialspace": True}
        try:
            [texts] = csv.reader([row.decode("latin-1")], strict=True, **options)  # type: ignore[arg-type]
        except (csv.Error, ValueError):
            return None
        return [text.encode("latin-1") for text in texts]

    def are_blank(self, rows: Strings) -> NDArray[np.bool]:
        """A lone `""` is not: it is how a file of one column writes an empty cell."""
        filler = self.delimiter + b" \t\x1a"  # DOS programs end a file with the last

        def is_blank(row: bytes) -> bool:
            if row.strip(filler + b'"') or b'"' not in row:
                return not row.strip(filler)
            return len(cells := self.split(row) or []) > 1 and not b"".join(cells).strip()

        # Most rows show that they hold something within their first two bytes, or their last.
        fits, is_empty = np.zeros(256, np.bool), rows.lengths == 0
        fits[[*filler, ord('"')]] = True
        probes = [rows.starts, np.minimum(rows.starts + 1, rows.ends - 1), rows.ends - 1]
        blank = fits[rows.data.take(probes, mode="clip")].all(axis=0) & ~is_empty
        blank[blank] = list(map(is_blank, rows[blank].items()))
        return np.asarray(blank | is_empty)


class Row(NamedTuple):
    file: str
    number: int
    cells: list[bytes]

    def __str__(self) -> str:
        return f"{self.file}: row {self.number}"

    @property
    def width(self) -> int:
        return len(self.cells)

    @property
    def filled(self) -> int:
        """Its width without the blank cells at its end."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


def column_names(header: Sequence[bytes]) -> list[str]:
    """A column with no name is called by its place, counted from 1."""
    texts = (cell.decode(errors="backslashreplace") for cell in header)
    names = [text.removeprefix("\ufeff").replace("\r\n", "\n").strip() for text in texts]
    return [name or f"column_{place}" for place, name in enumerate(names, 1)]


def is_unnamed(names: Sequence[str], place: int) -> bool:
    return names[place] == f"column_{place + 1}"


class SheetReader(CsvReader):
    """Gives the rows after those that the form skips."""

    def __init__(self, path: bytes, compression: bytes, form: SheetForm) -> None:
        self.path, self.form = path, form
        self._text_form = text_form(path, compression, form.encoding)
        self.names: tuple[str, ...] = ()  # of its columns, once they are known
        self.headers: tuple[bytes, ...] = ()  # as it would come again in files that were joined
        super().__init__(path, compression, delimiter=form.delimiter, use_quote_delim=False)
        self.skip(form.skip_rows)  # a title is free text, whose quotes need not pair up
        self._quotes = form.has_quotes
        _, rows, places = self.read_data(1)
        if rows.size and DELIMITER_LINE.fullmatch(rows[places[0]].item()):
            _, rows, places = self.read_data(1)
        self.unread(rows[places[0] :] if rows.size else rows)

    def _open_stream(self) -> Stream:
        return decoded(super()._open_stream(), self._text_form)

    def skip(self, count: int) -> None:
        while count and (skipped := self.read(count).size):
            count -= skipped

    def peek_names(self) -> list[str]:
        """What the next row would name, as a header."""
        self.unread(row := self.read(1))
        return column_names(self.form.split(b"".join(row.items())) or [])

    def read_names(self) -> Row:
        number, row = self.next_number, self.read(1)
        if not row.size:
            raise self.blame(f"{self.name}: wanted a header, found no row; check it and skip_rows")
        self.headers = row.item(), codecs.BOM_UTF8 + row.item()
        if (cells := self.form.split(row.item())) is None:
            raise self.blame(f"{self.label} {number}: {explain_quotes(row.item())}")
        return Row(self.name, number, cells)

    def first_rows(self) -> list[Row]:
        """By a reader of their own, so that this one stays where it is."""
        if is_pipe(self._path):
            return []
        with SheetReader(self._path, self._compression, self.form) as reader:
            return reader.sample()

    def sample(self, byte_count: int = 1 << 18, row_count: float = FIRST_ROWS) -> list[Row]:
        """What cannot be read is left out: iterating reports it, in its place."""
        found: list[Row] = []
        end = self.get_position().offset + byte_count
        with suppress(errors.DataLossError):
            while len(found) < row_count and self.get_position().offset < end:
                first, rows, places = self.read_data(FIRST_ROWS)
                if not rows.size:
                    break
                for place, row in zip(places.tolist(), rows[places].items(), strict=True):
                    if (cells := self.form.split(row)) is not None:
                        found.append(Row(self.name, first + place, cells))
        return found

    def read_data(self, limit: int, *, keeps_header: bool = False) -> tuple[int, Strings, Offsets]:
        """The first one's number, some rows, and the places of the 1 to `limit` that hold data."""
        count = limit
        while True:
            first, rows = self.next_number, self.read(count)
            if not rows.size:
                return first, rows, rows.starts
            is_header = not keeps_header and among(rows, self.headers)
            places = np.flatnonzero(~(self.form.are_blank(rows) | is_header))
            if len(places) > limit:
                self.unread(rows[places[limit] :])
                rows, places = rows[: places[limit]], places[:limit]
            if len(places):
                return first, rows, places
            count = _ROWS_AT_ONCE


def explain_quotes(row: bytes) -> str:
    return (
        f"the quotes of {errors.quote(row)} do not pair up; close each quoted cell and write a "
        "quote inside one as two, or pass use_quote_delim=False if quotes are plain text"
    )
