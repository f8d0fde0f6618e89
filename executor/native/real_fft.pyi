import numpy as np
from numpy.typing import NDArray

def takes(length: int) -> bool:
    """Whether `transform` handles this length: even, 8 to 8192, with no prime factor above 5."""

def transform(rows: NDArray[np.float32], length: int) -> NDArray[np.complex64]:
    """The `length // 2 + 1` frequencies of the first `length` numbers of each contiguous row."""
