import gc
import gzip
import os
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs import strings
from graphdsl.ops_defs.filesystem import files
from tests.records import write_records
from tests.support import add, assert_resumes, elements, evaluate, fails


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, data):
    Path(name).write_bytes(data)
    return name


def values(dataset):
    """The outcomes of a dataset of one component, without the tuples."""
    return [each[0] if isinstance(each, tuple) else each for each in elements(dataset)]


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_records(ops, compression):
    contents = {"a": [b"1", b"", b"3"], "b": [], "c": [b"4"]}
    paths = [write_records(name, records, compression) for name, records in contents.items()]
    dataset = ops.data.tf_record_dataset(paths, compression, -1)
    assert values(dataset) == [b"1", b"", b"3", b"4"]
    assert_resumes(dataset)


def test_after_a_cut_or_missing_file_comes_the_next(ops):
    whole = write_records("whole", [b"1", b"2"])
    cut = save("cut", Path(whole).read_bytes()[:-1])
    dataset = ops.data.tf_record_dataset([cut, "none", whole], "", 0)
    assert values(dataset) == [b"1", "DATA_LOSS", "NOT_FOUND", b"1", b"2"]
    assert_resumes(dataset)
    with fails("DATA_LOSS", "cut: record 1 at byte 17"):
        list(gd.iterate(ops.graph, dataset))


def test_records_from_offsets(ops):
    path = write_records("a", [b"1", b"2"])
    dataset = ops.data.tf_record_dataset_from_offsets([path, path], "", 0, [17, 0])
    assert values(dataset) == [b"2", b"1", b"2"]
    assert_resumes(dataset)
    with fails("INVALID_ARGUMENT", "byte_offsets and filenames"):
        ops.data.tf_record_dataset_from_offsets([path, path], "", 0, [17])


def test_lines(ops):
    paths = [save("a", gzip.compress(b"a\r\n\nb")), save("b", gzip.compress(b"c\n"))]
    dataset = ops.data.text_line_dataset(paths, "GZIP", 0)
    assert values(dataset) == [b"a", b"", b"b", b"c"]
    assert_resumes(dataset)


def test_fixed_length_records(ops):
    paths = [save("odd", b"<abc>"), save("even", b"<abcd>")]
    dataset = add(ops, "FixedLengthRecordDataset", paths, 1, 2, 1, 0).output
    assert values(dataset) == ["INVALID_ARGUMENT", b"ab", b"cd"]
    assert_resumes(dataset)
    packed = save("packed", gzip.compress(b"<abc>"))
    assert values(ops.data.fixed_length_record_dataset(packed, 1, 2, 1, 0, "GZIP")) == [
        b"ab",
        "DATA_LOSS",
    ]


def csv_rows(ops, paths, defaults, *, header=True, select=(), exclude=()):
    select, exclude = np.array(select, np.int64), np.array(exclude, np.int64)
    return ops.data.csv_dataset(paths, "", 1, header, ",", True, "", select, defaults, exclude)


def test_after_a_bad_row_or_header_comes_the_next_row(ops):
    paths = [
        save("a", b'n,s\r\n1,"x\ny"\r\nx,b\r\n2\r\n3,\r\nx,c'),
        save("b", b'n"\n4,d\n'),
        save("c", b""),
    ]
    dataset = csv_rows(ops, paths, [0, "?"])
    bad = "INVALID_ARGUMENT"
    assert elements(dataset) == [(1, b"x\ny"), bad, bad, (3, b"?"), bad, bad, (4, b"d"), bad]
    assert_resumes(dataset)
    with fails(bad, r"a: row 3 \('x,b'\), column 0: wanted int32"):
        list(gd.iterate(ops.graph, dataset))


def test_columns_are_selected_or_excluded(ops):
    path = save("a", b"1,2,3\n")
    assert elements(csv_rows(ops, path, [0], header=False, select=[1])) == [(2,)]
    assert elements(csv_rows(ops, path, [0, 0], header=False, exclude=[1])) == [(1, 3)]
    with fails("INVALID_ARGUMENT", "not both"):
        csv_rows(ops, path, [0], select=[1], exclude=[0])


