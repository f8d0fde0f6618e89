import numpy as np
import pytest

from graphdsl.ops_defs.strings import Strings
from tests.support import add, assert_runs_on_blocks, evaluate, fails, plain

ROWS = [([b"a", b"", b"c"], [0, 1, 3]), ([b"d"], [0, 0, 1, 1]), ([b"e", b"f"], [0, 2])]
VALUES, SPLITS = zip(*ROWS, strict=True)


@pytest.mark.parametrize(
    ("widths", "pad", "short", "rows"),
    [
        ([2, 1], 0, False, ["a_b b_c a b c", "", "d"]),
        ([3], -1, False, ["<_<_a <_a_b a_b_c b_c_> c_>_>", "<_<_> <_>_>", "<_<_d <_d_> d_>_>"]),
        ([5], 1, True, ["<_a_b_c_>", "", "<_d_>"]),
        ([], 0, True, ["a_b_c", "", "d"]),
    ],
)
def test_ngrams(ops, widths, pad, short, rows):
    made = ops.strings.string_ngrams(list("abcd"), [0, 3, 3, 4], "_", widths, "<", ">", pad, short)
    grams, splits = evaluate(made)
    assert [b" ".join(row).decode() for row in np.split(grams, splits[1:-1])] == rows


@pytest.mark.parametrize(
    ("splits", "widths", "code", "message"),
    [
        ([0, 2], [1], "INVALID_ARGUMENT", "must end at the number of values"),
        ([0, 1], [0], "INVALID_ARGUMENT", "must be above 0"),
        ([0, 1], [1 << 27], "RESOURCE_EXHAUSTED", "lower pad_width"),
    ],
)
def test_bad_ngrams(ops, splits, widths, code, message):
    with fails(code, message):
        evaluate(ops.strings.string_ngrams(["a"], splits, " ", widths, "", "", -1, False))


def test_string_join_of_a_dense_tensor(ops):
    words = [list("abc"), list("def")]
    assert plain(evaluate(ops.text.ngrams(words, 2))) == [[b"a b", b"b c"], [b"d e", b"e f"]]
    assert evaluate(ops.text.ngrams(words, 5)).shape == (2, 0)


def test_segment_join(ops):
    words = [["", "a"], ["b", ""], ["c", "d"], ["", "e"]]
    joined = ops.strings.unsorted_segment_join(words, [2, 2, 0, 2], 3, separator=",")
    assert plain(evaluate(joined)) == [[b"c", b"d"], [b"", b""], [b"b,", b"a,,e"]]
    with fails("INVALID_ARGUMENT", "below 2, but one is 2"):
        evaluate(ops.strings.unsorted_segment_join(words, [2, 2, 0, 2], 2))


def test_on_blocks(ops):
    def body(words, splits):
        attrs = {"width": 2, "axis": -1, "string_separator": "+"}
        return [
            *ops.strings.string_ngrams(words, splits, " ", [1, 2], "<", ">", 1, True),
            *add(ops, "TFText>NgramsStringJoin", words, [splits], **attrs).outputs,
            ops.text.ngrams(words, 2),
        ]

    assert_runs_on_blocks(ops, body, VALUES, list(map(np.array, SPLITS)))
    join, words = ops.strings.unsorted_segment_join, [*VALUES[::2], Strings.of([])]
    assert_runs_on_blocks(ops, join, words, [[1, 0, 1], [0, 0], np.int32([])], [2, 3, 1])


def test_a_block_fails_only_where_its_element_does(ops):
    def body(splits):
        return ops.strings.string_ngrams(["a", "b"], splits, " ", [2], "", "", 0, False).ngrams

    rows = ops.data.from_tensor_slices([[0, 2, 2], [0, 1, 1], [1, 2, 2], [0, 1, 2]] * 4).map(body)
    assert [plain(each) for each in rows.ignore_errors()] == [[b"a b"], []] * 4
