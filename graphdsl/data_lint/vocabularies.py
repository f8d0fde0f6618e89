"""Checks the text file that fills a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphdsl.checker.ranges.tables import Entries
from graphdsl.checker.rules import data
from graphdsl.checker.wiring import Wired
from graphdsl.data_lint.certainty import Problem
from graphdsl.data_lint.readers import attrs_of
from graphdsl.data_lint.values import File
from graphdsl.executor.formats.common import streams
from graphdsl.executor.native.key_index import StringIndex
from graphdsl.executor.tables.text_files import Fields, split_lines
from graphdsl.executor.tables.vocabularies import (
    BLANKS_ATTR,
    ENCODING_ATTR,
    STRIP_ATTR,
    read_entries,
)
from graphdsl.ops_defs.dtypes import INT64, STRING, DType
from graphdsl.ops_defs.encodings import LFS_POINTER, byte_order_mark, is_lfs_pointer
from graphdsl.ops_defs.errors import OpError, quote
from graphdsl.ops_defs.families.tables.filling import LINE_NUMBER
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Tensor

_SHOWN = 20  # of the repeated words, and of the lines of each
_Keep = Callable[[Entries], object]


def check_table_file(
    file: File, table: Wired | None, content: bytes, keep: _Keep
) -> Iterator[Problem]:
    """`keep` is given the file's entries, if they can all be read."""
    name, attrs = display_path(file.path), attrs_of(file)
    if is_lfs_pointer(content):
        yield Problem.of(data.MISREAD_FILE, f"{name}: {LFS_POINTER}")
        return
    if streams.compression_of(content) == b"GZIP":
        yield Problem(data.MISREAD_FILE, f"{name}: the file is GZIP, not text", "unpack it")
        return
    try:
        for problem in _problems(name, attrs, table, content, keep):
            yield problem._replace(message=f"{name}: {problem.message.removeprefix(f'{name}: ')}")
    except OpError as error:  # it is not in the stated encoding
        yield Problem.of(data.UNFIT_LINES, error.message)


def _problems(
    name: str, attrs: Mapping[str, Any], table: Wired | None, content: bytes, keep: _Keep
) -> Iterator[Problem]:
    size = attrs["vocab_size"]
    stop = None if size < 0 else size
    lines = theirs = split_lines(content)[:stop]
    if isinstance(encoding := attrs.get(ENCODING_ATTR), bytes):
        form = encoding, bool(attrs.get(STRIP_ATTR)), bool(attrs.get(BLANKS_ATTR))
        words, numbers = read_entries(name, content, *form)
        words, numbers = words[:stop], numbers[:stop]
        yield from _difference(words, theirs)
    else:
        yield from _marks_and_blanks(content, lines)
        if byte_order_mark(content)[1] not in (None, "utf-8"):
            return  # its lines are not what an editor shows
        numbers = np.flatnonzero(lines.lengths) + 1
        words = lines[numbers - 1]
    count = len(words if encoding is not None else lines)
    if count < size:
        yield Problem(data.UNFIT_LINES, f"vocab_size is {size}, but the file has {count} lines")
    elif not count:
        yield Problem(data.UNFIT_LINES, "there is no line to fill the table with")
    elif len(words):
        yield from _entries(attrs, table, words, numbers, keep)


def _marks_and_blanks(content: bytes, lines: Strings) -> Iterator[Problem]:
    _, encoding = byte_order_mark(content)
    if encoding == "utf-8" and len(lines):
        word = quote(lines[0].item().removeprefix(byte_order_mark(content)[0]))
        yield Problem(data.BYTE_ORDER_MARK, f"line 1: a byte order mark (BOM) is part of {word}")
    elif encoding:
        yield Problem(data.BYTE_ORDER_MARK, f"line 1: its byte order mark (BOM) says {encoding}")
        return
    if len(blank := np.flatnonzero(lines.lengths == 0) + 1):
        verb = "is" if len(blank) == 1 else "are"
        yield Problem(data.BLANK_LINE, f"{_lines(blank)} {verb} blank")


def _difference(words: Strings, theirs: Strings) -> Iterator[Problem]:
    own = words.items()
    for index, line in enumerate(theirs.items()):
        if not line:
            outcome = "fail, since the line is blank"
        elif index >= len(own):
            outcome = f"take {quote(line)} for a word"
        elif line != own[index]:
            outcome = f"read {quote(line)} in place of {quote(own[index])}"
        else:
            continue
        yield Problem(data.READ_DIFFERENTLY, f"line {index + 1}: TensorFlow would {outcome}")
        return


def _dtype(table: Wired | None, side: str, index: int) -> DType[Any]:
    stated = table.node.attrs.get(f"{side}_dtype") if table else None
    return INT64 if index == LINE_NUMBER else stated if isinstance(stated, DType) else STRING


def _entries(
    attrs: Mapping[str, Any], table: Wired | None, words: Strings, numbers: Offsets, keep: _Keep
) -> Iterator[Problem]:
    strip = bool(attrs.get(STRIP_ATTR))
    fields = Fields("", words, attrs["delimiter"], attrs["offset"], numbers=numbers, strip=strip)
    keys, values = (
        fields.pick(attrs[f"{side}_index"], _dtype(table, side, attrs[f"{side}_index"]))
        for side in ("key", "value")
    )
    good = len(fields.lines)
    if fields.fault is not None:
        yield Problem(data.UNFIT_LINES, fields.fault.message.removeprefix(": "))
    else:
        keep(Entries(keys, values))
    if good and (repeats := _repeats(keys[:good], values[:good], numbers)):
        yield Problem(data.REPEATED_WORD, "; ".join(repeats), "keep one line for each word")


def _groups(column: Tensor) -> Offsets:
    """A number for each entry, which equal entries share."""
    if isinstance(column, Strings):
        return StringIndex().insert(*column.spans)
    return np.unique(column, return_inverse=True)[1]


def _repeats(keys: Tensor, values: Tensor, numbers: Offsets) -> list[str]:
    """Describes the keys that appear again with another value. An exact repeat is allowed."""
    key_groups, value_groups = _groups(keys), _groups(values)
    one_value = np.zeros(len(key_groups), np.int64)
    one_value[key_groups] = value_groups
    repeated = np.unique(key_groups[one_value[key_groups] != value_groups])
    found = []
    for group in repeated[:_SHOWN]:
        places = np.flatnonzero(key_groups == group)
        key = keys[places[0]].item()
        found.append(
            f"{quote(key) if isinstance(key, bytes) else key} is on {_lines(numbers[places])}"
        )
    more = len(repeated) - _SHOWN
    return [*found, f"{more} more words are repeated"] if more > 0 else found


def _lines(numbers: Offsets) -> str:
    shown: Sequence[str] = [str(each) for each in numbers[:_SHOWN]]
    if len(numbers) > _SHOWN:
        shown = [*shown, f"{len(numbers) - _SHOWN} more"]
    *first, last = shown
    return f"lines {', '.join(first)} and {last}" if first else f"line {last}"
