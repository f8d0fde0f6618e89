"""Vocabulary files as people save them, which asks for more than TensorFlow's op does."""

from __future__ import annotations

import codecs

import numpy as np

from graphdsl.executor.tables.text_files import split_lines, stripped
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import RAW
from graphdsl.ops_defs.strings import Offsets, Strings

# Attrs of a text-file initialiser. With the first it decodes the file, drops a byte order mark and
# skips blank lines. The others count only beside it.
ENCODING_ATTR = "_graphdsl_encoding"
STRIP_ATTR = "_graphdsl_strip"  # drop the spaces around each line and word
BLANKS_ATTR = "_graphdsl_counts_blanks"  # blank lines before the last word hold ids


def read_entries(
    name: str, content: bytes, encoding: bytes, strip: bool, counts_blanks: bool
) -> tuple[Strings, Offsets]:
    """The lines that hold an id, in UTF-8, and their numbers from 1."""
    lines = split_lines(as_utf8(name, content, encoding.decode(errors="replace")))
    return numbered(stripped(lines) if strip else lines, counts_blanks)


def numbered(lines: Strings, counts_blanks: bool) -> tuple[Strings, Offsets]:
    """Those of the lines that hold an id, and their numbers from 1."""
    filled = np.flatnonzero(lines.lengths)
    if not (counts_blanks and len(filled)):
        return lines[filled], filled + 1
    # The first blank line is the empty word. Each other needs a key too, which no line can equal,
    # or the table's size would fall short of its ids.
    words = lines[: filled[-1] + 1].items()
    for place in np.flatnonzero(lines.lengths[: len(words)] == 0)[1:]:
        words[place] = b"<blank\n%d>" % (place + 1)
    return Strings.of(words), np.arange(len(words)) + 1


def as_utf8(name: str, content: bytes, encoding: str) -> bytes:
    """Without a byte order mark, and with newlines in a file whose lines end at CR."""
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
