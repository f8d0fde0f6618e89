"""Files whose records all have one length."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.formats.common.detection import explain_not_plain, read_head
from graphdsl.executor.formats.common.streams import HEAD_BYTES
from graphdsl.executor.formats.common.unframed import UnframedReader
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Offsets


class FixedLengthReader(UnframedReader):
    """Reads the records between a file's header and footer.

    Without `hop_bytes` they lie end to end and must fill that space. With it, one starts every
    `hop_bytes`, and bytes too few for another are left over. So is a part of a record at the end,
    with a warning, if `whole_records` is off.
    """

    def __init__(
        self,
        path: bytes,
        compression: bytes = b"",
        *,
        record_bytes: int,
        header_bytes: int = 0,
        footer_bytes: int = 0,
        hop_bytes: int = 0,
        whole_records: bool = True,
    ) -> None:
        for name, size, least in (
            ("record_bytes", record_bytes, 1),
            ("header_bytes", header_bytes, 0),
            ("footer_bytes", footer_bytes, 0),
            ("hop_bytes", hop_bytes, 0),
        ):
            if size < least:
                raise errors.InvalidArgumentError(f"{name} must be at least {least}, found {size}")
        super().__init__(path, compression)
        self._record_bytes = record_bytes
        self._header_bytes = header_bytes
        self._footer_bytes = footer_bytes
        self._hop_bytes = hop_bytes or record_bytes
        self._must_fill = not hop_bytes
        self._whole_records = whole_records

    def _frame(self, starts: Offsets, ends: Offsets) -> tuple[int, int]:
        self._check_start()
        size, hop = len(self._chunk), self._hop_bytes
        first = self._header_bytes + self._record * hop - self._chunk_offset
        if first < 0:
            raise errors.InvalidArgumentError(
                f"{self.name}: the saved position does not fit these record sizes; "
                "restore it with the sizes that it was saved with"
            )
        last = size - self._footer_bytes - self._record_bytes
        count = min(len(starts), max(0, (last - first) // hop + 1))
        if count:
            starts[:count] = first + hop * np.arange(count)
            ends[:count] = starts[:count] + self._record_bytes
        elif self._final and (problem := self._explain_size(self._chunk_offset + size)):
            has_margins = self._chunk_offset + size >= self._header_bytes + self._footer_bytes
            if self._whole_records or not has_margins:
                raise errors.DataLossError(problem)
            self._warn(f"passed over its end: {problem}")
        return count, min(first + count * hop, size)

    def expect_whole_records(self) -> None:
        """Refuses an uncompressed file of the wrong size before any of it is read."""
        if self._compression or not self._explain_size(size := self._stream.size()):
            return
        self.close()
        self.doubt = explain_not_plain(read_head(self._path, b"", HEAD_BYTES))
        raise errors.InvalidArgumentError(f"{self.name}: at its end: {self._explain_size(size)}")

    def _explain_size(self, file_bytes: int) -> str | None:
        margins = self._header_bytes + self._footer_bytes
        if file_bytes < margins:
            problem = f"wanted {margins} bytes of header and footer, found {file_bytes}"
        elif self._must_fill and (left := (file_bytes - margins) % self._record_bytes):
            problem = f"wanted {self._record_bytes} bytes, found {left}"
        else:
            return None
        if self.doubt:
            return f"{problem}; likely because {self.doubt}"
        return (
            f"{problem}; copy the file again if it is cut, "
            "or correct record_bytes, header_bytes and footer_bytes"
        )
