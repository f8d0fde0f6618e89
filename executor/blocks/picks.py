"""A block that only notes which elements of other blocks it holds.

Stages that mix several sources cut, join and reorder short blocks again and again. With many
components, that costs far less on row numbers, with each column put together once at the end.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import LongStrings, Selection
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.strings import Offsets

_FEWEST_COLUMNS = 4


class Picks(Block):
    """The elements at `rows` of its sources, which count as if they stood end to end."""

    __slots__ = ("_rows", "_sizes", "_sources")

    def __init__(self, sources: Sequence[Block], sizes: Sequence[float], rows: Offsets) -> None:
        """`sizes` has the mean bytes of each source's elements."""
        self.count, self._sources, self._sizes, self._rows = len(rows), sources, sizes, rows

    def __getattr__(self, name: str) -> Any:
        """Fills in `columns` when it is first read."""
        if name != "columns":
            raise AttributeError(name)
        splits = splits_of([each.count for each in self._sources])
        is_used = np.zeros(splits[-1], bool)
        is_used[self._rows] = True
        parts = []
        for source, start in zip(self._sources, splits.tolist(), strict=False):
            used = (own := is_used[start : start + source.count]).nonzero()[0]
            if 2 * len(used) >= source.count:  # cutting every column would cost more
                own[:] = True
                parts.append(source)
            elif len(used) and used[-1] - used[0] == len(used) - 1:
                parts.append(source.between(int(used[0]), int(used[-1]) + 1))
            elif len(used):
                parts.append(source.select(used))
        self.columns = Block.join(parts).select((is_used.cumsum() - 1)[self._rows]).columns
        return self.columns

    def select(self, selection: Selection) -> Block:
        return Picks(self._sources, self._sizes, self._rows[selection])

    @property
    def nbytes(self) -> int:
        if len(self._sources) == 1:
            return int(self._sizes[0] * self.count)
        return int(self._for_each_row(self._sizes).sum())

    def _for_each_row(self, by_source: Sequence[float]) -> Any:
        if len(by_source) == 1:
            return by_source[0]
        ends = np.array(list(accumulate(each.count for each in self._sources)))
        return np.array(by_source)[ends.searchsorted(self._rows, "right")]


def picked_later(block: Block) -> Block:
    """The block in this form, if it has enough columns for that to pay."""
    if isinstance(block, Picks) or len(block.columns) < _FEWEST_COLUMNS:
        return block
    made: dict[int, Any] = {}
    source = Block([LongStrings.if_long(column, made) for column in block.columns])
    return Picks([source], [block.nbytes / block.count], np.arange(block.count))


def joined_later(blocks: Sequence[Block]) -> Block:
    """`Block.join`, which is put off until the columns are needed if any block is a `Picks`."""
    filled = [block for block in blocks if block.count]
    if len(filled) < 2 or not any(isinstance(each, Picks) for each in filled):
        return Block.join(filled)
    starts: dict[Block, int] = {}
    sizes, rows, total = [], [], 0
    for block in map(picked_later, filled):
        assert isinstance(block, Picks)
        first, shifts = 0, []
        lowest = highest = 0
        if len(block._sources) > 1:
            lowest, highest = int(block._rows.min()), int(block._rows.max())
        for source, size in zip(block._sources, block._sizes, strict=True):
            if lowest < first + source.count and highest >= first and source not in starts:
                starts[source], total = total, total + source.count
                sizes.append(size)
            shifts.append(starts.get(source, 0) - first)
            first += source.count
        rows.append(block._rows + block._for_each_row(shifts))
    return Picks(list(starts), sizes, np.concatenate(rows))
