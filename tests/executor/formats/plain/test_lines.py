import gzip

import pytest

from graphdsl.executor.formats.plain.lines import LineReader
from tests.executor.formats.support import read_all


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", []),
        (b"\n\n", [b"", b""]),
        (b"a\nb", [b"a", b"b"]),
        (b"a long line\r\nb\r\n", [b"a long line", b"b"]),
        (b"a\rb\n\r", [b"ab"]),
        (b"\xef\xbb\xbfa\0\n", [b"\xef\xbb\xbfa\0"]),
    ],
)
def test_lines(save, any_chunks, content, expected):
    assert read_all(LineReader(save(content))) == (expected, None)
    assert read_all(LineReader(save(gzip.compress(content)), b"GZIP")) == (expected, None)


def test_a_cut_stream_gives_no_half_line(save):
    content = gzip.compress(b"whole\nhalf of it\n", compresslevel=0)[:-14]
    lines, error = read_all(LineReader(save(content), b"GZIP"))
    assert (lines, error.code) == ([b"whole"], "DATA_LOSS")
    assert "line 2 at uncompressed byte 6" in str(error)
