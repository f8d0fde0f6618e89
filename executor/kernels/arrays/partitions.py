"""Dealing slices out, and bringing them back together."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.paired_rows import paired_rows
from graphdsl.executor.kernels.arrays.views import tidied
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partitions import slice_shape, stitched_count, stitched_slice
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor


def _as_rows(data: Tensor, keys: Array) -> Tensor:
    """One row for each key."""
    return tensors.reshape(data, (keys.size, *data.shape[keys.ndim :]))


@kernel("DynamicPartition")
def _dynamic_partition(data: Tensor, partitions: Array, *, num_partitions: int) -> list[Tensor]:
    slice_shape(Shape(data.shape), Shape(partitions.shape), "partitions")
    ids = partitions.ravel()
    if (wrong := ids[(ids < 0) | (ids >= num_partitions)]).size:
        raise InvalidArgumentError(f"partitions holds {wrong[0]}, outside [0, {num_partitions})")
    rows = _as_rows(data, partitions)[ids.argsort(kind="stable")]
    return list(Jagged.of_lengths(rows, np.bincount(ids, minlength=num_partitions)))


@block_rule("DynamicPartition")
def _dynamic_partition_on_block(
    run: Kernel, data: Batched, partitions: Batched
) -> list[Jagged] | None:
    count = count_of([data, partitions])
    if (rows := paired_rows(partitions, data, count)) is None:
        return None
    owners = np.broadcast_to(rows.spread(np.arange(count)), rows.keys.shape)
    return [
        Jagged.of_lengths(values, np.bincount(own, minlength=count))
        for values, own in zip(run(rows.values, rows.keys), run(owners, rows.keys), strict=True)
    ]


@kernel("DynamicStitch")
def _dynamic_stitch(indices: Sequence[Array], data: Sequence[Tensor]) -> Tensor:
    stitched_slice([Shape(each.shape) for each in indices], [Shape(each.shape) for each in data])
    count, places = stitched_count(indices), np.concatenate([each.ravel() for each in indices])
    rows = tensors.concatenate(list(map(_as_rows, data, indices)))
    sources = np.full(count, -1)
    sources[places] = np.arange(len(places))
    if sources.min(initial=0) < 0:
        zeros = tensors.zeros((1, *rows.shape[1:]), tensors.dtype_of(rows))
        rows = tensors.concatenate([rows, zeros])
    return rows[sources]


@block_rule("DynamicStitch")
def _dynamic_stitch_on_block(
    run: Kernel, indices: list[Batched], data: list[Batched]
) -> Column | None:
    count = count_of(indices + data)
    found = [paired_rows(keys, values, count) for keys, values in zip(indices, data, strict=True)]
    parts = [each for each in found if each is not None and each.keys.min(initial=0) >= 0]
    if len(parts) < len(found):
        return None
    splits = splits_of(np.max([part.greatest_keys() for part in parts], axis=0) + 1)
    places = [part.keys + part.spread(splits[:-1]) for part in parts]
    return tidied(Jagged(run(places, [part.values for part in parts]), splits))
