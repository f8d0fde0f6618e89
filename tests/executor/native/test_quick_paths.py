"""The loops that take no branch on a length give what the plain ones give."""

import numpy as np
import pytest

from graphdsl.executor.formats.csv.records import Column, CsvDecoder
from graphdsl.executor.native import example_lists, hashes, text
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Strings

FIELDS = [
    *(b"", b"0", b"7", b"007", b"16777217", b"99999999", b"123456789", b"-1", b"NA", b"12"),
    *(b" 3", b"1.5", b"1e3", b"+4", b"1:", b"/1", b"\xb1", b"x", b'"5"', b"5\r"),
]
DTYPES = [np.int32, np.int64, np.float32, np.float64, object]


def decoded(decoder, records):
    try:
        columns = decoder.decode(Strings.of(records))
    except errors.OpError as error:
        return error.code
    return [each.items() if isinstance(each, Strings) else each.tobytes() for each in columns]


@pytest.mark.parametrize("na_value", [b"", b"NA", b"12", b"123456789"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_plain_records(dtype, na_value):
    """A selection of all columns takes the other loop."""
    default = b"none" if dtype is object else -3
    for columns in [Column(dtype, default), Column(object, b"-")], [Column(dtype), Column(dtype)]:
        quick = CsvDecoder(columns, na_value=na_value)
        plain = CsvDecoder(columns, na_value=na_value, select_cols=[0, 1])
        for first in FIELDS:
            for second in FIELDS:
                records = [b"1,2", b"%s,%s" % (first, second), b"34,56"]
                assert decoded(quick, records) == decoded(plain, records), records


def varint(number):
    groups = [number % 2**64 >> shift & 127 for shift in range(0, 70, 7)]
    while len(groups) > 1 and not groups[-1]:
        groups.pop()
    return bytes([*(each | 128 for each in groups[:-1]), groups[-1]])


def int64_list(run):
    inner = b"\x0a" + varint(len(run)) + run
    return example_lists.read_values(*Strings.of([b"\x1a" + varint(len(inner)) + inner]).spans, 3)


def test_long_runs_of_varints():
    numbers = [sign * (2**bits - less) for bits in range(63) for less in (0, 1) for sign in (1, -1)]
    run = b"".join(map(varint, numbers))
    assert int64_list(run)[0].tolist() == numbers
    for malformed in run + b"\x80", run + b"\x80" * 10 + b"\x01" + run:
        assert int64_list(malformed)[2] is not None


def test_words_between_whitespace():
    rng = np.random.default_rng(0)
    lines = [bytes(rng.choice(list(b"ab\xa0 \t\n\v"), n).tolist()) for n in [*range(9)] * 9]
    roomy = Strings.of([*lines, b"x" * 9000])
    starts, ends, splits = text.split_at_separator(*roomy.spans, b"", -1)
    words = Strings(roomy.data, starts, ends).items()
    found = [words[splits[row] : splits[row + 1]] for row in range(len(lines))]
    assert found == [line.split() for line in lines]


@pytest.mark.parametrize("buckets", [1, 2, 3, 1000, 2**32 + 1, 2**62, 2**63 - 1])
def test_buckets_are_remainders(buckets):
    words = Strings.of([b"%d" % n for n in range(3000)])
    wanted = hashes.fingerprints(*words.spans) % np.uint64(buckets)
    assert hashes.fingerprint_buckets(*words.spans, buckets).tolist() == wanted.tolist()
