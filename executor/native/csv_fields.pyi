from enum import IntEnum
from typing import Any

import numpy as np

from graphdsl.ops_defs.strings import Buffer, Offsets

class Fault(IntEnum):
    NONE = 0
    FIELD_COUNT = 1
    REQUIRED = 2
    NOT_A_NUMBER = 3
    STRAY_CHARACTER = 4
    LONE_QUOTE = 5
    OPEN_QUOTE = 6

class Decoder:
    """Converts records to columns. Threads may share one.

    A dtype of `object` means string, and a default of `None` means required. `listed` holds the
    rising positions of the fields to take or, with `exclude`, to leave. `from_file` chooses the
    rules of CSVDataset over those of DecodeCSV.
    """

    def __init__(
        self,
        dtypes: list[np.dtype[Any]],
        defaults: list[Any],
        listed: Offsets,
        exclude: bool,
        delimiter: int,
        quotes: bool,
        na_value: bytes,
        from_file: bool,
    ) -> None: ...
    def decode(
        self, data: Buffer, starts: Offsets, ends: Offsets
    ) -> tuple[Buffer, Buffer, int, tuple[int, int, int, bytes] | None]:
        """Gives a table of cells, the strings' text, the count of good records, and any failure.

        Each number column fills the start of one row of the table. Each string column takes two
        rows: int64 starts and ends in the text. A failure is the next record's `Fault`, the
        field's position, how many wanted fields came before it, and the text of a bad number.
        """

    def split(self, record: bytes) -> list[bytes] | None:
        """Every field of one record, or `None` if its quotes are wrong."""
