"""Finds each file's own header, below any titles and notes."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import dropwhile
from statistics import multimode
from typing import NamedTuple

from graphdsl.executor.formats.csv.sheet_cells import NA_MARKS
from graphdsl.executor.formats.csv.sheet_reader import FIRST_ROWS, Row, SheetReader, column_names
from graphdsl.ops_defs.errors import quote

looks_numeric = re.compile(rb"[-+]?(?:[.,]?\d[\d.,]*(?:e[-+]?\d+)?|nan|inf)", re.I).fullmatch


class Heading(NamedTuple):
    """Where the names of a file's columns come from."""

    has_header: bool
    names: Sequence[str] = ()  # of all columns, if they stand in for a header's
    is_optional: bool = False  # a file has a header just if that holds these names


def above_numbers(rows: Sequence[Row]) -> dict[bytes, bool]:
    """The first row's cells that stand above numbers, and whether each could be a name."""
    first = [row.cells for row in rows[:FIRST_ROWS] if row.width == rows[0].width]
    return {
        top: not (top in NA_MARKS or looks_numeric(top))
        for top, *cells in zip(*(map(bytes.strip, cells) for cells in first), strict=True)
        if top and (values := {*cells} - {b"", *NA_MARKS}) and all(map(looks_numeric, values))
    }


def count_titles(rows: Sequence[Row]) -> tuple[int, bool]:
    """How many of a file's first rows stand above its header, and whether that is sure."""
    table = list(dropwhile(lambda row: row.cells[0][:1] == b"#" or row.filled < 2, rows))
    if not (body := table[1:] or table):
        return 0, True
    filled = max(multimode(row.filled for row in body))
    width = max(multimode(row.width for row in body))

    def is_short(row: Row) -> bool:
        return row.width < filled or 2 * row.filled < filled + (row.filled == 1 < filled)

    is_title = [is_short(row) or row.cells[0][:1] == b"#" or row.filled > width for row in rows]
    count = is_title.index(False) if False in is_title else len(rows) - 1
    if count and (tops := above_numbers(rows[count:])) and all(tops.values()):
        return count, True
    if not is_short(rows[0]):
        return 0, True
    # Text alone could be one column whose cells hold the delimiter, so a title must stand out.
    last, has_one_cell = rows[count - 1], all(r.filled == 1 for r in rows[:count])
    is_apart = rows[count].number > last.number + 1 or last.width >= filled
    is_title_line = has_one_cell and (is_apart or (b" " in last.cells[0] and filled > 2))
    return count, count > 0 and not tops and (last.cells[0][:1] == b"#" or is_title_line)


def take_header(reader: SheetReader, heading: Heading, wanted: Collection[str] = ()) -> Row | None:
    """Moves the reader to its first row of data, and gives it the names of its columns."""
    reader.names = names = tuple(heading.names)
    if not (heading.is_optional or (heading.has_header and not names)):
        return reader.read_names() if heading.has_header else None
    if any(looks_numeric(name.encode()) for name in names):  # as data may be, in another order
        return reader.read_names() if tuple(reader.peek_names()) == names else None
    if not (expected := set(names or wanted)) or not expected <= set(reader.peek_names()):
        count, is_sure = count_titles(rows := reader.first_rows())
        if names and not (rows and expected <= set(column_names(rows[count].cells))):
            found = {name.casefold() for name in reader.peek_names()}
            if 2 * sum(name.casefold() in found for name in names) > len(names):
                raise reader.blame(
                    f"{reader.label} {reader.next_number} is like columns, but no header that "
                    "repeats them; mend it, or pass header=True or header=False"
                )
            return None
        if not (is_sure or names):
            raise reader.blame(
                f"{rows[0]}: wanted a header, found too few names, starting with "
                f"{quote(rows[0].cells[0])}; if that is a title, pass "
                f"skip_rows={rows[count].number - 1}, and else state the delimiter or the columns"
            )
        reader.skip(rows[count].number - reader.next_number if count else 0)
    header = reader.read_names()
    reader.names = tuple(column_names(header.cells))
    return header
