"""TFRecord files."""

from __future__ import annotations

from graphdsl.executor.formats.common import streams
from graphdsl.executor.formats.common.reader import Reader
from graphdsl.executor.native import record_framing
from graphdsl.executor.native.record_framing import Damage
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Buffer, Offsets, Strings

HEADER_BYTES = 12
CHECKSUM_BYTES = 4


class RecordReader(Reader):
    """Reads a TFRecord file, and verifies both checksums of every record."""

    def _frame(self, starts: Offsets, ends: Offsets) -> tuple[int, int]:
        count, at, damage = record_framing.frame(self._chunk, self._at, starts, ends)
        if not count and (damage or (self._final and at < len(self._chunk))):
            raise errors.DataLossError(self._explain(damage))
        if not count and self._fault is None and len(self._chunk) - at >= HEADER_BYTES:
            self._expect_length(int.from_bytes(self._chunk[at : at + 8].tobytes(), "little"))
        return count, at

    def _explain(self, damage: int) -> str:
        head = self._chunk[self._at : self._at + streams.HEAD_BYTES].tobytes()
        left = len(self._chunk) - self._at
        if self._record == 0 and not record_framing.starts_with_header(head):
            if not self._compression and (mismatch := streams.explain_mismatch(head, b"")):
                return mismatch
            if damage:
                return (
                    f"wanted a record header, found {errors.quote(head[:HEADER_BYTES])}; "
                    "check that this is a TFRecord file, and copy it again if so"
                )
        if damage:
            part = "length" if damage == Damage.IN_LENGTH else "data"
            problem = f"its {part} does not match its checksum, so the file is damaged"
        elif left < HEADER_BYTES:
            problem = f"wanted a header of {HEADER_BYTES} bytes, found {left}, so the file is cut"
        else:
            wanted = HEADER_BYTES + int.from_bytes(head[:8], "little") + CHECKSUM_BYTES
            problem = f"wanted {wanted} bytes, found {left}, so the file is cut"
        return f"{problem}; copy or write the file again"


def encode_records(records: Strings) -> Buffer:
    """The bytes that an uncompressed TFRecord file holds for these records."""
    return record_framing.encode(*records.spans)
