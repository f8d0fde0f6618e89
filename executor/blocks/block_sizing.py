"""Keeps blocks near the size in bytes that the tuning asks for.

Sizes follow from the data alone, never from the clock, so a saved state does not depend on timing.
"""

from __future__ import annotations

import math
import threading

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.executor.tuning import Tuning

_GROWTH = 32
_FIRST_JOB = 4  # until the size of what a function makes is known
_MOST_VOTES = 3
_FEWEST_IN_STRETCHES = 16
_LARGE_VALUE = 1 << 11  # bytes of one element, from which a block of them outgrows the cache
SLACK = 8  # how many times too large or too small a job may be before jobs are cut anew


class Pace:
    """How many elements a stage makes at once, going by the size of the last ones."""

    def __init__(self, tuning: Tuning, first: int = 1) -> None:
        self.count = first
        self._block_bytes = tuning.block_bytes

    def measured(self, block: Block) -> Block:
        fitting = self._block_bytes * block.count // max(1, block.nbytes)
        self.count = max(1, min(fitting, max(self.count, block.count * _GROWTH)))
        return block


class JobSize:
    """How many elements a function takes at once: a power of two, which changes rarely.

    Attributes:
        is_settled: whether it is likely to stay, so that work on later jobs is not wasted.
        has_large_values: whether each element makes some. It changes only where `count` may.
    """

    def __init__(self, tuning: Tuning, most: int, *, has_stretches: bool = False) -> None:
        """With `has_stretches`, large values are mostly made for one element at a time."""
        self._most_scratch = (
            tuning.block_bytes / _FEWEST_IN_STRETCHES if has_stretches else math.inf
        )
        self.count = min(_FIRST_JOB, most)
        self.is_settled = most == 1
        self._most = most
        self._block_bytes = tuning.block_bytes
        self.is_measured = self.has_large_values = False
        self._element_bytes = self._scratch_bytes = 0.0
        self._votes = 0

    @property
    def wants_threads(self) -> bool:
        return self._votes > 0

    def vote(self, *, is_long: bool) -> None:
        """Takes whether a job spent its time in long calls. It does not bear on the size."""
        self._votes = min(_MOST_VOTES, max(0, self._votes + (1 if is_long else -1)))

    def observe(self, count: int, nbytes: int, scratch: int | None) -> None:
        """Takes a job's length, its results' bytes and, if known, those of its largest value."""
        self._scratch_bytes = self._scratch_bytes if scratch is None else scratch / count
        self.is_measured = True
        scratch_bytes = min(self._scratch_bytes, self._most_scratch)
        latest = max(1 / count, nbytes / count, scratch_bytes)
        weight = 0.25 if self.is_settled and self._element_bytes else 1.0
        self._element_bytes += weight * (latest - self._element_bytes)
        fitting = max(1, int(self._block_bytes / self._element_bytes))
        fitting += fitting // 2 if fitting >= _GROWTH else 0  # to the nearer power of two
        fitting = min(1 << fitting.bit_length() - 1, self._most)
        if not self.is_settled or not self.count / SLACK < fitting < self.count * SLACK:
            wanted = min(fitting, max(self.count, _GROWTH << count.bit_length() - 1))
            self.is_settled = wanted == fitting or count < self.count
            self.count, self.has_large_values = wanted, self._element_bytes >= _LARGE_VALUE

    def shrink(self, count: int) -> None:
        """After a job of this length was too large."""
        self.count = 1 << max(1, count // SLACK).bit_length() - 1
        self._element_bytes, self.is_settled = self._block_bytes / self.count, True
        self._most_scratch = math.inf


class TooLargeError(Exception):
    """A function's block has outgrown its room, so it must run again on fewer elements."""


NO_FAULT_OF_AN_ELEMENT = (*INTERRUPTIONS, TooLargeError)


class Room(threading.local):
    """The bytes that one value may take in the block that this thread runs, if there is a bound."""

    nbytes: int | None = None


ROOM = Room()


def expect_room(nbytes: int) -> None:
    """A block rule calls this before it makes a value whose size its inputs' sizes do not bound."""
    if ROOM.nbytes is not None and nbytes > ROOM.nbytes:
        raise TooLargeError
