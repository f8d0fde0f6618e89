"""One pass over a `Dataset`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any, Self

from graphdsl.executor.pipeline.epochs import go_to_epoch, next_epoch
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.iteration import Elements, is_state_of
from graphdsl.executor.pipeline.progress import Outcome
from graphdsl.executor.provenance.recipes import Recipe
from graphdsl.ops_defs.nest import Packer


class DatasetIterator(Elements):
    """Gives nested elements of numpy values.

    After an error it can go on with the next, and after an interrupt with the one that was due.
    Threads may share it, and each element goes to one of them.
    """

    def __init__(
        self, recipe: Recipe, pack: Packer | None, first_recipes: Callable[[], Iterator[Recipe]]
    ) -> None:
        """`first_recipes` gives what a share may have been at version 1 of the state."""
        self._own, self._first_recipes = recipe, first_recipes
        self._next_epoch: int | None = None
        super().__init__(recipe, pack)

    def _recipe_of(self, state: Mapping[str, Any]) -> Recipe | None:
        if state["version"] > 1 and is_state_of(self._own, state):
            return self._own
        recipes = chain(self._first_recipes(), [self._own])
        return next((each for each in recipes if is_state_of(each, state)), None)

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self._next_epoch = None
        self._hand_on_epoch()

    def _read_on(self, feed: Feed | None) -> Outcome:
        outcome = super()._read_on(feed)
        if outcome[2] is not None:  # a shuffle that is opened late tells the epoch only then
            self._hand_on_epoch()
        return outcome

    def _hand_on_epoch(self) -> None:
        """After a pass on the split of version 1, the dataset goes on with the next epoch."""
        if self._recipe is self._own:
            return
        if (epoch := next_epoch(self._stage)) is not None and epoch != self._next_epoch:
            go_to_epoch(self._own.stage, epoch)
            self._next_epoch = epoch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
