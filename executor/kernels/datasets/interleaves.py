"""Datasets that make a dataset of each element, and give the elements of those."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.datasets.flat_map_cursor import FlatMap
from graphdsl.executor.kernels.datasets.interleave_cursor import (
    Form,
    Interleave,
    dataset_from,
)
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.inner_datasets import Datasets, flattened
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Stage, as_stage
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED
from graphdsl.ops_defs.families.datasets.interleaves import check_cycle
from graphdsl.ops_defs.families.datasets.maps import AUTOTUNE
from graphdsl.ops_defs.tensors import Tensor, scalar

_CORES_PER_DATASET = 3  # what TensorFlow reckons with when it chooses a cycle length


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _numbers(*tensors: Tensor) -> list[int]:
    return [scalar(each, "each length and count") for each in tensors]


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
    input_dataset: Tensor, other_arguments: Sequence[Tensor], *lengths: Tensor, f: Routine
) -> Stage:
    cycle, turn = _numbers(*lengths)
    check_cycle(cycle, turn, can_choose=True)
    cycle = _cores() if cycle == AUTOTUNE else cycle
    source, function = as_stage(input_dataset), Closure(f, other_arguments)
    return Stage(lambda: Interleave(source, function, cycle, turn, Form.SEQUENTIAL))


@dataset_kernel(*(f"ParallelInterleaveDatasetV{version}" for version in (2, 3, 4)))
def parallel_interleave_dataset(
    input_dataset: Tensor, other_arguments: Sequence[Tensor], *numbers: Tensor, f: Routine
) -> Stage:
    source = as_stage(input_dataset)
    cycle, turn, *buffers, calls = _numbers(*numbers)
    outputs, inputs = buffers or (AUTOTUNE, AUTOTUNE)
    check_cycle(cycle, turn, outputs, inputs, calls, can_choose=True)
    if cycle == AUTOTUNE:
        cycle = -(-_cores() // _CORES_PER_DATASET) if calls == AUTOTUNE else min(calls, _cores())
    count = INFINITE if source.cardinality == INFINITE else UNCOUNTED
    function = Closure(f, other_arguments)
    return Stage(lambda: Interleave(source, function, cycle, turn, Form.PARALLEL), count)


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
