"""A wait for a lock that ends with the step's deadline, its cancellation or Ctrl-C."""

from __future__ import annotations

import threading

from graphdsl.executor.scheduling.deadlines import check_deadline, seconds_to_wait
from graphdsl.ops_defs.errors import DeadlineExceededError


def acquire_in_time(lock: threading.Lock | threading.RLock) -> bool:
    """Takes a lock, unless the step's deadline comes first. A cancellation raises."""
    while not lock.acquire(timeout=seconds_to_wait()):
        try:
            check_deadline()
        except DeadlineExceededError:
            return False
    return True


class Turns:
    """A lock that a step waits for no longer than its timeout allows.

    Args:
        activity: what its holder is doing, for the error of a step that gives up.
    """

    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        if not self._lock.acquire(blocking=False) and not acquire_in_time(self._lock):
            raise DeadlineExceededError(
                f"the step did not end within its timeout: another step is {self._activity}"
            )

    def __exit__(self, *exception: object) -> None:
        self._lock.release()
