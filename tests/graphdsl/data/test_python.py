import json
import pickle
import threading
from itertools import islice

import numpy as np
import pytest

import graphdsl as gd
from tests.children import PATIENCE
from tests.support import fails, outcomes, plain

NUMBER = gd.TensorSpec(gd.int64)


def words(count):
    for index in range(count):
        yield {"index": index, "letters": ["a"] * index}


WORDS = {"index": NUMBER, "letters": gd.TensorSpec(gd.string, [None])}


def jitter(x, rng):
    return x + rng.random()


def test_a_generator_runs_anew_each_epoch(ops):
    dataset = ops.data.from_generator(words, WORDS, args=[2])
    expected = [{"index": 0, "letters": []}, {"index": 1, "letters": [b"a"]}]
    assert plain(list(dataset.repeat(2))) == expected * 2
    assert dataset.element_spec == WORDS


def test_a_dropped_iterator_closes_its_generator(ops):
    closed = []

    def endless():
        try:
            while True:
                yield 1
        finally:
            closed.append(True)

    assert next(iter(ops.data.from_generator(endless, NUMBER))) == 1
    assert closed


def test_a_generator_resumes_from_a_pickle_and_a_state(ops):
    dataset = ops.data.from_generator(words, WORDS, args=[5]).map(lambda row: row["index"]).batch(2)
    iterator = iter(dataset)
    next(iterator)
    resumed = iter(pickle.loads(pickle.dumps(dataset)))
    resumed.set_state(json.loads(json.dumps(iterator.get_state())))
    assert plain(list(resumed)) == [[2, 3], [4]]


@pytest.mark.parametrize(
    ("result", "match"),
    [(1.5, "wanted int64"), ([1, 2], "shape"), ({"a": 1}, "wanted int64"), (None, "wanted int64")],
)
def test_results_are_checked_against_the_signature(ops, result, match):
    with fails("INVALID_ARGUMENT", match):
        list(ops.data.range(1).map_python(lambda _: result, NUMBER))


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_an_error_names_the_line_and_costs_one_element(ops, threads):
    dataset = ops.data.range(-2, 3).map_python(
        lambda x: 6 // int(x), NUMBER, num_parallel_calls=threads
    )
    assert list(outcomes(iter(dataset))) == [-3, -6, "UNKNOWN", 6, 3]
    with fails("UNKNOWN", r"test_python.py:\d+ raised ZeroDivisionError"):
        list(dataset)


def test_without_threads_nothing_runs_ahead(ops):
    seen = []
    iterator = iter(ops.data.range(100).map_python(lambda x: seen.append(x) or x, NUMBER))
    assert [next(iterator), next(iterator)] == seen == [0, 1]


def test_threads_run_together_and_keep_the_order(ops):
    meeting = threading.Barrier(4, timeout=PATIENCE)

    def meet(x):
        meeting.wait()
        return x

    assert list(ops.data.range(16).map_python(meet, NUMBER, num_parallel_calls=4)) == list(
        range(16)
    )


@pytest.mark.parametrize("threads", [None, 2])
def test_random_draws_differ_by_epoch_and_repeat_after_a_resume(ops, threads):
    signature = gd.TensorSpec(gd.float64)
    dataset = ops.data.range(30).map_python(jitter, signature, seed=7, num_parallel_calls=threads)
    first, iterator = list(dataset), iter(dataset)
    head = list(islice(iterator, 10))
    resumed = iter(pickle.loads(pickle.dumps(dataset)))
    resumed.set_state(iterator.get_state())
    assert list(resumed) == list(iterator)
    assert not set(head) & set(first)
    assert np.floor(first).tolist() == list(range(30))


def test_a_saved_graph_holds_no_code(ops):
    dataset = ops.data.range(2).map_python(abs, NUMBER)
    saved = gd.Graph.from_bytes(ops.graph.to_bytes())
    assert [each.code for each in gd.check(saved).diagnostics] == ["GD820"]
    assert not gd.check(ops.graph).diagnostics
    with fails("UNIMPLEMENTED", "python_abs"):
        list(gd.iterate(saved, dataset.handle.name))


@pytest.mark.parametrize(
    ("function", "seed", "match"),
    [
        (lambda n: n, 1, r"and the keyword rng, but takes \(n\)"),
        (lambda n, rng: n, None, r"but takes \(n, rng\).*rng comes with a seed"),
    ],
)
def test_a_function_that_cannot_take_its_arguments_is_refused_at_once(ops, function, seed, match):
    with fails("INVALID_ARGUMENT", match):
        ops.data.range(3).map_python(function, gd.TensorSpec(gd.int64), seed=seed)
