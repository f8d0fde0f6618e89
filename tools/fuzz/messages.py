"""Fuzzes the decoder of protobuf messages, on a type that has a field of every kind."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

import graphdsl as gd
from graphdsl.executor.formats.proto_types import message_type_of
from graphdsl.executor.kernels.strings import protos
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.strings import Strings
from tools.fuzz.inputs import mutate


@cache
def descriptors() -> bytes:
    """A `descriptor_source` with `t.M`: for each type `x`, the fields `x`, `xs` and `x_packed`."""
    files: Any = FileDescriptorSet()
    file = files.file.add(name="t.proto", package="t")
    file.enum_type.add(name="E").value.add(name="SEVEN", number=7)
    message = file.message_type.add(name="M")
    message.nested_type.add(name="Group").field.add(name="x", number=1, type=5, label=1)
    named = {"enum": ".t.E", "message": ".t.M", "group": ".t.M.Group"}
    for label, number in FieldDescriptorProto.Type.items():
        kind = label.removeprefix("TYPE_").lower()
        forms = [kind, f"{kind}s", f"{kind}_packed"]
        forms = forms[: {"group": 1, "string": 2, "bytes": 2, "message": 2}.get(kind, 3)]
        for form, name in enumerate(forms):
            field = message.field.add(name=name, number=20 * form + number, type=number)
            field.label = 3 if form else 1
            if kind in named:
                field.type_name = named[kind]
            if form == 2:
                field.options.packed = True
            if name in ("int32", "string", "float"):
                field.default_value = "12"
    return b"bytes://" + bytes(files.SerializeToString())


def proto_fields(wide: bool) -> dict[str, gd.DType[Any]]:
    """The dtype of each field of `t.M`: its own, or if `wide` the widest that it allows."""
    others = {"double": "float64", "float": "float32", "enum": "int32", "bool": "bool"}
    dtypes = {}
    for field in message_type_of(descriptors(), b"t.M").fields:
        kind = field.name.removesuffix("_packed").removesuffix("s")
        name = others.get(kind, kind.replace("sfixed", "int").replace("fixed", "uint"))
        name = name.replace("sint", "int").replace("32", "64" if wide and kind != "enum" else "32")
        dtypes[field.name] = getattr(gd, name, gd.string)
    return dtypes


@cache
def _coders() -> tuple[Any, Any]:
    fields = proto_fields(wide=True)
    names, dtypes = [name.encode() for name in fields], list(fields.values())
    kind: Any = {"message_type": b"t.M", "descriptor_source": descriptors()}
    return (
        protos.encode_proto(field_names=names, Tinput_types=dtypes, **kind),
        protos.decode_proto(
            field_names=names, output_types=dtypes, message_format=b"binary", sanitize=False, **kind
        ),
    )


@cache
def _sound_messages() -> list[bytes]:
    generator, fields = np.random.default_rng(0), _coders()[1].fields
    numbers = generator.integers(-(2**63), 2**63, (200, 3)) >> generator.integers(64, size=(200, 3))
    values = [
        Strings.of([b"\x08\x01", b"", b"\x0b\x0c"] * 200, (200, 3))
        if field.dtype is STRING
        else numbers.astype(field.dtype.numpy)
        for field in fields
    ]
    sizes = generator.choice([0] * 12 + [1, 3], (200, len(fields))).astype(np.int32)
    messages: list[bytes] = _coders()[0](sizes, values).items()
    return messages


def message(random: Random) -> bytes:
    return mutate(random, random.choice(_sound_messages()))


def decode_message(data: bytes, folder: Path) -> None:
    _coders()[1](Strings.of([data, data]))
