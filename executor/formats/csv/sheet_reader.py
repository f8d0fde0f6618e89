"""CSV files as people and spreadsheets save them: rows, and a header that names their cells."""

from __future__ import annotations

import codecs
import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdsl.executor.formats.common.decoding import decoded, text_form
from graphdsl.executor.formats.common.streams import Stream
from graphdsl.executor.formats.csv.records import CsvReader
from graphdsl.executor.native import csv_fields
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.parsing.csv import delimiter_byte
from graphdsl.ops_defs.strings import Strings

# Excel takes a first line such as `sep=;` as the name of the delimiter.
DELIMITER_LINE = re.compile(rb'"?sep=(.)"?')
_SPACES = b" \t\x1a"  # DOS programs end a file with the last


class Dialect:
    """How a row is divided into cells."""

    def __init__(self, delimiter: bytes, use_quote_delim: bool) -> None:
        self.delimiter = delimiter
        self.use_quote_delim = use_quote_delim
        no_places, byte = np.empty(0, np.int64), delimiter_byte(delimiter)
        self._splitter = csv_fields.Decoder(
            [], [], no_places, True, byte, use_quote_delim, b"", True
        )
        self._filler = delimiter + _SPACES
        self._fits_blank_row = np.isin(np.arange(256), [*self._filler, ord('"')])

    def split(self, row: bytes) -> list[bytes] | None:
        """Also takes a quote inside a bare cell, and spaces before a quoted one."""
        if (cells := self._splitter.split(row)) is not None:
            return cells
        options = {"delimiter": self.delimiter.decode("latin-1"), "skipinitialspace": True}
        try:
            [texts] = csv.reader([row.decode("latin-1")], strict=True, **options)  # type: ignore[arg-type]
        except (csv.Error, ValueError):
            return None
        return [text.encode("latin-1") for text in texts]

    def join(self, cells: Sequence[bytes]) -> bytes:
        if self.use_quote_delim:
            cells = [b'"%b"' % cell.replace(b'"', b'""') for cell in cells]
        return self.delimiter.join(cells)

    def is_blank(self, row: bytes) -> bool:
        """A lone `""` is not: it is how a file of one column writes an empty cell."""
        if not row.strip(self._filler):
            return True
        if row.strip(self._filler + b'"'):
            return False
        cells = self.split(row) or []
        return len(cells) > 1 and not filled_width(cells)

    def are_blank(self, rows: Strings) -> NDArray[np.bool]:
        # Most rows show that they hold something within their first two bytes, or their last.
        blank = np.ones(len(rows), np.bool)
        for at in (rows.starts, np.minimum(rows.starts + 1, rows.ends - 1), rows.ends - 1):
            blank &= self._fits_blank_row[rows.data.take(at, mode="clip")]
        blank |= rows.starts == rows.ends
        if blank.any():
            blank[blank] = list(map(self.is_blank, rows[blank].items()))
        return blank


def filled_width(cells: Sequence[bytes]) -> int:
    """How many cells there are, without the blank ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


class SheetForm(NamedTuple):
    """What stands before a file's rows, and how they are written."""

    dialect: Dialect
    encoding: str | None = None
    skip_rows: int = 0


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
        self.dialect = dialect = form.dialect
        self._text_form = text_form(path, compression, form.encoding)
        self.names: tuple[str, ...] = ()  # of its columns, once they are known
        self._header: bytes | None = None
        super().__init__(
            path, compression, delimiter=dialect.delimiter, use_quote_delim=dialect.use_quote_delim
        )
        # A title is free text, whose quotes need not pair up.
        self._quotes, left = False, form.skip_rows
        while left and (skipped := self.read(left).size):
            left -= skipped
        self._quotes = dialect.use_quote_delim
        while (row := self.read(1)).size:
            if not (dialect.is_blank(row.item()) or DELIMITER_LINE.fullmatch(row.item())):
                self.unread(row)
                break

    def _open_stream(self) -> Stream:
        return decoded(super()._open_stream(), self._text_form)

    def read_header(self) -> list[bytes]:
        number, row = self.next_number, self.read(1)
        if not row.size:
            raise errors.InvalidArgumentError(
                f"{self.name}: wanted a header, found no row; check the file and skip_rows"
            )
        self._header = row.item()
        if (cells := self.dialect.split(self._header)) is None:
            raise self.blame(f"{self.label} {number}: {explain_quotes(self._header)}")
        return cells

    def repeat_header(self, rows: Strings) -> NDArray[np.bool]:
        """Whether each row is the header again, as in files that were joined."""
        repeats = np.zeros(len(rows), np.bool)
        first_bytes, lengths = rows.data.take(rows.starts, mode="clip"), rows.lengths
        for header in (self._header, codecs.BOM_UTF8 + self._header) if self._header else ():
            if (alike := (first_bytes == header[0]) & (lengths == len(header))).any():
                repeats[alike] = [row == header for row in rows[alike].items()]
        return repeats


def explain_quotes(row: bytes) -> str:
    return (
        f"the quotes of {errors.quote(row)} do not pair up; close each quoted cell and write a "
        "quote inside one as two, or pass use_quote_delim=False if quotes are plain text"
    )
