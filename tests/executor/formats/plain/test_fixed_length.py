import gzip

import pytest

from graphdsl.executor.formats.plain.fixed_length import FixedLengthReader
from tests.executor.formats.support import read_all


@pytest.mark.parametrize(
    ("content", "sizes", "expected", "code"),
    [
        (b"", {}, [], None),
        (b"aabbcc", {}, [b"aa", b"bb", b"cc"], None),
        (b"HHHHHHHaabbFFF", {"header_bytes": 7, "footer_bytes": 3}, [b"aa", b"bb"], None),
        (b"abcd", {"hop_bytes": 1}, [b"ab", b"bc", b"cd"], None),
        (b"aa......bb......c", {"hop_bytes": 8}, [b"aa", b"bb"], None),
        (b"aab", {}, [b"aa"], "DATA_LOSS"),
        (b"H", {"header_bytes": 2}, [], "DATA_LOSS"),
    ],
)
def test_records(save, any_chunks, content, sizes, expected, code):
    records, error = read_all(FixedLengthReader(save(content), record_bytes=2, **sizes))
    assert (records, error and error.code) == (expected, code)


def test_a_tail_may_be_passed_over_with_a_warning_but_a_cut_stream_may_not(save, caplog):
    path, sizes = save(b"aab"), {"record_bytes": 2, "whole_records": False}
    assert read_all(FixedLengthReader(path, **sizes)) == ([b"aa"], None)
    [message] = caplog.messages
    assert message.startswith(f"{path.decode()}: passed over its end: wanted 2 bytes, found 1")
    records, error = read_all(FixedLengthReader(save(gzip.compress(b"aa")[:-1]), b"GZIP", **sizes))
    assert (records, error.code) == ([b"aa"], "DATA_LOSS")
