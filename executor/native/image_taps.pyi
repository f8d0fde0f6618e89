from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# A row for each new pixel: the places of neighbouring old pixels, and their weights. A row that
# needs fewer ends in places equal to the old size, which stand for zero.
Taps: TypeAlias = tuple[NDArray[np.int32], NDArray[np.float32]]

FILTERS: tuple[bytes, ...]

def linear(centres: NDArray[np.float32], old: int) -> Taps:
    """The two pixels around each centre. The first weight is the share of the second pixel."""

def cubic(centres: NDArray[np.float32], old: int, is_keys: bool) -> Taps:
    """Keys' cubic, which leaves out what is past an edge, or a sharper one that repeats it."""

def area(new: int, old: int, step: float) -> Taps:
    """How much of each old pixel lies under a new one, which is `step` of them wide."""

def filtered(
    new: int, old: int, scale: float, translation: float, name: bytes, antialias: bool
) -> Taps:
    """One of `FILTERS`, which `antialias` stretches over more pixels if the axis shrinks."""
