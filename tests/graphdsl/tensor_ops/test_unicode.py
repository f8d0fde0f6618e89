import numpy as np
import pytest

import graphdsl as gd
from tests.support import evaluate, fails, plain


def lists(tensor):
    value = evaluate(tensor)
    return value.to_list() if isinstance(value, gd.RaggedValue) else plain(value)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("aé", [97, 233]),
        (["aé", ""], [[97, 233], []]),
        ([["a", "é"], ["", "aa"]], [[[97], [233]], [[], [97, 97]]]),
    ],
)
def test_code_points_of_any_rank_and_back(ops, text, codes):
    decoded = ops.strings.unicode_decode(text)
    assert lists(decoded) == codes
    assert lists(ops.strings.unicode_encode(decoded)) == lists(ops.constant(text))


def test_ragged_and_dense_inputs(ops):
    words = ops.ragged.constant([["é世", "a"], []])
    characters, offsets = ops.strings.unicode_split_with_offsets(words)
    assert lists(characters) == [[["é".encode(), "世".encode()], [b"a"]], []]
    assert lists(offsets) == [[[0, 2], [0]], []]
    assert lists(ops.strings.unicode_split(b"a\xff", errors="ignore")) == [b"a"]
    assert lists(ops.strings.bytes_split(["é", "", "a"])) == [[b"\xc3", b"\xa9"], [], [b"a"]]
    assert lists(ops.strings.unicode_encode(np.full((2, 1, 2), 97, np.int32))) == [[b"aa"]] * 2


def test_an_unknown_rank_is_refused(ops):
    with fails("INVALID_ARGUMENT", "state it with set_shape"):
        ops.strings.unicode_decode(ops.placeholder(gd.string, None))


def test_ngrams(ops):
    ngrams, rows = ops.strings.ngrams, ops.ragged.constant([list("abc"), ["d"]])
    assert lists(ngrams(rows, 2)) == [[b"a b", b"b c"], []]
    assert lists(ngrams(rows, 4, "", preserve_short_sequences=True)) == [[b"abc"], [b"d"]]
    assert lists(ngrams(["a"], [1, 3], "", ("<", ">"), 1)) == [b"a", b"<a>"]
    assert lists(ngrams([list("ab"), list("cd")], 2, "", "#")) == [
        [b"#a", b"ab", b"b#"],
        [b"#c", b"cd", b"d#"],
    ]
    with fails("INVALID_ARGUMENT", "needs pad_values"):
        ngrams(rows, 2, padding_width=1)


def test_format(ops):
    assert evaluate(ops.strings.format("{} of {}", [1, ops.range(0, 3, 1)])) == b"1 of [0 1 2]"
    assert evaluate(ops.strings.format("x={}", ops.constant(0.5))) == b"x=0.5"


@pytest.mark.parametrize("axes", [(0, 1), (1, 2), (0, 2), (2, 3), (1, -1), (3, 4), (0, -1), (2, 2)])
def test_merge_dims(ops, axes):
    whole = np.arange(72).reshape(2, 3, 2, 2, 3)
    flat = ops.constant(whole.reshape(-1, 2, 3))
    ragged = ops.ragged.from_row_lengths(ops.ragged.from_row_lengths(flat, [2] * 6), [3, 3])
    outer, inner = axes[0], axes[1] % 5
    merged = whole.reshape(*whole.shape[:outer], -1, *whole.shape[inner + 1 :])
    assert lists(ragged.merge_dims(*axes)) == merged.tolist()
