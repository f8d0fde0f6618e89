"""Finds a key whose floats lie too close together for float32 to tell them apart."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.tensors import CHANCE_MERGES

# Values are compared in runs of this many, since among millions some must be neighbours.
_RUN = 256
_ENOUGH = 16 * _RUN  # to judge by, while more may come
_NOISE = 1e-10  # a smaller relative gap is one number computed in two ways, as 0.1 + 0.2 and 0.3


class MergeCount:
    """Of the different values of one key, how many float32 makes equal to another."""

    def __init__(self) -> None:
        self._waiting: list[NDArray[Any]] = []
        self._waiting_size = 0
        self._different = self._merged = 0
        self._example: tuple[float, float] | None = None

    def add(self, numbers: NDArray[Any]) -> None:
        self._waiting.append(numbers.astype(np.float64))
        self._waiting_size += numbers.size

    def merged_pair(self, *, is_last: bool) -> tuple[float, float] | None:
        """Two values that became one, if more do so than chance explains."""
        if not self._waiting_size or (self._waiting_size < _ENOUGH and not is_last):
            return None
        numbers = np.concatenate(self._waiting)
        self._waiting, self._waiting_size = [], 0
        runs = np.sort(np.pad(numbers, (0, -numbers.size % _RUN), "edge").reshape(-1, _RUN))
        lower, upper = runs[:, :-1], runs[:, 1:]
        with np.errstate(all="ignore"):
            differ = upper - lower > _NOISE * np.abs(upper)
            merged = differ & (lower.astype(np.float32) == upper.astype(np.float32))
        self._different += len(runs) + int(np.count_nonzero(differ))
        self._merged += int(np.count_nonzero(merged))
        if self._example is None and merged.any():
            self._example = float(lower[merged][0]), float(upper[merged][0])
        return self._example if self._merged > CHANCE_MERGES * self._different else None
