import numpy as np
import pytest

import graphdsl as gd
from tests.children import PATIENCE
from tests.support import add, fails, plain


def run_each(ops, *steps):
    """The result of each step in one session, or the status code in its place."""
    results = []
    with gd.Session(ops.graph) as session:
        for step in steps:
            try:
                results.append(plain(session.run(step, timeout=PATIENCE)))
            except gd.errors.OpError as error:
                results.append(error.code)
    return results


def hidden(ops, handle):
    """The same handle, of which the checker knows nothing."""
    return ops.placeholder_with_default(handle, [])


def test_fifo_queue(ops):
    queue = ops.io.fifo_queue([gd.int32], capacity=8, shapes=[[]])
    fill = ops.io.queue_enqueue_many(queue, [ops.constant([1, 2, 3], gd.int32)])
    [pair] = ops.io.queue_dequeue_many(queue, 2, [gd.int32])
    assert pair.shape.dims == (2,)
    with gd.Session(ops.graph) as session:
        session.run([fill])
        [value] = session.run([pair])
    assert (value.tolist(), value.dtype) == ([1, 2], np.int32)


def test_a_closed_queue_gives_what_it_holds_and_takes_no_more(ops):
    io = ops.io
    queue = io.fifo_queue([gd.string], shapes=[[]])
    put, close = io.queue_enqueue(queue, ["a"]), io.queue_close(queue)
    state = [io.queue_size(queue), io.queue_is_closed(queue)]
    expected = [
        (put, None),
        (put, None),
        (state, [2, False]),
        (close, None),
        (put, "CANCELLED"),
        (io.queue_enqueue_many(queue, [ops.constant([], gd.string)]), None),
        (io.queue_dequeue_many(queue, 3), "OUT_OF_RANGE"),
        (state, [2, True]),
        (io.queue_dequeue_up_to(queue, 3), [[b"a", b"a"]]),
        (io.queue_dequeue_up_to(queue, 3), "OUT_OF_RANGE"),
        (io.queue_dequeue(queue), "OUT_OF_RANGE"),
        (io.queue_dequeue_many(queue, 0), [[]]),
        (close, "CANCELLED"),
        (io.queue_close(queue, cancel_pending_enqueues=True), None),
    ]
    steps, results = zip(*expected, strict=True)
    assert run_each(ops, *steps) == list(results)


def test_a_step_enqueues_before_it_dequeues(ops):
    queue = ops.io.fifo_queue([gd.int32])
    step = [ops.io.queue_dequeue(queue), ops.io.queue_enqueue(queue, [7])]
    assert run_each(ops, step) == [[[7], None]]


def test_a_padding_queue_pads_numbers_and_strings(ops):
    queue = ops.io.padding_fifo_queue([gd.int32, gd.string], shapes=[[None, 1], [None]])
    first = ops.io.queue_enqueue(queue, [[[1]], ["a", "bc"]])
    second = ops.io.queue_enqueue(queue, [[[2], [3]], ops.constant([], gd.string)])
    numbers, words = ops.io.queue_dequeue_many(queue, 2)
    assert numbers.shape.dims == (2, None, 1)
    none = ops.shape(ops.io.queue_dequeue_many(queue, 0)[0])
    assert run_each(ops, first, second, [numbers, words])[2] == [
        [[[1], [0]], [[2], [3]]],
        [[b"a", b"bc"], [b"", b""]],
    ]
    assert run_each(ops, none) == [[0, 0, 1]]


def test_a_priority_queue_settles_ties_as_tensorflow_does(ops):
    queue = ops.io.priority_queue([gd.int32], [[]])
    fill = ops.io.queue_enqueue_many(queue, [np.array([1, 0, 1, 0, 1, 0, -5]), list(range(7))])
    assert run_each(ops, fill, ops.io.queue_dequeue_many(queue, 7))[1] == [
        [-5, 0, 0, 0, 1, 1, 1],
        [6, 1, 5, 3, 2, 0, 4],
    ]


def test_a_priority_queue_says_that_it_drops_a_short_batch_as_tensorflow_does(ops):
    queue = ops.io.priority_queue([gd.int32], [[]])
    with gd.Session(ops.graph) as session:
        session.run([ops.io.queue_enqueue(queue, [np.int64(1), 1]), ops.io.queue_close(queue)])
        with fails("OUT_OF_RANGE", "last 1 elements are dropped"):
            session.run(ops.io.queue_dequeue_up_to(queue, 2))


def test_a_seeded_shuffle_queue_gives_the_order_of_tensorflow(ops):
    queue = ops.io.random_shuffle_queue([gd.int32], shapes=[[]], seed=1, seed2=2)
    fill = ops.io.queue_enqueue_many(queue, [list(range(10))])
    assert run_each(ops, fill, ops.io.queue_dequeue_many(queue, 10))[1] == [
        [9, 8, 6, 3, 5, 1, 4, 7, 2, 0]
    ]


def test_an_unseeded_shuffle_queue_differs_between_sessions(ops):
    queue = ops.io.random_shuffle_queue([gd.int32], shapes=[[]])
    steps = ops.io.queue_enqueue_many(queue, [range(600)]), ops.io.queue_dequeue_many(queue, 600)
    [first], [second] = run_each(ops, *steps)[1], run_each(ops, *steps)[1]
    assert first != second
    assert sorted(first) == list(range(600))


