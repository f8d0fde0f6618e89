from typing import Any

from numpy.typing import DTypeLike, NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def parse_cells(
    data: Buffer,
    starts: Offsets,
    ends: Offsets,
    dtype: DTypeLike,
    default: object,
    decimal: int,
    thousands: bytes,
    refuses_codes: bool,
) -> NDArray[Any]:
    """The numbers of the spans before the first that has none, as `parse_numbers` reads them.

    A blank span has the `default`, unless that is None. `thousands` may stand only between groups
    of three digits. `refuses_codes` stops at text that a number would not keep: digits after a
    leading zero, hexadecimal, and what is too long or too large for a float64.
    """
