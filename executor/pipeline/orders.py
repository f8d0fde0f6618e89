"""The indices that a pass asks of a dataset, in its order. They are computed, and never stored."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs.strings import Offsets

# The indices from one position up to another; fewer at the end.
Order: TypeAlias = Callable[[int, int], Offsets]
Change: TypeAlias = Callable[[Offsets], Offsets]

_CHUNK = 1 << 14


def counting(count: int) -> Order:
    return lambda start, stop: np.arange(min(start, count), min(stop, count))


def mapped(order: Order, change: Change) -> Order:
    """`change` gives one index for each."""
    return lambda start, stop: change(order(start, stop))


def chunked(order: Order) -> Order:
    """The same order, for one that costs nearly as much for a few indices as for thousands."""
    chunk = lru_cache(4)(lambda number: order(number * _CHUNK, (number + 1) * _CHUNK))

    def between(start: int, stop: int) -> Offsets:
        first, within = divmod(start, _CHUNK)
        if stop > (first + 1) * _CHUNK:
            return order(start, stop)
        return chunk(first)[within : within + stop - start]

    return between


class Expanded:
    """The order in which each index of another stands for any number of indices.

    Args:
        most: how many `change` makes of one index at most.
    """

    def __init__(self, order: Order, change: Change, most: int = 1) -> None:
        self._order = order
        self._change = change
        self._step = max(1, _CHUNK // most)
        self._starts = [0]  # the position of what each chunk of the other order becomes
        self._last: tuple[int, Offsets | None] = -1, None

    def __call__(self, start: int, stop: int) -> Offsets:
        parts, number = [np.empty(0, np.int64)], bisect_right(self._starts, start) - 1
        while self._starts[number] < stop and (chunk := self._chunk(number)) is not None:
            first = self._starts[number]
            self._starts[number + 1 : number + 2] = [first + len(chunk)]
            if start < first + len(chunk):
                parts.append(chunk[max(0, start - first) : stop - first])
            number += 1
        return np.concatenate(parts)

    def _chunk(self, number: int) -> Offsets | None:
        if (last := self._last)[0] != number:
            check_deadline()
            indices = self._order(number * self._step, (number + 1) * self._step)
            last = self._last = number, self._change(indices) if len(indices) else None
        return last[1]
