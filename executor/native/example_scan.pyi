from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

class Fault(IntEnum):
    MALFORMED = -1
    WRONG_KIND = -2
    WRONG_COUNT = -3
    MISSING = -4

class Scanner:
    """Takes features out of the map in field `map_field` of each record. Threads may share one.

    A feature is `(key, kind, size, required, default)`. `kind` is the field of Feature: 1 for
    bytes, 2 for floats, 3 for int64s. A negative `size` asks only where the key's message lies.
    `default` holds the raw values; for bytes, int64 starts and then ends in a text that the
    caller keeps. With `empty_is_absent`, a feature of fixed size, or of size -2 (a padded one),
    ignores messages of no kind. Unless it `is_strict`, a record may end inside a foreign field,
    as it may for TensorFlow's fast parsers.
    """

    @property
    def rows(self) -> list[int]:
        """Each feature's first row in its table."""

    def __init__(
        self,
        features: list[tuple[bytes, int, int, bool, bytes]],
        map_field: int,
        empty_is_absent: bool,
        is_strict: bool,
    ) -> None: ...
    def scan(
        self, data: Buffer, starts: Offsets, ends: Offsets
    ) -> tuple[NDArray[np.float32], Offsets, bytearray, tuple[int, int, int, int] | None]:
        """Gives a table of floats, a table of integers, a flag for each feature, and any failure.

        A feature's values fill `size` rows from their start, record after record. Bytes take
        twice that, for starts and then ends, and a message's place takes two rows likewise.
        A flag says that some spans point past `data`, on into the default's text.

        A failure is the record, the feature (-1 for the record as a whole), a `Fault`, and the
        kind or count that was found.
        """
