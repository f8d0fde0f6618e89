"""The native matcher gives what RE2 gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdsl.executor.kernels.strings import patterns, splitters
from graphdsl.executor.kernels.strings.class_patterns import class_pattern
from graphdsl.ops_defs.families.strings.patterns import compiled_pattern
from graphdsl.ops_defs.strings import Strings

ATOMS = r"a b é . \. \s \W \pL \p{Han} \x{e9} [^a] [a-é] []a] [^]] [[:punct:]] [+-] [\]\\] - ]"
STEP = st.tuples(
    st.sampled_from(ATOMS.split()), st.sampled_from(["", "", "+", "*", "?", "{2}", "{1,2}"])
)
PATTERN = st.lists(st.lists(STEP.map("".join), max_size=3).map("".join), min_size=1, max_size=3)
PARTS = st.sampled_from(
    [*(each.encode() for each in "aaab é世.]-\n\\\0"), b"\xed\xa0\x80", b"\xc3"]
)


@settings(max_examples=150)
@given(PATTERN.map("|".join), st.lists(st.lists(PARTS, max_size=9).map(b"".join), max_size=8))
def test_it_agrees_with_re2(text, items):
    pattern, strings = f"({text})".encode(), Strings.of(items)
    regex, simple = compiled_pattern(pattern), class_pattern(pattern)
    whole = patterns.static_regex_full_match(strings, pattern=pattern)
    assert whole.tolist() == [bool(regex.fullmatch(item)) for item in items]
    if simple is None or simple.can_be_empty:
        return
    for count in 0, 1:
        how = {"pattern": pattern, "rewrite": rb"<\1\\>", "replace_global": not count}
        expected = [regex.sub(lambda found: b"<%s\\>" % found[0], item, count) for item in items]
        assert patterns.static_regex_replace(strings, **how).items() == expected
    natively = splitters._split(strings, pattern, rb"\PL+")
    by_re2 = splitters._split_by_re2(strings, pattern, rb"\PL+")
    assert [each.tolist() for each in natively] == [each.tolist() for each in by_re2]


@pytest.mark.parametrize("pattern", [r"\s+|[!-/]", "<br />", "<[^>]+>", r"(?:\d{2,}x?)", "()"])
def test_common_patterns_are_taken(pattern):
    assert class_pattern(pattern.encode())


@pytest.mark.parametrize(
    "pattern", ["^a", "a$", r"\ba", "(a)(b)", "(a)|(b)", "(?i)a", "a+?", r"\Qa\E", "[!-[:alpha:]]"]
)
def test_others_are_left_to_re2(pattern):
    assert class_pattern(pattern.encode()) is None


def test_a_search_that_would_take_long_is_left_to_re2():
    strings = Strings.of([b"<a>b", b"<x> " + b"<" * 5000, b"c<>"])
    assert class_pattern(b"<[^>]+>").native.find(*strings.spans, False)[3].tolist() == [1]
    how = {"pattern": b"<[^>]+>", "rewrite": b"", "replace_global": True}
    assert patterns.static_regex_replace(strings, **how).items() == [
        b"b",
        b" " + b"<" * 5000,
        b"c<>",
    ]
