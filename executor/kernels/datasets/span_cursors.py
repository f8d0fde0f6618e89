"""The passes that all datasets of indexed files share."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.formats.indexed.files import BadRowError, IndexedFile, Opener
from graphdsl.executor.origins import Origins
from graphdsl.executor.pipeline.indexing import Gathering, gathered, located
from graphdsl.executor.pipeline.orders import Order
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.provenance.ledgers import Inputs
from graphdsl.executor.provenance.stamps import for_each_file
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS, check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.handles import UNCOUNTED
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.strings import Offsets

# For each index of a dataset, the span that holds it and its place within that.
Locate: TypeAlias = Callable[[Offsets], tuple[Offsets, Offsets]]

_TO_THE_END = 1 << 62
_MOST_OPEN = 64  # files of one pass


class Spans:
    """Ranges of files, one after another. Without `lengths`, each file is read whole."""

    def __init__(
        self,
        paths: Sequence[bytes],
        opener: Opener,
        runtime: Runtime,
        lengths: Sequence[int] = (),
        spans: Sequence[int] = (),
    ) -> None:
        self.paths = paths
        self.tuning = runtime.tuning
        self._opener = opener
        self._origins = Origins.of(runtime.resources)
        self._inputs = Inputs.of(runtime.resources)
        self._lengths = lengths
        if lengths:
            self.stated: Offsets = np.array(spans, np.int64).reshape(-1, 3)
        else:
            self.stated = _whole([_TO_THE_END] * len(paths))

    @property
    def count(self) -> int:
        """As far as it is known without opening a file."""
        return int(self.sizes.sum()) if self._lengths else UNCOUNTED

    def open(self, number: int) -> IndexedFile:
        self._inputs.opened(self.paths[number])
        file = self._opener(self.paths[number])
        if self._lengths:
            file.expect_count(self._lengths[number])
        return file

    def remember(self, file: IndexedFile, block: Block, rows: int | Offsets) -> Block:
        if block.count and file.holds_records:
            self._origins.remember(block.columns[-1].stacked(), f"{file.name}: {file.unit}", rows)
        return block

    @cached_property
    def counted(self) -> Offsets:
        """The spans with their true ends."""
        if self._lengths:
            return self.stated
        return _whole(for_each_file(lambda x: self._opener(x).count(), self.paths, self.paths))

    @cached_property
    def sizes(self) -> Offsets:
        return self.counted[:, 2] - self.counted[:, 1]

    def index(self, locate: Locate | None = None, *, streams: bool = False) -> Index:
        """With `streams`, the order must ask each span for its elements in turn."""
        splits = splits_of(self.sizes)

        def open(order: Order) -> Cursor:
            opened = _OpenFiles(self, streams)

            def gather(indices: Offsets) -> Block:
                spans, places = locate(indices) if locate else located(splits, indices)
                files, starts, _ = self.counted[spans].T
                return gathered(spans if streams else files, starts + places, opened.fetch)

            return Gathering(order, gather, self.tuning)

        return Index(int(splits[-1]), open)

    def element_at(self, index: int, locate: Locate | None = None) -> Element:
        indices = np.array([index])
        [span], [place] = locate(indices) if locate else located(splits_of(self.sizes), indices)
        file, start, _ = self.counted[span].tolist()
        return self.open(file).read_all(start + int(place), start + int(place) + 1).at(0)

    def stage(self) -> Stage:
        return Stage(
            lambda: InTurn(self), self.count, element_at=self.element_at, make_index=self.index
        )


def _whole(lengths: Sequence[int]) -> Offsets:
    return np.array([(file, 0, stop) for file, stop in enumerate(lengths)], np.int64).reshape(-1, 3)


class _OpenFiles:
    """The files that a pass has used last. With `streams`, each span has one of its own."""

    def __init__(self, spans: Spans, streams: bool) -> None:
        self._spans = spans
        self._streams = streams
        self._open: OrderedDict[int, IndexedFile] = OrderedDict()

    def fetch(self, part: int, rows: Offsets) -> Block:
        check_deadline()
        number, _, end = self._spans.counted[part].tolist() if self._streams else (part, 0, -1)
        file = self._open[part] = self._open.get(part) or self._spans.open(number)
        self._open.move_to_end(part)
        if len(self._open) > _MOST_OPEN:
            self._open.popitem(last=False)
        if not self._streams:
            return self._spans.remember(file, file.gather(rows), rows)
        start, stop = int(rows[0]), int(rows[-1]) + 1
        if stop == end:
            del self._open[part]
        return self._spans.remember(file, file.read_all(start, stop), start)


class InTurn(Cursor):
    """One file is open at a time. After a damaged span comes the next.

    Attributes:
        file: the index of the span.
        entry: how many of its elements are read.
    """

    saved = ("file", "entry")

    def __init__(self, spans: Spans) -> None:
        self.file = self.entry = 0
        self._spans = spans
        self._open: tuple[int, IndexedFile] | None = None

    def read(self, limit: int) -> Block:
        while self.file < len(self._spans.stated):
            check_deadline()
            try:
                block = self._read_span(limit)
            except INTERRUPTIONS:
                raise
            except BadRowError:
                self.entry += 1
                raise
            except errors.OpError:
                self.file, self.entry, self._open = self.file + 1, 0, None
                raise
            if block:
                self.entry += block.count
                return block
            self.file, self.entry = self.file + 1, 0
        self._open = None
        return EMPTY_BLOCK

    def _read_span(self, limit: int) -> Block:
        number, first, stop = self._spans.stated[self.file].tolist()
        if self._open is None or self._open[0] != number:
            self._open = None  # so that it closes first
            self._open = number, self._spans.open(number)
        file, start = self._open[1], first + self.entry
        block = file.read(start, min(stop, start + limit)) if start < stop else EMPTY_BLOCK
        return self._spans.remember(file, block, start)
