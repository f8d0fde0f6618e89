import base64
import gzip
import json
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.executor.formats.common import compressed
from tests.support import assert_runs_on_blocks, evaluate, fails, plain

TEXT = b"hello " * 50


def fed(build, value, dtype=gd.string):
    """The result for a value that the checker knows nothing of."""
    ops = gd.Ops()
    given = ops.placeholder(dtype)
    return evaluate(build(ops.io, given), {given.name: value})


@given(st.binary(max_size=8), st.booleans())
def test_base64(data, pad):
    expected = base64.urlsafe_b64encode(data).rstrip(b"" if pad else b"=")
    assert fed(lambda io, x: io.encode_base64(x, pad=pad), data) == expected
    assert fed(lambda io, x: io.decode_base64(x), [[expected]]).tolist() == [[data]]


@pytest.mark.parametrize("text", ["Q", "=", "====", "QQ=", "QUI==", "QQ==QQ==", "A+/A", "QUJD\n"])
def test_bad_base64(text):
    with fails("INVALID_ARGUMENT", "wanted web-safe base64"):
        fed(lambda io, x: io.decode_base64(x), text)


def unpacked(data, kind):
    return fed(lambda io, x: io.decode_compressed(x, compression_type=kind), data)


@pytest.mark.parametrize(
    ("data", "kind", "expected"),
    [
        (TEXT, "", TEXT),
        (zlib.compress(TEXT), "ZLIB", TEXT),
        (gzip.compress(TEXT) + gzip.compress(b"!"), "GZIP", TEXT + b"!"),
        (b"", "GZIP", b""),
    ],
    ids=["plain", "zlib", "members", "empty"],
)
def test_decode_compressed(data, kind, expected):
    assert unpacked([data], kind).tolist() == [expected]


def test_a_long_result_comes_whole(monkeypatch):
    for name in ("_TRUSTED_BYTES", "_INPUT_BYTES", "_OUTPUT_BYTES"):
        monkeypatch.setattr(compressed, name, 7)
    assert unpacked(gzip.compress(TEXT) * 3, "GZIP") == TEXT * 3


def test_cut_or_mistaken_data_is_data_loss():
    data = gzip.compress(TEXT)
    for length in range(1, len(data)):
        with fails("DATA_LOSS"):
            unpacked(data[:length], "GZIP")
    with fails("DATA_LOSS", "try compression_type='GZIP'"):
        unpacked(data, "ZLIB")


def test_the_limit_is_for_all_strings_together(monkeypatch):
    monkeypatch.setattr(compressed, "MAX_UNPACKED_BYTES", len(TEXT))
    assert unpacked(zlib.compress(TEXT), "ZLIB") == TEXT
    with fails("RESOURCE_EXHAUSTED", "limit of 300 bytes"):
        unpacked([zlib.compress(TEXT), zlib.compress(b"!")], "ZLIB")


def test_zstd(monkeypatch):
    data = pytest.importorskip("zstandard").compress(TEXT)
    assert unpacked(data, "ZSTD") == TEXT
    with fails("INVALID_ARGUMENT", "wanted ZSTD data"):
        unpacked(TEXT, "ZSTD")
    monkeypatch.setattr(compressed, "MAX_UNPACKED_BYTES", 10)
    with fails("RESOURCE_EXHAUSTED"):
        unpacked(data, "ZSTD")


def test_no_zstd_frame_is_dropped():
    compress = pytest.importorskip("zstandard").compress
    data, empty, skippable = compress(TEXT), compress(b""), b"\x50\x2a\x4d\x18\0\0\0\0"
    assert unpacked(data + empty + skippable, "ZSTD") == TEXT
    for wrong in (data + data, empty + data, skippable + data, data + b"junk", data[:-2]):
        with fails("INVALID_ARGUMENT", "wanted ZSTD data.*frame"):
            unpacked(wrong, "ZSTD")


def test_zstd_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "zstandard", None)
    with fails("UNIMPLEMENTED", "pip install zstandard"):
        unpacked(b"", "ZSTD")


