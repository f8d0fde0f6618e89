"""Turns the cells of a sheet into typed values, and says what to pass when one does not fit."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphdsl.executor.formats.csv.records import Column, Values
from graphdsl.executor.native import sheet_values, text
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Strings

NA_MARKS = frozenset(b"NA N/A n/a na #N/A <NA> null NULL Null None none nil \\N - -- ? .".split())


class SheetColumn(NamedTuple):
    """Where the dtype was inferred, a code such as `007` shows that the inference was wrong."""

    column: Column
    is_inferred: bool = False

    @property
    def is_text(self) -> bool:
        return np.dtype(self.column.dtype).hasobject


class CellForm(NamedTuple):
    """How values are written."""

    na_value: bytes = b""
    decimal: bytes = b"."
    thousands: bytes = b""
    strip: bool = False

    def values(self, cells: Strings, wanted: SheetColumn) -> Values:
        """Those before the first cell that does not fit."""
        dtype, default = wanted.column
        if wanted.is_text:
            return self._texts(cells, default if isinstance(default, bytes) else b"")
        return self.numbers(cells, dtype, default, refuses_codes=wanted.is_inferred)

    def numbers(
        self, cells: Strings, dtype: DTypeLike, default: object, *, refuses_codes: bool = False
    ) -> NDArray[Any]:
        marks = self.na_value, ord(self.decimal), self.thousands
        return sheet_values.parse_cells(*cells.spans, dtype, default, *marks, refuses_codes)

    def are_numbers(
        self, cells: Strings, dtype: DTypeLike = np.float64, *, refuses_codes: bool = False
    ) -> bool:
        """An empty cell counts as one."""
        return len(self.numbers(cells, dtype, 0, refuses_codes=refuses_codes)) == len(cells)

    def _texts(self, cells: Strings, default: bytes) -> Strings:
        if self.strip:
            cells = Strings(cells.data, *text.strip(*cells.spans))
        if not (self.na_value or default):
            return cells
        is_missing = sheet_values.find_missing(*cells.spans, self.na_value)
        if not is_missing.any():
            return cells
        data = np.concatenate([cells.data, np.frombuffer(default, np.uint8)])
        starts = np.where(is_missing, len(cells.data), cells.starts)
        return Strings(data, starts, np.where(is_missing, len(data), cells.ends))

    def explain(self, name: str, wanted: SheetColumn, cell: bytes) -> str:
        """Why a cell of a column of numbers does not fit, and the fix."""
        key, dtype, found = errors.quote(name), np.dtype(wanted.column.dtype).name, cell.strip()
        expected = f"wanted {dtype}" + (", as in the first rows" if wanted.is_inferred else "")
        if found in (b"", self.na_value):
            return (
                f"{expected}, found no value; pass defaults={{{key}: ...}}, "
                f"or types={{{key}: gd.float64}} to get NaN"
            )
        alone, fix = Strings.of([found]), f"types={{{key}: gd.string}}"
        if found in NA_MARKS:
            fix = f"na_value={errors.quote(found)} if that means no value, or {fix}"
        elif self.are_numbers(alone, dtype):
            fix += f" to keep it as it is written, or gd.{dtype} if it is a number"
        elif self.are_numbers(alone, refuses_codes=True):
            wider = "int64" if self.are_numbers(alone, np.int64) else "float64"
            fix = f"types={{{key}: gd.{wider}}}"
        elif re.fullmatch(rb"[-+]?\d+[.,][\d.,]+", found):
            fix = f"decimal and thousands as the file writes numbers, or {fix}"
        return f"{expected}, found {errors.quote(found)}; pass {fix}"
