"""What the readers of formats with no checksum share."""

from __future__ import annotations

import logging

from graphdsl.executor.formats.common.detection import explain_not_plain
from graphdsl.executor.formats.common.reader import Reader
from graphdsl.executor.formats.common.streams import HEAD_BYTES
from graphdsl.ops_defs.errors import printable


class UnframedReader(Reader):
    """Any bytes could be its records, so like TensorFlow it reads on in a file of another kind.

    Attributes:
        doubt: what the file seems to be instead, once its start has been read.
    """

    doubt: str | None = None

    def _check_start(self) -> None:
        if self.doubt or self._compression or self._chunk_offset or self._at:
            return
        if doubt := explain_not_plain(self._chunk[:HEAD_BYTES].tobytes()):
            self.doubt = doubt
            self._warn(doubt)

    def _warn(self, problem: str) -> None:
        logging.getLogger("graphdsl").warning("%s", printable(f"{self.name}: {problem}"))
