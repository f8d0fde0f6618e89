"""Keeps the blocks of a stage near the size in bytes that the tuning asks for."""

from __future__ import annotations

from graphdsl.executor.blocks.columns import Block
from graphdsl.executor.tuning import Tuning

_GROWTH = 32
# Slow elements come in short blocks, so that a consumer never waits long for the next.
_LONGEST_SECONDS = 0.1
_LEAST_FOR_TIME = 32  # which still keeps a pool of threads busy


class Pace:
    """How many elements to make at once, going by the size and the time of the last ones."""

    def __init__(self, tuning: Tuning, first: int = 1) -> None:
        self.count = first
        self._block_bytes = tuning.block_bytes

    def observe(self, count: int, nbytes: int, seconds: float = 0.0) -> None:
        fitting = self._block_bytes * count // max(1, nbytes)
        if seconds:
            fitting = min(fitting, max(_LEAST_FOR_TIME, int(count * _LONGEST_SECONDS / seconds)))
        self.count = max(1, min(fitting, max(self.count, count * _GROWTH)))

    def measured(self, block: Block) -> Block:
        self.observe(block.count, block.nbytes)
        return block
