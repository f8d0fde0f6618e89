"""A cache is used for as long as it is right, and no longer."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.provenance.callbacks import callback_digest
from tests.executor.provenance.test_states import INT, READERS, files, state_of  # noqa: F401
from tests.support import fails, outcomes

CACHE = Path("kept.graphdsl-cache")


def is_reused(dataset):
    before = CACHE.read_bytes()
    list(dataset)
    return CACHE.read_bytes() == before  # each file has a random id


def shown(dataset):
    return list(map(repr, dataset))


@pytest.mark.parametrize("name", READERS)
def test_it_follows_its_files(name):
    def cached():
        return READERS[name](gd.Ops()).cache("kept")

    before = shown(cached())
    os.utime("a.txt", (1, 1))
    assert is_reused(cached())
    Path("a.txt").write_text("two\none\nsix\n")
    os.utime("a.txt", (1, 1))
    assert shown(cached()) == shown(READERS[name](gd.Ops())) != before
    assert is_reused(cached())


def test_a_large_file_that_was_written_again_may_differ_anywhere(ops):
    Path("large").write_bytes(content := b"1234567\n" * 150_000)
    tail = ops.data.from_text_lines("large").skip(1000).take(1).cache("kept")
    assert list(tail) == [b"1234567"]
    Path("large").write_bytes(content[:8000] + b"x" + content[8001:])
    os.utime("large", (1, 1))
    assert list(tail) == [b"x234567"]


def test_it_outlives_a_file_that_is_gone_but_not_one_that_turns_up(ops):
    paths = ops.data.from_tensor_slices(["a.txt", "c.txt"])
    sizes = paths.map(ops.io.read_file).ignore_errors().map(ops.strings.length).cache("kept")
    assert list(sizes) == [12]
    os.rename("a.txt", "away")
    assert list(sizes) == [12]
    os.rename("away", "c.txt")
    assert len(list(sizes)) == 1
    Path("a.txt").write_text("")
    assert list(sizes) == [0, 12]


def in_a_function(make):
    return lambda ops: ops.data.from_tensor_slices(["*.log"]).flat_map(partial(make, ops))


LISTERS = {
    "tensor": lambda ops: ops.data.list_files(ops.constant("*.log"), shuffle=False),
    "dataset": lambda ops: gd.Dataset(ops.data.matching_files_dataset("*.log")),
    "tensor-in-a-function": in_a_function(lambda ops, x: ops.data.list_files(x, shuffle=False)),
    "dataset-in-a-function": in_a_function(
        lambda ops, x: gd.Dataset(ops.data.matching_files_dataset(x))
    ),
    "constant-in-a-function": in_a_function(
        lambda ops, _: ops.data.from_tensor_slices(ops.io.matching_files("*.log"))
    ),
}


@pytest.mark.parametrize("is_behind_a_cache", [False, True])
@pytest.mark.parametrize("name", LISTERS)
def test_it_sees_new_matches_of_a_pattern(name, is_behind_a_cache):
    def cached():
        paths = LISTERS[name](gd.Ops())
        if is_behind_a_cache:
            list(paths := paths.cache("first"))
        return paths.take(9).cache("kept")

    Path("1.log").touch()
    assert len(list(cached())) == 1 and is_reused(cached())
    Path("2.log").touch()
    assert len(list(cached())) == 2 and is_reused(cached())


def test_it_knows_the_files_behind_an_earlier_cache(ops):
    paths = ops.data.from_tensor_slices(["a.txt"])
    first = paths.flat_map(ops.data.from_text_lines).cache("first")
    assert list(first) == list(second := first.take(9).cache("kept"))
    Path("a.txt").write_text("new\n")
    assert list(second) == [b"new"]


def test_what_came_from_memory_is_not_taken_for_the_files_of_today():
    def remembered():
        return gd.Ops().data.from_text_lines("a.txt").cache()

    list(early := remembered())
    Path("a.txt").write_text("new\n")
    assert list(cached := early.cache("kept")) == [b"one", b"two", b"six"]
    assert is_reused(cached)
    assert list(remembered().cache("kept")) == [b"new"]
    assert is_reused(remembered().cache("kept"))


def test_a_cache_for_each_file_of_an_interleave(ops):
    def cached(path):
        return ops.data.from_text_lines(path).cache(ops.strings.join([path, "-kept"]))

    lines = ops.data.from_tensor_slices(["a.txt", "b.txt"]).flat_map(cached)
    assert len(list(lines)) == 6
    before = Path("a.txt-kept.graphdsl-cache").read_bytes()
    Path("b.txt").write_text("new\n")
    assert list(lines) == [b"one", b"two", b"six", b"new"]
    assert Path("a.txt-kept.graphdsl-cache").read_bytes() == before


def test_one_name_for_the_datasets_of_many_calls(ops):
    ranges = ops.data.range(1, 4).flat_map(lambda n: ops.data.range(n).cache("kept"))
    assert list(ranges) == [0, 0, 1, 0, 1, 2]


def test_it_follows_its_pipeline_and_its_share():
    def cached(factor, index):
        return gd.Ops().data.range(4).shard(2, index).map(lambda n: n * factor).cache("kept")

    assert [list(cached(*each)) for each in [(1, 0), (9, 0), (9, 1)]] == [[0, 2], [0, 18], [9, 27]]
    assert is_reused(cached(9, 1))


def test_it_follows_what_is_fed(ops):
    stop = ops.placeholder(gd.int64, [])
    total = ops.data.range(stop).cache("kept").reduce(np.int64(0), lambda a, b: a + b)
    with gd.Session(ops.graph) as session:
        assert [session.run(total, {stop: each}) for each in (3, 4)] == [3, 6]
        before = CACHE.read_bytes()
        assert (session.run(total, {stop: 4}), CACHE.read_bytes()) == (6, before)


def test_it_follows_the_values_that_a_callback_names_but_not_its_counters():
    calls = []

    def cached(factor):
        def scale(n):
            calls.append(n)
            return n * factor

        return list(gd.Ops().data.range(1, 3).map_python(scale, INT).cache("kept"))

    assert [cached(2), cached(2), cached(3)] == [[2, 4], [2, 4], [3, 6]]
    assert len(calls) == 4


class Scale:
    def __init__(self, factor):
        self.factor, self.calls = factor, 0

    def __call__(self, n):
        self.calls += 1
        return n * self.factor


def scaled(n, factor):
    return n * factor


@pytest.mark.parametrize(
    "make",
    [
        Scale,
        lambda factor: Scale(factor).__call__,
        lambda factor: partial(scaled, factor=factor),
        lambda factor: lambda n, by=factor: n * by,
        lambda factor: partial(scaled, factor=np.array([factor])),
        lambda factor: (lambda options: lambda n: n * options["by"])({"by": factor}),
    ],
)
def test_the_ways_in_which_a_callback_holds_a_value(make):
    (used := make(2))(1)
    first, same, other = (callback_digest([f], with_values=True) for f in (make(2), used, make(3)))
    assert first == same != other


@pytest.mark.parametrize("name", ["", "kept"])
@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_pass_that_met_an_error_keeps_nothing(ops, name, is_resumed):
    broken = [1]

    def flaky(n):
        if n in broken:
            raise ValueError(broken.pop())
        return n

    cached = ops.data.range(4).map_python(flaky, INT).cache(name)
    first = iter(cached)
    next(first)
    with fails("INVALID_ARGUMENT"):
        next(first)
    if is_resumed:
        first.set_state(first.get_state())
    assert list(outcomes(first)) == [2, 3]
    assert list(cached) == [0, 1, 2, 3]


def test_a_state_is_refused_once_its_cache_holds_other_elements(ops):
    lines = ops.data.from_tensor_slices(["a.txt"]).flat_map(ops.data.from_text_lines).cache("kept")
    list(lines)
    state = state_of(iter(lines))
    CACHE.unlink()
    list(lines)
    (resumed := iter(lines)).set_state(state)
    assert list(resumed) == [b"two", b"six"]
    Path("a.txt").write_text("new\none\n")
    with fails("FAILED_PRECONDITION", "kept.*stale.*a.txt"):
        iter(lines).set_state(state)
    list(lines)
    with fails("FAILED_PRECONDITION", "kept.*other elements"):
        iter(lines).set_state(state)


@pytest.mark.parametrize("lost", [1, 36, 100])
def test_a_cut_cache_is_an_error(ops, lost):
    list(cached := ops.data.range(3).cache("kept"))
    CACHE.write_bytes(CACHE.read_bytes()[:-lost])
    with fails("DATA_LOSS", "kept.*cut"):
        list(cached)


@pytest.mark.parametrize("seed", [1, None])
@pytest.mark.parametrize("name", ["", "kept"])
@pytest.mark.parametrize("position", [2, 7, 12])
def test_a_resume_makes_a_cache_of_draws_again_as_it_was(name, position, seed):
    def build():
        ops = gd.Ops()
        noise = ops.data.range(5).map(lambda _: ops.random.uniform([], seed=seed))
        more = noise.cache(name).map(lambda x: (x, ops.random.uniform([], seed=seed)))
        return iter(ops.data.range(1).map(lambda _: (0.0, 0.0)).concatenate(more).repeat(3))

    state = state_of(first := build(), position)
    rest = list(first)
    if position < 6:
        CACHE.unlink(missing_ok=True)
    (resumed := build()).set_state(state)
    assert list(resumed) == rest
