"""Checks the defaults of `DecodeCSV` against the lines that reach it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules.data import HEADER_AS_DATA, UNFIT_COLUMNS
from graphdsl.data_lint.certainty import Problem
from graphdsl.data_lint.parsers import Trial
from graphdsl.executor.formats.csv.records import CsvDecoder
from graphdsl.executor.kernels.parsing.csv import csv_columns
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.filesystem.files import display_path

_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def header_problem(name: str, line: bytes, delimiter: bytes, fix: str) -> Problem | None:
    """The problem of a header that is parsed as data, if the line has names and no number."""
    cells = [cell.strip(b' "') for cell in line.split(delimiter)]
    if not all(cells[1:] or cells) or any(map(_NUMBER.fullmatch, cells)):
        return None
    message = f"{name}: line 1: the header {quote(line)} is decoded as a row"
    return Problem(HEADER_AS_DATA, message, fix)


def decoder_of(given: Mapping[str, Any]) -> CsvDecoder:
    return CsvDecoder(
        csv_columns(given["record_defaults"]),
        delimiter=given["field_delim"],
        use_quote_delim=given["use_quote_delim"],
        na_value=given["na_value"],
        select_cols=given["select_cols"],
    )


def check_columns(trial: Trial, given: Mapping[str, Any]) -> Iterator[Diagnostic]:
    if (failure := trial.failure(decoder_of(given).decode)) is None:
        return
    problem, (span, lines) = failure.problem(UNFIT_COLUMNS), failure.portion
    if failure.place.endswith(": line 1") and not failure.is_everywhere:
        name, fix = display_path(span.file.path), "skip the first line of each file"
        problem = header_problem(name, lines[0].item(), given["field_delim"], fix) or problem
    yield from trial.report(failure, problem)
