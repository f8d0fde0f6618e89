import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.ops_defs.tensors import to_python
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import add, assert_runs_on_blocks, evaluate, plain

GRID = [["a", "b"], ["c", "d"]]
CHARS, UTF8 = {"unit": "UTF8_CHAR"}, {"encoding": "utf-8"}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        ("StringLength", [["né", "a\0"]], {}, [3, 2]),
        ("StringLength", ["né"], CHARS, 2),
        ("StringLower", [["AÉ"]], {}, ["aÉ".encode()]),
        ("StringLower", [["AÉ", b"A\xff"]], UTF8, ["aé".encode(), "a\ufffd".encode()]),
        ("StringUpper", ["straße"], UTF8, b"STRASSE"),
        ("StringUpper", [[["ab"]]], UTF8, [[b"AB"]]),
        ("StringStrip", [" \ta b\n"], {}, b"a b"),
        ("Substr", [["hello", "ab"], -2, 9], {}, [b"lo", b"ab"]),
        ("Substr", ["hello", [1, 5, 2], [2, 1, -1]], {}, [b"el", b"", b"llo"]),
        ("Substr", [[[["abc"]], [["def"]]], [0, 2], [1, 1]], {}, [[[b"a", b"c"]], [[b"d", b"f"]]]),
        ("Substr", ["née", 1, 1], CHARS, "é".encode()),
        ("StringJoin", [(["a", "b"], "x")], {"separator": "-"}, [b"a-x", b"b-x"]),
        ("StringJoin", [("a", "b")], {}, b"ab"),
        ("ReduceJoin", [GRID, -1], {"separator": "/", "keep_dims": True}, [[b"a/b"], [b"c/d"]]),
        ("ReduceJoin", [GRID, [0, 1]], {}, b"acbd"),
        ("ReduceJoin", [GRID, [1, 0]], {}, b"abcd"),
        ("ReduceJoin", [np.zeros((2, 0), object), 1], {}, [b"", b""]),
    ],
)
def test_values(op, inputs, attrs, expected):
    assert_gives(op, inputs, expected, **attrs)


def test_split_gives_a_sparse_matrix():
    indices = [[0, 0], [0, 1], [2, 0]]
    assert_gives("StringSplit", [["a,;b", "", "c"], ",;"], indices, [b"a", b"b", b"c"], [3, 2])
    words = [b"a", b"b c", b"d"]
    assert_gives(
        "StringSplitV2", [["a b c", "d"], " "], [[0, 0], [0, 1], [1, 0]], words, [2, 2], maxsplit=1
    )


@given(
    st.lists(st.text("a ,]^\n", max_size=7), max_size=3),
    st.text(" ,]^", max_size=2),
    st.integers(-2, 3),
)
def test_a_constant_is_inferred_to_split_as_it_does(strings, separator, cuts):
    ops = gd.Ops()
    for op, attrs in (
        ("StringSplit", {"skip_empty": cuts > 0}),
        ("StringSplitV2", {"maxsplit": cuts}),
    ):
        outputs = add(ops, op, strings, separator, **attrs).outputs
        assert plain([to_python(each.type.value) for each in outputs]) == plain(evaluate(outputs))


@pytest.mark.parametrize(
    ("op", "inputs", "code", "match"),
    [
        ("Substr", [["abc", "a"], 2, 1], "INVALID_ARGUMENT", "outside 'a', string number 1"),
        ("Substr", ["abc", -4, 1], "INVALID_ARGUMENT", "outside"),
        ("Substr", ["abc", [0], 1], "INVALID_ARGUMENT", "pos and len"),
        ("StringJoin", [(["a", "b"], ["c"])], "INVALID_ARGUMENT", "must be equal"),
        ("ReduceJoin", [GRID, 2], "OUT_OF_RANGE", "out of range"),
        ("ReduceJoin", [GRID, [0, -2]], "INVALID_ARGUMENT", "twice"),
        ("StringSplitV2", ["a b", ""], "INVALID_ARGUMENT", "rank 1"),
        ("StringSplit", [["a b"], [" "]], "INVALID_ARGUMENT", "scalar"),
    ],
)
def test_errors(op, inputs, code, match):
    assert_refuses(op, inputs, match, code)


@pytest.mark.parametrize(
    "rows",
    [
        [[" É b"], ["c"], ["d e f"]],
        [["a b", "C"], ["  ", "d e f"], ["g", "h"]],
        [["a b", "C"], np.zeros(0, object), ["d e f"]],
    ],
)
def test_runs_on_blocks(ops, rows):
    strings = ops.strings

    def body(row, word, position):
        return (
            strings.length(strings.strip(strings.upper(strings.lower(row), "utf-8"))),
            strings.substr(row, position, 2),
            strings.join([row, word, "!"], "-"),
            strings.reduce_join(row, separator=" "),
            strings.reduce_join(row, -1, keepdims=True),
            *strings.string_split(row, ""),
            *add(ops, "StringSplit", row, " ", skip_empty=False).outputs,
        )

    assert_runs_on_blocks(ops, body, rows, ["x", "", "z"], [0, 1, -1])
