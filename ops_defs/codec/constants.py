"""The tensor attrs of a stored graph, among which TensorFlow writes resources and variants."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.schema import Message
from graphdsl.ops_defs.codec.tensors import (
    decode_dims,
    decode_shape,
    decode_tensor,
    packed_strings,
    verify_tensor,
)
from graphdsl.ops_defs.dtypes import INT32, INT64, RESOURCE, VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError, UnimplementedError, quote
from graphdsl.ops_defs.ir import Constant
from graphdsl.ops_defs.rows import lengths_of
from graphdsl.ops_defs.tensors import Opaque, Tensor, dtype_of

SPARSE_PART = "part of a sparse tensor"
RAGGED = "ragged tensor"


class StoredHandle(Opaque):
    """What a stored resource or variant holds. The executor makes the real thing of `content`."""

    __slots__ = ("content", "kind")

    def __init__(self, kind: str, content: Any = None) -> None:
        self.kind = kind
        self.content = content


class StoredResource(StoredHandle):
    __slots__ = ()
    dtype: ClassVar[DType[Any]] = RESOURCE


def decode_constant(proto: Message) -> Constant:
    dtype = dtypes.from_number(proto.dtype)
    decode = partial(_decode_handles if dtype.is_handle else decode_tensor, proto)
    return Constant(dtype, decode_shape(proto.tensor_shape), decode, proto)


def verify_constant(constant: Constant) -> None:
    """Raises the `OpError` that asking for its value would."""
    if constant.dtype.is_handle:
        _ = constant.value
    elif constant.stored is not None:
        verify_tensor(constant.stored)


def _decode_handles(proto: Message) -> Tensor:
    dims = decode_dims(proto.tensor_shape)
    size, is_variant = math.prod(dims), proto.dtype == VARIANT.number
    if proto.tensor_content:
        name = "VariantTensorDataProto" if is_variant else "ResourceHandleProto"
        parts = packed_strings(proto.tensor_content, size).items()
        protos = [schema.parse(name, part) for part in parts]
    else:
        protos = proto.variant_val if is_variant else proto.resource_handle_val
    if len(protos) != size:
        raise InvalidArgumentError(f"a stored tensor of {size} handles holds {len(protos)}")
    handles = list(map(_variant if is_variant else _resource, protos))
    return np.fromiter(handles, object, size).reshape(dims) if dims else handles[0]


# A dataset makes these anew from its other inputs, so nothing is lost with their contents.
_RESOURCE_KINDS = {"SeedGenerator": "seed generator", "MemoryCache": "memory cache"}


def _resource(proto: Message) -> StoredHandle:
    for part, kind in _RESOURCE_KINDS.items():
        if part in proto.maybe_type_name:
            return StoredResource(kind, proto.name)
    raise UnimplementedError(
        f"the constant points to the resource {quote(proto.name.encode())}, whose contents stayed "
        "in the process that wrote the graph; build it with ops inside the graph"
    )


def _variant(proto: Message) -> StoredHandle:
    if proto.type_name not in _VARIANT_KINDS:
        raise UnimplementedError(
            f"graphdsl cannot read a stored variant of type {quote(proto.type_name.encode())}; "
            "it reads sparse and ragged tensors, lists and optionals"
        )
    kind, read = _VARIANT_KINDS[proto.type_name]
    try:
        return StoredHandle(kind, read(proto.metadata, list(map(_decode_part, proto.tensors))))
    except (ValueError, IndexError):
        raise InvalidArgumentError(f"a stored {kind} is cut or damaged") from None


def _decode_part(proto: Message) -> Tensor:
    return _decode_handles(proto) if proto.dtype == VARIANT.number else decode_tensor(proto)


def _sparse_part(metadata: bytes, tensors: Sequence[Tensor]) -> Tensor:
    [tensor] = tensors
    return tensor


def _ragged(metadata: bytes, tensors: Sequence[Tensor]) -> list[Tensor]:
    """The row lengths of each ragged axis, then the values."""
    *nested, values = tensors
    for level, (splits, below) in enumerate(zip(nested, tensors[1:], strict=True), 1):
        if dtype_of(splits) not in (INT32, INT64) or splits.ndim != 1 or not below.ndim:
            raise ValueError
        rows = len(below) - (level < len(nested))
        if splits[0] or splits[-1] != rows or (splits[:-1] > splits[1:]).any():
            raise ValueError
    return [*map(lengths_of, nested), values]


def _optional(metadata: bytes, tensors: Sequence[Tensor]) -> tuple[Tensor, ...] | None:
    return tuple(tensors) if metadata[0] else None


def _list(metadata: bytes, tensors: Sequence[Tensor]) -> list[Any]:
    """The dtype's number, the sizes of an element, the limit and the elements, None where unset."""
    rest = iter(metadata)

    def varint() -> int:
        number = 0
        for place, byte in enumerate(islice(rest, 10)):
            number |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return number - (number >> 63 << 64)
        raise ValueError

    items = list(tensors)
    for _ in range(varint()):
        items.insert(varint(), None)
    number, limit = varint(), varint()
    return [number, decode_shape(schema.parse("TensorShapeProto", bytes(rest))).dims, limit, items]


_VARIANT_KINDS: dict[str, tuple[str, Callable[[bytes, Sequence[Tensor]], Any]]] = {
    "tensorflow::Tensor": (SPARSE_PART, _sparse_part),
    "RaggedTensorVariant": (RAGGED, _ragged),
    "tensorflow::data::Optional": ("optional", _optional),
    "tensorflow::TensorList": ("list", _list),
}
