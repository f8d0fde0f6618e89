"""What tells the kinds of queue apart: which of their elements comes out next."""

from __future__ import annotations

import heapq
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, MutableSequence, Sequence
from itertools import repeat
from typing import Any, ClassVar, TypeAlias

from graphdsl.executor.random import RandomStream
from graphdsl.ops_defs.tensors import Tensor

Element: TypeAlias = Sequence[Tensor]

_SAMPLES_AT_ONCE = 256


class Order(ABC):
    """The elements of a queue. The queue's lock guards it."""

    held: MutableSequence[Any]
    reserve = 0  # how many stay back until the queue is closed
    fills_by_parts: ClassVar[bool] = True  # whether a batch may take some while it waits for more

    @property
    def add(self) -> Callable[[Sequence[Element]], None]:
        return self.held.extend

    @abstractmethod
    def take(self, count: int) -> list[Element]: ...

    def put_back(self, elements: Sequence[Element]) -> None:
        """Takes back what `take` gave, for a dequeue that failed."""
        self.add(elements[::-1])


class FirstInFirstOut(Order):
    held: deque[Element]

    def __init__(self) -> None:
        self.held = deque()

    def take(self, count: int) -> list[Element]:
        return list(map(deque.popleft, repeat(self.held, count)))

    def put_back(self, elements: Sequence[Element]) -> None:
        self.held.extendleft(reversed(elements))


class _Priority(int):
    """Compares by priority alone, so that `heapq` settles ties as TensorFlow's heap does."""

    element: Element


class LowestFirst(Order):
    held: list[_Priority]
    fills_by_parts = False  # or a batch would not be sorted

    def __init__(self) -> None:
        self.held = []

    @property
    def add(self) -> Callable[[Sequence[Element]], None]:
        return self._push

    def _push(self, elements: Sequence[Element]) -> None:
        for element in elements:
            entry = _Priority(element[0])
            entry.element = element
            heapq.heappush(self.held, entry)

    def take(self, count: int) -> list[Element]:
        return [heapq.heappop(self.held).element for _ in range(count)]


class Shuffled(Order):
    held: list[Element]

    def __init__(self, reserve: int, stream: RandomStream) -> None:
        self.held = []
        self.reserve = reserve
        self._stream = stream
        self._samples: list[int] = []  # the next one is the last

    def take(self, count: int) -> list[Element]:
        held, taken = self.held, []
        for _ in range(count):
            if not self._samples:
                self._samples = self._stream.samples(_SAMPLES_AT_ONCE)[::-1].tolist()
            index = self._samples.pop() % len(held)
            held[index], held[-1] = held[-1], held[index]
            taken.append(held.pop())
        return taken
