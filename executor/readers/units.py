"""A unit of work, open at some position: what tells the kinds of reader apart."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from graphdsl.executor.formats.common.reader import Position, Reader
from graphdsl.executor.formats.tfrecord import reader as records
from graphdsl.ops_defs.strings import Strings

START = Position(0, 0)


class Records(NamedTuple):
    keys: Strings
    values: Strings


class Unit(ABC):
    """`position` is where the next record is, and `is_over` says that a read has met the end."""

    position = START
    is_over = False

    @abstractmethod
    def read(self, limit: int) -> Records:
        """From 1 to `limit` records; none at the end."""

    def close(self) -> None:  # noqa: B027
        """Frees its file."""


Opener: TypeAlias = Callable[[bytes, Position], Unit]


class SingleRecord(Unit):
    """One record whose key is the work, and whose value follows from it."""

    def __init__(self, value_of: Callable[[bytes], bytes], work: bytes, position: Position) -> None:
        self._value_of = value_of
        self._work = work

    def read(self, limit: int) -> Records:
        value = self._value_of(self._work)
        self.is_over = True
        return Records(Strings.scalar(self._work).reshape(1), Strings.scalar(value).reshape(1))


class NumberedRecords(Unit):
    """The records of a file, keyed by its name and their numbers from `first`."""

    def __init__(
        self,
        open_file: Callable[[bytes], Reader],
        path: bytes,
        position: Position,
        *,
        first: int = 0,
        skipped: int = 0,
    ) -> None:
        self._file = open_file(path)
        self._path = path
        self._first = first
        self._skipped = skipped
        if position != START:
            self._file.set_position(position)
        self.position = position

    def read(self, limit: int) -> Records:
        while (left := self._skipped - self.position.record) > 0 and len(self._file.read(left)):
            self.position = self._file.get_position()
        values = self._file.read(limit)
        keys = Strings.of([b"%b:%d" % (self._path, number) for number in self._numbers(values)])
        self.position, self.is_over = self._file.get_position(), not len(values)
        return Records(keys, values)

    def _numbers(self, values: Strings) -> Iterable[int]:
        first = self._first + self.position.record
        return range(first, first + len(values))

    def close(self) -> None:
        self._file.close()


class FramedRecords(NumberedRecords):
    """The records of a TFRecord file, whose keys hold their offsets."""

    def _numbers(self, values: Strings) -> Iterable[int]:
        sizes = values.lengths + (records.HEADER_BYTES + records.CHECKSUM_BYTES)
        offsets: list[int] = (np.cumsum(sizes) - sizes + self.position.offset).tolist()
        return offsets
