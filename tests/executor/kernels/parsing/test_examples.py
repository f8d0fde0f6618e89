from unittest import mock

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.kernels.parsing import examples
from tests.records import example, sequence
from tests.support import add, assert_runs_on_blocks, evaluate, fails, findings, plain

RECORDS = [
    example(n=[1, 2], words=[b"a", b"b", b"c"], x=[0.5]),
    example(),
    example(n=[3, 4], words=[b"d"]),
    example(n=[5, 6], words=[], x=[1.5, 2.5]),
]
SEQUENCES = [
    sequence(
        {"n": [1, 2], "words": [b"a"]}, steps=[[1, 2], [3, 4]], words=[[b"a"], [], [b"b", b"c"]]
    ),
    sequence({}),
    sequence({"words": [b"b", b"c"]}, steps=[[5, 6]], words=[[b"d"]]),
    sequence({"n": [3, 4]}, words=[]),
]
REQUIRED = np.zeros(0, np.int64)


def test_parse_example(ops):
    parsed = ops.io.parse_example(
        RECORDS[:3], [], ["words"], ["n", "x"], [[8, 9], -1.0], [gd.string], [[2], [None]]
    )
    assert [each.shape.dims for each in parsed.dense_values] == [(3, 2), (3, None)]
    assert plain(evaluate(list(parsed))) == [
        [[[0, 0], [0, 1], [0, 2], [2, 0]]],
        [[b"a", b"b", b"c", b"d"]],
        [[3, 3]],
        [[[1, 2], [8, 9], [3, 4]], [[0.5], [-1], [-1]]],
    ]


def test_parse_single_example_has_scalars_by_default(ops):
    parsed = ops.io.parse_single_example(RECORDS[0], [0.0], 1, ["n"], ["x"], [gd.int64])
    assert plain(evaluate(list(parsed))) == [[[[0], [1]]], [[1, 2]], [[2]], [0.5]]


def parse_all(ops, records):
    parsed = ops.io.parse_example_v2(
        records,
        [],
        ["words"],
        ["n", "x", "words"],
        ["n"],
        [[8, 9], -1.0, "?"],
        [gd.string],
        [gd.int64],
        dense_shapes=[[2], [None], [None, 1]],
        ragged_split_types=[gd.int32],
    )
    return list(parsed)


def test_an_empty_batch(ops):
    values = evaluate(parse_all(ops, ops.constant([], gd.string)))
    assert [each.shape for each in values[3]] == [(0, 2), (0, 0), (0, 0, 1)]
    assert plain([values[2], values[5]]) == [[[0, 0]], [[0]]]


def test_parse_sequence_example_counts_its_features(ops):
    parsed = ops.io.parse_sequence_example(
        SEQUENCES[:2], [], [[8, 9]], ["steps"], ["words"], ["n"], ["words"], ["steps"],
        [gd.string], [gd.int64], [gd.string],
        context_dense_shapes=[[2]], feature_list_dense_shapes=[[2]],
    )  # fmt: skip
    assert plain(evaluate(list(parsed))) == [
        *([[[0, 0]]], [[b"a"]], [[2, 1]], [[[1, 2], [8, 9]]]),
        *([[[0, 0, 0], [0, 2, 0], [0, 2, 1]]], [[b"a", b"b", b"c"]], [[2, 3, 2]]),
        *([[[[1, 2], [3, 4]], [[0, 0], [0, 0]]]], [[2, 0]]),
    ]


def parse_one_sequence(ops, record, optional=()):
    return ops.io.parse_single_sequence_example(
        record, list(optional), [], ["id"], [], ["steps"], [7], "", [], [gd.int64], []
    )


def test_parse_single_sequence_example_has_scalars_by_default(ops):
    parsed = parse_one_sequence(ops, sequence({}, steps=[[1], [2]]))
    assert plain(evaluate([parsed.context_dense_values, parsed.feature_list_dense_values])) == [
        [7],
        [[1, 2]],
    ]


def test_a_dense_list_is_required_unless_assumed_empty(ops):
    [steps] = parse_one_sequence(ops, b"", ["steps"]).feature_list_dense_values
    assert evaluate(steps).shape == (0,)
    with fails("INVALID_ARGUMENT", "feature list 'steps' is required"):
        evaluate(parse_one_sequence(ops, b"").feature_list_dense_values)


def test_only_the_oldest_form_refuses_a_record_that_ends_inside_a_foreign_field(ops):
    assert evaluate(ops.io.parse_single_example(b"junk", [7], 0, [], ["n"], [])[3]) == [7]
    with fails("INVALID_ARGUMENT", "wanted a serialized SequenceExample, found 'junk'"):
        evaluate(parse_one_sequence(ops, b"junk", ["steps"]).context_dense_values)


