from typing import Any

import numpy as np
from numpy.typing import NDArray

def takes(length: int) -> bool:
    """Whether `transform` handles this length: even, 8 to 8192, with no prime factor above 5."""

def transform(rows: NDArray[np.float32], length: int, as_magnitudes: bool = False) -> Any:
    """The `length // 2 + 1` frequencies of the first `length` numbers of each row, padded with 0.

    As magnitudes, it gives None if any is not exact.
    """

def magnitudes(pairs: NDArray[np.float32]) -> tuple[NDArray[np.float32], bool]:
    """Those of complex64 seen as floats, and whether all are exact. The others are NaN."""
