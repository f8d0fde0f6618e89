"""Ranks and buckets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, by_entry, is_uniform
from graphdsl.executor.kernels.math.axes import element_shape, on_stacks
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import (
    FLOAT64,
    DType,
    kind_of,
)
from graphdsl.ops_defs.families.math.bins import bound_shape, top_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, scalar


@kernel("TopKV2")
def _top_k(input: Array, k: Array, *, index_type: DType[Any]) -> tuple[Array, Array]:
    count = scalar(k, "k")
    top_shape(Shape(input.shape), count)
    descending = -input if kind_of(input.dtype) == "f" else ~input
    indices = np.argsort(descending, kind="stable")[..., :count]
    return np.take_along_axis(input, indices, -1), indices.astype(index_type.numpy)


@kernel_factory("Bucketize")
def _bucketize(*, boundaries: Sequence[float], T: DType[Any]) -> Kernel:
    """As in TensorFlow, an integer is rounded to float32 before it is compared."""
    edges = np.array(boundaries, np.float64 if T is FLOAT64 else np.float32)

    def run(input: Array) -> Array:
        return edges.searchsorted(input.astype(edges.dtype, copy=False), "right").astype(np.int32)

    return run


def _search(edges: Array, values: Array, side: Literal["left", "right"]) -> Array:
    """No edge is less than a NaN, so from the left it lands first. numpy puts it last."""
    places: Array = edges.searchsorted(values, side)
    if side == "left" and kind_of(values.dtype) == "f":
        places[np.isnan(values)] = 0
    return places


@kernel("BoostedTreesBucketize")
def _boosted_trees_bucketize(features: Sequence[Array], boundaries: Sequence[Array]) -> list[Array]:
    buckets = []
    for values, edges in zip(features, boundaries, strict=True):
        Shape(values.shape).with_rank(1, "each of float_values")
        Shape(edges.shape).with_rank(1, "each of bucket_boundaries")
        buckets.append(_search(edges[:-1], values, "left").astype(np.int32))
    return buckets


def _bound(side: Literal["left", "right"]) -> Callable[..., Array]:
    def evaluate(sorted_inputs: Array, values: Array, *, out_type: DType[Any]) -> Array:
        bound_shape(Shape(sorted_inputs.shape), Shape(values.shape))
        places = np.empty(values.shape, out_type.numpy)
        for row, edges in enumerate(sorted_inputs):
            places[row] = _search(edges, values[row], side)
        return places

    return evaluate


kernel("LowerBound")(_bound("left"))
kernel("UpperBound")(_bound("right"))


@block_rule("TopKV2")
def _top_k_on_block(run: Kernel, input: Batched, k: Batched) -> tuple[Column | None, ...] | None:
    if not is_uniform(k) or not element_shape(input):
        return None
    if isinstance(input, Dense):
        return tuple(map(Dense, run(input.tensor, k)))
    values = on_stacks(input, lambda stack: run(stack, k)[0])
    return values, on_stacks(input, lambda stack: run(stack, k)[1])


@block_rule("LowerBound", "UpperBound")
def _bound_on_block(run: Kernel, sorted_inputs: Batched, values: Batched) -> Column | None:
    if isinstance(sorted_inputs, Column) or len(element_shape(values) or ()) != 2:
        return None
    # In a row that is not sorted, numpy's answer for one value depends on the value before it.
    if sorted_inputs.ndim != 2 or not (sorted_inputs[:, 1:] >= sorted_inputs[:, :-1]).all():
        return None

    def search(stack: Array) -> Array:
        count, rows, columns = stack.shape
        places: Array = run(sorted_inputs, stack.swapaxes(0, 1).reshape(rows, count * columns))
        return places.reshape(rows, count, columns).swapaxes(0, 1)

    return on_stacks(values, search)


@block_rule("BoostedTreesBucketize")
def _boosted_trees_bucketize_on_block(
    run: Kernel, features: list[Batched], boundaries: list[Any]
) -> list[Batched] | None:
    if not is_uniform(boundaries) or any(len(element_shape(each) or ()) != 1 for each in features):
        return None

    def buckets(values: Array, edges: Array) -> Array:
        found: Array = run([values.ravel()], [edges])[0]
        return found.reshape(values.shape)

    return [
        by_entry()(buckets, values, edges) if isinstance(values, Column) else buckets(values, edges)
        for values, edges in zip(features, boundaries, strict=True)
    ]
