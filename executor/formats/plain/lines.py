"""Text files."""

from __future__ import annotations

from graphdsl.executor.formats.common.unframed import UnframedReader
from graphdsl.executor.native import line_framing
from graphdsl.ops_defs.strings import Offsets


class LineReader(UnframedReader):
    """Reads lines without their newline. Like TensorFlow, it drops every carriage return."""

    unit = "line"
    first_number = 1

    def _frame(self, starts: Offsets, ends: Offsets) -> tuple[int, int]:
        self._check_start()
        return line_framing.frame_lines(self._chunk, self._at, starts, ends, self._final)
