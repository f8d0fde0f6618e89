import errno
import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.ops_defs.codec import schema
from graphdsl.records import encoding
from tests.support import fails


def raw(paths):
    return list(gd.Ops().data.from_tfrecords(paths))


def decoded(record):
    """By protobuf, which shares no code with the writer."""
    features = schema.message_class("Example").FromString(record).features.feature
    kinds = {key: feature.WhichOneof("kind") for key, feature in features.items()}
    return {
        key: list(getattr(features[key], kind).value) if kind else [] for key, kind in kinds.items()
    }


def read(paths):
    return list(map(decoded, raw(paths)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "train.tfrecord"


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (np.array([True, False]), [[1], [0]]),
        (np.array([2**63 - 1, 0], np.uint64), [[2**63 - 1], [0]]),
        (np.arange(8).reshape(2, 2, 2), [[0, 1, 2, 3], [4, 5, 6, 7]]),
        ([0.1, 2], [[float(np.float32(0.1))], [2.0]]),
        ([1e10, -np.inf], [[1e10], [-np.inf]]),
        (["né", b"a\0"], [["né".encode()], [b"a\0"]]),
        ([[1, 2], []], [[1, 2], []]),
        ([None, 3], [None, [3]]),
        (np.ma.array([1, 2], mask=[True, False]), [None, [2]]),
        (gd.RaggedValue.from_list([["a", "b"], []]), [[b"a", b"b"], []]),
        (gd.RaggedValue([[1, 2], [3, 4]], [0, 0, 2]), [[], [1, 2, 3, 4]]),
        (gd.SparseValue([[1, 0], [1, 1]], [7, 8], [3, 2]), [[], [7, 8], []]),
    ],
)
def test_a_column_has_a_row_for_each_record(path, column, expected):
    assert gd.write_records(path, {"x": column}) == [str(path)]
    assert [record.get("x") for record in read(path)] == expected


@given(
    st.lists(
        st.fixed_dictionaries(
            {},
            optional={
                "i": st.lists(st.integers(-(2**63), 2**63 - 1), max_size=3),
                "f": st.lists(st.floats(width=32, allow_nan=False), max_size=3),
                "s": st.lists(st.binary(), max_size=3),
            },
        ),
        max_size=6,
    ),
    st.sampled_from([list, iter]),
)
def test_rows_read_back(tmp_path_factory, rows, source):
    assert read(gd.write_records(tmp_path_factory.getbasetemp() / "rows", source(rows))) == rows


def test_a_generator_may_fill_one_row_again(path):
    def rows():
        row = {"array": np.zeros(1, int), "list": [0]}
        for number in range(3):
            row["array"][0] = row["list"][0] = row["number"] = number
            yield row

    gd.write_records(path, rows())
    assert read(path) == [{"array": [n], "list": [n], "number": [n]} for n in range(3)]


@pytest.mark.parametrize("batched", [False, True])
def test_a_parsed_dataset_is_written_as_it_was(ops, tmp_path, batched):
    rows = [{"id": [n], "tags": [b"t"] * n, "steps": [0.5] * (3 - n)} for n in range(4)]
    specs = {"id": gd.Fixed(gd.int64), "tags": gd.Sparse(gd.string), "steps": gd.Ragged(gd.float32)}
    records = ops.data.from_tfrecords(gd.write_records(tmp_path / "first", rows))
    records = records.batch(3) if batched else records
    parsed = records.map(lambda each: ops.io.parse_features(each, specs))
    assert read(gd.write_records(tmp_path / "parsed", parsed, batched=batched)) == rows
    assert read(gd.write_records(tmp_path / "raw", records, batched=batched)) == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": np.array([2**63], np.uint64)}, "'x': 9223372036854775808 does not fit in int64"),
        ({"x": [np.uint64(2**63)]}, "does not fit in int64"),
        ({"x": np.array([1e300])}, "does not fit in float32"),
        ({"x": np.array([1_700_000_001.0])}, "1700000001.0 does not fit in float32"),
        ({"x": [0.5, 2**24 + 1]}, "does not fit in float32"),
        ({"x": [0.5, 2**60 + 1]}, "does not fit in float32"),
        ({"x": [1, 2], "y": [1]}, "2 in 'x', 1 in 'y'"),
        ({"x": 1}, "single value"),
        ({"x": [[1, None]]}, "NoneType"),
        ({"x": np.array(["2024"], "M8[s]")}, "datetime64"),
        ({"x": gd.SparseValue([[0, 1]], [7], [1, 2])}, "gaps"),
        ({"x": gd.SparseValue([[1, 0], [0, 0]], [7, 8], [2, 1])}, "out of order"),
        ({"x": gd.RaggedValue.from_list([[[1], [2, 3]]])}, "lengths"),
        ([{"x": 1}, {"x": 2}, {"x": "a"}, {"x": 3}], "record 2: feature 'x'.*int and str"),
        ([{"x": [[1], [2, 3]]}], "record 0: feature 'x'.*one shape"),
        ([{"x": {"y": 1}}], "record 0: feature 'x'.*dict"),
        ([{1: 1}], "wanted a string"),
        ([b"", {"x": 1}], "record 1: .*bytes and dict"),
        ([(1, 2)], "record 0: .*tuple"),
        (b"record", "in a list"),
    ],
)
def test_what_would_be_lost_is_refused(path, data, message):
    with fails("INVALID_ARGUMENT", message):
        gd.write_records(path, data)
    assert os.listdir(path.parent) == []


