"""Combines sets. In a block, the element is one more axis in front of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.views import is_unvaried, side_by_side
from graphdsl.executor.kernels.sparse.parts import (
    Parts,
    as_one,
    block_parts,
    check_parts,
    entries_by_element,
    flat_places,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.errors import InternalError, InvalidArgumentError
from graphdsl.ops_defs.families.sparse.parts import dense_dims
from graphdsl.ops_defs.families.sparse.sets import groups_shape
from graphdsl.ops_defs.rows import greatest_of_rows
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor

# Whether a value is kept if it is in neither set, only the first, only the second, or both.
_KEPT = {
    b"a-b": np.array([False, True, False, False]),
    b"b-a": np.array([False, False, True, False]),
    b"intersection": np.array([False, False, False, True]),
    b"union": np.array([False, True, True, True]),
}


class Sets(NamedTuple):
    """Each value, and the number of its set in a tensor of this shape."""

    values: Tensor
    groups: Offsets
    shape: Shape


def _sets(parts: Sequence[Tensor], is_sorted: bool) -> Sets:
    """From a dense tensor, or from the three parts of a sparse one."""
    if len(parts) == 1:
        dense = parts[0]
        groups = np.arange(dense.size) // max([1, *dense.shape[-1:]])
        return Sets(dense.reshape(-1), groups, Shape(dense.shape))
    indices, values, shape = parts
    check_parts(indices, values, shape)
    dims = dense_dims(shape.tolist(), "the dense shape")
    try:
        places = flat_places(indices, shape.tolist(), must_be_sorted=is_sorted)
    except InvalidArgumentError as error:  # the code is TensorFlow's, for indices that it trusted
        raise (error if is_sorted else InternalError(error.message)) from None
    return Sets(values, places // max([1, *shape[-1:].tolist()]), dims)


def _distinct(values: Tensor, groups: Offsets) -> tuple[Offsets, Offsets]:
    """The order that sorts values within their groups, and where in that each new one starts."""
    if isinstance(values, Strings):
        values = np.unique(values.to_objects(), return_inverse=True)[1]
    order = np.lexsort([values, groups])
    is_new = np.diff(groups[order], prepend=-1) > 0
    is_new[1:] |= np.diff(values[order]) != 0
    return order, np.flatnonzero(is_new)


def _operation(first_parts: int) -> Kernel:
    def run(*inputs: Tensor, set_operation: bytes, validate_indices: bool) -> tuple[Tensor, ...]:
        a, b = (_sets(x, validate_indices) for x in (inputs[:first_parts], inputs[first_parts:]))
        dims = groups_shape(a.shape, b.shape).known_dims or ()
        values, groups = tensors.concatenate([a.values, b.values]), np.append(a.groups, b.groups)
        order, starts = _distinct(values, groups)
        membership = np.bitwise_or.reduceat(1 + (order >= len(a.groups)), starts)
        kept = order[starts[_KEPT[set_operation][membership]]]
        groups = groups[kept]
        places = np.arange(len(kept)) - groups.searchsorted(groups)
        outer = np.unravel_index(groups, dims) if len(kept) else [groups] * len(dims)
        shape = np.array([*dims, places.max(initial=-1) + 1])
        return np.column_stack([*outer, places]), values[kept], shape

    return run


def _stacked(parts: Sequence[Batched], count: int) -> Sequence[Tensor] | None:
    """The inputs for all elements at once, if their sets lie in tensors of one shape."""
    if len(parts) == 1:
        dense = side_by_side(parts[0], count)
        return None if dense is None or dense.ndim < 3 else [dense]
    found = block_parts(parts, count)
    if found is None or found[2].element_shape[0] < 2 or not is_unvaried(found[2].tensor[:, :-1]):
        return None
    return as_one(found)


def _operation_on_block(first_parts: int) -> Kernel:
    def rule(run: Kernel, *inputs: Batched) -> Parts | None:
        count = count_of(inputs)
        a, b = _stacked(inputs[:first_parts], count), _stacked(inputs[first_parts:], count)
        if a is None or b is None:
            return None
        joined, flat, shape = run(*a, *b)
        indices, values = entries_by_element(joined, flat, count)
        shapes = np.tile(shape[1:], (count, 1))
        shapes[:, -1] = greatest_of_rows(joined[:, -1] + 1, indices.splits)
        return indices, values, Dense(shapes)

    return rule


for _name, _parts in ("DenseToDense", 1), ("DenseToSparse", 1), ("SparseToSparse", 3):
    kernel(f"{_name}SetOperation")(_operation(_parts))
    block_rule(f"{_name}SetOperation")(_operation_on_block(_parts))


@kernel("SetSize")
def _size(*parts: Tensor, validate_indices: bool) -> Array:
    sets = _sets(parts, validate_indices)
    dims = groups_shape(sets.shape).known_dims or ()
    order, starts = _distinct(sets.values, sets.groups)
    sizes = np.bincount(sets.groups[order[starts]], minlength=math.prod(dims))
    return sizes.astype(np.int32).reshape(dims)


@block_rule("SetSize")
def _size_on_block(run: Kernel, *parts: Batched) -> Column | None:
    if (stacked := _stacked(parts, count_of(parts))) is None:
        return None
    expect_room(math.prod(stacked[2][:-1].tolist()) * 8)
    return Dense(run(*stacked))
