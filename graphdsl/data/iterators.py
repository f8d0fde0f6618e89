"""One pass over a `Dataset`."""

from __future__ import annotations

from typing import Self

from graphdsl.executor.pipeline.iteration import Elements


class DatasetIterator(Elements):
    """Gives nested elements of numpy values.

    After an error it can go on with the next, and after an interrupt with the one that was due.
    Threads may share it, and each element goes to one of them.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
