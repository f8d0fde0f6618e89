"""Ops that turn strings into the bytes or tensors that they encode, and back."""

from __future__ import annotations

import binascii
from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Dense, Jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.formats.common import compressed
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import decode_tensor, encode_tensor
from graphdsl.ops_defs.dtypes import BFLOAT16, BOOL, UINT16, DType
from graphdsl.ops_defs.errors import DataLossError, InvalidArgumentError, quote
from graphdsl.ops_defs.families.parsing.encodings import padded_width, raw_width
from graphdsl.ops_defs.strings import Buffer, Strings
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype, scalar

_WEB_SAFE_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


_TO_WEB_SAFE, _FROM_WEB_SAFE = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")


def _map_items(function: Callable[[bytes], bytes], strings: Strings) -> Strings:
    return Strings.of(map(function, strings.items()), strings.shape)


@kernel("EncodeBase64")
def _encode_base64(input: Strings, *, pad: bool) -> Strings:
    dropped = b"\n" if pad else b"\n="
    return _map_items(
        lambda data: binascii.b2a_base64(data).translate(_TO_WEB_SAFE, dropped), input
    )


@kernel("DecodeBase64")
def _decode_base64(input: Strings) -> Strings:
    return _map_items(_from_base64, input)


def _from_base64(text: bytes) -> bytes:
    digits = text.rstrip(b"=")
    padding = b"=" * (-len(digits) % 4)
    if stray := digits.translate(None, _WEB_SAFE_DIGITS):
        problem = f"it holds {quote(stray[:1])}; write - for +, _ for /, and no line breaks"
    elif len(padding) == 3 or text[len(digits) :] not in (b"", padding):
        problem = "it is cut, or wrongly padded"
    else:
        return binascii.a2b_base64(digits.translate(_FROM_WEB_SAFE) + padding)
    raise InvalidArgumentError(f"wanted web-safe base64, found {quote(text, 40)}: {problem}")


def _raw_values(data: Buffer, dtype: DType[Any], little_endian: bool) -> Array:
    if dtype is BOOL:
        return data.astype(bool)
    native = numpy_dtype(dtype)
    if dtype is BFLOAT16:  # it has no byte order of its own
        return _raw_values(data, UINT16, little_endian).view(native)
    return data.view(native.newbyteorder("<" if little_endian else ">")).astype(native, copy=False)


@kernel("DecodeRaw")
def _decode_raw(strings: Strings, *, out_type: DType[Any], little_endian: bool) -> Array:
    shape = (*strings.shape, raw_width(strings, out_type))
    return _raw_values(strings.compact().data, out_type, little_endian).reshape(shape)


@kernel("DecodePaddedRaw")
def _decode_padded_raw(
    strings: Strings, fixed_length: Tensor, *, out_type: DType[Any], little_endian: bool
) -> Array:
    length = scalar(fixed_length, "fixed_length")
    shape = (*strings.shape, padded_width(length, out_type))
    data, starts, ends = strings.spans
    kept = Strings(data, starts, np.minimum(ends, starts + length))
    padded = np.zeros((strings.size, length), np.uint8)
    longest = int(kept.lengths.max(initial=0))
    padded[:, :longest][np.arange(longest) < kept.lengths[:, np.newaxis]] = kept.compact().data
    return _raw_values(padded.ravel(), out_type, little_endian).reshape(shape)


@kernel("DecodeCompressed")
def decode_compressed(strings: Strings, *, compression_type: bytes) -> Strings:
    if not compression_type:
        return strings
    return Strings.of(compressed.unpack(strings.items(), compression_type), strings.shape)


@kernel("DecodeJSONExample")
def decode_json_example(json_examples: Strings) -> Strings:
    # protobuf's JSON is slow to load.
    from graphdsl.executor.formats.example.json_form import example_from_json

    return _map_items(example_from_json, json_examples)


@kernel("SerializeTensor")
def serialize_tensor(tensor: Tensor) -> Strings:
    proto = schema.message_class("TensorProto")()
    encode_tensor(tensor, proto)
    return Strings.scalar(schema.serialize(proto))


@kernel("ParseTensor")
def parse_tensor(serialized: Strings, *, out_type: DType[Any]) -> Tensor:
    data = scalar(serialized, "serialized")
    try:
        proto = schema.parse("TensorProto", data)
        found = dtypes.from_number(proto.dtype)
    except DataLossError:
        found = dtypes.UNKNOWN_DTYPE
    if found is dtypes.UNKNOWN_DTYPE:
        raise InvalidArgumentError(
            f"wanted a serialized tensor, found {quote(data, 40)}; "
            "for plain bytes of numbers, use decode_raw"
        )
    if found is not out_type:
        raise InvalidArgumentError(
            f"wanted a tensor of {out_type}, found one of {found}; set out_type to {found}"
        )
    return decode_tensor(proto)


@block_rule("DecodeRaw")
def _decode_raw_on_block(
    run: Kernel, column: Batched, *, out_type: DType[Any], little_endian: bool
) -> Batched | None:
    """Only the strings of one element must be equally long, and an empty one has no width."""
    if not isinstance(column, Dense):
        return None
    strings, lengths = column.tensor, column.tensor.lengths
    if not lengths.size or lengths.min() == lengths.max():
        return Dense(run(strings))
    counts, left_over = divmod(lengths, out_type.numpy.itemsize)
    if column.element_shape or left_over.any():
        return None
    return Jagged.of_lengths(_raw_values(strings.compact().data, out_type, little_endian), counts)
