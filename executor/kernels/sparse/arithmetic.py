"""Sums, products and reductions of sparse tensors."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.paired_rows import paired_rows
from graphdsl.executor.kernels.arrays.views import (
    is_unvaried,
    runs_of,
    side_by_side,
    tidied,
)
from graphdsl.executor.kernels.math.segments import combined_runs, run_lengths
from graphdsl.executor.kernels.sparse.parts import (
    Parts,
    as_one,
    block_parts,
    check_parts,
    checked_places,
    entries_by_element,
    flat_places,
    rows_end_to_end,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import kind_of
from graphdsl.ops_defs.families.math.layers import product_shape
from graphdsl.ops_defs.families.math.segments import sorted_count
from graphdsl.ops_defs.families.sparse.arithmetic import (
    expect_spreadable,
    reduced_shape,
    segments_shape,
    sum_shape,
)
from graphdsl.ops_defs.families.sparse.parts import dense_dims
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import Shape, normalize_axis
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor, scalar


def _wide(values: Array) -> Array:
    """Floats of 16 bits as float32, in which sums of them keep their digits."""
    is_short = kind_of(values.dtype) == "f" and values.itemsize < 4
    return values.astype(np.float32) if is_short else values


def _ranks(indices: Array) -> Offsets:
    """Numbers that compare as the indices do."""
    order, ranks = np.lexsort(indices.T[::-1]), np.zeros(len(indices), np.int64)
    ranks[order[1:]] = np.diff(indices[order], axis=0).any(1).cumsum()
    return ranks


def _merged(a: Offsets, b: Offsets) -> Offsets:
    """For each entry of the merge of two vectors of ranks, its place in both, or -1."""
    if (np.diff(a) > 0).all() and (np.diff(b) > 0).all():
        places = np.full((2, max(a.max(initial=-1), b.max(initial=-1)) + 1), -1)
        places[0, a], places[1, b] = np.arange(len(a)), np.arange(len(b))
        return places
    pairs, i, j, left, right = [], 0, 0, [*a.tolist(), math.inf], [*b.tolist(), math.inf]
    while i < len(a) or j < len(b):
        takes_a, takes_b = left[i] <= right[j], right[j] <= left[i]
        pairs.append((i if takes_a else -1, j if takes_b else -1))
        i, j = i + takes_a, j + takes_b
    return np.array(pairs).T


@kernel("SparseAdd")
def _add(*inputs: Array) -> tuple[Array, Array, Array]:
    a_indices, a_values, a_shape, b_indices, b_values, b_shape, thresh = inputs
    check_parts(a_indices, a_values, a_shape)
    check_parts(b_indices, b_values, b_shape)
    sum_shape(Shape(a_shape.tolist()), Shape(b_shape.tolist()))
    ranks = _ranks(indices := np.concatenate([a_indices, b_indices]))
    from_a, from_b = _merged(ranks[: len(a_values)], ranks[len(a_values) :])
    sources = np.where(from_a < 0, from_b + len(a_values), from_a)
    is_sum = (from_a >= 0) & (from_b >= 0)
    values = np.concatenate([a_values, b_values])[sources]
    values[is_sum] += b_values[from_b[is_sum]]
    magnitudes = abs(values.astype(np.int32) if values.dtype in (np.int8, np.int16) else values)
    kept = ~is_sum | (magnitudes >= scalar(thresh, "thresh"))
    return indices[sources[kept]], values[kept], a_shape


@block_rule("SparseAdd")
def _add_on_block(run: Kernel, *inputs: Batched) -> Parts | None:
    count = count_of(inputs)
    a, b = (block_parts(inputs[at : at + 3], count) for at in (0, 3))
    if a is None or b is None or isinstance(inputs[6], Column) or not a[2].tensor.size:
        return None
    left, right = as_one(a), as_one(b)
    if left is None or right is None or not np.array_equal(a[2].tensor, b[2].tensor):
        return None
    indices, values, _ = run(*left, *right, inputs[6])
    return *entries_by_element(indices, values, count), a[2]


def _reduced_axes(shape: Array, axes: Array) -> list[int]:
    listed = axes.ravel().tolist()
    Shape(axes.shape).with_rank_between(0, 1, "reduction_axes")
    return [normalize_axis(axis, len(shape)) for axis in listed]


def _reduction(combine: np.ufunc) -> Kernel:
    def run(indices: Array, values: Array, shape: Array, axes: Array, *, keep_dims: bool) -> Array:
        check_parts(indices, values, shape)
        gone = _reduced_axes(shape, axes)
        dims = reduced_shape(dense_dims(shape.tolist(), "input_shape"), gone, keep_dims).known_dims
        kept, sizes = np.delete(indices, gone, 1), np.delete(shape, gone).tolist()
        places = flat_places(kept, sizes, must_be_sorted=False)
        order = np.lexsort([*indices.T[::-1], places])
        places, results = places[order], np.zeros(math.prod(sizes), values.dtype)
        starts, totals = combined_runs(combine, _wide(values[order]), places)
        results[places[starts]] = totals
        return results.reshape(dims or ())

    return run


kernel("SparseReduceSum")(_reduction(np.add))
kernel("SparseReduceMax")(_reduction(np.maximum))


@block_rule("SparseReduceSum", "SparseReduceMax")
def _reduce_on_block(run: Kernel, *inputs: Batched) -> Column | None:
    if (
        isinstance(inputs[3], Column)
        or (parts := block_parts(inputs[:3], count_of(inputs))) is None
    ):
        return None
    gone = np.array(_reduced_axes(parts[2].tensor[0], inputs[3]), np.int64)
    sizes = np.delete(parts[2].tensor, gone, 1)
    if not is_unvaried(sizes) or (whole := as_one(parts)) is None:
        return None
    expect_room(int(sizes.prod(1, np.float64).sum()) * 8)
    return Dense(run(*whole, gone + 1))


@kernel("SparseDenseCwiseMul")
def _multiply(indices: Array, values: Array, shape: Array, dense: Array) -> Tensor:
    checked_places(indices, values, shape)
    expect_spreadable(Shape(shape.tolist()), Shape(dense.shape))
    own = indices[:, len(shape) - dense.ndim :] * (np.array(dense.shape, np.int64) > 1)
    return values * dense[tuple(own.T)]


@block_rule("SparseDenseCwiseMul")
def _multiply_on_block(run: Kernel, *inputs: Batched) -> Column | None:
    count = count_of(inputs)
    parts, dense = block_parts(inputs[:3], count), side_by_side(inputs[3], count)
    if parts is None or dense is None or (whole := as_one(parts)) is None:
        return None
    shapes = parts[2].tensor
    expect_spreadable(Shape(shapes.min(0).tolist()), Shape(dense.shape[1:]))
    spread = np.expand_dims(dense, tuple(range(1, shapes.shape[1] + 2 - dense.ndim)))
    return Jagged(run(*whole, spread), parts[1].splits)


@kernel("SparseTensorDenseMatMul")
def _matmul(
    indices: Array, values: Array, shape: Array, b: Array, *, adjoint_a: bool, adjoint_b: bool
) -> Array:
    check_parts(indices, values, shape)
    a_shape = dense_dims(shape.tolist(), "a_shape")
    dims = product_shape(a_shape, Shape(b.shape), adjoint_a, adjoint_b)
    left, right = _wide(values), _wide(b)
    product = np.zeros(dims.known_dims or (), left.dtype)
    if product.size and b.size:
        flat_places(indices, shape.tolist(), must_be_sorted=False)
        rows, columns = indices.T[::-1] if adjoint_a else indices.T
        taken = right.T[columns].conj() if adjoint_b else right[columns]
        np.add.at(product, rows, (left.conj() if adjoint_a else left)[:, np.newaxis] * taken)
    return product.astype(values.dtype, copy=False)


@block_rule("SparseTensorDenseMatMul")
def _matmul_on_block(run: Kernel, *inputs: Batched, adjoint_a: bool) -> Column | None:
    *a, b = inputs
    if adjoint_a or isinstance(b, Column) or (parts := block_parts(a, count_of(a))) is None:
        return None
    indices, values, shapes = parts
    if shapes.element_shape != (2,) or not is_unvaried(shapes.tensor[:, 1]):
        return None
    if (found := rows_end_to_end(parts)) is None:
        return None
    rows, splits = found
    expect_room(int(splits[-1] + len(rows)) * b.nbytes // max(1, int(shapes.tensor[0, 1])))
    shape = np.array([splits[-1], shapes.tensor[0, 1]])
    joined = np.column_stack([rows, indices.values[:, 1]])
    return tidied(Jagged(run(joined, values.values, shape, b), splits))


def _segments(divisor: Callable[[Array], Array] | None) -> Kernel:
    def run(data: Array, indices: Array, segment_ids: Array) -> Array:
        segments_shape(Shape(data.shape), Shape(indices.shape), Shape(segment_ids.shape))
        results = np.zeros((sorted_count(segment_ids), *data.shape[1:]), data.dtype)
        flat_places(indices[:, np.newaxis], data.shape[:1], must_be_sorted=False)
        starts, totals = combined_runs(np.add, rows := _wide(data[indices]), segment_ids)
        if divisor is not None:
            totals /= divisor(run_lengths(starts, rows)).astype(rows.dtype)
        results[segment_ids[starts]] = totals
        return results

    return run


kernel("SparseSegmentSum")(_segments(None))
kernel("SparseSegmentMean")(_segments(np.positive))
kernel("SparseSegmentSqrtN")(_segments(np.sqrt))


@block_rule("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN")
def _segments_on_block(
    run: Kernel, data: Batched, indices: Batched, segment_ids: Batched
) -> Column | None:
    count = count_of([data, indices, segment_ids])
    rows, tables = paired_rows(segment_ids, indices, count), runs_of(data, count)
    if rows is None or tables is None or (rows.keys.ndim, rows.values.ndim) != (1, 1):
        return None
    is_outside = (rows.values < 0) | (rows.values >= rows.spread(tables.lengths))
    if rows.keys.min(initial=0) < 0 or is_outside.any():
        return None
    splits = splits_of(rows.greatest_keys() + 1)
    expect_room(max(int(splits[-1]), len(rows.keys)) * tables.values[:1].nbytes)
    picks, ids = rows.values + rows.spread(tables.starts), rows.keys + rows.spread(splits[:-1])
    return tidied(Jagged(run(tables.values, picks, ids), splits))
