"""Neither a split nor a copy changes which elements a stage selects."""

import os
import pickle
import random
from itertools import chain, islice

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.families.datasets.shares import SHARE, WIDE_CYCLE
from tests.graphdsl.data.sharding.test_rewrite import (
    INT,
    numbers,
    records_in,
    shards_of,
    workers_of,
)
from tests.support import fails, plain


def interleaved(ops, files, **options):
    names = ops.data.list_files(files, shuffle=False)
    return names.interleave(lambda name: numbers(ops, name), **options)


def dealt(ops, files):
    return ops.data.list_files(files, seed=1).interleave(lambda name: numbers(ops, name))


def copied(dataset):
    return pickle.loads(pickle.dumps(dataset))


def first(element, *_):
    return element


def with_noise(element, rng):
    return element, rng.integers(2)


SELECTIONS = {
    "default-cycle": lambda ops, files: interleaved(ops, files).skip(11),
    "chosen-calls": lambda ops, files: interleaved(ops, files, num_parallel_calls=-1).take(11),
    "many-calls": lambda ops, files: interleaved(ops, files, num_parallel_calls=16).take(11),
    "remainder": lambda ops, files: numbers(ops, files).batch(8, drop_remainder=True),
    "cached-remainder": lambda ops, files: numbers(ops, files).cache().batch(8, True),
    "filtered-remainder": lambda ops, _: ops.data.range(45).filter(lambda n: n > 2).batch(8, True),
    "rebatched": lambda ops, files: numbers(ops, files).batch(3).rebatch(8, drop_remainder=True),
    "filtered-batches": lambda ops, files: (
        numbers(ops, files).batch(4).filter(lambda batch: ops.size(batch) > 3)
    ),
    "first-of-each-group": lambda ops, files: numbers(ops, files).group_by_window(
        lambda n: n % 3, lambda _, window: window.take(1), 4
    ),
    "zipped-noise": lambda ops, files: (
        numbers(ops, files).zip(ops.data.random(1)).filter(lambda _, r: r % 2 > 0).map(first)
    ),
    "drawn": lambda ops, files: numbers(ops, files).filter(
        lambda _: ops.random.uniform([], seed=1) < 0.5
    ),
    "drawn-before": lambda ops, files: (
        numbers(ops, files)
        .map(lambda n: (n, ops.random.uniform([], seed=1)))
        .filter(lambda _, x: x < 0.5)
        .map(first)
    ),
    "drawn-inside": lambda ops, _: ops.data.range(40).flat_map(
        lambda n: ops.data.from_tensors(n).filter(lambda _: ops.random.uniform([], seed=1) < 0.5)
    ),
    "drawn-count": lambda ops, _: (
        ops.data.range(40)
        .map(lambda n: (n, ops.random.uniform([], maxval=3, dtype=gd.int64, seed=1)))
        .flat_map(lambda n, count: ops.data.from_tensors(n).repeat(count))
    ),
    "captured-shuffle": lambda ops, _: (
        lambda mixed: ops.data.range(6).flat_map(lambda _: mixed.take(3))
    )(ops.data.range(30).shuffle(30, seed=1)),
    "failures-taken": lambda ops, _: (
        ops.data.range(30).map(lambda n: n + 0 * (6 // (n % 7))).take(12).ignore_errors()
    ),
    "python-noise": lambda ops, files: (
        numbers(ops, files)
        .map_python(with_noise, (INT, INT), seed=1)
        .filter(lambda _, bit: bit > 0)
        .map(first)
    ),
}


@pytest.mark.parametrize("build", SELECTIONS.values(), ids=SELECTIONS)
def test_the_shares_hold_what_the_whole_selects(ops, files, build):
    dataset = build(ops, files)
    shares = shards_of(dataset, 2)
    for _ in range(2):
        assert records_in(*shares) == records_in(dataset)


def test_noise_that_selects_nothing_leaves_the_split_by_file(ops, files):
    noisy = numbers(ops, files).zip(ops.data.random(1)).map(lambda n, r: (r, n))
    share = noisy.filter(lambda _, n: n > 3).map(lambda _, n: n).auto_shard(9, 1)
    files[0].unlink()
    assert records_in(share) == list(range(4, 10))


def test_a_filter_on_the_rows_of_batches_leaves_the_split_by_file(ops, files):
    share = numbers(ops, files).batch(4).unbatch().filter(lambda n: n > 3).auto_shard(9, 1)
    files[0].unlink()
    assert records_in(share) == list(range(4, 10))


@pytest.mark.parametrize("calls", [None, -1, 2])
def test_the_default_cycle_is_eight_on_any_machine(ops, files, calls):
    expected = plain(list(interleaved(ops, files, cycle_length=8)))
    assert plain(list(interleaved(ops, files, num_parallel_calls=calls))) == expected


@pytest.mark.parametrize(("calls", "cycle"), [(None, 2), (-1, 1), (1, 1), (4, 2)])
def test_the_op_as_tensorflow_writes_it_reckons_with_two_cores(ops, files, calls, cycle):
    ours = interleaved(ops, files, num_parallel_calls=calls)
    node = ours.handle.op.node
    inputs = [ops.operand(name) for name in node.inputs]
    node_attrs = {name: value for name, value in node.attrs.items() if name != WIDE_CYCLE}
    raw = gd.Dataset(
        ops.scope.builder.add(ops.scope, node.op, [inputs[0], [], *inputs[1:]], node_attrs).output
    )
    expected = list(interleaved(ops, files, cycle_length=cycle))
    assert list(raw) == expected
    assert records_in(*shards_of(raw.take(9), 2)) == sorted(expected[:9])


# ---- Copies


def in_a_fork(work):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.write(writing, pickle.dumps(work()))
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        result = pickle.load(pipe)
    os.waitpid(child, 0)
    return result


COPIES = {
    "pickle": lambda dataset: list(copied(dataset)),
    "options": lambda dataset: list(dataset.with_options(gd.Tuning(block_size=3))),
    "fork": lambda dataset: in_a_fork(lambda: list(dataset)),
}


@pytest.mark.filterwarnings("ignore:.*(fork|GD502)")
@pytest.mark.parametrize("read_a_copy", COPIES.values(), ids=COPIES)
def test_copies_of_an_unseeded_shuffle_agree(ops, read_a_copy):
    mixed = ops.data.range(100).shuffle(100, reshuffle_each_iteration=False)
    assert records_in(read_a_copy(mixed.take(20)), read_a_copy(mixed.skip(20))) == list(range(100))
    reshuffled = ops.data.range(100).shuffle(100)
    list(reshuffled)
    assert read_a_copy(reshuffled) == list(reshuffled)


def test_unseeded_stages_differ_in_all_but_copies(ops):
    source = ops.data.range(50)
    mixed = source.shuffle(50)
    saved = [gd.Graph.from_bytes(ops.graph.to_bytes()) for _ in range(2)]
    orders = [
        *(list(each) for each in (mixed, source.shuffle(50))),
        *(list(copied(source).shuffle(50)) for _ in range(2)),
        *([n for (n,) in gd.iterate(graph, mixed.handle.name)] for graph in saved),
    ]
    assert len(set(map(tuple, orders))) == 6


def test_a_cache_keeps_the_first_epochs_order_in_any_epoch(ops):
    mixed = ops.data.range(50).shuffle(50, seed=1).cache()
    order, shares = list(mixed), shards_of(mixed.skip(10), 2)
    for share in shares:
        share.set_epoch(3)
    assert records_in(*shares) == sorted(order[10:])


# ---- Seeds


@pytest.mark.parametrize("seed", [None, 1])
def test_shares_do_not_shuffle_alike(ops, seed):
    evens, odds = map(list, shards_of(ops.data.range(100).shuffle(100, seed), 2))
    assert [n + 1 for n in evens] != odds


def test_an_unseeded_sample_is_split_only_among_copies_of_one_dataset(ops):
    sample = ops.data.range(1000).shuffle(1000).batch(2).take(4)
    with fails("FAILED_PRECONDITION", "give the shuffle a seed"):
        sample.auto_shard(2, 0)
    parts = [workers_of(copied(sample), 2)[index] for index in range(2)]
    assert records_in(*parts) == records_in(sample)
    with fails("FAILED_PRECONDITION", "give the shuffle a seed"):
        workers_of(sample.cache("kept-from-run-to-run"), 2)


def test_a_repeat_takes_the_orders_that_it_takes_in_tf_data(ops):
    def shuffled():
        return ops.data.range(8).shuffle(8, seed=1)

    source = shuffled()
    orders = [list(source) for _ in range(14)]
    for dataset, passes in [
        (shuffled().repeat(2), [0, 1, 2, 3]),
        (shuffled().prefetch().repeat(1), [0, 1]),
        (shuffled().prefetch().repeat(2), [0, 1, 3, 4]),
        (shuffled().repeat(2).repeat(2), [0, 1, 2, 3, 5, 6, 7, 8]),
    ]:
        assert [*dataset, *dataset] == [n for each in passes for n in orders[each]]


# ---- Files that are dealt anew


def test_each_chosen_epoch_deals_the_files_anew_to_ranks_and_workers(ops, files):
    ranks = shards_of(dealt(ops, files), 2)
    workers, hands = [workers_of(rank, 2) for rank in ranks], set()
    for epoch in range(8):
        for share in chain(ranks, *workers):
            share.set_epoch(epoch)
        held = [records_in(rank) for rank in ranks]
        assert sorted(chain(*held)) == list(range(45))
        assert [records_in(*own) for own in workers] == held
        hands.add(tuple(held[0]))
    assert len(hands) > 2


def test_shares_agree_on_the_deal_however_far_each_has_read(ops, files):
    shares = shards_of(dealt(ops, files).repeat(3), 2)
    for share, count in zip(shares, [1, 60], strict=True):
        list(islice(share, count))
    assert records_in(*shares) == sorted([*range(45)] * 3)


def test_shares_agree_on_the_deal_after_one_has_made_passes_of_its_own(ops, files):
    shares = shards_of(dealt(ops, files), 2)
    for _ in range(4):
        next(iter(shares[0]))
        assert records_in(*shares) == list(range(45))


def test_files_that_a_cache_keeps_are_not_dealt_anew(ops, files):
    shares = shards_of(dealt(ops, files).cache(), 2)
    for _ in range(4):
        next(iter(shares[0]))
    assert records_in(*shares) == list(range(45))


def test_a_deal_resumes(ops, files):
    first, second = (dealt(gd.Ops(), files).repeat(2).auto_shard(2, 1) for _ in range(2))
    first.set_epoch(2)
    iterator, resumed = iter(first), iter(second)
    next(iterator)
    resumed.set_state(iterator.get_state())
    assert list(resumed) == list(iterator)


# ---- Generators, and shares of shares


def scrambled(num_shards=1, index=0):
    own = range(index, 30, num_shards)
    yield from random.sample(own, len(own))


def test_a_generator_is_refused_unless_it_repeats_or_takes_its_share(ops):
    with fails("FAILED_PRECONDITION", "repeatable=True"):
        ops.data.from_generator(scrambled, INT).batch(2).auto_shard(2, 0)
    told = ops.data.from_generator(scrambled, INT, takes_share=True)
    parts = [copied(each) for rank in shards_of(told.batch(2), 2) for each in workers_of(rank, 3)]
    assert records_in(*parts) == records_in(told) == list(range(30))
    assert len(records_in(parts[0])) == 5
    with fails("FAILED_PRECONDITION", "generator"):
        told.skip(3).auto_shard(2, 0)


def test_a_random_query_is_refused(ops):
    rows = ops.data.from_sql(":memory:", "select 1 order by RANDOM()", gd.int64)
    with fails("FAILED_PRECONDITION", "the query is random"):
        rows.auto_shard(2, 0)


def test_a_share_is_not_split_again(ops, files):
    for whole in ops.data.range(9), numbers(ops, files), interleaved(ops, files[:1]):
        with fails("FAILED_PRECONDITION", "shard 1 of 2 already"):
            copied(whole.auto_shard(2, 1)).batch(2).auto_shard(2, 1)


def test_each_worker_of_each_rank_is_marked_as_another_share(ops, files):
    for whole in ops.data.range(9), numbers(ops, files), interleaved(ops, files[:3]):
        parts = [copied(each) for rank in shards_of(whole, 4) for each in workers_of(rank, 2)]
        marks = [[n.attrs[SHARE] for n in each.graph.nodes if SHARE in n.attrs] for each in parts]
        assert sorted(tuple(each[-1]) for each in marks) == [(8, index) for index in range(8)]
        assert records_in(*parts) == records_in(whole)


def test_a_mix_goes_on_where_an_endless_source_has_too_few_records(ops):
    sources = [ops.data.from_tensors(np.int64(-1)).repeat(), ops.data.range(9).repeat()]
    mix = ops.data.sample_from_datasets(sources, seed=1, stop_on_empty_dataset=True)
    assert [len(list(islice(each, 20))) for each in shards_of(mix, 2)] == [20, 20]
