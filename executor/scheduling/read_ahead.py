"""A thread that reads a feed ahead of its consumer."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block
from graphdsl.executor.pipeline.feeds import Feed, Mark
from graphdsl.executor.scheduling.deadlines import (
    Lifetime,
    check_deadline,
    seconds_to_wait,
    work_for,
)
from graphdsl.executor.scheduling.forking import no_fork
from graphdsl.ops_defs import errors

_LEAST_BLOCKS = 3
_MOST_BLOCKS_OF_BYTES = 4  # times `Tuning.block_bytes`


class Outcome(NamedTuple):
    """What one read gave, and the feed's state after it."""

    block: Block
    error: errors.OpError | None
    after: Mark
    nbytes: int


class ReadAhead:
    """Owns the feed from its start until `take` gives None.

    It holds a few blocks, or `wanted` elements if that is more, but within a bound in bytes.
    """

    def __init__(self, wanted: int, block_bytes: int) -> None:
        self._wanted = wanted
        self._most_bytes = _MOST_BLOCKS_OF_BYTES * block_bytes
        self._outcomes: deque[Outcome] = deque()
        self._count = self._bytes = 0
        self._changed = threading.Condition()
        self._is_retiring = False
        self._is_done = False
        self._interrupt: Callable[[], None] = lambda: None

    def start(self, feed: Feed, session: Lifetime) -> None:
        threading.Thread(
            target=self._work, args=[feed, session], name="graphdsl-prefetch", daemon=True
        ).start()

    def take(self) -> Outcome | None:
        """Waits for the next outcome. None means that the thread has left the feed."""
        with self._changed:
            while not self._outcomes and not self._is_done:
                self._changed.wait(seconds_to_wait())
                check_deadline()
            if not self._outcomes:
                return None
            outcome = self._outcomes.popleft()
            self._count -= outcome.block.count
            self._bytes -= outcome.nbytes
            self._changed.notify()
            return outcome

    def retire(self) -> None:
        """Lets the thread end after the read that it is in."""
        with self._changed:
            self._is_retiring = True
            self._changed.notify()

    def abandon(self) -> None:
        """Ends the thread even within a read. The feed is of no use after that."""
        self.retire()
        self._interrupt()

    def _work(self, feed: Feed, session: Lifetime) -> None:
        self._interrupt = work_for(session)
        try:
            with np.errstate(all="ignore"):
                while self._wait_for_room():
                    with no_fork():
                        if not self._read(feed):
                            break
        finally:
            with self._changed:
                self._is_done = True
                self._changed.notify()

    def _wait_for_room(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._is_retiring or self._has_room())
            return not self._is_retiring

    def _has_room(self) -> bool:
        wants_more = len(self._outcomes) < _LEAST_BLOCKS or self._count < self._wanted
        return wants_more and self._bytes < self._most_bytes

    def _read(self, feed: Feed) -> bool:
        """False at the end, and after an error, of which there might be no end."""
        block, failure = EMPTY_BLOCK, None
        try:
            block = feed.read(feed.block_size)
        except errors.OpError as error:
            failure = error.with_traceback(None)
        outcome = Outcome(block, failure, feed.get_state(), block.nbytes)
        with self._changed:
            self._outcomes.append(outcome)
            self._count += block.count
            self._bytes += outcome.nbytes
            self._changed.notify()
        return bool(block.count)