def parse_sequences(ops, records, ragged_key="words", sparse_key="steps"):
    parsed = ops.io.parse_sequence_example_v2(
        records, [], ["n"], ["id"], ["words"], [sparse_key], ["none"], [ragged_key], [True], [7],
        context_sparse_types=[gd.int64],
        context_ragged_value_types=[gd.string],
        context_ragged_split_types=[gd.int64],
        feature_list_sparse_types=[gd.int64],
        feature_list_dense_types=[gd.string],
        feature_list_ragged_value_types=[gd.string],
        feature_list_ragged_split_types=[gd.int32],
    )  # fmt: skip
    return list(parsed)


def test_a_sequence_key_is_parsed_in_one_way(ops):
    with fails("INVALID_ARGUMENT", "'words' is given twice"):
        evaluate(parse_sequences(ops, SEQUENCES, sparse_key="words"))


@pytest.mark.parametrize(("parse", "records"), [(parse_all, RECORDS), (parse_sequences, SEQUENCES)])
@pytest.mark.parametrize(
    "divide",
    [
        pytest.param(lambda records: records, id="records"),
        pytest.param(lambda records: [records[:2], records[2:]], id="batches"),
        pytest.param(lambda records: [records[:3], records[:3]], id="equal-batches"),
        pytest.param(
            lambda records: [records[:1], np.array([], object), records[1:]], id="uneven-batches"
        ),
    ],
)
def test_runs_on_blocks(ops, parse, records, divide):
    assert_runs_on_blocks(ops, lambda each: parse(ops, each), divide(records))


def test_the_parser_is_made_again_only_for_other_defaults(ops):
    default = ops.placeholder(gd.int64, [])
    [n] = ops.io.parse_single_example(b"", [default], 0, [], ["n"], []).dense_values
    spy = mock.patch.object(examples, "ExampleParser", wraps=examples.ExampleParser)
    with gd.Session(ops.graph) as session, spy as made:
        assert [session.run(n, {default: value}) for value in (1, 1, 1, 2)] == [1, 1, 1, 2]
    assert made.call_count == 2


@pytest.mark.parametrize(
    ("records", "names", "words"),
    [
        (RECORDS[1], [], "the record: feature 'n' is required"),
        (RECORDS, [], "record 1 of the batch: feature 'n' is required"),
        (RECORDS[:2], ["a", "b"], r"record 1 of the batch \('b'\): feature 'n'"),
    ],
)
def test_errors_name_the_record(ops, records, names, words):
    parsed = ops.io.parse_example_v2(
        records, names, [], ["n"], [], [REQUIRED], [], [], dense_shapes=[[2]]
    )
    with fails("INVALID_ARGUMENT", words):
        evaluate(parsed.dense_values)


@pytest.mark.parametrize(
    ("records", "names", "default", "shape", "words"),
    [
        ([[b""]], [], 0, [], "serialized must have rank 1 or less"),
        ([b""], ["a", "b"], 0, [], "no names or one for each record"),
        ([b""], [], [1, 2], [3], r"default of feature 'n' must have shape \[3\]"),
        ([b""], [], [1], [], r"must have shape \[\]"),
        ([b""], [], REQUIRED, [None], "one value to pad with"),
    ],
)
def test_mistakes_raise_when_built_or_else_when_run(ops, records, names, default, shape, words):
    def parse(*inputs):
        return ops.io.parse_example_v2(
            *inputs[:2], [], ["n"], [], inputs[2:], [], [], dense_shapes=[shape]
        ).dense_values

    with fails("INVALID_ARGUMENT", words):
        parse(records, names, default)
    fed = [ops.placeholder(dtype) for dtype in (gd.string, gd.string, gd.int64)]
    feeds = {each.name: value for each, value in zip(fed, (records, names, default), strict=True)}
    with fails("INVALID_ARGUMENT", words):
        evaluate(parse(*fed), feeds)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"dense_shapes": [[2, None]]}, "all sizes after the first"),
        ({"dense_shapes": []}, "dense_shapes counts 0 dense features"),
        ({"num_sparse": 1}, "num_sparse counts 1 sparse features"),
    ],
)
def test_attrs_that_disagree(ops, changes, words):
    attrs = {"num_sparse": 0, "sparse_keys": [], "dense_keys": ["n"], "sparse_types": []}
    with fails("INVALID_ARGUMENT", words):
        add(ops, "ParseSingleExample", b"", [0], **attrs | changes)


def test_lint_finds_a_default_of_another_shape(ops):
    [n] = ops.io.parse_single_example(b"", [[1, 2]], 0, [], ["n"], [], [[2]]).dense_values
    assert findings(ops.graph) == []
    n.op.node.attrs = {**n.op.node.attrs, "dense_shapes": (gd.Shape([3]),)}
    assert findings(ops.graph) == [("GD801", n.op.name)]
