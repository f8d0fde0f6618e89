"""Reads the flatbuffers in which tensorflow-text's fast tokenizers keep their models."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.tensors import Array


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Blames the input `name` for the `ValueError` that any read outside a model raises."""
    try:
        yield
    except ValueError as error:
        raise InvalidArgumentError(
            f"{name} is cut or damaged ({error}); build it again with tensorflow-text"
        ) from None


class _RootTable:
    """The fields of a flatbuffer's root, by their place in the schema. Each read is checked."""

    def __init__(self, buffer: Array) -> None:
        self._buffer = np.ascontiguousarray(buffer).reshape(-1)
        self._start = self._number(0, "<u4")
        directory = self._start - self._number(self._start, "<i4")
        count = max(self._number(directory, "<u2") // 2 - 2, 0)
        self._places: list[int] = self._array(directory + 4, count, "<u2").tolist()

    def _array(self, at: int, count: int, dtype: str) -> Array:
        end = at + count * np.dtype(dtype).itemsize
        if not 0 <= at <= end <= len(self._buffer):
            raise ValueError(f"it has {len(self._buffer)} bytes, but points to those up to {end}")
        return np.require(self._buffer[at:end].view(dtype), requirements="A")

    def _number(self, at: int, dtype: str) -> int:
        return int(self._array(at, 1, dtype)[0])

    def _place(self, field: int) -> int:
        """0 for a field that is left out."""
        return self._places[field] if field < len(self._places) else 0

    def number(self, field: int, dtype: str) -> int:
        return (place := self._place(field)) and self._number(self._start + place, dtype)

    def vector(self, field: int, dtype: str, width: int = 1) -> Array:
        """The flat entries of a vector whose items have `width` of them."""
        if not (place := self._place(field)):
            return np.empty(0, dtype)
        at = self._start + place + self.number(field, "<u4")
        return self._array(at + 4, width * self._number(at, "<u4"), dtype)


class WordpieceModel(NamedTuple):
    """The first fields of a `FastWordpieceTokenizerConfig`, in its order."""

    trie: Array
    failures: Array
    pops: Array
    suffix_root: int
    max_bytes: int
    suffix: Array
    unknown: Array
    unknown_id: int
    of_indicator: Array
    after_punctuation: int
    finds_words: bool


def wordpiece_model(buffer: Array) -> WordpieceModel:
    table = _RootTable(buffer)
    return WordpieceModel(
        table.vector(0, "<u4"),
        table.vector(1, "<u4", width=2),
        table.vector(2, "<i4"),
        table.number(3, "<u4"),
        table.number(4, "<i4"),
        table.vector(5, "u1"),
        table.vector(6, "u1"),
        table.number(7, "<i4"),
        table.vector(8, "<i4"),
        table.number(9, "<u4"),
        bool(table.number(10, "u1")),
    )


def normalizer_model(buffer: Array) -> tuple[Any, int, Any]:
    """A `FastBertNormalizerModel`'s trie, its value for NUL, and its pool of replacements."""
    table = _RootTable(buffer)
    return table.vector(1, "<u4"), table.number(2, "<i4"), table.vector(3, "u1")
