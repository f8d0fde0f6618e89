import numpy as np
from numpy.typing import NDArray

def generate(key: int, low: int, high: int, blocks: int) -> NDArray[np.uint32]:
    """Four samples for each of `blocks` counters, from `high << 64 | low` on. All are unsigned."""

def generate_runs(
    keys: NDArray[np.uint64],
    lows: NDArray[np.uint64],
    highs: NDArray[np.uint64],
    counts: NDArray[np.int64],
) -> NDArray[np.uint32]:
    """For each key and counter, the first `counts[i]` samples from there on, all end to end."""

def pick_to_front(positions: NDArray[np.int64], samples: NDArray[np.uint32], window: int) -> None:
    """Sample `i` picks one of `positions[i : i + window]`, which changes places with the first."""

def pick_to_back(positions: NDArray[np.int64], samples: NDArray[np.uint32]) -> None:
    """Sample `i` picks one of all but the last `i` positions; it changes places with their last."""

def shuffle_runs(splits: NDArray[np.int64], samples: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Positions up to `splits[-1]`, mixed within each run. One of `n` takes `n - 1` samples."""
