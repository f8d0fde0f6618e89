from typing import Any

import numpy as np
from numpy.typing import NDArray

def copy_rows(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copies numbers between two arrays of one shape, with any strides, that do not overlap."""

def choose(flags: NDArray[np.bool_], ifs: NDArray[Any], elses: NDArray[Any]) -> NDArray[Any]:
    """`np.where`, where each side has the shape of `flags` or a single entry."""
