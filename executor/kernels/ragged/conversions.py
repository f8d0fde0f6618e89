"""Makes ragged tensors sparse or dense. Those of a block are treated as the rows of one."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, join_columns
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.ragged.splits import lengths_and_values
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.conversions import (
    ROW_COUNT,
    ROW_SPLITS,
    check_partitions,
    padded_shape,
)
from graphdsl.ops_defs.families.ragged.splits import check_nested
from graphdsl.ops_defs.families.sparse.parts import scattered
from graphdsl.ops_defs.rows import (
    check_sorted,
    check_splits,
    counted_from,
    lengths_of,
    row_ids,
    splits_of,
)
from graphdsl.ops_defs.shapes import UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, Tensor


@kernel("RaggedTensorToSparse")
def sparse_of_ragged(nested_splits: Sequence[Array], values: Tensor) -> tuple[Array, Tensor, Array]:
    check_nested(nested_splits, values)
    dims = [len(nested_splits[0]) - 1]
    coordinates: list[Array] = [np.arange(dims[0])]
    for splits in nested_splits:
        lengths = lengths_of(splits)
        coordinates = [*(each.repeat(lengths) for each in coordinates), counted_from(0, splits)]
        dims.append(lengths.max(initial=0))
    for size in values.shape[1:]:
        places = np.tile(np.arange(size), len(coordinates[0]))
        coordinates = [*(each.repeat(size) for each in coordinates), places]
        dims.append(size)
    return np.stack(coordinates, axis=1), values.reshape(-1), np.array(dims, np.int64)


@kernel("RaggedTensorToTensor")
def padded_ragged(
    shape: Array,
    values: Tensor,
    default: Tensor,
    partitions: Sequence[Array],
    *,
    row_partition_types: Sequence[bytes],
) -> Tensor:
    kinds = row_partition_types
    check_partitions(kinds, [Shape(each.shape) for each in partitions])
    if kinds[0] == ROW_COUNT:
        rows, kinds, partitions = int(partitions[0]), kinds[1:], partitions[1:]
    else:
        rows = len(partitions[0]) - 1
    if rows < 0 or shape.ndim > 1 or (shape < -1).any() or (not shape.ndim and shape != -1):
        raise ShapeError(f"cannot give {rows} rows the shape {shape.tolist()}")
    wanted = Shape(None if size < 0 else size for size in shape.tolist()) if shape.ndim else UNKNOWN
    padded = padded_shape(wanted, len(kinds), Shape(values.shape), Shape(default.shape))
    dims = [rows if (first := padded[0]) is None else first]
    if tuple(kinds) == (ROW_SPLITS,) and _is_plain_matrix(values, default, partitions[0], dims[0]):
        return _padded_rows(Jagged(values, partitions[0]), default, padded[1])
    places = np.arange(rows)  # in the flattened axes so far; negative for what is cut off
    places[dims[0] :] = -1
    for axis, (kind, partition) in enumerate(zip(kinds, partitions, strict=True), 1):
        parents, columns = _parents_and_columns(kind, partition, len(places))
        dims.append(int(columns.max(initial=-1)) + 1 if (size := padded[axis]) is None else size)
        places = np.where(columns < dims[-1], places[parents] * dims[-1] + columns, -1)
    if len(places) > len(values):
        raise InvalidArgumentError(
            f"the rows hold {len(places)} values, but there are {len(values)}"
        )
    if len(places) < len(values) or places.min(initial=0) < 0:
        kept = np.flatnonzero(places >= 0)
        places, values = places[kept], values[kept]
    inner = values.shape[1:]
    if default.ndim and default.size == np.prod(inner):
        default = default.reshape(inner)
    return scattered(values, places, default, int(np.prod(dims))).reshape((*dims, *inner))


def _is_plain_matrix(values: Tensor, default: Tensor, splits: Array, rows: int) -> bool:
    """Whether all of a vector of numbers is divided into exactly the rows that are wanted."""
    is_numbers = isinstance(values, np.ndarray) and values.ndim == 1 and not default.ndim
    return is_numbers and len(splits) == rows + 1 and splits[-1] == len(values)


def _padded_rows(rows: Jagged, default: Tensor, width: int | None) -> Array:
    """A mask lets numpy copy each row in one piece, with no index for each value."""
    check_splits(rows.splits, None)
    lengths = rows.lengths
    longest = int(lengths.max(initial=0))
    width = longest if width is None else width
    if longest > width:
        lengths = np.minimum(lengths, width)
        rows = rows.spans(rows.splits[:-1], lengths)
    padded = np.full((len(lengths), width), default, rows.values.dtype)
    runs = np.stack([lengths, width - lengths], axis=1).ravel()
    padded.reshape(-1)[np.tile([True, False], len(lengths)).repeat(runs)] = rows.values
    return padded


def _parents_and_columns(kind: bytes, partition: Array, rows: int) -> tuple[Array, Array]:
    """Each value's row, and its place in that row."""
    if kind == ROW_SPLITS:
        check_splits(partition, None)
        if len(partition) - 1 > rows:
            raise InvalidArgumentError(f"row_splits make {len(partition) - 1} rows of {rows}")
        return row_ids(lengths_of(partition)), counted_from(0, partition)
    check_sorted(partition, "value_rowids")
    if len(partition) and not 0 <= partition[0] <= partition[-1] < rows:
        raise InvalidArgumentError(
            f"value_rowids must be below {rows}, but run from {partition[0]} to {partition[-1]}"
        )
    return partition, counted_from(0, splits_of(np.bincount(partition)))


