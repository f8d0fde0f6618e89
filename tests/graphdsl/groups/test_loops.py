import numpy as np
import pytest

import graphdsl as gd
from tests.graphdsl.tensor_ops.ragged_cases import listed
from tests.peer import TensorFlowSession, assert_same
from tests.support import evaluate, fails

ROWS = np.array([[1, 2], [3, 4], [5, 7]], np.int32)

# Each takes the builders, a ragged tensor and the spec of a vector of any length.
CASES = [
    (lambda o, *_: o.map_fn(lambda row: row[::-1] * 2, ROWS), [[4, 2], [8, 6], [14, 10]]),
    (lambda o, *_: o.map_fn(lambda row: row + 1, ROWS[:0]), []),
    (
        lambda o, *_: o.map_fn(
            lambda x: x[0] * x[1], [ROWS, ROWS[:, 0]], fn_output_signature=o.int32
        ),
        [[1, 2], [9, 12], [25, 35]],
    ),
    (lambda o, ragged, _: o.map_fn(o.size, ragged, fn_output_signature=o.int32), [2, 0, 1]),
    (lambda o, ragged, _: o.map_fn(o.sort, ragged), [[1, 3], [], [2]]),
    (
        lambda o, _, vectors: o.map_fn(o.range, ROWS[0], fn_output_signature=vectors),
        [[0], [0, 1]],
    ),
    (lambda o, *_: o.scan(lambda total, row: total + row, ROWS), [[1, 2], [4, 6], [9, 13]]),
    (lambda o, *_: o.scan(lambda total, x: total * 10 + x, ROWS[:, 0], 9), [91, 913, 9135]),
    (lambda o, *_: o.scan(lambda total, x: total * 10 + x, ROWS[:, 0], reverse=True), [531, 53, 5]),
    (lambda o, *_: o.scan(lambda total, x: total + x, ROWS[:0, 0], 0), []),
    (
        lambda o, *_: list(o.scan(lambda pair, _: (pair[1], pair[0] + pair[1]), ROWS, (0, 1))),
        [[1, 1, 2], [1, 2, 3]],
    ),
]


def ours(ops, build):
    ops.int32 = gd.int32
    return build(ops, ops.ragged.constant([[3, 1], [], [2]]), gd.RaggedSpec(gd.int32, [None]))


@pytest.mark.parametrize(("build", "wanted"), CASES)
def test_values(ops, build, wanted):
    assert listed(evaluate(ours(ops, build))) == wanted


@pytest.mark.peer
@pytest.mark.parametrize(("build", "wanted"), CASES)
def test_tensorflow_gives_the_same_and_runs_our_graph(ops, build, wanted):
    tf = pytest.importorskip("tensorflow")
    ragged, vectors = tf.ragged.constant([[3, 1], [], [2]]), tf.RaggedTensorSpec([None], tf.int32)
    assert listed(build(tf, ragged, vectors)) == wanted
    result = ours(ops, build)
    assert_same(evaluate(result), TensorFlowSession(ops.graph).run(result))


def test_nests_and_outer_operands_in_a_map(ops):
    def running(batch):
        offset = batch["x"][0]
        moved = ops.map_fn(lambda row: {"y": row["x"] - offset}, batch)
        return ops.scan(lambda total, row: {"y": total["y"] + row["y"]}, moved)["y"]

    batches = ops.data.from_tensor_slices({"x": [1, 2, 4, 8, 16]}).batch(3).map(running)
    assert listed(list(batches)) == [[0, 1, 4], [0, 8]]


def test_each_row_has_its_own_draw(ops):
    draws = evaluate(ops.map_fn(lambda _: ops.random.uniform([], seed=1), ROWS))
    assert len(set(draws)) == 3


def test_no_rows_to_scan_or_to_make_ragged(ops):
    rows = ops.placeholder(gd.int32, [None])
    vectors = gd.RaggedSpec(gd.int32, [None])
    results = [
        ops.scan(ops.math.add, rows),
        ops.map_fn(ops.range, rows, fn_output_signature=vectors),
    ]
    assert listed(evaluate(results[1], {rows: []})) == []
    with fails("INVALID_ARGUMENT", "pass an initializer"):
        evaluate(results[0], {rows: []})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda ops: ops.map_fn(ops.identity, 1), "rank"),
        (lambda ops: ops.map_fn(ops.identity, (ROWS, [1])), "first sizes"),
        (lambda ops: ops.map_fn(ops.identity, ROWS, fn_output_signature=gd.int64), "fn returns"),
        (lambda ops: ops.scan(lambda total, x: ops.cast(x, gd.float32), ROWS), "float32"),
        (lambda ops: ops.scan(ROWS, ROWS), "needs a function"),
        (lambda ops: ops.scan(lambda total, x: x, ROWS, (0, 0)), "structure"),
        (lambda ops: ops.scan(ops.math.add, gd.RaggedValue([1], [0, 1])), "must be a dense"),
    ],
)
def test_a_mistake_leaves_the_graph_as_it_was(ops, build, message):
    with fails("INVALID_ARGUMENT", message):
        build(ops)
    assert not ops.graph.nodes


def test_rows_that_only_a_run_shows_to_differ(ops):
    short = ops.placeholder(gd.int32, [None])
    with fails("INVALID_ARGUMENT", "equally many rows"):
        evaluate(ops.scan(lambda total, row: total, (short, ROWS), 0), {short: [1]})
    with fails("INVALID_ARGUMENT", "shape"):
        evaluate(ops.map_fn(ops.range, short), {short: [1, 2]})
