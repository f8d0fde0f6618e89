"""Datasets whose elements are small datasets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.kernels.arrays.views import first_of
from graphdsl.executor.kernels.datasets.sources import Indexed
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.inner_datasets import Contents, Datasets, contents_of
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, as_stage
from graphdsl.executor.pipeline.state import Saveable
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import DType, from_number
from graphdsl.ops_defs.families.datasets.windows import check_window, window_count, window_span
from graphdsl.ops_defs.ir import Node, Site
from graphdsl.ops_defs.rows import counted_from, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Tensor, scalar

_SITE = Site(Node("window", "WindowOp"))
_ERRORS_BY_CODE = {str(kind.code): kind for kind in errors.OpError.__subclasses__()}


class Window(Stage, Saveable):
    """A dataset of elements that are in memory."""

    def __init__(
        self, block: Block, dtypes: Sequence[DType[Any]], shapes: Sequence[Shape], tuning: Tuning
    ) -> None:
        count = block.count
        super().__init__(lambda: Indexed(count, block.between), count)
        self.block: Block = block
        self.site, self.tuning, self.dtypes, self.shapes = _SITE, tuning, dtypes, shapes

    def to_state(self) -> Any:
        dtypes = [dtype.number for dtype in self.dtypes]
        return [self.block, dtypes, [shape.dims for shape in self.shapes]]

    @classmethod
    def from_state(cls, state: Any) -> Self:
        block, dtypes, shapes = state
        return cls(block, list(map(from_number, dtypes)), list(map(Shape, shapes)), Tuning())


def windows_of(held: Block, source: Stage, starts: Offsets, lengths: Offsets, stride: int) -> Block:
    """For each component, a column of the windows over these runs of elements."""

    def windows(column: Column, dtype: DType[Any], shape: Shape) -> Datasets:
        whole = Contents(Block([column]), np.array([0, len(column)]))

        def make(start: Tensor, length: Tensor) -> Window:
            stop = int(start + length * stride)
            rows = slice(int(start), stop) if stride == 1 else np.arange(start, stop, stride)
            return Window(whole.block.select(rows), (dtype,), (shape,), source.tuning)

        def expand(_: int, starts: Dense, lengths: Dense) -> Contents:
            return whole.spans(starts.tensor, lengths.tensor, stride)

        return Datasets(make, expand, [Dense(starts), Dense(lengths)])

    return Block(list(map(windows, held.columns, source.dtypes, source.shapes)))


@attrs.define
class Windows(Cursor):
    """An error takes the place of an element, and then of each window that would hold it."""

    saved = ("source", "held", "faults", "gap")

    source: Feed
    span: int
    shift: int
    stride: int
    drops_remainder: bool
    held: Block = EMPTY_BLOCK  # the elements from the start of the next window on
    faults: Sequence[Any] = ()  # among those, the place, code, message and node of each error
    gap: int = 0  # the elements to pass over before the next window

    def read(self, limit: int) -> Block:
        self._pass_gap()
        self._fill(self.span + (min(limit, self.source.block_size) - 1) * self.shift)
        places = self.held.count + len(self.faults)
        is_at_end = places < self.span
        count = window_count(places, self.span, self.shift, self.drops_remainder or not is_at_end)
        if not count:
            return EMPTY_BLOCK
        if self.faults:
            return self._window_among_faults(places)
        span, shift, stride = (min(each, places) for each in (self.span, self.shift, self.stride))
        starts = np.arange(min(count, limit)) * shift
        lengths = -(-np.minimum(span, places - starts) // stride)
        windows = windows_of(self.held, self.source.stage, starts, lengths, stride)
        self._move_on(len(starts) * self.shift)
        return windows

    def _pass_gap(self) -> None:
        while self.gap:
            try:
                passed = self.source.read(min(self.gap, self.source.block_size)).count
            except INTERRUPTIONS:
                raise
            except errors.OpError:
                passed = 1
            self.gap = self.gap - passed if passed else 0

    def _fill(self, wanted: int) -> None:
        """Reads until a window is whole, and no further than the `wanted` places."""
        parts, places = [self.held], self.held.count + len(self.faults)
        try:
            while places < self.span:
                try:
                    parts.append(self.source.read(min(wanted - places, self.source.block_size)))
                except INTERRUPTIONS:
                    raise
                except errors.OpError as error:
                    fault = (places, str(error.code), error.message, error.node)
                    self.faults, places = (*self.faults, fault), places + 1
                    continue
                if not parts[-1]:
                    break
                places += parts[-1].count
        finally:
            self.held = Block.join(parts)

    def _window_among_faults(self, places: int) -> Block:
        own = np.arange(0, min(self.span, places), self.stride)
        for place, code, message, node in self.faults:
            if place in own:
                self._move_on(self.shift)
                raise _ERRORS_BY_CODE[code](message).at(node)
        held = self.held.select(own - np.searchsorted([each[0] for each in self.faults], own))
        window = windows_of(held, self.source.stage, np.array([0]), np.array([held.count]), 1)
        self._move_on(self.shift)
        return window

    def _move_on(self, places: int) -> None:
        faults = [(place - places, *rest) for place, *rest in self.faults if place >= places]
        elements = places - (len(self.faults) - len(faults))
        self.gap = max(0, elements - self.held.count)
        self.held, self.faults = self.held.between(elements, self.held.count), faults


@dataset_kernel("WindowDataset")
def window_dataset(
    input_dataset: Tensor, size: Tensor, shift: Tensor, stride: Tensor, drop_remainder: Tensor
) -> Stage:
    source, drops = as_stage(input_dataset), scalar(drop_remainder, "drop_remainder")
    size, shift, stride = scalar(size, "size"), scalar(shift, "shift"), scalar(stride, "stride")
    check_window(size, shift, stride)
    span = window_span(size, stride)
    return Stage(
        lambda: Windows(Feed(source), span, shift, stride, drops),
        window_count(source.cardinality, span, shift, drops),
    )


@dataset_kernel("WindowOp")
def window_op(
    inputs: Sequence[Tensor], *, output_types: Sequence[DType[Any]], output_shapes: Sequence[Shape]
) -> Stage:
    width = len(output_types)
    elements = [tuple(inputs[at : at + width]) for at in range(0, len(inputs) - width + 1, width)]
    return Window(Block.of(elements), output_types, output_shapes, Tuning())


@block_rule("WindowDataset")
def _window_on_block(run: Kernel, input_dataset: Batched, *settings: Batched) -> Datasets | None:
    if not is_uniform([*settings]):
        return None
    source = as_stage(first_of(input_dataset))

    def expand(count: int, datasets: Batched, *settings: Tensor) -> Contents | None:
        if (contents := contents_of(datasets, count)) is None:
            return None
        size, shift, stride, drops = (each.item() for each in settings)
        span, lengths = min(window_span(size, stride), contents.block.count + 1), contents.lengths
        shift, stride = (min(each, contents.block.count + 1) for each in (shift, stride))
        counts = np.maximum((lengths - (span if drops else 1)) // shift + 1, 0)
        offsets = counted_from(0, splits := splits_of(counts)) * shift
        own = -(-np.minimum(span, lengths.repeat(counts) - offsets) // stride)
        starts = contents.splits[:-1].repeat(counts) + offsets
        return Contents(windows_of(contents.block, source, starts, own, stride), splits)

    return Datasets.checked(run, expand, input_dataset, *settings)
