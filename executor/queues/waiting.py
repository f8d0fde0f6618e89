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
