"""Keeps what a kernel makes of its keys and defaults, which are inputs but hardly ever change."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor

Made = TypeVar("Made")


class Prepared(Generic[Made]):
    """Calls `make` with tensors and lists of them, but only if they differ from the last ones."""

    def __init__(self, make: Callable[..., Made]) -> None:
        self._make = make
        # One tuple, so that threads see it change at once.
        self._last: tuple[Sequence[Tensor], list[Hashable], Made] | None = None

    def __call__(self, *inputs: Any) -> Made:
        flat = [each for group in inputs for each in (group if type(group) is list else [group])]
        last = self._last
        if last is not None and all(map(operator.is_, flat, last[0])):
            return last[2]
        contents = list(map(_content, flat))
        made = last[2] if last is not None and contents == last[1] else self._make(*inputs)
        self._last = flat, contents, made
        return made


def _content(tensor: Tensor) -> Hashable:
    return tensor.shape, tuple(tensor.items()) if isinstance(tensor, Strings) else tensor.tobytes()
