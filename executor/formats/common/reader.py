"""What all file readers share: chunks, positions and the order of records and faults."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from graphdsl.executor.formats.common.streams import Stream, open_stream
from graphdsl.executor.tuning import portion
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.failures import STALLS
from graphdsl.ops_defs.strings import Offsets, Strings

# Chunks start small, so that the first record and small files come cheaply.
FIRST_CHUNK_BYTES = 1 << 16
CHUNK_BYTES = 1 << 19
BLOCK_BYTES = 1 << 22
MAX_RECORD_BYTES = 1 << 31  # as much as one protobuf message may hold
_MAX_BLOCK_RECORDS = 1 << 16
_NO_RECORDS = Strings.of([])
_SLACK = 1.1  # on the mean size of the records so far
_lowered_limit: ContextVar[int | None] = ContextVar("lowered_limit", default=None)


class _TooLongError(errors.OpError):
    """A record that cannot be held, on its way to the code that says where it is."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"it is longer than {limit}; check the file's format, or split the record")


class Position(NamedTuple):
    """Where the next record starts: its uncompressed byte offset, and its number from 0."""

    offset: int
    record: int


@contextmanager
def record_limit(byte_count: int) -> Iterator[None]:
    """Lowers the limit on a record's length for the reads inside it."""
    token = _lowered_limit.set(byte_count)
    try:
        yield
    finally:
        _lowered_limit.reset(token)


def _longest_record() -> int:
    return _lowered_limit.get() or MAX_RECORD_BYTES


@cache
def _keep_freed_chunks() -> None:
    """glibc keeps up to twice the largest block that was ever freed, and gives the rest back.

    Without one such block, which is never touched, every new chunk pays for its page faults.
    """
    np.empty(6 * BLOCK_BYTES, np.uint8)


