from collections.abc import Callable
from typing import Any, Self, TypeAlias

from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.progress import Progress

_Outcome: TypeAlias = tuple[Progress, Feed | None, BaseException | None]

class Handout:
    """Pops elements off `_progress.ready`, and commits `_read_on` whenever that is empty."""

    _progress: Progress
    _is_closed: bool

    def __iter__(self) -> Self: ...
    def __next__(self) -> Any: ...
    def _read_on(self, feed: Feed | None) -> _Outcome:
        """A subclass gives this step."""

    def _change(self, step: Callable[[Feed | None], _Outcome], waits: bool = True) -> None:
        """Runs one step at a time, keeps the progress and feed that it gives, and raises its error.

        A step gets no feed if the last one raised, or ran in another process. Without `waits`,
        nothing happens while another step is running.
        """

    def _close(self) -> None: ...
