"""Tells a column's dtype from its cells, and stops where they could mean two things."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdsl.data.csv.layout import Row
from graphdsl.executor.formats.csv.sheet_cells import NA_MARKS, CellForm
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import FLOAT64, INT64, STRING, DType
from graphdsl.ops_defs.strings import Strings

_GROUPED_OR_WHOLE = re.compile(rb"[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d{1,3})")
# Ways to write numbers, each with the options that read it.
_NUMBER_FORMS = {
    "decimal=','": CellForm(decimal=b","),
    "thousands=','": CellForm(thousands=b","),
    "decimal=',', thousands='.'": CellForm(decimal=b",", thousands=b"."),
}
# What may stand around or between the digits of an amount.
_AMOUNT = re.compile(
    r"[-+\u2212(']?\s?[$€£¥₹]?\s?[-\u2212]?[1-9]?\d{1,2}(?:[,.'\u2019\s]\d{3})*\d*(?:[.,]\d+)?\s?[%$€£)-]?"
)
_STRAY_SHARE = 0.25  # with no more text than this, a column was likely meant as numbers


class Cell(NamedTuple):
    text: bytes
    row: Row

    def cite(self, column: str) -> str:
        return f"{self.row}, column {errors.quote(column)}: {errors.quote(self.text)}"


class Inferred(NamedTuple):
    dtype: DType[Any]
    doubt: str | None = None  # why the file may have meant something else


def _texts(cells: Sequence[Cell]) -> Strings:
    return Strings.of([cell.text for cell in cells])


def is_number(cell: bytes, form: CellForm = CellForm()) -> bool:  # noqa: B008
    """An empty cell counts as one."""
    return form.are_numbers(Strings.of([cell]))


def infer_type(
    name: str, cells: Sequence[Cell], form: CellForm, default: object, points_may_group: bool
) -> Inferred:
    """`default` is what the user gave for empty cells, if anything."""
    filled = [cell for cell in cells if cell.text not in (b"", form.na_value)]
    if isinstance(default, (str, bytes)) or (not filled and default is None):
        return Inferred(STRING)
    texts = _texts(filled)
    if not form.are_numbers(texts):
        return Inferred(STRING, _doubt(name, filled, form))
    is_whole = len(filled) == len(cells) if default is None else hasattr(default, "__index__")
    if is_whole and form.are_numbers(texts, np.int64, refuses_codes=True):
        return Inferred(INT64)
    if not form.are_numbers(texts, refuses_codes=True):
        return Inferred(STRING)
    if points_may_group and all(_GROUPED_OR_WHOLE.fullmatch(cell.text) for cell in filled):
        for cell in filled:
            if b"." in cell.text:
                return Inferred(
                    FLOAT64,
                    f"{cell.cite(name)} is read as a fraction, though its point may mark "
                    "thousands; pass decimal='.', or decimal=',' and thousands='.'",
                )
    return Inferred(FLOAT64)


def _doubt(name: str, cells: Sequence[Cell], form: CellForm) -> str | None:
    """Raises if an option would make numbers of the column, and else says if it looks like them."""
    values = [cell for cell in cells if cell.text not in NA_MARKS]
    if not any(re.search(rb"\d", cell.text) for cell in values):
        return None
    as_text = f"types={{{errors.quote(name)}: gd.string}}"
    odd = [cell for cell in values if not is_number(cell.text, form)]
    if not odd:
        mark = next(cell for cell in cells if cell.text in NA_MARKS)
        raise errors.InvalidArgumentError(
            f"{mark.cite(name)} stands among numbers; "
            f"pass na_value={errors.quote(mark.text)} if it means no value, or {as_text}"
        )
    texts = _texts(values)
    if options := [each for each, other in _NUMBER_FORMS.items() if other.are_numbers(texts)]:
        raise errors.InvalidArgumentError(
            f"{odd[0].cite(name)} is a number only with other marks; "
            f"pass {' or '.join(options[:2])} as the file means it, or {as_text}"
        )
    if odd == [cells[0]] and len(values) > 1:
        return (
            f"{odd[0].cite(name)} stands above numbers, so the column is read as strings; if that "
            f"row is the header, pass skip_rows={odd[0].row.number - 1}; "
            f"if it holds units, remove it; or pass {as_text} if that is meant"
        )
    are_amounts = all(_AMOUNT.fullmatch(cell.text.decode(errors="replace")) for cell in odd)
    if are_amounts or len(odd) <= _STRAY_SHARE * len(values):
        return (
            f"{odd[0].cite(name)} is no plain number, so the column is read as strings; "
            "save it as plain numbers, pass the thousands mark if it has one, "
            f"or pass {as_text} if that is meant"
        )
    return None
