import pickle

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.values.features import Fixed, Ragged, Sparse
from tests.records import example, sequence
from tests.support import evaluate, fails, plain

RECORDS = [example(values=[1, 2], words=[b"a", b"b"], x=[0.5]), example(words=[b"c"])]
SPECS = {
    "x": Fixed(gd.float32, [None]),
    "words": Ragged(gd.string),
    "values": Sparse(gd.int64),
    "pair": Fixed(gd.string, [2], default="?"),
}
SEQUENCES = [
    sequence({"id": [1]}, pairs=[[1, 2], [3, 4]], words=[[b"a"], [b"b", b"c"]], x=[[], [0.5]]),
    sequence({"id": [2]}, words=[[b"d"]]),
]
LISTS = {"pairs": Fixed(gd.int64, [2], 0), "words": Ragged(gd.string), "x": Sparse(gd.float32)}


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        (Fixed(gd.int64), "gd.Fixed(gd.int64)"),
        (Fixed(gd.float32, [None, 2], [0.1]), "gd.Fixed(gd.float32, [None, 2], default=0.1)"),
        (Fixed(gd.float32, default=-np.inf), "gd.Fixed(gd.float32, default=float('-inf'))"),
        (Fixed(gd.int64, (2, 1), [1, 2]), "gd.Fixed(gd.int64, [2, 1], default=[[1], [2]])"),
        (Fixed(gd.string, default="é'\n"), 'gd.Fixed(gd.string, default=b"\\xc3\\xa9\'\\n")'),
        (Sparse(gd.string), "gd.Sparse(gd.string)"),
        (Ragged(np.int64), "gd.Ragged(gd.int64)"),
    ],
)
def test_a_repr_is_code(spec, text):
    assert repr(spec) == text
    assert eval(text, {"gd": gd}) == spec == pickle.loads(pickle.dumps(spec))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((gd.int32,), "parse it as int64 and cast it"),
        ((gd.float64,), "parse it as float32 and cast it"),
        ((gd.int64, [2, None]), "only the first size"),
        ((gd.int64, None), "only the first size"),
        ((gd.int64, [], 0.5), "the default: wanted int64"),
        ((gd.int64, [3], [1, 2]), r"one value, or of shape \[3\]"),
        ((gd.int64, [None], [1, 2]), "one value to pad with"),
    ],
)
def test_bad_specs(arguments, words):
    with fails("INVALID_ARGUMENT", words):
        Fixed(*arguments)


def test_a_batch(ops):
    parsed = ops.io.parse_features(RECORDS, SPECS)
    assert list(parsed) == list(SPECS)
    assert [each.shape.dims for each in parsed.values()] == [(2, None)] * 3 + [(2, 2)]
    found = evaluate(parsed)
    assert plain([found["x"], found["pair"]]) == [[[0.5], [0]], [[b"?", b"?"]] * 2]
    assert found["words"].to_list() == [[b"a", b"b"], [b"c"]]
    assert found["values"].to_dense().tolist() == [[1, 2], [0, 0]]


def test_one_record(ops):
    found = evaluate(ops.io.parse_features(RECORDS[0], SPECS))
    assert plain([found["x"], found["words"], found["values"].to_dense()]) == [
        [0.5],
        [b"a", b"b"],
        [1, 2],
    ]


def test_a_batch_of_sequences(ops):
    context, lists = evaluate(
        ops.io.parse_sequence_features(SEQUENCES, {"id": Fixed(gd.int64)}, LISTS)
    )
    assert context["id"].tolist() == [1, 2]
    assert lists["pairs"].tolist() == [[[1, 2], [3, 4]], [[0, 0], [0, 0]]]
    assert lists["words"].to_list() == [[[b"a"], [b"b", b"c"]], [[b"d"]]]
    assert lists["x"].to_dense().tolist() == [[[0], [0.5]], [[0], [0]]]


@pytest.mark.parametrize("shape", [[2], [None, 2]])
def test_one_sequence(ops, shape):
    specs = {**LISTS, "pairs": Fixed(gd.int64, shape)}
    context, lists = evaluate(
        ops.io.parse_sequence_features(SEQUENCES[0], {"id": Ragged(gd.int64)}, specs)
    )
    assert plain([context["id"], lists["pairs"]]) == [[1], [[1, 2], [3, 4]]]
    assert lists["words"].to_list() == [[b"a"], [b"b", b"c"]]
    with fails("INVALID_ARGUMENT", "feature list 'pairs' is required"):
        evaluate(ops.io.parse_sequence_features(SEQUENCES[1], None, specs))


@pytest.mark.parametrize(
    ("parse", "words"),
    [
        (lambda io, x: io.parse_features(x, {}), "no specs"),
        (lambda io, x: io.parse_features(x, ["a"]), "wanted a dict"),
        (lambda io, x: io.parse_features(x, {"a": gd.int64}), "feature 'a': wanted a spec"),
        (lambda io, x: io.parse_features(x, SPECS), "known to be one or a batch"),
        (lambda io, x: io.parse_features([[b""]], SPECS), "rank 1 or less"),
        (lambda io, x: io.parse_sequence_features(x, SPECS), "'x' must have a known shape"),
        (
            lambda io, x: io.parse_sequence_features(x, {}, {"a": Fixed(gd.int64, default=-1)}),
            "only be padded with zeros",
        ),
    ],
)
def test_a_mistake_leaves_the_graph_as_it_was(ops, parse, words):
    records = ops.placeholder(gd.string)
    with fails("INVALID_ARGUMENT", rf"test_features.py:\d+: .*{words}"):
        parse(ops.io, records)
    assert len(ops.graph.nodes) == 1
