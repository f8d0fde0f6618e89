import pickle
from collections import OrderedDict
from pathlib import Path

import pytest

import graphdsl as gd
from graphdsl.ops_defs import nest
from tests.graphdsl.data.exchange.test_exports import Pair, folder, shown  # noqa: F401
from tests.support import fails

pytestmark = pytest.mark.peer


@pytest.fixture
def tf():
    return pytest.importorskip("tensorflow")


def as_ours(tf, value):
    if isinstance(value, tf.data.Dataset):
        return "dataset", [as_ours(tf, each) for each in value]
    if isinstance(value, dict):
        return [(key, as_ours(tf, item)) for key, item in value.items()]
    if isinstance(value, tuple):
        return type(value).__name__, [as_ours(tf, item) for item in value]
    if isinstance(value, tf.RaggedTensor):
        return "ragged", as_ours(tf, value.row_splits), as_ours(tf, value.values)
    if isinstance(value, tf.SparseTensor):
        return "sparse", as_ours(tf, (value.indices, value.values, value.dense_shape))
    return shown(value.numpy())


def with_tables(tf):
    Path("words").write_text("a\nb\n")
    lookup = tf.lookup
    text = lookup.TextFileInitializer("words", tf.string, -2, tf.int64, -1)
    words = lookup.StaticVocabularyTable(text, 3)
    pairs = lookup.StaticHashTable(lookup.KeyValueTensorInitializer(["a"], [0.5]), -1.0)
    mutable = lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    mutable.insert(["c"], tf.constant([9], tf.int64))
    offset = tf.Variable(10, dtype=tf.int64)
    dataset = tf.data.Dataset.from_tensor_slices(["b", "c", "a"])
    return dataset.map(lambda w: (words.lookup(w) + offset, pairs.lookup(w), mutable.lookup(w)))


def rows(tf, **options):
    ragged = tf.ragged.constant([[[1, 2], []], [], [[3]]], **options)
    return tf.data.Dataset.from_tensor_slices(ragged)


def sparse_rows(tf):
    return tf.data.Dataset.from_tensor_slices(tf.sparse.from_dense([[1, 0], [0, 0], [2, 3]]))


def numbers(tf):
    return tf.data.Dataset.range(5)


PROGRAMS = {
    "shuffled": lambda tf: numbers(tf).shuffle(5, seed=1).cache().repeat(2).prefetch(1),
    "nest": lambda tf: numbers(tf).map(lambda n: OrderedDict(z=Pair(n, (n, "a")), a={"k": 0.5})),
    "tables": with_tables,
    "ragged": rows,
    "narrow-ragged": lambda tf: rows(tf, row_splits_dtype=tf.int32).batch(2),
    "ragged-vectors": lambda tf: rows(tf).unbatch(),
    "ragged-batches": lambda tf: numbers(tf).map(tf.range).ragged_batch(2),
    "sparse": sparse_rows,
    "sparse-batches": lambda tf: sparse_rows(tf).batch(2),
    "windows": lambda tf: numbers(tf).map(lambda n: {"n": n}).window(2),
    "nested": lambda tf: numbers(tf).map(lambda n: {"id": n, "steps": rows(tf).take(n)}),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_elements_are_tensorflows(tf, name):
    theirs = PROGRAMS[name](tf)
    ours = gd.from_tensorflow(theirs)
    ours.export("d.pb")
    copies = [pickle.loads(pickle.dumps(ours)), gd.load_dataset("d.pb"), ours]
    expected = [as_ours(tf, each) for each in theirs]
    for copy in copies:
        assert list(map(shown, copy)) == expected


@pytest.mark.parametrize(
    "name", ["shuffled", "tables", "ragged", "narrow-ragged", "sparse-batches"]
)
def test_a_dataset_that_tensorflow_serialised(tf, name):
    theirs = PROGRAMS[name](tf)
    Path("d.pb").write_bytes(theirs._as_serialized_graph().numpy())
    expected = [as_ours(tf, tuple(nest.flatten(each))) for each in theirs]
    assert list(map(shown, gd.load_dataset("d.pb"))) == expected


def test_it_shards_and_resumes_with_its_tables(tf):
    ours = gd.from_tensorflow(with_tables(tf))
    whole = list(ours)
    assert sorted(x for index in range(2) for x in ours.auto_shard(2, index)) == sorted(whole)
    next(first := iter(ours))
    (resumed := iter(gd.from_tensorflow(with_tables(tf)))).set_state(first.get_state())
    assert list(resumed) == whole[1:]


def test_the_sides_of_an_unseeded_split_stay_apart(tf):
    mixed = tf.data.Dataset.range(50).shuffle(50, reshuffle_each_iteration=False)
    sides = [gd.from_tensorflow(each) for each in (mixed.take(25), mixed.skip(25))]
    assert sorted(n for side in sides for n in side) == list(range(50))


def decode(n):
    return n


def counting():
    yield 1


def test_a_callback_is_refused_by_name(tf):
    for call in (tf.py_function, tf.numpy_function):
        with fails("UNIMPLEMENTED", r"calls Python \(decode at .*map_python"):
            gd.from_tensorflow(numbers(tf).map(lambda n, call=call: call(decode, [n], tf.int64)))
    spec = tf.TensorSpec([], tf.int64)
    with fails("UNIMPLEMENTED", r"calls Python \(counting at [^,]*\)"):
        gd.from_tensorflow(tf.data.Dataset.from_generator(counting, output_signature=spec))


def test_what_else_is_refused(tf):
    def needs_two(n):
        square = tf.fill([2, 2], tf.cast(n, tf.float32))
        return tf.linalg.cholesky(tf.linalg.qr(square)[0])

    with fails("UNIMPLEMENTED", "Qr.*Cholesky"):
        gd.from_tensorflow(numbers(tf).map(needs_two))
    with fails("UNIMPLEMENTED", r"element\[1\] is NoneTensorSpec"):
        gd.from_tensorflow(numbers(tf).map(lambda n: (n, None)))
    with tf.Graph().as_default(), fails("FAILED_PRECONDITION", "eager"):
        gd.from_tensorflow(numbers(tf))
