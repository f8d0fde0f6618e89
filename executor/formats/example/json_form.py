"""Turns Examples from protobuf's JSON form into its binary one."""

from __future__ import annotations

import json
import struct

from google.protobuf import json_format

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema

_VARINT, _SIZED, _FIXED32 = 0, 2, 5  # wire types


def example_from_json(text: bytes) -> bytes:
    """The bytes that TensorFlow gives: keys in the text's order, and numbers not packed.

    protobuf's own encoder does neither, so it only checks and converts the values here.
    """
    example = schema.message_class("Example")()
    try:
        document = json.loads(text)
        if not isinstance(document, dict):
            raise ValueError("it is no object")
        json_format.ParseDict(document, example)
    except (ValueError, TypeError, RecursionError, json_format.ParseError) as error:
        raise errors.InvalidArgumentError(
            f"wanted an Example in JSON, found {errors.quote(text, 60)}: "
            f"{errors.quote(str(error), 200)}"
        ) from None
    if document.get("features") is None:
        return b""
    entries = [
        _sized(1, _sized(1, key.encode()) + _sized(2, _feature(example.features.feature[key])))
        for key in document["features"].get("feature") or ()
    ]
    return _sized(1, b"".join(entries))


def _feature(feature: schema.Message) -> bytes:
    match feature.WhichOneof("kind"):
        case "bytes_list":
            return _sized(1, b"".join(_sized(1, value) for value in feature.bytes_list.value))
        case "float_list":
            floats = (struct.pack("<f", value) for value in feature.float_list.value)
            return _sized(2, b"".join(_tag(1, _FIXED32) + each for each in floats))
        case "int64_list":
            integers = (_varint(value % (1 << 64)) for value in feature.int64_list.value)
            return _sized(3, b"".join(_tag(1, _VARINT) + each for each in integers))
    return b""


def _sized(field: int, body: bytes) -> bytes:
    return _tag(field, _SIZED) + _varint(len(body)) + body


def _tag(field: int, wire_type: int) -> bytes:
    return _varint(field << 3 | wire_type)


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])
