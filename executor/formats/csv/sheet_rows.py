"""Finds the wanted columns among a sheet's, and decodes its rows into them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import takewhile
from typing import NamedTuple, cast

import numpy as np

from graphdsl.executor.formats.csv.records import Column, CsvDecoder, Values
from graphdsl.executor.formats.csv.sheet_cells import CellForm
from graphdsl.executor.formats.csv.sheet_reader import SheetForm, explain_quotes, is_unnamed
from graphdsl.executor.native import text
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.strings import Strings

_SHOWN_NAMES = 12


def places_of(
    wanted: Collection[str], names: Sequence[str], selects: bool, where: object = None
) -> list[int]:
    """Where the wanted columns are. Only a selection may leave a named column out."""
    start, counts = f"{where}: " if where else "", Counter(names)
    for name in wanted:
        if counts[name] > 1:
            raise InvalidArgumentError(
                f"{start}{counts[name]} columns are named {quote(name)}; name all columns with "
                "columns=[...] and header=True, or leave these out with select"
            )
        if not counts[name]:
            shown = ", ".join(map(quote, names[:_SHOWN_NAMES]))
            shown += ", ..." if len(names) > _SHOWN_NAMES else ""
            nearest = get_close_matches(name, names, 1)
            fix = f"did you mean {quote(nearest[0])}?" if nearest else "check the header"
            raise InvalidArgumentError(
                f"{start}wanted a column {quote(name)}, found {shown}; {fix}"
            )
    others = {name: place for place, name in enumerate(names)}
    places = [others[name] for name in wanted]
    for place in () if selects else sorted(set(range(len(names))) - set(places)):
        if not is_unnamed(names, place):
            raise InvalidArgumentError(
                f"{start}found a column {quote(names[place])} that the first file lacks; "
                "pass select=[...] with the columns that all files have"
            )
    return places


class Wanted(NamedTuple):
    """The columns to read, and how their cells are written."""

    columns: Mapping[str, Column]
    selects: bool  # whether a file may have others
    cells: CellForm
    trusts_quotes: bool


class SheetDecoder:
    """Decodes the wanted columns of a file, whose cells have these names."""

    def __init__(self, wanted: Wanted, form: SheetForm, names: Sequence[str]) -> None:
        self._wanted, self._form, self._width = wanted, form, len(names)
        self.is_all_text = all(np.dtype(each.dtype).hasobject for each in wanted.columns.values())
        self._places = places_of(wanted.columns, names, wanted.selects)
        named = [place for place in range(len(names)) if not is_unnamed(names, place)]
        self._least_width = 1 + max([*named, *self._places])
        others = set(range(len(names))) - set(self._places)
        self._void = [] if wanted.selects else sorted(others)
        # The last cell is always decoded, or a row that lacks it would go unnoticed.
        self._decoded = sorted({*self._places, *self._void, len(names) - 1})
        self._splitter = CsvDecoder(
            [Column(object, b"")] * len(self._decoded),
            delimiter=form.delimiter,
            use_quote_delim=form.has_quotes,
            exclude_cols=sorted(others - set(self._decoded)),
            from_file=True,
        )
        is_doubted = form.has_quotes and len(names) > 1 and not wanted.trusts_quotes
        plain = form._replace(has_quotes=False)
        self._unquoted = SheetDecoder(wanted, plain, names) if is_doubted else None

    def decode(self, rows: Strings) -> tuple[list[Values], list[tuple[int, str]]]:
        """The columns, and the places of some bad rows, the first among them, with the reasons."""
        columns, faults = [], [*self._joined_rows(rows)]
        cells = dict(zip(self._decoded, self._split(rows), strict=True))
        if (count := len(cells[self._width - 1])) < len(rows):
            faults.append((count, f": {self._explain(rows[count].item())}"))
        for place in self._void:
            for at in np.flatnonzero(np.less(*text.strip(*cells[place].spans)))[:1].tolist():
                found = f": found {quote(cells[place][at].item())} in column {place + 1}"
                faults.append((at, f"{found}, which has no name; name it, or pass select"))
        for (name, column), place in zip(self._wanted.columns.items(), self._places, strict=True):
            columns.append(self._wanted.cells.values(cells[place], column))
            if (at := len(columns[-1])) < count:
                problem = self._wanted.cells.explain(name, column, cells[place][at].item())
                faults.append((at, f", column {quote(name)}: {problem}"))
        return columns, faults

    def _split(self, rows: Strings) -> list[Strings]:
        """The cells at each decoded place, in the rows before the first that does not divide."""
        texts, error = self._splitter.decode_until_error(rows)
        vectors = cast("list[Strings]", texts)
        if is_lax := error is not None and self._tidied(rows[error.index].item()):
            tidy = list(takewhile(bool, map(self._tidied, rows.items())))
            vectors = [Strings.of([cells[place] for cells in tidy]) for place in self._decoded]
        if self._form.has_quotes and (is_lax or b"\r" in vectors[0].data.tobytes()):  # one buffer
            vectors = [Strings.of([c.replace(b"\r\n", b"\n") for c in v.items()]) for v in vectors]
        return vectors

    def _tidied(self, row: bytes) -> list[bytes]:
        """Its cells, where its quotes are lax or it has other empty cells at its end; else none."""
        cells = self._form.split(row) or []
        fits = len(cells) >= self._least_width and not b"".join(cells[self._width :]).strip()
        return cells + [b""] * (self._width - len(cells)) if fits else []

    def _explain(self, row: bytes) -> str:
        if (cells := self._form.split(row)) is None:
            return explain_quotes(row)
        fix = "quote a cell that holds the delimiter"
        if len(cells) < self._width:
            fix = "fill the row, or remove it if it is a note or a total"
        return f"wanted {self._width} cells, found {len(cells)} in {quote(row)}; {fix}"

    def _joined_rows(self, rows: Strings) -> Iterator[tuple[int, str]]:
        """The rows whose lines would each be a good row, but for a quote that joins them."""
        if self._unquoted is None:
            return
        breaks = rows.starts[0] + np.flatnonzero(rows.data[rows.starts[0] : rows.ends[-1]] == 10)
        places = np.searchsorted(rows.starts, breaks, "right") - 1
        for place in np.unique(places[breaks < rows.ends[places]]).tolist():
            lines = list(filter(None, rows[place].item().splitlines()))
            is_alike = lines[0].count(b'"') == 1 < len(lines) and all(
                map(self._unquoted._tidied, lines)
            )
            if is_alike and not self._unquoted.decode(Strings.of(lines))[1]:
                problem = f": a quote in {quote(lines[0])} joins lines that each look like a row"
                yield place, f"{problem}; pass use_quote_delim=False if it is plain text, or True"
