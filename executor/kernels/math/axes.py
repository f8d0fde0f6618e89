"""Block rules for ops that work along axes of an element, so need elements of one shape."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, join_columns
from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.registry import Kernel
from graphdsl.ops_defs.tensors import Tensor


def element_shape(value: Batched) -> tuple[int | None, ...] | None:
    """The shape of the value for one element, as far as all elements agree on it."""
    if isinstance(value, Jagged):
        return (None, *value.values.shape[1:])
    if isinstance(value, Dense):
        return value.element_shape
    return None if isinstance(value, Column) else tuple(value.shape)


def on_stacks(column: Column, run: Callable[[Tensor], Tensor]) -> Column | None:
    """Runs a function of stacked elements, once for each shape that the column holds.

    This adds floats in the order that the kernel does, so a result never depends on its block.
    """
    if isinstance(column, Dense):
        return Dense(run(column.tensor))
    if not isinstance(column, Jagged):
        return None
    order = column.lengths.argsort(kind="stable")
    lengths, starts = column.lengths[order], column.splits[order]
    edges = [0, *(np.flatnonzero(lengths[1:] != lengths[:-1]) + 1).tolist(), len(order)]
    results = [
        Dense(run(column.values[starts[first:stop, np.newaxis] + np.arange(lengths[first])]))
        for first, stop in pairwise(edges)
    ]
    return join_columns(results).select(order.argsort())


def along_axes(run: Kernel, input: Batched, axes: Batched) -> Column | None:
    """The rule of an op whose second input names one or more axes of its first."""
    shape = element_shape(input)
    if shape is None or isinstance(axes, Column) or (axes < -len(shape)).any():
        return None
    return on_stacks(input, lambda stack: run(stack, axes + (axes >= 0)))


def along_last_axes(count: int) -> Kernel:
    """The rule of an op that treats each vector or matrix at the end of its first input alone."""

    def rule(run: Kernel, input: Batched, *others: Batched) -> Column | None:
        rank = len(element_shape(input) or ())
        if rank < count or not all(map(is_uniform, others)):
            return None
        if isinstance(input, Jagged) and rank > count:
            return Jagged(run(input.values, *others), input.splits)
        return on_stacks(input, lambda stack: run(stack, *others))

    return rule
