"""Shares some calls, all of which are needed now, with the free threads of the pool."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from graphdsl.executor.scheduling import deadlines
from graphdsl.executor.scheduling.deadlines import Lifetime
from graphdsl.executor.scheduling.forking import no_fork
from graphdsl.executor.scheduling.pool import POOL

ResultT = TypeVar("ResultT")


def results_of_all(calls: Sequence[Callable[[], ResultT]], cores: int) -> list[ResultT]:
    """The calls must be pure: one that fails on another thread is made again on this one."""
    return _Sharing(calls).run(cores)


class _Sharing(Generic[ResultT]):
    def __init__(self, calls: Sequence[Callable[[], ResultT]]) -> None:
        self._calls = calls
        self._waiting = deque(range(len(calls)))
        self._results: dict[int, ResultT] = {}
        self._changed = threading.Condition()
        self._running = 0
        self._life = Lifetime()

    def run(self, cores: int) -> list[ResultT]:
        try:
            for _ in range(min(cores, len(self._calls)) - 1):
                POOL.start(self._help, cores=cores)
            while (number := self._next()) is not None:
                self._results[number] = self._calls[number]()
        finally:
            self._life.is_closed = True
        return [self._results[number] for number in range(len(self._calls))]

    def _next(self) -> int | None:
        with self._changed:
            while self._running and not self._waiting:
                with POOL.waiting():
                    self._changed.wait(deadlines.seconds_to_wait())
                deadlines.check_deadline()
            return self._waiting.popleft() if self._waiting else None

    def _help(self) -> None:
        deadlines.work_for(self._life, self._life)
        has_failed = False
        while not has_failed:
            with self._changed:
                if self._life.is_closed or not self._waiting:
                    return
                number, self._running = self._waiting.popleft(), self._running + 1
            try:
                with np.errstate(all="ignore"), no_fork():
                    self._results[number] = self._calls[number]()
            except BaseException:
                has_failed = True
            with self._changed:
                self._running -= 1
                self._waiting.extend([number] * has_failed)
                self._changed.notify_all()
