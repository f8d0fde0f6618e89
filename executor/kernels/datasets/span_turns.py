"""Where each element of an interleave comes from, if the lengths of its datasets are known."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from graphdsl.executor.pipeline.indexing import located
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.strings import Offsets


class Turns:
    """A table of phases. In each, the same spans take turns of `block` elements."""

    def __init__(self, sizes: Sequence[int], cycle: int, block: int) -> None:
        self._block = block
        counts, widths, lanes = [], [], []  # of each phase; a lane is a span and its next place
        places, waiting = [0] * len(sizes), deque(range(len(sizes)))
        slots: list[int | None] = [None] * min(cycle, len(sizes))

        def add_phase(spans: Sequence[int], each: int) -> None:
            counts.append(each * len(spans))
            widths.append(len(spans))
            for span in spans:
                lanes.append((span, places[span]))
                places[span] += each

        while (spans := [span for span in slots if span is not None]) or waiting:
            if len(spans) == len(slots) or not waiting:
                add_phase(spans, min(sizes[x] - places[x] for x in spans) // block * block)
            for slot, span in enumerate(slots):
                if span is None and waiting:
                    span = waiting.popleft()
                if span is not None:
                    add_phase([span], taken := min(block, sizes[span] - places[span]))
                    # A span that ends with its turn keeps its slot until the next one.
                    slots[slot] = span if taken == block else None
        self._splits, self._widths = splits_of(counts), np.array(widths, np.int64)
        self._first_lanes, self._lanes = splits_of(widths), np.array(lanes, np.int64)

    def __call__(self, indices: Offsets) -> tuple[Offsets, Offsets]:
        """The span of each index, and its place there."""
        phases, within = located(self._splits, indices)
        turns, in_turn = np.divmod(within, self._block)
        rounds, lanes = np.divmod(turns, self._widths[phases])
        spans, starts = self._lanes[self._first_lanes[phases] + lanes].T
        return spans, starts + rounds * self._block + in_turn
