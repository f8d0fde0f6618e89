"""Each method of TensorFlow Java's `IoOps` is built, with its positional parameters, and run."""

import gzip
import json
import struct

import numpy as np
import pytest

import graphdsl as gd
from tests.children import PATIENCE
from tests.support import evaluate, fails, plain

# Its only feature is "n", with the int 7.
EXAMPLE = bytes.fromhex("0a0b0a090a016e12041a020807")
# That is its context, and its feature list "s" has one step, with the int 9.
SEQUENCE = EXAMPLE + bytes.fromhex("120e0a0c0a017312070a051a030a0109")
NO_DEFAULT = np.zeros(0, np.int64)
SPARSE = np.array([[0, 1], [1, 0]]), [5, 6], np.array([2, 2])


def run_in_order(ops, *steps):
    with gd.Session(ops.graph) as session:
        return [plain(session.run(step, timeout=PATIENCE)) for step in steps]


VALUES = {
    "decode_base64": (lambda io: io.decode_base64("aGk"), b"hi"),
    "encode_base64": (lambda io: io.encode_base64("hi", pad=True), b"aGk="),
    "decode_compressed": (
        lambda io: io.decode_compressed(gzip.compress(b"hi"), compression_type="GZIP"),
        b"hi",
    ),
    "decode_csv": (lambda io: io.decode_csv("1,", [[0], ["none"]]), [1, b"none"]),
    "decode_json_example": (
        lambda io: io.decode_json_example(
            json.dumps({"features": {"feature": {"n": {"int64List": {"value": [7]}}}}})
        ),
        EXAMPLE,
    ),
    "decode_raw": (lambda io: io.decode_raw(struct.pack("<2h", 1, -2), gd.int16), [1, -2]),
    "serialize_tensor, parse_tensor": (
        lambda io: io.parse_tensor(io.serialize_tensor([[1, 2]]), gd.int32),
        [[1, 2]],
    ),
    "serialize_sparse": (
        lambda io: io.parse_tensor(io.serialize_sparse(*SPARSE)[1], gd.int32),
        [5, 6],
    ),
    "serialize_many_sparse, deserialize_many_sparse": (
        lambda io: [*io.deserialize_many_sparse(io.serialize_many_sparse(*SPARSE), gd.int32)],
        [[[0, 1], [1, 0]], [5, 6], [2, 2]],
    ),
    "parse_example": (
        lambda io: io.parse_example([EXAMPLE], [], [], ["n"], [NO_DEFAULT], [], [[]]).dense_values,
        [[7]],
    ),
    "parse_single_example": (
        lambda io: io.parse_single_example(EXAMPLE, [], 1, ["n"], [], [gd.int64], []).sparse_values,
        [[7]],
    ),
    "parse_sequence_example": (
        lambda io: (
            io.parse_sequence_example(
                [SEQUENCE], [], [NO_DEFAULT], [], [], ["n"], [], ["s"], [], [gd.int64], []
            ).feature_list_dense_values
        ),
        [[[9]]],
    ),
    "parse_single_sequence_example": (
        lambda io: (
            io.parse_single_sequence_example(
                SEQUENCE, [], [], ["n"], [], ["s"], [NO_DEFAULT], "", [], [gd.int64], []
            ).feature_list_dense_values
        ),
        [[9]],
    ),
    "sharded_filename": (lambda io: io.sharded_filename("a", 1, 3), b"a-00001-of-00003"),
    "sharded_filespec": (lambda io: io.sharded_filespec("a", 3), b"a-?????-of-00003"),
}


@pytest.mark.parametrize("methods", VALUES)
def test_values(ops, methods):
    build, expected = VALUES[methods]
    assert plain(evaluate(build(ops.io))) == expected


def test_files(ops, tmp_path):
    path = tmp_path / "note.txt"
    steps = ops.io.write_file(path, "hi"), ops.io.read_file(path)
    found = run_in_order(ops, *steps, ops.io.matching_files(tmp_path / "*.txt"))
    assert found == [None, b"hi", [bytes(path)]]


