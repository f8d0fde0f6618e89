"""Gives the memory of a large batch that the user has dropped to a later one.

The system hands out such memory anew each time, and clearing it takes longer than filling it.
"""

from __future__ import annotations

import math
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.ops_defs.tensors import Array

_LEAST_BYTES = 1 << 24
_MOST_SPARES = 2


class Spares:
    """Memory that waits to be used again. It is freed once no pass holds this."""

    def __init__(self) -> None:
        self.buffers: deque[Array] = deque(maxlen=_MOST_SPARES)


_shared: weakref.WeakValueDictionary[None, Spares] = weakref.WeakValueDictionary()


def held_spares() -> Spares:
    return _shared.setdefault(None, Spares())


class _Loan:
    """The base of an array and of all its views."""

    def __init__(self, buffer: Array) -> None:
        self._buffer = buffer
        self._shared = _shared  # which Python may clear before this, when it exits
        self.__array_interface__ = buffer.__array_interface__

    def __del__(self) -> None:
        if (spares := self._shared.get(None)) is not None:
            spares.buffers.append(self._buffer)


def recycled(dims: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Like `np.empty`."""
    nbytes = math.prod(dims) * dtype.itemsize
    if nbytes < _LEAST_BYTES or dtype.hasobject or (spares := _shared.get(None)) is None:
        return np.empty(dims, dtype)
    return np.asarray(_Loan(_buffer_from(spares, nbytes)))[:nbytes].view(dtype).reshape(dims)


def _buffer_from(spares: Spares, nbytes: int) -> Array:
    """Spares that do not fit are freed first, so that they never add to the peak."""
    while True:
        try:
            buffer = spares.buffers.pop()
        except IndexError:
            return np.empty(nbytes, np.uint8)
        if nbytes <= len(buffer) < 2 * nbytes:
            return buffer
        del buffer


def copy_for_user(array: Array) -> Array:
    if array.nbytes < _LEAST_BYTES:
        return array.copy()
    np.copyto(copy := recycled(array.shape, array.dtype), array)
    return copy
