import threading
import tracemalloc
from itertools import islice

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.blocks.block_sizing import JobSize
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.map_runner import MapRunner
from graphdsl.executor.plan.functions import Closure
from tests.children import PATIENCE
from tests.support import fails, outcomes, traced

NUMBER = gd.TensorSpec(gd.int64)


def runner_of(ops, count, body, **tuning):
    source = ops.data.range_dataset(0, count, 1)
    captured, function = traced(ops, source, body)
    session = gd.Session(ops.graph, tuning=gd.Tuning(**tuning))
    stage, *others = session.runtime.plan([each.name for each in (source, *captured)]).run()
    return MapRunner(Feed(stage), Closure(session.runtime.routine(function.name), others))


def reads(runner, limit=4096):
    """The results of each read, until the end."""
    while (results := runner.read(limit)[1]).count:
        yield [each.tolist() for each in results.columns[0]]


def test_each_block_comes_with_its_results(ops):
    block, results = runner_of(ops, 5, lambda x: x * x).read(3)
    assert (list(block), list(results)) == ([(0,), (1,), (2,)], [(0,), (1,), (4,)])


def test_blocks_grow_from_a_short_first_one(ops):
    sizes = [len(each) for each in reads(runner_of(ops, 3000, lambda x: x + 1))]
    assert sizes == sorted(sizes)
    assert (sum(sizes), len(sizes)) == (3000, 3)


def test_large_results_keep_blocks_short(ops):
    runner = runner_of(ops, 100, lambda x: x + np.arange(100), block_bytes=4 * 800)
    assert max(len(each) for each in list(reads(runner))[1:]) == 4


def test_an_error_comes_in_its_element_s_place(ops):
    runner = runner_of(ops, 6, lambda x: 12 // (3 - x))
    assert next(reads(runner)) == [4, 6, 12]
    with fails("INVALID_ARGUMENT"):
        runner.read(4096)
    assert list(reads(runner)) == [[-12, -6]]


def test_a_function_with_effects_never_runs_ahead(ops):
    queue = ops.io.queue(gd.int64)
    runner = runner_of(ops, 3, lambda x: x + ops.cast(queue.size(), gd.int64))
    assert [len(each) for each in reads(runner)] == [1, 1, 1]


def test_a_lone_batch_of_variants_stays_packed(ops):
    def rows(x):
        return ops.ragged.ragged_tensor_to_variant([[0, 1, 3]], x + np.arange(3), True)

    assert runner_of(ops, 1, rows).read(1)[1].columns[0].is_packed


def read_by_size(ops, size):
    return ops.io.read_file(ops.strings.as_string(size))


GROWING = {
    "read_file": read_by_size,
    "range": lambda ops, size: ops.range(size // 4),
    "fill": lambda ops, size: ops.fill([size], np.uint8(1)) + 1,
    "draw": lambda ops, size: ops.random.uniform([size // 4]),
}


@pytest.mark.parametrize("name", GROWING)
def test_large_elements_after_small_ones_stay_in_bounded_memory(ops, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = [8] * 200 + [1 << 18] * 600
    for size in set(sizes):
        (tmp_path / str(size)).write_bytes(bytes(size))
    made = ops.data.from_tensor_slices(sizes).map(lambda size: GROWING[name](ops, size))
    dataset = made.shuffle(20).with_options(gd.Tuning(block_bytes=1 << 18, cores=2))
    tracemalloc.start()
    try:
        assert sum(1 for _ in dataset) == len(sizes)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50 << 20  # all the large ones take three times that


@pytest.mark.parametrize("source", ["range", "generator"])
def test_parallel_calls_meet_whatever_their_size_and_failures(ops, source):
    meeting, calls = threading.Barrier(16, timeout=PATIENCE), []

    def large(x):
        calls.append(x)
        meeting.wait()
        return np.full(1 << 20, 1 // int(x % 16 != 3), np.uint8)

    numbers = ops.data.range(48)
    if source == "generator":
        numbers = ops.data.from_generator(lambda: iter(range(48)), NUMBER)
    dataset = numbers.map_python(large, gd.TensorSpec(gd.uint8, [None]), num_parallel_calls=16)
    assert sum(1 for _ in dataset.ignore_errors()) == 45
    assert sorted(calls) == list(range(48))  # a failure makes no other call run again


def test_a_prefetch_runs_ahead_of_a_source_with_effects_on_one_thread(ops):
    threads, is_ahead = set(), threading.Event()

    def numbers():
        for number in range(9):
            threads.add(threading.get_ident())
            if number == 3:
                is_ahead.set()
            yield number

    dataset = ops.data.from_generator(numbers, NUMBER).prefetch(4)
    iterator = iter(dataset)
    assert next(iterator) == 0
    assert is_ahead.wait(PATIENCE)
    state = iterator.get_state()
    assert list(iterator) == list(range(1, 9))
    assert len(threads) == 1
    resumed = iter(dataset)
    resumed.set_state(state)
    assert list(resumed) == list(range(1, 9))


def test_states_are_equal_for_any_number_of_threads():
    def states(**tuning):
        ops = gd.Ops()
        noisy = ops.data.range(300).shuffle(50, seed=1).repeat(3)
        noisy = noisy.map(lambda x: 99 // (x % 70) + ops.random.uniform([], 0, 9, gd.int64, seed=1))
        dataset = noisy.ignore_errors().batch(7).prefetch().filter(lambda x: x[0] % 5 > 0)
        iterator = iter(dataset.with_options(gd.Tuning(block_size=32, **tuning)))
        return [iterator.get_state() for _ in iterator]

    assert states(threads=False) == states(always_threads=True, cores=4)


def test_work_ahead_leaves_the_next_epochs_order_alone():
    def second_pass(**tuning):
        ops = gd.Ops()
        endless = ops.data.range(8).shuffle(8, seed=1).repeat().map(lambda x: x + 1).prefetch()
        dataset = endless.with_options(gd.Tuning(**tuning))
        return [list(islice(outcomes(iter(dataset)), 12)) for _ in range(2)]

    assert second_pass(threads=False) == second_pass(always_threads=True, cores=4)


def test_jobs_stay_small_once_one_has_outgrown_its_room():
    size = JobSize(gd.Tuning(), 1 << 14, has_stretches=True)
    size.observe(1, 100, 20 << 20)
    assert size.count == 16
    size.shrink(16)
    for _ in range(50):
        size.observe(size.count, 100, None)
    assert size.count <= 2
