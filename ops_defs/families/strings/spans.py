"""Ops that measure, cut, join and recase strings."""

from __future__ import annotations

from collections.abc import Iterable

from graphdsl.ops_defs.attributes import Bool, Int, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import INDICES, INT32, STRING
from graphdsl.ops_defs.families.math.reductions import reduced_shape
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape
from graphdsl.ops_defs.traits import Entrywise

_UNIT = String(b"BYTE", allowed=(b"BYTE", b"UTF8_CHAR"))
_ENCODING = String(b"", allowed=(b"", b"utf-8"))


@op(
    "StringLength",
    inputs={"input": STRING},
    outputs={"output": INT32},
    attrs={"unit": _UNIT},
    traits=[Entrywise],
    builder="strings.string_length",
    doc="Each string's length in bytes, or in characters if `unit` is `UTF8_CHAR`.",
)
@op(
    "StringLower",
    inputs={"input": STRING},
    outputs={"output": STRING},
    attrs={"encoding": _ENCODING},
    traits=[Entrywise],
    builder="strings.string_lower",
    doc="Each string in lower case. Only ASCII letters change, unless `encoding` is `utf-8`.",
)
@op(
    "StringUpper",
    inputs={"input": STRING},
    outputs={"output": STRING},
    attrs={"encoding": _ENCODING},
    traits=[Entrywise],
    builder="strings.string_upper",
    doc="Each string in upper case. Only ASCII letters change, unless `encoding` is `utf-8`.",
)
@op(
    "StringStrip",
    inputs={"input": STRING},
    outputs={"output": STRING},
    traits=[Entrywise],
    builder="strings.string_strip",
    doc="Each string without the ASCII whitespace at its ends.",
)
def each_string(c: RuleContext) -> Shape:
    return c.shape("input")


@op(
    "Substr",
    inputs={"input": STRING, "pos": "T", "len": "T"},
    outputs={"output": STRING},
    attrs={"T": Type(allowed=INDICES), "unit": _UNIT},
    builder="strings.substr",
)
def substr(c: RuleContext) -> Shape:
    """Up to `len` bytes of each string from `pos` on, or characters if `unit` is `UTF8_CHAR`.

    A negative `pos` counts from the end, and one outside the string is an error. `pos` and `len`
    have one shape, which broadcasts against that of `input`.
    """
    return substr_shape(c.shape("input"), c.shape("pos"), c.shape("len"))


def substr_shape(input: Shape, pos: Shape, length: Shape) -> Shape:
    return input.broadcast(pos.merge(length, "the shapes of pos and len"))


@op(
    "StringJoin",
    inputs={"inputs": Repeated("N", STRING)},
    outputs={"output": STRING},
    attrs={"N": Int(minimum=0), "separator": String(b"")},
    builder="strings.string_join",
)
def string_join(c: RuleContext) -> Shape:
    """Joins the matching entries of tensors that have one shape. A scalar is repeated to fit."""
    return joined_shape(each.shape for each in c.inputs)


def joined_shape(shapes: Iterable[Shape]) -> Shape:
    joined, all_are_scalars = UNKNOWN, True
    for shape in shapes:
        if shape.rank != 0:
            joined = joined.merge(shape, "the shapes of inputs that are no scalars")
            all_are_scalars = False
    return SCALAR if all_are_scalars else joined


@op(
    "ReduceJoin",
    inputs={"inputs": STRING, "reduction_indices": INT32},
    outputs={"output": STRING},
    attrs={"keep_dims": Bool(False), "separator": String(b"")},
)
def reduce_join(c: RuleContext) -> Shape:
    """Joins strings along these axes, in the order in which they are listed."""
    return reduced_shape(c.shape("inputs"), c.entries("reduction_indices"), c.attrs["keep_dims"])
