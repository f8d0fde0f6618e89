"""Vocabulary files as people save them, which asks for more than TensorFlow's op does."""

from __future__ import annotations

import codecs
from typing import NamedTuple

import numpy as np

from graphdsl.executor.formats.common.detection import explain_not_plain
from graphdsl.executor.formats.common.streams import compression_of
from graphdsl.executor.native import text as native_text
from graphdsl.executor.native.key_index import StringIndex
from graphdsl.executor.tables.text_files import split_lines
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import LFS_POINTER, RAW, byte_order_mark, is_lfs_pointer
from graphdsl.ops_defs.filesystem.files import display_path, read_file
from graphdsl.ops_defs.strings import Offsets, Strings

# Attrs of a text-file initialiser. With the first it decodes the file, drops a byte order mark and
# skips empty lines. With the second as well, it drops the whitespace around each word.
ENCODING_ATTR = "_graphdsl_encoding"
STRIP_ATTR = "_graphdsl_strip"

_SHOWN = 5  # of the repeated words, and of the lines of each


class Needs(NamedTuple):
    """The attrs with which the initialiser reads a file rightly, and what may still be amiss."""

    attrs: dict[str, bytes | bool]
    doubt: str | None


def decoded_lines(name: str, content: bytes, encoding: str, strip: bool) -> Strings:
    """The file's lines in UTF-8, with the empty ones still in place."""
    lines = split_lines(_as_utf8(name, content, encoding))
    return _stripped(lines) if strip else lines


def read_words(name: str, content: bytes, encoding: str, strip: bool) -> Strings:
    """What the initialiser takes for lines when it has `ENCODING_ATTR`."""
    words = decoded_lines(name, content, encoding, strip)
    return words[words.lengths > 0]


def _stripped(lines: Strings) -> Strings:
    return Strings(lines.data, *native_text.strip(*lines.spans))


def _as_utf8(name: str, content: bytes, encoding: str) -> bytes:
    if encoding != RAW:
        try:
            content = content.decode(encoding).encode()
        except LookupError:
            raise errors.InvalidArgumentError(
                f"wanted an encoding such as 'cp1252' or {RAW!r}, found {errors.quote(encoding)}"
            ) from None
        except UnicodeError as error:
            raise errors.InvalidArgumentError(
                f"{name}: the file is not {encoding} ({error}); pass the right encoding"
            ) from None
    content = content.removeprefix(codecs.BOM_UTF8)
    return content if b"\n" in content else content.replace(b"\r", b"\n")


def check_vocabulary(path: bytes, encoding: str | None, strip: bool | None) -> Needs:
    """Raises for a file that is no vocabulary. A file that TensorFlow reads alike needs nothing."""
    name, content = display_path(path), read_file(path)
    if is_lfs_pointer(content):
        raise errors.DataLossError(f"{name}: {LFS_POINTER}")
    if compression_of(content) == b"GZIP":
        raise errors.InvalidArgumentError(f"{name}: the file is compressed with gzip; unpack it")
    if other := explain_not_plain(content):
        raise errors.InvalidArgumentError(f"{name}: {other}")
    marked = byte_order_mark(content)[1]
    codec = RAW if encoding == RAW else marked or encoding or RAW  # a mark says more than the user
    text = _as_utf8(name, content, codec)
    lines = split_lines(text)
    if encoding != RAW and not _is_text(text.replace(b"\r\n", b"\n")):
        _check_odd_words(name, lines)
    stripped = _stripped(lines)
    padded = np.flatnonzero(stripped.lengths < lines.lengths)
    words = stripped if strip else lines
    numbers = np.flatnonzero(words.lengths) + 1
    if not len(numbers):
        raise errors.InvalidArgumentError(f"{name}: the file has no words; write one on each line")
    _check_repeats(name, words[numbers - 1], numbers)
    attrs: dict[str, bytes | bool] = {STRIP_ATTR: True} if strip and len(padded) else {}
    if attrs or text != content or len(numbers) < len(lines):
        attrs[ENCODING_ATTR] = codec.encode()
    if strip is not None or not len(padded) or lines.lengths.max() == 1:  # a vocabulary of bytes
        return Needs(attrs, None)
    return Needs(
        attrs,
        f"{name}: line {padded[0] + 1}: the spaces in {errors.quote(lines[padded[0]].item())} "
        "count as part of a word; pass strip=True to drop them, or strip=False if that is meant",
    )


def _is_text(data: bytes) -> bool:
    if b"\0" in data or b"\r" in data:
        return False
    return data.isascii() or data.decode(errors="ignore").encode() == data


def _check_odd_words(name: str, lines: Strings) -> None:
    """A lone byte is a word of a byte vocabulary, but a longer one hints at a misread file."""
    for number, word in enumerate(lines.items(), 1):
        if len(word) > 1 and not _is_text(word):
            likely = "utf-16-le" if b"\0" in word else "cp1252"
            problem = f"is not UTF-8 text; pass the file's encoding, such as encoding={likely!r}"
            if _is_text(word.replace(b"\r", b"")):
                problem = "holds a carriage return; save the file with one kind of line end"
            raise errors.InvalidArgumentError(
                f"{name}: line {number}: {errors.quote(word)} {problem}, "
                f"or pass encoding={RAW!r} to take the words as they are"
            )


def _check_repeats(name: str, words: Strings, line_numbers: Offsets) -> None:
    slots = StringIndex().insert(*words.spans)
    repeated = np.flatnonzero(np.bincount(slots) > 1)
    if not len(repeated):
        return
    found = []
    for slot in repeated[:_SHOWN]:
        places = np.flatnonzero(slots == slot)
        *first, last = map(str, line_numbers[places[:_SHOWN]])
        last = f"{len(places) - len(first)} more" if len(places) > _SHOWN else last
        word = errors.quote(words[places[0]].item())
        found.append(f"{word} is on lines {', '.join(first)} and {last}")
    if len(repeated) > _SHOWN:
        found.append(f"{len(repeated) - _SHOWN} more words are repeated")
    raise errors.InvalidArgumentError(f"{name}: {'; '.join(found)}; keep one line for each word")