@pytest.mark.parametrize(
    ("op", "inputs", "words"),
    [
        ("TFRecordDataset", ([["a"]], "", 0), "filenames must have rank 1 or less"),
        ("TFRecordDataset", ("a", "", -2), "buffer_size must be at least -1"),
        ("TextLineDataset", ("a", "gzip", 0), "must be '', 'GZIP' or 'ZLIB'"),
        ("FixedLengthRecordDataset", ("a", 0, 0, 0, 0), "record_bytes must be at least 1"),
    ],
)
def test_mistakes_raise_when_built_or_else_when_run(ops, op, inputs, words):
    with fails("INVALID_ARGUMENT", words):
        add(ops, op, *inputs)
    fed = [ops.placeholder(gd.int64 if isinstance(each, int) else gd.string) for each in inputs]
    with fails("INVALID_ARGUMENT", words):
        gd.iterate(ops.graph, add(ops, op, *fed).output, dict(zip(fed, inputs, strict=True)))


def test_one_file_is_open_at_a_time_and_none_once_dropped(ops):
    def open_files():
        return sum(isinstance(each, files.File) and not each.closed for each in gc.get_objects())

    paths = [save(name, b"line\n" * 50_000) for name in "ab"]
    gc.collect()  # or an earlier test's files could go in between
    before, dataset = open_files(), ops.data.text_line_dataset(paths, "", 0)
    iterator = gd.iterate(ops.graph, dataset)
    assert open_files() == before
    assert len(list(islice(iterator, 50_001))) == 50_001
    assert open_files() == before + 1
    del iterator
    assert open_files() == before


def test_blocks_are_bounded_in_bytes(ops):
    dataset = ops.data.tf_record_dataset(write_records("a", [bytes(1000)] * 100), "", 0)
    feed = Feed(*Runtime(ops.graph, gd.Tuning(block_bytes=5000)).plan([dataset.name]).run())
    counts = list(iter(lambda: feed.read(100).count, 0))
    assert (sum(counts), max(counts)) == (100, 4)


def test_batches_of_large_records_need_no_copy(ops):
    records = [bytes([index]) * (1000 + index % 7) for index in range(250)]
    source = ops.data.tf_record_dataset(write_records("a", records), "", 0)
    dataset = ops.data.batch_dataset(source, 8, False)
    with mock.patch.object(strings, "repack", wraps=strings.repack) as copies:
        batches = list(gd.iterate(ops.graph, dataset, tuning=gd.Tuning(block_bytes=20_000)))
    assert [record for [batch] in batches for record in batch] == records
    assert copies.call_count <= 1  # the first read knows no sizes yet


def test_matching_files_are_sorted_within_each_pattern(ops):
    for name in ("b", "a2", "a1"):
        save(name, b"")
    os.mkdir("a3")
    dataset = ops.data.matching_files_dataset(["b", "none", "a*"])
    assert values(dataset) == [b"./b", b"./a1", b"./a2"]
    assert_resumes(dataset)
    assert values(ops.data.matching_files_dataset("c*")) == ["NOT_FOUND"]


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_dataset_is_written(ops, compression):
    source = ops.data.tensor_slice_dataset([["a", "", "bc"]])
    evaluate(ops.data.dataset_to_tf_record(source, "out", compression))
    assert values(ops.data.tf_record_dataset("out", compression, 0)) == [b"a", b"", b"bc"]


def test_a_failing_dataset_writes_nothing(ops):
    source = ops.data.text_line_dataset([save("lines", b"a\n"), "none"], "", 0)
    with fails("NOT_FOUND", "none"):
        evaluate(ops.data.dataset_to_tf_record(source, "out", ""))
    with fails("NOT_FOUND", "new: no such folder"):
        evaluate(ops.data.dataset_to_tf_record(source, "new/out", ""))
    assert os.listdir() == ["lines"]


@pytest.mark.parametrize("components", [[[1]], [["a"], ["b"]], [[["a", "b"]]]])
def test_only_single_strings_are_written(ops, components):
    with fails("INVALID_ARGUMENT", "each element must be one string"):
        ops.data.dataset_to_tf_record(ops.data.tensor_slice_dataset(components), "out", "")
