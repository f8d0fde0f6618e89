"""The cursor of `from_csv`, which forgives more than TensorFlow's op does."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.detection import is_pipe
from graphdsl.executor.formats.csv.sheet_cells import among
from graphdsl.executor.formats.csv.sheet_layout import Heading, take_header
from graphdsl.executor.formats.csv.sheet_reader import SheetReader
from graphdsl.executor.formats.csv.sheet_rows import SheetDecoder, Wanted
from graphdsl.executor.kernels.datasets.file_cursor import FileCursor
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs.errors import DataLossError, InvalidArgumentError

_TOTALS = re.compile(rb'[\s",;|]*((grand )?totals?|sum(me)?|gesamt)\b|(?:"")?[,;|\t]', re.I)
_JOINED = " repeats the header, or is text that equals it; if files were joined, remove it"


class SheetRows(FileCursor[SheetReader]):
    """Finds the wanted columns by name in each file. After a bad row comes the next."""

    def __init__(
        self,
        paths: Sequence[bytes],
        open_reader: Callable[[bytes], SheetReader],
        runtime: Runtime,
        heading: Heading,
        wanted: Wanted,
    ) -> None:
        # A cursor that is restored needs the header too, so opening a file reads it.
        def open_sheet(path: bytes) -> SheetReader:
            take_header(reader := open_reader(path), heading, wanted.columns)
            try:
                decoder_for(reader.form, reader.names)
            except InvalidArgumentError as error:
                raise reader.blame(f"{reader.name}: {error.message}") from None
            return reader

        super().__init__(paths, open_sheet, runtime)
        self._decoder_for = decoder_for = lru_cache(1)(partial(SheetDecoder, wanted))
        self._totals_row = lru_cache(1)(lambda path, decoder: _totals(open_sheet(path), decoder))

    def take(self, reader: SheetReader, limit: int) -> Block:
        decoder = self._decoder_for(reader.form, reader.names)
        first, rows, places = reader.read_data(limit, keeps_header=decoder.is_all_text)
        if not rows.size:
            return EMPTY_BLOCK
        columns, faults = decoder.decode(data := rows[places])
        if decoder.is_all_text and len(reader.names) > 1:
            faults += [(int(at), _JOINED) for at in np.flatnonzero(among(data, reader.headers))]
        may_sum = _TOTALS.match(data[-1].item()) and not (
            decoder.is_all_text or is_pipe(reader.path)
        )
        if may_sum and self._totals_row(reader.path, decoder) == first + places[-1]:
            faults.append((len(data) - 1, " holds the totals of the rows above it; remove it"))
        if faults:
            count, problem = min(faults, key=lambda fault: fault[0])
            reader.unread(rows[places[count] + (count == 0) :])
            if count == 0:
                raise reader.blame(f"{reader.label} {first + places[0]}{problem}")
            columns = [values[:count] for values in columns]
        return Block.of_rows(columns)


def _totals(reader: SheetReader, decoder: SheetDecoder) -> int | None:
    """The number of the last row, if it sums a column. It takes a pass, as no state holds sums."""
    sums = terms = np.zeros(1)
    with reader, suppress(DataLossError), np.errstate(all="ignore"):
        while (read := reader.read_data(1 << 14))[1].size:
            first, rows, places = read
            columns, faults = decoder.decode(rows[places])
            if faults:
                return None
            table = np.nan_to_num(
                np.array([c for c in columns if isinstance(c, np.ndarray)], float)
            )
            sums, terms = sums + table.sum(axis=1), terms + np.count_nonzero(table, axis=1)
        # With no word for totals it could be a sum by chance, so more rows must stand above it.
        if label := _TOTALS.match(rows[places[-1]].item()):
            is_sum = np.isclose(sums, 2 * table[:, -1], 1e-5, 0) & (table[:, -1] != 0)
            return first + int(places[-1]) if any(terms[is_sum] > 3 - bool(label[1])) else None
    return None
