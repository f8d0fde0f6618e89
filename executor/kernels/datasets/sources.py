"""Datasets of numbers and of tensors in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.columns import Dense, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of, is_uniform
from graphdsl.executor.kernels.arrays.fills import ranges_of
from graphdsl.executor.kernels.math.axes import element_shape
from graphdsl.executor.pipeline.declared_types import Declared
from graphdsl.executor.pipeline.indexing import Gathering
from graphdsl.executor.pipeline.inner_datasets import Contents, Datasets
from graphdsl.executor.pipeline.orders import Order
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.executor.tuning import Tuning, default_tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import INT64, DType
from graphdsl.ops_defs.families.datasets.sources import range_length, sparse_rank
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor, dtype_of, scalar


@attrs.define
class Indexed(Cursor):
    """A pass over elements that can be made for any stretch of indices."""

    saved = ("position",)

    count: int
    between: Callable[[int, int], Block]
    most: int | None = None  # in one block, where that bounds its bytes
    position: int = 0

    def read(self, limit: int) -> Block:
        start = self.position
        self.position = min(self.count, start + min(limit, self.most or limit))
        return self.between(start, self.position) if start < self.position else EMPTY_BLOCK


def indexed_stage(
    count: int,
    between: Callable[[int, int], Block],
    most: int | None = None,
    gather: Callable[[Offsets], Block] | None = None,
) -> Stage:
    def one_by_one(indices: Offsets) -> Block:
        return Block.join([between(index, index + 1) for index in indices.tolist()])

    def open(order: Order) -> Cursor:
        return Gathering(order, gather or one_by_one, default_tuning())

    return Stage(
        lambda: Indexed(count, between, most),
        count,
        element_at=lambda index: between(index, index + 1).at(0),
        make_index=lambda: Index(count, open),
    )


@dataset_kernel("RangeDataset")
def range_dataset(
    start: Tensor, stop: Tensor, step: Tensor, *, output_types: Sequence[DType[Any]]
) -> Stage:
    count = range_length(scalar(start, "start"), scalar(stop, "stop"), scalar(step, "step"))

    def gather(indices: Offsets) -> Block:
        numbers = indices * step + start
        return Block.of_rows([numbers.astype(output_types[0].numpy, copy=False)])

    return indexed_stage(count, lambda first, last: gather(np.arange(first, last)), None, gather)


def _expect_shapes(declared: Sequence[Shape], element: Sequence[Tensor], first_axis: int) -> None:
    """The checker may not have known the shapes of fed tensors."""
    sizes = [each.shape[first_axis:] for each in element]
    if len(declared) == len(sizes) and all(map(Shape.admits, declared, sizes)):
        return
    dtypes = list(map(dtype_of, element))
    found = Declared(dtypes, list(map(Shape, sizes)))
    Declared(dtypes, declared).expect_fit(found, "the data")


def _stage_of(block: Block, tuning: Tuning) -> Stage:
    most = max(1, tuning.block_bytes * block.count // max(1, block.nbytes))
    stage = indexed_stage(block.count, block.between, most, block.select)
    stage.block = block
    return stage


@dataset_kernel("TensorDataset")
def tensor_dataset(
    components: Sequence[Tensor], *, output_shapes: Sequence[Shape], runtime: Runtime
) -> Stage:
    _expect_shapes(output_shapes, components, 0)
    return _stage_of(Block.of([tuple(components)]), runtime.tuning)


@dataset_kernel("TensorSliceDataset")
def tensor_slice_dataset(
    components: Sequence[Tensor], *, output_shapes: Sequence[Shape], runtime: Runtime
) -> Stage:
    if any(not each.ndim or each.shape[0] != components[0].shape[0] for each in components):
        shapes = ", ".join(str(Shape(each.shape)) for each in components)
        raise ShapeError(f"the components must have equally many rows, but have shapes {shapes}")
    _expect_shapes(output_shapes, components, 1)
    return _stage_of(Block.of_rows(components), runtime.tuning)


@dataset_kernel("ListDataset")
def list_dataset(
    tensors: Sequence[Tensor], *, output_types: Sequence[DType[Any]], runtime: Runtime
) -> Stage:
    width = len(output_types)
    rows = [tuple(tensors[start : start + width]) for start in range(0, len(tensors), width)]
    return _stage_of(Block.of(rows), runtime.tuning)


@dataset_kernel("SparseTensorSliceDataset")
def sparse_tensor_slice_dataset(indices: Array, values: Tensor, dense_shape: Array) -> Stage:
    sparse_rank(Shape(indices.shape), Shape(values.shape), Shape(dense_shape.shape))
    rows = indices[:, 0]
    if (np.diff(rows, prepend=-1) < 0).any():
        raise errors.UnimplementedError("the indices must be sorted by row; use sparse_reorder")
    if (dense_shape < 0).any():
        raise ShapeError(f"dense_shape cannot have negative sizes, but is {dense_shape.tolist()}")

    def between(first: int, last: int) -> Block:
        splits = np.searchsorted(rows, np.arange(first, last + 1))
        own, splits = slice(splits[0], splits[-1]), splits - splits[0]
        shapes = Dense.repeated(dense_shape[1:], last - first)
        return Block([Jagged(indices[own, 1:], splits), Jagged(values[own], splits), shapes])

    stage, rank = indexed_stage(int(dense_shape[0]), between), len(dense_shape) - 1
    stage.dtypes = INT64, dtype_of(values), INT64
    stage.shapes = Shape((None, rank)), Shape((None,)), Shape((rank,))
    return stage


@block_rule("RangeDataset")
def _range_on_block(
    run: Kernel, *bounds: Batched, output_types: Sequence[DType[Any]]
) -> Datasets | None:
    def expand(count: int, *bounds: Batched) -> Contents | None:
        start, stop, step = (as_column(each, count).stacked() for each in bounds)
        stop = np.where((stop < start) == (step > 0), start, stop)  # an empty range
        if (numbers := ranges_of([Dense(start), Dense(stop), Dense(step)])) is None:
            return None
        values = numbers.values.astype(output_types[0].numpy, copy=False)
        return Contents(Block.of_rows([values]), numbers.splits)

    are_scalars = all(element_shape(each) == () for each in bounds)
    return Datasets.checked(run, expand, *bounds) if are_scalars and is_uniform(bounds[2]) else None


@block_rule("TensorDataset")
def _tensor_on_block(run: Kernel, components: Sequence[Batched]) -> Datasets | None:
    def expand(count: int, components: Sequence[Batched]) -> Contents:
        return Contents(Block([as_column(x, count) for x in components]), np.arange(count + 1))

    shapes = list(map(element_shape, components))
    is_regular = all(shape is not None and None not in shape for shape in shapes)
    return Datasets.checked(run, expand, components) if is_regular else None


@block_rule("TensorSliceDataset")
def _slices_on_block(run: Kernel, components: Sequence[Batched]) -> Datasets | None:
    return (
        Datasets.checked(run, _slices, components)
        if _slices(count_of(components), components)
        else None
    )


def _slices(count: int, components: Sequence[Batched]) -> Contents | None:
    rows = [x for x in (as_jagged(as_column(each, count)) for each in components) if x is not None]
    if len(rows) < len(components) or any((x.splits != rows[0].splits).any() for x in rows[1:]):
        return None
    return Contents(Block.of_rows([each.values for each in rows]), rows[0].splits)
