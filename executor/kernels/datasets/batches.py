"""Datasets that join elements into batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element, NewBatch
from graphdsl.executor.blocks.columns import Column, Jagged, Loose, as_dense
from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.kernels.datasets.maps import Map
from graphdsl.executor.kernels.datasets.picked_batches import FixedBatches, index_of_batches
from graphdsl.executor.kernels.datasets.sources import Indexed
from graphdsl.executor.kernels.datasets.windows import Window
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.inner_datasets import Contents, Datasets, contents_of
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, as_stage
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.access import check_index
from graphdsl.ops_defs.families.datasets.batches import batch_count, check_batch_size
from graphdsl.ops_defs.families.datasets.components import component_name
from graphdsl.ops_defs.families.datasets.handles import UNCOUNTED
from graphdsl.ops_defs.families.datasets.maps import check_parallelism
from graphdsl.ops_defs.ir import Attrs, Site
from graphdsl.ops_defs.rows import counted_from, splits_of
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.ops_defs.tensors import Tensor, scalar


@attrs.define
class Batch(Cursor):
    """`join` makes one element of each `size` elements of a block that holds whole groups."""

    saved = ("source",)
    stacks: ClassVar[bool] = True  # whether `join` does no more than that

    source: Feed
    size: int
    drops_remainder: bool
    join: Callable[[Block, int], Block]

    def read(self, limit: int) -> Block:
        block = self.source.peek_groups(self.size, limit, are_stacked=self.stacks)
        if block.count > self.size:
            with suppress(errors.OpError):  # then the groups go one by one, up to the bad one
                batches = self.join(block, self.size)
                self.source.advance(block.count)
                return batches
        block = block.between(0, self.size)
        is_joined = block.count > self.source.held_in_one_piece
        self.source.advance(block.count)
        if not block.count or (block.count < self.size and self.drops_remainder):
            return EMPTY_BLOCK
        new = [is_joined or (block.count > 1 and isinstance(x, Loose)) for x in block.columns]
        return NewBatch(self.join(block, block.count).columns, new)


def stacked(
    block: Block, size: int, node_attrs: Attrs | None = None, source: Stage | None = None
) -> Block:
    batches = []
    for index, column in enumerate(block.columns):
        try:
            batches.append(column.batched(size))
        except ShapeError as error:
            name = component_name(node_attrs or {}, index)
            raise ShapeError(f"cannot batch {name}: {error.message}; {_fix(source)}") from None
    return Block(batches)


def _fix(source: Stage | None) -> str:
    if source and any(each.site.node.op == "WindowDataset" for each in source.upstream()):
        return "the last windows are short unless window has drop_remainder=True"
    return "use padded_batch, or give all elements one shape first, as a resize does for images"


@dataset_kernel("BatchDataset", "BatchDatasetV2")
def batch_dataset(
    input_dataset: Tensor,
    batch_size: Tensor,
    drop_remainder: Tensor = np.False_,
    *,
    site: Site,
) -> Stage:
    source, size = as_stage(input_dataset), scalar(batch_size, "batch_size")
    drops = scalar(drop_remainder, "drop_remainder")
    check_batch_size(size)
    count = batch_count(source.cardinality, size, drops)
    join = partial(stacked, node_attrs=site.node.attrs, source=source)

    def element_at(index: int) -> Element:
        check_index(index, max(0, count))
        indices = range(index * size, min((index + 1) * size, source.cardinality))
        return join(Block.of(list(map(source.get, indices))), len(indices)).at(0)

    def open() -> Cursor:
        if isinstance(source, Window) and count == 1 and source.cardinality <= size:
            # Windows are many and mostly become one batch each, which needs no feed.
            return Indexed(1, lambda *_: join(source.block, source.cardinality))
        return Batch(Feed(source), size, drops, join)

    make_index = index_of_batches(source, size, drops, join)
    return Stage(open, count, element_at=element_at, make_index=make_index, checks_index=False)


@dataset_kernel("ParallelBatchDataset")
def parallel_batch_dataset(
    input_dataset: Tensor,
    batch_size: Tensor,
    num_parallel_calls: Tensor,
    drop_remainder: Tensor,
    *,
    site: Site,
) -> Stage:
    check_parallelism(scalar(num_parallel_calls, "num_parallel_calls"))
    return batch_dataset(input_dataset, batch_size, drop_remainder, site=site)


@attrs.define
class MapAndBatch(FixedBatches):
    """Unlike in a batch of a map, each batch takes `size` elements even if some of them fail."""

    saved = ("mapped", "started", "spoilt")

    mapped: Cursor
    size: int
    drops_remainder: bool
    block_size: int

    def read(self, limit: int) -> Block:
        wanted = self.size * max(1, min(limit, self.block_size // self.size))
        self.gather(self.mapped.read, self.size, wanted)
        block = self.started
        if (whole := block.count - block.count % self.size) > self.size:
            with suppress(errors.OpError):  # then the batches go one by one, up to the bad one
                batches = stacked(block.between(0, min(whole, limit * self.size)), self.size)
                self.started = block.between(batches.count * self.size, block.count)
                return batches
        block, self.started = block.between(0, self.size), block.between(self.size, block.count)
        if not block.count or (block.count < self.size and self.drops_remainder):
            return EMPTY_BLOCK
        return stacked(block, block.count)


@dataset_kernel("MapAndBatchDataset")
def map_and_batch_dataset(
    input_dataset: Tensor,
    other_arguments: Sequence[Tensor],
    batch_size: Tensor,
    num_parallel_calls: Tensor,
    drop_remainder: Tensor,
    *,
    f: Routine,
    preserve_cardinality: bool,
) -> Stage:
    source, size = as_stage(input_dataset), scalar(batch_size, "batch_size")
    function, drops = Closure(f, other_arguments), scalar(drop_remainder, "drop_remainder")
    check_batch_size(size)
    check_parallelism(scalar(num_parallel_calls, "num_parallel_calls"))
    return Stage(
        lambda: MapAndBatch(
            Map(source, function, preserve_cardinality), size, drops, source.tuning.block_size
        ),
        batch_count(source.cardinality, size, drops) if preserve_cardinality else UNCOUNTED,
    )


@block_rule("BatchDataset", "BatchDatasetV2")
def _batch_on_block(run: Kernel, input_dataset: Batched, *settings: Batched) -> Datasets | None:
    return (
        Datasets.checked(run, _batches, input_dataset, *settings)
        if is_uniform([*settings])
        else None
    )


def _batches(
    count: int, datasets: Batched, batch_size: Tensor, drops: Tensor = np.False_
) -> Contents | None:
    if (contents := contents_of(datasets, count)) is None:
        return None
    size, lengths = int(batch_size), contents.lengths
    if drops or not (lengths % size).any():
        whole = contents.spans(contents.splits[:-1], lengths - lengths % size)
        with suppress(ShapeError):
            return Contents(stacked(whole.block, size), whole.splits // size)
        return None
    columns = [x for x in map(as_dense, map(Column.of, contents.block.columns)) if x is not None]
    if len(columns) < len(contents.block.columns):
        return None
    splits = splits_of(batches := -(-lengths // size))
    bounds = contents.splits[:-1].repeat(batches) + counted_from(0, splits) * size
    bounds = np.append(bounds, contents.block.count)
    return Contents(Block([Jagged(each.tensor, bounds) for each in columns]), splits)
