"""Joining, splitting and enlarging tensors."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.short_axes import (
    has_short_axis,
    is_large,
    joined_on_last_axis,
)
from graphdsl.executor.kernels.arrays.views import (
    Frame,
    Runs,
    enumerated,
    first_of,
    frame_of,
    is_unvaried,
    numbers_of,
    runs_of,
    tidied,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.families.arrays.joins import (
    concatenated,
    equal_parts,
    padded,
    stated_parts,
    tiled,
    unstacked,
)
from graphdsl.ops_defs.families.arrays.partial_values import (
    expect_sizes,
    lone,
    vector,
)
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import Shape, common_shape, normalize_axis
from graphdsl.ops_defs.tensors import Array, Tensor, scalar

_FEW_COPIES = 4


@kernel("ConcatV2")
def _concat(values: Sequence[Tensor], axis: Array) -> Tensor:
    along = lone(axis, "axis")
    try:
        if type(values[0]) is not np.ndarray:
            return tensors.concatenate(values, along)
        if has_short_axis(values[0]) and along in (-1, values[0].ndim - 1):
            return joined_on_last_axis(values)
        return np.concatenate(values, along)
    except (ValueError, IndexError):
        concatenated([Shape(each.shape) for each in values], along)
        raise


@kernel("Pack")
def _stack(values: Sequence[Tensor], *, axis: int) -> Tensor:
    if len(values) == 1 and is_large(values[0]):  # as of one image that is made a batch
        return np.expand_dims(values[0], normalize_axis(axis, values[0].ndim + 1))
    if len({each.shape for each in values}) > 1:
        common_shape([Shape(each.shape) for each in values])
    if along := normalize_axis(axis, values[0].ndim + 1):
        if along == values[0].ndim and is_large(values[0]):
            return joined_on_last_axis([each[..., np.newaxis] for each in values])
        return tensors.combine(values, lambda arrays: np.stack(arrays, along))
    return tensors.stack(values)


@kernel("Unpack")
def _unstack(value: Tensor, *, num: int, axis: int) -> list[Tensor]:
    unstacked(Shape(value.shape), num, axis)
    before = (slice(None),) * (axis % value.ndim)
    return [value[(*before, index)] for index in range(num)]


@kernel("Split")
def _split(split_dim: Array, value: Tensor, *, num_split: int) -> list[Tensor]:
    axis = normalize_axis(scalar(split_dim, "split_dim"), value.ndim)
    return _parts(value, axis, equal_parts(num_split, value.shape[axis]))


@kernel("SplitV")
def _split_v(value: Tensor, size_splits: Array, split_dim: Array, *, num_split: int) -> list[Any]:
    axis = normalize_axis(lone(split_dim, "split_dim"), value.ndim)
    sizes = stated_parts(vector(size_splits, "size_splits"), num_split, value.shape[axis])
    return _parts(value, axis, sizes)


def _parts(value: Tensor, axis: int, sizes: Sequence[int]) -> list[Tensor]:
    before = (slice(None),) * axis
    return [value[(*before, slice(*span))] for span in pairwise(accumulate(sizes, initial=0))]


@kernel("Tile")
def _tile(input: Tensor, multiples: Array) -> Tensor:
    times = vector(multiples, "multiples")
    tiled(Shape(input.shape), Shape(expect_sizes(times, "multiples")))
    if has_short_axis(input) and set(times[:-1]) == {1} and 1 < times[-1] <= _FEW_COPIES:
        return joined_on_last_axis([input] * times[-1])
    return tensors.rearrange(input, lambda array: np.tile(array, times))


@kernel("Pad", "PadV2")
def _pad(input: Tensor, paddings: Array, constant_values: Tensor = None) -> Tensor:
    amounts = paddings.ravel().tolist()
    dims = padded(Shape(input.shape), Shape(paddings.shape), amounts).known_dims or ()
    if constant_values is None:
        constant_values = tensors.zeros((), tensors.dtype_of(input))
    Shape(constant_values.shape).with_rank(0, "constant_values")
    inside = tuple(slice(at, at + size) for at, size in zip(amounts[::2], input.shape, strict=True))

    def surround(arrays: Sequence[Array]) -> Array:
        is_zero = arrays[1].dtype.kind != "O" and not any(arrays[1].tobytes())
        result = np.zeros(dims, arrays[1].dtype) if is_zero else np.full(dims, arrays[1])
        result[inside] = arrays[0]
        return result

    return tensors.combine([input, constant_values], surround)


def _along(values: Sequence[Batched], axis: int, added: int = 0) -> tuple[Frame, int] | None:
    """The frame of an op that works along one axis, and that axis in it. It may add axes."""
    axis = normalize_axis(axis, first_of(values[0]).ndim + added)
    frame = frame_of(values, keeps_rows=axis > 0)
    return None if frame is None else (frame, axis + frame.shift)


@block_rule("ConcatV2")
def _concat_on_block(run: Kernel, values: Sequence[Batched], axis: Batched) -> Column | None:
    if isinstance(axis, Column):
        return None
    stated = lone(axis, "axis")
    if (found := _along(values, stated)) is not None:
        frame, along = found
        return frame.column(run(frame.tensors, np.int32(along)))
    return None if stated % first_of(values[0]).ndim else _end_to_end(values)


def _end_to_end(values: Sequence[Batched]) -> Column | None:
    count = count_of(values)
    parts = [part for part in (runs_of(value, count) for value in values) if part is not None]
    if len(parts) < len(values):
        return None
    offsets = splits_of([len(part.values) for part in parts])
    starts = np.array([part.starts for part in parts]).T + offsets[:-1]
    lengths = np.array([part.lengths for part in parts]).T
    pool = tensors.concatenate([part.values for part in parts])
    pieces = Runs(pool, starts.ravel(), lengths.ravel()).packed()
    return tidied(Jagged(pieces.values, pieces.splits[:: len(parts)].copy()))


@block_rule("Pack")
def _stack_on_block(run: Kernel, values: Sequence[Batched], *, axis: int) -> Column | None:
    if (found := _along(values, axis, added=1)) is None:
        return None
    frame, along = found
    return frame.column(run(frame.tensors, axis=along))


@block_rule("Unpack")
def _unstack_on_block(run: Kernel, value: Column, *, axis: int) -> list[Column] | None:
    if (found := _along([value], axis)) is None:
        return None
    frame, along = found
    return list(map(frame.column, run(*frame.tensors, axis=along)))


@block_rule("Split")
def _split_on_block(run: Kernel, split_dim: Batched, value: Batched) -> list[Column] | None:
    if not is_uniform(split_dim) or not (found := _along([value], scalar(split_dim, "split_dim"))):
        return None
    frame, along = found
    return list(map(frame.column, run(np.int32(along), *frame.tensors)))


@block_rule("SplitV")
def _split_v_on_block(
    run: Kernel, value: Batched, sizes: Batched, axis: Batched
) -> list[Column] | None:
    if isinstance(sizes, Column) or isinstance(axis, Column):
        return None
    if (found := _along([value], lone(axis, "split_dim"))) is None:
        return None
    frame, along = found
    return list(map(frame.column, run(*frame.tensors, sizes, np.int32(along))))


def _per_axis(input: Batched, amounts: Batched, *dims: int) -> tuple[Runs, Array, Array] | None:
    """The elements, each one's amounts for its first axis, and those of all for the other axes."""
    count = count_of([input, amounts])
    runs = runs_of(input, count)
    if runs is None or (found := numbers_of(amounts, count, runs.values.ndim, *dims)) is None:
        return None
    is_sound = (found >= 0).all() and is_unvaried(found[:, 1:])
    return (runs, found[:, 0], found[0, 1:]) if is_sound else None


