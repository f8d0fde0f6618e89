"""Folders, patterns and sets of shards, on disk and by URL."""

import contextlib
import os
import sqlite3

import pytest

import graphdsl as gd
from graphdsl.data.paths import expand
from graphdsl.ops_defs.filesystem.files import written_whole
from tests.support import evaluate, fails

SIDE_FILES = [
    *("_SUCCESS", "._SUCCESS.crc", ".0a.partial/a", "_temporary/0/a", "_committed_12", "a~"),
    *("a.graphdsl-cache", "_metadata", "Thumbs.db", "~$a", "a_$folder$"),
]


@pytest.fixture(params=["disk", "url"])
def find(request, tmp_path):
    """Makes these files, and gives the names that a path among them stands for."""
    root = f"{tmp_path}/"
    if request.param == "url":
        memory = pytest.importorskip("fsspec").filesystem("memory")
        request.addfinalizer(lambda: memory.rm(str(tmp_path), recursive=True))
        root = f"memory://{root[1:]}"

    def find(path, names=(), content=b"x"):
        for name in names:
            with written_whole(os.fsencode(root + name)) as file:
                file.write(content)
        return [os.fsdecode(each).removeprefix(root) for each in expand(root + path)]

    return find


def shards(count, numbers=None, name="t-{:05}-of-{:05}"):
    return [name.format(number, count) for number in numbers or range(count)]


def test_side_files_are_no_data_unless_the_pattern_spells_them(find):
    data = ["_old", "a"]
    assert find("*", [*SIDE_FILES, *data]) == find("") == data
    assert find("a*") == ["a"]
    assert find(".*.crc") == ["._SUCCESS.crc"]
    assert find("*.graphdsl-cache") == ["a.graphdsl-cache"]
    with fails("NOT_FOUND", "no file matches"):
        find("*/a")


@pytest.mark.parametrize(
    ("path", "names", "code", "message"),
    [
        ("", ["_SUCCESS"], "NOT_FOUND", "holds no data file"),
        ("*", ["_SUCCESS"], "NOT_FOUND", "no file matches"),
        ("*", ["d/a"], "NOT_FOUND", "only folders"),
        ("", ["a", "d/b"], "FAILED_PRECONDITION", "found a folder in it"),
        ("", ["train.csv", "test.csv"], "INVALID_ARGUMENT", "one dataset"),
        ("", ["a.txt", "README.md"], "INVALID_ARGUMENT", "one dataset"),
        ("", ["a-0-of-1", "b-0-of-1"], "INVALID_ARGUMENT", "one dataset"),
        ("", shards(3, [0, 2]), "NOT_FOUND", "t-00001-of-00003: missing"),
        ("t-*", shards(3, [1, 2]), "NOT_FOUND", "t-00000-of-00003: missing"),
        ("t-*", shards(3, [1, 3]), "NOT_FOUND", "t-00002-of-00003: missing"),
        ("t@3", shards(3, [0, 1]), "NOT_FOUND", "t-00002-of-00003: missing"),
        ("*/t@2", ["d/t-00000-of-00002"], "NOT_FOUND", "t-00001-of-00002: missing"),
        ("t@4", shards(3), "NOT_FOUND", "no such file"),
        ("t-*", shards(2) + shards(3), "INVALID_ARGUMENT", "two sets"),
        ("t-*", ["t-0-of-1", "t-0-of-1.gz"], "INVALID_ARGUMENT", "two sets"),
    ],
)
def test_what_would_lose_double_or_mix_records_is_refused(find, path, names, code, message):
    with fails(code, message):
        find(path, names)


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("", ["a.csv", "b.1.csv.gz"]),
        ("t-0000[01]-*", shards(3, [0, 1])),
        ("t-*", shards(2, [1, 2])),
        ("t-*", ["t-0-of-2-ab.parquet", "t-1-of-2-cd.parquet"]),
        ("*", ["a-0-of-1", "b-0-of-2", "b-1-of-2"]),
        ("t@2", ["t@2"]),
        ("t@2.gz", shards(2, name="t-{:05}-of-{:05}.gz")),
        ("t.rec@2", shards(2, name="t-{:05}-of-{:05}.rec")),
        ("t.rec@2.gz", shards(2, name="t.rec-{:05}-of-{:05}.gz")),
    ],
)
def test_what_is_whole_or_chosen_is_found(find, path, names):
    assert find(path, names) == names


def test_only_empty_files_are_no_data(find):
    with fails("NOT_FOUND", "only empty files"):
        find("*", ["a", "b"], b"")
    assert find("a") == ["a"]


def test_a_written_set_is_read_by_its_count(ops, tmp_path):
    gd.write_records(tmp_path / "a.rec.gz", [b"x", b"y"], shards=2)
    assert list(ops.data.from_tfrecords(tmp_path / "a@2.rec.gz")) == [b"x", b"y"]


def test_a_tilde_is_the_home_folder_for_readers_and_writers(ops, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / "words.txt").write_text("a\nb\n")
    with contextlib.closing(sqlite3.connect(home / "words.db")) as database:
        database.executescript("CREATE TABLE words AS SELECT 'b'")
    monkeypatch.chdir(tmp_path)
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(home))

    words = ops.data.from_sql("~/words.db", "SELECT * FROM words", gd.string)
    words.map(ops.lookup.vocabulary("~/words.txt").lookup).cache("~/ids").export("~/ids.pb")
    assert list(gd.load_dataset("~/ids.pb")) == [1]
    evaluate(words.to_tfrecord("~/words.tfrecord"))
    assert list(ops.data.from_tfrecords("~/words.tfrecord")) == [b"b"]
    assert (home / "ids.graphdsl-cache").exists()
    assert not (tmp_path / "~").exists()


def test_what_is_no_path_is_refused(ops):
    for call in gd.load, gd.load_dataset, gd.load_model, ops.graph.save, ops.data.range(1).export:
        with fails("INVALID_ARGUMENT", "wanted a path, found None"):
            call(None)
    with fails("INVALID_ARGUMENT", "static_table takes a list"):
        ops.lookup.vocabulary(["a", "b"])
