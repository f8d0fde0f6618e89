import gzip
import os
from pathlib import Path

import pytest

import graphdsl as gd
from graphdsl.data_lint import sampling
from graphdsl.data_lint.report import check_data

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.fixture(autouse=True)
def odd_files(folder):
    whole = Path("rides-0").read_bytes()
    Path("cut").write_bytes(whole[:-3])
    Path("flipped").write_bytes(whole[:20] + b"?" + whole[21:])
    Path("cut.gz").write_bytes(Path("packed").read_bytes()[:-3])
    Path("pointer").write_bytes(POINTER)
    Path("a.csv.gz").write_bytes(gzip.compress(Path("a.csv").read_bytes()))
    Path("like-zlib.txt").write_text("x^2 + 1\n")
    Path("empty").touch()


def records(ops, names, compression=""):
    return gd.Dataset(ops.data.tf_record_dataset(names, compression, 0))


def lines(ops, names, compression=""):
    return gd.Dataset(ops.data.text_line_dataset(names, compression, 0))


def queued(ops, names, compression=""):
    queue = ops.io.queue(gd.string)
    queue.enqueue_many([names])
    return ops.io.reader(ops.io.tf_record_reader(compression_type=compression), queue).read()


@pytest.mark.parametrize("source", [records, queued])
@pytest.mark.parametrize(
    ("name", "compression", "expected"),
    [
        ("rides-0", "", []),
        ("packed", "GZIP", []),
        ("empty", "", []),
        ("rides-9", "", ["GD830"]),
        (".", "", ["GD830"]),
        ("packed", "", ["GD834"]),
        ("packed", "ZLIB", ["GD834"]),
        ("rides-0", "GZIP", ["GD834"]),
        ("cut", "", ["GD835"]),
        ("flipped", "", ["GD835"]),
        ("cut.gz", "GZIP", ["GD835"]),
        ("a.csv", "", ["GD835"]),
        ("pointer", "", ["GD835"]),
        ("pointer", "GZIP", ["GD835"]),
    ],
)
def test_record_files(ops, codes, source, name, compression, expected):
    source(ops, name, compression)
    assert codes() == expected


@pytest.mark.parametrize(
    ("name", "compression", "expected"),
    [
        ("a.csv", "", []),
        ("a.csv.gz", "GZIP", []),
        ("like-zlib.txt", "", []),
        ("a.csv", "GZIP", ["GD834"]),
        ("a.csv.gz", "", ["GD836"]),
        ("pointer", "", ["GD836"]),
    ],
)
def test_text_that_is_misread_without_failing_only_warns(
    ops, codes, caplog, name, compression, expected
):
    lines(ops, name, compression)
    assert (codes(), caplog.text) == (expected, "")


@pytest.mark.parametrize(
    ("name", "expected"), [("a.csv", []), ("gone", ["GD830"]), ("pointer", ["GD836"])]
)
def test_whole_files(ops, codes, name, expected):
    ops.data.from_tensor_slices(["b.csv", name]).map(ops.io.read_file)
    assert codes() == expected


def test_one_finding_counts_the_files_and_the_nodes(ops, lint):
    for _ in range(2):
        records(ops, ["rides-0", "rides-*", "gone"])
    [found] = lint()
    assert "'rides-*'" in found.message
    assert "2 of its 3 files" in found.message
    assert "list_files" in found.help
    assert len(found.notes) == 1


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [(["rides-*"], []), (["none-*"], ["GD832"]), (["rides-*", "none-*"], ["GD833"])],
)
@pytest.mark.parametrize("is_dataset", [True, False])
def test_patterns(ops, codes, patterns, expected, is_dataset):
    if is_dataset:
        ops.data.matching_files_dataset(patterns)
    else:
        ops.data.list_files(ops.constant(patterns))
    assert codes() == expected


def test_a_search_that_may_find_nothing_only_warns(ops, codes):
    ops.io.matching_files("none-*")
    assert codes() == ["GD833"]


def test_an_embedded_graph_excuses_no_missing_file(ops, codes):
    ops.data.dataset_from_graph(ops.placeholder(gd.string, []))
    ops.io.read_file("never")
    assert codes() == ["GD830"]


def test_a_file_that_the_graph_writes_need_not_exist(ops, codes):
    ops.io.write_file("later", "text")
    ops.io.read_file("later")
    assert codes() == []
    assert not Path("later").exists()
    ops.io.read_file("never")
    assert codes() == ["GD830"]


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (lambda rows: rows.batch(2), ["GD835"]),
        (lambda rows: rows.take(2), ["GD848"]),
        (lambda rows: rows.ignore_errors(), ["GD848"]),
    ],
)
def test_a_fault_that_the_run_may_never_feel_only_warns(ops, codes, then, expected):
    then(records(ops, "cut"))
    assert codes() == expected


def test_what_could_block_is_counted_but_not_opened(ops):
    os.mkfifo("pipe")
    lines(ops, ["pipe", "/dev/zero", "memory://nowhere/a.txt", "a.csv"])
    lines(ops, ops.placeholder_with_default("gone", []))
    report = check_data(ops.graph, gd.check(ops.graph))
    assert (report.diagnostics, len(report.named), report.unnamed) == ([], 4, 1)
    assert report.opened == {b"a.csv"}


def test_reading_stops_at_the_allowance(ops, codes, monkeypatch):
    Path("long").write_bytes(Path("rides-0").read_bytes() * 3000 + b"cut")
    records(ops, "long")
    assert codes() == ["GD835"]
    monkeypatch.setattr(sampling, "_READ_BYTES", 1000)
    assert codes() == []


def test_an_endless_line_is_not_held(ops, codes, monkeypatch):
    Path("bomb.gz").write_bytes(gzip.compress(b"x" * (1 << 21))[:-3])
    lines(ops, "bomb.gz", "GZIP")
    assert codes() == ["GD835"]
    monkeypatch.setattr(sampling, "_LONGEST_RECORD", 1 << 17)
    assert codes() == []
