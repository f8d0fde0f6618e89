"""Slicing. In a block, each element may have bounds of its own along its first axis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.short_axes import in_row_order
from graphdsl.executor.kernels.arrays.views import (
    Runs,
    enumerated,
    first_of,
    frame_of,
    is_unvaried,
    numbers_of,
    runs_of,
    tidied,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.families.arrays.partial_values import vector
from graphdsl.ops_defs.families.arrays.slices import (
    Masks,
    Position,
    Role,
    common_length,
    expect_stride,
    positions,
    slice_sizes,
    strided_shape,
)
from graphdsl.ops_defs.shapes import Shape, distinct_axes
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Opaque, Tensor

_ALL = slice(None)


@kernel("Slice")
def _slice(input: Tensor, begin: Array, size: Array) -> Tensor:
    starts = vector(begin, "begin")
    sizes = slice_sizes(Shape(input.shape), starts, vector(size, "size"))
    index = tuple(slice(at, at + count) for at, count in zip(starts, sizes, strict=True))
    return input[index] if index else input


def _index_item(
    position: Position, begin: Sequence[int], end: Sequence[int], strides: Sequence[int]
) -> int | slice | None:
    """A position as Python writes it between brackets."""
    role, at, has_begin, has_end = position
    if role is Role.NEW_AXIS:
        return None
    if at < 0:
        return slice(None)
    if (stride := strides[at]) <= 0:
        expect_stride(position, stride)
    if role is Role.INDEX:
        return begin[at]
    return slice(begin[at] if has_begin else None, end[at] if has_end else None, stride)


@kernel_factory("StridedSlice")
def _strided_slice(*, keywords: Mapping[str, Any]) -> Kernel:
    masks = Masks.of(keywords)
    positions_for = cache(lambda length, rank: positions(length, masks, rank))

    def run(input: Tensor, begin: Array, end: Array, strides: Array) -> Tensor:
        if not (begin.ndim == 1 and begin.shape == end.shape == strides.shape):
            common_length(vector(begin, "begin"), vector(end, "end"), vector(strides, "strides"))
        starts, stops, steps = begin.tolist(), end.tolist(), strides.tolist()
        stated = positions_for(len(starts), input.ndim)
        index = tuple([_index_item(each, starts, stops, steps) for each in stated])
        try:
            return (np.asarray(input) if isinstance(input, Opaque) else input)[index]
        except IndexError:
            strided_shape(Shape(input.shape), starts, stops, steps, masks)
            raise

    return run


@kernel("ReverseV2")
def _reverse(tensor: Tensor, axis: Array) -> Tensor:
    if not tensor.ndim or not tensor.size:
        return tensor
    axes = distinct_axes(vector(axis, "axis"), tensor.ndim)
    return tensors.rearrange(tensor, lambda array: in_row_order(np.flip(array, axes)))


@block_rule("Slice")
def _slice_on_block(run: Kernel, input: Batched, begin: Batched, size: Batched) -> Column | None:
    if isinstance(input, Dense) and is_uniform([begin, size]):
        return Dense(run(input.tensor, np.concatenate([[0], begin]), np.concatenate([[-1], size])))
    count = count_of([input, begin, size])
    if isinstance(input, Dense) and is_uniform(size) and (crops := _crops(input, begin, size)):
        return crops
    if (runs := runs_of(input, count)) is None:
        return None
    starts, sizes = (numbers_of(each, count, runs.values.ndim) for each in (begin, size))
    if starts is None or sizes is None:
        return None
    skipped, rest = starts[:, 0], runs.lengths - starts[:, 0]
    lengths = np.where(sizes[:, 0] == -1, rest, sizes[:, 0])
    is_inside = ((skipped >= 0) & (lengths >= 0) & (lengths <= rest)).all()
    if not (is_inside and is_unvaried(starts[:, 1:]) and is_unvaried(sizes[:, 1:])):
        return None
    values = run(runs.values, np.array([0, *starts[0, 1:]]), np.array([-1, *sizes[0, 1:]]))
    return tidied(Runs(values, runs.starts + skipped, lengths).packed())


def _crops(input: Dense, begin: Batched, size: Tensor) -> Dense | None:
    """Slices of one shape, each at its element's own place."""
    dims = input.element_shape
    starts = numbers_of(begin, len(input), len(dims))
    if starts is None or size.shape != (len(dims),) or not dims or (size <= 0).any():
        return None
    if (starts < 0).any() or (starts + size > dims).any():
        return None

    def crop(array: Array) -> Array:
        windows = sliding_window_view(array, size.tolist(), tuple(range(1, array.ndim)))
        return np.asarray(windows[(np.arange(len(array)), *starts.T)])

    return Dense(tensors.rearrange(input.tensor, crop))


