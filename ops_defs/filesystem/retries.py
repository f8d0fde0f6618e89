"""Calls to a remote store, tried again after passing faults and ended with the caller's step."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from itertools import count
from typing import TypeVar

from graphdsl.ops_defs.filesystem.failures import StoreUnavailableError, reaching

ResultT = TypeVar("ResultT")

# Seconds.
PATIENCE = 30.0
FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 5.0
_CHECK_EVERY = 0.05

_FEWEST_TRIES = 3  # a single try may outlast the patience
_step_checks: list[Callable[[], None]] = []


def end_waits_by(check: Callable[[], None]) -> None:
    """Has every wait call `check`, which raises once the waiting thread's step must end."""
    _step_checks.append(check)


def retried(path: bytes, call: Callable[[], ResultT]) -> ResultT:
    """The result of a call about `path`, which must be safe to repeat."""
    started, tries, pause = time.monotonic(), count(1), FIRST_PAUSE
    while True:
        try:
            return _tried_once(path, call)
        except StoreUnavailableError as error:
            if (made := next(tries)) >= _FEWEST_TRIES and time.monotonic() - started > PATIENCE:
                raise StoreUnavailableError(
                    f"{error.message}; gave up after {made} tries, so check the URL and the network"
                ) from None
        # Workers that failed together should not come back together.
        _sleep(pause * random.SystemRandom().uniform(0.5, 1))
        pause = min(2 * pause, _LONGEST_PAUSE)


def _tried_once(path: bytes, call: Callable[[], ResultT]) -> ResultT:
    """A client cannot be interrupted, so it runs on a thread that the step can leave behind."""
    outcome: Future[ResultT] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    with reaching(path):
        threading.Thread(target=work, name="graphdsl-remote", daemon=True).start()
        while not wait([outcome], _CHECK_EVERY).done:
            _check_step()
        return outcome.result()


def _sleep(seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, _CHECK_EVERY))
        _check_step()


def _check_step() -> None:
    for check in _step_checks:
        check()
