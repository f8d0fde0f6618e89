import pickle
from collections import Counter
from itertools import chain, islice

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.data.sharding import kinds
from graphdsl.data.sharding.shares import share_of
from graphdsl.data.sharding.wishes import Split
from graphdsl.ops_defs.catalog import declared_ops
from tests.records import write_records
from tests.support import assert_resumes, fails, outcomes, plain

INT = gd.TensorSpec(gd.int64)


@pytest.fixture
def files(tmp_path):
    """Three files of 7, 10 and 13 records, which hold the numbers below 30."""
    spans = [range(7), range(7, 17), range(17, 30)]
    return [
        write_records(tmp_path / f"{index}.records", [b"%d" % number for number in span])
        for index, span in enumerate(spans)
    ]


def numbers(ops, files):
    return ops.data.from_tfrecords(files).map(lambda text: ops.strings.to_number(text, gd.int64))


def listed(ops, files):
    return ops.data.list_files(files)


def mixed(ops, files, **options):
    return listed(ops, files).interleave(lambda name: numbers(ops, name).shuffle(4), **options)


def seeded(ops, files):
    names = ops.data.list_files(files, seed=1)
    return names.interleave(lambda name: numbers(ops, name).shuffle(4, seed=2))


def shards_of(dataset, count, **options):
    return [dataset.auto_shard(count, index, **options) for index in range(count)]


def workers_of(dataset, count):
    return [share_of(dataset, Split(count, index, is_of_one_copy=True)) for index in range(count)]


def records_in(*datasets):
    return sorted(number for each in chain(*datasets) for number in np.ravel(each).tolist())


def same(number, rng=None):
    return number


# Each gives every one of the 30 numbers equally often.
WHOLE = {
    "plain": numbers,
    "shuffled": lambda ops, files: numbers(ops, files).shuffle(9).batch(4).prefetch(),
    "repeated": lambda ops, files: numbers(ops, files).shuffle(9).repeat(3).batch(4),
    "listed": lambda ops, files: numbers(ops, listed(ops, files)).shuffle(5),
    "interleaved": mixed,
    "dealt": seeded,
    "parallel": lambda ops, files: mixed(ops, files, num_parallel_calls=-1).batch(4).repeat(2),
    "taken": lambda ops, files: seeded(ops, files).shuffle(9, 3).prefetch().take(30).batch(4),
    "endless-taken": lambda ops, files: seeded(ops, files).repeat().batch(5).take(12),
    "take-all": lambda ops, files: mixed(ops, files).take(-1),
    "cached": lambda ops, files: numbers(ops, files).shuffle(9).cache().repeat(2),
    "asserted": lambda ops, files: numbers(ops, files).assert_cardinality(30).shuffle(3),
    "enumerated": lambda ops, files: seeded(ops, files).enumerate().map(lambda index, _: index),
    "unique": lambda ops, files: seeded(ops, files).repeat(2).unique(),
    "windows": lambda ops, files: seeded(ops, files).window(4).flat_map(lambda each: each.batch(4)),
    "rebatched": lambda ops, files: mixed(ops, files).batch(7).unbatch(),
    "one-tensor": lambda ops, _: ops.data.from_tensors(np.arange(30)).unbatch(),
    "captured": lambda ops, _: (lambda inner: ops.data.range(1).flat_map(lambda _: inner))(
        ops.data.range(30).shuffle(30, seed=1)
    ),
    "concatenated": lambda ops, files: mixed(ops, files[:2]).concatenate(numbers(ops, files[2])),
    "sampled": lambda ops, files: ops.data.sample_from_datasets([numbers(ops, f) for f in files]),
    "bucketed": lambda ops, files: mixed(ops, files).group_by_window(
        lambda number: number % 3, lambda _, window: window.batch(4), 4
    ),
    "python": lambda ops, files: mixed(ops, files).map_python(same, INT, seed=1).batch(4),
    "generator": lambda ops, _: ops.data.from_generator(range, INT, [30], repeatable=True).shuffle(
        9
    ),
}


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("build", WHOLE.values(), ids=WHOLE)
def test_each_record_goes_to_one_shard(ops, files, build, count):
    dataset = build(ops, files)
    expected = records_in(dataset)
    assert set(expected) == set(range(30))
    shards = [pickle.loads(pickle.dumps(each)) for each in shards_of(dataset, count)]
    assert all(each.severity != "error" for each in gd.check(shards[0].graph).diagnostics)
    for _ in range(2):
        parts = [records_in(each) for each in shards]
        assert all(parts)
        assert sorted(chain(*parts)) == expected


