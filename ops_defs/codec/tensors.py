"""`TensorProto` and `TensorShapeProto`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.codec.schema import Message, check_size
from graphdsl.ops_defs.dtypes import STRING, DType
from graphdsl.ops_defs.errors import (
    InvalidArgumentError,
    ResourceExhaustedError,
    UnimplementedError,
)
from graphdsl.ops_defs.shapes import UNKNOWN, Shape
from graphdsl.ops_defs.strings import Buffer, Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor, dtype_of, numpy_dtype, rearrange, zeros

MAX_RANK = 64  # numpy's
MAX_FILLED_BYTES = 1 << 31  # what a short list of values may grow to
_MAX_ELEMENTS = 1 << 58  # beyond it numpy cannot count the bytes, even of a view
_MAX_LENGTH_BYTES = 8  # of a varint

# The repeated field that holds a dtype's values, and the numpy type whose bits it holds.
_VALUE_FIELDS: dict[DType[Any], tuple[str, str]] = {
    dtypes.BFLOAT16: ("half_val", "u2"),
    dtypes.FLOAT16: ("half_val", "u2"),
    dtypes.FLOAT32: ("float_val", "f4"),
    dtypes.FLOAT64: ("double_val", "f8"),
    dtypes.COMPLEX64: ("scomplex_val", "f4"),
    dtypes.COMPLEX128: ("dcomplex_val", "f8"),
    dtypes.INT64: ("int64_val", "i8"),
    dtypes.UINT32: ("uint32_val", "u4"),
    dtypes.UINT64: ("uint64_val", "u8"),
    dtypes.BOOL: ("bool_val", "?"),
}


def decode_shape(proto: Message) -> Shape:
    if proto.unknown_rank:
        return UNKNOWN
    return Shape(None if dim.size < 0 else dim.size for dim in proto.dim)


def encode_shape(shape: Shape, proto: Message) -> None:
    proto.SetInParent()
    proto.unknown_rank = shape.dims is None
    for dim in shape.dims or ():
        proto.dim.add(size=-1 if dim is None else dim)


def decode_dims(proto: Message) -> tuple[int, ...]:
    """The shape of a stored tensor, which must be fully known and one that numpy can have."""
    shape = decode_shape(proto)
    if (dims := shape.known_dims) is None:
        raise InvalidArgumentError(f"a stored tensor needs a full shape, but has {shape}")
    if len(dims) > MAX_RANK:
        raise InvalidArgumentError(f"a stored tensor may have {MAX_RANK} axes, but has {len(dims)}")
    if math.prod(filter(None, dims)) > _MAX_ELEMENTS:
        raise InvalidArgumentError(f"a stored tensor cannot be as large as {shape}")
    return dims


def decode_tensor(proto: Message) -> Tensor:
    flat, dims = _stored_values(proto)
    return rearrange(flat, lambda values: _filled(values, dims))


def verify_tensor(proto: Message) -> None:
    """Raises what `decode_tensor` would, without taking more memory than the message does."""
    flat, dims = _stored_values(proto)
    _check_growth(flat.starts if isinstance(flat, Strings) else flat, dims)


def _stored_values(proto: Message) -> tuple[Tensor, tuple[int, ...]]:
    dtype, dims = dtypes.from_number(proto.dtype), decode_dims(proto.tensor_shape)
    if dtype.is_handle:
        raise UnimplementedError(f"graphdsl cannot read a stored tensor of dtype {dtype}")
    if dtype is not STRING:
        flat: Tensor = _decode_numbers(proto, dtype, dims)
    elif content := proto.tensor_content:
        flat = packed_strings(content, math.prod(dims))
    else:
        flat = Strings.of(proto.string_val)
    return flat if len(flat) else zeros([1], dtype), dims


def _filled(values: Array, dims: tuple[int, ...]) -> Array:
    """A list of values that is too short goes on with its last."""
    size = math.prod(dims)
    if len(values) >= size:
        return values[:size].reshape(dims)
    if len(values) == 1:
        return np.broadcast_to(values[0], dims)
    _check_growth(values, dims)
    return np.pad(values, (0, size - len(values)), "edge").reshape(dims)


def _check_growth(values: Array, dims: tuple[int, ...]) -> None:
    size = math.prod(dims)
    if 1 < len(values) < size and size * values.itemsize > MAX_FILLED_BYTES:
        raise ResourceExhaustedError(
            f"a stored tensor of {len(values)} values may grow to {MAX_FILLED_BYTES} bytes, "
            f"but its shape {Shape(dims)} needs {size * values.itemsize}"
        )


def numbers_from_bytes(content: Buffer, dtype: DType[Any], dims: tuple[int, ...]) -> Array:
    """The flat values of a tensor that is stored as it lies in memory."""
    target, size = numpy_dtype(dtype), math.prod(dims)
    if len(content) != size * target.itemsize:
        raise InvalidArgumentError(
            f"a stored tensor of {size} {dtype} values needs {size * target.itemsize} bytes, "
            f"but has {len(content)}"
        )
    # numpy's results are undefined for a bool whose byte is neither 0 nor 1.
    return content.astype(bool) if dtype is dtypes.BOOL else content.view(target)


def _decode_numbers(proto: Message, dtype: DType[Any], dims: tuple[int, ...]) -> Array:
    if content := proto.tensor_content:
        return numbers_from_bytes(np.frombuffer(content, np.uint8), dtype, dims)
    target = numpy_dtype(dtype)
    field, stored = _VALUE_FIELDS.get(dtype, ("int_val", target.str))
    wide = np.int32 if field in ("int_val", "half_val") else stored
    values = np.array(list(getattr(proto, field)), wide).astype(stored)
    if values.nbytes % target.itemsize:
        raise InvalidArgumentError("a stored complex tensor lacks an imaginary part")
    return values.view(target)


def packed_strings(content: bytes, size: int) -> Strings:
    data = np.frombuffer(content, np.uint8)
    lengths, at = decode_lengths(data, size)
    return Strings.from_offsets(data, np.concatenate([[0], lengths.cumsum()]) + at)


def decode_lengths(content: Buffer, count: int, gap: int = 0) -> tuple[Offsets, int]:
    """The lengths that start packed strings, and where they end.

    The packed form is each length as a varint, `gap` other bytes, and the strings end to end.
    """
    ends = np.flatnonzero(content[: _MAX_LENGTH_BYTES * count] < 0x80)[:count] + 1
    widths = np.diff(ends, prepend=0)
    widest, at = int(widths.max(initial=0)), int(widths.sum())
    if len(ends) == count and widest <= _MAX_LENGTH_BYTES:
        lengths = np.zeros(count, np.int64)
        for place in range(widest):
            reaches = widths > place
            digits = content[(ends - widths)[reaches] + place] & 0x7F
            lengths[reaches] |= digits.astype(np.int64) << 7 * place
        if at + gap + lengths.sum(dtype=np.float64) == len(content):  # integers could wrap
            return lengths, at
    raise InvalidArgumentError(f"a stored tensor does not hold the {count} strings it claims")


def encode_tensor(tensor: Tensor, proto: Message) -> None:
    dtype = dtype_of(tensor)
    if dtype.is_handle:
        raise UnimplementedError(f"graphdsl cannot store a tensor of dtype {dtype}")
    check_size(tensor.nbytes)
    proto.dtype = dtype.number
    encode_shape(Shape(tensor.shape), proto.tensor_shape)
    if dtype is STRING:
        proto.string_val.extend(tensor.items())
    else:
        proto.tensor_content = tensor.tobytes()
