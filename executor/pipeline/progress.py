"""A pass whose position is exact at every moment, whatever interrupts it and whoever shares it.

An interrupt can leave the cursors half way through a read. So the position is kept apart from
them, as one immutable value, and the pass goes back to that after any exception but an op's error.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.recycling import Spares, held_spares
from graphdsl.executor.native.handout import Handout
from graphdsl.executor.pipeline.feeds import Feed, Mark
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.ops_defs import errors

# How much of a block is converted at a time.
_PORTION_ELEMENTS = 256
_PORTION_BYTES = 1 << 18
# A mark may copy a whole shuffle buffer. If it takes this many seconds, it serves for later blocks
# too, until ten times as long has passed.
_COSTLY_MARK = 2e-4
_MARK_LIFE = 10


class Progress(NamedTuple):
    """`taken` elements came after `mark`, and all but those still in `ready` are handed out."""

    mark: Mark | errors.OpError  # the latter if a stage has no state to give
    taken: int
    ready: list[Any]  # the next one last
    is_old: bool = False  # whether the mark is from before an earlier block

    def position(self) -> Mark:
        given = self.taken - len(self.ready)
        if isinstance(mark := self.mark, errors.OpError):
            raise mark.with_traceback(None)
        return mark.after(given)


Outcome: TypeAlias = tuple[Progress, Feed | None, BaseException | None]


class Pass(Handout):
    """The elements of a stage, as `convert` gives those of each block. It goes on after errors."""

    def __init__(self, stage: Stage, convert: Callable[[Block], Iterator[Any]] = iter) -> None:
        self._stage = stage
        self._convert = convert
        self._spares: Spares | None = held_spares()
        self._rows: Iterator[Any] = iter(())  # of the block at the front of the feed
        self._rows_taken = self._portion = 0
        self._mark_seconds = self._mark_due = 0.0
        feed = Feed(stage)
        self._change(lambda _: (Progress(_mark_of(feed), 0, []), feed, None))

    def _read_on(self, feed: Feed | None) -> Outcome:
        progress = self._open_progress()
        if feed is None:
            feed, progress = self._opened_at(position := progress.position()), _at(position)
        if not (ready := list(islice(self._rows, self._portion))):
            feed.advance(self._rows_taken)
            self._rows_taken = 0
            try:
                with np.errstate(all="ignore"):
                    block = feed.peek(feed.block_size)
            except errors.OpError as error:
                return _at(_mark_of(feed)), feed, error
            if not block.count:
                self._spares = None
                return _at(_mark_of(feed)), feed, StopIteration()
            progress = self._before_block(feed, progress)
            self._rows, self._portion = self._convert(block), _portion_of(block)
            ready = list(islice(self._rows, self._portion))
        ready.reverse()
        self._rows_taken += len(ready)
        return (
            Progress(progress.mark, progress.taken + len(ready), ready, progress.is_old),
            feed,
            None,
        )

    def _before_block(self, feed: Feed, earlier: Progress) -> Progress:
        if feed.is_replayable:  # the feed took that mark for itself
            return _at(_mark_of(feed))
        if (start := time.perf_counter()) < self._mark_due:
            return earlier._replace(is_old=True)
        progress = _at(_mark_of(feed))
        seconds = time.perf_counter() - start
        if min(seconds, self._mark_seconds) > _COSTLY_MARK:  # twice, so it was no hiccup
            self._mark_due = start + _MARK_LIFE * min(seconds, self._mark_seconds)
        self._mark_seconds = seconds
        return progress

    def _open_progress(self) -> Progress:
        progress = self._progress
        if self._is_closed:
            raise errors.CancelledError("the iterator is closed")
        return progress

    def _position(self) -> Mark:
        """It never waits, so it serves a signal handler in the middle of a read too."""
        if self._open_progress().is_old:
            self._change(self._with_new_mark, waits=False)
        return self._open_progress().position()

    def _with_new_mark(self, feed: Feed | None) -> Outcome:
        progress = self._open_progress()
        if feed is not None:
            progress = Progress(_mark_of(feed), self._rows_taken, progress.ready)
        return progress, feed, None

    def _go_to(self, position: Mark) -> None:
        """If that fails, the pass stays where it was."""
        self._change(partial(self._moved_to, position))

    def _moved_to(self, position: Mark, feed: Feed | None) -> Outcome:
        progress, epochs = self._open_progress(), [each.get_state() for each in self._stage.shared]
        try:
            return _at(position), self._opened_at(position), None
        except Exception as error:
            for each, before in zip(self._stage.shared, epochs, strict=True):
                each.set_state(before)
            return progress, feed, error

    def _opened_at(self, position: Mark) -> Feed:
        with np.errstate(all="ignore"):
            feed = Feed(self._stage, is_empty=True)
            feed.set_state(position)
        self._rows, self._rows_taken, self._spares = iter(()), 0, held_spares()
        return feed

    def close(self) -> None:
        """Frees its files and threads now, rather than when it is dropped."""
        self._close()
        self._rows, self._spares = iter(()), None


def _at(mark: Mark | errors.OpError) -> Progress:
    return Progress(mark, 0, [])


def _mark_of(feed: Feed) -> Mark | errors.OpError:
    try:
        return feed.get_state()
    except errors.OpError as error:
        return error.with_traceback(None)


def _portion_of(block: Block) -> int:
    if block.count == 1:
        return 1
    return max(1, min(_PORTION_ELEMENTS, _PORTION_BYTES * block.count // max(1, block.nbytes)))
