"""For cursors that hold elements for longer than one read."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Block, Column, Dense, Jagged, Loose
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor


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
    if isinstance(column, Dense):
        return Dense(detached(column.tensor))
    if isinstance(column, Jagged):
        return Jagged(detached(column.values), column.splits)
    return Loose(list(map(detached, column))) if isinstance(column, Loose) else column


def separated(block: Block) -> Block:
    """A block each of whose elements can be freed alone."""
    return Block([Loose(list(map(detached, column))) for column in block.columns])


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
