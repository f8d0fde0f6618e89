import numpy as np
from numpy.typing import NDArray

def byte_count(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> int:
    """The sum of the spans' lengths."""

def bytes_held(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> int:
    """About the memory of spans and their text. A copy takes at most four times as much."""

def pack(items: list[bytes] | NDArray[np.object_]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """One buffer with the items end to end in row order, and offsets: one more than the items.

    Raises `TypeError` if an item is not `bytes`.
    """

class Unpacker:
    """Makes the `bytes` objects of spans, a stretch at a time. Equal ones may be one object."""

    def __init__(
        self, data: NDArray[np.uint8], starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> None: ...
    def between(self, first: int, stop: int) -> NDArray[np.object_]: ...

def unpack(
    data: NDArray[np.uint8], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> NDArray[np.object_]:
    """A vector with one `bytes` object for each span."""

def unpack_distinct(
    data: NDArray[np.uint8],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    by_start: dict[int, bytes],
) -> NDArray[np.object_]:
    """The same for long strings. A span gives one object, which `by_start` keeps."""

def copy_spans(
    data: NDArray[np.uint8],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    target: NDArray[np.uint8],
) -> None:
    """Fills `target` with the spans, end to end."""