def test_json_examples_keep_their_order_and_are_not_packed(ops):
    features = {
        "b": {"int64List": {"value": ["1", -1]}},
        "a": {"float_list": {"value": [1.5]}},
        "c": {"bytesList": {"value": ["YQ=="]}},
        "d": {},
    }
    texts = [json.dumps({"features": {"feature": features}}), "{}", '{"features": {}}']
    entries = (
        "0a14 0a0162 120f 1a0d 0801 08ffffffffffffffffff01  0a0c 0a0161 1207 1205 0d0000c03f"
        "0a0a 0a0163 1205 0a03 0a0161  0a05 0a0164 1200"
    )
    expected = [bytes.fromhex(f"0a37 {entries}"), b"", b"\n\0"]
    assert evaluate(ops.io.decode_json_example(texts)).tolist() == expected


@pytest.mark.parametrize(
    "text", ["", "[]", "{]", '{"x": 1}', '{"features": 1}', b"\xff", "[" * 9999]
)
def test_bad_json(ops, text):
    with fails("INVALID_ARGUMENT", "wanted an Example in JSON"):
        evaluate(ops.io.decode_json_example(text))


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize(
    "dtype", [gd.uint8, gd.int16, gd.float16, gd.float64, gd.complex64, gd.bool]
)
def test_decode_raw(ops, dtype, order):
    values = np.arange(6).reshape(2, 3).astype(dtype.numpy)
    strings = [row.astype(dtype.numpy.newbyteorder(order)).tobytes() for row in values]
    decoded = ops.io.decode_raw(strings, dtype, little_endian=order == "<")
    assert decoded.shape.dims == (2, 3)
    np.testing.assert_array_equal(evaluate(decoded), values, strict=True)


def test_decode_raw_needs_strings_of_one_fitting_length():
    def decode(io, strings):
        return io.decode_raw(strings, gd.int16)

    assert fed(decode, np.zeros((0, 2), object)).shape == (0, 2, 0)
    with fails("INVALID_ARGUMENT", "from 2 to 4 bytes"):
        fed(decode, ["ab", "abcd"])
    with fails("INVALID_ARGUMENT", "multiple of 2 bytes"):
        fed(decode, "abc")


def test_decode_padded_raw(ops):
    strings = [b"", b"\1", b"\1\2\3\4\5"]
    decoded = ops.io.decode_padded_raw(strings, 4, gd.uint16, little_endian=False)
    assert evaluate(decoded).tolist() == [[0, 0], [0x100, 0], [0x102, 0x304]]
    for length, words in ((3, "multiple of 2"), (0, "above 0")):
        with fails("INVALID_ARGUMENT", words):
            ops.io.decode_padded_raw(strings, length, gd.uint16)


@pytest.mark.parametrize(
    ("build", "elements"),
    [
        (lambda io, x: io.decode_base64(io.encode_base64(x)), [[b"a"], [b"bc", b""]]),
        (lambda io, x: io.decode_raw(x, gd.int16), [b"ab", b"", b"cdef"]),
        (lambda io, x: io.decode_raw(x, gd.int16), [[b"ab"], [b"cd"]]),
        (lambda io, x: io.decode_padded_raw(x, 2, gd.uint8), [b"a", b"bcd"]),
        (lambda io, x: io.decode_compressed(x, compression_type="GZIP"), [gzip.compress(TEXT)] * 2),
        (lambda io, x: io.decode_json_example(x), [b"{}", b'{"features": {}}']),
    ],
)
def test_runs_on_blocks(ops, build, elements):
    assert_runs_on_blocks(ops, lambda each: build(ops.io, each), elements)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(1, gd.int32), ([[], []], gd.float16), ([[b"a\0", b""]], gd.string), ([True], gd.bool)],
)
def test_tensors_survive_serializing(ops, value, dtype):
    serialized = ops.io.serialize_tensor(ops.constant(value, dtype))
    assert plain(evaluate(ops.io.parse_tensor(serialized, dtype))) == value


def test_serialized_tensors_have_tensorflows_bytes(ops):
    assert evaluate(ops.io.serialize_tensor(1)) == b'\x08\x03\x12\x00"\x04\x01\x00\x00\x00'


def test_parse_tensor_names_what_it_found(ops):
    with fails("INVALID_ARGUMENT", "set out_type to int32"):
        evaluate(ops.io.parse_tensor(ops.io.serialize_tensor(1), gd.int64))
    for data in (b"", b"bogus"):
        with fails("INVALID_ARGUMENT", "wanted a serialized tensor"):
            evaluate(ops.io.parse_tensor(data, gd.int64))
