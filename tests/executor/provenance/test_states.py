"""A state knows its pipeline, its tables, its callbacks and its files."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.provenance.ledgers import MOST_FILES
from tests.support import fails, outcomes

INT = gd.TensorSpec(gd.int64)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("one\ntwo\nsix\n")
    Path("b.txt").write_text("ten\nred\nsix\n")


def state_of(iterator, count=1):
    for _ in range(count):
        next(iterator)
    return json.loads(json.dumps(iterator.get_state()))


def looked_up(ops):
    table = ops.lookup.vocabulary("a.txt")
    return ops.data.from_tensor_slices(["two", "one"]).map(table.lookup)


def names(ops):
    return ops.data.from_tensor_slices(["a.txt", "b.txt"])


READERS = {
    "source": lambda ops: ops.data.from_text_lines(["a.txt", "b.txt"]),
    "later-file": lambda ops: ops.data.from_text_lines(["b.txt", "a.txt"]),
    "interleave": lambda ops: names(ops).interleave(ops.data.from_text_lines, cycle_length=2),
    "read_file": lambda ops: names(ops).map(ops.io.read_file),
    "ragged": lambda ops: ops.data.from_text_lines("a.txt").batch(2).map(ops.strings.split),
    "vocabulary": looked_up,
}


@pytest.mark.parametrize("text", ["two\none\nsix\n", "one\ntwo\nsix\nnew\n"])
@pytest.mark.parametrize("name", READERS)
def test_a_changed_file_is_named(name, text):
    state = state_of(iter(READERS[name](gd.Ops())))
    Path("a.txt").write_text(text)
    with fails("FAILED_PRECONDITION", "a.txt: the state was saved while this file was read"):
        iter(READERS[name](gd.Ops())).set_state(state)


@pytest.mark.parametrize("name", READERS)
def test_a_copy_of_the_files_will_do(name):
    first = iter(READERS[name](gd.Ops()))
    state, rest = state_of(first), list(map(repr, first))
    os.replace(shutil.copy("a.txt", "copy"), "a.txt")
    os.utime("a.txt", (1, 1))
    resumed = iter(READERS[name](gd.Ops()))
    resumed.set_state(state)
    assert list(map(repr, resumed)) == rest


def test_a_file_that_is_replaced_before_the_state_is_taken(ops):
    lines = ops.data.from_text_lines("a.txt")
    next(first := iter(lines))
    Path("new").write_text("o\nne\ntwosix\n")
    os.utime("new", (1, 1))
    os.replace("new", "a.txt")
    with fails("FAILED_PRECONDITION", "a.txt.*written again"):
        iter(lines).set_state(first.get_state())
    iter(lines).set_state(state_of(iter(lines)))  # a later pass knows the new file


@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("path", ["large", "memory://states/large"])
def test_a_large_file_is_known_by_samples(ops, path, place):
    fsspec = pytest.importorskip("fsspec")
    content = bytearray(b"1234567\n" * 150_001)

    def write():
        with fsspec.open(path, "wb") as file:
            file.write(content)

    write()
    lines = ops.data.from_text_lines(path)
    state = state_of(iter(lines))
    write()
    iter(lines).set_state(state)
    content[place] = ord("x")
    write()
    with fails("FAILED_PRECONDITION", "large.*other contents"):
        iter(lines).set_state(state)


def test_the_files_of_other_datasets_do_not_count(ops):
    own = ops.data.from_tensor_slices(["a.txt"]).flat_map(ops.data.from_text_lines)
    first = iter(own)
    assert list(ops.data.from_tensor_slices(["b.txt"]).map(ops.io.read_file))
    assert list(ops.data.from_text_lines("b.txt"))
    assert [path for path, *_ in state_of(first)["files"]] == ["a.txt"]


def test_a_state_names_a_bounded_number_of_files_with_the_open_one(ops):
    paths = [f"{number:03}.txt" for number in range(MOST_FILES + 20)]
    for path in paths:
        Path(path).write_text("a\nb\n")
    state = state_of(iter(ops.data.from_text_lines(paths)), 2 * len(paths) - 1)
    assert [path for path, *_ in state["files"]] == paths[-MOST_FILES:]


def test_a_pattern_that_matches_other_files_now():
    def listed():
        ops = gd.Ops()
        return iter(ops.data.list_files(ops.constant("*.txt"), shuffle=False))

    state = state_of(listed())
    listed().set_state(state)
    Path("0.txt").touch()
    with fails("INVALID_ARGUMENT", "another pipeline"):
        listed().set_state(state)


def test_what_fills_a_table_counts_and_which_table_is_used():
    def build(values, order=1):
        ops = gd.Ops()
        tables = [ops.lookup.static_table(["a", "b"], each, -1) for each in (values, [7, 8])]
        first, second = tables[::order]
        numbers = ops.data.from_tensor_slices(["a", "b"])
        return iter(numbers.map(lambda n: first.lookup(n) - second.lookup(n)))

    state = state_of(build([1, 2]))
    build([1, 2]).set_state(state)
    for other in (build([1, 3]), build([1, 2], -1)):
        with fails("INVALID_ARGUMENT", "another pipeline"):
            other.set_state(state)


def test_what_is_fed_counts(ops):
    stop = ops.placeholder(gd.int64, [])
    handle = ops.data.range(stop).handle
    state = state_of(gd.iterate(ops.graph, handle, {stop: 3}))
    resumed = gd.iterate(ops.graph, handle, {stop: np.int64(3)})
    resumed.set_state(state)
    assert list(outcomes(resumed)) == [(1,), (2,)]
    with fails("INVALID_ARGUMENT", "another pipeline"):
        gd.iterate(ops.graph, handle, {stop: 4}).set_state(state)


def test_the_code_of_a_callback_counts_but_not_what_it_closes_over():
    def mapped(function):
        return iter(gd.Ops().data.range(3).map_python(function, INT))

    def logging_to(log):
        return lambda n: n + 0 * len(log)

    state = state_of(mapped(logging_to("run-1.log")))
    mapped(logging_to("run-2.log")).set_state(state)
    with fails("INVALID_ARGUMENT", "Python functions had other code"):
        mapped(lambda n: n - 1).set_state(state)
