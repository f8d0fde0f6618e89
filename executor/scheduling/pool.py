"""The one pool of threads. They start when there is work, and end soon after there is none."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from graphdsl.executor.scheduling.exiting import EXIT

_IDLE_SECONDS = 0.05


class _Thread(threading.local):
    is_counted = False


class Pool:
    """It has no queue: work that finds no free core is left to whoever needs its result."""

    def __init__(self) -> None:
        self._sharers = 1
        self._thread = _Thread()
        self._forget_threads()

    def _forget_threads(self) -> None:
        self._lock = threading.RLock()  # a finalizer may run while it is held
        self._idle: list[SimpleQueue[tuple[Callable[[], None], bool]]] = []
        self._busy = 0

    @property
    def size(self) -> int:
        """The cores that this process may use, less those of the processes that it shares with."""
        return max(1, usable_cores() // self._sharers)

    def share_cores(self, processes: int) -> None:
        """Makes the pool smaller, as in one of a loader's workers."""
        self._sharers = max(1, processes)

    def start(self, work: Callable[[], None], *, cores: int | None) -> bool:
        """Whether a thread took the work: none if `cores` are busy. Work that waits passes None."""
        is_counted = cores is not None
        with self._lock:
            if EXIT.has_begun or (cores is not None and self._busy >= cores):
                return False
            self._busy += is_counted
            if self._idle:
                self._idle.pop().put((work, is_counted))
                return True
        inbox: SimpleQueue[tuple[Callable[[], None], bool]] = SimpleQueue()
        inbox.put((work, is_counted))
        try:
            threading.Thread(target=self._serve, args=[inbox], name="graphdsl", daemon=True).start()
        except RuntimeError:  # the system allows no more threads
            with self._lock:
                self._busy -= is_counted
            return False
        return True

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Lends the core of a thread that waits for another's work."""
        is_counted = self._thread.is_counted
        with self._lock:
            self._busy -= is_counted
        try:
            yield
        finally:
            with self._lock:
                self._busy += is_counted

    def _serve(self, inbox: SimpleQueue[tuple[Callable[[], None], bool]]) -> None:
        while True:
            try:
                self._run(*inbox.get(timeout=_IDLE_SECONDS))
            except Empty:
                with self._lock:
                    if inbox in self._idle:  # or else work is on its way
                        self._idle.remove(inbox)
                        return
                continue
            with self._lock:
                self._idle.append(inbox)

    def _run(self, work: Callable[[], None], is_counted: bool) -> None:
        self._thread.is_counted = is_counted
        try:
            with EXIT.held_back(may_wait=not is_counted):
                work()
        finally:
            with self._lock:
                self._busy -= is_counted


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


POOL = Pool()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL._forget_threads)
