import itertools
import threading

import pytest

import graphdsl as gd
from tests.children import PATIENCE
from tests.support import fails, plain


@pytest.fixture
def session(ops):
    before = set(threading.enumerate())
    with gd.Session(ops.graph) as session:
        yield session
        assert set(threading.enumerate()) <= before


def failing(count, exception):
    yield from range(count)
    raise exception


def test_elements_nest_and_unknown_sizes_are_padded(ops, session):
    queue = ops.io.queue({"words": gd.TensorSpec(gd.string, [None]), "at": (gd.int64, gd.float64)})
    session.run(queue.enqueue({"words": ["a", "b"], "at": (1, 2)}))
    session.run(queue.enqueue_many({"words": [["c"], ["d"]], "at": ([3, 5], [4, 6])}))
    assert plain(session.run(queue.dequeue_many(2))) == {
        "words": [[b"a", b"b"], [b"c", b""]],
        "at": ([1, 3], [2.0, 4.0]),
    }
    assert plain(session.run(queue.dequeue())) == {"words": [b"d"], "at": (5, 6.0)}


def test_a_sorted_queue_gives_its_last_batch(ops, session):
    queue = ops.io.sorted_queue({"name": gd.string})
    session.run([queue.enqueue_many(([2, 1], {"name": ["b", "a"]})), queue.close()])
    assert plain(session.run(queue.dequeue_up_to(3))) == ([1, 2], {"name": [b"a", b"b"]})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda ops, queue: queue.enqueue({"y": 1}), "structure"),
        (lambda ops, queue: queue.enqueue({"x": 1.5}), "wanted int32"),
        (lambda ops, queue: queue.enqueue({"x": [1]}), "GD702"),
        (lambda ops, queue: ops.io.queue({"x": 3}), "wanted a TensorSpec"),
        (lambda ops, queue: ops.io.queue(gd.int32, 0), "capacity 0"),
        (lambda ops, queue: ops.io.reader("a.txt", queue), "wanted a reader"),
    ],
)
def test_a_mistake_names_its_line_and_adds_nothing(ops, mistake, message):
    queue = ops.io.queue({"x": gd.int32})
    with fails("INVALID_ARGUMENT", f"test_queues.py.*{message}"):
        mistake(ops, queue)
    assert len(ops.graph.nodes) == 1


def test_the_last_producer_to_end_closes_the_queue(ops, session):
    source, queue = (
        ops.io.queue(gd.int32, 2),
        ops.io.shuffle_queue(gd.int32, 4, min_after_dequeue=2),
    )
    move = queue.enqueue(source.dequeue())
    with (
        source.producers(session, range(20), range(20, 40)),
        queue.producers(session, move, move, [40]) as producers,
    ):
        batches = list(producers.results(queue.dequeue_up_to(8)))
    assert [len(batch) for batch in batches] == [8] * 5 + [1]
    assert sorted(itertools.chain(*batches)) == list(range(41))


def test_a_failure_reaches_the_consumer_through_two_queues_after_the_elements(ops, session):
    source, queue, found = ops.io.queue(gd.int32), ops.io.queue(gd.int32), []
    with (
        pytest.raises(KeyError, match="broken"),
        source.producers(session, failing(3, KeyError("broken"))),
        queue.producers(session, queue.enqueue(source.dequeue())) as producers,
    ):
        found.extend(producers.results(queue.dequeue()))
    assert found == [0, 1, 2]


def test_a_failure_that_the_consumer_handles_is_not_raised_again(ops, session):
    queue = ops.io.queue(gd.int32)
    with queue.producers(session, ["text"]), fails("INVALID_ARGUMENT", "wanted int32"):
        session.run(queue.dequeue(), timeout=PATIENCE)


def test_a_failure_that_no_dequeue_meets_is_raised_at_the_end(ops, session):
    queue = ops.io.queue(gd.int32)
    is_closed = session.make_callable(queue.is_closed())
    with (
        pytest.raises(ZeroDivisionError),
        queue.producers(session, failing(1, ZeroDivisionError())),
    ):
        while not is_closed():
            pass


def test_leaving_early_stops_producers_wherever_they_wait(ops, session):
    source, queue = ops.io.queue(gd.int32), ops.io.queue(gd.int32, 1)
    with queue.producers(session, itertools.count(), queue.enqueue(source.dequeue())):
        assert session.run(queue.dequeue_many(3)).tolist() == [0, 1, 2]
    assert session.run([queue.is_closed(), source.is_closed()]) == [True, False]


@pytest.mark.parametrize("producers", [(), (3,), ("text",)])
def test_what_is_no_producer(ops, session, producers):
    with fails("INVALID_ARGUMENT", "producer"):
        ops.io.queue(gd.int32).producers(session, *producers)
