"""One pass over a `Dataset`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from graphdsl.executor.pipeline.iteration import Elements


class DatasetIterator:
    """Gives nested elements of numpy values. After an error it can go on with the next."""

    def __init__(self, elements: Elements, pack: Callable[[Sequence[Any]], Any]) -> None:
        self._elements = elements
        self._pack = pack

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._pack(next(self._elements))

    def get_state(self) -> dict[str, Any]:
        """The position and the epoch, as data that `json` can store. It restores in any process."""
        return self._elements.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Goes on from where an iterator of an equal pipeline gave this state."""
        self._elements.set_state(state)

    def close(self) -> None:
        """Frees its files and threads now, rather than when it is dropped."""
        self._elements.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
