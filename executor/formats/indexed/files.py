"""The protocol of a file that has a length and can read a range."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.files import File, display_path
from graphdsl.ops_defs.strings import Buffer, Offsets


class BadRowError(errors.InvalidArgumentError):
    """The first element that was asked for cannot be given, but those after it may be sound."""


class IndexedFile(ABC):
    """One open file, which one thread uses at a time. It closes when it is dropped.

    Attributes:
        holds_records: whether its last component is a record, which a parser may find fault with.
    """

    unit = "record"
    holds_records = True

    def __init__(self, path: bytes) -> None:
        self.path = path
        self.name = display_path(path)

    @abstractmethod
    def count(self) -> int:
        """How many elements it has."""

    @abstractmethod
    def read(self, start: int, stop: int) -> Block:
        """At least the first of these elements, and no more than a few megabytes; none at the end.

        It is fastest where the last call ended.
        """

    @abstractmethod
    def gather(self, rows: Offsets) -> Block:
        """All the elements at these rows, which are sorted and may repeat."""

    def read_all(self, start: int, stop: int) -> Block:
        blocks = []
        while start < stop:
            if not (block := self.read(start, stop)):
                raise self.miscounted(f"more than {start}", self.count())
            blocks.append(block)
            start += block.count
        return Block.join(blocks)

    def expect_count(self, stated: int) -> None:
        """Raises if it has another length: now or, where counting costs a pass, once that shows."""
        if self.count() != stated:
            raise self.miscounted(stated, self.count())

    def miscounted(self, stated: object, found: object) -> errors.DataLossError:
        return miscounted(self.name, f"{stated} {self.unit}s", found)


def bytes_at(file: File, starts: Offsets, ends: Offsets) -> Buffer:
    """These ranges end to end, as far as the file has them."""
    data, counts = np.empty((ends - starts).sum(), np.uint8), (ends - starts).tolist()
    return data[: file.read_ranges(list(zip(starts.tolist(), counts, strict=True)), data.data)]


def miscounted(file: str, stated: str, found: object) -> errors.DataLossError:
    return errors.DataLossError(
        f"{file}: wanted {stated}, as the dataset's metadata says, found {found}; "
        "copy the file again, or build the dataset again if the file has changed"
    )


# One serves all passes of a dataset, so it may keep what is costly to find out about a file.
Opener: TypeAlias = Callable[[bytes], IndexedFile]