@block_rule("Tile")
def _tile_on_block(run: Kernel, input: Batched, multiples: Batched) -> Column | None:
    if isinstance(input, Dense) and is_uniform(multiples):
        return Dense(run(input.tensor, np.concatenate([[1], multiples])))
    if (found := _per_axis(input, multiples)) is None:
        return None
    runs, times, others = found
    runs = runs._replace(values=run(runs.values, np.concatenate([[1], others])))
    splits, owners, places = enumerated(runs.lengths * times)
    return Jagged(runs.rows(runs.starts[owners] + places % runs.lengths[owners]), splits)


@block_rule("Pad", "PadV2")
def _pad_on_block(
    run: Kernel, input: Batched, paddings: Batched, *filler: Batched
) -> Column | None:
    if not all(map(is_uniform, filler)):
        return None
    if isinstance(input, Dense) and is_uniform(paddings):
        return Dense(run(input.tensor, np.concatenate([[[0, 0]], paddings]), *filler))
    if (found := _per_axis(input, paddings, 2)) is None:
        return None
    runs, amounts, others = found
    # One row of padding follows all values, and stands in wherever an element has no row.
    runs = runs._replace(values=run(runs.values, np.concatenate([[[0, 1]], others]), *filler))
    splits, owners, places = enumerated(runs.lengths + amounts.sum(axis=1))
    places -= amounts[owners, 0]
    is_own = (places >= 0) & (places < runs.lengths[owners])
    return tidied(Jagged(runs.rows(np.where(is_own, runs.starts[owners] + places, -1)), splits))
