"""Datasets whose order or values come from seeds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import ClassVar

import attrs
import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.draws import DrawSource
from graphdsl.executor.kernels.datasets.counts import Repeat
from graphdsl.executor.kernels.datasets.dealing import dealt
from graphdsl.executor.kernels.datasets.shuffle_buffers import ShuffleByElement, ShuffleByRounds
from graphdsl.executor.pipeline.epochs import Epochs
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.random import Positions, RandomStream
from graphdsl.executor.registry import kernel
from graphdsl.executor.resources import Resource
from graphdsl.ops_defs.families.datasets.counts import count_repeated
from graphdsl.ops_defs.families.datasets.handles import INFINITE
from graphdsl.ops_defs.families.datasets.shuffles import check_buffer_size, check_passes
from graphdsl.ops_defs.tensors import Tensor, scalar


class NoSeedGenerator(Resource):
    noun: ClassVar[str] = "a seed generator"


@kernel("DummySeedGenerator")
def dummy_seed_generator() -> NoSeedGenerator:
    return NoSeedGenerator()


def _shuffled(source: Stage, buffer_size: Tensor, epochs: Epochs, passes: int | None) -> Stage:
    """With `passes`, the stage repeats too."""
    size = scalar(buffer_size, "buffer_size")
    check_buffer_size(size)
    count = count_repeated(source.cardinality, passes or 1)

    def open_pass() -> Cursor:
        stream, deal = epochs.next_pass()
        feed = Feed(dealt(source, epochs.stated, deal))
        return (ShuffleByRounds if feed.is_replayable else ShuffleByElement)(feed, size, stream)

    @cache
    def order() -> Positions:
        """Random access mixes all the elements, whatever the buffer's size."""
        return RandomStream(epochs.generator.seed, epochs.generator.seed2).permutation(count)

    stage = Stage(
        open_pass,
        INFINITE if passes == INFINITE else count,
        element_at=lambda index: source.get(int(order()[index])),
        shared=epochs.as_shared(),
    )
    if passes is None:
        stage.over = lambda other: _shuffled(other, buffer_size, epochs, None)
    else:
        stage.open_around(lambda one_pass: Repeat.over(one_pass, passes))
    return stage


@dataset_kernel("ShuffleDataset", "ShuffleDatasetV2", "ShuffleDatasetV3")
def shuffle_dataset(
    input_dataset: Tensor,
    buffer_size: Tensor,
    *seeds: Tensor,
    reshuffle_each_iteration: bool = True,
    _graphdsl_seeds: Sequence[int] = (),
    draws: DrawSource | None = None,
) -> Stage:
    numbers = seeds[:2] if len(seeds) > 1 else ()  # the second form has only a generator
    epochs = Epochs(numbers, reshuffle_each_iteration, _graphdsl_seeds, draws)
    return _shuffled(as_stage(input_dataset), buffer_size, epochs, None)


@dataset_kernel("ShuffleAndRepeatDataset", "ShuffleAndRepeatDatasetV2")
def shuffle_and_repeat_dataset(
    input_dataset: Tensor,
    buffer_size: Tensor,
    seed: Tensor,
    seed2: Tensor,
    count: Tensor,
    seed_generator: Tensor = None,
    *,
    reshuffle_each_iteration: bool,
    _graphdsl_seeds: Sequence[int] = (),
    draws: DrawSource | None = None,
) -> Stage:
    check_passes(passes := scalar(count, "count"))
    epochs = Epochs((seed, seed2), reshuffle_each_iteration, _graphdsl_seeds, draws)
    return _shuffled(as_stage(input_dataset), buffer_size, epochs, passes)


@attrs.define
class Random(Cursor):
    stream: RandomStream

    def read(self, limit: int) -> Block:
        return Block.of_rows([self.stream.samples(limit).astype(np.int64)])

    def get_state(self) -> State:
        return attrs.asdict(self.stream)

    def set_state(self, state: State) -> None:
        self.stream = RandomStream(**state)


@dataset_kernel("RandomDataset", "RandomDatasetV2")
def random_dataset(
    seed: Tensor,
    seed2: Tensor,
    seed_generator: Tensor = None,
    *,
    rerandomize_each_iteration: bool = False,
    _graphdsl_seeds: Sequence[int] = (),
    draws: DrawSource | None = None,
) -> Stage:
    epochs = Epochs((seed, seed2), rerandomize_each_iteration, _graphdsl_seeds, draws)
    return Stage(lambda: Random(epochs.next_pass()[0]), INFINITE, shared=epochs.as_shared())
