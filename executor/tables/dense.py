"""Dense tables. Their buckets are laid out as TensorFlow's, so each can import the other's."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from graphdsl.executor.native.hashes import murmur_buckets
from graphdsl.executor.native.key_index import claim_buckets
from graphdsl.executor.tables.entries import Entries, as_array, as_tensor, or_default
from graphdsl.executor.tables.kinds import Table
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import INT64, STRING, DType
from graphdsl.ops_defs.families.tables.handles import TableSpec
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Opaque, Tensor, numpy_dtype, zeros

_HASH_MIX = np.uint64(0x9E3779B97F4A7800)
_HASH_RANGE = 1 << 62  # the low bits pick a bucket


class Unused(Opaque):
    """What an empty bucket exports, where the values are handles."""

    noun: ClassVar[str] = "the value of an empty bucket"

    def __init__(self, dtype: DType[Any]) -> None:
        self.dtype = dtype  # type: ignore[misc]


def _hashes(keys: Array) -> NDArray[np.uint64]:
    """TensorFlow's hash of each row."""
    if keys.dtype.kind == "O":
        parts = murmur_buckets(*Strings.of(keys.ravel()).spans, _HASH_RANGE).reshape(keys.shape)
    else:
        parts = keys.astype(np.int64)
    if keys.shape[1] == 1:
        return parts.view(np.uint64).ravel()
    mixed = np.zeros(len(keys), np.uint64)
    for part in parts.view(np.uint64).T:
        mixed ^= part + _HASH_MIX + (mixed << 10) + (mixed >> 4)
    return mixed


class DenseTable(Table):
    """`_keys` and `_values` have a row for each bucket, and `_buckets` says where each key is."""

    def __init__(
        self,
        spec: TableSpec,
        empty_key: Tensor,
        deleted_key: Tensor | None,
        bucket_count: int,
        max_load_factor: float,
    ) -> None:
        super().__init__(spec)
        self._key_size, self._value_size = empty_key.size, math.prod(self._value_dims)
        self._empty = as_array(empty_key).reshape(1, self._key_size)
        self._deleted = self._empty if deleted_key is None else self._rows(deleted_key)
        self._max_load_factor = np.float32(max_load_factor)
        self._clear(bucket_count)

    def _clear(self, bucket_count: int) -> None:
        dtype = self.spec.value_dtype
        unused = Unused(dtype) if dtype.is_handle else as_array(zeros((), dtype))
        # Both are made before either is kept, so that a lack of memory leaves the table as it was.
        keys = self._empty.repeat(bucket_count, axis=0)
        values = np.full((bucket_count, self._value_size), unused, numpy_dtype(dtype))
        self._keys, self._values, self._is_taken = keys, values, np.zeros(bucket_count, np.uint8)
        self._buckets = Entries(self.spec.key_dtype if self._key_size == 1 else STRING, INT64)

    def _rows(self, keys: Tensor) -> Array:
        return as_array(keys).reshape(keys.size // max(self._key_size, 1), self._key_size)

    def _usable_rows(self, keys: Tensor) -> Array:
        rows = self._rows(keys)
        for name, reserved in ("empty_key", self._empty), ("deleted_key", self._deleted):
            if (rows == reserved).all(axis=1).any():
                raise errors.InvalidArgumentError(
                    f"{reserved[0].tolist()} is the {name} of the table {self.spec.name}, so it "
                    f"cannot be a key; make the table with another {name}"
                )
        return rows

    def _scalars(self, rows: Array) -> Tensor:
        """One scalar for each key, which `Entries` can hold."""
        if self._key_size == 1:
            return as_tensor(rows.ravel(), self.spec.key_dtype)
        if rows.dtype.kind == "O":
            return Strings.of([repr(row).encode() for row in rows.tolist()])
        offsets = np.arange(len(rows) + 1) * self._key_size * rows.itemsize
        return Strings.from_offsets(rows.ravel().view(np.uint8), offsets)

    def count(self) -> int:
        with self._lock:
            return len(self._buckets)

    def find(self, keys: Tensor, default: Tensor) -> Tensor:
        self.spec.check_default(Shape(keys.shape), Shape(default.shape))
        scalars = self._scalars(self._usable_rows(keys))
        with self._lock:
            slots = self._buckets.find(scalars)
            found = self._values[np.where(slots < 0, 0, self._buckets.rows[slots])]
        if found.size:  # as in TensorFlow, the first default serves all keys
            found = or_default(found, slots, as_array(default).ravel()[: self._value_size])
        dims = self.spec.values_shape(Shape(keys.shape)).known_dims
        return as_tensor(found.reshape(dims or ()), self.spec.value_dtype)

    def insert(self, keys: Tensor, values: Tensor) -> None:
        self.spec.check_values(Shape(keys.shape), Shape(values.shape))
        rows = self._usable_rows(keys)
        with self._lock:
            count = len(self._keys)
            while np.float32(len(self._buckets) + len(rows)) > count * self._max_load_factor:
                count *= 2
            if count > len(self._keys):
                self._spread_over(count)
            self._put(rows, as_array(values).reshape(len(rows), self._value_size))

    def _spread_over(self, bucket_count: int) -> None:
        used = np.flatnonzero(self._is_taken)
        keys, values = self._keys[used], self._values[used]
        self._clear(bucket_count)
        self._put(keys, values)

    def _put(self, rows: Array, values: Array) -> None:
        known = len(self._buckets)
        slots = self._buckets.add(self._scalars(rows))
        distinct, firsts = np.unique(slots, return_index=True)
        new = rows[firsts[distinct >= known]]
        claimed = claim_buckets(self._is_taken, _hashes(new))
        self._buckets.rows[known : known + len(new)] = claimed
        self._keys[claimed] = new
        self._values[self._buckets.rows[slots]] = values

    def remove(self, keys: Tensor) -> None:
        self.spec.values_shape(Shape(keys.shape))
        scalars = self._scalars(self._usable_rows(keys))
        with self._lock:
            slots = self._buckets.find(scalars)
            freed = self._buckets.rows[slots[slots >= 0]]
            self._keys[freed], self._is_taken[freed] = self._deleted, False
            self._buckets.remove(scalars)

    def export(self) -> tuple[Tensor, Tensor]:
        with self._lock:
            keys, values = self._keys.copy(), self._values.copy()
        return as_tensor(keys, self.spec.key_dtype), as_tensor(values, self.spec.value_dtype)

    def restore(self, keys: Tensor, values: Tensor) -> None:
        self.spec.check_import(Shape(keys.shape), Shape(values.shape))
        rows = self._rows(keys)
        is_unused = (rows == self._empty).all(axis=1) | (rows == self._deleted).all(axis=1)
        used = np.flatnonzero(~is_unused)
        with self._lock:
            self._clear(max(4, 1 << (len(rows) - 1).bit_length()))
            self._keys[: len(rows)], self._values[: len(rows)] = rows, as_array(values)
            self._buckets.put(self._scalars(rows[used]), used)
            self._is_taken[self._buckets.values()] = True