@pytest.mark.parametrize("count", [2, 10_000])
def test_floats_that_float32_makes_equal_are_refused(path, count):
    places = 47.6062095 + 1e-7 * np.arange(count)
    for data, batched in [
        ({"x": places}, False),
        (({"x": each} for each in places.tolist()), False),
        (({"x": each} for each in np.array_split(places, min(count, 100))), True),
    ]:
        with fails("INVALID_ARGUMENT", "'x': 47.6062095 and 47.606209.* are equal in float32"):
            gd.write_records(path, data, batched=batched)
        assert not os.path.exists(path)
    gd.write_records(path, {"x": places.astype(np.float32)})


def test_floats_that_merge_by_chance_or_differ_by_noise_are_written(path):
    many = np.random.default_rng(0).normal(290, 1, (100, 2000))
    for column in many, [0.3, 0.1 + 0.2, np.nan, np.inf, np.inf]:
        gd.write_records(path, {"x": column})
        assert len(raw(path)) == len(column)


def test_a_key_keeps_its_type_from_block_to_block(path, monkeypatch):
    monkeypatch.setattr(encoding, "_BLOCK_RECORDS", 2)
    gd.write_records(path, ({"x": x} for x in [0.5, 1, 2, 3]))
    assert gd.infer_features(path) == {"x": gd.Fixed(gd.float32)}
    with fails("INVALID_ARGUMENT", "record 3: feature 'x': wanted integers, as in earlier"):
        gd.write_records(path, ({"x": x} for x in [0, 1, 2, 0.5]))


@pytest.mark.parametrize(
    ("source", "expected"),
    [(list, ["01", "23", "456"]), (iter, ["036", "14", "25"])],
    ids=["runs", "in-turn"],
)
def test_shards_share_the_records(tmp_path, monkeypatch, source, expected):
    monkeypatch.setattr(encoding, "_BLOCK_RECORDS", 2)
    paths = gd.write_records(tmp_path / "v1.2.tfrecord.gz", source("0123456"), shards=3)
    names = [f"v1.2-0000{index}-of-00003.tfrecord.gz" for index in range(3)]
    assert paths == [str(tmp_path / name) for name in names]
    assert sorted(os.listdir(tmp_path)) == names
    assert [b"".join(raw(path)).decode() for path in paths] == expected


@pytest.mark.parametrize(
    ("name", "stated", "expected"),
    [("a.gz", None, "GZIP"), ("a.gz", "", ""), ("a", "zlib", "ZLIB"), ("a", None, "")],
)
def test_compression(ops, tmp_path, name, stated, expected):
    paths = gd.write_records(tmp_path / name, [b"x"], shards=2, compression_type=stated)
    assert list(ops.data.from_tfrecords(paths, compression_type=expected)) == [b"x"]


@pytest.mark.parametrize("shards", [None, 2])
def test_a_failure_leaves_the_earlier_files(path, shards):
    def failing():
        yield from [b"new"] * 5000
        raise KeyError("the user's own")

    paths = gd.write_records(path, [b"old", b"old"], shards=shards)
    with pytest.raises(KeyError):
        gd.write_records(path, failing(), shards=shards)
    assert raw(paths) == [b"old", b"old"]
    assert len(os.listdir(path.parent)) == len(paths)


@pytest.mark.parametrize("call", ["remove", "replace"])
@pytest.mark.parametrize("done", [1, 2])
def test_a_writer_that_stops_amid_its_renames_leaves_no_set_that_reads(
    tmp_path, monkeypatch, call, done
):
    paths = gd.write_records(tmp_path / "n", [b"old"] * 3, shards=3)
    real, calls = getattr(os, call), []

    def stopping(*names):
        if os.fsdecode(names[-1]) in paths:
            calls.append(names)
            if len(calls) > done:
                raise OSError(errno.EIO, "gone")
        real(*names)

    monkeypatch.setattr(os, call, stopping)
    with pytest.raises(gd.errors.OpError, match=r"gone.*move the files in .*\.partial"):
        gd.write_records(tmp_path / "n", [b"new"] * 3, shards=3)
    assert len(set(raw(list(filter(os.path.exists, paths))))) == 1
    for name in tmp_path / "n-*", tmp_path / "n@3", tmp_path, paths:
        with fails("NOT_FOUND", "n-0000"):
            raw(name)
    for draft in tmp_path.glob(".*.partial/*"):
        shutil.copy(draft, tmp_path)
    assert raw(paths) == [b"new"] * 3


def test_shards_of_another_count_are_not_mixed_in(path):
    gd.write_records(path, [b"old"], shards=3)
    with fails("ALREADY_EXISTS", "one of 3 earlier shards"):
        gd.write_records(path, [b"new"], shards=2)
    assert raw(gd.write_records(path, [b"new"], shards=3)) == [b"new"]


@pytest.mark.parametrize(
    "options", [{"shards": 0}, {"shards": 1.5}, {"compression_type": "zip"}], ids=str
)
def test_bad_options(path, options):
    with fails("INVALID_ARGUMENT", "must be"):
        gd.write_records(path, [b""], **options)


@pytest.mark.peer
@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_tensorflow_reads_the_shards(path, compression):
    tf = pytest.importorskip("tensorflow")
    columns = {"id": np.arange(3), "words": [["a"], [], ["b", "c"]]}
    paths = gd.write_records(path, columns, shards=4, compression_type=compression)
    [records] = tf.data.TFRecordDataset(paths, compression).batch(9)
    specs = {"id": tf.io.FixedLenFeature([], tf.int64), "words": tf.io.RaggedFeature(tf.string)}
    parsed = tf.io.parse_example(records, specs)
    assert parsed["id"].numpy().tolist() == [0, 1, 2]
    assert parsed["words"].to_list() == [[b"a"], [], [b"b", b"c"]]
