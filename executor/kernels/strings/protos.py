"""Turns protobuf messages into tensors of their fields, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.executor.formats.proto_types import Field, field_of, message_type_of, reserialized
from graphdsl.executor.kernels.strings.spans import join_entries
from graphdsl.executor.native import proto_fields, text
from graphdsl.executor.registry import Kernel, block_rule, kernel_factory
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import STRING, DType
from graphdsl.ops_defs.errors import DataLossError, InvalidArgumentError, quote
from graphdsl.ops_defs.families.strings.protos import messages_shape
from graphdsl.ops_defs.rows import counted_from, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor


def _placed(values: Tensor, counts: Offsets, room: Offsets, default: Tensor) -> Tensor:
    """Gives each message `room` entries: its `counts` values, and then the default."""
    bounds = splits_of(room)
    sources = np.full(bounds[-1], len(values))
    sources[counted_from(bounds[:-1], splits_of(counts))] = np.arange(len(values))
    return tensors.concatenate([values, default])[sources]


class _Decoder:
    def __init__(self, message_type: Any, fields: Sequence[Field], parsed_as: bytes | None) -> None:
        self._message_type = message_type
        self.fields = fields
        self._tags = np.array([each.tag for each in fields], np.int64)
        self._parsed_as = parsed_as

    def read(self, messages: Strings) -> tuple[Offsets, list[Tensor]]:
        """Each message's count for each field, and each field's values."""
        if self._parsed_as is not None:
            kind, is_text = self._message_type, self._parsed_as == b"text"
            messages = Strings.of([reserialized(kind, each, is_text) for each in messages.items()])
        found, counts, bad = proto_fields.scan(*messages.spans, self._tags)
        if bad >= 0:
            raise DataLossError(
                f"message number {bad} is cut or damaged, or is no "
                f"{self._message_type.full_name}: {quote(messages.reshape(-1)[bad].item(), 40)}"
            )
        values: list[Tensor] = []
        for index, field in enumerate(self.fields):
            own = found[found[:, 0] == index]
            if not field.is_repeated:  # the last value counts
                own = own[counts[:, index].cumsum()[counts[:, index] > 0] - 1]
                counts[:, index] = counts[:, index] > 0
            first, end = own[:, 1].copy(), own[:, 2].copy()
            if field.dtype is not STRING:
                values.append(field.numbers(first))
            elif field.is_group:  # as in TensorFlow, it comes with its tags
                values.append(_between_tags(field, Strings(messages.data, first, end)))
            else:
                values.append(Strings(messages.data, first, end))
        return counts, values

    def __call__(self, messages: Strings) -> tuple[Array, list[Tensor]]:
        if not messages.size:
            raise InvalidArgumentError("bytes must hold at least one message, but is empty")
        counts, values = self.read(messages)
        padded = []
        for field, own, found in zip(self.fields, counts.T, values, strict=True):
            width = max(int(own.max()), 1)
            placed = _placed(found, own, np.full(messages.size, width), field.default)
            padded.append(placed.reshape((*messages.shape, width)))
        return counts.astype(np.int32).reshape(*messages.shape, len(self.fields)), padded


@kernel_factory("DecodeProtoV2")
def decode_proto(
    *,
    message_type: bytes,
    field_names: Sequence[bytes],
    output_types: Sequence[DType[Any]],
    descriptor_source: bytes,
    message_format: bytes,
    sanitize: bool,
) -> Kernel:
    kind = message_type_of(descriptor_source, message_type)
    fields = [field_of(kind, *each) for each in zip(field_names, output_types, strict=True)]
    return _Decoder(kind, fields, message_format if sanitize or message_format == b"text" else None)


@block_rule("DecodeProtoV2")
def _decode_on_block(run: _Decoder, messages: Batched) -> Any:
    if not isinstance(messages, Dense) or messages.element_shape:
        return None
    counts, values = run.read(messages.tensor)
    columns = []
    for field, own, found in zip(run.fields, counts.T, values, strict=True):
        room = np.maximum(own, 1)
        columns.append(Jagged.of_lengths(_placed(found, own, room, field.default), room))
    return Dense(counts.astype(np.int32)), columns


def _varints(numbers: Array | int) -> Strings:
    wide = np.asarray(numbers).astype(np.uint64)
    return Strings.from_offsets(*proto_fields.varints(wide.ravel())).reshape(wide.shape)


def _between_tags(group: Field, bodies: Strings) -> Strings:
    return join_entries(_varints(group.tag), bodies, _varints(group.tag + 1))


def _joined(strings: Strings, splits: Offsets) -> Strings:
    return Strings.from_offsets(*text.join_rows(*strings.spans, splits, b""))


def _written(field: Field, values: Tensor, counts: Offsets) -> Strings:
    """The field's part of each message."""
    if field.dtype is not STRING:
        bits = field.bits(values)
        if field.is_varint:
            values = _varints(bits)
        else:
            offsets = np.arange(len(bits) + 1) * bits.itemsize
            values = Strings.from_offsets(bits.view(np.uint8), offsets)
    tag, splits = _varints(field.tag), splits_of(counts)
    if field.is_packed:
        body = _joined(values, splits)
        whole = join_entries(_varints(field.tag & ~7 | 2), _varints(body.lengths), body)
        return Strings(whole.data, whole.starts, np.where(counts > 0, whole.ends, whole.starts))
    if field.is_group:
        return _joined(_between_tags(field, values), splits)
    sizes = [_varints(values.lengths)] if field.dtype is STRING else []
    return _joined(join_entries(tag, *sizes, values), splits)


@kernel_factory("EncodeProto")
def encode_proto(
    *,
    message_type: bytes,
    field_names: Sequence[bytes],
    Tinput_types: Sequence[DType[Any]],
    descriptor_source: bytes,
) -> Kernel:
    kind = message_type_of(descriptor_source, message_type)
    fields = [field_of(kind, *each) for each in zip(field_names, Tinput_types, strict=True)]
    order = sorted(range(len(fields)), key=lambda index: fields[index].tag)

    def run(sizes: Array, values: Sequence[Tensor]) -> Strings:
        messages_shape(Shape(sizes.shape), [Shape(each.shape) for each in values])
        parts = []
        for index in order:
            counts, width = np.maximum(sizes[..., index].ravel(), 0), values[index].shape[-1]
            if (counts > width).any():
                raise InvalidArgumentError(
                    f"sizes asks for {counts.max()} values of {quote(field_names[index])}, "
                    f"but there are {width} for each message"
                )
            is_used = (np.arange(width) < counts[:, np.newaxis]).ravel()
            parts.append(_written(fields[index], values[index].reshape(-1)[is_used], counts))
        return join_entries(*parts).reshape(sizes.shape[:-1])

    return run


@block_rule("EncodeProto")
def _encode_on_block(run: Kernel, sizes: Batched, values: list[Batched]) -> Column | None:
    count = count_of([sizes, *values])
    columns = [as_column(each, count) for each in (sizes, *values)]
    stacked = [c.tensor for c in columns if isinstance(c, Dense) and len(c.element_shape) > 1]
    return Dense(run(stacked[0], stacked[1:])) if len(stacked) == len(columns) else None
