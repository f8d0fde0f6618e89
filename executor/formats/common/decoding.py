"""Text files as people save them, read as UTF-8 with no byte order mark."""

from __future__ import annotations

import codecs
import re
from typing import NamedTuple

import numpy as np

from graphdsl.executor.formats.common.detection import (
    expect_intact,
    explain_not_plain,
    is_pipe,
    read_head,
)
from graphdsl.executor.formats.common.streams import Stream
from graphdsl.executor.formats.plain.lines import LineReader
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import RAW, byte_order_mark
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.ops_defs.strings import Buffer

_HEAD_BYTES = 1 << 16
_PIECE_BYTES = 1 << 18
_UTF8 = "utf-8"
_LONE_RETURN = re.compile(rb"\r(?!\r?\n)")


class TextForm(NamedTuple):
    """How a file stores its text."""

    encoding: str = _UTF8
    mark: bytes = b""


def text_form(path: bytes, compression: bytes, encoding: str | None) -> TextForm:
    """The form that a file's start shows. A mark says more than `encoding` does."""
    if encoding == RAW:
        return TextForm(RAW)
    head = b"" if is_pipe(path) else read_head(path, compression, _HEAD_BYTES)
    mark, marked = byte_order_mark(head)
    name, codec = display_path(path), _codec_name(marked or encoding or _UTF8)
    if other := explain_not_plain(head):
        raise errors.InvalidArgumentError(f"{name}: {other}")
    text, fault = _decode(codecs.getincrementaldecoder(codec)(), codec, head[len(mark) :], False)
    if not (marked or encoding) and b"\0" in head[:2]:
        order = "le" if head[0] else "be"
        fault, text = f"it holds NUL bytes, as UTF-16 does; {_pass(f'utf-16-{order}')}", ""
    if fault:
        expect_intact(path, compression)
        line = text.count("\n") + 1
        raise errors.InvalidArgumentError(f"{name}: line {line}: {fault}")
    return TextForm(codec, mark)


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # unlike a lookup, it refuses codecs that are not for text
    except (LookupError, TypeError, ValueError):
        raise errors.InvalidArgumentError(
            f"wanted an encoding such as 'cp1252' or {RAW!r}, found {encoding!r:.80}"
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _pass(likely: str) -> str:
    return (
        f"pass the file's encoding, such as encoding={likely!r}, "
        f"or encoding={RAW!r} to take the bytes as they are"
    )


def _decode(
    decoder: codecs.IncrementalDecoder, codec: str, data: bytes, is_last: bool
) -> tuple[str, str | None]:
    """The text before the first fault, and that fault if there is one."""
    try:
        return decoder.decode(data, is_last), None
    except UnicodeDecodeError as error:
        found = errors.quote(error.object[max(0, error.start - 12) : error.end + 12])
        text = error.object[: error.start].decode(codec, errors="replace")
        return text, f"wanted {codec} text, found {found}; {_pass('cp1252')}"
    except UnicodeError as error:
        return "", f"wanted {codec} text, but {error}; {_pass('utf-16-le')}"


class DecodedStream(Stream):
    """Another stream's text in UTF-8, whose bytes are what offsets count.

    A carriage return that ends a line on its own becomes a newline.
    """

    def __init__(self, source: Stream, form: TextForm) -> None:
        self.name = source.name
        self._source = source
        self._form = form
        self._start_at(0)

    def _start_at(self, offset: int) -> None:
        self._decoder = codecs.getincrementaldecoder(self._form.encoding)()
        self._returns = b""  # held back, since a newline may follow them
        self._offset = offset
        self._ready = memoryview(b"")
        self._fault: str | None = None

    def read_into(self, target: Buffer) -> int:
        while not self._ready:
            if self._fault:
                raise errors.DataLossError(self._fault)
            if not self._decode_piece():
                return 0
        count = min(len(target), len(self._ready))
        target.data[:count], self._ready = self._ready[:count], self._ready[count:]
        self._offset += count
        return count

    def _decode_piece(self) -> bool:
        piece = np.empty(_PIECE_BYTES, np.uint8)
        data = piece[: self._source.read_into(piece)].tobytes()
        text = self._returns + self._as_utf8(data)
        held = len(text[-2:]) - len(text[-2:].rstrip(b"\r")) if data else 0
        if b"\r" in text:
            self._returns, text = text[len(text) - held :], _LONE_RETURN.sub(b"\n", text)
            text = text[: len(text) - held]
        self._ready = memoryview(text if self._offset else text.removeprefix(codecs.BOM_UTF8))
        return bool(data or text or self._fault)

    def _as_utf8(self, data: bytes) -> bytes:
        if self._form.encoding == _UTF8 and data.isascii() and not self._decoder.getstate()[0]:
            return data
        text, self._fault = _decode(self._decoder, self._form.encoding, data, not data)
        return text.encode(errors="backslashreplace")

    def seek(self, offset: int) -> int:
        if self._form.encoding == _UTF8 and offset:
            self._start_at(self._source.seek(len(self._form.mark) + offset) - len(self._form.mark))
        elif offset < self._offset:
            self._start_at(self._source.seek(0))
        passed = np.empty(_PIECE_BYTES, np.uint8)
        while self._offset < offset and self.read_into(passed[: offset - self._offset]):
            pass
        return self._offset

    def size(self) -> int:
        return self._source.size()

    def close(self) -> None:
        self._source.close()


def decoded(source: Stream, form: TextForm) -> Stream:
    return source if form.encoding == RAW else DecodedStream(source, form)


class DecodedLineReader(LineReader):
    """Reads the lines of a file in any `TextForm`."""

    def __init__(self, path: bytes, compression: bytes = b"", *, encoding: str | None) -> None:
        self._form = text_form(path, compression, encoding)
        super().__init__(path, compression)

    def _open_stream(self) -> Stream:
        return decoded(super()._open_stream(), self._form)
