"""Where new nodes go: the top level of a graph, or a function that is being traced."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.ir import Node

if TYPE_CHECKING:
    from graphdsl.building.operands import Operand, Operation

_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-]*(/[A-Za-z0-9_.\-]+)*")


def check_name(name: object) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InvalidArgumentError(
            f"a name is made of letters, digits, '_', '.' and '-', and starts with a letter or a "
            f"digit, but this is {name!r:.80}"
        )


class Names:
    """Makes names unique with `_1`, `_2`. The latest can be taken back."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._next_suffix: dict[str, int] = {}
        self._history: list[tuple[str, str, int]] = []

    def unique(self, wanted: str) -> str:
        suffix = first = self._next_suffix.get(wanted, 0)
        while (name := f"{wanted}_{suffix}" if suffix else wanted) in self._taken:
            suffix += 1
        self._taken.add(name)
        self._next_suffix[wanted] = suffix + 1
        self._history.append((name, wanted, first))
        return name

    def __len__(self) -> int:
        return len(self._history)

    def truncate(self, count: int) -> None:
        while len(self._history) > count:
            name, wanted, suffix = self._history.pop()
            self._taken.discard(name)
            self._next_suffix[wanted] = suffix


class Frame:
    """The nodes of the top level, or of one function with what it takes from outside.

    Attributes:
        captures: for each outer operand that the function uses, the argument that stands for it.
        outer_controls: outer ops that its nodes wait for, so that its caller must.
        effects: its ops with effects, which run in the order they were built.
    """

    def __init__(self, name: str, parent: Frame | None, nodes: list[Node], names: Names) -> None:
        self.name = name
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.nodes = nodes
        self.names = names
        self.arguments: list[Operand[Any]] = []
        self.captures: dict[int, tuple[Operand[Any], Operand[Any]]] = {}
        self.outer_controls: list[Operation] = []
        self.effects: list[Operation] = []

    def is_inside(self, other: Frame) -> bool:
        return self is other or (self.parent is not None and self.parent.is_inside(other))
