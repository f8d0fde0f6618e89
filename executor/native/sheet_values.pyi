from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def find_missing(data: Buffer, starts: Offsets, ends: Offsets, na_value: bytes) -> NDArray[np.bool]:
    """Whether each span is empty or `na_value`."""

def parse_cells(
    data: Buffer,
    starts: Offsets,
    ends: Offsets,
    dtype: DTypeLike,
    default: object,
    na_value: bytes,
    decimal: int,
    thousands: bytes,
    refuses_codes: bool,
) -> NDArray[Any]:
    """The numbers of the spans before the first that has none, as `parse_numbers` reads them.

    A span that is blank or `na_value` has the `default`, unless that is None. `thousands` may stand
    only between groups of three digits. `refuses_codes` stops at text that a number would not
    keep: digits after a leading zero, hexadecimal, and what is too long or too large for a float64.
    """
