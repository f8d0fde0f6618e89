from pathlib import Path

import numpy as np
import pytest

import graphdsl as gd

SPEC = {"label": gd.Fixed(gd.int64), "x": gd.Fixed(gd.string)}


@pytest.fixture
def records(ops):
    gd.write_records("raw", {"label": [1, 2, 3], "x": [np.ones((3, 5), np.float32).tobytes()] * 3})
    return ops.data.from_tfrecords("raw")


def in_one_map(ops, records, dtype, shape):
    def decode(record):
        values = ops.io.decode_raw(ops.io.parse_features(record, SPEC)["x"], dtype)
        return ops.reshape(ops.cast(values, gd.float32) / 255, shape)

    return records.map(decode)


def in_three_maps(ops, records, dtype, shape):
    rows = records.map(lambda record: ops.io.parse_features(record, SPEC)).shuffle(3)
    pairs = rows.map(lambda row: (row["label"], ops.io.decode_raw(row["x"], dtype))).prefetch(1)
    return pairs.map(lambda _, values: ops.reshape(values, shape))


@pytest.mark.parametrize("build", [in_one_map, in_three_maps])
@pytest.mark.parametrize(
    ("dtype", "shape", "words"),
    [
        (gd.float32, [3, 5], None),
        (gd.float32, [-1, 5], None),
        (gd.float64, [3, 5], "record 0: feature 'x' has 60 bytes, which is no whole number"),
        (gd.uint8, [3, 5], "a dtype of 32 bits would fit"),
        (gd.float32, [4, 4], "15 float32 values, but the shape [4, 4] wants 16"),
        (gd.float32, [-1, 2], "the shape [-1, 2]"),
    ],
)
def test_bytes_are_reported_just_if_the_run_fails(ops, lint, records, build, dtype, shape, words):
    dataset = build(ops, records, dtype, shape)
    if words is None:
        assert (lint(), len(list(dataset))) == ([], 3)
        return
    [found] = lint()
    assert (found.code, words in f"{found.message}; {found.help}") == ("GD849", True)
    with pytest.raises(gd.errors.InvalidArgumentError):
        list(dataset)


@pytest.mark.parametrize(("dtype", "expected"), [(gd.float32, []), (gd.uint8, ["GD850"])])
def test_a_batch_keeps_one_row_for_each_record(ops, codes, records, dtype, expected):
    [batch] = in_one_map(ops, records.batch(3), dtype, [-1, 3, 5])
    assert codes() == expected
    assert (len(batch) == 3) == (not expected)


@pytest.mark.parametrize(("size", "expected"), [(6, []), (5, ["GD849"])])
def test_records_that_are_raw_themselves(ops, codes, size, expected):
    Path("fixed").write_bytes(bytes(24))
    rows = ops.data.from_fixed_length_records("fixed", 12)
    rows.map(lambda row: ops.ensure_shape(ops.io.decode_raw(row, gd.int16), [size]))
    assert codes() == expected


def test_bytes_that_a_filter_may_drop_are_no_error(ops, codes, records):
    in_one_map(ops, records.filter(lambda record: record != ""), gd.float32, [4, 4])
    assert codes() == ["GD848"]
