"""Reads what is left of a damaged TFRecord file."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from graphdsl.executor.formats.common.detection import stream_fault
from graphdsl.executor.formats.tfrecord.reader import CHECKSUM_BYTES, HEADER_BYTES, RecordReader
from graphdsl.executor.native import record_framing
from graphdsl.executor.native.record_framing import Damage
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Offsets


class Skipped(NamedTuple):
    """A stretch that held no good record. `offset` and `size` count uncompressed bytes.

    `size` is None where a compressed stream broke: the rest of the file is lost, however long.
    """

    file: str
    record: int
    offset: int
    size: int | None
    reason: str

    def __str__(self) -> str:
        extent = "the rest of the file" if self.size is None else f"{self.size} bytes"
        where = f"{self.file}: record {self.record} at byte {self.offset}"
        return f"{where}: skipped {extent}: {self.reason}"


def warn_of(stretch: Skipped) -> None:
    warning = errors.SkippedDataWarning(errors.printable(str(stretch)))
    warning.file, warning.record, warning.offset, warning.size, _ = stretch
    warnings.warn(warning, stacklevel=1)


class SkippingRecordReader(RecordReader):
    """Goes on after damage with the next good record, and tells `on_skip` of each stretch.

    A stretch counts as one record in the numbers of later ones. Where a record's length is lost,
    the next header is searched for, so records that are stored inside that one can be found.
    """

    def __init__(
        self, path: bytes, compression: bytes = b"", *, on_skip: Callable[[Skipped], object]
    ) -> None:
        self._on_skip = on_skip
        super().__init__(path, compression)

    def _start_at(self, offset: int, record: int) -> None:
        super()._start_at(offset, record)
        self._stretch: Skipped | None = None  # one whose end is not found yet

    def _frame(self, starts: Offsets, ends: Offsets) -> tuple[int, int]:
        while self._stretch is None or self._find_end(self._stretch):
            count, at, damage = record_framing.frame(self._chunk, self._at, starts, ends)
            if count:
                return count, at
            is_cut = self._final and at < len(self._chunk)
            if damage and self._stream_fault:
                self._give_up(self._stream_fault)
                break
            if not (damage or is_cut) or not self._begin_stretch(damage):
                break
        if isinstance(self._fault, errors.DataLossError):
            self._give_up(self._fault.message)
        return 0, self._at

    @cached_property
    def _stream_fault(self) -> str | None:
        """A damaged stream can repeat earlier records, checksums and all, so none is searched."""
        return stream_fault(self._path, self._compression, sys.maxsize)

    def _begin_stretch(self, damage: int) -> bool:
        """Steps into the bad record, or says that more of the file must be read first."""
        resume = self._at + 1
        if damage == Damage.IN_DATA:
            # The length holds, unless bytes were lost or added: then no header lies at its end.
            length = int.from_bytes(self._chunk[self._at : self._at + 8].tobytes(), "little")
            end = self._at + HEADER_BYTES + length + CHECKSUM_BYTES
            following = self._chunk[end : end + HEADER_BYTES]
            if len(following) < HEADER_BYTES and not (self._final or self._fault):
                return False
            if not len(following) or record_framing.starts_with_header(following):
                resume = end
        self._stretch = self._stretch_from_here(self._explain(damage))
        self._at = resume
        return True

    def _find_end(self, stretch: Skipped) -> bool:
        """Moves to the next header and reports the stretch, unless the chunk ends first."""
        self._at, found = record_framing.find_header(self._chunk, self._at)
        if not found:
            if not self._final:
                return False
            self._at = len(self._chunk)
        self._report(stretch._replace(size=self.get_position().offset - stretch.offset))
        return True

    def _give_up(self, reason: str) -> None:
        stretch = self._stretch or self._stretch_from_here(reason)
        self._at, self._final, self._fault = len(self._chunk), True, None
        self._report(stretch._replace(reason=reason))

    def _stretch_from_here(self, reason: str) -> Skipped:
        offset, record = self.get_position()
        return Skipped(self.name, record, offset, None, reason)

    def _report(self, stretch: Skipped) -> None:
        self._stretch = None
        self._record += 1
        self._on_skip(stretch)
