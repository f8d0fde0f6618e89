"""The count of passes that gives a shuffle another order in each epoch."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.random import RandomStream, SeedGenerator
from graphdsl.ops_defs.catalog import ops_with
from graphdsl.ops_defs.tensors import Tensor, scalar
from graphdsl.ops_defs.traits import Repeats

# What an epoch sets aside for a stage that it may pass over many times.
_PASSES_PER_EPOCH = 1 << 32


class Epochs:
    """The seeds of a dataset, and how many passes have drawn from them."""

    def __init__(self, seeds: Sequence[Tensor], differ: bool) -> None:
        seed, seed2 = [scalar(each, "a seed") for each in seeds] or (0, 0)
        self.generator = SeedGenerator.seeded(seed, seed2, differ)
        self.is_fixed = not differ and (seed, seed2) != (0, 0)
        self._lock = threading.Lock()

    def next_stream(self) -> RandomStream:
        with self._lock:
            return self.generator.next_stream()

    def as_shared(self) -> list[Epochs]:
        return [] if self.is_fixed else [self]

    def get_state(self) -> list[int]:
        return [self.generator.seed, self.generator.seed2, self.generator.epoch]

    def set_state(self, state: Any) -> None:
        self.generator.seed, self.generator.seed2, self.generator.epoch = state


def go_to_epoch(dataset: Stage, epoch: int) -> None:
    """A stage that is read once in each epoch gets the order that it would have after as many."""
    for source in dataset.draws:
        source.epoch = epoch
    stages = list(dataset.upstream())
    read_again = {each for stage in stages for each in _read_again_by(stage)}
    for each in dataset.shared:
        if isinstance(each, Epochs):
            each.generator.epoch = epoch * (_PASSES_PER_EPOCH if each in read_again else 1)


def _read_again_by(stage: Stage) -> list[object]:
    if stage.site.node.op in ops_with(Repeats):
        return list(stage.shared)
    if stage.routines:  # a function may open the datasets that it captured
        return [each for source in stage.sources[1:] for each in source.shared]
    counts = Counter(each for source in stage.sources for each in source.shared)
    return [each for each, readers in counts.items() if readers > 1]
