"""Reads files by URL. A passing fault is tried again from the same byte."""

from __future__ import annotations

import errno
import io
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.failures import file_changed, reaching
from graphdsl.ops_defs.filesystem.names import is_web
from graphdsl.ops_defs.filesystem.retries import retried
from graphdsl.ops_defs.filesystem.stores import Connection, Location

ResultT = TypeVar("ResultT")

# A reader that goes on in order gets ever more at a time, and one that only looks gets little.
_FEWEST_BYTES = 1 << 13
_SAMPLE_BYTES = 1 << 20
_MOST_BYTES = 1 << 24
_GROWTH = 3


def locate(path: bytes) -> Location:
    if not is_web(path):
        return Location(path)
    from graphdsl.ops_defs.filesystem.web import WebLocation

    return WebLocation(path)


def ask(path: bytes, question: Callable[[Location], ResultT]) -> ResultT:
    return retried(path, lambda: question(locate(path)))


class RemoteFile(io.RawIOBase):
    """A seekable file. A call that raises leaves its position as it was, and may be repeated."""

    def __init__(self, path: bytes) -> None:
        self._path = path
        self._idle: deque[Connection] = deque()
        self._process = os.getpid()
        self._idle.append(ask(path, lambda location: location.connect()))
        self.stat = self._idle[0].stat
        if self.stat.is_folder:
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        self._size = self.stat.size
        self._position = 0
        self._held, self._held_at = b"", 0
        self._run_start = 0  # where the reads in order began

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self._measured_size()
        elif whence == os.SEEK_CUR:
            offset += self._position
        if offset < 0:
            raise ValueError(f"cannot seek to byte {offset}")
        self._position = offset
        return offset

    def readinto(self, target: Any) -> int:
        view, filled = memoryview(target).cast("B"), 0
        while filled < len(view) and (piece := self._piece(filled, len(view) - filled)):
            view[filled : filled + len(piece)] = piece
            filled += len(piece)
        self._position += filled
        return filled

    def readall(self) -> bytes:
        content = b"".join(self._pieces(self._position, None))
        self._position += len(content)
        return content

    def read_range(self, start: int, count: int) -> bytes:
        """Fetches just these bytes, and leaves the position alone. Threads may share this."""
        return b"".join(self._pieces(start, start + count))

    def _pieces(self, at: int, end: int | None) -> list[bytes]:
        pieces = []
        while piece := self._fetch(at, _MOST_BYTES if end is None else end - at):
            pieces.append(piece)
            at += len(piece)
        return pieces

    def _piece(self, ahead: int, count: int) -> memoryview:
        """Up to `count` bytes from so far past the position."""
        at = self._position + ahead
        if not 0 <= at - self._held_at < len(self._held):
            if at != self._held_at + len(self._held):
                self._run_start = at
            run = at - self._run_start
            wanted = max(count, _FEWEST_BYTES, run // 2 if run < _SAMPLE_BYTES else _GROWTH * run)
            # After a timeout, the next try asks for no more than it needs.
            start, self._run_start = self._run_start, at
            self._held, self._held_at, self._run_start = self._fetch(at, wanted), at, start
        return memoryview(self._held)[at - self._held_at :][:count]

    def _measured_size(self) -> int:
        if self._size is None:
            size = 0
            while piece := self._fetch(size, _MOST_BYTES):
                size += len(piece)
            self._size = size
        return self._size

    def _fetch(self, start: int, count: int) -> bytes:
        count = min(count, _MOST_BYTES, count if self._size is None else self._size - start)
        if count <= 0:
            return b""
        try:
            return retried(self._path, partial(self._try_fetch, start, count))
        except errors.NotFoundError:
            raise file_changed(self._path) from None

    def _try_fetch(self, start: int, count: int) -> bytes:
        connection = self._take_connection()
        try:
            if connection.stat != self.stat:
                raise file_changed(self._path)
            if not (piece := connection.fetch(start, count)) and self._size is not None:
                raise ConnectionError(f"the data ended at byte {start} of {self._size}")
        except Exception:
            with suppress(Exception):
                connection.close()
            raise
        self._idle.append(connection)
        if self.closed:  # by a step that did not wait for this
            self.close()
        return piece

    def _take_connection(self) -> Connection:
        if self._process != os.getpid():  # a forked worker cannot use its parent's
            self._idle, self._process = deque(), os.getpid()
        with suppress(IndexError):
            return self._idle.pop()
        return locate(self._path).connect()

    def close(self) -> None:
        super().close()
        self._held = b""
        with reaching(self._path), suppress(IndexError):
            while self._process == os.getpid():
                self._idle.pop().close()