def test_with_enough_files_a_shard_opens_only_its_own(ops, files):
    for dataset in numbers(ops, files).shuffle(9), mixed(ops, files):
        assert records_in(dataset.auto_shard(2, 0)) == [*range(7), *range(17, 30)]
    shards = [each.auto_shard(2, 1) for each in (numbers(ops, files), mixed(ops, files))]
    files[0].unlink()
    assert [records_in(each) for each in shards] == [list(range(7, 17))] * 2


def test_a_pattern_operand_is_counted_when_sharding(ops, files, tmp_path):
    dataset = mixed(ops, ops.constant(str(tmp_path / "*.records")))
    assert records_in(dataset.auto_shard(3, 1)) == list(range(7, 17))
    assert records_in(dataset.auto_shard(4, 3)) == [3, 10, 14, 20, 24, 28]


def test_by_record_evens_the_shares(ops, files):
    for dataset in numbers(ops, files), mixed(ops, files):
        sizes = [len(list(each)) for each in shards_of(dataset, 2, by_record=True)]
        assert sum(sizes) == 30 and max(sizes) <= 16


ORDERED = {
    "take": lambda ds: ds.shuffle(9, seed=1).take(11),
    "skip": lambda ds: ds.shuffle(9, seed=1).skip(11),
    "take-batches": lambda ds: ds.repeat().batch(4).take(9),
    "batch-taken": lambda ds: ds.take(23).batch(4, drop_remainder=True),
    "take-twice": lambda ds: ds.take(25).batch(3).take(5).batch(2),
    "shard": lambda ds: ds.shard(2, 1),
    "zip": lambda ds: ds.zip(ds.skip(1)),
    "scan": lambda ds: ds.scan(np.int64(0), lambda total, number: (total + number, total)),
    "sequences": lambda ds: ds.batch(4),
}


@pytest.mark.parametrize("then", ORDERED.values(), ids=ORDERED)
def test_shards_in_turn_give_the_pipelines_own_elements(ops, files, then):
    dataset = then(numbers(ops, files))
    expected = plain(list(dataset))
    for index, shard in enumerate(shards_of(dataset, 4)):
        assert plain(list(shard)) == expected[index::4]


def test_a_shard_maps_only_its_own_records_despite_a_take(ops, files):
    calls = Counter()
    counted = seeded(ops, files).map_python(lambda x: calls.update([int(x)]) or x, INT)
    assert len(records_in(*shards_of(counted.batch(4).take(5), 4))) == 20
    assert list(calls.values()) == [1] * 20


def test_a_shard_knows_its_length_and_can_be_split_among_workers(ops):
    dataset = ops.data.range(50).batch(4)
    parts = [part for shard in shards_of(dataset, 2) for part in workers_of(shard, 3)]
    assert (
        [len(each) for each in parts] == [len(list(each)) for each in parts] == [3, 2, 2, 2, 2, 2]
    )
    assert records_in(*parts) == list(range(50))


def test_a_damaged_file_moves_no_record_to_another_shard(ops, files):
    files[1].write_bytes(files[1].read_bytes()[:-20])
    dataset = numbers(ops, files).ignore_errors()
    assert records_in(*shards_of(dataset, 4)) == records_in(dataset)
    assert "DATA_LOSS" in list(outcomes(iter(numbers(ops, files).auto_shard(4, 0))))