@pytest.mark.parametrize("kind", ["fifo_queue", "padding_fifo_queue", "random_shuffle_queue"])
def test_queues(ops, kind):
    io = ops.io
    queue = getattr(io, kind)([gd.int32], shapes=[[]])
    *_, size, is_closed, [one], [two], [rest] = run_in_order(
        ops,
        io.queue_enqueue(queue, [1]),
        io.queue_enqueue_many(queue, [[2, 3, 4]]),
        io.queue_close(queue),
        io.queue_size(queue),
        io.queue_is_closed(queue),
        io.queue_dequeue(queue, [gd.int32]),
        io.queue_dequeue_many(queue, 2, [gd.int32]),
        io.queue_dequeue_up_to(queue, 5, [gd.int32]),
    )
    assert (size, is_closed, len(rest), sorted([one, *two, *rest])) == (4, True, 1, [1, 2, 3, 4])


def test_priority_queue(ops):
    queue = ops.io.priority_queue([gd.string], [[]])
    fill = ops.io.queue_enqueue_many(queue, [[2, 1], ["late", "early"]])
    first = ops.io.queue_dequeue(queue, [gd.int64, gd.string])
    assert run_in_order(ops, fill, first)[1] == [1, b"early"]


def test_python_values_take_the_dtypes_of_the_handle_that_they_go_into(ops):
    queue = ops.io.fifo_queue([gd.int64, gd.float64])
    numbers = ops.lists.tensor_list_push_back(ops.lists.empty_tensor_list([], -1, gd.float64), 1)
    total = ops.var_handle(gd.int64, [])
    writes = [ops.io.queue_enqueue(queue, [1, 2]), ops.assign_variable(total, 3)]
    reads = [ops.io.queue_dequeue(queue), ops.read_variable(total)]
    last = ops.lists.tensor_list_pop_back(numbers, []).tensor
    assert run_in_order(ops, writes, reads, last)[1:] == [[[1, 2.0], 3], 1.0]


def write_database(path):
    lmdb = pytest.importorskip("lmdb")
    with lmdb.open(str(path)) as database, database.begin(write=True) as transaction:
        transaction.put(b"key", b"ab")


READERS = {
    "whole_file_reader": ([], lambda path: path.write_bytes(b"ab")),
    "text_line_reader": ([], lambda path: path.write_bytes(b"ab\ncd\n")),
    "fixed_length_record_reader": ([2], lambda path: path.write_bytes(b"abcd")),
    "tf_record_reader": ([], lambda path: gd.write_records(path, [b"ab", b"cd"])),
    "lmdb_reader": ([], write_database),
}


@pytest.mark.parametrize("kind", READERS)
def test_readers(ops, kind, tmp_path):
    arguments, write = READERS[kind]
    write(tmp_path / "data")
    reader, files = getattr(ops.io, kind)(*arguments), ops.io.fifo_queue([gd.string])
    fill = ops.io.queue_enqueue(files, [tmp_path / "data"])
    assert run_in_order(ops, fill, ops.io.reader_read(reader, files).value)[1] == b"ab"


def test_a_readers_counters_and_state(ops):
    io = ops.io
    reader, work = io.identity_reader(), io.fifo_queue([gd.string], shapes=[[]])
    counts = [io.reader_num_records_produced(reader), io.reader_num_work_units_completed(reader)]
    with gd.Session(ops.graph) as session:
        session.run(io.queue_enqueue_many(work, [["a", "b", "c"]]))
        assert plain(session.run(io.reader_read_up_to(reader, work, 1).values)) == [b"a"]
        assert session.run(io.reader_read(reader, work).value) == b"b"
        state = session.run(io.reader_serialize_state(reader))
        assert session.run(counts) == [2, 2]
        session.run(io.reader_reset(reader))
        assert session.run(counts) == [0, 0]
        session.run(io.reader_restore_state(reader, state))
        assert session.run(counts) == [2, 2]


def test_big_query_reader_needs_no_service_until_it_reads(ops):
    reader = ops.io.big_query_reader(
        "project", "dataset", "table", ["fare"], 1, test_end_point="127.0.0.1:1"
    )
    assert evaluate(ops.io.reader_num_records_produced(reader)) == 0


def test_an_object_in_the_place_of_its_handle_is_named(ops):
    with fails("INVALID_ARGUMENT", "wanted resource, found <Queue .*; pass its .handle"):
        ops.io.queue_size(ops.io.queue(gd.int32))
