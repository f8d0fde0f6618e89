import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def decode(
    data: Buffer,
    starts: Offsets,
    ends: Offsets,
    width: int,
    big_endian: bool,
    reads_mark: bool,
    with_offsets: bool,
) -> tuple[NDArray[np.int32], Offsets, Offsets]:
    """The spans' code points, where in its span each starts (if asked), and their row splits.

    `width` is the bytes in a unit: 1, 2 or 4. A malformed character gives -1. With `reads_mark`,
    a byte order mark is dropped and decides the order, which is big-endian without one.
    """

def encode(codes: NDArray[np.int32], splits: Offsets, width: int) -> tuple[Buffer, Offsets]:
    """One big-endian string for each row of code points, as `Strings.from_offsets` takes them."""

def split_at_characters(
    data: Buffer, starts: Offsets, ends: Offsets, bits: Buffer
) -> tuple[Offsets, Offsets, Offsets]:
    """The starts and ends in `data` of the words between separators, and their row splits.

    `bits` has a bit for each code point that separates. As in tensorflow-text, a word keeps all
    but the last byte of the separator after it.
    """
