"""Tells a column's dtype from its cells, and stops where they could mean two things."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.formats.csv.sheet_cells import NA_MARKS, CellForm
from graphdsl.executor.formats.csv.sheet_reader import Row
from graphdsl.ops_defs.dtypes import FLOAT64, INT64, STRING, DType
from graphdsl.ops_defs.errors import InvalidArgumentError, quote

_GROUPED_OR_WHOLE = re.compile(rb"[-+]?(?:[1-9]\d{0,2}[.,]\d{3}|\d{1,3})")
# Ways to write numbers, each with the options that read it.
_NUMBER_FORMS = {
    "decimal=','": CellForm(decimal=b","),
    "thousands=','": CellForm(thousands=b","),
    "decimal=',', thousands='.'": CellForm(decimal=b",", thousands=b"."),
    "decimal=',', thousands=' '": CellForm(decimal=b",", thousands=b" "),
    "decimal='.'": CellForm(),
}
# What may stand around or between the digits of an amount.
_AMOUNT = re.compile(
    r"[-+\u2212(']?\s?[$€£¥₹]?\s?[-\u2212]?[1-9]?\d{1,2}(?:[,.'\u2019\s]\d{3})*\d*(?:[.,]\d+)?\s?[%$€£)-]?"
)
_STRAY_SHARE = 0.25  # with no more text than this, a column was likely meant as numbers


class Cell(NamedTuple):
    """A text of a column, with all sampled rows that have it."""

    column: str
    text: bytes
    rows: list[Row]

    def refuse(self, problem: str, fix: str) -> InvalidArgumentError:
        return InvalidArgumentError(
            f"{self.rows[0]}, column {quote(self.column)}: {quote(self.text)} {problem}; {fix}, "
            f"or pass types={{{quote(self.column)}: gd.string}} if the column is text"
        )


def _fit(cells: Sequence[Cell], form: CellForm) -> bool:
    return form.fit([cell.text for cell in cells])


def _values(cells: Sequence[Cell], form: CellForm) -> list[Cell]:
    missing = NA_MARKS | {b"", form.na_value}
    return [cell for cell in cells if cell.text not in missing]


def with_decimal_mark(columns: Iterable[Sequence[Cell]], form: CellForm) -> CellForm:
    """The form with the decimal and thousands marks that the cells use, as in `1.234,5`."""
    doubtful, settled = [], []
    for cells in (_values(each, form) for each in columns):
        if marked := [cell for cell in cells if b"." in cell.text or b"," in cell.text]:
            is_doubtful = all(_GROUPED_OR_WHOLE.fullmatch(cell.text) for cell in cells)
            doubtful += marked if is_doubtful else []
            settled += [] if is_doubtful else [cells]
    comma = form._replace(decimal=b",")
    grouped = comma._replace(thousands=form.thousands or b".")
    if found := [c for c in settled if _fit(c, grouped) and any(b"," in x.text for x in c)]:
        return comma if all(_fit(cells, comma) for cells in found) else grouped
    if doubtful and not any(_fit(cells, form) for cells in settled):
        raise doubtful[0].refuse(
            "may be a fraction or have thousands",
            "pass decimal='.' or decimal=',', and thousands if the other mark groups digits",
        )
    return form


def infer_type(cells: Sequence[Cell], form: CellForm, default: object) -> DType[Any]:
    """`default` is what the user gave for empty cells, if anything."""
    values = _values(cells, form)
    if isinstance(default, (str, bytes)) or (not values and default is None):
        return STRING
    if not form.fit(texts := [cell.text for cell in values]):
        _refuse_near_numbers(values, form)
        return STRING
    is_whole = len(values) == len(cells) if default is None else hasattr(default, "__index__")
    if is_whole and form.fit(texts, np.int64, is_inferred=True):
        return INT64
    return FLOAT64 if form.fit(texts, is_inferred=True) else STRING


def _refuse_near_numbers(cells: Sequence[Cell], form: CellForm) -> None:
    if not any(re.search(rb"\d", cell.text) for cell in cells):
        return
    odd = [cell for cell in cells if not form.fit([cell.text])]
    if options := [each for each, other in _NUMBER_FORMS.items() if _fit(cells, other)]:
        fix = f"pass {' or '.join(options[:2])} as the file means it"
        raise odd[0].refuse("is a number only with other marks", fix)
    is_lone = len(odd) == len(odd[0].rows) == 1 < len(cells)
    if is_lone and odd[0] is cells[0]:
        fix = f"if it is a name, pass header=True or skip_rows={odd[0].rows[0].number - 1}"
        raise odd[0].refuse("stands above numbers", f"{fix}; else mend it, or remove its row")
    is_rare = len(odd) <= _STRAY_SHARE * len(cells) or (is_lone and len(cells) > 2)
    if is_rare or all(_AMOUNT.fullmatch(cell.text.decode(errors="replace")) for cell in odd):
        fix = "remove a row of totals, save plain numbers, pass thousands or na_value"
        raise odd[0].refuse("is no plain number, in a column that is nearly numbers", fix)
