"""A queue whose enqueues, and whose dequeues, wait in line and are served in order."""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from graphdsl.executor.queues.orders import Element, Order
from graphdsl.executor.queues.waiting import acquire_in_time
from graphdsl.executor.resources import Key, Resource
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.types import Types


class _Request:
    """An op in line. Whichever thread changes the queue serves it, and then wakes its thread."""

    def __init__(self) -> None:
        self.is_done = False
        self.error: errors.OpError | None = None
        self.signal = threading.Lock()
        self.signal.acquire()

    def finish(self, error: errors.OpError | None = None) -> None:
        self.is_done, self.error = True, error
        self.signal.release()


class _Enqueue(_Request):
    def __init__(self, elements: Sequence[Element], *, closes: bool = False) -> None:
        super().__init__()
        self.elements = elements
        self.closes = closes
        self.added = 0


class _Dequeue(_Request):
    def __init__(self, count: int, takes_fewer: bool) -> None:
        super().__init__()
        self.count = count
        self.takes_fewer = takes_fewer
        self.taken: list[Element] = []


class Queue(Resource):
    """Elements of the types `components`.

    `settings` are the attrs that it was made with, and `fillers` names the ops that enqueue.
    """

    noun: ClassVar[str] = "a queue"

    def __init__(
        self,
        name: str,
        key: Key,
        order: Order,
        settings: Mapping[str, Any],
        components: Types,
        fillers: Callable[[], Sequence[str]],
    ) -> None:
        self.name = name
        self.key = key
        self.settings = settings
        self.dtypes = tuple(each.dtype for each in components)
        self.shapes = [each.shape for each in components]
        self.dims = [shape.dims for shape in self.shapes]
        self.is_closed = False
        self.unseen_failure: errors.OpError | None = None  # until a dequeue has raised it
        self._failure: errors.OpError | None = None
        self._order = order
        self._held, self._add = order.held, order.add
        self._capacity = settings["capacity"] if settings["capacity"] >= 0 else sys.maxsize
        self._fillers = fillers
        self._enqueues: deque[_Enqueue] = deque()
        self._dequeues: deque[_Dequeue] = deque()
        self._is_abandoned = False
        self._lock = threading.Lock()

    @property
    def length(self) -> int:
        with self._lock:
            return len(self._held)

    # ---- What ops ask for

    def enqueue(self, elements: Sequence[Element]) -> None:
        with self._lock:
            fits = len(self._held) + len(elements) <= self._capacity
            if fits and not self._enqueues and not self.is_closed:
                self._add(elements)
                if self._dequeues:
                    self._serve_dequeues()
                return
        self._wait(_Enqueue(elements))

    def dequeue(self, count: int, takes_fewer: bool = False) -> list[Element]:
        """`count` elements. With `takes_fewer`, a closed queue gives as many as it has."""
        with self._lock:
            if len(self._held) - self._order.reserve >= count and not self._dequeues:
                taken = self._order.take(count)
                if self._enqueues:
                    self._serve_enqueues()
                return taken
        self._wait(request := _Dequeue(count, takes_fewer))
        return request.taken

    def end_input(self) -> None:
        """Closes the queue behind the enqueues that are waiting."""
        self._wait(_Enqueue((), closes=True))

    def cancel_input(self, failure: errors.OpError | None = None) -> None:
        """Closes the queue now. A dequeue that finds too few elements will raise `failure`."""
        with self._lock:
            self.is_closed = True
            if failure is not None:
                self._failure = self.unseen_failure = failure
            self._serve()

    def close(self) -> None:
        with self._lock:
            self.is_closed = self._is_abandoned = True
            self._held.clear()
            self._serve()

    # ---- Waiting

    def _wait(self, request: _Enqueue | _Dequeue) -> None:
        try:
            with self._lock:
                self._line_of(request).append(request)
                self._serve()
            if not acquire_in_time(request.signal):
                self._time_out(request)
        except BaseException:  # Ctrl-C too
            with self._lock:
                self._withdraw(request)
            raise
        if request.error is not None:
            raise request.error

    def _line_of(self, request: _Request) -> deque[Any]:
        return self._dequeues if isinstance(request, _Dequeue) else self._enqueues

    def _withdraw(self, request: _Request) -> None:
        with suppress(ValueError):
            self._line_of(request).remove(request)
        if isinstance(request, _Dequeue):
            self._put_back(request)
        self._serve()

    def _time_out(self, request: _Enqueue | _Dequeue) -> None:
        with self._lock:
            if request.is_done:
                return
            self._withdraw(request)
            size = len(self._held)
        if isinstance(request, _Enqueue):
            wanted = "the enqueues before the close" if request.closes else "room"
            if request.added:
                wanted += f", after adding {request.added} of {len(request.elements)} elements"
            fix = "dequeue in another thread, or raise its capacity"
        else:
            wanted = f"{request.count} element{'s' * (request.count != 1)}"
            if self._order.reserve:
                wanted += f" beyond its min_after_dequeue of {self._order.reserve}"
            fillers = ", ".join(self._fillers())
            fix = f"to fill it, run {fillers}" if fillers else "no op of the graph fills it"
        limit = f" of at most {self._capacity}" if self._capacity < sys.maxsize else ""
        raise errors.DeadlineExceededError(
            f"timed out waiting for {wanted}: the queue {self.name} holds {size}{limit}; {fix}"
        )

    # ---- Serving. The lock is held.

    def _serve(self) -> None:
        self._serve_enqueues()
        while self._serve_dequeues() and self._serve_enqueues():
            pass

    def _serve_enqueues(self) -> bool:
        """Moves the line on as far as it can; says whether that changed the queue."""
        changed = False
        while self._enqueues:
            request = self._enqueues[0]
            if self.is_closed:
                self._enqueues.popleft().finish(self._cancelled(request))
                continue
            room = max(0, self._capacity - len(self._held))
            fitting = request.elements[request.added : request.added + room]
            self._add(fitting)
            request.added += len(fitting)
            self.is_closed = request.closes
            changed = changed or request.closes or bool(fitting)
            if request.added < len(request.elements):
                break
            self._enqueues.popleft().finish()
        return changed

    def _serve_dequeues(self) -> bool:
        """Like `_serve_enqueues`."""
        changed, order = False, self._order
        while self._dequeues:
            request = self._dequeues[0]
            missing = request.count - len(request.taken)
            ready = len(self._held) - (0 if self.is_closed else order.reserve)
            if ready >= missing:
                request.taken += order.take(missing)
                self._dequeues.popleft().finish()
            elif self.is_closed:
                self._dequeues.popleft().finish(self._serve_the_rest(request))
            else:
                if ready > 0 and order.fills_by_parts:
                    request.taken += order.take(ready)
                    changed = True
                break
            changed = True
        return changed

    def _serve_the_rest(self, request: _Dequeue) -> errors.OpError | None:
        """Ends a dequeue for which a closed queue has too few elements."""
        if self._is_abandoned:
            return self._cancelled(request)
        self._put_back(request)
        if request.takes_fewer and self._held:
            request.taken = self._order.take(len(self._held))
            return None
        self.unseen_failure = None
        return self._failure or errors.OutOfRangeError(
            f"the queue {self.name} is closed and has too few elements: "
            f"wanted {request.count}, found {len(self._held)}"
        )

    def _put_back(self, request: _Dequeue) -> None:
        taken, request.taken = request.taken, []
        self._order.put_back(taken)

    def _cancelled(self, request: _Request) -> errors.CancelledError:
        if self._is_abandoned:
            return errors.CancelledError("the session is closed")
        again = isinstance(request, _Enqueue) and request.closes
        return errors.CancelledError(f"the queue {self.name} is closed{' already' * again}")
