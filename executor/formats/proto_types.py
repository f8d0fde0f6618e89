"""Finds the type of a protobuf message, and tells how its fields stand on the wire."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import DecodeError, EncodeError

from graphdsl.ops_defs.codec.schema import message_class
from graphdsl.ops_defs.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    STRING,
    UINT32,
    UINT64,
    DType,
)
from graphdsl.ops_defs.errors import DataLossError, InvalidArgumentError, NotFoundError, quote
from graphdsl.ops_defs.filesystem.files import read_file
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor, to_bytes
from graphdsl.ops_defs.types import show

_VARINT, _FIXED64, _SIZED, _GROUP, _FIXED32 = 0, 1, 2, 3, 5
_INLINE = b"bytes://"
# For each type of field: its wire type, and the dtypes that can hold it, its own first.
_TYPES: dict[str, tuple[int, tuple[DType[Any], ...]]] = {
    "double": (_FIXED64, (FLOAT64,)),
    "float": (_FIXED32, (FLOAT32, FLOAT64)),
    "int64": (_VARINT, (INT64,)),
    "uint64": (_VARINT, (UINT64,)),
    "int32": (_VARINT, (INT32, INT64)),
    "fixed64": (_FIXED64, (UINT64,)),
    "fixed32": (_FIXED32, (UINT32, UINT64)),
    "bool": (_VARINT, (BOOL,)),
    "string": (_SIZED, (STRING,)),
    "group": (_GROUP, (STRING,)),
    "message": (_SIZED, (STRING,)),
    "bytes": (_SIZED, (STRING,)),
    "uint32": (_VARINT, (UINT32, UINT64)),
    "enum": (_VARINT, (INT32,)),
    "sfixed32": (_FIXED32, (INT32, INT64)),
    "sfixed64": (_FIXED64, (INT64,)),
    "sint32": (_VARINT, (INT32, INT64)),
    "sint64": (_VARINT, (INT64,)),
}


class Field(NamedTuple):
    """A field, as tensors of `dtype` hold it. `default` is a vector of one entry."""

    kind: str
    tag: int
    dtype: DType[Any]
    default: Tensor
    is_repeated: bool
    is_packed: bool

    @property
    def is_varint(self) -> bool:
        return self.tag & 7 == _VARINT

    @property
    def is_group(self) -> bool:
        return self.tag & 7 == _GROUP

    @property
    def _own(self) -> np.dtype[Any]:
        return _TYPES[self.kind][1][0].numpy

    def numbers(self, bits: Array) -> Array:
        """The values that these 64 bits from the wire stand for."""
        if self.dtype is BOOL:
            return bits.astype(np.bool)
        bits = bits.astype(f"u{self._own.itemsize}")
        if self.kind.startswith("sint"):
            bits = bits >> 1 ^ -(bits & 1)
        with np.errstate(invalid="ignore"):
            return bits.view(self._own).astype(self.dtype.numpy)

    def bits(self, numbers: Array) -> Array:
        """`numbers` undone. A negative varint keeps its sign, to be widened to 64 bits."""
        with np.errstate(over="ignore"):
            own = numbers.astype(self._own)
        if self.kind.startswith("sint"):
            own = (own << 1 ^ own >> (8 * own.itemsize - 1)).view(f"u{own.itemsize}")
        return own


def _pool_of(source: bytes) -> Any:
    try:
        data = source.removeprefix(_INLINE) if source.startswith(_INLINE) else read_file(source)
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
            pool.AddSerializedFile(file.SerializeToString())
    except (NotFoundError, DecodeError, TypeError, KeyError, UnicodeError) as error:
        raise InvalidArgumentError(
            f"descriptor_source {quote(source, 60)} must be a FileDescriptorSet with all its "
            f"imports, but: {quote(str(error), 200)}; "
            "write one with protoc --include_imports --descriptor_set_out"
        ) from None
    return pool


def message_type_of(source: bytes, name: bytes) -> Any:
    """The descriptor of a message."""
    if source == b"local://":
        pools = [descriptor_pool.Default(), message_class("Example").DESCRIPTOR.file.pool]
    else:
        pools = [_pool_of(source)]
    for pool in pools:
        with suppress(KeyError):
            return pool.FindMessageTypeByName(name.decode(errors="replace"))
    raise InvalidArgumentError(
        f"there is no message type {quote(name)} in {quote(source, 60)}; "
        "give its full name, and pass a descriptor_source that has it"
    )


def _is_packed(field: Any) -> bool:
    """Told by how protobuf writes one number, since its version 4 does not say."""
    message = message_factory.GetMessageClass(field.containing_type)()
    values = message.Extensions[field] if field.is_extension else getattr(message, field.name)
    values.append(field.enum_type.values[0].number if field.enum_type else 0)
    return bool(message.SerializePartialToString()[0] & 7 == _SIZED)


def field_of(message_type: Any, name: bytes, dtype: DType[Any]) -> Field:
    """An extension goes by its full name."""
    extensions = message_type.file.pool.FindAllExtensions(message_type)
    known = {**{each.full_name: each for each in extensions}, **message_type.fields_by_name}
    if (found := known.get(name.decode(errors="replace"))) is None:
        raise InvalidArgumentError(
            f"{message_type.full_name} has no field {quote(name)}; it has {show(list(known))}"
        )
    kind = descriptor_pb2.FieldDescriptorProto.Type.Name(found.type).removeprefix("TYPE_").lower()
    wire_type, dtypes = _TYPES[kind]
    if dtype not in dtypes:
        raise InvalidArgumentError(
            f"the {kind} field {found.full_name} needs one of {show(dtypes)}, but is given {dtype}"
        )
    # protobuf 7 has only `is_repeated`, and versions before 6 only `label`.
    is_repeated = found.is_repeated if hasattr(found, "is_repeated") else found.label == 3
    value = None if is_repeated else found.default_value
    if dtype is STRING:
        default: Tensor = Strings.of([to_bytes(value or b"")])
    else:
        if value is None:
            value = found.enum_type.values[0].number if kind == "enum" else 0
        default = np.array([value], dtypes[0].numpy).astype(dtype.numpy)
    is_packed = is_repeated and dtype is not STRING and _is_packed(found)
    return Field(kind, found.number << 3 | wire_type, dtype, default, is_repeated, is_packed)


def reserialized(message_type: Any, data: bytes, is_text: bool) -> bytes:
    """A message in the one binary form that protobuf itself writes."""
    message = message_factory.GetMessageClass(message_type)()
    try:
        if is_text:
            text_format.Parse(data.decode(), message)
        else:
            message.ParseFromString(data)
        written: bytes = message.SerializeToString()
    except (DecodeError, EncodeError, text_format.ParseError, ValueError, RecursionError) as error:
        raise DataLossError(
            f"wanted a {message_type.full_name}, found {quote(data, 40)}: {quote(str(error), 200)}"
        ) from None
    return written
