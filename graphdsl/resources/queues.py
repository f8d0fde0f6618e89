"""`Queue`: a queue of nested elements, and `Producers`: the threads that fill one."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Self, TypeAlias

from graphdsl.building.hints import IntLike
from graphdsl.building.operands import Operand, Operation
from graphdsl.dense_ops.ops import DenseOps, ops_of
from graphdsl.executor.queues import blocking
from graphdsl.executor.scheduling.deadlines import stop_on
from graphdsl.executor.session import Session
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.dtypes import TBool, TInt32, TResource
from graphdsl.ops_defs.families.queues import KEEPS_THE_REST, QueueType
from graphdsl.values.specs import TensorSpec

Producer: TypeAlias = Operation | Iterable[Any]

# How long the end of a `with` block waits for a producer that is stuck in its own Python code.
_GRACE_SECONDS = 5.0


class Queue:
    """A queue whose elements nest as tuples and dicts. Its methods add ops; a session runs them.

    Make one with `ops.io.queue`, `shuffle_queue` or `sorted_queue`.

    Attributes:
        handle: its operand, for the raw ops.
        element_spec: the structure and the types of an element.
    """

    def __init__(self, handle: Operand[TResource], element_spec: Any) -> None:
        self.handle = handle
        self.element_spec = element_spec
        self._specs: list[TensorSpec] = nest.flatten(element_spec)

    @property
    def _ops(self) -> DenseOps:
        return ops_of(self.handle)

    def _components(self, element: Any) -> list[Operand[Any]]:
        scope = self._ops.scope
        leaves = nest.flatten_like(self.element_spec, element, "an element of the queue")
        return [
            scope.builder.operand(scope, leaf, spec.dtype)
            for leaf, spec in zip(leaves, self._specs, strict=True)
        ]

    def enqueue(self, element: Any) -> Operation:
        """Adds one element, as soon as there is room."""
        with self._ops.scope.builder.transaction():
            return self._ops.io.queue_enqueue(self.handle, self._components(element))

    def enqueue_many(self, elements: Any) -> Operation:
        """Adds one element for each row of the tensors."""
        with self._ops.scope.builder.transaction():
            return self._ops.io.queue_enqueue_many(self.handle, self._components(elements))

    def dequeue(self) -> Any:
        """Waits for one element. A closed, empty queue is `OUT_OF_RANGE`."""
        return nest.pack(self.element_spec, self._ops.io.queue_dequeue(self.handle))

    def dequeue_many(self, count: Operand[TInt32] | IntLike) -> Any:
        """Waits for a batch of exactly `count` elements."""
        return nest.pack(self.element_spec, self._ops.io.queue_dequeue_many(self.handle, count))

    def dequeue_up_to(self, count: Operand[TInt32] | IntLike) -> Any:
        """Like `dequeue_many`, but the last batch of a closed queue may be smaller."""
        components = self._ops.io.queue_dequeue_up_to(self.handle, count)
        if isinstance(held := self.handle.type.handle, QueueType) and held.is_sorted:
            components[0].op.node.set_attr(KEEPS_THE_REST, True)
        return nest.pack(self.element_spec, components)

    def close(self, *, cancel_pending_enqueues: bool = False) -> Operation:
        """Ends the input. What the queue holds can still be dequeued."""
        return self._ops.io.queue_close(
            self.handle, cancel_pending_enqueues=cancel_pending_enqueues
        )

    def size(self) -> Operand[TInt32]:
        return self._ops.io.queue_size(self.handle)

    def is_closed(self) -> Operand[TBool]:
        return self._ops.io.queue_is_closed(self.handle)

    def producers(self, session: Session, *producers: Producer) -> Producers:
        """A context manager that fills the queue, with one thread for each producer.

        A producer is an enqueue op, which runs again and again until it is `OUT_OF_RANGE`, or an
        iterable of elements, such as a generator or a `Dataset`. The last to end closes the queue.
        """
        return Producers(self, session, producers)

    @cached_property
    def _fed_enqueue(self) -> tuple[Operation, list[Operand[Any]]]:
        """The op through which Python values enter, and its placeholders."""
        feeds = [self._ops.placeholder(spec.dtype, spec.shape) for spec in self._specs]
        return self._ops.io.queue_enqueue(self.handle, feeds), feeds

    def __repr__(self) -> str:
        return f"<Queue {self.handle.op.name} of {self.element_spec}>"


class Producers:
    """The threads that fill a queue while a `with` block runs. Its end stops them and closes it.

    If a producer fails, the others stop. The elements that are in the queue still come out, and
    then a dequeue raises the failure in the place of `OUT_OF_RANGE`. A failure that no dequeue has
    met is raised at the end of the block.
    """

    def __init__(self, queue: Queue, session: Session, producers: Iterable[Producer]) -> None:
        self._queue = queue
        self._session = session
        self._threads = [
            threading.Thread(target=self._produce, args=[self._steps(each)], daemon=True)
            for each in producers
        ]
        if not self._threads:
            raise errors.InvalidArgumentError("wanted at least one producer, found none")
        self._resource: blocking.Queue = session.runtime.resources.resolve(
            session.run(queue.handle), blocking.Queue
        )
        self._running = len(self._threads)
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._exception: BaseException | None = None  # the first that a producer raised
        self._failure: errors.OpError | None = None  # what a dequeue raises for it

    def _steps(self, producer: Producer) -> Iterator[object]:
        """Enqueues each time that it is advanced."""
        if isinstance(producer, Operation):
            return _repeated(self._session.make_callable([producer]))
        if isinstance(producer, (Operand, str, bytes)) or not isinstance(producer, Iterable):
            raise errors.InvalidArgumentError(
                f"a producer is an enqueue op or an iterable of elements, found {producer!r:.80}"
            )
        enqueue, feeds = self._queue._fed_enqueue
        step, spec = self._session.make_callable([enqueue], feeds), self._queue.element_spec
        return (step(*nest.flatten_like(spec, each, "an element")) for each in producer)

    def _produce(self, steps: Iterator[object]) -> None:
        stop_on(self._stop)
        try:
            for _ in steps:
                if self._stop.is_set():
                    break
        except errors.OutOfRangeError:
            pass
        except BaseException as exception:
            if not (isinstance(exception, errors.CancelledError) and self._resource.is_closed):
                self._fail(exception)
        with self._lock:
            self._running -= 1
            if not self._running:
                self._resource.cancel_input()

    def _fail(self, exception: BaseException) -> None:
        with self._lock:
            if self._exception is None:
                self._exception, self._failure = exception, self._as_failure(exception)
                self._resource.cancel_input(self._failure)
        self._stop.set()

    def _as_failure(self, exception: BaseException) -> errors.OpError:
        if isinstance(exception, errors.OpError):
            return exception
        return errors.UnknownError(f"a producer of {self._resource.name} raised {exception!r}")

    def results(self, fetches: Any) -> Iterator[Any]:
        """Runs the fetches again and again, until the queue has no more to give."""
        step = self._session.make_callable(fetches)
        try:
            yield from _repeated(step)
        except errors.OutOfRangeError:
            return

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        self._resource.cancel_input()
        self._stop.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        if self._exception is None or raised is self._exception:
            return
        if raised is self._failure or (raised is None and self._resource.unseen_failure):
            raise self._exception from self._exception.__cause__


def _repeated(step: Callable[[], Any]) -> Iterator[Any]:
    while True:
        yield step()
