from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.uint64]
_Ints: TypeAlias = NDArray[np.int64]

def normal(
    keys: _Words, lows: _Words, highs: _Words, counts: _Ints, is_double: bool, is_truncated: bool
) -> NDArray[Any]:
    """`counts[i]` floats or doubles for each key and counter. Truncated ones lie within 2 of 0."""

def gamma(
    keys: _Words, lows: _Words, highs: _Words, counts: _Ints, alphas: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`counts[i]` numbers for each key and counter, which go round and round `alphas[i]`."""

def candidates(
    keys: _Words, lows: _Words, highs: _Words, count: int, limit: int, is_log: bool, unique: bool
) -> tuple[_Ints, _Ints]:
    """A row of `count` classes below `limit` for each key and counter, and the draws it took."""

def expected_counts(
    classes: _Ints, tries: _Ints, count: int, limit: int, is_log: bool
) -> NDArray[np.float32]:
    """How often each class is expected among `count` candidates that took so many tries."""
