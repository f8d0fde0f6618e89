"""Writes samples of the states of shares and loaders: `python -m tests.stored.shares FOLDER`.

Those of version 1 were written on a machine with five cores.
"""

import json
import sys
import tempfile
from contextlib import chdir
from itertools import islice
from pathlib import Path

import numpy as np

import graphdsl as gd


def write_files():
    for number in range(12):
        lines = [f"{100 * number + line}\n" for line in range(2 + number % 3)]
        Path(f"part-{number:02}").write_text("".join(lines), encoding="utf-8")


def numbers(ops, names):
    return ops.data.from_text_lines(names).map(lambda text: ops.strings.to_number(text, gd.int64))


def mixed(ops, pattern="part-*", **options):
    names = ops.data.list_files(pattern, seed=1)
    return names.interleave(lambda name: numbers(ops, name), **options)


def nested(ops):
    def inner(start):
        return ops.data.range(9).interleave(lambda n: ops.data.range(start + n, start + n + 2))

    return ops.data.range(0, 60, 20).flat_map(inner)


PIPELINES = {
    "default-cycle": lambda ops: mixed(ops).repeat(2),
    "chosen-calls": lambda ops: mixed(ops, num_parallel_calls=-1).shuffle(5, seed=2).repeat(2),
    "three-calls": lambda ops: mixed(ops, num_parallel_calls=3).repeat(2),
    "short-source": lambda ops: mixed(ops, "part-0[0-2]").repeat(3),
    "nested-cycle": nested,
    "two-cycles": lambda ops: mixed(ops).concatenate(mixed(ops)),
    "nested-repeats": lambda ops: ops.data.range(6).shuffle(6, 1).batch(3).repeat(2).repeat(3),
    "by-file": lambda ops: numbers(ops, "part-*").shuffle(5, 1).batch(2).repeat(2).auto_shard(2, 1),
    "dealt": lambda ops: mixed(ops).repeat(3).auto_shard(2, 1),
    "by-record": lambda ops: mixed(ops).repeat(2).auto_shard(2, 0, by_record=True),
    "cut": lambda ops: mixed(ops).skip(5).auto_shard(2, 0).batch(2),
    "whole-batches": lambda ops: ops.data.range(50).cache().batch(4, True).auto_shard(2, 0),
    "filtered": lambda ops: mixed(ops).filter(lambda n: n % 2 > 0).repeat(2).auto_shard(2, 0),
}


def rest_of(elements):
    return [np.asarray(each).tolist() for each in elements]


def loader_dataset():
    from graphdsl.torch import IterableDataset

    return IterableDataset(mixed(gd.Ops()), rank=1, world_size=2)


def share_sample(name):
    iterator = iter(PIPELINES[name](gd.Ops()))
    list(islice(iterator, 4))
    return {"name": name, "state": iterator.get_state(), "rest": rest_of(iterator)}


def loader_sample():
    dataset = loader_dataset()
    dataset.set_epoch(3)
    elements = iter(dataset)
    list(islice(elements, 4))
    return {"state": dataset.state_dict(), "rest": rest_of(elements)}


def write_samples(folder):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_files()
        files = {"shares.jsonl": map(share_sample, PIPELINES), "torch.jsonl": [loader_sample()]}
        for file, samples in files.items():
            lines = [json.dumps(each) + "\n" for each in samples]
            (folder / file).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]).absolute())
