import numpy as np
import pytest

import graphdsl as gd
from tests.support import assert_runs_on_blocks, evaluate, fails


def listed(operand, feeds=None):
    with gd.Session(operand.graph) as session:
        value = session.run(operand, feeds)
    return value.tolist() if isinstance(value, np.ndarray) else value.to_list()


@pytest.mark.parametrize(
    ("strings", "expected"),
    [
        (" a b", [b"a", b"b"]),
        (["a b", "", "c", ""], [[b"a", b"b"], [], [b"c"], []]),
        ([["a b", ""], ["c", "d"]], [[[b"a", b"b"], []], [[b"c"], [b"d"]]]),
        ([[["a"], ["b c"]]], [[[[b"a"]], [[b"b", b"c"]]]]),
        (np.zeros((2, 0), object), [[], []]),
    ],
)
def test_split_adds_an_axis(ops, strings, expected):
    assert listed(ops.strings.split(strings)) == expected
    fed = ops.placeholder(gd.string, [None] * np.ndim(strings))
    assert listed(ops.strings.split(fed), {fed: strings}) == expected


def test_split_of_a_ragged_tensor(ops):
    pairs = ops.strings.split(ops.strings.split(["a=1=2 b", ""]), "=", maxsplit=1)
    assert pairs.shape.dims == (2, None, None)
    assert listed(pairs) == [[[b"a", b"1=2"], [b"b"]], []]


def test_split_needs_a_rank(ops):
    with fails("INVALID_ARGUMENT", "set_shape"):
        ops.strings.split(ops.placeholder(gd.string))
    assert len(ops.graph.nodes) == 1


def test_split_of_a_line_runs_on_blocks(ops):
    def body(line):
        return ops.strings.split(ops.strings.lower(line))

    assert_runs_on_blocks(ops, body, ["A b", "", "c"])


def test_short_names_keep_rows(ops):
    strings = ops.strings
    cells = strings.strip(strings.split(["1, 20", "3"], ","))
    assert listed(strings.to_number(cells, gd.int64)) == [[1, 20], [3]]
    assert listed(strings.length(strings.upper(cells))) == [[1, 2], [1]]
    assert listed(strings.to_hash_bucket_fast(strings.split(["a", "b"]), 1000)) == [[939], [822]]


@pytest.mark.parametrize("shape", [[2, 2], None])
def test_reduce_join_goes_in_row_order(ops, shape):
    grid = ops.placeholder(gd.string, shape)
    joined = ops.strings.reduce_join(grid, separator="-")
    assert evaluate(joined, {grid: [["a", "b"], ["c", "d"]]}) == b"a-b-c-d"
