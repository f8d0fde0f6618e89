"""Computing with sizes, coordinates and permutations."""

from __future__ import annotations

import math

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import side_by_side, tidied, vectors_in
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partial_values import vector
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array


@kernel("BroadcastArgs")
def _broadcast_args(s0: Array, s1: Array) -> Array:
    return np.array(Shape(vector(s0, "s0")).broadcast(Shape(vector(s1, "s1"))).dims, s0.dtype)


@block_rule("BroadcastArgs")
def _broadcast_args_on_block(run: Kernel, s0: Batched, s1: Batched) -> Column | None:
    count = count_of([s0, s1])
    a, b = side_by_side(s0, count), side_by_side(s1, count)
    if a is None or b is None or a.ndim != 2 or b.ndim != 2:
        return None
    sizes = np.ones((2, count, rank := max(a.shape[1], b.shape[1])), a.dtype)
    sizes[0, :, rank - a.shape[1] :], sizes[1, :, rank - b.shape[1] :] = a, b
    fits = (sizes[0] == sizes[1]) | (sizes == 1).any(0)
    return Dense(np.where(sizes[0] == 1, sizes[1], sizes[0])) if fits.all() else None


@kernel("UnravelIndex")
def _unravel_index(indices: Array, dims: Array) -> Array:
    Shape(indices.shape).with_rank_between(0, 1, "indices")
    sizes = vector(dims, "dims")
    if min(sizes, default=1) < 1 or math.prod(sizes) > np.iinfo(dims.dtype).max:
        raise InvalidArgumentError(
            f"dims must be positive, with a product that fits in {dims.dtype}, but are {sizes}"
        )
    if not indices.size:
        raise InvalidArgumentError("indices must hold at least one index")
    if indices.max() >= math.prod(sizes):
        raise InvalidArgumentError(f"the index {indices.max()} lies outside the sizes {sizes}")
    dims = dims.reshape(len(sizes), *[1] * indices.ndim)
    spans = dims[::-1].cumprod(0)[::-1]
    # As in TensorFlow, a negative index gives the coordinates of its absolute value, negated.
    unsigned = abs(indices.astype(np.int64)) % spans // (spans // dims)
    return np.asarray(np.sign(indices) * unsigned, dims.dtype)


@block_rule("UnravelIndex")
def _unravel_index_on_block(run: Kernel, indices: Batched, dims: Batched) -> Column | None:
    rows = side_by_side(indices, len(indices)) if is_uniform(dims) else None
    if rows is None or rows.ndim > 2:
        return None
    return Dense(run(rows.ravel(), dims).reshape(len(dims), *rows.shape).swapaxes(0, 1))


@kernel("InvertPermutation")
def _invert_permutation(x: Array) -> Array:
    Shape(x.shape).with_rank(1, "x")
    places, is_inside = np.full_like(x, -1), (x >= 0) & (x < len(x))
    places[x[is_inside]] = np.flatnonzero(is_inside)
    if places.min(initial=0) < 0:
        raise InvalidArgumentError(
            f"x must hold each number from 0 to {len(x) - 1} once, but lacks {places.argmin()}"
        )
    return places


@block_rule("InvertPermutation")
def _invert_permutation_on_block(run: Kernel, x: Column) -> Column | None:
    if (rows := vectors_in(x, len(x))) is None:
        return None
    own, lengths = rows.values, rows.lengths
    if ((own < 0) | (own >= lengths.repeat(lengths))).any():
        return None
    starts = rows.splits[:-1].repeat(lengths)
    return tidied(Jagged((run(own + starts) - starts).astype(own.dtype), rows.splits))
