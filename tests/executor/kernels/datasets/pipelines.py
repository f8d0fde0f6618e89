"""A small pipeline for each kind of cursor. Each is built in a folder that `write_files` filled."""

import sqlite3
from contextlib import closing
from pathlib import Path

import lmdb
import numpy as np

import graphdsl as gd
from tests.records import example, write_records
from tests.support import add, traced


def write_files():
    write_records(Path("a.records"), [example(n=[n]) for n in range(5)])
    write_records(Path("b.records"), [example(n=[n]) for n in range(5, 8)], "GZIP")
    Path("a.csv").write_text("n,word\n1,a\n2,b\n3,c\n4,d\n")
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript("create table t(n); insert into t values (3), (1), (2), (5)")
    with lmdb.open("a.lmdb") as environment, environment.begin(write=True) as writing:
        for key in (b"a", b"b", b"c"):
            writing.put(key, key * 2)


def numbers(ops):
    return ops.data.range(9)


def rows(ops):
    """Vectors of 0 to 4 entries."""
    return ops.data.range(5).map(lambda n: ops.fill([n], n))


def faulty(ops):
    """Every fourth element is an error."""
    return numbers(ops).map(lambda n: 12 // (n % 4))


def counted(ops):
    """With an effect, so that a state must hold the elements that were read ahead."""
    table = ops.lookup.mutable_table(gd.int64, gd.int64, default=0)
    return numbers(ops).map(
        lambda n: ops.with_control_dependencies([table.insert(n, n)]).identity(n)
    )


def with_function(ops, op, body, *inputs, **attrs):
    source = numbers(ops).handle
    captured, function = traced(ops, source, body)
    return add(ops, op, source, captured, *inputs, f=function, **attrs).output


def fastest_branch(ops):
    source = numbers(ops).handle
    _, branch = traced(ops, [source.type], lambda each: gd.Dataset(each).batch(2).handle)
    return ops.data.choose_fastest_branch_dataset(source, 2, 1, [], 2, [branch, branch], [0, 0])


def parsed(ops):
    records = ops.data.from_tfrecords("a.records").batch(2).handle
    layout = {"sparse_keys": [], "sparse_types": [], "dense_keys": ["n"], "dense_shapes": [[]]}
    return add(ops, "ParseExampleDatasetV2", records, 1, [np.int64(0)], **layout).output


def generated(ops):
    return ops.data.from_generator(lambda: iter(range(5)), output_signature=gd.TensorSpec(gd.int64))


def inner_range(ops):
    return lambda n: ops.data.range(n % 3).handle


# TensorFlow runs these too.
SHARED = {
    "range": lambda ops: ops.data.range(9, -3, -2),
    "slices": lambda ops: ops.data.from_tensor_slices(([1, 2, 3, 4], ["a", "", "c", "d"])),
    "list": lambda ops: ops.data.from_list([[1], [2, 3], [4]]),
    "sparse-slices": lambda ops: ops.data.sparse_tensor_slice_dataset(
        [[0, 1], [2, 0], [2, 2]], [7, 8, 9], [4, 3]
    ),
    "random": lambda ops: ops.data.random(seed=3).take(7),
    "records": lambda ops: ops.data.from_tfrecords(["a.records", "a.records"]),
    "gzip": lambda ops: ops.data.from_tfrecords("b.records"),
    "lines": lambda ops: ops.data.from_text_lines("a.csv"),
    "fixed-length": lambda ops: ops.data.from_fixed_length_records("a.csv", 4, header_bytes=7),
    "csv": lambda ops: ops.data.csv_dataset(
        "a.csv", "", 64, True, ",", True, "", np.zeros(0, int), [[0], [""]], np.zeros(0, int)
    ),
    "sheet": lambda ops: ops.data.from_csv("a.csv"),
    "sql": lambda ops: ops.data.from_sql("a.db", "select n from t order by n", [gd.int64]),
    "map": faulty,
    "filter": lambda ops: faulty(ops).filter(lambda n: n > 4),
    "take_while": lambda ops: numbers(ops).take_while(lambda n: n < 5),
    "ignore_errors": lambda ops: faulty(ops).ignore_errors(),
    "counts": lambda ops: numbers(ops).skip(2).take(5).repeat(2).shard(3, 1),
    "unique": lambda ops: numbers(ops).map(lambda n: n * n % 7).unique(),
    "scan": lambda ops: numbers(ops).scan(np.int64(0), lambda total, n: (total + n, total)),
    "prefetch": lambda ops: faulty(ops).prefetch(2),
    "shuffle": lambda ops: numbers(ops).shuffle(4, seed=1).repeat(2),
    "shuffle-once": lambda ops: numbers(ops).shuffle(20, 2, False).repeat(2),
    "shuffle-effects": lambda ops: counted(ops).shuffle(4, seed=1),
    "shuffle-and-repeat": lambda ops: (
        add(ops, "ShuffleAndRepeatDataset", numbers(ops).handle, 4, 1, 2, 2).output
    ),
    "cache": lambda ops: numbers(ops).shuffle(4, seed=1).cache().repeat(2),
    "zip": lambda ops: numbers(ops).zip(rows(ops)),
    "concatenate": lambda ops: faulty(ops).concatenate(numbers(ops).take(2)),
    "choose": lambda ops: ops.data.choose_from_datasets(
        [numbers(ops), ops.data.range(20, 22)], ops.data.range(2).repeat(4), False
    ),
    "flat_map": lambda ops: numbers(ops).flat_map(lambda n: ops.data.range(n % 3)),
    "interleave": lambda ops: numbers(ops).take(6).interleave(ops.data.range, 3, 2),
    "parallel-interleave": lambda ops: numbers(ops).take(6).interleave(ops.data.range, 3, 2, 2),
    "legacy-interleave": lambda ops: with_function(
        ops, "LegacyParallelInterleaveDatasetV2", inner_range(ops), 2, 1, 1, 1
    ),
    "batch": lambda ops: faulty(ops).skip(1).batch(2),  # TensorFlow would fuse a map with it
    "map-and-batch": lambda ops: with_function(
        ops, "MapAndBatchDataset", lambda n: n * 2, 2, 1, False
    ),
    "padded_batch": lambda ops: rows(ops).padded_batch(2),
    "sparse_batch": lambda ops: rows(ops).sparse_batch(2, [5]).map(ops.sparse.to_dense),
    "unbatch": lambda ops: rows(ops).unbatch(),
    "rebatch": lambda ops: numbers(ops).batch(4).rebatch([1, 2]),
    "split-batches": lambda ops: add(ops, "RebatchDataset", numbers(ops).batch(4).handle, 2).output,
    "window": lambda ops: numbers(ops).window(3, 2).flat_map(lambda each: each.batch(3)),
    "slides": lambda ops: ops.data.sliding_window_dataset(numbers(ops).handle, 3, 2, 1),
    "group_by_window": lambda ops: numbers(ops).group_by_window(
        lambda n: n % 2, lambda _, each: each.batch(2), 3
    ),
    "group_by_reducer": lambda ops: numbers(ops).group_by_reducer(
        lambda n: n % 4, lambda key: key * 0, lambda total, n: total + n
    ),
    "parse": parsed,
    "assert_cardinality": lambda ops: numbers(ops).unique().assert_cardinality(9),
    "hints": lambda ops: ops.data.model_dataset(
        ops.data.private_thread_pool_dataset(numbers(ops).handle, 2)
    ),
    "fastest": lambda ops: ops.data.choose_fastest_dataset([numbers(ops).handle] * 2, 2),
    "fastest-branch": fastest_branch,
}
PIPELINES = SHARED | {
    "matching-files": lambda ops: ops.data.matching_files_dataset("a.*"),
    "lmdb": lambda ops: ops.data.lmdb_dataset(["a.lmdb", "a.lmdb"]),
    "global_shuffle": lambda ops: (
        ops.data.range(5).concatenate(ops.data.range(7, 9)).batch(2).global_shuffle(1).repeat(2)
    ),
    "turns": lambda ops: faulty(ops).auto_shard(2, 1),
    "dealt": lambda ops: (
        ops.data.range(5).shuffle(5, seed=1).interleave(ops.data.range).repeat(2).auto_shard(2, 0)
    ),
    "generator": generated,
    "python": lambda ops: numbers(ops).map_python(
        lambda n, rng: n + rng.integers(9), gd.TensorSpec(gd.int64), num_parallel_calls=2, seed=1
    ),
}


def handle_of(name, ops):
    made = PIPELINES[name](ops)
    return made.handle if isinstance(made, gd.Dataset) else made
