"""The cursor of `from_csv`, which forgives more than TensorFlow's op does."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block
from graphdsl.executor.formats.csv.sheet_cells import CellForm, SheetColumn
from graphdsl.executor.formats.csv.sheet_reader import Dialect, SheetReader, column_names
from graphdsl.executor.formats.csv.sheet_rows import SheetDecoder
from graphdsl.executor.kernels.datasets.file_cursor import FileCursor
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs.errors import InvalidArgumentError


class SheetColumns(NamedTuple):
    """The columns to read, and how to find them in a file."""

    wanted: Mapping[str, SheetColumn]
    selects: bool  # whether a file may have others
    has_header: bool
    names: Sequence[str]  # of all columns, if they stand in for the header's


class SheetRows(FileCursor[SheetReader]):
    """Finds the wanted columns by name in each file. After a bad row comes the next."""

    def __init__(
        self,
        paths: Sequence[bytes],
        open_reader: Callable[[bytes], SheetReader],
        runtime: Runtime,
        columns: SheetColumns,
        form: CellForm,
    ) -> None:
        @lru_cache(maxsize=1)
        def decoder_for(names: tuple[str, ...], dialect: Dialect) -> SheetDecoder:
            return SheetDecoder(columns.wanted, columns.selects, names, dialect, form)

        # A cursor that is restored needs the header too, so opening a file reads it.
        def open_sheet(path: bytes) -> SheetReader:
            reader = open_reader(path)
            header = column_names(reader.read_header()) if columns.has_header else []
            reader.names = tuple(columns.names or header)
            try:
                decoder_for(reader.names, reader.dialect)
            except InvalidArgumentError as error:
                raise reader.blame(f"{reader.name}: {error.message}") from None
            return reader

        super().__init__(paths, open_sheet, runtime)
        self._decoder_for = decoder_for
        self._is_all_text = all(each.is_text for each in columns.wanted.values())

    def take(self, reader: SheetReader, limit: int) -> Block:
        while True:
            first, rows = reader.next_number, reader.read(limit)
            if not rows.size:
                return EMPTY_BLOCK
            is_data, is_header = ~reader.dialect.are_blank(rows), reader.repeat_header(rows)
            if not self._is_all_text:
                is_data &= ~is_header
            elif is_header.any() and len(reader.names) > 1:
                warnings.warn(
                    f"{reader.label} {first + is_header.argmax()} repeats the header and is read "
                    "as data, since all columns are text; remove it if files were joined",
                    stacklevel=1,
                )
            if len(places := np.flatnonzero(is_data)):
                break
        decoder = self._decoder_for(reader.names, reader.dialect)
        columns, error = decoder.decode_until_error(rows[places])
        if error is not None:
            reader.unread(rows[places[error.index] + (error.index == 0) :])
            if error.index == 0:
                raise reader.blame(error.about(f"{reader.label} {first + places[0]}").message)
        return Block.of_rows(columns)
