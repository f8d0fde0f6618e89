"""Ops that turn numbers into strings, and strings into numbers or hashes."""

from __future__ import annotations

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Int, IntList, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    COMPLEXES,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INDICES,
    INT64,
    NUMBERS,
    STRING,
    UINT8,
    UINT32,
    UINT64,
    VARIANT,
)
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.traits import Entrywise

_BUCKETS = {"num_buckets": Int(minimum=1)}


@op(
    "AsString",
    inputs={"input": "T"},
    outputs={"output": STRING},
    attrs={
        "T": Type(allowed=(*NUMBERS, BOOL, VARIANT, STRING)),
        "precision": Int(-1),
        "scientific": Bool(False),
        "shortest": Bool(False),
        "width": Int(-1),
        "fill": String(b"", allowed=(b"", b" ", b"0", b"+", b"-", b"#")),
    },
    traits=[Entrywise],
    builder="strings.as_string",
)
def as_string(c: RuleContext) -> Shape:
    """Each entry as text, the way `printf` writes it.

    Floats use `%f`, or `%e` if `scientific` or `%g` if `shortest`, with `precision` digits. `width`
    is the least length, and `fill` is a flag such as `0` to pad with zeros.
    """
    dtype, scientific, shortest = c.attrs["T"], c.attrs["scientific"], c.attrs["shortest"]
    if scientific and shortest:
        raise Fault(mistakes.ATTR_VALUE, "scientific and shortest cannot both be set")
    is_for_floats = scientific or shortest or c.attrs["precision"] >= 0
    if is_for_floats and dtype not in (*FLOATS, *COMPLEXES, STRING):
        raise Fault(
            mistakes.ATTR_VALUE,
            f"precision, scientific and shortest are for floats, but the input is {dtype}",
        )
    return c.shape("input")


@op(
    "StringToNumber",
    inputs={"string_tensor": STRING},
    outputs={"output": "out_type"},
    attrs={"out_type": Type(FLOAT32, allowed=(FLOAT32, FLOAT64, *INDICES, UINT32, UINT64))},
    traits=[Entrywise],
    builder="strings.string_to_number",
    doc="The number that each string spells. One that spells no `out_type` is an error.",
)
@op(
    "StringToHashBucket",
    inputs={"string_tensor": STRING},
    outputs={"output": INT64},
    attrs=_BUCKETS,
    traits=[Entrywise],
    builder="strings.string_to_hash_bucket",
    doc="Each string's MurmurHash modulo `num_buckets`. New graphs use the `fast` form.",
)
@op(
    "StringToHashBucketFast",
    inputs={"input": STRING},
    outputs={"output": INT64},
    attrs=_BUCKETS,
    traits=[Entrywise],
    builder="strings.string_to_hash_bucket_fast",
    doc="Each string's FarmHash fingerprint modulo `num_buckets`, the same on every machine.",
)
def each_string(c: RuleContext) -> Shape:
    return c.inputs[0].shape


@op(
    "StringToHashBucketStrong",
    inputs={"input": STRING},
    outputs={"output": INT64},
    attrs={**_BUCKETS, "key": IntList()},
    traits=[Entrywise],
    builder="strings.string_to_hash_bucket_strong",
)
def string_to_hash_bucket_strong(c: RuleContext) -> Shape:
    """Each string's SipHash modulo `num_buckets`. Without `key`, two ints, none can foresee it."""
    if (count := len(c.attrs["key"])) != 2:
        raise Fault(mistakes.ATTR_VALUE, f"key must have 2 entries, but has {count}")
    return c.shape("input")


@op(
    "Fingerprint",
    inputs={"data": "T", "method": STRING},
    outputs={"fingerprint": UINT8},
    attrs={"T": Type()},
    builder="strings.fingerprint",
)
def fingerprint(c: RuleContext) -> Shape:
    """Eight bytes for each row of `data`, the same on every machine. `method` is `farmhash64`."""
    if c.input("data").dtype.is_handle:
        raise Fault(mistakes.ATTR_VALUE, f"a {c.input('data').dtype} has no fingerprint")
    method = c.scalar("method")
    if method is not None:
        check_method(method)
    return Shape([c.expect_rank_between("data", 1)[0], 8])


def check_method(method: bytes) -> None:
    if method != b"farmhash64":
        raise InvalidArgumentError(f"method must be farmhash64, but is {quote(method)}")
