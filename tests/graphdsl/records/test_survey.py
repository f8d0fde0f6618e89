import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.executor.native.example_survey import Tally
from graphdsl.ops_defs.strings import Strings
from tests.records import example, sequence
from tests.support import fails


@pytest.fixture
def path(tmp_path):
    return tmp_path / "records"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2], gd.Fixed(gd.int64)),
        ([[0.5, 1.5], [2.5, 3.5]], gd.Fixed(gd.float32, [2])),
        (["a", None], gd.Sparse(gd.string)),
        ([[1], []], gd.Sparse(gd.int64)),
        ([[1], [2, 3]], gd.Sparse(gd.int64)),
        ([[], []], gd.Sparse(gd.string)),
    ],
)
def test_a_spec_fits_every_record(path, cells, expected):
    paths = gd.write_records(path, {"x": cells}, shards=3, compression_type="ZLIB")
    assert gd.infer_features(paths) == {"x": expected}


def test_feature_lists(path):
    first = sequence({"a": [1]}, a=[[0.5]], pairs=[[1, 2]], uneven=[[b"x"], []], rare=[[1]])
    second = sequence({"a": [2]}, a=[[0.5], [1.5]], pairs=[], uneven=[[b"y"]])
    gd.write_records(path, [first, second])
    assert gd.infer_sequence_features(path) == (
        {"a": gd.Fixed(gd.int64)},
        {
            "a": gd.Fixed(gd.float32, [None]),
            "pairs": gd.Fixed(gd.int64, [None, 2]),
            "rare": gd.Ragged(gd.int64),
            "uneven": gd.Ragged(gd.string),
        },
    )
    with fails("INVALID_ARGUMENT", "infer_sequence_features"):
        gd.infer_features(path)


def test_the_last_entry_of_a_key_counts(path):
    gd.write_records(path, [example(x=[b"a", b"b"]) + example(x=[1]), example(x=[2])])
    assert gd.infer_features(path) == {"x": gd.Fixed(gd.int64)}


def test_many_keys(path):
    keys = [f"key {number}" for number in range(1000)]
    gd.write_records(path, [dict.fromkeys(keys, 1)] * 2)
    assert gd.infer_features(path) == dict.fromkeys(keys, gd.Fixed(gd.int64))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (example(x=[0.5]), "'x' is float32 in .*1-of-00002: record 1 and int64 in .*record 0"),
        (b"\x0a\x04name", "1-of-00002: record 1: wanted an Example.* 1 of 3 records"),
        (b"\x18\x01", "record 1: wanted an Example"),
    ],
)
def test_what_no_spec_parses_is_named(path, last, message):
    paths = gd.write_records(path, [example(x=[1]), example(x=[2]), last], shards=2)
    with fails("INVALID_ARGUMENT", message):
        gd.infer_features(paths)
    assert gd.infer_features(paths, max_records=2) == {"x": gd.Fixed(gd.int64)}


def lists_of(values):
    return st.lists(values, max_size=2)


FEATURES = {"i": lists_of(st.integers(-9, 2**40)), "s": lists_of(st.binary(max_size=3))}
RECORDS = st.builds(
    lambda context, lists: sequence(context, **lists),
    st.fixed_dictionaries({}, optional=FEATURES),
    st.fixed_dictionaries(
        {"f": lists_of(lists_of(st.just(0.5)))}, optional={"i": lists_of(FEATURES["i"])}
    ),
)


@given(st.lists(RECORDS, min_size=1, max_size=4), st.data())
def test_what_is_inferred_parses_even_after_a_change_of_one_byte(tmp_path_factory, records, data):
    changed = bytearray(records[0])
    changed[data.draw(st.integers(0, len(changed) - 1))] = data.draw(st.integers(0, 255))
    path = tmp_path_factory.getbasetemp() / "inferred"
    for candidates in (records, [bytes(changed)]):
        gd.write_records(path, candidates)
        try:
            context, sequences = gd.infer_sequence_features(path)
        except gd.errors.InvalidArgumentError:
            assert candidates is not records
            continue
        ops = gd.Ops()
        context["absent"] = gd.Sparse(gd.int64)
        with gd.Session(ops.graph) as session:
            found, _ = session.run(ops.io.parse_sequence_features(candidates, context, sequences))
        assert {value.shape[0] for value in found.values()} == {len(candidates)}


def test_a_cut_record_is_never_read_past_its_end():
    record = sequence({"i": [300], "s": [b"abc"]}, f=[[0.5]])
    whole = Strings.of([record])
    for end in range(1, len(record)):
        within, apart = Tally(), Tally()
        within.add(whole.data, whole.starts, whole.starts + end)
        apart.add(*Strings.of([record[:end]]).spans)
        assert (within.others, within.rows()) == (apart.others, apart.rows())
