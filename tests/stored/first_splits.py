"""Shares that 0.1.0 split in its own way. That release wrote `v1/first_splits.jsonl` with this.

Each pipeline takes `since`, which gives the options that the changelog's upgrade steps add.
"""

import json
import sys
import tempfile
from contextlib import chdir
from itertools import islice
from pathlib import Path

import graphdsl as gd
from tests.stored.shares import mixed, numbers, rest_of
from tests.stored.shares import write_files as write_lines

RECORDS = [f"records-{number}" for number in range(4)]


def write_files():
    write_lines()
    for number, name in enumerate(RECORDS):
        gd.write_records(name, {"n": [100 * number + n for n in range(7)]})


def lines(ops):
    return numbers(ops, "part-*")


def by_noise(ops, _):
    pairs = gd.Dataset.zip(lines(ops), ops.data.random(seed=3))
    return pairs.filter(lambda _, noise: noise % 4 > 0).map(lambda n, _: n)


def with_failures(ops, _):
    checked = lines(ops).map(lambda n: ops.gather(ops.range(1000), n))
    return checked.take(30).ignore_errors()


def second_reader(ops, _):
    records = gd.Dataset(
        ops.data.tf_record_dataset_from_offsets(RECORDS, "", 0, ops.zeros([0], gd.int64))
    )
    return records.map(lambda each: ops.io.parse_features(each, {"n": gd.Fixed(gd.int64)})["n"])


def generated(ops, since):
    spec = gd.TensorSpec(gd.int64, [])
    return ops.data.from_generator(lambda: range(30), spec, **since(repeatable=True))


def looked_up(ops, _):
    table = ops.lookup.vocabulary("part-02")
    return ops.data.from_text_lines("part-*").map(table.lookup).batch(2, True)


def noisy(ops, **seed):
    return lines(ops).map(lambda n: 1000 * n + ops.random.uniform([], 0, 1000, gd.int64, **seed))


WHOLES = {
    "remainder": lambda ops, _: lines(ops).batch(2, True),
    "remainder-in-memory": lambda ops, _: lines(ops).cache().batch(2, True).repeat(2),
    "remainder-on-disk": lambda ops, _: lines(ops).cache("lines").batch(2, True),
    "remainder-then-shuffle": lambda ops, _: lines(ops).batch(2, True).shuffle(4, seed=1),
    "late-shuffle": lambda ops, _: (
        lines(ops).concatenate(lines(ops).shuffle(4, seed=1)).skip(1).batch(2, True)
    ),
    "filtered-batches": lambda ops, _: lines(ops).batch(2).filter(lambda n: n[0] % 100 < 2),
    "table": looked_up,
    "zipped-noise": by_noise,
    "drawn-noise": lambda ops, _: lines(ops).filter(lambda _: ops.random.uniform([], seed=1) < 0.8),
    "take-then-ignore": with_failures,
    "second-reader": second_reader,
    "generator": generated,
    "generator-batches": lambda ops, since: generated(ops, since).batch(2, True),
    "unseeded": lambda ops, since: lines(ops).shuffle(9, **since(seed=7)).take(30),
    "one-of-two-unseeded": lambda ops, since: mixed(ops).shuffle(9, **since(seed=7)).skip(3),
    "unseeded-files": lambda ops, since: (
        ops.data.list_files("part-*", **since(seed=7))
        .interleave(lambda name: numbers(ops, name))
        .shuffle(4, **since(seed=8))
        .take(30)
    ),
    "seeded-draws": lambda ops, _: noisy(ops, seed=1).shuffle(6, seed=2),
}
# What a loader's worker gets: a share of the rank's share, which may hold an unseeded shuffle.
WORKERS = {
    "remainder": lambda ops: lines(ops).batch(2, True),
    "unseeded": lambda ops: lines(ops).shuffle(9).take(30),
}
EPOCH = 3


def share(name, index, since=dict):
    whole = WHOLES[name](gd.Ops(), since)
    return whole.auto_shard(2, index).map(lambda n: n + 1)


def loader(name, rank, world_size):
    from torchdata.stateful_dataloader import StatefulDataLoader

    from graphdsl.torch import IterableDataset

    dataset = IterableDataset(WORKERS[name](gd.Ops()), rank=rank, world_size=world_size)
    return StatefulDataLoader(dataset, batch_size=None, num_workers=2)


def torch_dataset():
    from graphdsl.torch import IterableDataset

    return IterableDataset(WHOLES["remainder-then-shuffle"](gd.Ops(), dict), rank=1, world_size=2)


def share_sample(name, index):
    """The rest is that of a resume, since the release then began its random ops anew."""
    first, second = (share(name, index, lambda **_: {}) for _ in range(2))
    first.set_epoch(EPOCH)
    with iter(first) as started:
        given, state = rest_of(islice(started, 3)), started.get_state()
    resumed = iter(second)
    resumed.set_state(state)
    return {"name": name, "index": index, "given": given, "state": state, "rest": rest_of(resumed)}


def loader_sample(name, rank, world_size):
    started = loader(name, rank, world_size)
    started.dataset.set_epoch(EPOCH)
    elements = iter(started)
    list(islice(elements, 3))
    place = {"name": name, "rank": rank, "world_size": world_size}
    return {**place, "state": started.state_dict(), "rest": rest_of(elements)}


def torch_sample():
    dataset = torch_dataset()
    dataset.set_epoch(EPOCH)
    elements = iter(dataset)
    list(islice(elements, 3))
    return {"state": dataset.state_dict(), "rest": rest_of(elements)}


def draws_sample(seed):
    iterator = iter(noisy(gd.Ops(), seed=seed).shuffle(6, seed=2))
    list(islice(iterator, 3))
    return {"seed": seed, "state": iterator.get_state(), "rest": rest_of(iterator)}


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_files()
        for file, samples in {
            "first_splits": [share_sample(name, index) for name in WHOLES for index in (0, 1)],
            "first_loaders": [loader_sample("remainder", 1, 2), loader_sample("unseeded", 0, 1)],
            "first_torch": [torch_sample()],
            "first_draws": [draws_sample(1), draws_sample(None)],
        }.items():
            text = "".join(json.dumps(each) + "\n" for each in samples)
            (folder / f"{file}.jsonl").write_text(text, encoding="utf-8")
