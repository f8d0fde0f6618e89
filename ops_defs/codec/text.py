"""Protobuf's text and JSON forms. Their modules are slow to import, so few paths import this."""

from __future__ import annotations

import re

from google.protobuf import text_format

from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.schema import Message
from graphdsl.ops_defs.encodings import byte_order_mark
from graphdsl.ops_defs.errors import InvalidArgumentError, quote

_UNMARKED_UTF16 = re.compile(rb"\0?(?:[\s!-~]\0){8}")
_CONTROL = re.compile(rb"[\x00-\x08]")


def decode(data: bytes) -> str:
    """A file's text, with LF at its line ends. What is no text at all is left to the caller."""
    mark, encoding = byte_order_mark(data)
    if not mark and _UNMARKED_UTF16.match(data):
        raise InvalidArgumentError(
            "it looks like UTF-16 with no byte order mark; save the file as UTF-8"
        )
    if not mark and _CONTROL.search(data):
        return data.decode(errors="replace")
    try:
        text = data[len(mark) :].decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        found = quote(error.object[max(0, error.start - 12) : error.end + 12])
        raise InvalidArgumentError(
            f"line {line}: wanted {error.encoding} text, found {found}; save the file as UTF-8"
        ) from None
    # A comment ends only at LF, so with CR alone it would swallow the rest of the file.
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_text(name: str, text: str, *, skip_unknown: bool = False) -> Message:
    message = schema.message_class(name)()
    try:
        return text_format.Merge(text, message, allow_unknown_field=skip_unknown)
    except RecursionError:
        raise schema.too_deep() from None
    except (text_format.ParseError, ValueError) as error:
        raise InvalidArgumentError(f"not a {name} in text format: {error!s:.300}") from None


def to_text(message: Message) -> str:
    return text_format.MessageToString(message)
