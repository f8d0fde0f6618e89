"""Datasets that make a dataset of each element, and give the elements of those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.datasets.flat_map_cursor import FlatMap
from graphdsl.executor.kernels.datasets.interleave_cursor import (
    Form,
    Interleave,
    dataset_from,
)
from graphdsl.executor.pipeline.cycles import Cycles, cycles_of
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.inner_datasets import Datasets, flattened
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED
from graphdsl.ops_defs.families.datasets.interleaves import check_cycle
from graphdsl.ops_defs.families.datasets.maps import AUTOTUNE
from graphdsl.ops_defs.tensors import Tensor, scalar


def _numbers(*tensors: Tensor) -> list[int]:
    return [scalar(each, "each length and count") for each in tensors]


class DefaultCycle(Cursor):
    """An interleave that leaves the length of its cycle to the session's `Cycles`."""

    def __init__(
        self,
        open: Callable[[int], Cursor],
        source: Stage,
        calls: int | None,
        cycles: Cycles,
        is_wide: bool,
    ) -> None:
        self._open = open
        self._source = source
        self._calls = calls
        self._cycles = cycles
        self._is_wide = is_wide
        self._length = cycles.length(calls, is_wide)
        self._cursor = open(self._length)

    def read(self, limit: int) -> Block:
        return self._cursor.read(limit)

    def get_state(self) -> State:
        return self._cursor.get_state()

    def set_state(self, state: State) -> None:
        places, unused = len(state["places"]), state["unused_places"]
        # Once the source is over and all places were used, those that ended have left no trace.
        if not state["is_source_over"]:
            self._cycles.learn(self._calls, places + unused)
        elif unused:  # each element of the source took a place, and so did its end
            self._cycles.learn(self._calls, max(self._source.cardinality, places) + 1 + unused)
        if (length := self._cycles.length(self._calls, self._is_wide)) != self._length:
            self._length, self._cursor = length, self._open(length)
        self._cursor.set_state(state)


def _opener(
    source: Stage,
    function: Closure,
    cycle: int,
    turn: int,
    calls: int | None,
    runtime: Runtime,
    is_wide: bool,
) -> Callable[[], Cursor]:
    form = Form.SEQUENTIAL if calls is None else Form.PARALLEL

    def open(length: int) -> Cursor:
        return Interleave(source, function, length, turn, form)

    if cycle == AUTOTUNE:
        return partial(DefaultCycle, open, source, calls, cycles_of(runtime), is_wide)
    return partial(open, cycle)


def _count_all(source: Stage, function: Closure) -> int:
    """Makes each inner dataset, but reads none."""
    feed, total = Feed(source), 0
    with suppress(errors.InvalidArgumentError):
        while (element := feed.next()) is not None:
            if (count := dataset_from(function, *element).cardinality) < 0:
                return count
            total += count
        return total
    return UNCOUNTED


@dataset_kernel("FlatMapDataset")
def flat_map_dataset(
    input_dataset: Tensor, other_arguments: Sequence[Tensor], *, f: Routine
) -> Stage:
    source, function = as_stage(input_dataset), Closure(f, other_arguments)
    return Stage(
        lambda: FlatMap(source, function),
        count_slowly=lambda: _count_all(source, function),
    )


@dataset_kernel("InterleaveDataset")
def interleave_dataset(
    input_dataset: Tensor,
    other_arguments: Sequence[Tensor],
    *lengths: Tensor,
    f: Routine,
    runtime: Runtime,
    _graphdsl_wide_cycle: bool = False,
) -> Stage:
    cycle, turn = _numbers(*lengths)
    check_cycle(cycle, turn, can_choose=True)
    source, function = as_stage(input_dataset), Closure(f, other_arguments)
    return Stage(_opener(source, function, cycle, turn, None, runtime, _graphdsl_wide_cycle))


@dataset_kernel(*(f"ParallelInterleaveDatasetV{version}" for version in (2, 3, 4)))
def parallel_interleave_dataset(
    input_dataset: Tensor,
    other_arguments: Sequence[Tensor],
    *numbers: Tensor,
    f: Routine,
    runtime: Runtime,
    _graphdsl_wide_cycle: bool = False,
) -> Stage:
    source = as_stage(input_dataset)
    cycle, turn, *buffers, calls = _numbers(*numbers)
    outputs, inputs = buffers or (AUTOTUNE, AUTOTUNE)
    check_cycle(cycle, turn, outputs, inputs, calls, can_choose=True)
    count = INFINITE if source.cardinality == INFINITE else UNCOUNTED
    function = Closure(f, other_arguments)
    return Stage(
        _opener(source, function, cycle, turn, calls, runtime, _graphdsl_wide_cycle), count
    )


@dataset_kernel("ParallelInterleaveDataset", "LegacyParallelInterleaveDatasetV2")
def legacy_parallel_interleave_dataset(
    input_dataset: Tensor, other_arguments: Sequence[Tensor], *numbers: Tensor, f: Routine
) -> Stage:
    cycle, turn, *_sloppy, outputs, inputs = _numbers(*numbers)
    check_cycle(cycle, turn, outputs, inputs, can_choose=False)
    source, function = as_stage(input_dataset), Closure(f, other_arguments)
    return Stage(lambda: Interleave(source, function, cycle, turn, Form.LEGACY))


@block_rule("FlatMapDataset")
def _flat_map_on_block(
    run: Kernel, datasets: Batched, captured: Sequence[Batched], *, f: Routine
) -> Datasets:
    return Datasets.checked(run, partial(flattened, f=f), datasets, captured)
