import gzip
import random
import zlib
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdsl.executor.formats.common import reader
from graphdsl.executor.formats.common.detection import compression_in
from graphdsl.executor.formats.tfrecord.reader import (
    RecordReader,
    encode_records,
)
from graphdsl.executor.formats.tfrecord.salvage import SkippingRecordReader
from graphdsl.executor.native.record_framing import masked_checksum
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.strings import Strings
from tests.executor.formats.support import flipped, quick, read_all

RECORDS = [b"first", b"", b"third record\0", b"x" * 40, b"last"]
STARTS = list(accumulate((16 + len(record) for record in RECORDS), initial=0))
COMPRESS = {b"": bytes, b"GZIP": lambda data: gzip.compress(data, mtime=0), b"ZLIB": zlib.compress}
compressed = pytest.mark.parametrize("compression", [b"GZIP", b"ZLIB"])


def framed(records):
    return encode_records(Strings.of(records)).tobytes()


def record_at(offset):
    return sum(start <= offset for start in STARTS) - 1


def salvage(path, compression=b""):
    skips = []
    records, error = read_all(SkippingRecordReader(path, compression, on_skip=skips.append))
    assert error is None
    return records, skips


@pytest.mark.parametrize("size", [0, 1, 9, 767, 768, 1600])
def test_checksum_agrees_with_its_definition(size):
    data = random.Random(size).randbytes(size)
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    assert masked_checksum(data) == ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


@quick
@given(st.lists(st.binary(max_size=50), max_size=8), st.sampled_from(list(COMPRESS)))
def test_round_trip(save, any_chunks, records, compression):
    path = save(COMPRESS[compression](framed(records)))
    assert compression_in(path) == compression
    assert read_all(RecordReader(path, compression)) == (records, None)
    assert salvage(path, compression) == (records, [])


def test_every_cut_of_a_plain_file(save, any_chunks):
    for size in range(STARTS[-1]):
        path, whole = save(framed(RECORDS)[:size]), record_at(size)
        records, error = read_all(RecordReader(path))
        saved, skips = salvage(path)
        assert records == saved == RECORDS[:whole]
        if size in STARTS:
            assert (error, skips) == (None, [])
        else:
            assert error.code == "DATA_LOSS"
            assert f"{path.decode()}: record {whole} at byte {STARTS[whole]}:" in str(error)
            assert [skip[1:4] for skip in skips] == [(whole, STARTS[whole], size - STARTS[whole])]


@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_every_flip_in_a_plain_file(save, any_chunks, mask):
    for at in range(STARTS[-1]):
        path, bad = save(flipped(framed(RECORDS), at, mask)), record_at(at)
        records, error = read_all(RecordReader(path))
        assert records == RECORDS[:bad]
        assert error.code == "DATA_LOSS"
        assert f"record {bad} at byte {STARTS[bad]}:" in str(error)
        saved, [skip] = salvage(path)
        assert saved == RECORDS[:bad] + RECORDS[bad + 1 :]
        assert skip[:4] == (path.decode(), bad, STARTS[bad], 16 + len(RECORDS[bad]))


@compressed
def test_every_cut_of_a_compressed_file(save, any_chunks, compression):
    content = COMPRESS[compression](framed(RECORDS))
    for size in range(len(content)):
        path = save(content[:size])
        inflated = zlib.decompressobj(47).decompress(content[:size])
        records, error = read_all(RecordReader(path, compression))
        assert records == RECORDS[: record_at(len(inflated))]
        assert error.code == "DATA_LOSS"
        saved, [skip] = salvage(path, compression)
        assert (saved, skip.record, skip.size) == (records, len(records), None)


@compressed
@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_every_flip_in_a_compressed_file(save, compression, mask):
    content = COMPRESS[compression](framed(RECORDS))
    for at in range(len(content)):
        damaged = flipped(content, at, mask)
        path = save(damaged)
        records, error = read_all(RecordReader(path, compression))
        saved, skips = salvage(path, compression)
        assert saved == records
        assert bool(skips) == bool(error)
        if error is None:  # the byte was a time stamp, padding or the like
            assert records == RECORDS
        else:
            assert error.code == "DATA_LOSS"
            assert records == RECORDS[: len(records)]


def test_damage_late_in_a_gzip_file_keeps_all_earlier_records(save):
    records = [random.Random(seed).randbytes(1000) for seed in range(200)]
    content = gzip.compress(framed(records))
    found, error = read_all(RecordReader(save(flipped(content, len(content) - 6)), b"GZIP"), 64)
    assert (found, error.code) == (records, "DATA_LOSS")


