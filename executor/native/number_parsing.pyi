from typing import Any

from numpy.typing import DTypeLike, NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def parse_numbers(
    data: Buffer, starts: Offsets, ends: Offsets, dtype: DTypeLike
) -> tuple[NDArray[Any], int]:
    """A vector with each span's number, and the index of the first span that has none, or -1.

    `dtype` is int32, int64, uint32, uint64, float32 or float64. Space may surround a number.
    Integers are decimal and must fit. Floats may also be hexadecimal, `inf`, `infinity` or
    `nan`; they are correctly rounded, and overflow to infinity.
    """
