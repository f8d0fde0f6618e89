"""Datasets that join elements of different sizes into batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import attrs
import numpy as np

from graphdsl.executor.blocks.block import Block, Element
from graphdsl.executor.blocks.block_sizing import Pace
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, Loose, as_jagged
from graphdsl.executor.blocks.packed_columns import SparseColumn
from graphdsl.executor.kernels.datasets.batches import Batch
from graphdsl.executor.kernels.datasets.picked_batches import index_of_batches
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, as_stage
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.families.datasets.batches import batch_count, check_batch_size
from graphdsl.ops_defs.families.datasets.components import component_name
from graphdsl.ops_defs.families.datasets.padding import (
    LONGEST,
    check_fit,
    check_one_component,
    check_padding,
    check_target,
)
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor, dtype_of, scalar

Target = tuple[int, ...]


class PacedBatch(Batch):
    """For batches that may be far larger than the elements in them."""

    stacks = False

    def __init__(
        self, source: Stage, size: int, drops_remainder: bool, join: Callable[[Block, int], Block]
    ) -> None:
        super().__init__(Feed(source), size, drops_remainder, join)
        self._pace = Pace(source.tuning)

    def read(self, limit: int) -> Block:
        return self._pace.measured(super().read(min(limit, self._pace.count)))


def _target(given: Tensor, what: str) -> Target:
    Shape(given.shape).with_rank(1, what)
    check_target(target := tuple(given.tolist()), what)
    return target


def _room(shapes: Sequence[Target], target: Target, what: str) -> Target:
    """The shape that elements of these shapes are padded to."""
    for shape in dict.fromkeys(shapes):
        check_fit(Shape(shape), target, what)
    largest = map(max, zip(*shapes, strict=True))
    return tuple(
        most if room == LONGEST else room for room, most in zip(target, largest, strict=True)
    )


def _placed(
    parts: Sequence[Tensor], places: Sequence[object], dims: Sequence[int], padding: Tensor
) -> Tensor:
    """A tensor of `padding`, with each of the parts at its place."""
    if isinstance(padding, Strings) and not padding.nbytes:
        # An empty span of the parts' own buffer saves a copy of it.
        padding = Strings(parts[0].data, padding.starts * 0, padding.starts * 0)

    def fill(arrays: Sequence[Array]) -> Array:
        result = np.full(dims, arrays[0])
        for place, array in zip(places, arrays[1:], strict=True):
            result[place] = array  # type: ignore[call-overload]
        return result

    return tensors.combine([padding, *parts], fill)


def _grown(rows: Tensor, room: Target, padding: Tensor) -> Tensor:
    """Pads each of the rows to the shape `room`."""
    if rows.shape[1:] == room:
        return rows
    return _placed([rows], [tuple(map(slice, rows.shape))], (len(rows), *room), padding)


def _pad_jagged(column: Jagged, size: int, target: Target, padding: Tensor, what: str) -> Column:
    """Fills all batches in one buffer, in which the rows of each are as long as its longest."""
    lengths = column.lengths
    widest, *rest = _room([(int(lengths.max()), *column.values.shape[1:])], target, what)
    widths = lengths.reshape(-1, size).max(axis=1)
    if target[0] != LONGEST:
        widths[:] = widest
    row_widths = np.repeat(widths, size)
    row_ends = np.cumsum(row_widths)
    shifts = row_ends - row_widths - column.splits[:-1]
    places = np.repeat(shifts, lengths) + np.arange(len(column.values))
    values = _grown(column.values, tuple(rest), padding)
    filled = _placed([values], [places], (int(row_ends[-1]), *rest), padding)
    if (widths == widest).all():
        return Dense(filled.reshape((len(widths), size, widest, *rest)))
    bounds = pairwise([0, *row_ends[size - 1 :: size].tolist()])
    return Loose([filled[a:b].reshape((size, (b - a) // size, *rest)) for a, b in bounds])


def _pad_each(items: Sequence[Tensor], target: Target, padding: Tensor, what: str) -> Tensor:
    room = _room([item.shape for item in items], target, what)
    places = [(row, *map(slice, item.shape), ...) for row, item in enumerate(items)]
    return _placed(items, places, (len(items), *room), padding)


def _pad_column(column: Column, size: int, target: Target, padding: Tensor, what: str) -> Column:
    column = Column.of(column)
    if isinstance(column, Dense):
        room = _room([column.element_shape], target, what)
        return Dense(_grown(column.tensor, room, padding)).batched(size)
    if isinstance(column, Jagged):
        return _pad_jagged(column, size, target, padding, what)
    items = list(column)
    starts = range(0, len(items), size)
    return Loose([_pad_each(items[at : at + size], target, padding, what) for at in starts])


@dataset_kernel("PaddedBatchDataset", "PaddedBatchDatasetV2")
def padded_batch_dataset(
    input_dataset: Tensor,
    batch_size: Tensor,
    padded_shapes: Sequence[Tensor],
    padding_values: Sequence[Tensor],
    drop_remainder: Tensor = np.False_,
    *,
    site: Site,
) -> Stage:
    source, size = as_stage(input_dataset), scalar(batch_size, "batch_size")
    drops = scalar(drop_remainder, "drop_remainder")
    check_batch_size(size)
    check_padding(source.dtypes, len(padded_shapes), list(map(dtype_of, padding_values)))
    targets = [_target(each, f"padded_shapes[{index}]") for index, each in enumerate(padded_shapes)]
    for index, value in enumerate(padding_values):
        Shape(value.shape).with_rank(0, f"padding_values[{index}]")

    names = [component_name(site.node.attrs, index) for index in range(len(targets))]

    def join(block: Block, count: int) -> Block:
        return Block(
            [
                _pad_column(column, count, targets[at], padding_values[at], names[at])
                for at, column in enumerate(block.columns)
            ]
        )

    return Stage(
        lambda: PacedBatch(source, size, drops, join),
        batch_count(source.cardinality, size, drops),
        make_index=index_of_batches(source, size, drops, join),
    )


def _sparse_batch(column: Column, row_shape: Target) -> Element:
    """The parts of a sparse tensor with a row for each element, and all of its entries."""
    if (jagged := as_jagged(column)) is not None:
        values, rest = jagged.values.reshape(-1), jagged.values.shape[1:]
        room = _room([(int(jagged.lengths.max()), *rest)], row_shape, "an element")
        shapes = np.column_stack(
            [jagged.lengths, np.tile(np.array(rest, np.int64), (len(column), 1))]
        )
    else:
        values = tensors.concatenate([tensors.reshape(item, (-1,)) for item in column])
        dims = [item.shape for item in column]
        room, shapes = _room(dims, row_shape, "an element"), np.array(dims, np.int64)
    sizes = shapes.prod(axis=1)
    rows = np.repeat(np.arange(len(column)), sizes)
    offsets = np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows]
    indices = np.empty((len(rows), len(room) + 1), np.int64)
    indices[:, 0] = rows
    for axis in reversed(range(len(room))):
        offsets, indices[:, axis + 1] = np.divmod(offsets, shapes[rows, axis])
    return indices, values, np.array([len(column), *room], np.int64)


@attrs.define
class SparseBatch(Cursor):
    """An element that does not fit ends its batch, and the next batch starts behind it."""

    saved = ("source",)

    source: Feed
    size: int
    row_shape: Target

    def read(self, limit: int) -> Block:
        if not (block := self.source.peek_groups(self.size, 1)):
            return block
        column, taken = Column.of(block.columns[0]), block.count
        try:
            parts = _sparse_batch(column, self.row_shape)
        except OpError:
            for taken, item in enumerate(column, 1):  # noqa: B007
                check_fit(Shape(item.shape), self.row_shape, "an element")
            raise
        finally:
            self.source.advance(taken)
        return Block([SparseColumn([Dense(part[np.newaxis]) for part in parts], 1)])


@dataset_kernel("DenseToSparseBatchDataset")
def dense_to_sparse_batch_dataset(
    input_dataset: Tensor, batch_size: Tensor, row_shape: Tensor
) -> Stage:
    source, size = as_stage(input_dataset), scalar(batch_size, "batch_size")
    check_one_component(len(source.dtypes))
    check_batch_size(size)
    target = _target(row_shape, "row_shape")
    return Stage(
        lambda: SparseBatch(Feed(source), size, target),
        batch_count(source.cardinality, size, False),
    )
