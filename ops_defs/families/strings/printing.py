"""Ops that write tensors as text, and print it."""

from __future__ import annotations

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Int, String, Type, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.traits import MayNameFile
from graphdsl.ops_defs.types import TensorType

FILE_STREAM = b"file://"
STREAMS = (b"stdout", b"stderr", b"log(info)", b"log(warning)", b"log(error)")


def template_parts(template: bytes, placeholder: bytes) -> list[bytes]:
    """The texts around the placeholders. An empty placeholder stands between any two bytes."""
    if placeholder:
        return template.split(placeholder)
    return [bytes([byte]) for byte in template] or [b""]


@op(
    "StringFormat",
    inputs={"inputs": "T"},
    outputs={"output": STRING},
    attrs={
        "T": TypeList(minimum=0),
        "template": String(b"%s"),
        "placeholder": String(b"%s"),
        "summarize": Int(3),
    },
    builder="strings.string_format",
)
def string_format(c: RuleContext) -> Shape:
    """The template, with a tensor in place of each placeholder.

    A tensor shows its first and last `summarize` entries on each axis, or with -1 all.
    """
    wanted = len(template_parts(c.attrs["template"], c.attrs["placeholder"])) - 1
    if wanted != len(c.inputs):
        raise Fault(
            mistakes.ATTR_VALUE,
            f"the template {quote(c.attrs['template'])} has {wanted} placeholders, "
            f"but there are {len(c.inputs)} inputs",
        )
    return SCALAR


@op(
    "Print",
    inputs={"input": "T", "data": "U"},
    outputs={"output": "T"},
    attrs={
        "T": Type(),
        "U": TypeList(minimum=0),
        "message": String(b""),
        "first_n": Int(-1),
        "summarize": Int(3),
    },
    effect=Effect.MUTATES,
    builder="strings.print_through",
)
def print_through(c: RuleContext) -> TensorType:
    """Gives `input` back, and prints `message` and `data` to stderr, the `first_n` times only."""
    return c.input("input").with_shape(c.shape("input"))


@op(
    "PrintV2",
    inputs={"input": STRING},
    attrs={"output_stream": String(b"stderr"), "end": String(b"\n")},
    effect=Effect.MUTATES,
    traits=[MayNameFile("output_stream", FILE_STREAM)],
    builder="strings.print",
)
def print_text(c: RuleContext) -> None:
    """Prints a string to `stdout`, `stderr`, `log(info)`, `log(warning)` or `log(error)`.

    With `file://PATH` it is appended to that file. Elsewhere, control characters other than
    line feeds and tabs are escaped.
    """
    c.expect_rank("input", 0)
    stream = c.attrs["output_stream"]
    if stream not in STREAMS and stream.removeprefix(FILE_STREAM) in (b"", stream):
        raise Fault(
            mistakes.ATTR_VALUE,
            f"output_stream must be {b', '.join(STREAMS).decode()} or file://PATH, "
            f"but is {quote(stream)}",
        )
