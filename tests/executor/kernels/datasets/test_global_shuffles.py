import json
import pickle
from pathlib import Path

import lmdb
import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.formats.indexed.tfrecords import TFRecordFile
from graphdsl.executor.pipeline import orders
from tests.indexed_files import write_array_records, write_parquet
from tests.records import example, write_records
from tests.support import assert_resumes, elements, evaluate, fails, findings, outcomes, plain

WORDS = [b"%02d" % n for n in range(11)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records("a", WORDS[:7])
    write_records("none", [])
    write_records("b", WORDS[7:])


def from_lmdb(ops):
    with lmdb.open("db") as environment, environment.begin(write=True) as writing:
        for word in WORDS:
            writing.put(word, word * 2)
    return ops.data.from_lmdb("db")


def from_fixed(ops):
    Path("fixed").write_bytes(b"head" + b"".join(WORDS) + b"!")
    return ops.data.from_fixed_length_records("fixed", 2, 4, 1)


def from_parquet(ops):
    write_parquet("t", {"word": WORDS, "ids": [[n] * n for n in range(11)]}, row_group_size=4)
    return ops.data.from_parquet(["t", "t"])


def from_array_records(ops):
    write_array_records("r", WORDS)
    return ops.data.from_array_records("r")


def records(ops):
    return ops.data.from_tfrecords(["a", "none", "b"])


INDEXED = {
    "range": lambda ops: ops.data.range(3, 30, 2),
    "slices": lambda ops: ops.data.from_tensor_slices({"a": WORDS, "b": np.arange(11)}),
    "tfrecords": records,
    "lmdb": from_lmdb,
    "fixed": from_fixed,
    "parquet": from_parquet,
    "array_records": from_array_records,
    "map": lambda ops: records(ops).map(lambda x: x + "!").prefetch(),
    "slicing": lambda ops: records(ops).skip(1).take(9).shard(2, 1).assert_cardinality(4),
    "zip": lambda ops: ops.data.zip(records(ops), ops.data.range(9)).enumerate(),
    "concatenate": lambda ops: records(ops).concatenate(records(ops).take(2)).repeat(2),
    "batch": lambda ops: records(ops).batch(3).repeat(2),
    "whole batches": lambda ops: records(ops).batch(2, drop_remainder=True),
    "padded": lambda ops: ops.data.range(7).map(lambda n: ops.range(n)).padded_batch(3),
    "cache": lambda ops: ops.data.range(20).filter(lambda n: n % 3 > 0).cache(),
    "endless": lambda ops: ops.data.range(4).repeat().batch(3).take(5),
}


@pytest.mark.parametrize("name", INDEXED)
def test_it_permutes_the_elements_of_a_pass_and_resumes(ops, name, monkeypatch):
    monkeypatch.setattr(orders, "_CHUNK", 4)
    source = INDEXED[name](ops)
    in_order = elements(source.handle)
    places = list(ops.data.range(len(in_order)).global_shuffle(5))
    assert places != sorted(places) == list(range(len(in_order)))
    shuffled = source.global_shuffle(5).handle
    assert elements(shuffled) == [in_order[place] for place in places]
    assert_resumes(shuffled, limit=5)


@pytest.mark.parametrize("count", [0, 1, 2, 4**8, 4**8 + 1, 70_000])
def test_every_element_comes_once(ops, count):
    batches = [np.zeros(0, int), *ops.data.range(count).global_shuffle(1).batch(9999)]
    assert np.array_equal(np.sort(np.concatenate(batches)), np.arange(count))


def test_each_epoch_has_its_own_order_and_copies_agree(ops):
    shuffled = records(ops).global_shuffle()
    copy = pickle.loads(pickle.dumps(shuffled))
    epochs = [list(shuffled) for _ in range(3)]
    assert len(set(map(tuple, epochs))) == 3
    copy.set_epoch(2)
    assert list(copy) == epochs[2]
    fixed = records(ops).global_shuffle(3, reshuffle_each_iteration=False)
    assert list(fixed) == list(fixed) != WORDS


def test_an_unseeded_one_resumes_from_a_small_state(ops):
    iterator = iter(ops.data.range(10**12).map(lambda n: n + 1).global_shuffle())
    next(iterator)
    state = json.dumps(iterator.get_state())
    resumed = iter(gd.Ops().data.range(10**12).map(lambda n: n + 1).global_shuffle())
    resumed.set_state(json.loads(state))
    assert [next(resumed) for _ in range(5)] == [next(iterator) for _ in range(5)]
    assert len(state) < 2000


def test_shares_are_even_and_read_only_their_own_records_in_blocks(ops, monkeypatch):
    write_records("many", [b"%d" % n for n in range(1001)])
    asked, gather = [], TFRecordFile.gather
    monkeypatch.setattr(
        TFRecordFile, "gather", lambda file, rows: asked.append(len(rows)) or gather(file, rows)
    )
    whole = ops.data.from_tfrecords("many").map(lambda x: x + "!").global_shuffle(2).batch(64)
    shares = [whole.auto_shard(3, index) for index in range(3)]
    epochs = [[np.concatenate(list(share)).tolist() for share in shares] for _ in range(2)]
    for first, second, third in epochs:
        assert list(map(len, (first, second, third))) == [334, 334, 333]
        assert len({*first, *second, *third}) == 1001
    assert set(epochs[0][0]) != set(epochs[1][0])
    assert sum(asked) == 2 * 1001
    assert len(asked) < 60


def test_shares_draw_apart_and_need_a_seed(ops):
    noisy = ops.data.range(8).map(lambda n: ops.random.uniform([], seed=1))
    first, second = (list(noisy.global_shuffle(1).auto_shard(2, n)) for n in range(2))
    assert not set(first) & set(second)
    with fails("FAILED_PRECONDITION", "give the shuffle a seed"):
        noisy.global_shuffle().auto_shard(2, 0)


def gzipped(ops):
    write_records("packed", WORDS, "GZIP")
    return ops.data.from_tfrecords("packed")


@pytest.mark.parametrize(
    ("make", "blamed"),
    [
        (lambda ops: records(ops).filter(lambda x: True, name="odd").batch(2), "odd: .*Filter"),
        (lambda ops: records(ops).shuffle(3), "ShuffleDataset"),
        (lambda ops: ops.data.range(3).flat_map(ops.data.range), "FlatMapDataset"),
        (gzipped, "the GZIP file packed"),
    ],
)
def test_a_refusal_names_the_stage(ops, make, blamed):
    with fails("FAILED_PRECONDITION", f"test_global_shuffles.py.*{blamed}"):
        list(make(ops).global_shuffle())


def test_a_stage_that_surely_has_no_index_is_refused_on_that_line(ops):
    odd = ops.data.range(9).filter(lambda n: n % 2 > 0, name="odd")
    with fails("FAILED_PRECONDITION", "odd: .*FilterDataset"):
        ops.data.zip(ops.data.range(3), odd.batch(2)).global_shuffle()


def test_a_split_after_it_is_reported_as_a_leak(ops):
    shuffled = records(ops).global_shuffle(1)
    shuffled.take(5), shuffled.skip(5)
    assert [code for code, _ in findings(ops.graph)] == ["GD502"]


def test_an_endless_dataset_is_refused(ops):
    with fails("INVALID_ARGUMENT", "call repeat after"):
        ops.data.range(3).repeat().global_shuffle()
    with fails("INVALID_ARGUMENT", "call repeat after"):
        list(records(ops).repeat().global_shuffle())


def test_a_damaged_record_costs_only_itself_or_its_batch(ops):
    Path("a").write_bytes(Path("a").read_bytes().replace(b"03", b"0x"))
    with fails("DATA_LOSS", "a: record 3 at byte 54: its data"):
        list(records(ops).global_shuffle(1))
    assert sorted(records(ops).global_shuffle(1).ignore_errors()) == WORDS[:3] + WORDS[4:]
    batches = records(ops).batch(3).global_shuffle(1)
    assert sorted(plain(list(batches.ignore_errors()))) == [WORDS[:3], WORDS[6:9], WORDS[9:]]
    assert_resumes(batches.handle)


def test_a_cut_file_is_an_error_before_any_record(ops):
    Path("b").write_bytes(Path("b").read_bytes()[:-1])
    with fails("DATA_LOSS", "b: record 3 .* the file is cut"):
        next(iter(records(ops).global_shuffle(1)))


def test_long_records_are_found_and_a_bad_one_is_named(ops):
    write_records("long", [*(example(n=[n], pad=[bytes(300_000)]) for n in range(3)), b"\xff"])
    parsed = ops.data.from_tfrecords("long").map(
        lambda record: ops.io.parse_features(record, {"n": gd.Fixed(gd.int64)})["n"]
    )
    found = list(outcomes(iter(parsed.global_shuffle(1))))
    assert set(found) == {0, 1, 2, "INVALID_ARGUMENT"}
    with fails("INVALID_ARGUMENT", "long: record 3"):
        list(parsed.global_shuffle(1))


def test_index_shuffle_checks_its_index(ops):
    with fails("INVALID_ARGUMENT", "from 0 to max_index, which is 3, but is 4"):
        evaluate(ops.random.random_index_shuffle([1, 4], [1, 2, 3], 3))
    assert sorted(evaluate(ops.random.random_index_shuffle([0, 1, 2], [1, 2, 3], 2))) == [0, 1, 2]


@pytest.mark.peer
@pytest.mark.parametrize("reshuffles", [True, False])
@pytest.mark.parametrize("count", [1, 10, 70_000])
def test_tensorflow_gives_the_same_orders(ops, count, reshuffles):
    tf = pytest.importorskip("tensorflow")
    from tensorflow.python.data.experimental.ops.global_shuffle_op import _global_shuffle

    ours = ops.data.range(count).global_shuffle(7, reshuffles).take(30).repeat(2)
    theirs = _global_shuffle(tf.data.Dataset.range(count), 7, reshuffles).take(30).repeat(2)
    for _ in range(2):
        assert list(ours) == list(theirs.as_numpy_iterator())


@pytest.mark.peer
@pytest.mark.parametrize("rounds", [4, 8, 40])
@pytest.mark.parametrize("last", [0, 5, 2**16 - 1, 2**16, 2**16 + 1, 2**21, 2**40 + 3, 2**63 - 1])
def test_tensorflow_shuffles_indices_alike(ops, last, rounds):
    tf = pytest.importorskip("tensorflow")
    index, last = np.array([0, last // 2, last]), np.int64(last)
    for seed in (np.array([1, -2, 2**40 + 3]), np.arange(9, dtype=np.int32).reshape(3, 3)):
        ours = evaluate(ops.random.random_index_shuffle(index, seed, last, rounds=rounds))
        theirs = tf.raw_ops.RandomIndexShuffle(
            index=index, seed=seed, max_index=last, rounds=rounds
        )
        assert plain(ours) == theirs.numpy().tolist()
