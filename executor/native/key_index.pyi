import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.strings import Buffer, Offsets

_Slots = NDArray[np.int64]

class KeyIndex:
    """Numbers its distinct keys from 0 to `len - 1`, so that values can lie in arrays beside it.

    Any number of threads may `find` at once. While one inserts or removes, the caller must keep
    the others out; a race raises `RuntimeError`. All arrays are contiguous vectors.
    """

    def __init__(self, capacity: int = 0) -> None:
        """Makes room for `capacity` keys. An insert makes room for its whole batch by itself."""

    def __len__(self) -> int: ...

class IntIndex(KeyIndex):
    def insert(self, keys: NDArray[np.int64]) -> _Slots:
        """Each key's slot. New keys take the next slots, in order of first appearance."""

    def find(self, keys: NDArray[np.int64]) -> _Slots:
        """Each key's slot, or -1."""

    def remove(self, keys: NDArray[np.int64]) -> tuple[_Slots, _Slots]:
        """Drops those of the keys that it holds, and fills their slots with the last keys.

        Returns `(sources, targets)`: after `values[targets] = values[sources]`, the first
        `len(index)` values match the slots again.
        """

    def keys(self) -> NDArray[np.int64]:
        """A copy of the keys, in slot order."""

class StringIndex(KeyIndex):
    """Like `IntIndex`, for spans. It keeps its own copy of their bytes."""

    def insert(self, data: Buffer, starts: Offsets, ends: Offsets) -> _Slots: ...
    def find(self, data: Buffer, starts: Offsets, ends: Offsets) -> _Slots: ...
    def remove(self, data: Buffer, starts: Offsets, ends: Offsets) -> tuple[_Slots, _Slots]: ...
    def keys(self) -> tuple[Buffer, Offsets, Offsets]: ...

def claim_buckets(is_taken: NDArray[np.uint8], hashes: NDArray[np.uint64]) -> _Slots:
    """Takes a free bucket for each hash in turn, probing 1, 2, 3, ... further, and says which.

    That is the layout of TensorFlow's dense tables. The number of buckets is a power of 2.
    """
