"""Shuffles that permute indices, and so need no buffer."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.permutations import permuted
from graphdsl.executor.pipeline.epochs import Epochs
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import index_of, picked
from graphdsl.executor.pipeline.orders import Order, chunked, counting, mapped
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage, State, as_stage
from graphdsl.executor.random import RandomStream
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.global_shuffles import (
    check_finite,
    check_rounds,
    shuffled_shape,
)
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor

_ROUNDS = 8
_WORD = 1 << 32


class _Keys(Epochs):
    def next_key(self) -> list[int]:
        """A pass takes four samples, of which TensorFlow uses three."""
        with self._lock:
            seeds = self.generator
            epoch, seeds.epoch = seeds.epoch, seeds.epoch + 1
        if not seeds.reshuffle:
            return [seeds.seed % _WORD, seeds.seed2 % _WORD, seeds.seed % _WORD]
        key: list[int] = RandomStream(seeds.seed, seeds.seed2, 4 * epoch).samples(3).tolist()
        return key


class Permuted(Cursor):
    saved = ("key", "source")

    def __init__(self, source_for: Callable[[Sequence[int]], Stage], key: Sequence[int]) -> None:
        self.key = key
        self.source = Feed(source_for(key))
        self._source_for = source_for

    def read(self, limit: int) -> Block:
        return self.source.read(limit)

    def set_state(self, state: State) -> None:
        self.source = Feed(self._source_for(state["key"]), is_empty=True)
        super().set_state(state)


def _permuting(source: Stage, keys: _Keys) -> Stage:
    def make_index() -> Index:
        count = check_finite(index_of(source).length)
        # TensorFlow takes a bit too few for 4 ** n + 1 elements, and gives one of them twice.
        last, bits = count - 1, (count - 1).bit_length()

        def open(order: Order) -> Cursor:
            def source_for(key: Sequence[int]) -> Stage:
                def permute(indices: Offsets) -> Offsets:
                    return permuted(indices, tuple(key), max(0, last), bits, _ROUNDS).view(np.int64)

                return picked(source, chunked(mapped(order, permute)))

            return Permuted(source_for, keys.next_key())

        return Index(count, open)

    def open_pass() -> Cursor:
        index = make_index()
        return index.open(counting(index.length))

    stage = Stage(open_pass, source.cardinality, shared=keys.as_shared(), make_index=make_index)
    stage.over, stage.is_permuted = lambda other: _permuting(other, keys), True
    return stage


@dataset_kernel("GlobalShuffleDataset")
def global_shuffle_dataset(
    input_dataset: Tensor,
    seed: Tensor,
    seed2: Tensor,
    seed_generator: Tensor,
    *,
    reshuffle_each_iteration: bool,
    _graphdsl_seeds: Sequence[int] = (),
) -> Stage:
    source = as_stage(input_dataset)
    check_finite(source.cardinality)
    return _permuting(source, _Keys((seed, seed2), reshuffle_each_iteration, _graphdsl_seeds))


@kernel("RandomIndexShuffle")
def random_index_shuffle(index: Array, seed: Array, max_index: Array, *, rounds: int) -> Tensor:
    check_rounds(rounds)
    dims = shuffled_shape(*(Shape(each.shape) for each in (index, seed, max_index))).known_dims
    assert dims is not None
    indices, lasts = (np.broadcast_to(each, dims).ravel() for each in (index, max_index))
    if (is_bad := (indices < 0) | (indices > lasts)).any():
        at = int(is_bad.argmax())
        raise InvalidArgumentError(
            f"index must be from 0 to max_index, which is {lasts[at]}, but is {indices[at]}"
        )
    keys = seed.astype(np.uint32)

    def shuffled(indices: Array, key: Array, last: int) -> Array:
        bits = math.ceil(math.log2(float(max(1, last))))
        return permuted(indices, tuple(key.tolist()), last, bits, rounds).astype(index.dtype)

    if seed.ndim == 1 and not max_index.ndim:
        return shuffled(indices, keys, max(0, int(max_index))).reshape(dims)
    keys, output = np.broadcast_to(keys, (len(indices), 3)), np.empty_like(indices)
    for at, last in enumerate(lasts.tolist()):
        output[at : at + 1] = shuffled(indices[at : at + 1], keys[at], last)
    return output
