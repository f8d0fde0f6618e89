import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdsl.executor.native.number_parsing import parse_numbers
from graphdsl.ops_defs.strings import Strings
from tests.executor.formats.support import quick


def parse(text, dtype):
    numbers, first_bad = parse_numbers(*Strings.of([text.encode()]).spans, dtype)
    return numbers[0].item() if first_bad < 0 else None


@pytest.mark.parametrize(
    ("text", "dtype", "expected"),
    [
        (" +12\t", "i4", 12),
        ("-2147483648", "i4", -(2**31)),
        ("2147483648", "i4", None),
        ("0" * 30 + "7", "i8", 7),
        ("18446744073709551615", "u8", 2**64 - 1),
        ("18446744073709551616", "u8", None),
        ("-1", "u4", None),
        *((text, "i8", None) for text in ("", "-", "1.0", "0x1", "1 2", "1\0")),
        *((text, "f8", None) for text in ("", ".", "1e", "1,5", "1_0", "infinit", "--1")),
        (".5", "f4", 0.5),
        ("0x1.8p1", "f8", 3),
        ("-Infinity", "f4", -math.inf),
        ("1e39", "f4", math.inf),
        ("1e-400", "f8", 0),
        # Just above a tie, where rounding to float64 first would give the lower neighbour.
        ("16777217.000000001", "f4", 16777218),
        ("16777217." + "0" * 900 + "1", "f4", 16777218),
    ],
    ids=lambda value: str(value)[:24],
)
def test_spellings(text, dtype, expected):
    assert parse(text, dtype) == expected


@quick
@given(st.integers(-(10**22), 10**22), st.integers(0, 10**22), st.integers(-340, 310))
def test_doubles_round_as_python_does(whole, fraction, exponent):
    text = f"{whole}.{fraction}e{exponent}"
    assert parse(text, "f8") == float(text)


@quick
@given(st.floats(width=32))
def test_singles_come_back_from_their_shortest_text(value):
    assert repr(parse(str(np.float32(value)), "f4")) == repr(value)
