"""Permutations that give the value at any index without being stored: TensorFlow's index shuffle.

A small Simon cipher permutes all numbers of some bits. A result past the last index is enciphered
again, until it is in range.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Key: TypeAlias = tuple[int, ...]  # three uint32 words
Numbers: TypeAlias = NDArray[np.uint64]

_LEAST_BITS = 16
_ROUND_CONSTANT = 0xFFFFFFFC
_ROUND_BITS = 0x7369F885192C0EF5


def permuted(indices: NDArray[Any], key: Key, last: int, bits: int, rounds: int) -> Numbers:
    """Where a permutation of 0 to `last` sends these indices. `bits` must hold all of those."""
    if last == 0:
        return np.zeros(indices.shape, np.uint64)
    if bits <= _LEAST_BITS:  # nearly all results would be out of range, so walking takes too long
        return _table(key, last, rounds)[indices.astype(np.uint16)]
    cipher = _Simon(key, (bits + 1) // 2, rounds)
    values = cipher(indices.astype(np.uint32 if bits <= 32 else np.uint64))
    outside = np.flatnonzero(values > last)
    while len(outside):
        values[outside] = cipher(values[outside])
        outside = outside[values[outside] > last]
    return values.astype(np.uint64, copy=False)


@lru_cache(16)
def _table(key: Key, last: int, rounds: int) -> Numbers:
    after = _Simon(key, _LEAST_BITS // 2, rounds)(np.arange(1 << _LEAST_BITS, dtype=np.uint16))
    while (after[: last + 1] > last).any():  # each turn doubles the steps that are taken
        after = np.where(after > last, after.take(after), after)
    return after[: last + 1].astype(np.uint64)


class _Simon:
    """Enciphers numbers of two words of `width` bits."""

    def __init__(self, key: Key, width: int, rounds: int) -> None:
        self._width, self._mask = width, (1 << width) - 1
        self._keys = keys = [word & self._mask for word in key]
        for step in range(rounds - len(key)):
            bit = (_ROUND_BITS & self._mask) >> step & 1
            turned = self._rotated(keys[-1], width - 3) ^ self._rotated(keys[-1], width - 4)
            keys.append(_ROUND_CONSTANT & self._mask ^ bit ^ keys[-3] ^ turned)

    def _rotated(self, word: Any, bits: int) -> Any:
        return (word << bits | word >> self._width - bits) & self._mask

    def __call__(self, numbers: NDArray[Any]) -> NDArray[Any]:
        changed, other = numbers >> self._width & self._mask, numbers & self._mask
        for key in self._keys:
            mixed = self._rotated(other, 1) & self._rotated(other, 8) ^ self._rotated(other, 2)
            changed, other = other, changed ^ mixed ^ key
        enciphered: NDArray[Any] = changed << self._width | other
        return enciphered
