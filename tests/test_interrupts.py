"""Ctrl-C, a timeout and closing the session each end whatever a step is stuck in."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

import graphdsl as gd
from graphdsl.executor.scheduling import deadlines
from tests.children import PATIENCE, needs_linux, started
from tests.graphs import call_tree
from tests.support import comes_true, ends, fails


def barren(ops):
    return ops.data.range(3).repeat().filter(lambda x: x < 0)


def behind_a_thread(ops):
    return ops.data.range(1).concatenate(barren(ops)).prefetch().skip(1)


def first(dataset):
    return dataset.take(1).get_single_element()


def spin(ops, start):
    return ops.while_loop(lambda x: x >= 0, lambda x: [x], [start])[0]


def read_without_work(ops):
    return ops.io.reader_read(ops.io.identity_reader(), ops.io.fifo_queue([gd.string])).key


DATASETS = {
    "filter": barren,
    "skip": lambda ops: ops.data.counter().skip(2**62),
    "prefetch": behind_a_thread,
    "shuffle": lambda ops: barren(ops).shuffle(10),
    "batch": lambda ops: barren(ops).batch(10),
    "flat_map": lambda ops: ops.data.counter().flat_map(lambda x: ops.data.range(0)),
    "unique": lambda ops: ops.data.range(1).repeat().unique().skip(1),
    "ignore_errors": lambda ops: ops.data.range(1).repeat().map(lambda x: 1 // x).ignore_errors(),
    "empty-epochs": lambda ops: ops.data.range(1).filter(lambda x: x < 0).repeat(2**62),
    "map": lambda ops: ops.data.range(9).map(lambda x: spin(ops, x)).ignore_errors(),
}
STEPS = {
    "dequeue": lambda ops: ops.io.queue(gd.int32).dequeue(),
    "enqueue": lambda ops: ops.io.queue(gd.int32, capacity=1).enqueue_many([1, 2]),
    "reader": read_without_work,
    "while": lambda ops: spin(ops, 0),
    "calls": lambda ops: call_tree(ops.graph, depth=60),
    "reduce": lambda ops: ops.data.counter().reduce(0, lambda total, x: total),
    **{name: lambda ops, make=make: first(make(ops)) for name, make in DATASETS.items()},
}


@pytest.fixture(autouse=True)
def eager_threads(monkeypatch):
    monkeypatch.setenv("GRAPHDSL_TUNING", "always_threads=1")  # which a child inherits


def calls_that_never_return():
    for name, make in STEPS.items():
        ops = gd.Ops()
        fetch = make(ops)
        yield name, gd.Session(ops.graph).make_callable(fetch)
    for name, make in DATASETS.items():
        yield f"iter-{name}", iter(make(gd.Ops())).__next__


def wait_for_each_ctrl_c():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    for name, call in calls_that_never_return():
        try:  # pytest.raises would keep the traceback, and with it a prefetch and its thread
            print(name, flush=True)
            call()
        except KeyboardInterrupt:
            print("interrupted", flush=True)
        input()  # the next call's work must not count for this one


def seconds_worked(child):
    """Processor time, which a busy machine does not add to."""
    return sum(map(int, status(child)[11:13])) / os.sysconf("SC_CLK_TCK")


def status(child):
    return Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()


def gets_stuck(child):
    """Whether it comes to sleep, or to spin."""
    start = seconds_worked(child)
    return comes_true(lambda: status(child)[0] == "S" or seconds_worked(child) > start + 0.02)


@needs_linux
def test_ctrl_c_ends_each_within_a_second_of_work():
    seen = []
    with started(wait_for_each_ctrl_c) as child:
        for name in child.stdout:
            assert gets_stuck(child), name
            child.send_signal(signal.SIGINT)
            sent = seconds_worked(child)
            assert child.stdout.readline() == "interrupted\n", name
            assert seconds_worked(child) - sent < 1, name
            print(file=child.stdin, flush=True)
            seen.append(name)
        assert child.wait() == 0
    assert len(seen) == len(STEPS) + len(DATASETS)


@pytest.mark.parametrize("name", STEPS)
def test_a_timeout_ends_it_and_leaves_the_session_usable(ops, name):
    fetch, one = STEPS[name](ops), ops.constant(1)
    with gd.Session(ops.graph) as session:
        with fails("DEADLINE_EXCEEDED"):
            session.run(fetch, timeout=0.01)
        assert session.run(one) == 1


@pytest.mark.parametrize("name", STEPS)
def test_closing_the_session_ends_it(ops, name):
    fetch, session = STEPS[name](ops), gd.Session(ops.graph)
    session.make_callable(fetch)
    step = deadlines.this_thread.step
    threading.Thread(target=lambda: comes_true(lambda: step.session) and session.close()).start()
    with fails("CANCELLED"):
        session.run(fetch, timeout=PATIENCE)


def test_closing_ends_a_prefetch_that_a_traceback_still_holds(ops):
    fetch, before = STEPS["prefetch"](ops), set(threading.enumerate())
    with gd.Session(ops.graph) as session:
        session.make_callable(fetch)
        with fails("DEADLINE_EXCEEDED") as held:
            session.run(fetch, timeout=0.1)
        threads = set(threading.enumerate()) - before
    assert held.tb and all(map(ends, threads))


def test_ctrl_c_while_a_prefetch_starts_its_thread_leaves_none_behind(ops, monkeypatch):
    threads, start = [], threading.Thread.start

    def start_and_be_interrupted(thread):
        threads.append(thread)
        start(thread)
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt

    assert all(ends(each) for each in threading.enumerate() if each.name == "graphdsl")
    monkeypatch.setattr(threading.Thread, "start", start_and_be_interrupted)
    fetch = STEPS["prefetch"](ops)
    with gd.Session(ops.graph) as session:
        with suppress(KeyboardInterrupt):
            session.run(fetch, timeout=PATIENCE)
        assert threads
        assert all(map(ends, threads))


def test_a_timeout_ends_a_loop_after_any_round(ops, monkeypatch):
    queue = ops.io.queue(gd.int32)

    def marked_round(x):
        return [ops.with_control_dependencies([queue.enqueue(x)]).identity(x) + 1]

    loop = ops.while_loop(lambda x: x < 100, marked_round, [0])
    with gd.Session(ops.graph) as session:
        marks = session.compute(queue.handle.name, {})._held
        clock = SimpleNamespace(monotonic=lambda: len(marks), sleep=time.sleep)
        monkeypatch.setattr(deadlines, "time", clock)  # each round takes a second
        with fails("DEADLINE_EXCEEDED"):
            session.run(loop, timeout=2.5)
        assert len(marks) == 3


def test_a_timeout_ends_the_wait_for_another_steps_initialisers(ops):
    queue, one = ops.io.queue(gd.int32), ops.constant(1)
    ops.with_init_scope().io.queue_dequeue(queue.handle)
    with ThreadPoolExecutor(1) as pool, gd.Session(ops.graph) as session:
        resource = session.compute(queue.handle.name, {})
        blocked = pool.submit(session.run, one)
        assert comes_true(lambda: resource._dequeues)
        with fails("DEADLINE_EXCEEDED", "initialisers"):
            session.run(one, timeout=0.01)
    assert blocked.exception().code == "CANCELLED"


def test_leaving_the_block_ends_a_producer_that_finds_no_element(ops):
    queue, before = ops.io.queue(gd.int64), set(threading.enumerate())
    with gd.Session(ops.graph) as session:
        with queue.producers(session, barren(ops)):
            assert set(threading.enumerate()) - before
        left = set(threading.enumerate()) - before
        assert all(thread.name == "graphdsl" and ends(thread) for thread in left)  # the pool's


def test_dequeues_that_time_out_at_any_moment_lose_no_element(ops):
    queue, found, timeouts = ops.io.queue(gd.int32, capacity=2), [], 0
    take = queue.dequeue_many(3)

    def trickle():
        assert comes_true(lambda: timeouts)
        for number in range(300):
            time.sleep(0.0002 * (number % 3))
            yield number

    with gd.Session(ops.graph) as session, queue.producers(session, trickle()):
        while len(found) < 300:
            try:
                found += session.run(take, timeout=0.0001).tolist()
            except gd.errors.DeadlineExceededError:
                timeouts += 1
    assert (found, timeouts > 0) == (list(range(300)), True)


@pytest.mark.parametrize("timeout", ["1", float("nan")])
def test_a_timeout_is_a_number(ops, timeout):
    with fails("INVALID_ARGUMENT", "number of seconds"):
        gd.Session(ops.graph).run(ops.constant(1), timeout=timeout)
