"""A map from scalar keys to the rows of an array, which every kind of table is built on."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.native.key_index import IntIndex, StringIndex
from graphdsl.ops_defs.dtypes import STRING, DType
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype, reshape


def as_array(tensor: Tensor) -> Array:
    """A tensor in a form that can be written to: strings and handles become Python objects."""
    return tensor.to_objects() if isinstance(tensor, Strings) else np.asarray(tensor)


def as_tensor(array: Array, dtype: DType[Any]) -> Tensor:
    if dtype is STRING:
        return Strings.of(array.ravel(), array.shape)
    return reshape(array, array.shape) if dtype.is_handle else array


def or_default(found: Array, slots: Offsets, default: Array) -> Array:
    """`found` has a row for each slot. Those of missing keys give way to the default."""
    is_missing = slots < 0
    if found.ndim > 1:
        is_missing = is_missing[:, np.newaxis]
    return np.where(is_missing, default, found)


def _spans(keys: Strings) -> tuple[Any, ...]:
    return keys.spans


def _integers(keys: Array) -> tuple[Any, ...]:
    return (np.asarray(keys, np.int64).ravel(),)


class Entries:
    """Keys of any shape count as flat. It takes no lock: one writer must keep all others out.

    Attributes:
        rows: the value of each slot, followed by at least one spare row, so that slot -1 exists.
    """

    def __init__(
        self, key_dtype: DType[Any], value_dtype: DType[Any], value_dims: tuple[int, ...] = ()
    ) -> None:
        self._key_dtype = key_dtype
        self._index: Any = StringIndex() if key_dtype is STRING else IntIndex()
        self._native: Any = _spans if key_dtype is STRING else _integers
        self.rows: Array = np.zeros((1, *value_dims), numpy_dtype(value_dtype))

    def __len__(self) -> int:
        return len(self._index)

    def find(self, keys: Tensor) -> Offsets:
        """Each key's slot, or -1."""
        slots: Offsets = self._index.find(*self._native(keys))
        return slots

    def add(self, keys: Tensor) -> Offsets:
        """Each key's slot. New keys take the next slots, whose rows the caller then sets."""
        if (needed := len(self) + keys.size + 1) > len(self.rows):
            # Spare rows cost no memory until they are written, unless they hold objects.
            rows = np.zeros((max(needed, 4 * len(self)), *self.rows.shape[1:]), self.rows.dtype)
            rows[: len(self)] = self.rows[: len(self)]
            self.rows = rows
        slots: Offsets = self._index.insert(*self._native(keys))
        return slots

    def put(self, keys: Tensor, values: Array) -> None:
        slots = self.add(keys)
        self.rows[slots] = values.reshape((len(slots), *self.rows.shape[1:]))

    def remove(self, keys: Tensor) -> None:
        before = len(self)
        sources, targets = self._index.remove(*self._native(keys))
        self.rows[targets] = self.rows[sources]
        self.rows[len(self) : before] = 0  # so that removed strings and lists are freed

    def keys(self) -> Tensor:
        keys = self._index.keys()
        return Strings(*keys) if self._key_dtype is STRING else keys.astype(self._key_dtype.numpy)

    def values(self) -> Array:
        return self.rows[: len(self)].copy()
