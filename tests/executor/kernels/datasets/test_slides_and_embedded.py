"""Sliding windows, the parallel filter, and a dataset in a string."""

import pytest

import graphdsl as gd
from graphdsl.cli.writes import refuse_writes
from tests.peer import TensorFlowSession
from tests.support import add, assert_resumes, elements, fails, plain, traced

SLIDES = [
    ((3, 2, 1), True, [[0, 1, 2], [2, 3, 4], [4, 5, 6]]),
    ((3, 2, 2), False, [[0, 2, 4], [2, 4, 6], [4, 6], [6]]),
    ((2, 5, 1), True, [[0, 1], [5, 6]]),
    ((9, 1, 1), True, []),
    ((2**62, 2**62, 1), False, [list(range(7))]),
]


def slides(ops, source, sizes, drops=True):
    return ops.data.sliding_window_dataset(source.handle, *sizes, drop_remainder=drops)


def odd(ops, calls=2):
    source = ops.data.range(7).handle
    captured, predicate = traced(ops, source, lambda n: n % 2 > 0)
    attrs = {"predicate": predicate}
    return add(ops, "ParallelFilterDataset", source, captured, calls, **attrs).output


def exported(folder):
    inner = gd.Ops()
    table = inner.lookup.static_table([0, 1], [10, 11], -1)
    numbers = inner.data.range(3).shuffle(3, seed=1).map(table.lookup).repeat(2)
    numbers.map(lambda n: n + inner.random.uniform([], 0, 9, n.dtype, seed=2)).export(
        folder / "a.pb"
    )
    return (folder / "a.pb").read_bytes()


def flat(dataset):
    return [each[0] if each != "INVALID_ARGUMENT" else each for each in elements(dataset)]


@pytest.mark.parametrize(("sizes", "drops", "expected"), SLIDES)
def test_slides(ops, sizes, drops, expected):
    dataset = slides(ops, ops.data.range(7), sizes, drops)
    assert flat(dataset) == expected
    assert dataset.type.handle.cardinality == len(expected)


def test_an_error_costs_only_its_own_element_or_window(ops):
    faulty = slides(ops, ops.data.range(1, 6).map(lambda n: 12 // (n - 3)), (2, 1, 1))
    assert flat(faulty) == [[-6, -12], "INVALID_ARGUMENT", [-12, 12], [12, 6]]
    uneven = slides(ops, ops.data.range(4).map(lambda n: ops.fill([n // 2], n)), (2, 1, 1))
    assert flat(uneven) == [[[], []], "INVALID_ARGUMENT", [[2], [3]]]
    assert_resumes(faulty)
    assert_resumes(slides(ops, ops.data.range(9), (2, 3, 1), False))


def test_the_parallel_filter(ops):
    assert flat(odd(ops)) == [1, 3, 5]
    with fails("INVALID_ARGUMENT", "above 0"):
        odd(ops, 0)


def test_a_dataset_in_a_string(ops, tmp_path):
    dataset = ops.data.dataset_from_graph(exported(tmp_path))
    assert flat(dataset) == plain(list(gd.load_dataset(tmp_path / "a.pb")))
    assert_resumes(dataset)
    assert not gd.check(ops.graph).diagnostics
    with fails("PERMISSION_DENIED", "allow-writes"):
        refuse_writes(ops.graph, [dataset.name], [])


@pytest.mark.parametrize("data", [b"\xff", b""])
def test_a_string_that_holds_no_dataset(ops, data):
    with fails("INVALID_ARGUMENT"):
        elements(ops.data.dataset_from_graph(data))


@pytest.mark.peer
def test_as_in_tensorflow(ops):
    tf = pytest.importorskip("tensorflow")
    datasets = [slides(ops, ops.data.range(7), *each[:2]) for each in SLIDES[:-1]]
    datasets.append(odd(ops))
    session, options = TensorFlowSession(ops.graph), tf.data.Options()
    # TensorFlow cannot serialise a parallel filter, which its rewrites would need.
    options.experimental_optimization.apply_default_optimizations = options.autotune.enabled = False
    for dataset in datasets:
        with session.graph.as_default():
            handle = session.graph.get_tensor_by_name(dataset.name)
            theirs = tf.data.experimental.from_variant(handle, tf.TensorSpec(None, tf.int64))
            iterator = tf.compat.v1.data.make_initializable_iterator(theirs.with_options(options))
            following = iterator.get_next()
        session._session.run(iterator.initializer)
        for ours in flat(dataset):
            assert session._session.run(following).tolist() == ours
        with pytest.raises(tf.errors.OutOfRangeError):
            session._session.run(following)


@pytest.mark.peer
def test_a_dataset_that_tensorflow_serialised(ops):
    tf = pytest.importorskip("tensorflow")
    data = tf.data.Dataset.range(9).shuffle(4, seed=1).batch(2)._as_serialized_graph()
    handle = tf.raw_ops.DatasetFromGraph(graph_def=data)
    theirs = tf.data.experimental.from_variant(handle, tf.TensorSpec([None], tf.int64))
    assert flat(ops.data.dataset_from_graph(data.numpy())) == plain(
        list(theirs.as_numpy_iterator())
    )
