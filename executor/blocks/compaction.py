"""For cursors that hold elements for longer than one read."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import (
    Column,
    Dense,
    Jagged,
    LongStrings,
    Loose,
    Repeated,
    join_columns,
)
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor

# Values of this size are held apart, since moving them would cost more than handling each.
LARGE_ELEMENT_BYTES = 1 << 13


def detached(tensor: Tensor) -> Tensor:
    """The same tensor, copied if it keeps a much larger buffer alive, such as a file's chunk."""
    if isinstance(tensor, Strings):
        return tensor.compact() if _owner_bytes(tensor.data) > 2 * tensor.nbytes else tensor
    if isinstance(tensor, np.ndarray) and _owner_bytes(tensor) > 2 * tensor.nbytes:
        return tensor.copy()
    return tensor


def _owner_bytes(array: Any) -> int:
    return int(array.base.nbytes if isinstance(array.base, np.ndarray) else array.nbytes)


def detached_block(block: Block) -> Block:
    return Block([_detached_column(column) for column in block.columns])


def _detached_column(column: Column) -> Column:
    if isinstance(column, Repeated):
        return column
    if isinstance(column, Dense):
        return Dense(detached(column.tensor))
    if isinstance(column, Jagged):
        return Jagged(detached(column.values), column.splits)
    return Loose(list(map(detached, column))) if isinstance(column, Loose) else column


def joined_apart(blocks: Sequence[Block]) -> Block:
    """Joins `separated` blocks. Where any has its values apart, so has the result."""

    def join(parts: Sequence[Column]) -> Column:
        is_apart = any(isinstance(each, Loose) for each in parts)
        return Loose(list(chain.from_iterable(parts))) if is_apart else join_columns(parts)

    columns = zip(*(block.columns for block in blocks if block), strict=True)
    return Block([each[0] if len(each) == 1 else join(each) for each in columns])


def separated(block: Block) -> Block:
    """A block whose large values can each be freed alone, and joined without a copy."""
    return Block([_separated_column(column) for column in block.columns])


def _separated_column(column: Column) -> Column:
    """Small values stay side by side, where moving them costs less than handling each."""
    is_small = column.nbytes < LARGE_ELEMENT_BYTES * len(column)
    column = LongStrings.if_long(
        Column.of(column) if is_small and isinstance(column, Loose) else column
    )
    if is_small or isinstance(column, LongStrings):
        return _detached_column(column)
    return Loose(list(map(detached, column)))


class Pile:
    """Elements that only grow in number. Short blocks are merged, up to `most_bytes`."""

    def __init__(self, most_bytes: int) -> None:
        self.blocks: list[Block] = []
        self._most_bytes = most_bytes

    def add(self, block: Block) -> None:
        block = detached_block(block)
        # Merging only blocks of like length copies each element a logarithmic number of times.
        while self.blocks and self.blocks[-1].count <= block.count:
            if self.blocks[-1].nbytes + block.nbytes > self._most_bytes:
                break
            block = Block.join([self.blocks.pop(), block])
        self.blocks.append(block)

    def get_state(self) -> list[Block]:
        return list(self.blocks)

    def set_state(self, state: list[Block]) -> None:
        self.blocks = list(state)
