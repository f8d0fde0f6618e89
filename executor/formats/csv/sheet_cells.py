"""Turns the cells of a sheet into typed values, and says what to pass when one does not fit."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphdsl.executor.formats.csv.records import Column, Values
from graphdsl.executor.native import text
from graphdsl.executor.native.sheet_values import parse_cells
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Strings

NA_MARKS = frozenset(
    b"NA N/A n/a na n.a. N.A. #N/A #NA <NA> null NULL Null None none nil \\N - -- ? .".split()
)


def among(cells: Strings, words: Collection[bytes]) -> NDArray[np.bool]:
    """Whether each cell is one of the words, none of which is empty."""
    found = np.zeros(len(cells), np.bool)
    if words and cells.data.size:  # the length and the first byte rule out nearly all cells
        keys = cells.lengths * 256 + cells.data.take(cells.starts, mode="clip")
        for key in {len(word) * 256 + word[0] for word in words}:
            found |= keys == key
    if found.any():
        found[found] = [cell in words for cell in cells[found].items()]
    return found


class CellForm(NamedTuple):
    """How values are written."""

    na_value: bytes = b""
    decimal: bytes = b"."
    thousands: bytes = b""
    strip: bool = False

    def values(self, cells: Strings, column: Column) -> Values:
        """Those before the first cell that does not fit."""
        if np.dtype(column.dtype).hasobject:
            return self._texts(cells, column.default if isinstance(column.default, bytes) else b"")
        # Marks are looked for only if the cells do not parse, but `na_value` may be a number.
        if not self.na_value and len(numbers := self._parse(cells, column)) == len(cells):
            return numbers
        cells = Strings(cells.data, *text.strip(*cells.spans))
        ends = np.where(among(cells, NA_MARKS | {self.na_value} - {b""}), cells.starts, cells.ends)
        return self._parse(Strings(cells.data, cells.starts, ends), column)

    def fit(self, cells: list[bytes], dtype: DTypeLike = "f8", is_inferred: bool = False) -> bool:
        """Whether each is a number."""
        return len(self._parse(Strings.of(cells), Column(dtype, 0, is_inferred))) == len(cells)

    def _parse(self, cells: Strings, column: Column) -> NDArray[Any]:
        marks = ord(self.decimal), self.thousands
        return parse_cells(*cells.spans, column.dtype, column.default, *marks, column.is_inferred)

    def _texts(self, cells: Strings, default: bytes) -> Strings:
        if self.strip:
            cells = Strings(cells.data, *text.strip(*cells.spans))
        if not (self.na_value or default):
            return cells
        is_missing = (cells.lengths == 0) | among(cells, {self.na_value} - {b""})
        data = np.concatenate([cells.data, np.frombuffer(default, np.uint8)])
        starts = np.where(is_missing, len(cells.data), cells.starts)
        return Strings(data, starts, np.where(is_missing, len(data), cells.ends))

    def explain(self, name: str, wanted: Column, cell: bytes) -> str:
        """Why a cell of a column of numbers does not fit, and the fix."""
        key, dtype, found = errors.quote(name), np.dtype(wanted.dtype).name, cell.strip()
        expected = f"wanted {dtype}" + (", as in the first rows" if wanted.is_inferred else "")
        if found in (b"", self.na_value, *NA_MARKS):
            return (
                f"{expected}, found no value; pass defaults={{{key}: ...}}, "
                f"or types={{{key}: gd.float64}} to get NaN"
            )
        fix = f"types={{{key}: gd.string}}"
        if self.fit([found], dtype):
            fix += f" to keep it as it is written, or gd.{dtype} if it is a number"
        elif self.fit([found], is_inferred=True):
            wider = "int64" if self.fit([found], np.int64) else "float64"
            fix = f"types={{{key}: gd.{wider}}}"
        elif re.fullmatch(rb"[-+]?\d+[.,][\d.,]+", found):
            fix = f"decimal and thousands as the file writes numbers, or {fix}"
        else:
            fix = f"na_value={errors.quote(found)} if that means no value, or {fix}"
        return f"{expected}, found {errors.quote(found)}; pass {fix}"
