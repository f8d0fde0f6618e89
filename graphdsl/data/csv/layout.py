"""Finds the delimiter of CSV files, and reads a sample of their rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import mode
from typing import NamedTuple

from graphdsl.executor.formats.common.decoding import DecodedLineReader
from graphdsl.executor.formats.csv.sheet_layout import Heading, above_numbers, take_header
from graphdsl.executor.formats.csv.sheet_reader import DELIMITER_LINE, Row, SheetForm, SheetReader
from graphdsl.ops_defs.errors import InvalidArgumentError, quote

SAMPLE_BYTES = 1 << 18
SAMPLE_FILES = 8
_DELIMITERS = (b",", b";", b"\t", b"|")


class Sample(NamedTuple):
    """The start of a file: the names of its columns, and its rows."""

    names: Sequence[str]
    header: Row | None
    rows: list[Row]


def find_delimiter(file: tuple[bytes, bytes], form: SheetForm) -> bytes:
    """The delimiter that splits the longest run of rows; in a tie, into the most even rows."""
    with DecodedLineReader(*file, encoding=form.encoding) as lines:
        if stated := DELIMITER_LINE.fullmatch(b"".join(lines.read(1).items())):
            return stated[1]

    def score(delimiter: bytes) -> tuple[int, ...]:
        with SheetReader(*file, form._replace(delimiter=delimiter)) as reader:
            widths = [row.width for row in reader.sample()]
        runs = [list(run) for is_split, run in groupby(widths, lambda n: n > 1) if is_split]
        run = max(runs, key=len, default=[])
        is_below_titles = 2 * len(run) > len(widths) or (len(run) > 2 and widths[-1] > 1)
        is_table = run and (widths[0] > 1 or is_below_titles)
        return (len(run), run.count(mode(run)), mode(run)) if is_table else ()

    return max(_DELIMITERS, key=score)


def read_samples(
    files: Sequence[tuple[bytes, bytes]], form: SheetForm, heading: Heading, stated: bool | None
) -> list[Sample]:
    """One for each file. `stated` is what the user passed as `header`."""
    samples: list[Sample] = []
    for file in files:
        with SheetReader(*file, form) as reader:
            header = take_header(reader, heading)
            rows = reader.sample(SAMPLE_BYTES // len(files), math.inf)
        if not (names := reader.names or (samples and samples[0].names)):
            if not rows:
                continue
            names = [f"column_{place + 1}" for place in range(rows[0].width)]
        # Rows of another width may be notes, which must not count towards the types.
        fitting = [row for row in rows if row.filled <= len(names) <= row.width]
        if heading.names and rows and not fitting:
            raise InvalidArgumentError(
                f"{rows[0]}: columns names {len(names)} cells, found {rows[0].width}; "
                "name every column, and choose among them with select"
            )
        first = samples[0].header if samples else None
        if header and not (heading.is_optional or (stated and not (heading.names and first))):
            _expect_header(header, fitting, first if heading.names else None)
        samples.append(Sample(names, header, fitting))
    if files and not samples:
        raise InvalidArgumentError(f"{reader.name}: found no row; pass columns and types")
    return samples


def _expect_header(header: Row, rows: Sequence[Row], first: Row | None) -> None:
    """Raises unless a row looks like a header. With `columns`, `first` is the first file's."""
    if first and header.cells == first.cells:
        return
    if first and sorted(header.cells) == sorted(first.cells):
        raise InvalidArgumentError(
            f"{header}: the names stand in another order than in {first.file}, but columns goes "
            "by place; leave out columns, so that each is found by its name"
        )
    if (tops := above_numbers([header, *rows])) and not any(tops.values()):
        raise InvalidArgumentError(
            f"{header}: wanted the names of the columns, found numbers such as {quote(max(tops))}; "
            "pass columns=[...] if a file has no header, or header=True if these are the names"
        )
