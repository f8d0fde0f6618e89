"""What may end the step that this thread is running, for ops that block or loop."""

from __future__ import annotations

import contextvars
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from graphdsl.executor.scheduling.exiting import EXIT
from graphdsl.ops_defs.errors import CancelledError, DeadlineExceededError
from graphdsl.ops_defs.filesystem.failures import StoreError

ResultT = TypeVar("ResultT")

# These end a step. Unlike other errors they stand in the place of no element, so a read that met
# one can be made again.
INTERRUPTIONS = (DeadlineExceededError, CancelledError, StoreError)

# Neither a signal, on some systems, nor a cancellation ends a wait, so waits are cut into pieces.
LONGEST_WAIT = 0.2
# Seconds. A pause is long enough for a waiting thread to wake, and costs 0.4% of the work.
_HELPER_WORKS_FOR = 0.05
_HELPER_PAUSES_FOR = 2e-4


class Lifetime:
    """Whether a session or a piece of work is over. A thread may hold it without keeping either."""

    def __init__(self) -> None:
        self.is_closed = False


class _Step:
    def __init__(self) -> None:
        self.deadline: float | None = None
        self.session: Lifetime | None = None
        self.stop: threading.Event | None = None
        self.work: Lifetime | None = None
        self.must_not_change: Collection[object] = ()

    def check(self) -> None:
        if self.session is not None and self.session.is_closed:
            raise CancelledError("the session is closed")
        if (self.work and self.work.is_closed) or (self.stop and self.stop.is_set()):
            raise CancelledError("the thread was told to stop")
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise DeadlineExceededError("the step did not end within its timeout")


class _HelperStep(_Step):
    """The step of a thread of ours, which pauses now and then so that the user's can hear Ctrl-C.

    A loop of small numpy calls drops Python's lock and takes it back before a waiter wakes. Each
    drop also starts the waiter's time anew, so it could wait for seconds.
    """

    def __init__(self) -> None:
        super().__init__()
        self._paused_at = time.monotonic()

    def check(self) -> None:
        if time.monotonic() - self._paused_at > _HELPER_WORKS_FOR:
            time.sleep(_HELPER_PAUSES_FOR)
            self._paused_at = time.monotonic()
        if EXIT.has_begun:
            raise CancelledError("Python is exiting")
        super().check()


class _Continued(_Step):
    """A step that goes on in another thread, while its own waits."""

    def __init__(self, outer: _Step) -> None:
        super().__init__()
        self.deadline, self.must_not_change = outer.deadline, outer.must_not_change
        self._outer = outer

    def check(self) -> None:
        self._outer.check()
        super().check()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.step = _Step()


this_thread = _Thread()


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Ends the waits and loops inside it after this long, or at an earlier limit around it."""
    step = this_thread.step
    outer, own = step.deadline, time.monotonic() + min(seconds, threading.TIMEOUT_MAX)
    step.deadline = own if outer is None else min(outer, own)
    try:
        yield
    finally:
        step.deadline = outer


def work_for(session: Lifetime, work: Lifetime, must_not_change: Collection[object] = ()) -> None:
    """Makes this thread a helper whose waits and loops are `CANCELLED` once either is over.

    It works ahead of need, so `expect_changeable` stops it short of changing those objects.
    """
    step = this_thread.step = _HelperStep()
    step.session, step.work, step.must_not_change = session, work, must_not_change


def expect_changeable(objects: Iterable[object]) -> None:
    """Keeps work that may never be needed from a change that later passes would see."""
    if any(each in this_thread.step.must_not_change for each in objects):
        raise CancelledError("this must wait until it is needed")


def is_helper() -> bool:
    return isinstance(this_thread.step, _HelperStep)


def on_fresh_stack(run: Callable[[], ResultT]) -> ResultT:
    """Makes a call as part of this step, but on a new thread, whose depth of recursion is 0."""
    from concurrent.futures import Future  # slow to import, and rarely needed

    outer, outcome, work = this_thread.step, Future[ResultT](), Lifetime()

    def call() -> None:
        this_thread.step = _Continued(outer)
        this_thread.step.work = work
        try:
            outcome.set_result(run())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[call], daemon=True)
    try:
        thread.start()
        while thread.is_alive():
            thread.join(LONGEST_WAIT)
    finally:
        work.is_closed = True
    return outcome.result()


def stop_on(event: threading.Event) -> None:
    """Makes a new thread a helper whose waits and loops are `CANCELLED` once the event is set."""
    this_thread.step = _HelperStep()
    this_thread.step.stop = event


def seconds_left() -> float | None:
    """How long an op may still wait; None if there is no limit."""
    step = this_thread.step
    try:
        step.check()
    except (CancelledError, DeadlineExceededError):
        return 0.0
    return None if step.deadline is None else max(0.0, step.deadline - time.monotonic())


def seconds_to_wait() -> float:
    """How long to wait before the next `check_deadline`."""
    left = seconds_left()
    return LONGEST_WAIT if left is None else min(left, LONGEST_WAIT)


def check_deadline() -> None:
    """Every loop that may never end calls this. It raises for a cancelled step too."""
    this_thread.step.check()


def deadline_checker() -> Callable[[], None]:
    """`check_deadline` for this thread alone, which is quicker in a tight loop."""
    return this_thread.step.check
