"""Joins sparse tensors, and cuts parts out of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.views import is_unvaried, numbers_of
from graphdsl.executor.kernels.sparse.parts import (
    Parts,
    as_one,
    block_parts,
    check_parts,
    checked_places,
    entries_by_element,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.families.sparse.joins import (
    concatenated_shape,
    slice_rank,
    sliced_size,
    split_sizes,
)
from graphdsl.ops_defs.families.sparse.parts import dense_dims
from graphdsl.ops_defs.rows import row_ids, splits_of
from graphdsl.ops_defs.shapes import Shape, normalize_axis
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor, scalar


@kernel("SparseConcat")
def _concat(
    indices: Sequence[Array], values: Sequence[Tensor], shapes: Sequence[Array], *, concat_dim: int
) -> tuple[Array, Tensor, Array]:
    for parts in zip(indices, values, shapes, strict=True):
        check_parts(*parts)
    dims = [dense_dims(each.tolist(), "each dense shape") for each in shapes]
    shape, joined = np.array(concatenated_shape(dims, concat_dim).dims), np.concatenate(indices)
    starts = splits_of([each[concat_dim] for each in shapes])[:-1]
    joined[:, concat_dim] += starts.repeat([len(each) for each in indices])
    order = np.lexsort(joined.T[::-1])
    return joined[order], tensors.concatenate(values)[order], shape


@block_rule("SparseConcat")
def _concat_on_block(run: Kernel, *inputs: Sequence[Batched], concat_dim: int) -> Parts | None:
    count, found = count_of(each for listed in inputs for each in listed), []
    for each in zip(*inputs, strict=True):
        if (parts := block_parts(each, count)) is None:
            return None
        found.append(parts)
    indices, values, shapes = zip(*found, strict=True)
    concatenated_shape([Shape(each.tensor.max(0).tolist()) for each in shapes], concat_dim)
    sizes = np.array([each.tensor for each in shapes])
    others = np.delete(sizes, concat_dim, 2)
    if sizes.min() < 0 or not is_unvaried(others):
        return None
    lengths = np.array([each.lengths for each in indices])
    elements = np.tile(np.arange(count), len(found)).repeat(lengths.ravel())
    joined, own = np.concatenate([each.values for each in indices]), sizes[:, :, concat_dim]
    joined[:, concat_dim] += (own.cumsum(0) - own).repeat(lengths.ravel())
    order, splits = np.lexsort([*joined.T[::-1], elements]), splits_of(lengths.sum(0))
    sizes[0, :, concat_dim] = own.sum(0)
    flat = tensors.concatenate([each.values for each in values])
    return Jagged(joined[order], splits), Jagged(flat[order], splits), Dense(sizes[0])


def _inside(indices: Array, start: Array, size: Array) -> Offsets:
    return np.flatnonzero(((indices >= start) & (indices - start < size)).all(1))


@kernel("SparseSlice")
def _slice(
    indices: Array, values: Tensor, shape: Array, start: Array, size: Array
) -> tuple[Array, Tensor, Array]:
    check_parts(indices, values, shape)
    slice_rank(len(shape), Shape(start.shape), Shape(size.shape))
    dims = dense_dims(shape.tolist(), "shape")
    sizes = list(map(sliced_size, dims, start.tolist(), size.tolist()))
    kept = _inside(indices, start, size)
    return indices[kept] - start, values[kept], np.array(sizes, np.int64)


@block_rule("SparseSlice")
def _slice_on_block(run: Kernel, *inputs: Batched) -> Parts | None:
    count = count_of(inputs)
    if (parts := block_parts(inputs[:3], count)) is None:
        return None
    indices, values, shapes = parts
    start, size = (numbers_of(each, count, *shapes.element_shape) for each in inputs[3:])
    if start is None or size is None or np.min([start, size, shapes.tensor], initial=0) < 0:
        return None
    if shapes.tensor.prod(1, np.float64).max() >= 2.0**62:
        return None
    elements = row_ids(indices.lengths)
    kept = _inside(indices.values, start[elements], size[elements])
    splits, sizes = kept.searchsorted(indices.splits), (shapes.tensor - start).clip(0, size)
    moved = indices.values[kept] - start[elements[kept]]
    return Jagged(moved, splits), Jagged(values.values[kept], splits), Dense(sizes)


@kernel("SparseSplit")
def _split(
    split_dim: Array, indices: Array, values: Tensor, shape: Array, *, num_split: int
) -> tuple[list[Tensor], ...]:
    checked_places(indices, values, shape)
    axis = normalize_axis(scalar(split_dim, "split_dim"), len(shape), "split_dim")
    starts, sizes = np.zeros((num_split, len(shape)), np.int64), np.tile(shape, (num_split, 1))
    sizes[:, axis] = split_sizes(int(shape[axis]), num_split)
    starts[:, axis] = splits_of(sizes[:, axis])[:-1]
    parts = starts[:, axis].searchsorted(indices[:, axis], "right") - 1
    order, splits = parts.argsort(kind="stable"), splits_of(np.bincount(parts, minlength=num_split))
    moved = (indices - starts[parts])[order]
    return list(Jagged(moved, splits)), list(Jagged(values[order], splits)), list(sizes)


@block_rule("SparseSplit")
def _split_on_block(
    run: Kernel, split_dim: Batched, *inputs: Batched
) -> tuple[list[Batched], ...] | None:
    if isinstance(split_dim, Column) or (parts := block_parts(inputs, count_of(inputs))) is None:
        return None
    if not is_unvaried(shapes := parts[2].tensor) or (whole := as_one(parts)) is None:
        return None
    axis = normalize_axis(scalar(split_dim, "split_dim"), shapes.shape[1], "split_dim")
    indices, values, sizes = run(np.int64(axis + 1), *whole)
    pairs = [entries_by_element(*each, len(shapes)) for each in zip(indices, values, strict=True)]
    return [each[0] for each in pairs], [each[1] for each in pairs], [each[1:] for each in sizes]
