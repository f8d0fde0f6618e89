"""Datasets that apply a function to each element."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block, Element
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.map_runner import Applier
from graphdsl.executor.pipeline.stages import Cursor, Stage, as_stage, dataset_kernel
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import BOOL
from graphdsl.ops_defs.families.datasets.handles import UNCOUNTED
from graphdsl.ops_defs.families.datasets.maps import check_parallelism
from graphdsl.ops_defs.tensors import Array, Tensor, describe, dtype_of, scalar


class _RanOutError(errors.OutOfRangeError):
    """A map's own function has no more to give, as opposed to a stage before it."""


class _Mapping(Closure):
    def __call__(self, *arguments: Tensor) -> Element:
        try:
            return super().__call__(*arguments)
        except errors.OutOfRangeError as error:
            raise _RanOutError(error.message) from None


class Map(Cursor):
    saved = ("source",)

    def __init__(self, source: Stage, function: Closure, preserves_cardinality: bool) -> None:
        self.source = Feed(source)
        self._applier = Applier(self.source, function)
        self._preserves_cardinality = preserves_cardinality

    def read(self, limit: int) -> Block:
        try:
            return self._applier.read(limit)[1]
        except _RanOutError as error:
            if self._preserves_cardinality:
                message = f"the function ran out of elements: {error.message}"
                raise errors.InvalidArgumentError(message) from None
            return EMPTY_BLOCK  # this is how a generator's function ends its dataset


@dataset_kernel("MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2")
def map_dataset(
    input_dataset: Tensor,
    other_arguments: Sequence[Tensor],
    num_parallel_calls: Tensor | None = None,
    *,
    f: Routine,
    preserve_cardinality: bool,
) -> Stage:
    source, function = as_stage(input_dataset), _Mapping(f, other_arguments)
    if num_parallel_calls is not None:
        check_parallelism(scalar(num_parallel_calls, "num_parallel_calls"))
    return Stage(
        lambda: Map(source, function, preserve_cardinality),
        source.cardinality if preserve_cardinality else UNCOUNTED,
        element_at=lambda index: function(*source.get(index)),
    )


class Predicate(Closure):
    """A function that must return one bool. Anything else is an error in that element's place."""

    def __call__(self, *arguments: Tensor) -> Element:
        results = super().__call__(*arguments)
        if len(results) != 1 or dtype_of(results[0]) is not BOOL or results[0].size != 1:
            found = ", ".join(map(describe, results))
            raise errors.InvalidArgumentError(f"the predicate must return one bool, found {found}")
        return (np.reshape(results[0], ()),) if results[0].ndim else results

    def on_block(self, block: Block) -> Block:
        [column] = super().on_block(block).columns
        flags = column.stacked()
        if dtype_of(flags) is not BOOL or flags.size != block.count:
            raise errors.InvalidArgumentError("the predicate must return one bool")
        return Block.of_rows([flags.reshape(-1)])


def verdicts(results: Block) -> Array:
    """What a `Predicate` said of each element."""
    flags: Array = results.columns[0].stacked()
    return flags


class Filter(Cursor):
    saved = ("source",)

    def __init__(self, source: Stage, predicate: Predicate) -> None:
        self.source = Feed(source)
        self._applier = Applier(self.source, predicate)

    def read(self, limit: int) -> Block:
        while True:
            block, results = self._applier.read(limit)
            if not block.count:
                return block
            if len(kept := np.flatnonzero(verdicts(results))):
                return block if len(kept) == block.count else block.select(kept)


@dataset_kernel("FilterDataset")
def filter_dataset(
    input_dataset: Tensor, other_arguments: Sequence[Tensor], *, predicate: Routine
) -> Stage:
    source, function = as_stage(input_dataset), Predicate(predicate, other_arguments)
    return Stage(lambda: Filter(source, function))
