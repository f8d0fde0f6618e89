"""Immutable and mutable tables. A call that raises leaves a table as it was."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NoReturn

import numpy as np

from graphdsl.executor.resources import Resource
from graphdsl.executor.tables.entries import Entries, as_array, as_tensor, or_default
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import INT64, DType
from graphdsl.ops_defs.families.tables.access import cannot_change
from graphdsl.ops_defs.families.tables.filling import check_entries
from graphdsl.ops_defs.families.tables.handles import TableSpec
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Tensor


class Table(Resource, ABC):
    """Kernels check the dtypes of what they pass in, and the table checks the shapes."""

    noun: ClassVar[str] = "a table"

    def __init__(self, spec: TableSpec) -> None:
        self.spec = spec
        self._value_dims = spec.value_shape.known_dims or ()
        self._lock = threading.Lock()

    def expect_dtypes(self, keys: DType[Any], values: DType[Any] | None = None) -> None:
        spec = self.spec
        is_exact = keys is spec.key_dtype and values is spec.value_dtype
        if not is_exact and (conflict := spec.conflict(keys, values)):
            raise errors.InvalidArgumentError(conflict)

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def find(self, keys: Tensor, default: Tensor) -> Tensor: ...

    @abstractmethod
    def insert(self, keys: Tensor, values: Tensor) -> None: ...

    @abstractmethod
    def remove(self, keys: Tensor) -> None: ...

    @abstractmethod
    def export(self) -> tuple[Tensor, Tensor]: ...

    @abstractmethod
    def restore(self, keys: Tensor, values: Tensor) -> None:
        """Takes what `export` gave in place of all entries."""


def _shown(item: object) -> str:
    return errors.quote(item) if isinstance(item, bytes) else str(item)


class StaticTable(Table):
    """It is filled once, all at a time, so reading it needs no lock."""

    def __init__(self, spec: TableSpec) -> None:
        super().__init__(spec)
        self._entries: Entries | None = None
        self._values_are_slots = False  # as in a vocabulary, which then needs no second read

    @property
    def is_frozen(self) -> bool:
        return self._entries is not None

    def count(self) -> int:
        return 0 if self._entries is None else len(self._entries)

    def find(self, keys: Tensor, default: Tensor) -> Tensor:
        if default.ndim:
            self.spec.check_default(Shape(keys.shape), Shape(default.shape))
            default = default.reshape(-1)[:1]  # as in TensorFlow, the first serves all keys
        if (entries := self._entries) is None:
            raise errors.FailedPreconditionError(self._not_filled())
        slots = entries.find(keys)
        if self._values_are_slots:
            is_as_is = not default.ndim and default.item() == -1
            found = slots if is_as_is else or_default(slots, slots, default)
            return found.reshape(keys.shape)
        found = or_default(entries.rows.take(slots), slots, as_array(default))
        return as_tensor(found.reshape(keys.shape), self.spec.value_dtype)

    def _not_filled(self) -> str:
        return (
            f"the table {self.spec.name} is not initialized; "
            "run its initialiser first, or call session.initialize()"
        )

    def insert(self, keys: Tensor, values: Tensor) -> NoReturn:
        self.spec.check_values(Shape(keys.shape), Shape(values.shape))
        self.remove(keys)

    def remove(self, keys: Tensor) -> NoReturn:
        raise errors.UnimplementedError(f"{cannot_change(self.spec)}; make it a mutable table")

    def export(self) -> tuple[Tensor, Tensor]:
        if self._entries is None:
            raise errors.AbortedError(self._not_filled())
        return self._entries.keys(), as_tensor(self._entries.values(), self.spec.value_dtype)

    def restore(self, keys: Tensor, values: Tensor) -> None:
        check_entries(Shape(keys.shape), Shape(values.shape))
        if not self.is_frozen:
            self.fill(keys, values)
        elif keys.size != self.count():
            raise errors.FailedPreconditionError(
                f"the table {self.spec.name} was already initialized with different data: it has "
                f"{self.count()} entries, not {keys.size}; start a new session to fill it again"
            )

    def fill(self, keys: Tensor, values: Tensor, source: str = "entries") -> None:
        """Does nothing if another thread came first. `source` is as for `checked_entries`."""
        entries = self.checked_entries(keys, values, source)
        rows = entries.rows[: len(entries)]
        are_slots = self.spec.value_dtype is INT64 and np.array_equal(rows, np.arange(len(rows)))
        with self._lock:
            if self._entries is None:
                self._values_are_slots, self._entries = are_slots, entries

    def checked_entries(self, keys: Tensor, values: Tensor, source: str) -> Entries:
        """`source` is what a message counts, such as "lines", when a key has two values."""
        entries = Entries(self.spec.key_dtype, self.spec.value_dtype)
        flat = as_array(values).ravel()
        slots = entries.add(keys)
        if len(entries) == len(flat):
            entries.rows[: len(flat)] = flat
            return entries
        firsts: Offsets = np.unique(slots, return_index=True)[1]
        entries.rows[: len(firsts)] = flat[firsts]
        differs = entries.rows[slots] != flat
        differs[firsts] = False  # though NaN differs from itself
        if differs.any():
            first, second = firsts[slots[differs.argmax()]], differs.argmax()
            raise errors.FailedPreconditionError(
                f"the key {_shown(keys.reshape(-1)[second].item())} of the table {self.spec.name} "
                f"has different values, {_shown(flat[first])} and {_shown(flat[second])}, "
                f"in {source} {first + 1} and {second + 1}; remove one of them"
            )
        return entries


class MutableTable(Table):
    def __init__(self, spec: TableSpec) -> None:
        super().__init__(spec)
        self._entries = self._no_entries()

    def _no_entries(self) -> Entries:
        return Entries(self.spec.key_dtype, self.spec.value_dtype, self._value_dims)

    def count(self) -> int:
        with self._lock:
            return len(self._entries)

    def find(self, keys: Tensor, default: Tensor) -> Tensor:
        fallback = as_array(default)
        is_shared = default.shape == self._value_dims
        if not is_shared:
            self.spec.check_default(Shape(keys.shape), Shape(default.shape))
        with self._lock:
            slots, rows = self._entries.find(keys), self._entries.rows
            if is_shared:
                rows[-1:] = fallback  # the spare row, which slot -1 then takes
            found = rows.take(slots, axis=0)
        if not is_shared:
            found = or_default(found, slots, fallback.reshape(found.shape))
        return as_tensor(found.reshape(keys.shape + self._value_dims), self.spec.value_dtype)

    def insert(self, keys: Tensor, values: Tensor) -> None:
        if values.shape != keys.shape + self._value_dims:
            self.spec.check_values(Shape(keys.shape), Shape(values.shape))
        rows = as_array(values)
        with self._lock:
            self._entries.put(keys, rows)

    def remove(self, keys: Tensor) -> None:
        with self._lock:
            self._entries.remove(keys)

    def export(self) -> tuple[Tensor, Tensor]:
        with self._lock:
            keys, values = self._entries.keys(), self._entries.values()
        return keys, as_tensor(values, self.spec.value_dtype)

    def restore(self, keys: Tensor, values: Tensor) -> None:
        self.spec.check_import(Shape(keys.shape), Shape(values.shape))
        entries = self._no_entries()
        entries.put(keys, as_array(values))
        with self._lock:
            self._entries = entries
