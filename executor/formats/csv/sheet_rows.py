"""Finds the wanted columns among a sheet's, and decodes its rows into them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import cast

import numpy as np

from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.formats.csv.records import Column, CsvDecoder, Values
from graphdsl.executor.formats.csv.sheet_cells import CellForm, SheetColumn
from graphdsl.executor.formats.csv.sheet_reader import (
    Dialect,
    explain_quotes,
    filled_width,
    is_unnamed,
)
from graphdsl.executor.native import text
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.strings import Strings

_TEXT = Column(object, b"")
_SHOWN_NAMES = 12


def place_of(name: str, names: Sequence[str]) -> int:
    """Where the one column of this name is."""
    if names.count(name) == 1:
        return names.index(name)
    if name in names:
        raise InvalidArgumentError(
            f"{names.count(name)} columns are named {quote(name)}; "
            "name all columns with columns=[...] and header=True, or leave these out with select"
        )
    shown = ", ".join(map(quote, names[:_SHOWN_NAMES]))
    more = ", ..." if len(names) > _SHOWN_NAMES else ""
    nearest = get_close_matches(name, names, 1)
    fix = f"did you mean {quote(nearest[0])}?" if nearest else "check the name and the header"
    raise InvalidArgumentError(f"wanted a column {quote(name)}, found {shown}{more}; {fix}")


def places_of(wanted: Collection[str], names: Sequence[str], selects: bool) -> list[int]:
    """Where the wanted columns are. Only a selection may leave a named column out."""
    if list(wanted) == list(names) and len(set(names)) == len(names):
        return list(range(len(names)))
    places = [place_of(name, names) for name in wanted]
    for place in () if selects else sorted(set(range(len(names))) - set(places)):
        if not is_unnamed(names, place):
            raise InvalidArgumentError(
                f"found a column {quote(names[place])} that the first file lacks; "
                "pass select=[...] with the columns that all files have"
            )
    return places


class SheetDecoder:
    """Decodes the wanted columns of a file, whose cells have these names."""

    def __init__(
        self,
        wanted: Mapping[str, SheetColumn],
        selects: bool,
        names: Sequence[str],
        dialect: Dialect,
        form: CellForm,
    ) -> None:
        self._wanted = wanted
        self._dialect = dialect
        self._form = form
        self._places = places_of(wanted, names, selects)
        self._width = len(names)
        named = [place for place in range(len(names)) if not is_unnamed(names, place)]
        self._least_width = 1 + max([*named, *self._places])
        others = sorted(set(range(len(names))) - set(self._places))
        self._void = [] if selects else others
        # The last cell is always decoded, or a row that lacks it would go unnoticed.
        self._decoded = sorted({*self._places, *self._void, len(names) - 1})
        self._splitter = CsvDecoder(
            [_TEXT] * len(self._decoded),
            delimiter=dialect.delimiter,
            use_quote_delim=dialect.use_quote_delim,
            exclude_cols=sorted(set(others) - set(self._decoded)),
            from_file=True,
        )

    def decode_until_error(self, rows: Strings) -> tuple[list[Values], RecordError | None]:
        """Vectors of the rows before the first bad one, and that row's error if there is one."""
        cells, error = self._split(rows)
        faults = [error, *(self._stray_value(place, cells[place]) for place in self._void)]
        columns = []
        for (name, wanted), place in zip(self._wanted.items(), self._places, strict=True):
            columns.append(self._form.values(cells[place], wanted))
            if (count := len(columns[-1])) < len(cells[place]):
                problem = self._form.explain(name, wanted, cells[place][count].item())
                faults.append(RecordError(count, f", column {quote(name)}: {problem}"))
        error = min(filter(None, faults), key=lambda fault: fault.index, default=None)
        if error is not None:
            columns = [values[: error.index] for values in columns]
        return columns, error

    def _split(self, rows: Strings) -> tuple[dict[int, Strings], RecordError | None]:
        """The cells at each decoded place."""
        texts, error = self._splitter.decode_until_error(rows)
        if error is not None and self._tidied(row := rows[error.index].item()) != row:
            tidy = Strings.of([self._tidied(row) for row in rows.items()])
            texts, error = self._splitter.decode_until_error(tidy)
        if error is not None:
            error = RecordError(error.index, f": {self._explain(rows[error.index].item())}")
        vectors = cast("list[Strings]", texts)
        if self._dialect.use_quote_delim and _has_returns(vectors[0]):
            vectors = list(map(_with_plain_line_ends, vectors))
        return dict(zip(self._decoded, vectors, strict=True)), error

    def _tidied(self, row: bytes) -> bytes:
        """With strict quotes, and with as many empty cells at its end as the header has."""
        cells = self._dialect.split(row)
        if cells is None or len(cells) < self._least_width or filled_width(cells) > self._width:
            return row
        return self._dialect.join([*cells, *[b""] * self._width][: self._width])

    def _explain(self, row: bytes) -> str:
        if (cells := self._dialect.split(row)) is None:
            return explain_quotes(row)
        fix = "quote a cell that holds the delimiter"
        if len(cells) < self._width:
            fix = "fill the row, or remove it if it is a note or a total"
        return f"wanted {self._width} cells, found {len(cells)} in {quote(row)}; {fix}"

    def _stray_value(self, place: int, cells: Strings) -> RecordError | None:
        starts, ends = text.strip(*cells.spans)
        if not len(filled := np.flatnonzero(starts < ends)):
            return None
        return RecordError(
            int(filled[0]),
            f": found {quote(cells[filled[0]].item())} in column {place + 1}, which has no name; "
            "name it in the header, or leave it out with select",
        )


def _has_returns(cells: Strings) -> bool:
    """In any column, since they all share one buffer."""
    return b"\r" in cells.data.tobytes()


def _with_plain_line_ends(cells: Strings) -> Strings:
    """A line break inside a cell is LF, however the file ends its lines."""
    return Strings.of([cell.replace(b"\r\n", b"\n") for cell in cells.items()])
