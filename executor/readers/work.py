"""A reader: takes units of work off a queue, counts what it gives, and saves where it is."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from graphdsl.executor.formats.common.reader import Position
from graphdsl.executor.queues.blocking import Queue
from graphdsl.executor.queues.waiting import acquire_in_time
from graphdsl.executor.readers.units import START, Opener, Records, Unit
from graphdsl.executor.resources import Key, Resource
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.types import show


class WorkReader(Resource):
    """`kind` is its op, without the version. One step at a time has its turn at it."""

    noun: ClassVar[str] = "a reader"

    def __init__(self, name: str, key: Key, kind: str, opener: Opener) -> None:
        self.name = name
        self.key = key
        self._kind = kind
        self._open = opener
        self._unit: Unit | None = None
        self._is_abandoned = False
        self._lock = threading.Lock()
        self._go_to(0, 0, 0, b"", START)

    def _go_to(
        self, started: int, finished: int, produced: int, work: bytes, position: Position
    ) -> None:
        self._drop_unit()
        self._started, self.finished, self.produced = started, finished, produced
        self._work, self._position = work, position

    def _drop_unit(self) -> None:
        """The next read opens it again, at the same position."""
        unit, self._unit = self._unit, None
        if unit is not None:
            unit.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not acquire_in_time(self._lock):
            raise errors.DeadlineExceededError(
                f"timed out waiting for the reader {self.name}, with which another step is "
                "reading; fill or close the queue that it reads from"
            )
        try:
            if self._is_abandoned:
                raise errors.CancelledError("the session is closed")
            yield
        finally:
            self._lock.release()
            if self._is_abandoned:
                self.close()

    def close(self) -> None:
        self._is_abandoned = True
        if self._lock.acquire(blocking=False):  # or else the step whose turn it is comes here
            self._drop_unit()
            self._lock.release()

    # ---- Reading

    def read(self, queue: Queue, limit: int) -> Records:
        """From 1 to `limit` records, all of one unit of work."""
        with self._turn():
            while True:
                if self._started <= self.finished:
                    self._start(_next_work(queue))
                if parts := self._read_unit(limit):
                    break
                check_deadline()
        if len(parts) == 1:
            return parts[0]
        return Records(*map(tensors.concatenate, zip(*parts, strict=True)))

    def _start(self, work: bytes) -> None:
        """Work that cannot be opened is dropped, and does not count."""
        self._work, self._position = work, START
        self._unit = self._open(work, START)
        self._started += 1

    def _read_unit(self, limit: int) -> list[Records]:
        """The records before a fault come first. Every later read meets that fault again."""
        unit = self._unit = self._unit or self._open(self._work, self._position)
        parts, count, position = [], 0, self._position
        try:
            while count < limit and not unit.is_over:
                if len((part := unit.read(limit - count)).keys):
                    parts.append(part)
                count, position = count + len(part.keys), unit.position
        except BaseException as error:
            self._drop_unit()
            if not parts or not isinstance(error, errors.OpError):
                raise
        self.produced, self._position = self.produced + count, position
        if unit.is_over:
            self._go_to(self._started, self._started, self.produced, self._work, START)
        return parts

    # ---- State

    def reset(self) -> None:
        with self._turn():
            self._go_to(0, 0, 0, b"", START)

    def serialize(self) -> bytes:
        with self._turn():
            state = schema.message_class("ReaderBaseState")(
                work_started=self._started,
                work_finished=self.finished,
                num_records_produced=self.produced,
                current_work=self._work,
                offset=self._position.offset,
                record=self._position.record,
                kind=self._kind if self._started > self.finished else "",
            )
        return schema.serialize(state)

    def restore(self, serialized: bytes) -> None:
        with self._turn():
            self._go_to(0, 0, 0, b"", START)
            try:
                state = schema.parse("ReaderBaseState", serialized)
            except errors.DataLossError:
                raise self._bad_state(f"could not parse {errors.quote(serialized)}") from None
            counts = state.work_started, state.work_finished, state.num_records_produced
            position = Position(state.offset, state.record)
            if min(*counts, *position) < 0:
                raise self._bad_state("it has a negative count")
            if state.work_started > state.work_finished and state.kind != self._kind:
                saver = errors.quote(state.kind) if state.kind else "no reader"
                raise self._bad_state(f"its unfinished work is of {saver}, not a {self._kind}")
            self._go_to(*counts, state.current_work, position)

    def _bad_state(self, problem: str) -> errors.InvalidArgumentError:
        return errors.InvalidArgumentError(
            f"the state does not fit the reader {self.name}: {problem}; "
            "pass what a reader of this kind has serialized"
        )


def _next_work(queue: Queue) -> bytes:
    [element] = queue.dequeue(1)
    if len(element) != 1 or not isinstance(element[0], Strings) or element[0].size != 1:
        found = show([tensors.describe(each) for each in element])
        raise errors.InvalidArgumentError(
            f"a unit of work is one string, but the queue {queue.name} gave {found}"
        )
    return element[0].item()
