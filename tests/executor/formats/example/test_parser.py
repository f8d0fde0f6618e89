from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdsl.executor.formats.example.features import (
    Fixed,
    FixedSteps,
    Listed,
    Padded,
    Rows,
    Steps,
)
from graphdsl.executor.formats.example.parser import ExampleParser, SequenceExampleParser
from graphdsl.executor.formats.example.writer import encode_columns, encode_dicts
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.strings import Strings
from tests.executor.formats.support import listed, quick

# Each key has one kind: its dtype, its field of Feature, and its values.
KINDS = {
    "s": (object, "bytes_list", st.binary(max_size=200)),
    "a float's key, long": (np.float32, "float_list", st.floats(width=32, allow_nan=False)),
    "integers.": (np.int64, "int64_list", st.integers(-(2**63), 2**63 - 1)),
}
SPECS = [Listed(key.encode(), dtype) for key, (dtype, _, _) in KINDS.items()]
LISTS = {key: st.lists(values, max_size=3) for key, (_, _, values) in KINDS.items()}
BATCHES = st.lists(st.fixed_dictionaries({}, optional=LISTS), max_size=4)


def feature(key, values):
    return schema.message_class("Feature")(**{KINDS[key][1]: {"value": values}})


def example(record):
    features = {key: feature(key, values) for key, values in record.items()}
    return schema.message_class("Example")(features={"feature": features})


def serialized(messages):
    return Strings.of(map(schema.serialize, messages))


def sequence(lists):
    listed_steps = schema.message_class("FeatureList")
    steps = {key: listed_steps(feature=[feature(key, s) for s in lists[key]]) for key in lists}
    return schema.message_class("SequenceExample")(feature_lists={"feature_list": steps})


def flat_or_padded(result):
    if isinstance(result, Steps):
        return listed(result.padded())
    return listed(result.values if isinstance(result, Rows) else result)


def split(values, splits):
    return [values[start:end] for start, end in pairwise(splits)]


@quick
@given(BATCHES)
def test_parses_what_protobuf_writes(batch):
    results = ExampleParser(SPECS).parse(serialized(map(example, batch)))
    for key, (values, splits) in zip(KINDS, results, strict=True):
        assert split(listed(values), splits) == [record.get(key, []) for record in batch]


@quick
@given(
    st.lists(
        st.fixed_dictionaries({}, optional={k: st.lists(v, max_size=3) for k, v in LISTS.items()}),
        max_size=3,
    )
)
def test_parses_the_sequences_that_protobuf_writes(batch):
    _, results = SequenceExampleParser([], SPECS).parse(serialized(map(sequence, batch)))
    for key, (values, inner, outer) in zip(KINDS, results, strict=True):
        assert split(split(listed(values), inner), outer) == [each.get(key, []) for each in batch]


@quick
@given(BATCHES)
def test_protobuf_parses_what_is_written(batch):
    for record, encoded in zip(batch, encode_dicts(batch).items(), strict=True):
        features = schema.parse("Example", encoded).features.feature
        assert {key: getattr(features[key], KINDS[key][1]).value for key in features} == record


@pytest.mark.parametrize(
    ("spec", "rows", "expected"),
    [
        (Fixed(b"s", object), [[b"a"], [b""]], [b"a", b""]),
        (Fixed(b"s", object, (), Strings.of([b"?"])), [None, [b"a"]], [b"?", b"a"]),
        (
            Fixed(b"integers.", np.int64, (1, 2), np.array([8, 9])),
            [[1, 2], None],
            [[[1, 2]], [[8, 9]]],
        ),
        (Padded(b"integers.", np.int64, (2,)), [[1, 2], None], [[[1, 2]], [[0, 0]]]),
        (Padded(b"s", object, (), Strings.of([b"?"])), [[b"a"], []], [[b"a"], [b"?"]]),
        (Fixed(b"s", object), [], []),
    ],
)
def test_dense_features(spec, rows, expected):
    batch = [example({} if row is None else {spec.key.decode(): row}) for row in rows]
    assert flat_or_padded(*ExampleParser([spec]).parse(serialized(batch))) == expected