@quick
@given(st.lists(st.integers(0, STARTS[-1]), max_size=4))
def test_gzip_members_may_end_anywhere(save, any_chunks, cuts):
    edges = [0, *sorted(cuts), STARTS[-1]]
    members = map(framed(RECORDS).__getitem__, map(slice, edges, edges[1:]))
    path = save(b"".join(map(gzip.compress, members)))
    assert read_all(RecordReader(path, b"GZIP")) == (RECORDS, None)


def test_many_gzip_members_over_many_reads(save):
    records = [random.Random(seed).randbytes(seed % 90) for seed in range(6000)]
    path = save(b"".join(gzip.compress(framed([record])) for record in records))
    assert read_all(RecordReader(path, b"GZIP"), 1000) == (records, None)


@pytest.mark.parametrize("tail", [b"\x1f", b"\x1f\x8b\x08", b"x", b"some other bytes"])
def test_bytes_after_the_last_member_are_damage(save, tail):
    records, error = read_all(RecordReader(save(gzip.compress(framed(RECORDS)) + tail), b"GZIP"))
    assert (records, error.code) == (RECORDS, "DATA_LOSS")


@pytest.mark.parametrize(
    ("content", "compression", "message"),
    [
        (gzip.compress(framed(RECORDS)), b"", "looks GZIP"),
        (zlib.compress(framed(RECORDS)), b"GZIP", "looks ZLIB"),
        (framed(RECORDS), b"GZIP", "looks plain"),
        (b"version https://git-lfs.github.com/spec/v1\n", b"", "git lfs pull"),
        (b"version https://git-lfs.github.com/spec/v1\n", b"GZIP", "git lfs pull"),
        (b"name,age\nsomeone,40\n", b"", "check that this is a TFRecord file"),
    ],
    ids=range(6),
)
def test_a_file_of_another_kind_is_named(save, content, compression, message):
    with pytest.raises(OpError, match=message):
        RecordReader(save(content), compression).read(1)
    assert message in salvage(save(content), compression)[1][0].reason


@pytest.mark.parametrize("compression", list(COMPRESS))
def test_positions_restore_in_any_order(save, any_chunks, compression):
    source = RecordReader(save(COMPRESS[compression](framed(RECORDS))), compression)
    for record in (3, 0, 5, 1):
        source.set_position((STARTS[record], record))
        assert read_all(source) == (RECORDS[record:], None)
        assert source.get_position() == (STARTS[-1], len(RECORDS))
    with pytest.raises(OpError, match="before this saved position"):
        source.set_position((STARTS[-1] + 1, 9))


def test_a_record_past_the_limit_is_refused(save, any_chunks, monkeypatch):
    monkeypatch.setattr(reader, "MAX_RECORD_BYTES", 50)
    records, error = read_all(RecordReader(save(framed(RECORDS))))
    assert (records, error.code) == (RECORDS[:3], "RESOURCE_EXHAUSTED")
    assert "record 3" in str(error)


@pytest.mark.parametrize(
    ("content", "expected", "stretches"),
    [
        pytest.param(bytes(99) + framed([b"a"]), [b"a"], [(0, 0, 99)], id="zeros-first"),
        pytest.param(
            framed([b"x" * 40])[:20] + framed([b"a", b"b", b"c"]),
            [b"a", b"b", b"c"],
            [(0, 0, 20)],
            id="cut-then-appended",
        ),
        pytest.param(
            framed([b"x" * 900])[:20] + framed([b"a"]), [b"a"], [(0, 0, 20)], id="claims-too-much"
        ),
        pytest.param(
            flipped(framed([b"a"]), 12) * 2 + framed([b"b"]),
            [b"b"],
            [(0, 0, 17), (1, 17, 17)],
            id="two-in-a-row",
        ),
        pytest.param(
            flipped(framed([b"?" + framed([b"inner"]), b"b"]), 12),
            [b"b"],
            [(0, 0, 38)],
            id="records-inside-a-record",
        ),
    ],
)
@pytest.mark.parametrize("compression", [b"", b"GZIP"])
def test_skipping(save, any_chunks, content, expected, stretches, compression):
    records, skips = salvage(save(COMPRESS[compression](content)), compression)
    assert records == expected
    assert [skip[1:4] for skip in skips] == stretches
