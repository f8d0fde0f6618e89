"""Splits, shards and metadata. The expected orders are those of tensorflow-datasets 4.9."""

import json
import pickle
from itertools import count, islice
from pathlib import Path

import pytest

import graphdsl as gd
from graphdsl.cli import main
from graphdsl.data_lint.report import check_data
from tests.indexed_files import feature, members, repeated, tensor, write_tfds
from tests.records import example, write_records
from tests.support import assert_resumes, fails

LONG = [32, 5, 0, 48, 16, 70, 33, 17, 1, 64, 20, 20, 31, 15, 16, 40, 50, 3, 32, 90, 7]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("small", {"train": [4, 3, 3], "test": [2]})


def write(folder, lengths, *arguments, **info):
    numbers = count()
    splits = {
        name: [[example(n=[n]) for n in islice(numbers, size)] for size in sizes]
        for name, sizes in lengths.items()
    }
    return write_tfds(folder, members(n=tensor("int64")), splits, *arguments, **info)


def numbers(ops, *arguments, **options):
    return ops.data.from_tfds(*arguments, **options).map(lambda row: row["n"])


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("all", range(12)),
        ("test + train[:2]", [10, 11, 0, 1]),
        ("train[25%:35%]", [2, 3]),  # halves round to the even number
        ("train[-20%:]", [8, 9]),
        ("train[0:12.5%]", [0]),
        ("train[3:-4]", [3, 4, 5]),
        ("train[1shard]", [4, 5, 6]),
        ("train[-1shard]", [7, 8, 9]),
        ("train[:-2shard]+train[5:5]", range(4)),
    ],
)
def test_splits(ops, split, expected):
    dataset = numbers(ops, "small", split)
    assert (list(dataset), len(dataset)) == (list(expected), len(expected))


@pytest.mark.parametrize(
    ("split", "words"),
    [
        (None, "say which split"),
        ("trian", "did you mean 'train'"),
        ("train[3]", "write it as in"),
        ("train[1:2:3]", "write it as in"),
        ("train[1.5:]", "write it as in"),
        ("train[1shard:5%]", "write it as in"),
        ("train[:101%]", "from -100 to 100"),
        ("train[:11]", "only 10"),
        ("train[:0shard]", "no example"),
        ("all[:5]", "cannot be sliced"),
        (["train"], "must be a string"),
    ],
)
def test_bad_splits(ops, split, words):
    with fails("INVALID_ARGUMENT", words):
        ops.data.from_tfds("small", split)


def test_shards_take_turns_as_in_an_interleave(ops):
    write("long", {"train": LONG})
    ends = [sum(LONG[: n + 1]) for n in range(len(LONG))]
    spans = [(end - size, end) for size, end in zip(LONG, ends, strict=True) if size]
    interleaved = ops.data.from_list([tuple(map(gd.int64.numpy.type, each)) for each in spans])
    expected = list(interleaved.interleave(ops.data.range, 16, 16))
    dataset = numbers(ops, "long")
    assert list(dataset) == expected
    assert sorted(dataset.skip(500).global_shuffle()) == sorted(expected[500:])
    assert_resumes(dataset.skip(14).handle, limit=4)
    shuffled = list(numbers(ops, "long", shuffle_files=True, seed=3))
    assert shuffled[:240:40] == [101, 331, 527, 223, 381, 316]
    write("ordered", {"train": [20, 20]}, disableShuffling=True)
    assert list(numbers(ops, "ordered")) == list(range(40))


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
@pytest.mark.parametrize("shuffles", [False, True])
def test_shares_cover_a_split(ops, file_format, shuffles, capsys):
    write("other", {"train": [4, 3, 3]}, file_format)
    dataset = numbers(ops, "other", "train[1:]", shuffle_files=shuffles, seed=1)
    assert len(dataset) == 9
    for shards in (2, 4):
        shares = [pickle.loads(pickle.dumps(dataset.auto_shard(shards, n))) for n in range(shards)]
        assert sorted(n for share in shares for n in share) == list(range(1, 10))
    assert main(["records", "count", "other"]) == 0
    assert capsys.readouterr().out.endswith("10\ttotal\n")


def test_it_reads_by_url(ops):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.put("small", "/small", recursive=True)
    dataset = numbers(ops, "memory://small", "train[2:]")
    assert list(dataset) == sorted(dataset.global_shuffle()) == list(range(2, 10))
    memory.rm("/small", recursive=True)


SECOND = Path("small/made-train.tfrecord-00001-of-00003")


def test_a_missing_shard_is_an_error_if_it_is_needed(ops, capsys):
    SECOND.unlink()
    with fails("NOT_FOUND", "00001-of-00003: this shard is missing"):
        ops.data.from_tfds("small", "train")
    assert len(list(ops.data.from_tfds("small", "train[:4]"))) == 4
    for command in (["records", "verify"], ["records", "count"], ["show"]):
        assert main([*command, "small"]) != 0
        assert SECOND.name in "".join(capsys.readouterr())


@pytest.mark.parametrize("found", [0, 2, 4])
def test_a_count_that_differs_is_an_error(ops, found, capsys):
    write_records(SECOND, [example(n=[0])] * found)
    words = f"00001-of-00003: wanted 3 records, as the dataset's metadata says, found {found}"
    plain = numbers(ops, "small", "train")
    [finding] = check_data(ops.graph, gd.check(ops.graph), None).diagnostics
    assert words in finding.message
    for each in (plain, plain.global_shuffle(), numbers(ops, "small", "train", shuffle_files=True)):
        with fails("DATA_LOSS", words):
            list(each)
    assert main(["records", "verify", "small"]) == 1
    assert words in capsys.readouterr().out


def test_a_wrong_folder_or_damaged_metadata_says_so(ops):
    with fails("NOT_FOUND", "pass './small'"):
        ops.data.from_tfds(".", "train")
    with fails("INVALID_ARGUMENT", "from_tfds"):
        ops.data.from_tfrecords("small")
    for name, content in [("features.json", '{"type": "x.Tensor"}'), ("dataset_info.json", "{")]:
        Path("small", name).write_text(content)
        with fails("DATA_LOSS", f"{name}: it is not as TFDS writes it"):
            ops.data.from_tfds("small", "train")


def test_labels_have_names_and_show_prints_them(ops, capsys):
    label = feature("ClassLabel", "classLabel", numClasses="2")
    stored = members(objects=repeated(members(kind=label)), plain=label)
    Path("small/features.json").write_text(json.dumps(stored))
    Path("small/objects-kind.labels.txt").write_bytes(b"cat\r\ndog\r\n")
    info = ops.data.tfds_info("small")
    assert info.label_names == {"objects/kind": ["cat", "dog"], "plain": ["0", "1"]}
    assert info.splits == {"train": 10, "test": 2}
    assert main(["show", "small"]) == 0
    assert "sequence of int64[], 2 classes  cat, dog" in capsys.readouterr().out
