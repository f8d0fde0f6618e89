"""The buffer of a shuffle, which gives TensorFlow's order for a stream of random samples."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.compaction import (
    LARGE_ELEMENT_BYTES,
    detached,
    joined_apart,
    separated,
)
from graphdsl.executor.blocks.picks import Picks, joined_later
from graphdsl.executor.pipeline.feeds import Feed, Mark
from graphdsl.executor.pipeline.stages import Cursor, State
from graphdsl.executor.random import Positions, RandomStream
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors

_NO_POSITIONS: Positions = np.empty(0, np.int64)


class _Milestone(NamedTuple):
    """A state of the source, with the numbers of elements and errors before it."""

    elements: int
    faults: int
    mark: Mark


class ShuffleByRounds(Cursor):
    """For a source that can be replayed. A round reads ahead, and orders many outputs at once.

    The state names the buffer's elements by their positions in the source. Restoring reads again
    from the last milestone before the oldest of them.
    """

    def __init__(self, source: Feed, size: int, stream: RandomStream) -> None:
        self._source = source
        self._size = size  # negative: the whole source
        self._stream = stream
        self._start_at(_Milestone(0, 0, source.get_state()))

    def _start_at(self, milestone: _Milestone) -> None:
        self._milestones = [milestone]
        self._count, self._faults, _ = milestone  # of what was in the source before the arrivals
        self._arrivals: list[Block] = []
        self._mixed: list[Block] = []  # the last arrivals, which are put together at once
        self._arrived = 0
        self._error: errors.OpError | None = None  # due once no output is ready
        self._pool = EMPTY_BLOCK
        self._rows = _NO_POSITIONS  # of the pool: first the outputs that are ready, then the rest
        self._positions = _NO_POSITIONS  # in the source, for each of those rows
        self._ready = 0
        self._element_bytes = 1  # the most that any block has had for each

    def read(self, limit: int) -> Block:
        if not self._ready and self._error is None:
            self._play_round()
        if not self._ready:
            return self._end_or_fail()
        fitting = self._source.stage.tuning.block_bytes // self._element_bytes
        count = min(limit, self._ready, max(1, fitting))
        block = self._pool.select(self._rows[:count])
        self._rows, self._positions = self._rows[count:], self._positions[count:]
        self._ready -= count
        return block

    def _end_or_fail(self) -> Block:
        error, self._error = self._error, None
        if error is not None:
            self._faults += 1
            raise error
        return EMPTY_BLOCK

    def _play_round(self) -> None:
        if not self._arrived:
            self._set_milestone()
        self._pool = self._pool.select(self._rows)
        self._rows = np.arange(len(self._rows))
        has_ended = self._read_ahead()
        arrived = np.arange(self._count, self._count + self._arrived)
        self._pool = joined_apart(
            [self._pool, *self._arrivals, separated(joined_later(self._mixed))]
        )
        self._count += self._arrived
        self._arrivals, self._mixed, self._arrived = [], [], 0
        rows = np.arange(self._pool.count)
        self._ready = len(self._stream.shuffle(rows, len(rows), self._size, has_ended)[0])
        self._rows, self._positions = rows, np.concatenate([self._positions, arrived])[rows]

    def _set_milestone(self) -> None:
        self._milestones.append(_Milestone(self._count, self._faults, self._source.get_state()))
        oldest = self._positions.min(initial=self._count)
        del self._milestones[
            : bisect_right(self._milestones, oldest, key=lambda at: at.elements) - 1
        ]

    def _read_ahead(self) -> bool:
        """Reads enough to pay for moving the whole buffer, or up to an error. True at the end."""
        while self._size < 0 or len(self._rows) + self._arrived < self._size + self._margin():
            try:
                block = self._source.read(self._source.block_size)
            except INTERRUPTIONS:
                raise
            except errors.OpError as error:
                self._error = error.with_traceback(None)
                break
            if not block.count:
                return True
            self._keep(block)
            self._arrived += block.count
        return False

    def _keep(self, block: Block) -> None:
        self._element_bytes = max(self._element_bytes, block.nbytes // block.count)
        self._mixed.append(block)
        waiting = sum(each.count for each in self._mixed) * self._element_bytes
        if not isinstance(block, Picks) or waiting > 2 * self._source.stage.tuning.block_bytes:
            self._arrivals.append(separated(joined_later(self._mixed)))
            self._mixed = []

    def _margin(self) -> int:
        if self._element_bytes >= LARGE_ELEMENT_BYTES:
            fitting = 2 * self._source.stage.tuning.block_bytes // self._element_bytes
            return max(self._size // 16, min(self._size // 4, fitting))
        is_light = self._size * self._element_bytes <= self._source.stage.tuning.block_bytes
        return self._size - 1 if is_light else self._size // 4

    def _for_keeping(self, block: Block) -> Block:
        self._element_bytes = max(self._element_bytes, block.nbytes // block.count)
        return separated(block)

    def resumed(self, state: State) -> Cursor:
        """In version 1, a shuffle after a random op saved its elements."""
        if "waiting" in state:
            return ShuffleByElement(self._source, self._size, self._stream).resumed(state)
        return super().resumed(state)

    def get_state(self) -> State:
        first = self._milestones[0]
        return {
            "source": first.mark,
            "start": [first.elements, first.faults],
            "end": [self._count, self._faults],
            "positions": self._positions,
            "ready": self._ready,
            "stream": attrs.astuple(self._stream),
        }

    def set_state(self, state: State) -> None:
        (start, early_faults), (end, faults) = state["start"], state["end"]
        self._start_at(_Milestone(start, early_faults, state["source"]))
        self._source.set_state(state["source"])
        kept: Positions = np.sort(state["positions"])
        parts = []
        for block in self._source.reread(end - start, faults - early_faults):
            first, last = np.searchsorted(kept, [self._count, self._count + block.count])
            if first < last:
                parts.append(self._for_keeping(block.select(kept[first:last] - self._count)))
            self._count += block.count
        self._pool, self._positions = joined_apart(parts), state["positions"]
        self._rows = np.asarray(np.searchsorted(kept, self._positions), np.int64)
        self._ready = state["ready"]
        self._faults, self._stream = faults, RandomStream(*state["stream"])


class ShuffleByElement(Cursor):
    """For a source with effects: it reads only what the next output needs, and saves elements."""

    def __init__(self, source: Feed, size: int, stream: RandomStream) -> None:
        self._source = source
        self._size = size
        self._stream = stream
        self._waiting: list[Element] = []
        self._first = 0  # the elements before it are given
        self._samples: list[int] = []  # drawn but not used, the next one last

    def read(self, limit: int) -> Block:
        waiting, source = self._waiting, self._source
        has_ended = False
        while not has_ended and not 0 < self._size <= len(waiting) - self._first:
            block = source.read(source.block_size)
            waiting += [tuple(map(detached, element)) for element in block]
            has_ended = not block.count
        ready = len(waiting) - self._first - (0 if has_ended else self._size - 1)
        outputs: list[Element] = []
        room = source.stage.tuning.block_bytes
        while len(outputs) < min(limit, ready) and room > 0:
            outputs.append(self._pick())
            room -= sum(each.nbytes for each in outputs[-1])
        if 2 * self._first > len(waiting):
            del waiting[: self._first]
            self._first = 0
        return Block.of(outputs)

    def _pick(self) -> Element:
        if not self._samples:
            self._samples = self._stream.samples(self._source.block_size)[::-1].tolist()
        waiting, first = self._waiting, self._first
        choices = len(waiting) - first if self._size < 0 else min(self._size, len(waiting) - first)
        chosen = first + self._samples.pop() % choices
        element, waiting[chosen], waiting[first] = waiting[chosen], waiting[first], ()
        self._first += 1
        return element

    def get_state(self) -> State:
        seed, seed2, drawn = attrs.astuple(self._stream)
        return {
            "source": self._source.get_state(),
            "waiting": Block.of(self._waiting[self._first :]),
            "stream": [seed, seed2, drawn - len(self._samples)],
        }

    def set_state(self, state: State) -> None:
        self._source.set_state(state["source"])
        self._waiting, self._first = list(state["waiting"]), 0
        self._stream, self._samples = RandomStream(*state["stream"]), []