def test_each_shard_has_its_own_cache_file(ops, files, tmp_path):
    dataset = numbers(ops, files).cache(tmp_path / "cache")
    list(dataset)
    for count in 2, 2, 4:
        assert records_in(*shards_of(dataset, count)) == list(range(30))
    assert len(list(tmp_path.glob("cache*"))) == 1 + 2 + 4


def test_shards_draw_different_random_numbers(ops):
    dataset = ops.data.range(8).map_python(lambda _, rng: rng.integers(1 << 60), INT, seed=1)
    assert len(set(records_in(*shards_of(dataset, 2)))) == 8


def test_an_endless_pipeline_with_too_few_records_does_not_hang(ops):
    dataset = ops.data.range(2).repeat().flat_map(lambda x: ops.data.range(x, x + 1))
    assert [plain(list(islice(each, 2))) for each in shards_of(dataset, 3)] == [
        [0, 1],
        [1, 0],
        [0, 1],
    ]


def test_a_long_chain_of_concatenations(ops):
    dataset = pair = ops.data.range(2)
    for _ in range(1100):
        dataset = dataset.concatenate(pair)
    assert records_in(dataset.auto_shard(2, 1)) == [1] * 1101


def test_a_shard_resumes_and_refuses_the_state_of_another(ops, files):
    first, second, *_ = shards_of(numbers(ops, files).batch(3), 4)
    assert_resumes(first.handle)
    with fails("INVALID_ARGUMENT", "another pipeline"):
        iter(second).set_state(iter(first).get_state())


def test_chance_that_decides_whose_an_element_is_is_refused(ops):
    def noisy(number):
        return number + ops.cast(ops.random.uniform([]) * 0, gd.int64)

    dataset = ops.data.range(9).map(noisy)
    assert records_in(*shards_of(dataset.shuffle(3, seed=1).take(9), 2)) == list(range(9))
    assert records_in(*shards_of(dataset.filter(lambda x: x < 5), 2)) == list(range(5))
    for unsound in (
        dataset.filter(lambda x: x < 5).take(3),
        ops.data.from_tensor_slices(ops.random.shuffle([1, 2, 3])),
    ):
        size = len(ops.graph.nodes)
        with fails("FAILED_PRECONDITION", "draws anew in each shard"):
            unsound.auto_shard(2, 0)
        assert len(ops.graph.nodes) == size


def test_an_unseeded_split_is_refused(ops):
    held_out = ops.data.range(9).shuffle(9, reshuffle_each_iteration=False).take(3)
    with fails("FAILED_PRECONDITION", "give the shuffle a seed"):
        held_out.auto_shard(2, 0)


def test_records_from_a_queue_are_refused(ops):
    queue = ops.io.fifo_queue([gd.int32], shapes=[[]])
    dataset = ops.data.range(3).map(lambda _: ops.io.queue_dequeue(queue, [gd.int32])[0])
    with fails("FAILED_PRECONDITION", "same records into every shard"):
        dataset.auto_shard(2, 0)


@pytest.mark.parametrize("arguments", [(0, 0), (-1, 0), (2, 2), (2, -1), (2.0, 0), (2, "0")])
def test_bad_numbers(ops, arguments):
    with fails("INVALID_ARGUMENT", "must be"):
        ops.data.range(3).auto_shard(*arguments)


def test_the_tables_name_declared_ops():
    tables = [each for each in vars(kinds).values() if isinstance(each, frozenset)]
    assert all(declared_ops()[name].name == name for name in chain(*tables))


@pytest.mark.parametrize(("offsets", "first"), [([], 7), ([0, 17, 0], 8)])
def test_the_second_form_of_a_record_reader_is_split_by_file(ops, files, offsets, first):
    inputs = [list(map(str, files)), "", 0, np.array(offsets, np.int64)]
    handle = ops.scope.builder.add(ops.scope, "TFRecordDatasetV2", inputs, {}).output
    share = gd.Dataset(handle).auto_shard(2, 1)
    files[0].unlink()
    assert list(map(int, share)) == list(range(first, 17))
