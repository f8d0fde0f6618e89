"""The keys and values in the lines of a text file."""

from __future__ import annotations

from string import whitespace
from typing import Any

import numpy as np

from graphdsl.executor.native import number_parsing, text
from graphdsl.executor.native.line_framing import find_newlines
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import INT32, STRING, DType
from graphdsl.ops_defs.families.tables.filling import LINE_NUMBER, WHOLE_LINE
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Tensor, to_bytes

_NO_BREAK_SPACE = "\u00a0"


def split_lines(content: bytes) -> Strings:
    """The lines as TensorFlow's initialiser reads them: it drops one final carriage return."""
    data = np.frombuffer(content, np.uint8)
    starts, ends = np.empty((2, np.count_nonzero(data == ord("\n")) + 1), np.int64)
    find_newlines(data, ends[:-1])
    starts[0], ends[-1] = 0, len(data)
    np.add(ends[:-1], 1, out=starts[1:])
    if b"\r" in content:
        ends -= (ends > starts) & (data[ends - 1] == ord("\r"))
    lines = Strings(data, starts, ends)
    return lines if ends[-1] > starts[-1] else lines[:-1]


def stripped(words: Strings) -> Strings:
    """Also without no-break spaces, which come with text that is copied from a page."""
    if _NO_BREAK_SPACE.encode() not in words.data.tobytes():
        return Strings(words.data, *text.strip(*words.spans))
    texts = (word.decode(errors="surrogateescape") for word in words.items())
    return Strings.of([to_bytes(each.strip(whitespace + _NO_BREAK_SPACE)) for each in texts])


class Fields:
    """Picks one part of each line. A bad line ends `lines` there, and becomes the `fault`.

    Args:
        numbers: those of the lines in their file, if the caller has dealt with its blank ones.
        strip: drop the spaces around each string.
    """

    def __init__(
        self,
        name: str,
        lines: Strings,
        delimiter: bytes,
        offset: int,
        *,
        numbers: Offsets | None = None,
        strip: bool = False,
    ) -> None:
        self.lines = lines
        self.fault: errors.OpError | None = None
        self._name = name
        self._delimiter = delimiter
        self._offset = offset
        self._numbers = numbers
        self._strip = strip
        if numbers is None and (is_empty := lines.starts == lines.ends).any():
            self._stop_at(int(is_empty.argmax()), "it is empty; remove it")

    def _stop_at(self, index: int, problem: str) -> None:
        number = index + 1 if self._numbers is None else self._numbers[index]
        self.fault = errors.InvalidArgumentError(f"{self._name}: line {number}: {problem}")
        self.lines = self.lines[:index]

    def pick(self, index: int, dtype: DType[Any]) -> Tensor:
        """A vector with at least one entry for each of `lines`."""
        if index == LINE_NUMBER:
            return np.arange(len(self.lines)) + self._offset
        fields = self.lines if index == WHOLE_LINE else self._column(index)
        if dtype is STRING:
            return stripped(fields) if self._strip else fields
        numbers, bad = number_parsing.parse_numbers(*fields.spans, dtype.numpy)
        if bad >= 0:
            self._stop_at(bad, f"wanted {dtype}, found {errors.quote(fields[bad].item())}")
        # TensorFlow adds the offset to fields of this one dtype.
        return numbers + np.int64(self._offset).astype(np.int32) if dtype is INT32 else numbers

    def _column(self, index: int) -> Strings:
        starts, ends, splits = text.split_at_separator(*self.lines.spans, self._delimiter, -1)
        counts = np.diff(splits)
        if (is_short := counts <= index).any():
            line = int(is_short.argmax())
            self._stop_at(
                line,
                f"wanted {index + 1} or more columns between {errors.quote(self._delimiter)}, "
                f"found {counts[line]} in {errors.quote(self.lines[line].item())}",
            )
        picked = splits[: len(self.lines)] + index
        return Strings(self.lines.data, starts[picked], ends[picked])
