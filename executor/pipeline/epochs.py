"""The count of passes that gives a shuffle another order in each epoch."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphdsl.executor.draws import DrawSource
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.random import RandomStream, SeedGenerator
from graphdsl.ops_defs.catalog import ops_with
from graphdsl.ops_defs.tensors import Tensor, scalar
from graphdsl.ops_defs.traits import Caches, Repeats

# What an epoch sets aside for a stage that it may pass over many times.
_PASSES_PER_EPOCH = 1 << 32


class Epochs:
    """The seeds of a dataset, and how many passes have drawn from them.

    Attributes:
        stated: the seeds that are the op's inputs, which are the same in all shares.
        deal: the number by which the next pass deals files to the shares. It is None after a state
            of version 1, which knew no deals.
    """

    def __init__(
        self,
        seeds: Sequence[Tensor],
        differ: bool,
        own: Sequence[int] = (),
        draws: DrawSource | None = None,
    ) -> None:
        """`own` are seeds that take the place of the stated ones.

        A dataset that a function makes within a pass takes any that it lacks from `draws`, so that
        it gets the same again when the pass is replayed.
        """
        seed, seed2 = self.stated = [scalar(each, "a seed") for each in seeds] or [0, 0]
        if draws is not None and draws.is_in_a_pass and not own and not any(self.stated):
            own = draws.reserve(4).bits(2, np.int64).tolist()
        self.is_unseeded = not own and not any(self.stated)
        self.is_fixed = not differ and any(self.stated)
        seed, seed2 = own or self.stated
        self.generator = SeedGenerator.seeded(seed, seed2, differ)
        self.deal: int | None = 0
        self._lock = threading.Lock()

    def next_pass(self) -> tuple[RandomStream, int | None]:
        """Its stream and its deal."""
        with self._lock:
            deal = self.deal
            self.deal = None if deal is None else deal + 1
            return self.generator.next_stream(), deal

    def as_shared(self) -> list[Epochs]:
        return [] if self.is_fixed else [self]

    def get_state(self) -> list[int | None]:
        return [self.generator.seed, self.generator.seed2, self.generator.epoch, self.deal]

    def set_state(self, state: Any) -> None:
        self.generator.seed, self.generator.seed2, self.generator.epoch, *rest = state
        [self.deal] = rest or [None]


def epochs_of(stage: Stage) -> list[Epochs]:
    """Those of a stage and of all that it reads."""
    return [each for each in stage.shared if isinstance(each, Epochs)]


def begin_epoch(dataset: Stage) -> None:
    """Makes the shares agree on the next deal, however far each has read into a repeat."""
    for each in epochs_of(dataset):
        if each.deal is not None:
            each.deal += -each.deal % _PASSES_PER_EPOCH


def go_to_epoch(dataset: Stage, epoch: int) -> None:
    """A stage that is read once in each epoch gets the order that it would have after as many.

    One before a cache is read in the first epoch alone, so a copy fills its cache with that order.
    """
    stages = list(_uncached(dataset))
    drawing = {each for stage in stages for routine in stage.routines for each in routine.draws}
    for source in dataset.draws:
        source.epoch = epoch if source in drawing else 0
    read_again = _all_read_again(dataset)
    uncached = {each for stage in stages for each in _own_epochs(stage)}
    for each in epochs_of(dataset):
        reached = epoch if each in uncached else 0
        each.generator.epoch = reached * (_PASSES_PER_EPOCH if each in read_again else 1)
        each.deal = reached * _PASSES_PER_EPOCH


def next_epoch(dataset: Stage) -> int | None:
    """The epoch after the one under way, as `go_to_epoch` counts. None if no stage tells."""
    read_again = _all_read_again(dataset)
    counts = [(each.generator.epoch, each in read_again) for each in epochs_of(dataset)]
    return max((n // _PASSES_PER_EPOCH + 1 if again else n for n, again in counts), default=None)


def _all_read_again(dataset: Stage) -> set[object]:
    return {each for stage in dataset.upstream() for each in _read_again_by(stage)}


def _uncached(dataset: Stage) -> Iterator[Stage]:
    pending, seen = [dataset], {dataset}
    for stage in pending:
        yield stage
        if stage.site.node.op not in ops_with(Caches):
            pending += set(stage.sources) - seen
            seen.update(stage.sources)


def _own_epochs(stage: Stage) -> set[Epochs]:
    return set(epochs_of(stage)).difference(*(source.shared for source in stage.sources))


def unseeded_epochs(stage: Stage) -> list[Epochs]:
    """Those of the stage itself that took their seeds from the system."""
    return [each for each in _own_epochs(stage) if each.is_unseeded]


def _read_again_by(stage: Stage) -> list[object]:
    if stage.site.node.op in ops_with(Repeats):
        return list(stage.shared)
    if stage.routines:  # a function may open the datasets that it captured
        return [each for source in stage.sources[1:] for each in source.shared]
    counts = Counter(each for source in stage.sources for each in source.shared)
    return [each for each, readers in counts.items() if readers > 1]