def test_steps_are_padded_and_counted():
    records = serialized([sequence({"integers.": [[1], [2]]}), sequence({})])
    parser = SequenceExampleParser([], [FixedSteps(b"integers.", np.int64, allow_missing=True)])
    _, [steps] = parser.parse(records)
    assert (steps.padded().tolist(), steps.row_splits.tolist()) == ([[1, 2], [0, 0]], [0, 2, 2])
    with pytest.raises(InvalidArgumentError, match=r"record 0: step 0 of .* found 1"):
        SequenceExampleParser([], [FixedSteps(b"integers.", np.int64, (2,), True)]).parse(records)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [(Fixed(b"a", np.int64), [4]), (Padded(b"a", np.int64), [[4]]), (Listed(b"a", np.int64), [])],
)
def test_a_repeated_key_with_no_list_hides_the_first_only_from_sparse_features(spec, expected):
    record = bytes.fromhex("0a12 0a09 0a0161 1204 1a020804 0a05 0a0161 1200")
    [result] = ExampleParser([spec]).parse(Strings.of([record]))
    assert flat_or_padded(result) == expected


@pytest.mark.parametrize("shape", [(-1,), (2**40, 2**40), (0, 2**62)])
def test_impossible_shapes(shape):
    with pytest.raises(InvalidArgumentError, match="shape"):
        ExampleParser([Fixed(b"a", np.int64, shape)])


@pytest.mark.parametrize(
    ("spec", "tail", "message"),
    [
        (Fixed(b"t", object), b"", "feature 't' is required"),
        (Fixed(b"s", np.int64), b"", "should be int64, found string"),
        (Listed(b"s", np.float32), b"", "should be float32, found string"),
        (Fixed(b"s", object, (2,)), b"", "should have 2 of string"),
        (Padded(b"s", object, (2,)), b"", "a multiple of 2"),
        (Fixed(b"s", object), b"\x0a\x7f", "wanted a serialized Example"),
    ],
)
def test_faults_name_the_record(spec, tail, message):
    records = Strings.of([schema.serialize(example({"s": [b"a"]})) + tail])
    with pytest.raises(InvalidArgumentError, match=f"record 0: .*{message}"):
        ExampleParser([spec]).parse(records)


@pytest.mark.parametrize(
    ("column", "dtype", "expected"),
    [
        (np.array([True, False]), np.int64, [[1], [0]]),
        (np.arange(4, dtype=">i2").reshape(2, 2).T, np.int64, [[0, 2], [1, 3]]),
        (np.array([0.5, np.inf]), np.float32, [[0.5], [np.inf]]),
        (np.zeros((2, 0), np.float32), np.float32, [[], []]),
        (np.zeros((2, 0), object), object, [[], []]),
        (np.array(["é", ""]), object, [["é".encode()], [b""]]),
        (Strings.of([b"a", b"b"], (1, 2)), object, [[b"a", b"b"]]),
        (Rows(np.arange(6).reshape(3, 2), np.array([0, 0, 3])), np.int64, [[], [*range(6)]]),
        ([1, 2.5], np.float32, [[1], [2.5]]),
        ([b"a\0", ["b", b"c\0"], None], object, [[b"a\0"], [b"b", b"c\0"], []]),
        ([np.ones((1, 2), np.uint8), np.zeros(0, np.uint8)], np.int64, [[1, 1], []]),
        ([np.uint64(2**60 + 1), [-1], []], np.int64, [[2**60 + 1], [-1], []]),
        ([], np.int64, []),
    ],
)
def test_columns(column, dtype, expected):
    [(values, splits)] = ExampleParser([Listed(b"a", dtype)]).parse(encode_columns({"a": column}))
    assert split(listed(values), splits) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1], "b": [1, 2]}, "1 in 'a', 2 in 'b'"),
        ({"a": [1], b"a": [1]}, "given twice"),
        ({"a": 1}, "single value"),
        ({"a": "text"}, "single value"),
        ({"a": [1, "x"]}, "'a': wanted all numbers or all strings, found int and str"),
        ({"a": [[1, None]]}, "found NoneType and int"),
        ({"a": [[[1], [1, 2]]]}, "found list"),
        ({"a": [2**63, -1]}, "does not fit in int64"),
        ({"a": [np.uint64(2**63), -1]}, "does not fit in int64"),
        ({"a": np.array([2**63], np.uint64)}, "does not fit in int64"),
        ({"a": [1e300]}, "does not fit in float32"),
        ({"a": np.array([1j])}, "found complex128"),
        ({"a": Rows(np.arange(3), np.array([0, 9]))}, "row splits"),
    ],
)
def test_columns_that_cannot_be_stored(columns, message):
    with pytest.raises(InvalidArgumentError, match=message):
        encode_columns(columns)
