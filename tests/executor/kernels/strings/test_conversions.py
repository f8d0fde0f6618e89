import numpy as np
import pytest

import graphdsl as gd
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import assert_runs_on_blocks, evaluate, fails


@pytest.mark.parametrize(
    ("input", "attrs", "expected"),
    [
        ([[-12], [0]], {}, [[b"-12"], [b"0"]]),
        (-12, {"width": 5, "fill": "0"}, b"-0012"),
        (7, {"fill": "+"}, b"+7"),
        (np.uint8(7), {"fill": "+"}, b"7"),
        ([True, False], {"width": 9}, [b"true", b"false"]),
        (True, {}, b"true"),
        (0.5, {}, b"0.500000"),
        (1250.0, {"scientific": True, "precision": 2}, b"1.25e+03"),
        (0.1, {"shortest": True, "width": 5, "fill": "-"}, b"0.1  "),
        ([-np.inf, np.nan, -np.nan], {"width": 5, "fill": "0"}, [b" -inf", b"  nan", b" -nan"]),
        (np.complex64(1 - 2j), {"precision": 1}, b"(1.0,-2.0)"),
        ("a\0b", {"width": 4}, b" a\0b"),
    ],
)
def test_as_string(input, attrs, expected):
    assert_gives("AsString", [input], expected, **attrs)


@pytest.mark.parametrize(
    ("op", "input", "attrs", "match"),
    [
        ("AsString", 1, {"precision": 2}, "for floats"),
        ("AsString", 1.0, {"scientific": True, "shortest": True}, "both"),
        ("AsString", 1.0, {"fill": "x"}, "fill"),
        ("StringToNumber", [["1", "1.5"]], {"out_type": gd.int32}, "int32, found '1.5'"),
        ("StringToNumber", "", {}, "float32, found ''"),
        ("StringToHashBucketStrong", "a", {"num_buckets": 2, "key": [1]}, "2 entries"),
    ],
)
def test_errors(op, input, attrs, match):
    assert_refuses(op, [input], match, **attrs)


def test_string_to_number():
    assert_gives("StringToNumber", [[[" 1.5"], ["-inf"]]], [[1.5], [-np.inf]])
    assert_gives("StringToNumber", ["3000000000"], 3_000_000_000, out_type=gd.int64)


@pytest.mark.parametrize(
    ("op", "attrs", "expected"),
    [
        ("StringToHashBucket", {}, [868, 370]),
        ("StringToHashBucketFast", {}, [939, 822]),
        ("StringToHashBucketStrong", {"key": [1, 2]}, [646, 184]),
    ],
)
def test_buckets_are_tensorflows(op, attrs, expected):
    assert_gives(op, [["a", "b"]], expected, num_buckets=1000, **attrs)


def test_runs_on_blocks(ops):
    def body(row):
        text = ops.strings.as_string(row)
        return ops.strings.to_number(text), ops.strings.to_hash_bucket_fast(text, 10)

    assert_runs_on_blocks(ops, body, [[1, 2], [3]])


def test_fingerprint(ops):
    def numbers(data):
        return evaluate(ops.strings.fingerprint(data, "farmhash64")).view("<u8").ravel().tolist()

    [of_a] = numbers(["a"])
    assert of_a % 1000 == evaluate(ops.strings.string_to_hash_bucket_fast("a", 1000))
    assert numbers([["a"]]) == numbers(np.uint8([97])) == [of_a]
    assert numbers([["a", "a"]]) == numbers(np.uint64([[of_a, of_a]]))
    with fails("INVALID_ARGUMENT", "method must be farmhash64"):
        ops.strings.fingerprint([1], "md5")
