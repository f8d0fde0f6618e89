"""Writing slices into a tensor. In a block, the elements' tensors lie end to end."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.paired_rows import PairedRows, paired_rows
from graphdsl.executor.kernels.arrays.views import is_unvaried, numbers_of, rows_in, tidied
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.families.arrays.gathers import expect_in_range
from graphdsl.ops_defs.families.arrays.partial_values import expect_sizes, vector
from graphdsl.ops_defs.families.arrays.scatters import expect_scatter
from graphdsl.ops_defs.rows import lengths_of, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor

# Changes an array in place: it takes the array, an index into it and the updates.
_Write: TypeAlias = Callable[[Any, Any, Any], None]

_WRITES: dict[str, _Write] = {
    "TensorScatterUpdate": operator.setitem,
    "TensorScatterAdd": np.add.at,
    "TensorScatterSub": np.subtract.at,
    "TensorScatterMax": np.maximum.at,
    "TensorScatterMin": np.minimum.at,
}


def _scattered(
    write: _Write, tensor: Tensor, indices: Array, updates: Tensor, policy: bytes
) -> Tensor:
    expect_scatter(Shape(tensor.shape), Shape(indices.shape), Shape(updates.shape))
    if not indices.size:
        return tensor
    sizes = np.array(tensor.shape[: indices.shape[-1]])
    if policy == b"IGNORE":
        is_inside = ((indices >= 0) & (indices < sizes)).all(-1)
        indices, updates = indices[is_inside], updates[is_inside]
    expect_in_range(indices, sizes)

    def written(pair: Sequence[Array]) -> Array:
        result = pair[0].copy()
        write(result, tuple(np.moveaxis(indices, -1, 0)), pair[1])
        return result

    if isinstance(tensor, Strings) and write is not operator.setitem:  # adding joins strings
        return tensors.from_python(written([tensor.to_objects(), updates.to_objects()]))
    return tensors.combine([tensor, updates], written)


def _tensor_scatter(write: _Write) -> Kernel:
    def run(
        tensor: Tensor, indices: Array, updates: Tensor, *, bad_indices_policy: bytes
    ) -> Tensor:
        return _scattered(write, tensor, indices, updates, bad_indices_policy)

    return run


for _name, _write in _WRITES.items():
    kernel(_name)(_tensor_scatter(_write))


@kernel("ScatterNd")
def _scatter_nd(
    indices: Array, updates: Tensor, shape: Array, *, bad_indices_policy: bytes
) -> Tensor:
    expect_sizes(dims := vector(shape, "shape"), "shape")
    zeros = tensors.zeros(dims, tensors.dtype_of(updates))
    return _scattered(np.add.at, zeros, indices, updates, bad_indices_policy)


def _pooled(indices: Batched, updates: Batched, splits: Offsets) -> PairedRows | None:
    """All updates, with coordinates that count in tensors whose rows these splits part."""
    rows = paired_rows(indices, updates, len(splits) - 1)
    if rows is None or rows.keys.ndim < 2 or not rows.keys.shape[-1]:
        return None
    coordinates = rows.keys.astype(np.int64)
    first = coordinates[..., :1]
    if ((first < 0) | (first >= rows.spread(lengths_of(splits)))).any():
        return None
    first += rows.spread(splits[:-1])
    return rows._replace(keys=coordinates)


@block_rule(*_WRITES)
def _tensor_scatter_on_block(
    run: Kernel, tensor: Batched, indices: Batched, updates: Batched
) -> Column | None:
    target = rows_in(tensor, count_of([tensor, indices, updates]))
    if target is None or (rows := _pooled(indices, updates, target.splits)) is None:
        return None
    return tidied(Jagged(run(target.values, rows.keys, rows.values), target.splits))


@block_rule("ScatterNd")
def _scatter_nd_on_block(
    run: Kernel, indices: Batched, updates: Batched, shape: Batched
) -> Column | None:
    dims = numbers_of(shape, count_of([indices, updates, shape]), None)
    if dims is None or not dims.size or dims.min() < 0 or not is_unvaried(dims[:, 1:]):
        return None
    splits = splits_of(dims[:, 0])
    if (rows := _pooled(indices, updates, splits)) is None:
        return None
    return tidied(Jagged(run(rows.keys, rows.values, np.r_[splits[-1], dims[0, 1:]]), splits))