class Reader(ABC):
    """Reads one file's records in blocks. A subclass says where records start and end."""

    unit = "record"
    first_number = 0  # in messages; lines and rows count as editors show them

    def __init__(self, path: bytes, compression: bytes = b"") -> None:
        self._path = path
        self._compression = compression
        self._stream = self._open_stream()
        self.is_closed = False
        self.block_bytes = BLOCK_BYTES  # only a longer record makes a chunk larger
        self.name = self._stream.name
        self._start_at(0, 0)

    def _open_stream(self) -> Stream:
        return open_stream(self._path, self._compression)

    def _start_at(self, offset: int, record: int) -> None:
        self._chunk = _NO_RECORDS.data
        self._chunk_offset = offset
        self._chunk_bytes = FIRST_CHUNK_BYTES
        self._at = 0  # within the chunk
        self._record = record
        self._start = Position(offset, record)
        self._final = False  # the file ends with this chunk
        self._fault: errors.OpError | None = None  # what follows this chunk

    @abstractmethod
    def _frame(self, starts: Offsets, ends: Offsets) -> tuple[int, int]:
        """Fills in the spans of the chunk's next whole records; gives their count and end.

        It raises `DataLossError` if the very next record is bad. `read` adds where that is.
        """

    def read(self, limit: int) -> Strings:
        """Up to `limit` records, which must be at least one. No records means the end.

        The records before a fault come first, the next call raises it, and then the file is over.
        But after a timeout or a remote store's failure, the next call goes on from the same byte.
        """
        try:
            spans = np.empty((2, self._prepare(min(limit, _MAX_BLOCK_RECORDS))), np.int64)
            while not self.is_closed:
                count, self._at = self._frame(spans[0], spans[1])
                if count:
                    self._record += count
                    if 4 * count < spans.shape[1]:  # or a few records would keep all that room
                        spans = spans[:, :count].copy()
                    return Strings(self._chunk, spans[0, :count], spans[1, :count])
                if self._fault is not None:
                    raise self._fault
                if self._final:
                    self.close()
                else:
                    # A long record doubles the buffer, so memory follows real bytes and not a
                    # claimed length.
                    left = len(self._chunk) - self._at
                    self._read_chunk(left + max(left, min(self._chunk_bytes, self.block_bytes)))
        except STALLS:
            self._fault = None
            raise
        except errors.OpError as error:
            self.close()
            raise self._locate(error) from None
        return _NO_RECORDS

    def _prepare(self, limit: int) -> int:
        """Chooses how many records to give next, and sees that they likely lie in one chunk."""
        offset, record = self.get_position()
        if record == self._start.record or self._final or self._fault is not None:
            return limit
        mean_bytes = (offset - self._start.offset) / (record - self._start.record)
        record_bytes = _SLACK * max(1, mean_bytes)
        limit = portion(limit, max(1, int(self.block_bytes / record_bytes)))
        needed = min(int(limit * record_bytes), self.block_bytes)
        if len(self._chunk) - self._at < needed:
            self._read_chunk(needed * max(1, min(self._chunk_bytes, self.block_bytes) // needed))
        return limit

    def _expect_length(self, byte_count: int) -> None:
        """Refuses a record by the length that it claims, before its bytes are gathered."""
        if byte_count > (limit := _longest_record()):
            raise _TooLongError(f"the limit of {limit} bytes")

    @property
    def label(self) -> str:
        """What stands before a record's number in a message."""
        return f"{self.name}: {self.unit}"

    @property
    def next_number(self) -> int:
        """The number that messages give the next record."""
        return self.first_number + self._record

    def _locate(self, error: errors.OpError) -> errors.OpError:
        if not isinstance(error, (errors.DataLossError, _TooLongError)):
            return error
        offset = self.get_position().offset
        byte = "uncompressed byte" if self._compression else "byte"
        kind = errors.ResourceExhaustedError if isinstance(error, _TooLongError) else type(error)
        return kind(f"{self.label} {self.next_number} at {byte} {offset}: {error.message}")

    def _read_chunk(self, size: int) -> None:
        """Moves on to a new buffer, since records that were handed out point into the old one."""
        rest = self._chunk[self._at :]
        filled = len(rest)
        if filled >= (limit := _longest_record()):
            raise _TooLongError(f"the limit of {limit} bytes")
        _keep_freed_chunks()
        try:
            chunk = np.empty(min(size, limit), np.uint8)
        except MemoryError:
            raise _TooLongError("memory allows") from None
        chunk[:filled] = rest
        try:
            while filled < len(chunk) and not self._final:
                count = self._stream.read_into(chunk[filled:])
                filled += count
                self._final = count == 0
        except errors.OpError as error:
            self._fault = error.with_traceback(None)
        self._chunk = chunk[:filled].copy() if 2 * filled < len(chunk) else chunk[:filled]
        self._chunk_offset += self._at
        self._chunk_bytes = min(8 * self._chunk_bytes, CHUNK_BYTES)
        self._at = 0

    def stored_offset(self) -> int:
        return self._stream.stored_offset()

    def get_position(self) -> Position:
        return Position(self._chunk_offset + self._at, self._record)

    def set_position(self, position: tuple[int, int] | list[int]) -> None:
        """Goes to where a reader of the same file once was, even after the end or a fault."""
        offset, record = position
        if offset < 0 or record < 0:
            raise errors.InvalidArgumentError(
                f"{self.name}: a position cannot be negative, found {position}"
            )
        if self.is_closed:
            self._stream = self._open_stream()
            self.is_closed = False
        self._start_at(offset, record)
        try:
            if (reached := self._stream.seek(offset)) < offset:
                raise errors.DataLossError(
                    f"the file ends at byte {reached}, before this saved position; "
                    "restore the file, or start from its beginning"
                )
        except errors.OpError as error:
            self.close()
            raise self._locate(error) from None

    def close(self) -> None:
        """Frees the file and the buffer. The position stays, and `read` gives no more."""
        self._stream.close()
        self.is_closed = True
        self._start_at(*self.get_position())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
