"""Over random pipelines, the shares add up to the whole and a resume is exact."""

import json
import random
from itertools import islice

import numpy as np
import pytest

import graphdsl as gd
from tests.executor.pipeline.test_progress import at_bytecode, interrupt
from tests.graphdsl.data.sharding.test_rewrite import numbers, records_in, workers_of
from tests.graphdsl.data.sharding.test_selections import copied, in_a_fork

pytestmark = pytest.mark.filterwarnings("ignore")


def draw(ops, seed):
    return ops.random.uniform([], maxval=1000, dtype=gd.int64, seed=seed)


def twins(ops, n):
    return ops.data.from_tensors(n).repeat(n % 2 + 1)


# Each takes the builders, a dataset and a small number. An element is a pair of a record, which is
# the same in any share, and of noise, which is the share's own unless it selects records.
STAGES = {
    "shuffle": lambda ops, ds, n: ds.shuffle(3 * n, seed=n),
    "fixed-shuffle": lambda ops, ds, n: ds.shuffle(50, seed=n, reshuffle_each_iteration=False),
    "take": lambda ops, ds, n: ds.take(8 * n),
    "skip": lambda ops, ds, n: ds.skip(n),
    "shard": lambda ops, ds, n: ds.shard(2, n % 2),
    "repeat": lambda ops, ds, n: ds.repeat(2),
    "prefetch": lambda ops, ds, n: ds.prefetch(n),
    "rebatch": lambda ops, ds, n: ds.batch(n).unbatch(),
    "filter": lambda ops, ds, n: ds.filter(lambda record, _: record % (n + 2) > 0),
    "draw": lambda ops, ds, n: ds.map(lambda record, _: (record, draw(ops, n))),
    "sift": lambda ops, ds, n: ds.filter(lambda _, noise: noise % 4 > 0),
    "sample": lambda ops, ds, n: ds.filter(lambda *_: draw(ops, n) < 800),
    "enumerate": lambda ops, ds, n: ds.enumerate().map(
        lambda i, each: (each[0] + 100 * i, each[1])
    ),
    "interleave": lambda ops, ds, n: ds.interleave(
        lambda record, noise: twins(ops, record).map(lambda each: (each, noise)),
        cycle_length=n if n > 2 else None,
    ),
    "concatenate": lambda ops, ds, n: ds.concatenate(ops.data.range(n).map(lambda x: (x, x))),
}
SOURCES = {
    "range": lambda ops, files: ops.data.range(23),
    "files": numbers,
    "listed": lambda ops, files: ops.data.list_files(files, seed=3).interleave(
        lambda name: numbers(ops, name)
    ),
    "two-files": lambda ops, files: numbers(ops, ops.data.list_files(files[:2], shuffle=False)),
}


def built(source, steps, files):
    ops = gd.Ops()
    dataset = SOURCES[source](ops, files).map(lambda record: (record, record))
    for name, number in steps:
        dataset = STAGES[name](ops, dataset, number)
    return dataset


def listed(elements):
    return [np.array(each).tolist() for each in elements]


def in_epoch(dataset, epoch):
    dataset.set_epoch(epoch)
    return dataset


def assert_exact_after_an_interrupt(rng, share, same_share, expected):
    iterator = iter(share)
    seen = listed(islice(iterator, rng.randrange(len(expected) + 1)))
    try:
        with at_bytecode(int(10 ** rng.uniform(0, 3.7)), interrupt):
            for element in iterator:
                seen.append(np.array(element).tolist())
    except KeyboardInterrupt:
        pass
    resumed = iter(same_share)
    resumed.set_state(json.loads(json.dumps(iterator.get_state())))
    assert seen + listed(resumed) == expected
    assert seen + listed(iterator) == expected


def check(seed, files):
    rng = random.Random(seed)
    source = rng.choice(list(SOURCES))
    steps = [(rng.choice(list(STAGES)), rng.randint(1, 4)) for _ in range(rng.randint(1, 5))]
    ranks, workers, epoch = rng.randint(1, 4), rng.randint(1, 2), rng.choice([0, 1, 5])
    by_record, tuning = rng.random() < 0.2, gd.Tuning(block_size=rng.choice([1, 3, 64]))
    print(source, steps, ranks, workers, epoch, by_record, tuning)

    def share(rank, worker):
        """As a rank makes it, from a dataset of its own."""
        own = built(source, steps, files).auto_shard(ranks, rank, by_record=by_record)
        return workers_of(own, workers)[worker]

    readers = [
        listed,
        lambda dataset: listed(copied(dataset)),
        lambda dataset: listed(dataset.with_options(tuning)),
        lambda dataset: in_a_fork(lambda: listed(dataset)),
    ]
    places = [(rank, worker) for rank in range(ranks) for worker in range(workers)]
    parts = {place: rng.choice(readers)(in_epoch(share(*place), epoch)) for place in places}
    whole = listed(in_epoch(built(source, steps, files), epoch))
    found = [record for part in parts.values() for record, _ in part]
    assert sorted(found) == records_in([record for record, _ in whole])

    place = rng.choice(places)
    again = in_epoch(share(*place).with_options(tuning), epoch)
    assert_exact_after_an_interrupt(rng, again, share(*place), parts[place])


@pytest.mark.parametrize("seed", range(16))
def test_shares_add_up_and_resume(files, seed):
    check(seed, files)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16, 600))
def test_many_more(files, seed):
    check(seed, files)
