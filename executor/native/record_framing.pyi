from enum import IntEnum

from graphdsl.ops_defs.strings import Buffer, Offsets

class Damage(IntEnum):
    """Which of a frame's two checksums failed."""

    NONE = 0
    IN_LENGTH = 1
    IN_DATA = 2

def frame(data: Buffer, at: int, starts: Offsets, ends: Offsets) -> tuple[int, int, int]:
    """Fills the spans with the whole, verified records from offset `at` on.

    Returns their count, the offset of the next frame, and the `Damage` found in that frame.
    """

def starts_with_header(data: Buffer | bytes) -> bool:
    """Whether the data begins with a length and the right checksum of it."""

def find_header(data: Buffer, at: int) -> tuple[int, bool]:
    """The offset of the first header from `at` on, or where too few bytes are left, and which."""

def masked_checksum(data: Buffer | bytes) -> int:
    """The CRC-32C of the data, in the form that record files and checkpoints store."""

def encode(data: Buffer, starts: Offsets, ends: Offsets) -> Buffer:
    """The spans as the content of a record file."""
