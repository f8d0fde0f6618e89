"""Rotating, mirroring and partly reversing."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.executor.kernels.arrays.views import (
    enumerated,
    first_of,
    frame_of,
    is_unvaried,
    numbers_of,
    rows_in,
    tidied,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.joins import padded
from graphdsl.ops_defs.families.arrays.reorderings import expect_roll, sequences_shape
from graphdsl.ops_defs.shapes import Shape, normalize_axis
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor, rearrange


def _roll_axes(input: Tensor, shift: Array, axis: Array) -> list[int]:
    expect_roll(Shape(input.shape), Shape(shift.shape), Shape(axis.shape))
    return [normalize_axis(each, input.ndim) for each in axis.ravel().tolist()]


@kernel("Roll")
def _roll(input: Tensor, shift: Array, axis: Array) -> Tensor:
    axes = _roll_axes(input, shift, axis)
    return rearrange(input, lambda a: np.roll(a, shift.ravel().tolist(), axes)) if axes else input


@block_rule("Roll")
def _roll_on_block(run: Kernel, input: Batched, shift: Batched, axis: Batched) -> Column | None:
    if isinstance(axis, Column):
        return None
    count, axes = count_of([input, shift]), _roll_axes(first_of(input), first_of(shift), axis)
    column, shifts = as_column(input, count), numbers_of(shift, count, *axis.shape)
    if shifts is None or not isinstance(column, (Dense, Jagged)):
        return None
    for along, own in zip(axes, shifts.reshape(count, len(axes)).T, strict=True):
        if isinstance(column, Dense):
            column = Dense(_rolled_rows(column.tensor, own, along + 1))
        elif along:
            values = _rolled_rows(column.values, own.repeat(column.lengths), along)
            column = Jagged(values, column.splits)
        else:
            splits, owners, places = enumerated(column.lengths)
            lengths = column.lengths[owners]
            sources = splits[owners] + (places - own[owners] % lengths) % lengths
            column = Jagged(column.values[sources], splits)
    return column


def _rolled_rows(rows: Tensor, shifts: Offsets, axis: int) -> Tensor:
    """Each row, rolled by its own shift."""
    if not rows.size:
        return rows
    if is_unvaried(shifts):
        return rearrange(rows, lambda array: np.roll(array, int(shifts[0]), axis))
    size = rows.shape[axis]
    sources = (np.arange(size) - shifts[:, np.newaxis] % size) % size
    owners = np.arange(len(shifts))[:, np.newaxis]
    return rearrange(rows, lambda a: a.swapaxes(1, axis)[owners, sources].swapaxes(1, axis))


def _mirrored(places: Offsets, sizes: Offsets | int, mode: bytes) -> Offsets:
    """The places inside an axis that those before its start and past its end are copied from."""
    edge = int(mode == b"SYMMETRIC")
    places = np.where(places < 0, -places - edge, places)
    return np.where(places < sizes, places, 2 * sizes - 2 + edge - places)


def _mirror_axes(input: Tensor, paddings: Array, mode: bytes, first_axis: int) -> Tensor:
    for axis, (before, after) in enumerate(paddings.tolist(), first_axis):
        size = input.shape[axis]
        if max(before, after) > (most := size - (mode == b"REFLECT")):
            raise InvalidArgumentError(
                f"{mode.decode()} can pad an axis of size {size} by at most {most}, "
                f"but paddings has {[before, after]}"
            )
        if before or after:
            input = _taken(input, _mirrored(np.arange(-before, size + after), size, mode), axis)
    return input


def _taken(tensor: Tensor, sources: Offsets, axis: int) -> Tensor:
    return rearrange(tensor, lambda array: array.take(sources, axis))


@kernel("MirrorPad")
def _mirror_pad(input: Tensor, paddings: Array, *, mode: bytes) -> Tensor:
    padded(Shape(input.shape), Shape(paddings.shape), paddings.ravel().tolist())
    return _mirror_axes(input, paddings, mode, 0)


@block_rule("MirrorPad")
def _mirror_pad_on_block(
    run: Kernel, input: Batched, paddings: Batched, *, mode: bytes
) -> Column | None:
    count = count_of([input, paddings])
    rows = rows_in(input, count)
    amounts = numbers_of(paddings, count, first_of(input).ndim, 2)
    if rows is None or amounts is None or amounts.min() < 0 or not is_unvaried(amounts[:, 1:]):
        return None
    own, lengths = amounts[:, 0], rows.lengths
    if (own.max(1) > lengths - (mode == b"REFLECT")).any():
        return None
    splits, owners, places = enumerated(lengths + own.sum(1))
    sources = rows.splits[owners] + _mirrored(places - own[owners, 0], lengths[owners], mode)
    values = _mirror_axes(_taken(rows.values, sources, 0), amounts[0, 1:], mode, 1)
    return tidied(Jagged(values, splits))


def _reversed(input: Tensor, lengths: Array, seq_dim: int, batch_dims: list[int]) -> Tensor:
    size = input.shape[seq_dim]
    if (wrong := lengths[(lengths < 0) | (lengths > size)]).size:
        raise InvalidArgumentError(f"seq_lengths holds {wrong[0]}, outside [0, {size}]")
    places, ends = np.arange(size), lengths[..., np.newaxis]
    sources = np.where(places < ends, ends - 1 - places, places)
    index = (*np.indices(sources.shape, sparse=True)[:-1], sources)
    axes, front = [*batch_dims, seq_dim], list(range(len(batch_dims) + 1))
    return rearrange(input, lambda a: np.moveaxis(np.moveaxis(a, axes, front)[index], front, axes))


@kernel("ReverseSequence")
def _reverse_sequence(input: Tensor, seq_lengths: Array, *, seq_dim: int, batch_dim: int) -> Tensor:
    sequences_shape(Shape(input.shape), Shape(seq_lengths.shape), seq_dim, batch_dim)
    return _reversed(input, seq_lengths, seq_dim, [batch_dim])


@block_rule("ReverseSequence")
def _reverse_sequence_on_block(
    run: Kernel, input: Batched, seq_lengths: Batched, *, seq_dim: int, batch_dim: int
) -> Column | None:
    frame = frame_of([input, seq_lengths], keeps_rows=batch_dim == 0)
    if frame is None:
        return None
    if not frame.shift:
        return frame.column(run(*frame.tensors))
    values, lengths = frame.tensors
    sequences_shape(Shape(values.shape[1:]), Shape(lengths.shape[1:]), seq_dim, batch_dim)
    return Dense(_reversed(values, lengths, seq_dim + 1, [0, batch_dim + 1]))
