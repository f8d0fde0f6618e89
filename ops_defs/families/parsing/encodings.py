"""Ops that turn strings into the bytes or tensors that they encode, and back."""

from __future__ import annotations

from typing import Any

from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.attributes import Bool, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL, COMPLEXES, FLOATS, INT32, SIGNED, STRING, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.traits import Entrywise, Folds

_RAW_REALS = (*FLOATS, *SIGNED, dtypes.UINT8, dtypes.UINT16)


@op(
    "EncodeBase64",
    inputs={"input": STRING},
    outputs={"output": STRING},
    attrs={"pad": Bool(False)},
    traits=[Folds, Entrywise],
    builder="io.encode_base64",
)
def encode_base64(c: RuleContext) -> Shape:
    """Each string in web-safe base64, which has `-` and `_`. `pad` fills it up with `=`."""
    return c.shape("input")


@op(
    "DecodeBase64",
    inputs={"input": STRING},
    outputs={"output": STRING},
    traits=[Folds, Entrywise],
    builder="io.decode_base64",
)
def decode_base64(c: RuleContext) -> Shape:
    """The bytes that each string spells in web-safe base64, with or without padding."""
    return c.shape("input")


@op(
    "DecodeCompressed",
    inputs={"bytes": STRING},
    outputs={"output": STRING},
    attrs={"compression_type": String(b"", allowed=(b"", b"ZLIB", b"GZIP", b"ZSTD"))},
    traits=[Entrywise],
    builder="io.decode_compressed",
)
def decode_compressed(c: RuleContext) -> Shape:
    """Each string unpacked from `"GZIP"`, `"ZLIB"` or `"ZSTD"`, or as it is for no type."""
    return c.shape("bytes")


@op(
    "DecodeJSONExample",
    inputs={"json_examples": STRING},
    outputs={"binary_examples": STRING},
    traits=[Entrywise],
    builder="io.decode_json_example",
)
def decode_json_example(c: RuleContext) -> Shape:
    """Each Example in protobuf's JSON form as a serialized one, which the parsers take."""
    return c.shape("json_examples")


def count_values(byte_count: int, dtype: DType[Any], what: str) -> int:
    """How many values of a dtype lie in so many bytes."""
    size = dtype.numpy.itemsize
    if byte_count % size:
        raise ShapeError(
            f"{what} must be a multiple of {size} bytes for {dtype}, but is {byte_count}"
        )
    return byte_count // size


def raw_width(strings: Strings, dtype: DType[Any]) -> int:
    lengths = strings.lengths
    shortest, longest = (int(lengths.min()), int(lengths.max())) if strings.size else (0, 0)
    if shortest != longest:
        raise ShapeError(
            f"the strings must have one length, but have from {shortest} to {longest} bytes; "
            "decode them before batching, or use decode_padded_raw"
        )
    return count_values(longest, dtype, "the strings' length")


@op(
    "DecodeRaw",
    inputs={"bytes": STRING},
    outputs={"output": "out_type"},
    attrs={"out_type": Type(allowed=(*_RAW_REALS, *COMPLEXES, BOOL)), "little_endian": Bool(True)},
    traits=[Folds],
    builder="io.decode_raw",
)
def decode_raw(c: RuleContext) -> Shape:
    """The bytes of each string as numbers along a new last axis. All must be equally long."""
    value = c.input("bytes").value
    width = None if value is None else raw_width(value, c.attrs["out_type"])
    return c.shape("bytes") + Shape([width])


def padded_width(fixed_length: int, dtype: DType[Any]) -> int:
    if fixed_length <= 0:
        raise InvalidArgumentError(f"fixed_length must be above 0, but is {fixed_length}")
    return count_values(fixed_length, dtype, "fixed_length")


@op(
    "DecodePaddedRaw",
    inputs={"input_bytes": STRING, "fixed_length": INT32},
    outputs={"output": "out_type"},
    attrs={"out_type": Type(allowed=_RAW_REALS), "little_endian": Bool(True)},
    traits=[Folds, Entrywise],
    builder="io.decode_padded_raw",
)
def decode_padded_raw(c: RuleContext) -> Shape:
    """Like `decode_raw`, once each string is cut or filled with zeros to `fixed_length` bytes."""
    length = c.scalar("fixed_length")
    width = None if length is None else padded_width(length, c.attrs["out_type"])
    return c.shape("input_bytes") + Shape([width])


@op(
    "SerializeTensor",
    inputs={"tensor": "T"},
    outputs={"serialized": STRING},
    attrs={"T": Type()},
    builder="io.serialize_tensor",
)
def serialize_tensor(c: RuleContext) -> Shape:
    """The tensor as one string, a `TensorProto`, which keeps its dtype and shape."""
    return SCALAR


@op(
    "ParseTensor",
    inputs={"serialized": STRING},
    outputs={"output": "out_type"},
    attrs={"out_type": Type()},
    builder="io.parse_tensor",
)
def parse_tensor(c: RuleContext) -> Shape:
    """The tensor that `serialize_tensor` made a string of. It must have the dtype `out_type`."""
    c.expect_rank("serialized", 0)
    return UNKNOWN