def _bounds(parts: Sequence[Jagged]) -> Array:
    """For each element, the smallest dense shape that holds it."""
    *levels, values = parts
    bounds = np.zeros((len(values), len(levels) + values.values.ndim), np.int64)
    bounds[:, 0], bounds[:, len(parts) :] = levels[0].lengths, values.values.shape[1:]
    for axis, lengths in enumerate(levels, 1):
        np.maximum.at(bounds[:, axis], row_ids(lengths.lengths), lengths.values)
    return bounds


def _joint_splits(levels: Sequence[Jagged]) -> list[Array]:
    """The splits of the ragged tensor whose rows are the elements."""
    return [levels[0].splits, *(splits_of(lengths.values) for lengths in levels)]


@block_rule("RaggedTensorToSparse")
def _to_sparse_on_block(
    run: Kernel, nested_splits: Sequence[Batched], values: Batched
) -> tuple[Column, ...] | None:
    if (parts := lengths_and_values(nested_splits, values)) is None:
        return None
    indices, flat, _ = run(_joint_splits(parts[:-1]), parts[-1].values)
    splits = parts[-1].splits * math.prod(parts[-1].values.shape[1:])
    return Jagged(indices[:, 1:], splits), Jagged(flat, splits), Dense(_bounds(parts))


@block_rule("RaggedTensorToTensor")
def _to_tensor_on_block(
    run: Kernel,
    shape: Batched,
    values: Batched,
    default: Batched,
    partitions: Sequence[Batched],
    *,
    row_partition_types: Sequence[bytes],
) -> Column | None:
    if isinstance(shape, Column) or isinstance(default, Column):
        return None
    if row_partition_types != (ROW_SPLITS,) * len(partitions):
        return None
    if (parts := lengths_and_values(partitions, values)) is None:
        return None
    bounds = _bounds(parts)
    if shape.shape != bounds.shape[1:] and shape.tolist() != -1:
        return None
    sizes, keeps_rows = np.where(shape == -1, bounds, shape), shape.flat[0] == -1
    if (sizes < 0).any():
        return None

    def padded(elements: Array) -> Column:
        """These elements agree in all sizes but the first."""
        is_all = len(elements) == len(sizes)
        *levels, own = [part if is_all else part.select(elements) for part in parts]
        splits, dims = _joint_splits(levels), sizes[elements[0]]
        if not keeps_rows:
            kinds, wanted = (ROW_SPLITS,) * len(splits), np.array([-1, *dims])
            return Dense(run(wanted, own.values, default, splits, row_partition_types=kinds))
        return Jagged(run(np.array([-1, *dims[1:]]), own.values, default, splits[1:]), splits[0])

    order = np.lexsort(sizes[:, 1:].T)
    changes = np.flatnonzero(np.diff(sizes[order, 1:], axis=0).any(axis=1)) + 1
    joined = join_columns([padded(elements) for elements in np.split(order, changes)])
    return joined.select(order.argsort()) if len(changes) else joined
