"""An iterator's position is exact whatever interrupts it, and whoever shares it."""

import json
import signal
import sys
import threading
from contextlib import contextmanager
from itertools import count

import pytest

import graphdsl as gd
from graphdsl.executor.pipeline import progress
from tests.support import fails, outcomes

INT = gd.TensorSpec(gd.int64)
SMALL_BLOCKS = gd.Tuning(block_size=4, threads=False)
PIPELINES = {
    "shuffle": lambda ops: ops.data.range(9).shuffle(4, seed=1).repeat(2).batch(2),
    "errors": lambda ops: ops.data.range(9).map(lambda n: 6 // (n % 4)),
    "interleave": lambda ops: ops.data.range(4).interleave(ops.data.range, cycle_length=2),
    "python": lambda ops: ops.data.range(9).map_python(abs, INT).shuffle(3, seed=1).batch(2),
    "generator": lambda ops: ops.data.from_generator(lambda: range(7), INT).batch(2),
    "cache": lambda ops: ops.data.range(6).shuffle(6, seed=2).cache().repeat(2),
    "draws": lambda ops: ops.data.range(9).filter(lambda _: ops.random.uniform([], seed=1) < 0.6),
}


@contextmanager
def at_bytecode(number, act):
    """Calls `act` before that bytecode of graphdsl's, if the block has so many."""
    steps = count()

    def trace(frame, event, _):
        if not frame.f_globals.get("__name__", "").startswith("graphdsl"):
            return None
        frame.f_trace_opcodes = True
        if event == "opcode" and next(steps) == number:
            act()
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield steps
    finally:
        sys.settrace(before)


def interrupt():
    raise KeyboardInterrupt


def drain(iterator, seen):
    while True:
        try:
            for element in iterator:
                seen.append(element[0].tolist())
        except gd.errors.OpError as error:
            seen.append(error.code)
        else:
            return seen


def moments(start, most):
    with at_bytecode(-1, None) as steps:
        drain(start(), [])
    total = next(steps)
    return range(total - 1, 0, -max(1, total // most))


def starter(name):
    dataset = PIPELINES[name](gd.Ops())
    return lambda: gd.iterate(dataset.graph, dataset.handle, tuning=SMALL_BLOCKS)


def rest_after(start, state):
    resumed = start()
    resumed.set_state(json.loads(json.dumps(state)))
    return drain(resumed, [])


def check_interrupts(name, most):
    start = starter(name)
    whole, first, hits = drain(start(), []), start(), 0
    for moment in moments(lambda: first, most):
        iterator, seen = start(), []
        try:
            with at_bytecode(moment, interrupt):
                # A generator keeps what an interrupt inside `except` leaves in `sys.exc_info`.
                next(drain(each, seen) for each in [iterator])
        except KeyboardInterrupt:
            hits += 1
        assert seen + rest_after(start, iterator.get_state()) == whole, moment
        assert drain(iterator, seen) == whole, moment
    assert hits > most // 2


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("most", [12, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", PIPELINES)
def test_an_interrupt_at_any_bytecode_loses_and_doubles_nothing(name, most):
    check_interrupts(name, most)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_state_may_be_taken_in_the_middle_of_a_read(name):
    start = starter(name)
    whole, first = drain(start(), []), start()
    for moment in moments(lambda: first, 8)[1:]:
        iterator, seen, taken = start(), [], []

        def take(iterator=iterator, seen=seen, taken=taken):
            taken.extend([list(seen), iterator.get_state()])

        with at_bytecode(moment, take):
            assert drain(iterator, seen) == whole
        assert taken[0] + rest_after(start, taken[1]) == whole, moment


def test_a_signal_handler_may_take_a_state_but_not_an_element(ops):
    def signalling(n):
        if n == 5 and not taken:
            signal.raise_signal(signal.SIGINT)
        return n

    def handler(*_):
        taken.append(batches.get_state())
        with fails("FAILED_PRECONDITION", "middle of a read"):
            next(batches)

    dataset, taken = ops.data.range(9).map_python(signalling, INT).batch(3), []
    batches, before = iter(dataset), signal.signal(signal.SIGINT, handler)
    try:
        assert len(list(batches)) == 3
    finally:
        signal.signal(signal.SIGINT, before)
    resumed = iter(dataset)
    resumed.set_state(taken[0])
    assert list(outcomes(resumed)) == [[3, 4, 5], [6, 7, 8]]


def interrupted_once(ops, at, **options):
    armed = [True]

    def decode(n):
        if n == at and armed and armed.pop():
            raise KeyboardInterrupt
        return n

    return ops.data.range(40).map_python(decode, INT, **options)


def read_through_an_interrupt(step):
    seen = []
    with pytest.raises(KeyboardInterrupt):
        step(seen)
    step(seen)
    return seen


@pytest.mark.parametrize("threads", [None, 3])
def test_ctrl_c_in_a_callback(ops, threads):
    batches = iter(interrupted_once(ops, 21, num_parallel_calls=threads).batch(4).prefetch())
    seen = read_through_an_interrupt(lambda seen: [seen.extend(each) for each in batches])
    assert seen == list(range(40))


def test_ctrl_c_in_a_step_that_reads_an_iterator(ops):
    iterator = ops.data.iterator(output_types=[gd.int64], output_shapes=[[4]])
    batches = interrupted_once(ops, 21).batch(4, drop_remainder=True)
    session, fetch = gd.Session(ops.graph), ops.data.iterator_get_next(iterator)
    session.run(ops.data.make_iterator(batches.handle, iterator))

    def step(seen):
        while len(seen) < 40:
            seen.extend(session.run(fetch)[0])

    assert read_through_an_interrupt(step) == list(range(40))


def test_a_costly_mark_serves_for_later_blocks(ops, monkeypatch):
    monkeypatch.setattr(progress, "_COSTLY_MARK", -1)
    monkeypatch.setattr(progress, "_MARK_LIFE", 1e12)
    shuffled = interrupted_once(ops, 30).shuffle(5, seed=1)
    iterator = iter(shuffled)
    seen = read_through_an_interrupt(lambda seen: [seen.append(each) for each in iterator])
    shuffled.set_epoch(0)
    assert seen == list(shuffled)
    iterator = iter(shuffled)
    head = [next(iterator) for _ in range(9)]
    assert iterator._progress.is_old
    state = iterator.get_state()
    assert state["stages"][0]["skip"] == 0
    resumed = iter(shuffled)
    resumed.set_state(state)
    assert sorted(head + list(resumed)) == list(range(40))


def test_threads_share_an_iterator(ops):
    rows = iter(ops.data.range(20_000).map(lambda n: {"n": n + 0}).batch(2))
    seen, interval = [], sys.getswitchinterval()

    def consume():
        for row in rows:
            seen.extend(row["n"].tolist())

    threads = [threading.Thread(target=consume) for _ in range(4)]
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert sorted(seen) == list(range(20_000))
