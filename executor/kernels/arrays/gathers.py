"""Picking entries by index."""

from __future__ import annotations

import math

import numpy as np

from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.blocks.rules import Batched, as_column, by_entry, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import Frame, first_of, frame_of, runs_of
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.gathers import (
    batch_rank,
    expect_in_range,
    gathered_nd,
    gathered_shape,
)
from graphdsl.ops_defs.rows import lengths_of, row_ids
from graphdsl.ops_defs.shapes import Shape, normalize_axis
from graphdsl.ops_defs.tensors import Array, Tensor, scalar


@kernel("Gather", "GatherV2")
def _gather(params: Tensor, indices: Array, axis: Tensor = None, *, batch_dims: int = 0) -> Tensor:
    along = normalize_axis(0 if axis is None else scalar(axis, "axis"), params.ndim)
    return gathered(params, indices, along, batch_rank(batch_dims, indices.ndim))


def gathered(params: Tensor, indices: Array, axis: int, batch_dims: int = 0) -> Tensor:
    """A gather whose `axis` and `batch_dims` are counted from the front."""
    before, size, after = params.shape[:axis], params.shape[axis], params.shape[axis + 1 :]
    if batch_dims:
        gathered_shape(Shape(params.shape), Shape(indices.shape), axis, batch_dims)
    dims = (*before, *indices.shape[batch_dims:], *after)
    if 0 in dims:
        return _empty(params, dims)
    expect_in_range(indices, size)
    if not batch_dims:
        return tensors.rearrange(params, lambda array: array.take(indices, axis))
    batches, outer = math.prod(before[:batch_dims]), math.prod(before[batch_dims:])
    rows = np.arange(batches * outer).reshape(batches, outer, 1) * size
    rows = rows + indices.reshape(batches, 1, -1)
    return tensors.rearrange(params, lambda a: a.reshape(-1, *after).take(rows, 0).reshape(dims))


def _empty(like: Tensor, dims: tuple[int, ...]) -> Tensor:
    return tensors.rearrange(like, lambda array: np.empty(dims, array.dtype))


@kernel("GatherNd")
def _gather_nd(params: Tensor, indices: Array, *, bad_indices_policy: bytes) -> Tensor:
    dims = gathered_nd(Shape(params.shape), Shape(indices.shape)).known_dims or ()
    if 0 in indices.shape[:-1]:
        return _empty(params, dims)
    if not params.size:
        raise InvalidArgumentError(f"cannot gather from params of shape {Shape(params.shape)}")
    sizes = np.array(params.shape[: indices.shape[-1]], np.int64)
    if bad_indices_policy != b"IGNORE":
        expect_in_range(indices, sizes)
        return _at_coordinates(params, indices, dims)
    is_inside = np.asarray(((indices >= 0) & (indices < sizes)).all(axis=-1))
    found = _at_coordinates(params, indices * is_inside[..., np.newaxis], dims)
    keep = is_inside.reshape(is_inside.shape + (1,) * (len(dims) - is_inside.ndim))
    zero = tensors.zeros((), tensors.dtype_of(params))
    return tensors.combine([found, zero], lambda pair: np.where(keep, *pair))


def _at_coordinates(params: Tensor, indices: Array, dims: tuple[int, ...]) -> Tensor:
    if not indices.shape[-1]:
        return tensors.rearrange(params, lambda array: np.broadcast_to(array, dims))
    return params[tuple(np.moveaxis(indices, -1, 0))]


_by_index = by_entry(1)


@block_rule("Gather", "GatherV2")
def _gather_on_block(
    run: Kernel, params: Batched, indices: Batched, *axis: Batched, batch_dims: int = 0
) -> Column | None:
    if not all(map(is_uniform, axis)):
        return None
    along = normalize_axis(scalar(axis[0], "axis") if axis else 0, first_of(params).ndim)
    if not isinstance(indices, Column) and not batch_dims:
        frame = frame_of([params], keeps_rows=along > 0)
        if frame is not None:
            return frame.column(gathered(frame.tensors[0], indices, along + frame.shift))
    if not along and not batch_dims:
        if is_uniform(params):
            result: Column | None = _by_index(run, params, indices, *axis)
            return result
        if (found := _pooled(params, indices)) is None:
            return None
        frame, values, rows = found
        return frame.column(gathered(values, rows, 0))
    frame = frame_of([params, indices], keeps_rows=batch_dims > 0)
    if frame is None or not 0 <= batch_dims <= first_of(indices).ndim:
        return None
    (values, own), shift = frame.tensors, frame.shift
    return frame.column(gathered(values, own, along + shift, batch_dims + shift))


def _pooled(params: Batched, indices: Batched) -> tuple[Frame, Tensor, Array] | None:
    """The rows of all elements in one tensor, with each element's indices made to count in that."""
    count = count_of([params, indices])
    runs, frame = runs_of(params, count), frame_of([as_column(indices, count)], keeps_rows=True)
    if runs is None or frame is None:
        return None
    (own,) = frame.tensors
    owners = np.arange(count) if frame.splits is None else row_ids(lengths_of(frame.splits))
    owners = owners.reshape(len(owners), *[1] * (own.ndim - 1))
    is_inside = ((own >= 0) & (own < runs.lengths[owners])).all()
    return (frame, runs.values, own + runs.starts[owners]) if is_inside else None


@block_rule("GatherNd")
def _gather_nd_on_block(run: Kernel, params: Batched, indices: Batched) -> Column | None:
    rank = first_of(indices).ndim
    frame = frame_of([as_column(indices, count_of([params, indices]))], keeps_rows=rank > 1)
    if frame is None or not rank or not frame.tensors[0].shape[-1]:
        return None
    (coordinates,) = frame.tensors
    if is_uniform(params):
        return frame.column(run(params, coordinates))
    leading = frame.column(coordinates[..., 0])
    if (found := _pooled(params, leading)) is None:
        return None
    _, values, rows = found
    return frame.column(run(values, np.concatenate([rows[..., None], coordinates[..., 1:]], -1)))
