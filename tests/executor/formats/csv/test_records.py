import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdsl.executor.formats.csv.records import Column, CsvDecoder, CsvReader
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.strings import Strings
from tests.executor.formats.support import listed, quick, read_all

COLUMNS = [Column(np.int32, 7), Column(object, b"none")]


@quick
@given(
    st.lists(
        st.tuples(
            st.text('ab,;" \r\né', max_size=20), st.integers(-(2**63), 2**63 - 1), st.floats(-9, 9)
        ),
        max_size=6,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_what_the_csv_module_writes(save, any_chunks, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("a", 'b"', "c"), *rows])
    reader = CsvReader(save(text.getvalue().encode()), delimiter=delimiter.encode())
    assert reader.read_header() == [b"a", b'b"', b"c"]
    records = Strings.of(read_all(reader)[0])
    columns = [Column(object, b""), Column(np.int64), Column(np.float64)]
    for from_file in (False, True):
        decoder = CsvDecoder(columns, delimiter=delimiter.encode(), from_file=from_file)
        found = zip(*map(listed, decoder.decode(records)), strict=True)
        assert list(found) == [(row[0].encode(), *row[1:]) for row in rows]


@pytest.mark.parametrize(
    ("record", "options", "expected"),
    [
        (b",", {}, [7, b"none"]),
        (b'"",""', {}, [7, b"none"]),
        (b" 1 , a ", {}, [1, b" a "]),
        (b'"1","a""b"', {}, [1, b'a"b']),
        (b"NA,NA", {"na_value": b"NA"}, [7, b"none"]),
        (b'1,"a', {"use_quote_delim": False}, [1, b'"a']),
        (b'x,1,x,a,"open', {"select_cols": [1, 3]}, [1, b"a"]),
        (b"1,x,a", {"exclude_cols": [1], "from_file": True}, [1, b"a"]),
    ],
)
def test_fields(record, options, expected):
    columns = CsvDecoder(COLUMNS, **options).decode(Strings.scalar(record))
    assert list(map(listed, columns)) == expected


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b"1", "wanted 2 fields, found 1"),
        (b"1,a,b", "wanted 2 fields, found 3"),
        (b"1.5,a", "column 0: wanted int32, found '1.5'"),
        (b"1,", "column 1: a value is required"),
        (b'1,a"b', "holds a quote"),
        (b'1,"a"b', "lone quote"),
        (b'1,"a', "never closed"),
    ],
)
def test_rows_before_a_fault_are_kept(record, message):
    decoder = CsvDecoder([Column(np.int32), Column(object)])
    columns, error = decoder.decode_until_error(Strings.of([b"5,x", record, b"6,y"]))
    assert list(map(listed, columns)) == [[5], [b"x"]]
    assert error.index == 1
    assert message in str(error)


def test_an_empty_record_is_one_field_only_in_a_file():
    empty = Strings.of([b""])
    assert listed(CsvDecoder(COLUMNS[:1], from_file=True).decode(empty)[0]) == [7]
    with pytest.raises(InvalidArgumentError, match="found 0"):
        CsvDecoder(COLUMNS[:1]).decode(empty)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"a\rb\r\nc\n\nd", [b"a", b"b", b"c", b"", b"d"]),
        (b'abcd\r\n"x\n""\n",y\n', [b"abcd", b'"x\n""\n",y']),
        (b'5" disk\n3" disk\n', [b'5" disk', b'3" disk']),
        (b'"open\nrest', [b'"open\nrest']),
    ],
)
def test_framing(save, any_chunks, content, expected):
    assert read_all(CsvReader(save(content))) == (expected, None)


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": b"::"},
        {"select_cols": [0]},
        {"select_cols": [1, 1]},
        {"exclude_cols": [-1]},
        {"select_cols": [0, 1], "exclude_cols": [2]},
    ],
)
def test_bad_options(options):
    with pytest.raises(InvalidArgumentError, match=next(iter(options))):
        CsvDecoder(COLUMNS, **options)
