from typing import Any

from numpy.typing import NDArray

def copy_rows(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copies numbers of rank 2 or more, with any strides, into a contiguous array of that shape."""
