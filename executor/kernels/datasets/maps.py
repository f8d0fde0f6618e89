"""Datasets that apply a function to each element."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.columns import Column, as_dense
from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import index_through
from graphdsl.executor.pipeline.inner_datasets import (
    Contents,
    Datasets,
    contents_of,
    runs_at_once,
)
from graphdsl.executor.pipeline.map_runner import MapRunner
from graphdsl.executor.pipeline.projection import narrowed_for
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.plan.block_runs import survivors
from graphdsl.executor.plan.functions import Closure, Outcome, Routine, Way
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import BOOL
from graphdsl.ops_defs.families.datasets.handles import UNCOUNTED
from graphdsl.ops_defs.families.datasets.maps import check_parallelism
from graphdsl.ops_defs.tensors import Array, Tensor, describe, dtype_of, scalar


class Applying(Cursor):
    """A cursor whose position is that of its function's runner."""

    def __init__(self, source: Stage, function: Closure) -> None:
        self.runner = MapRunner(Feed(source), function)

    def get_state(self) -> State:
        return self.runner.get_state()

    def set_state(self, state: State) -> None:
        self.runner.set_state(state)


class _RanOutError(errors.OutOfRangeError):
    """A map's own function has no more to give, as opposed to a stage before it."""


class _Mapping(Closure):
    def __call__(self, *arguments: Tensor) -> Element:
        try:
            return super().__call__(*arguments)
        except errors.OutOfRangeError as error:
            raise _RanOutError(error.message) from None

    def on_block(self, block: Block, way: Way = Way.BY_RULES) -> Outcome:
        outcome = super().on_block(block, way)
        for at, error in outcome.failures.items():
            if isinstance(error, errors.OutOfRangeError):
                outcome.failures[at] = _RanOutError(error.message)
        return outcome


class Map(Applying):
    def __init__(self, source: Stage, function: Closure, preserves_cardinality: bool) -> None:
        super().__init__(source, function)
        self._preserves_cardinality = preserves_cardinality

    def read(self, limit: int) -> Block:
        try:
            return self.runner.read(limit)[1]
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
    source, function = narrowed_for(f, as_stage(input_dataset)), _Mapping(f, other_arguments)
    if num_parallel_calls is not None:
        check_parallelism(scalar(num_parallel_calls, "num_parallel_calls"))
    return Stage(
        lambda: Map(source, function, preserve_cardinality),
        source.cardinality if preserve_cardinality else UNCOUNTED,
        element_at=lambda index: function(*source.get(index)),
        make_index=index_through(source, lambda picked: Map(picked, function, True)),
    )


class Predicate(Closure):
    """A function that must return one bool. Anything else is an error in that element's place."""

    def __call__(self, *arguments: Tensor) -> Element:
        return _verdict(super().__call__(*arguments))

    def on_block(self, block: Block, way: Way = Way.BY_RULES) -> Outcome:
        results, failures = super().on_block(block, way)
        if (flags := _flags_in(results)) is not None:
            return Outcome(Block.of_rows([flags]), failures)
        sound = []
        for at, result in zip(survivors(block.count, failures).tolist(), results, strict=False):
            try:
                sound.append(_verdict(result))
            except errors.InvalidArgumentError as error:
                failures[at] = error.with_traceback(None)
        return Outcome(Block.of(sound), failures)


def _flags_in(results: Block) -> Array | None:
    """A vector of the results, if each is one bool."""
    flags = as_dense(Column.of(results.columns[0])) if len(results.columns) == 1 else None
    if flags is None or flags.dtype is not BOOL or flags.tensor.size != results.count:
        return None
    return np.reshape(flags.tensor, -1)


def _verdict(results: Element) -> Element:
    if len(results) != 1 or dtype_of(results[0]) is not BOOL or results[0].size != 1:
        found = ", ".join(map(describe, results))
        raise errors.InvalidArgumentError(f"the predicate must return one bool, found {found}")
    return (np.reshape(results[0], ()),) if results[0].ndim else results


def verdicts(results: Block) -> Array:
    """What a `Predicate` said of each element."""
    flags: Array = results.columns[0].stacked()
    return flags


class Filter(Applying):
    def read(self, limit: int) -> Block:
        while True:
            block, results = self.runner.read(limit)
            if not block.count:
                return block
            if len(kept := np.flatnonzero(verdicts(results))):
                return block if len(kept) == block.count else block.select(kept)


@dataset_kernel("FilterDataset", "ParallelFilterDataset")
def filter_dataset(
    input_dataset: Tensor,
    other_arguments: Sequence[Tensor],
    num_parallel_calls: Tensor | None = None,
    *,
    predicate: Routine,
) -> Stage:
    if num_parallel_calls is not None:
        check_parallelism(scalar(num_parallel_calls, "num_parallel_calls"))
    source, function = as_stage(input_dataset), Predicate(predicate, other_arguments)
    return Stage(lambda: Filter(source, function))


@block_rule("MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2")
def _map_on_block(
    run: Kernel, datasets: Batched, captured: Sequence[Batched], *hints: Batched, f: Routine
) -> Datasets | None:
    def expand(
        count: int, datasets: Batched, captured: Sequence[Batched], *_: Batched
    ) -> Contents | None:
        contents = contents_of(datasets, count) if runs_at_once(f, captured) else None
        if contents is None or (results := contents.results_of(f, captured)) is None:
            return None
        return Contents(results, contents.splits)

    return (
        Datasets.checked(run, expand, datasets, captured, *hints) if is_uniform([*hints]) else None
    )


@block_rule("FilterDataset")
def _filter_on_block(
    run: Kernel, datasets: Batched, captured: Sequence[Batched], *, predicate: Routine
) -> Datasets:
    def expand(count: int, datasets: Batched, captured: Sequence[Batched]) -> Contents | None:
        contents = contents_of(datasets, count)
        if contents is None or (results := contents.results_of(predicate, captured)) is None:
            return None
        if (flags := _flags_in(results)) is None:
            return None
        kept = np.flatnonzero(flags)
        return Contents(contents.block.select(kept), kept.searchsorted(contents.splits))

    return Datasets.checked(run, expand, datasets, captured)
