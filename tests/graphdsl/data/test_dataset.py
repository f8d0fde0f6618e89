import collections

import numpy as np
import pytest

import graphdsl as gd
from tests.support import evaluate, fails, findings, plain

Pair = collections.namedtuple("Pair", "left right")


def rows(ops, count=4):
    """Vectors of 0, 1, 2 ... entries."""
    return ops.data.range(count).map(lambda n: ops.fill([n], n))


PIPELINES = {
    "range": (lambda ops: ops.data.range(7, 1, -2), [7, 5, 3]),
    "counter": (lambda ops: ops.data.counter(3, 2).take(3), [3, 5, 7]),
    "tensors": (lambda ops: ops.data.from_tensors(([1, 2], "a")), [([1, 2], b"a")]),
    "slices": (
        lambda ops: ops.data.from_tensor_slices({"b": [1, 2], "a": Pair([3, 4], ["x", "y"])}),
        [{"b": 1, "a": Pair(3, b"x")}, {"b": 2, "a": Pair(4, b"y")}],
    ),
    "list": (lambda ops: ops.data.from_list([[1], [2, 3]]), [[1], [2, 3]]),
    "map-unpacks": (lambda ops: ops.data.range(3).enumerate(5).map(lambda i, x: i * x), [0, 6, 14]),
    "map-list": (lambda ops: ops.data.range(1).map(lambda x: [x, "a"], -1), [(0, b"a")]),
    "filter": (lambda ops: ops.data.range(6).filter(lambda x: x % 3 == 0), [0, 3]),
    "take_while": (lambda ops: ops.data.counter().take_while(lambda x: x < 2), [0, 1]),
    "counts": (lambda ops: ops.data.range(3).repeat().skip(2).take(5).shard(2, 0), [2, 1, 0]),
    "unique": (lambda ops: ops.data.range(2).repeat(2).unique().cache().prefetch(1), [0, 1]),
    "ignore_errors": (lambda ops: ops.data.range(3).map(lambda x: 6 // x).ignore_errors(), [6, 3]),
    "flat_map": (lambda ops: ops.data.range(3).flat_map(ops.data.range), [0, 0, 1]),
    "interleave": (
        lambda ops: ops.data.range(3).interleave(lambda x: ops.data.from_tensors(x).repeat(2), 2),
        [0, 1, 0, 1, 2, 2],
    ),
    "parallel-interleave": (
        lambda ops: ops.data.range(1, 3).interleave(ops.data.range, 2, 1, gd.AUTOTUNE),
        [0, 0, 1],
    ),
    "scan": (
        lambda ops: ops.data.range(4).scan(np.int64(0), lambda s, x: (s + x, {"sum": s + x})),
        [{"sum": 0}, {"sum": 1}, {"sum": 3}, {"sum": 6}],
    ),
    "scan-grows": (
        lambda ops: ops.data.range(3).scan(
            np.zeros(0, np.int64), lambda s, x: (ops.concat([s, [x]], 0), s)
        ),
        [[], [0], [0, 1]],
    ),
    "zip": (
        lambda ops: gd.Dataset.zip({"a": ops.data.range(2), "b": ops.data.range(5, 9)}),
        [{"a": 0, "b": 5}, {"a": 1, "b": 6}],
    ),
    "concatenate": (
        lambda ops: ops.data.range(1).batch(1).concatenate(rows(ops, 2)),
        [[0], [], [1]],
    ),
    "choose": (
        lambda ops: gd.Dataset.choose_from_datasets(
            [ops.data.range(9), ops.data.range(10, 19)], ops.data.range(2).repeat(2)
        ),
        [0, 10, 1, 11],
    ),
    "batch": (lambda ops: ops.data.range(5).batch(2), [[0, 1], [2, 3], [4]]),
    "padded_batch": (lambda ops: rows(ops).padded_batch(2), [[[0], [1]], [[2, 2, 0], [3, 3, 3]]]),
    "padded_batch-nested": (
        lambda ops: (
            rows(ops, 2)
            .map(lambda x: {"x": x, "s": ops.constant(["a"])})
            .padded_batch(2, {"x": [2], "s": 2}, {"x": -1, "s": "-"})
        ),
        [{"x": [[-1, -1], [1, -1]], "s": [[b"a", b"-"], [b"a", b"-"]]}],
    ),
    "unbatch": (lambda ops: rows(ops, 3).unbatch(), [1, 2, 2]),
    "rebatch": (lambda ops: ops.data.range(6).batch(4).rebatch([1, 2]), [[0], [1, 2], [3], [4, 5]]),
    "window": (
        lambda ops: (
            ops.data.range(4).window(2, 1, drop_remainder=True).flat_map(lambda w: w.batch(2))
        ),
        [[0, 1], [1, 2], [2, 3]],
    ),
    "group_by_window": (
        lambda ops: ops.data.range(5).group_by_window(lambda x: x % 2, lambda _, w: w.batch(2), 2),
        [[0, 2], [1, 3], [4]],
    ),
    "group_by_reducer": (
        lambda ops: ops.data.range(5).group_by_reducer(
            lambda x: x % 2, lambda k: k * 0, lambda s, x: s + x
        ),
        [6, 4],
    ),
    "buckets": (
        lambda ops: rows(ops).bucket_by_sequence_length(ops.size, [2], [2, 2]),
        [[[0], [1]], [[2, 2, 0], [3, 3, 3]]],
    ),
    "buckets-to-boundary": (
        lambda ops: rows(ops, 3).bucket_by_sequence_length(
            ops.size, [2, 4], [2, 1, 1], pad_to_bucket_boundary=True
        ),
        [[[0], [1]], [[2, 2, 0]]],
    ),
    "apply": (lambda ops: ops.data.range(3).apply(lambda d: d.skip(1)), [1, 2]),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_method(ops, name):
    build, expected = PIPELINES[name]
    dataset = build(ops)
    assert plain(list(dataset)) == expected
    assert (
        plain(list(dataset.with_options(gd.Tuning(block_size=1, whole_blocks=False)))) == expected
    )
    assert findings(ops.graph) == []


def test_element_spec_follows_inference(ops):
    dataset = ops.data.from_tensor_slices({"x": np.zeros((5, 3), np.float32), "name": ["a"] * 5})
    assert repr(dataset.batch(2).element_spec) == "{'x': float32[?, 3], 'name': string[?]}"
    assert dataset.batch(2, drop_remainder=True).element_spec["x"] == gd.TensorSpec(
        gd.float32, [2, 3]
    )


def test_len_needs_a_known_cardinality(ops):
    numbers = ops.data.range(10)
    assert len(numbers.map(lambda x: x + 1).shuffle(3).batch(4)) == 3
    assert len(numbers.filter(lambda x: x > 6).assert_cardinality(3)) == 3
    for dataset, problem in [(numbers.repeat(), "never ends"), (numbers.unique(), "no known")]:
        with pytest.raises(TypeError, match=problem):
            len(dataset)
        assert dataset


def test_operands_of_a_dataset(ops):
    numbers = ops.data.range(5)
    fetches = [
        numbers.reduce(np.int64(0), lambda total, x: total + x),
        numbers.repeat().cardinality(),
        numbers.batch(9).map(lambda x: {"all": x}).get_single_element(),
        numbers.skip(1).at(2),
    ]
    assert plain(evaluate(fetches)) == [10, -1, {"all": [0, 1, 2, 3, 4]}, 3]


def test_sparse_and_ragged_batches(ops):
    [ragged] = rows(ops, 3).ragged_batch(3)
    assert ragged.to_list() == [[], [1], [2, 2]]
    [sparse] = rows(ops, 3).sparse_batch(3, [2])
    assert sparse.to_dense().tolist() == [[0, 0], [1, 0], [2, 2]]
    again = ops.data.from_tensor_slices((ragged, sparse)).batch(2).rebatch(3).unbatch()
    found = [(row.tolist(), entries.values.tolist()) for row, entries in again]
    assert found == [([], []), ([1], [1]), ([2, 2], [2, 2])]


def test_windows_are_datasets_and_iterating_adds_no_node(ops):
    windows = ops.data.range(5).window(2)
    before = ops.graph.to_bytes()
    assert [plain(list(window.map(lambda x: x * 2))) for window in windows] == [[0, 2], [4, 6], [8]]
    assert ops.graph.to_bytes() == before


def test_each_pass_is_the_next_epoch_also_of_derived_datasets(ops):
    shuffled = ops.data.range(10).shuffle(10, seed=1)
    first, second = plain(list(shuffled)), plain(list(shuffled.map(lambda x: x)))
    assert first != second
    assert plain(list(ops.data.range(10).shuffle(10, seed=1).repeat(2))) == first + second
    assert plain([x for (x,) in gd.iterate(ops.graph, shuffled.handle)]) == first


def test_sampling_follows_the_weights(ops):
    sources = [ops.data.from_tensors(n).repeat() for n in range(3)]
    drawn = list(ops.data.sample_from_datasets(sources, [0.9, 0, 0.1], seed=3).take(500))
    assert 420 < drawn.count(0) < 480
    assert drawn.count(0) + drawn.count(2) == 500


def test_from_sql_names_its_columns(ops, tmp_path):
    import sqlite3

    with sqlite3.connect(tmp_path / "t.db") as database:
        database.executescript("create table t(b, a); insert into t values (1, 'x')")
    dataset = ops.data.from_sql(
        tmp_path / "t.db", "select b, a from t", {"b": gd.int64, "a": gd.string}
    )
    assert plain(list(dataset)) == [{"b": 1, "a": b"x"}]


def test_explain_says_what_runs_by_element(ops, capsys):
    table = ops.lookup.mutable_table(gd.int64, gd.int64, 0)
    ops.data.range(3).map(lambda x: x + 1).map(table.lookup).explain()
    lines = capsys.readouterr().out.splitlines()
    assert "runs on whole blocks" in lines[2]
    assert "by element: it reads a table that can still change" in lines[5]
    assert "on threads" in lines[3] and "no threads" in lines[6]


MISTAKES = {
    "batch size": (lambda d, ops: d.batch(0), "batch_size"),
    "predicate": (lambda d, ops: d.filter(lambda x: x), "bool"),
    "no result": (lambda d, ops: d.map(lambda x: None), "must return a value"),
    "no dataset": (lambda d, ops: d.flat_map(lambda x: x), "must return a Dataset"),
    "python branch": (lambda d, ops: d.map(lambda x: x if x > 1 else -x), "ops.cond"),
    "structure": (lambda d, ops: d.concatenate(d.enumerate().take(0)), "one structure"),
    "state dtype": (lambda d, ops: d.reduce(0, lambda _, x: x), "numpy.int64"),
    "scalar rows": (lambda d, ops: d.unbatch(), "rank 1 or more"),
    "padded shapes": (lambda d, ops: d.padded_batch(2, [3]), "shape"),
    "inner iteration": (
        lambda d, ops: d.map(lambda x: list(ops.data.range(x))),
        "inside a callback",
    ),
    "other graph": (lambda d, ops: d.zip(gd.Ops().data.range(2)), "another graph"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_on_its_line(ops, name):
    make, match = MISTAKES[name]
    numbers = ops.data.range(4)
    with fails("INVALID_ARGUMENT", match) as caught:
        make(numbers, ops)
    assert caught.value.source.startswith(__file__)
    assert not ops.graph.functions
    assert plain(list(numbers)) == [0, 1, 2, 3]


def test_a_function_with_too_few_parameters_is_told_what_it_is_given(ops):
    with fails(
        "INVALID_ARGUMENT", r"given the arguments \(int64\[\], int64\[\]\), but takes \(n\)"
    ):
        ops.data.range(3).enumerate().map(lambda n: n)


def test_a_length_beyond_the_last_bucket_is_named(ops):
    buckets = rows(ops).bucket_by_sequence_length(
        ops.size, [3], [2, 2], pad_to_bucket_boundary=True
    )
    with pytest.raises(gd.errors.InvalidArgumentError, match=r"boundary in \[3\].*\[3\]"):
        list(buckets)


@pytest.mark.parametrize("method", ["filter", "take_while"])
def test_a_predicate_on_a_batch_is_refused(ops, method):
    with pytest.raises(gd.errors.InvalidArgumentError, match=f"scalar.*{method} before you batch"):
        getattr(ops.data.range(9).batch(2), method)(lambda numbers: numbers > 3)


@pytest.mark.parametrize(
    ("build", "advice"),
    [
        (lambda d: d.map(lambda n: n + n / 2), "cast the integers that it is combined with"),
        (lambda d: d.group_by_window(lambda n: n / 2, lambda _, w: w, 2), "bucketize"),
    ],
)
def test_no_advice_drops_the_fractions_of_a_float(ops, build, advice):
    with pytest.raises(gd.errors.InvalidArgumentError, match=advice):
        build(ops.data.range(9))


def test_a_seed_is_an_int_or_an_operand(ops):
    numbers = ops.data.range(20)
    assert list(numbers.shuffle(20, ops.constant(7, gd.int64))) == list(numbers.shuffle(20, 7))
    with fails("INVALID_ARGUMENT", "seed must be an int or None, but is '7'"):
        numbers.shuffle(20, seed="7")


def test_slices_of_a_list_of_dicts_point_to_from_list(ops):
    with fails("INVALID_ARGUMENT", "a list of dicts; from_list"):
        ops.data.from_tensor_slices([{"a": 1}, {"a": 2}])
