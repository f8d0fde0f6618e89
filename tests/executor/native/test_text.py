import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdsl.executor.native import text
from graphdsl.ops_defs.strings import Strings

quick = settings(derandomize=True, deadline=None, max_examples=60)
ITEMS = st.lists(
    st.lists(st.sampled_from(b"azAZ@[`{,, \t\v\r\x1c\0\xc3\xa9"), max_size=40).map(bytes),
    max_size=6,
)


def rows_of(split, items, *options):
    strings = Strings.of(items)
    starts, ends, row_splits = split(*strings.spans, *options)
    pieces = Strings(strings.data, starts, ends).items()
    return [pieces[start:end] for start, end in pairwise(row_splits)]


@pytest.mark.parametrize(
    ("split", "item", "options", "expected"),
    [
        (text.split_at_delimiters, b"", (b",", False), []),
        (text.split_at_delimiters, b"a\0b", (b"", True), [b"a", b"\0", b"b"]),
        (text.split_at_delimiters, b"," * 99, (b",", False), [b""] * 100),
        (text.split_at_separator, b"", (b",", -1), [b""]),
        (text.split_at_separator, b" a b", (b"", 0), [b" a b"]),
        (text.split_at_separator, b" a ", (b"", 1), [b"a", b""]),
        (text.split_at_separator, b" a  b c ", (b"", 1), [b"a", b"b c "]),
    ],
)
def test_splits_equal_tensorflows(split, item, options, expected):
    assert rows_of(split, [item], *options) == [expected]


@quick
@given(ITEMS, st.booleans())
def test_delimiters_split_like_a_pattern(items, skip_empty):
    rows = [re.split(b"[, ]", item) if item else [] for item in items]
    expected = [[piece for piece in row if piece or not skip_empty] for row in rows]
    assert rows_of(text.split_at_delimiters, items, b", ", skip_empty) == expected


@quick
@given(ITEMS, st.sampled_from([b",", b",,", b", "]), st.integers(-2, 3))
def test_separators_split_like_bytes(items, separator, maxsplit):
    expected = [item.split(separator, maxsplit) for item in items]
    assert rows_of(text.split_at_separator, items, separator, maxsplit) == expected
    assert rows_of(text.split_at_separator, items, b"", -1) == [item.split() for item in items]


@quick
@given(ITEMS, st.sampled_from([0, 1000]))
def test_case_and_strip_follow_bytes(items, gap):
    strings = Strings.of([part for item in items for part in (b"x" * gap, item)])[1::2]
    assert Strings(*text.lower(*strings.spans)).items() == [item.lower() for item in items]
    assert Strings(*text.upper(*strings.spans)).items() == [item.upper() for item in items]
    stripped = Strings(strings.data, *text.strip(*strings.spans))
    assert stripped.items() == [item.strip() for item in items]
    assert strings.items() == items


@quick
@given(st.text("aé€😀", max_size=6), st.integers(-7, 7), st.integers(0, 7))
def test_characters_follow_str(word, position, length):
    strings = Strings.of([b"before", word.encode(), b"after"])[1:2]
    assert text.count_characters(*strings.spans).tolist() == [len(word)]
    *spans, bad = text.slice_characters(*strings.spans, np.array([position]), np.array([length]))
    assert bad == (0 if abs(position) > len(word) else -1)
    if bad < 0:
        assert Strings(strings.data, *spans).item().decode() == word[position:][:length]


def test_a_negative_length_is_empty_unless_counted_from_the_end():
    spans = Strings.of([b"abc", b"abc"]).spans
    starts, ends, bad = text.slice_characters(*spans, np.array([1, -1]), np.broadcast_to(-1, 2))
    assert (starts[0], ends[0], bad) == (1, 1, 1)


def test_equal():
    left, right = Strings.of([b"", b"a", b"a", b"ab"]), Strings.of([b"", b"a\0", b"b", b"ab"])
    assert text.equal(*left.spans, *right.spans).tolist() == [True, False, False, True]
    with pytest.raises(ValueError, match="as many"):
        text.equal(*left.spans, *right[:1].spans)


@quick
@given(st.lists(ITEMS, max_size=4), st.sampled_from([b"", b",", b"<gap>"]))
def test_rows_join_like_bytes(rows, separator):
    spans = Strings.of(item for row in rows for item in row).spans
    joined = text.join_rows(*spans, np.cumsum([0, *map(len, rows)]), separator)
    assert Strings.from_offsets(*joined).items() == [separator.join(row) for row in rows]


@pytest.mark.parametrize("row_splits", [[], [1, 2], [0, 3], [0, 5, 2]])
def test_bad_row_splits_are_refused(row_splits):
    with pytest.raises(ValueError, match="row splits"):
        text.join_rows(*Strings.of([b"a", b"b"]).spans, np.array(row_splits, np.int64), b"")


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
@pytest.mark.parametrize("count", [0, 1, 6])
def test_integers_format_like_python(dtype, count):
    numbers = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 9, 10, 100][:count]
    formatted = Strings.from_offsets(*text.format_integers(np.array(numbers, dtype)))
    assert formatted.items() == [b"%d" % number for number in numbers]


@pytest.mark.parametrize("loop", [text.lower, text.strip, text.count_characters])
def test_a_span_outside_its_buffer_is_refused(loop):
    with pytest.raises(ValueError, match="outside"):
        loop(np.zeros(3, np.uint8), np.array([0]), np.array([4]))
