"""Dataset elements that travel together, held as one column for each component."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from graphdsl.executor.blocks.columns import (
    Column,
    Dense,
    Loose,
    Selection,
    column_of,
    join_columns,
)
from graphdsl.ops_defs.tensors import Tensor

Element: TypeAlias = tuple[Tensor, ...]


class Block:
    """An empty block, which is false, ends a dataset."""

    __slots__ = ("_nbytes", "columns", "count")

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.count = len(columns[0]) if columns else 0
        self._nbytes: int | None = None

    @classmethod
    def of(cls, elements: Sequence[Element]) -> Block:
        if len(elements) == 1:
            return cls([Loose(component) for component in zip(*elements, strict=True)])
        return cls([column_of(component) for component in zip(*elements, strict=True)])

    @classmethod
    def of_rows(cls, components: Sequence[Tensor]) -> Block:
        """One element for each row of these tensors."""
        return cls([Dense(component) for component in components])

    @classmethod
    def join(cls, blocks: Sequence[Block]) -> Block:
        filled = [block for block in blocks if block.count]
        if len(filled) == 1:
            return filled[0]
        return cls([join_columns(each) for each in zip(*(b.columns for b in filled), strict=True)])

    def __len__(self) -> int:
        return self.count

    def at(self, index: int) -> Element:
        return tuple([column.at(index) for column in self.columns])

    def __iter__(self) -> Iterator[Element]:
        return zip(*self.columns, strict=True)

    def select(self, selection: Selection) -> Block:
        return Block([column.select(selection) for column in self.columns])

    def between(self, start: int, stop: int) -> Block:
        return self if start == 0 and stop >= self.count else self.select(slice(start, stop))

    @property
    def nbytes(self) -> int:
        if self._nbytes is None:
            self._nbytes = sum([column.nbytes for column in self.columns])
        return self._nbytes

    def to_python(self) -> Iterator[tuple[object, ...]]:
        """Each element as users get it."""
        return zip(*[column.to_python() for column in self.columns], strict=True)


class NewBatch(Block):
    """One element whose arrays at `new` nothing else holds, so a user may get them without a copy.

    A stage that keeps such a block must pass on a plain one.
    """

    __slots__ = ("_new",)

    def __init__(self, columns: Sequence[Column], new: Sequence[bool]) -> None:
        super().__init__(columns)
        self._new = new

    def to_python(self) -> Iterator[tuple[object, ...]]:
        return iter([tuple(map(_handed_over, self.columns, self._new))])


def _handed_over(column: Column, is_new: bool) -> object:
    if is_new and isinstance(column, (Dense, Loose)) and type(batch := column.at(0)) is np.ndarray:
        return batch if batch.flags.c_contiguous and batch.flags.writeable else batch.copy()
    return next(column.to_python())


EMPTY_BLOCK = Block(())