def test_elements_without_entries(ops):
    queue = ops.io.fifo_queue([gd.string], shapes=[[0]])
    fill = ops.io.queue_enqueue_many(queue, [ops.constant([[], []], gd.string)])
    assert run_each(ops, fill, ops.io.queue_dequeue_many(queue, 2))[1] == [[[], []]]


def test_the_older_ops_reach_a_queue_by_its_name(ops):
    new = ops.io.fifo_queue([gd.int32], shared_name="q")
    old = add(ops, "FIFOQueue", component_types=[gd.int32], shared_name="q").output
    fake = add(ops, "FakeQueue", new).output
    steps = add(ops, "QueueEnqueue", old, [4]), fake, add(ops, "QueueDequeue", fake).output
    assert run_each(ops, *steps) == [None, [b"localhost", b"q"], 4]


@pytest.mark.parametrize(
    ("second", "is_accepted"),
    [
        ({}, True),
        ({"seed": 0}, True),
        ({"capacity": -7}, True),
        ({"seed": 2}, False),
        ({"capacity": 3}, False),
        ({"shapes": [[2]]}, False),
        ({"shapes": []}, False),
        ({"min_after_dequeue": 1}, False),
        ({"component_types": [gd.int64]}, False),
    ],
)
def test_nodes_that_share_a_queue_must_agree(ops, second, is_accepted):
    first = {"component_types": [gd.int32], "shapes": [[]], "seed": 1, "shared_name": "q"}
    sizes = [ops.io.queue_size(ops.io.random_shuffle_queue(**a)) for a in (first, first | second)]
    assert run_each(ops, *sizes) == [0, 0 if is_accepted else "INVALID_ARGUMENT"]


def floats(beside, *shape):
    return gd.Ops(beside.graph).constant(np.ones(shape))


MISUSES = [
    (lambda io, q: io.queue_enqueue(q, [floats(q, 2)]), "GD701", r"holds \(int32\)"),
    (lambda io, q: io.queue_enqueue(q, [[1, 2], 3]), "GD701", r"holds \(int32\)"),
    (lambda io, q: io.queue_enqueue_many(q, [floats(q, 1, 2)]), "GD701", r"holds \(int32\)"),
    (lambda io, q: io.queue_dequeue(q, [gd.int64]), "GD701", r"holds \(int32\)"),
    (lambda io, q: io.queue_dequeue_many(q, 1, [gd.int64]), "GD701", r"holds \(int32\)"),
    (lambda io, q: io.queue_enqueue(q, [[1, 2, 3]]), "GD702", r"has shape \[3\].*holds \[2\]"),
    (lambda io, q: io.queue_enqueue_many(q, [[1, 2]]), "GD702", r"has shape \[\].*holds \[2\]"),
]


@pytest.mark.parametrize(("misuse", "code", "message"), MISUSES)
def test_a_misuse_raises_when_it_is_built_or_else_when_it_runs(ops, misuse, code, message):
    queue = ops.io.fifo_queue([gd.int32], shapes=[[2]])
    with fails("INVALID_ARGUMENT", code):
        misuse(ops.io, queue)
    with gd.Session(ops.graph) as session:
        with fails("INVALID_ARGUMENT", message):
            session.run(misuse(ops.io, hidden(ops, queue)), timeout=PATIENCE)
        assert session.run(ops.io.queue_size(queue)) == 0


def test_a_batch_needs_shapes(ops):
    queue = ops.io.fifo_queue([gd.int32])
    with fails("INVALID_ARGUMENT", "GD703"):
        ops.io.queue_dequeue_up_to(queue, 2)
    batch = ops.io.queue_dequeue_many(hidden(ops, queue), 2, [gd.int32])
    assert run_each(ops, batch) == ["INVALID_ARGUMENT"]


def test_fed_counts_and_rows_are_checked(ops):
    queue, fed = ops.io.fifo_queue([gd.int32] * 2, shapes=[[], []]), ops.placeholder(gd.int32)
    with gd.Session(ops.graph) as session:
        with fails("INVALID_ARGUMENT", "negative"):
            session.run(ops.io.queue_dequeue_many(queue, fed), {fed: -1})
        for rows in (5, [5]):
            with fails("INVALID_ARGUMENT", "equally many rows"):
                session.run(ops.io.queue_enqueue_many(queue, [[1, 2], fed]), {fed: rows})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda io: io.fifo_queue([gd.int32], shapes=[[], []]), "1 component_types, but 2 shapes"),
        (lambda io: io.fifo_queue([gd.int32], shapes=[[None]]), "padding queue"),
        (lambda io: io.fifo_queue([gd.int32], capacity=2**31), "at most"),
        (lambda io: io.padding_fifo_queue([gd.int32]), "0 shapes"),
        (lambda io: io.padding_fifo_queue([gd.int32], shapes=[None]), "rank"),
        (lambda io: io.random_shuffle_queue([gd.int32], capacity=2, min_after_dequeue=2), "below"),
        (lambda io: io.queue_size(io.identity_reader()), "must be a queue"),
        (lambda io: io.queue_dequeue_many(io.fifo_queue([gd.bool], shapes=[[]]), -1), "negative"),
    ],
)
def test_mistakes_that_one_node_shows(ops, make, message):
    with fails("INVALID_ARGUMENT", message):
        make(ops.io)
