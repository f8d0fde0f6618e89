"""What the kernels of sparse ops share: checks of the three parts, and their form in a block."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense, as_jagged
from graphdsl.executor.blocks.rules import Batched, as_column
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.sparse.parts import count_and_rank, dense_dims
from graphdsl.ops_defs.rows import row_ids, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor

Parts: TypeAlias = tuple[Jagged, Jagged, Dense]  # the indices, values and shapes of many tensors


def are_parts(indices: Array, values: Tensor, shape: Array) -> bool:
    return bool(values.ndim == shape.ndim == 1 and indices.shape == values.shape + shape.shape)


def check_parts(indices: Array, values: Tensor, shape: Array) -> None:
    if not are_parts(indices, values, shape):
        count_and_rank(Shape(indices.shape), Shape(values.shape), Shape(shape.shape))


def flat_places(indices: Array, dims: Sequence[int], *, must_be_sorted: bool) -> Array:
    """Where each index lies in the flattened dense tensor."""
    places: Array
    try:
        if indices.size:
            places = np.ravel_multi_index(tuple(indices.T), dims)
        else:
            places = np.zeros(len(indices), np.int64)
    except ValueError:
        at = int(((indices < 0) | (indices >= np.array(dims))).any(axis=1).argmax())
        raise InvalidArgumentError(
            f"indices[{at}] is {indices[at].tolist()}, which is outside the shape {list(dims)}"
        ) from None
    if must_be_sorted and (stalls := places[1:] <= places[:-1]).any():
        at = int(stalls.argmax()) + 1
        is_repeated = places[at] == places[at - 1]
        problem = "is repeated" if is_repeated else "is out of order; use sparse.reorder first"
        raise InvalidArgumentError(f"indices[{at}] is {indices[at].tolist()}, which {problem}")
    return places


def regular_parts(parts: Sequence[Column]) -> Parts | None:
    """The parts of sparse tensors, if each has the shapes of one and all have one rank."""
    indices, values = (as_jagged(Column.of(part)) for part in parts[:2])
    shapes = as_dense(Column.of(parts[2]))
    if indices is None or values is None or shapes is None or values.values.ndim != 1:
        return None
    if len(shapes.element_shape) != 1 or indices.values.shape[1:] != shapes.element_shape:
        return None
    is_aligned = indices.splits is values.splits or np.array_equal(indices.splits, values.splits)
    return (indices, values, shapes) if is_aligned else None


def block_parts(parts: Sequence[Batched], count: int) -> Parts | None:
    return regular_parts([as_column(part, count) for part in parts])


def joint_places(indices: Jagged, sizes: Array, element: Array, *, must_be_sorted: bool) -> Array:
    """Where each entry lies if the dense tensors are flattened and put end to end."""
    dense_dims([len(sizes), *sizes.max(axis=0).tolist()], "the block's shape")
    limits = sizes[element]
    if (sizes < 0).any() or ((indices.values < 0) | (indices.values >= limits)).any():
        raise errors.InvalidArgumentError("an index is outside the dense shape")
    places: Array = indices.values[:, 0]
    for axis in range(1, sizes.shape[1]):
        places = places * limits[:, axis] + indices.values[:, axis]
    places = places + splits_of(sizes.prod(axis=1))[element]
    if must_be_sorted and (places[1:] <= places[:-1]).any():
        raise errors.InvalidArgumentError("the indices are out of order")
    return places


def checked_places(
    indices: Array, values: Tensor, shape: Array, *, is_sorted: bool = False
) -> Array:
    """`flat_places` of a tensor whose parts must fit each other."""
    check_parts(indices, values, shape)
    dense_dims(shape.tolist(), "the dense shape")
    return flat_places(indices, shape.tolist(), must_be_sorted=is_sorted)


def as_one(parts: Parts) -> tuple[Array, Tensor, Array] | None:
    """A block's tensors as one with a new first axis, unless an index or a size is too large."""
    indices, values, shapes = parts
    elements, sizes = row_ids(indices.lengths), np.append(len(shapes), shapes.tensor.max(0))
    if shapes.tensor.min(initial=0) < 0 or sizes.prod(dtype=np.float64) >= 2.0**62:
        return None
    if ((indices.values < 0) | (indices.values >= shapes.tensor[elements])).any():
        return None
    return np.column_stack([elements, indices.values]), values.values, sizes


def entries_by_element(indices: Array, values: Tensor, count: int) -> tuple[Jagged, Jagged]:
    """Undoes `as_one` for entries that are in the order of their elements."""
    splits = indices[:, 0].searchsorted(np.arange(count + 1))
    return Jagged(indices[:, 1:], splits), Jagged(values, splits)


def rows_end_to_end(parts: Parts) -> tuple[Array, Array] | None:
    """Each entry's row among those of all elements, and their splits, if each is in its own."""
    indices, _, shapes = parts
    if not shapes.tensor.shape[1] or (heights := shapes.tensor[:, 0]).min() < 0:
        return None
    expect_room(int(heights.sum(dtype=np.float64)) * 8)
    rows, lengths, splits = indices.values[:, 0], indices.lengths, splits_of(heights)
    if rows.min(initial=0) < 0 or (rows >= heights.repeat(lengths)).any():
        return None
    return rows + splits[:-1].repeat(lengths), splits