@block_rule("StridedSlice")
def _strided_slice_on_block(
    run: Kernel, input: Batched, *bounds: Batched, keywords: Mapping[str, Any]
) -> Column | None:
    masks = Masks.of(keywords)
    firsts = [vector(first_of(each), "a bound") for each in bounds]
    stated = positions(common_length(*firsts), masks, first_of(input).ndim)
    items = [_index_item(position, *firsts) for position in stated]
    is_shared = all(map(is_uniform, bounds))
    if is_shared and isinstance(input, Jagged) and items[0] in (_ALL, slice(None, None, 1)):
        return Jagged(input.values[tuple(items)], input.splits)
    if is_shared and (dense := as_dense(input)) is not None:
        return Dense(dense.tensor[(_ALL, *items)])
    count = count_of([input, *bounds])
    runs = runs_of(input, count)
    if runs is None or stated[0].role is Role.NEW_AXIS:
        return None
    own = _first_bounds(bounds, count, len(firsts[0]), stated[0].at)
    if own is None:
        return None
    runs = runs._replace(values=runs.values[(_ALL, *items[1:])])
    return _at_index(runs, *own) if stated[0].role is Role.INDEX else _ranges(runs, stated[0], *own)


def _first_bounds(
    bounds: Sequence[Batched], count: int, length: int, at: int
) -> list[Offsets] | None:
    """Each element's begin, end and stride at one position, if they agree at all others."""
    own = []
    for bound in bounds:
        found = numbers_of(bound, count, length)
        if found is None or not is_unvaried(found[:, at + 1 :]):
            return None
        own.append(np.ones(count, np.int64) if at < 0 else found[:, at])
    return own


def _at_index(runs: Runs, index: Offsets, end: Offsets, stride: Offsets) -> Dense | None:
    index = np.where(index < 0, index + runs.lengths, index)
    is_inside = (index >= 0) & (index < runs.lengths) & (stride > 0)
    return Dense(runs.rows(runs.starts + index)) if is_inside.all() else None


def _ranges(
    runs: Runs, position: Position, begin: Offsets, end: Offsets, stride: Offsets
) -> Column | None:
    if not stride.all():
        return None
    is_backwards = stride < 0
    least, most = 0 - is_backwards, runs.lengths - is_backwards

    def clamped(bound: Offsets, is_given: bool, forwards: Offsets, backwards: Offsets) -> Offsets:
        if not is_given:
            return np.where(is_backwards, backwards, forwards)
        inside: Offsets = (bound + runs.lengths * (bound < 0)).clip(least, most)
        return inside

    first = clamped(begin, position.has_begin, least, most)
    lengths = np.maximum(-((first - clamped(end, position.has_end, most, least)) // stride), 0)
    starts = runs.starts + first
    if (stride == 1).all():
        return tidied(Runs(runs.values, starts, lengths).packed())
    splits, owners, places = enumerated(lengths)
    return tidied(Jagged(runs.rows(starts[owners] + places * stride[owners]), splits))


@block_rule("ReverseV2")
def _reverse_on_block(run: Kernel, tensor: Batched, axis: Batched) -> Column | None:
    if isinstance(axis, Column) or (frame := frame_of([tensor], keeps_rows=True)) is None:
        return None
    if axis.ndim != 1 or not first_of(tensor).ndim:  # which the kernel may let pass
        return None
    axes = distinct_axes(vector(axis, "axis"), first_of(tensor).ndim)
    result = run(*frame.tensors, np.array(axes, np.int64) + frame.shift)
    if frame.splits is None or 0 not in axes:
        return frame.column(result)
    # That put the elements in the opposite order, too.
    return Runs(result, len(result) - frame.splits[1:], np.diff(frame.splits)).packed()
