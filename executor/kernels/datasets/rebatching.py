"""Datasets that take batches apart, or cut them to other sizes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, ElementCursor, Stage, as_stage
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.datasets.components import component_name
from graphdsl.ops_defs.families.datasets.rebatching import (
    check_batch_sizes,
    check_replicas,
    first_size,
    row_count,
    unbatched_count,
)
from graphdsl.ops_defs.ir import Attrs, Site
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Tensor, scalar


@attrs.define
class Unbatch(Cursor):
    saved = ("source", "offset")

    source: Feed
    node_attrs: Attrs
    offset: int = 0  # the rows that are used of the batch at the front of the source
    _batch_size: int | None = None  # of late, which tells how many batches to ask for

    def read(self, limit: int) -> Block:
        while batches := self.source.peek(max(1, limit // (self._batch_size or limit))):
            rows, splits = self._rows(batches)
            self._batch_size = max(1, rows.count // (len(splits) - 1))
            start, stop = self.offset, min(rows.count, self.offset + limit)
            finished = int(splits.searchsorted(stop, "right")) - 1
            self.source.advance(finished)
            self.offset = stop - int(splits[finished])
            if start < stop:
                return rows.between(start, stop)
        return EMPTY_BLOCK

    def _rows(self, batches: Block) -> tuple[Block, Offsets]:
        """The rows of all batches, or of the first if any is bad, and where each batch starts."""
        with suppress(ShapeError):
            columns, lengths = zip(
                *(Column.of(each).unbatched() for each in batches.columns), strict=True
            )
            if all(np.array_equal(each, lengths[0]) for each in lengths[1:]):
                return Block(columns), splits_of(lengths[0])
        batch = batches.at(0)
        try:
            count = row_count([Shape(each.shape) for each in batch], self.node_attrs)
        except ShapeError:
            self.source.advance(1)
            raise
        return Block.of_rows(batch), np.array([0, count])


@dataset_kernel("UnbatchDataset")
def unbatch_dataset(input_dataset: Tensor, *, site: Site) -> Stage:
    source = as_stage(input_dataset)
    sizes = (shape.dims[0] for shape in source.shapes if shape.dims)
    size = next(filter(None, sizes), 0)  # if it is unknown, so is the count, and no index is asked
    return Stage(
        lambda: Unbatch(Feed(source), site.node.attrs),
        unbatched_count(source.cardinality, size),
        element_at=lambda index: Block.of_rows(source.get(index // size)).at(index % size),
    )


@attrs.define
class SplitBatches(ElementCursor):
    saved = ("source", "part")

    source: Feed
    parts: int
    part: int = 0  # the next of the batch at the front of the source

    def next(self) -> Element | None:
        if (batch := self.source.peek_one()) is None:
            return None
        try:
            counts = [
                first_size(Shape(each.shape), component_name({}, at)) or 0
                for at, each in enumerate(batch)
            ]
        except ShapeError:
            self.source.advance(1)
            raise
        part, self.part = self.part, (self.part + 1) % self.parts
        if not self.part:
            self.source.advance(1)
        sizes = [-(-count // self.parts) for count in counts]
        return tuple(
            each[part * size : (part + 1) * size] for each, size in zip(batch, sizes, strict=True)
        )


@dataset_kernel("RebatchDataset")
def split_batches(input_dataset: Tensor, num_replicas: Tensor) -> Stage:
    source, parts = as_stage(input_dataset), scalar(num_replicas, "num_replicas")
    check_replicas(parts)
    return Stage(lambda: SplitBatches(Feed(source), parts))


@attrs.define
class Rebatch(ElementCursor):
    saved = ("rows", "turn", "started", "is_done")

    rows: Unbatch
    sizes: Sequence[int]
    drops_remainder: bool
    no_rows: Element
    turn: int = 0  # the index of the next size
    started: Block = EMPTY_BLOCK  # the rows of a batch that a timeout cut short
    is_done: bool = False

    def next(self) -> Element | None:
        if self.is_done:
            return None
        size = self.sizes[self.turn]
        rows = self._take(size)
        self.turn, self.is_done = (self.turn + 1) % len(self.sizes), rows.count < size
        if self.is_done and (self.drops_remainder or not rows.count):
            return None
        return tuple(column.stacked() for column in rows.columns) if size else self.no_rows

    def _take(self, size: int) -> Block:
        """An error drops the rows before it, as it does in TensorFlow."""
        parts, count, self.started = [self.started], self.started.count, EMPTY_BLOCK
        try:
            while count < size and (rows := self.rows.read(size - count)):
                parts.append(rows)
                count += rows.count
        except INTERRUPTIONS:
            self.started = Block.join(parts)
            raise
        return Block.join(parts)


@dataset_kernel("RebatchDatasetV2")
def rebatch_dataset(
    input_dataset: Tensor,
    batch_sizes: Tensor,
    drop_remainder: Tensor,
    *,
    output_types: Sequence[DType[Any]],
    output_shapes: Sequence[Shape],
    site: Site,
) -> Stage:
    source, drops = as_stage(input_dataset), scalar(drop_remainder, "drop_remainder")
    Shape(batch_sizes.shape).with_rank_between(0, 1, "batch_sizes")
    check_batch_sizes(sizes := batch_sizes.ravel().tolist())
    no_rows = tuple(
        tensors.zeros([0, *(size or 0 for size in shape[1:].dims or ())], dtype)
        if not dtype.is_handle
        else np.empty(0, object)
        for dtype, shape in zip(output_types, output_shapes, strict=True)
    )
    return Stage(lambda: Rebatch(Unbatch(Feed(source), site.node.attrs), sizes, drops, no_rows))
