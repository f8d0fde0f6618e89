import _thread
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import graphdsl as gd
from tests.children import PATIENCE
from tests.support import fails

KINDS = {
    "fifo": lambda io, **attrs: io.fifo_queue([gd.int64], shapes=[[]], **attrs),
    "padding": lambda io, **attrs: io.padding_fifo_queue([gd.int64, gd.int64], **PADDED, **attrs),
    "priority": lambda io, **attrs: io.priority_queue([gd.int64], [[]], **attrs),
    "shuffle": lambda io, **attrs: io.random_shuffle_queue(
        [gd.int64], shapes=[[]], min_after_dequeue=20, **attrs
    ),
}
PADDED = {"shapes": [[], [None]]}


@pytest.fixture
def session(ops):
    with gd.Session(ops.graph) as session:
        yield session


@pytest.fixture
def pool(session):
    with ThreadPoolExecutor(16) as pool:
        yield pool
        session.close()  # so that a failed test leaves no thread waiting


@pytest.fixture
def queue(ops):
    return ops.with_name("line").io.queue(gd.int32, capacity=2)


@pytest.fixture
def blocked(session, pool, queue):
    """Starts a step in another thread, and returns once that waits at the queue."""
    resource = session.run(queue.handle)

    def start(fetches):
        before = len(resource._enqueues) + len(resource._dequeues)
        future = pool.submit(session.run, fetches)
        while len(resource._enqueues) + len(resource._dequeues) == before:
            assert not future.done()
            time.sleep(0.001)
        return future

    return start


def test_dequeues_are_served_in_the_order_they_came(session, queue, blocked):
    waiting = [blocked(queue.dequeue_many(count)) for count in (3, 1, 2)]
    session.run(queue.enqueue_many(range(6)))
    assert [each.result(PATIENCE).tolist() for each in waiting] == [[0, 1, 2], [3], [4, 5]]


def test_enqueues_and_a_close_are_served_in_the_order_they_came(session, queue, blocked):
    waiting = [blocked(each) for each in (queue.enqueue_many(range(4)), queue.enqueue(4))]
    waiting.append(blocked(queue.close()))
    late = blocked(queue.enqueue(5))
    assert not session.run(queue.is_closed())
    assert session.run(queue.dequeue_up_to(9)).tolist() == [0, 1, 2, 3, 4]
    assert [each.result(PATIENCE) for each in waiting] == [None] * 3
    assert late.exception(PATIENCE).code == "CANCELLED"


def test_a_close_may_cancel_the_enqueues(session, queue, blocked):
    waiting = blocked(queue.enqueue_many(range(4)))
    session.run(queue.close(cancel_pending_enqueues=True))
    assert waiting.exception(PATIENCE).code == "CANCELLED"
    assert session.run(queue.dequeue_up_to(9)).tolist() == [0, 1]


def test_a_batch_that_a_close_cuts_short_leaves_its_elements_to_the_next(session, queue, blocked):
    whole, rest = blocked(queue.dequeue_many(5)), blocked(queue.dequeue_up_to(5))
    session.run(queue.enqueue_many(range(3)))
    session.run(queue.close())
    assert whole.exception(PATIENCE).code == "OUT_OF_RANGE"
    assert rest.result(PATIENCE).tolist() == [0, 1, 2]


def test_closing_the_session_wakes_both_sides(ops, session, queue, blocked, pool):
    full = ops.io.fifo_queue([gd.int32], capacity=0)
    waiting = [pool.submit(session.run, ops.io.queue_enqueue(full, [1])), blocked(queue.dequeue())]
    session.close()
    assert [each.exception(PATIENCE).code for each in waiting] == ["CANCELLED"] * 2


def test_a_time_out_names_the_queue_and_its_fillers_and_loses_nothing(ops, session, queue):
    session.run(ops.with_name("fill").io.queue_enqueue_many(queue.handle, [[1, 2]]))
    ops.io.queue(gd.int32).enqueue(1)
    with fails("DEADLINE_EXCEEDED", "3 elements: the queue line holds 2 of at most 2; .*run fill$"):
        session.run(queue.dequeue_many(3), timeout=0.01)
    assert session.run(queue.dequeue_many(2)).tolist() == [1, 2]


def test_other_time_outs(ops, session, queue):
    with fails("DEADLINE_EXCEEDED", "no op of the graph fills it"):
        session.run(ops.io.queue_dequeue(queue.handle, timeout_ms=5))
    with fails("DEADLINE_EXCEEDED", "room, after adding 2 of 3 elements"):
        session.run(queue.enqueue_many([1, 2, 3]), timeout=0.01)
    assert session.run(queue.dequeue()) == 1
    assert session.run(queue.size()) == 1  # the third did not follow


def test_a_shuffle_queue_keeps_elements_back_until_it_is_closed(ops, session):
    queue = ops.io.shuffle_queue(gd.int32, min_after_dequeue=2)
    session.run(queue.enqueue_many([1, 2, 3]))
    with fails("DEADLINE_EXCEEDED", "beyond its min_after_dequeue of 2"):
        session.run(queue.dequeue_many(2), timeout=0.01)
    session.run(queue.close())
    assert sorted(session.run(queue.dequeue_many(3))) == [1, 2, 3]


@pytest.fixture
def ctrl_c_heard():
    """A background job starts with Ctrl-C ignored, and would wait for it without end."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_ctrl_c_stops_a_dequeue_and_loses_nothing(session, queue, ctrl_c_heard):
    session.run(queue.enqueue(1))
    resource, step = session.run(queue.handle), session.make_callable(queue.dequeue_many(2))

    def interrupt():
        while not resource._dequeues:
            time.sleep(0.001)
        _thread.interrupt_main()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        step()
    assert session.run(queue.dequeue(), timeout=PATIENCE) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_eight_threads_on_each_side_lose_and_double_nothing(ops, session, pool, kind):
    queue, numbers = KINDS[kind](ops.io, capacity=200), ops.placeholder(gd.int64, [None])
    second = {"padding": [ops.expand_dims(numbers, 1)], "priority": [numbers]}.get(kind, [])
    rows = [numbers, *second]
    put_many = session.make_callable([ops.io.queue_enqueue_many(queue, rows)], [numbers])
    put_one = session.make_callable([ops.io.queue_enqueue(queue, [r[0] for r in rows])], [numbers])
    take_one = session.make_callable(ops.io.queue_dequeue(queue))
    take_many = session.make_callable(ops.io.queue_dequeue_many(queue, 37))

    def produce(share):
        for part in np.split(share, 250):
            put_one(part[:1])
            put_many(part[1:])

    def consume():
        taken = []
        with suppress(gd.errors.OutOfRangeError):
            while True:
                taken.append(take_one()[0])
                with suppress(gd.errors.OutOfRangeError):
                    taken += take_many()[0].tolist()
        return taken

    consumers = [pool.submit(consume) for _ in range(8)]
    list(pool.map(produce, np.split(np.arange(100_000), 8), timeout=PATIENCE))
    session.run(ops.io.queue_close(queue))
    found = [number for each in consumers for number in each.result(PATIENCE)]
    np.testing.assert_array_equal(np.sort(found), np.arange(100_000))
