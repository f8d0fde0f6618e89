import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

def scan(
    data: Buffer, starts: Offsets, ends: Offsets, tags: Offsets
) -> tuple[Offsets, Offsets, int]:
    """The values of the fields with these tags, packed or not, in the order of the messages.

    Returns a row for each value: its field's place in `tags`, then a number's bits or a span's
    start, and a span's end. Then each message's count for each field, and the first malformed
    message or -1.
    """

def varints(numbers: NDArray[np.uint64]) -> tuple[Buffer, Offsets]:
    """Each number as a varint, as `Strings.from_offsets` takes them."""
