"""Ops between protobuf messages of any type and tensors of their fields."""

from __future__ import annotations

from collections.abc import Iterable

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, String, StringList, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import AttrSpecs, op
from graphdsl.ops_defs.dtypes import INT32, STRING
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import UNKNOWN, VECTOR, Shape

_FIELDS: AttrSpecs = {"message_type": String(), "field_names": StringList()}
_SOURCE: AttrSpecs = {"descriptor_source": String(b"local://")}


def _field_count(c: RuleContext, types_attr: str) -> int:
    names, types = len(c.attrs["field_names"]), len(c.attrs[types_attr])
    if names != types:
        raise Fault(
            mistakes.ATTR_VALUE, f"field_names has {names} entries, but {types_attr} has {types}"
        )
    return names


@op(
    "DecodeProtoV2",
    inputs={"bytes": STRING},
    outputs={"sizes": INT32, "values": "output_types"},
    attrs={
        **_FIELDS,
        "output_types": TypeList(minimum=0),
        **_SOURCE,
        "message_format": String(b"binary", allowed=(b"binary", b"text")),
        "sanitize": Bool(False),
    },
    builder="io.decode_proto",
)
def decode_proto(c: RuleContext) -> list[Shape]:
    """The values of these fields in each message, padded with their defaults, and their counts.

    A nested message comes as its bytes. `descriptor_source` is the path of a FileDescriptorSet,
    or `bytes://` followed by one. `local://` knows the types that the process has imported, and
    `tensorflow.Example` with its relatives.
    """
    messages, count = c.shape("bytes"), _field_count(c, "output_types")
    return [messages + Shape([count]), *[messages + VECTOR] * count]


@op(
    "EncodeProto",
    inputs={"sizes": INT32, "values": "Tinput_types"},
    outputs={"bytes": STRING},
    attrs={**_FIELDS, **_SOURCE, "Tinput_types": TypeList(minimum=1)},
    builder="io.encode_proto",
    positional=["sizes", "values", "field_names", "message_type"],
)
def encode_proto(c: RuleContext) -> Shape:
    """The messages that have the first `sizes` values of each field: `decode_proto` undone."""
    _field_count(c, "Tinput_types")
    return messages_shape(c.shape("sizes"), [each.shape for each in c.input_list("values")])


def messages_shape(sizes: Shape, values: Iterable[Shape]) -> Shape:
    messages, count = UNKNOWN, 0
    for shape in values:
        outer = shape.with_rank_between(2, None, "each of the values")[:-1]
        messages, count = messages.merge(outer, "all but the last sizes of the values"), count + 1
    return sizes.merge(messages + Shape([count]), "the shapes of sizes and of the counts")[:-1]
