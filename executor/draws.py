"""Which numbers a random op draws: those that its seeds, the epoch, the share and its turn decide.

Each node has a `DrawSource`. Outside a dataset, that keeps one stream for the life of its session.
A pass over a dataset has `Streams` of its own, from which its blocks reserve in element order.
"""

from __future__ import annotations

import copy
import hashlib
import struct
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from graphdsl.executor.random import RandomStream, resolve_seeds
from graphdsl.executor.scheduling.deadlines import check_deadline, seconds_to_wait
from graphdsl.executor.scheduling.pool import POOL
from graphdsl.ops_defs.errors import CancelledError

ResultT = TypeVar("ResultT")

# The count and the index of each split that a stage comes after.
Share: TypeAlias = tuple[int, ...]


class DrawSource:
    """The random numbers of one node. Its kernel and its block rule get it as the keyword `draws`.

    Attributes:
        epoch: that of the next pass over a dataset that uses it.
    """

    def __init__(self, seed: int, seed2: int) -> None:
        self.epoch = 0
        self.is_seeded = (seed, seed2) != (0, 0)
        self._seeds = seed, seed2
        self._own = RandomStream.seeded(seed, seed2)
        self._lock = threading.Lock()

    @property
    def is_in_a_pass(self) -> bool:
        """Whether this thread draws from a pass's streams, rather than from the node's own."""
        return _current.streams is not None

    def reserve(self, samples: int) -> RandomStream:
        """The stream from its position on. The next reservation starts this many samples later."""
        streams = _current.streams
        if streams is not None and (stream := streams.stream_of(self)) is not None:
            reserved = stream.split_off(samples)
            if isinstance(streams, Turn) and streams.reserves_once is self:
                streams.passed([self])
            return reserved
        with self._lock:
            return self._own.split_off(samples)

    def next_pass(self, share: Share) -> tuple[int, RandomStream]:
        """The next epoch, and its stream. That of the first of a whole dataset is TensorFlow's."""
        with self._lock:
            epoch, self.epoch = self.epoch, self.epoch + 1
        seeds = resolve_seeds(*self._seeds)
        if epoch or share:
            key = repr((seeds, epoch, share)).encode()
            seeds = struct.unpack("<2q", hashlib.blake2b(key, digest_size=16).digest())
        return epoch, RandomStream(*seeds)


class _Current(threading.local):
    streams: Streams | Turn | None = None


_current = _Current()


def drawing_from(streams: Streams | Turn, run: Callable[..., ResultT], *arguments: Any) -> ResultT:
    """Makes a call in which random ops draw from these streams."""
    outer, _current.streams = _current.streams, streams
    try:
        return run(*arguments)
    finally:
        _current.streams = outer


def current_streams() -> Streams | None:
    return _current.streams if isinstance(_current.streams, Streams) else None


def current_turn() -> Turn | None:
    return _current.streams if isinstance(_current.streams, Turn) else None


def positions_of(sources: Collection[DrawSource]) -> list[list[int]]:
    """Where this thread's streams are, for a call that must give the same again after a resume."""
    streams = current_streams() if sources else None
    return [] if streams is None else list(map(streams.position, sources))


def redrawing(
    sources: Collection[DrawSource], positions: Sequence[list[int]], run: Callable[[], ResultT]
) -> ResultT:
    """Makes a call with the draws that it had at these positions, and moves no stream."""
    if (streams := current_streams()) is None:
        return run()
    now = positions_of(sources)
    streams.go_to(sources, positions)
    try:
        return run()
    finally:
        streams.go_to(sources, now)


class Streams:
    """The streams of one pass over a dataset, with all its repetitions.

    Attributes:
        is_on_demand: whether an element may draw only once it is needed. That is the way to keep
            the order of draws where stages take turns on one stream, or leave elements unread.
    """

    def __init__(self, shares: Mapping[DrawSource, Share], *, is_on_demand: bool = False) -> None:
        self.is_on_demand = is_on_demand
        self._epochs: dict[DrawSource, int] = {}
        self._streams: dict[DrawSource, RandomStream] = {}
        for source, share in shares.items():
            self._epochs[source], self._streams[source] = source.next_pass(share)

    def on_demand(self) -> Streams:
        """The same streams, for a part of the pipeline that must not work ahead."""
        view = copy.copy(self)
        view.is_on_demand = True
        return view

    def branch(self, sources: Iterable[DrawSource]) -> Streams:
        """Streams for one inner pass alone, which are seeded from these."""
        own = Streams({})
        for source in sources:
            own._epochs[source] = self._epochs[source]
            own._streams[source] = self._streams[source].spawn()
        return own

    def has(self, sources: Iterable[DrawSource]) -> bool:
        return all(each in self._streams for each in sources)

    def stream_of(self, source: DrawSource) -> RandomStream | None:
        return self._streams.get(source)

    def position(self, source: DrawSource, *, at_start: bool = False) -> list[int]:
        stream = self._streams[source]
        return [self._epochs[source], stream.seed, stream.seed2, 0 if at_start else stream.drawn]

    def go_to(self, sources: Iterable[DrawSource], positions: Sequence[list[int]]) -> None:
        """A state of version 1 has no positions, and leaves the streams where they are."""
        for source, position in zip(sources, positions, strict=bool(positions)):
            epoch, *stream = map(int, position)
            self._epochs[source], self._streams[source] = epoch, RandomStream(*stream)
            source.epoch = epoch + 1


class Turn:
    """One block's share of some streams, while other blocks run on other threads.

    Its first draw at a node waits until the block before it has passed that node. So blocks overlap
    in all their other work, and still draw what a single thread would.

    Attributes:
        reserves_once: a node whose next reservation is for the whole block. The block after it then
            need not wait for the numbers to be made.
    """

    def __init__(self, streams: Streams, before: Turn | None) -> None:
        self.reserves_once: DrawSource | None = None
        self._streams = streams
        self._before = before
        self._changed: threading.Condition = before._changed if before else threading.Condition()
        self._drawn: dict[DrawSource, RandomStream] = {}
        self._passed: set[DrawSource] = set()
        self._is_void = False

    def stream_of(self, source: DrawSource) -> RandomStream | None:
        if source not in self._drawn:
            if not self._streams.has([source]):
                return None
            with self._changed:
                while (start := self._start_of(source)) is None:
                    with POOL.waiting():
                        self._changed.wait(seconds_to_wait())
                    check_deadline()
                self._drawn[source] = RandomStream(start.seed, start.seed2, start.drawn)
        return self._drawn[source]

    def _start_of(self, source: DrawSource) -> RandomStream | None:
        turn = self._before
        while turn is not None:
            if turn._is_void:
                raise CancelledError("an earlier block must run again")
            if source not in turn._passed:
                return None
            if source in turn._drawn:
                return turn._drawn[source]
            turn = turn._before
        return self._streams.stream_of(source)

    def passed(self, sources: Iterable[DrawSource]) -> None:
        """Says that the block will draw no more at these nodes."""
        with self._changed:
            self._passed.update(sources)
            self._changed.notify_all()

    def void(self) -> None:
        """Says that the block was given up, and with it those that come after."""
        with self._changed:
            self._is_void = True
            self._changed.notify_all()

    def commit(self) -> None:
        """Moves the streams past the block, once its elements and all before them are used."""
        with self._changed:
            self._streams._streams.update(self._drawn)
            self._before = None
