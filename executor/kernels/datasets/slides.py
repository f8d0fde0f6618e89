"""Batches that overlap."""

from __future__ import annotations

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, as_stage
from graphdsl.ops_defs.families.datasets.windows import check_window, window_count, window_span
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.ops_defs.tensors import Tensor, scalar


@attrs.define
class Slides(Cursor):
    """An error of the source is passed on, and takes no place in any window."""

    saved = ("source", "held", "gap")

    source: Feed
    span: int
    shift: int
    stride: int
    drops_remainder: bool
    held: Block = EMPTY_BLOCK  # the elements from the start of the next window on
    gap: int = 0  # the elements to pass over before the next window

    def read(self, limit: int) -> Block:
        self._fill(self.span + (min(limit, self.source.block_size) - 1) * self.shift)
        held = self.held
        if not held.count or (held.count < self.span and self.drops_remainder):
            return EMPTY_BLOCK
        span, shift, stride = (min(x, held.count) for x in (self.span, self.shift, self.stride))
        places = np.arange(0, span, stride)
        fitting = self.source.stage.tuning.block_bytes * held.count // max(1, held.nbytes)
        count = max(
            1, min(limit, window_count(held.count, span, shift, True), fitting // len(places))
        )
        rows = held.select((np.arange(count)[:, np.newaxis] * shift + places).ravel())
        try:
            windows = Block([column.batched(len(places)) for column in rows.columns])
        except ShapeError:
            if count > 1:
                return self.read(1)
            self._move_on(self.shift)
            raise
        self._move_on(count * self.shift)
        return windows

    def _fill(self, wanted: int) -> None:
        """Reads until a window is whole, and holds no more than the `wanted` elements."""
        most = self.source.block_size
        while self.gap:
            passed = self.source.read(min(self.gap, most)).count
            self.gap = self.gap - passed if passed else 0
        parts, count = [self.held], self.held.count
        try:
            while count < self.span and (part := self.source.read(min(wanted - count, most))):
                parts.append(part)
                count += part.count
        finally:
            self.held = Block.join(parts)

    def _move_on(self, places: int) -> None:
        self.gap = max(0, places - self.held.count)
        self.held = self.held.between(places - self.gap, self.held.count)


@dataset_kernel("SlidingWindowDataset")
def sliding_window_dataset(
    input_dataset: Tensor, size: Tensor, shift: Tensor, stride: Tensor, *, drop_remainder: bool
) -> Stage:
    source, size = as_stage(input_dataset), scalar(size, "window_size")
    shift, stride = scalar(shift, "window_shift"), scalar(stride, "window_stride")
    check_window(size, shift, stride)
    span = window_span(size, stride)
    return Stage(
        lambda: Slides(Feed(source), span, shift, stride, drop_remainder),
        window_count(source.cardinality, span, shift, drop_remainder),
    )
