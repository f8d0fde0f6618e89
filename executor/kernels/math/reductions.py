"""Reductions and scans."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.math.arithmetic import truncate_div_integers
from graphdsl.executor.kernels.math.axes import along_axes
from graphdsl.executor.native import float_sums
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType, kind_of
from graphdsl.ops_defs.families.math.reductions import Axes, expect_entries
from graphdsl.ops_defs.shapes import Shape, distinct_axes, normalize_axis
from graphdsl.ops_defs.tensors import Array, Tensor, scalar, widened


def _float_sums(input: Array, axes: Axes, keep_dims: bool, divisor: int) -> Array | None:
    """The native sums, for float32 along axes that stand next to each other."""
    if input.dtype != np.float32 or not input.size or not axes:
        return None
    if (stop := max(axes) + 1) - (first := min(axes)) != len(axes):
        return None
    before, after = input.shape[:first], input.shape[stop:]
    rows = np.ascontiguousarray(input).reshape(math.prod(before), -1, math.prod(after))
    sums = float_sums.along_middle(rows, divisor)
    return sums.reshape(before + (1,) * (len(axes) * keep_dims) + after)[()]


def _sum(input: Array, axes: Axes, keep_dims: bool) -> Tensor:
    if (sums := _float_sums(input, axes, keep_dims, 1)) is not None:
        return sums
    wide = widened(input)
    return wide.sum(axes, wide.dtype, keepdims=keep_dims).astype(input.dtype, copy=False)


def _prod(input: Array, axes: Axes, keep_dims: bool) -> Tensor:
    return input.prod(axes, input.dtype, keepdims=keep_dims)


def _max(input: Array, axes: Axes, keep_dims: bool) -> Tensor:
    least = -np.inf if kind_of(input.dtype) == "f" else np.iinfo(input.dtype).min
    return input.max(axes, keepdims=keep_dims, initial=least)


def _min(input: Array, axes: Axes, keep_dims: bool) -> Tensor:
    most = np.inf if kind_of(input.dtype) == "f" else np.iinfo(input.dtype).max
    return input.min(axes, keepdims=keep_dims, initial=most)


def _mean(input: Array, axes: Axes, keep_dims: bool) -> Tensor:
    """Integers and half floats are summed in a wider type, so that the sum does not overflow."""
    count = math.prod([input.shape[axis] for axis in axes])
    if (means := _float_sums(input, axes, keep_dims, count)) is not None:
        return means
    if input.dtype.kind in "iu":
        total = input.sum(axes, keepdims=keep_dims)
        return truncate_div_integers(total, total.dtype.type(count or 1)).astype(input.dtype)
    wide = np.promote_types(input.dtype, np.float32)
    return (input.sum(axes, wide, keepdims=keep_dims) / count).astype(input.dtype)


def _all(input: Array, axes: Axes, keep_dims: bool) -> Tensor:
    return input.all(axes, keepdims=keep_dims)


def _any(input: Array, axes: Axes, keep_dims: bool) -> Tensor:
    return input.any(axes, keepdims=keep_dims)


def _reduction(reduce: Callable[[Array, Axes, bool], Tensor]) -> Kernel:
    def run(input: Array, axes: Array, *, keep_dims: bool) -> Tensor:
        return reduce(input, distinct_axes(axes.ravel().tolist(), input.ndim), keep_dims)

    return run


_REDUCTIONS = {
    "Sum": _sum,
    "Prod": _prod,
    "Max": _max,
    "Min": _min,
    "Mean": _mean,
    "All": _all,
    "Any": _any,
}
for _name, _reduce in _REDUCTIONS.items():
    kernel(_name)(_reduction(_reduce))


def _arg_extreme(find: Callable[..., Any], worst: float) -> Callable[..., Tensor]:
    def evaluate(input: Array, dimension: Array, *, output_type: DType[Any]) -> Tensor:
        axis = scalar(dimension, "dimension")
        expect_entries(Shape(input.shape), axis)
        if kind_of(input.dtype) == "f":  # numpy would choose a NaN, which TensorFlow passes over
            input = np.where(np.isnan(input), worst, input)
        return find(input, axis).astype(output_type.numpy)

    return evaluate


kernel("ArgMax")(_arg_extreme(np.argmax, -np.inf))
kernel("ArgMin")(_arg_extreme(np.argmin, np.inf))


def _scan(step: np.ufunc) -> Callable[..., Tensor]:
    def evaluate(x: Array, axis: Array, *, exclusive: bool, reverse: bool) -> Tensor:
        along = normalize_axis(scalar(axis, "axis"), x.ndim)
        order = slice(None, None, -1 if reverse else 1)
        rows = x.swapaxes(0, along)[order]
        if exclusive:
            rows = np.concatenate([np.full_like(rows[:1], step.identity), rows[:-1]])
        return step.accumulate(rows, 0, x.dtype)[order].swapaxes(0, along)

    return evaluate


kernel("Cumsum")(_scan(np.add))
kernel("Cumprod")(_scan(np.multiply))

_COMBINERS: dict[str, np.ufunc] = {
    "Sum": np.add,
    "Prod": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
    "All": np.logical_and,
    "Any": np.logical_or,
}


def _in_one_pass(combine: np.ufunc) -> Kernel:
    """Integers and bools do not round, so vectors of all lengths can be reduced at once."""

    def rule(run: Kernel, input: Batched, axes: Batched) -> Column | None:
        if not isinstance(input, Jagged) or isinstance(axes, Column) or axes.size != 1:
            return along_axes(run, input, axes)
        if input.values.ndim != 1 or input.values.dtype.kind not in "biu":
            return along_axes(run, input, axes)
        of_nothing, filled = run(input.values[:0], axes), np.flatnonzero(input.lengths)
        results = np.full(len(input), of_nothing)
        results[filled] = combine.reduceat(input.values, input.splits[filled], dtype=results.dtype)
        return Dense(results.reshape(-1, *of_nothing.shape))

    return rule


block_rule("Mean", "ArgMax", "ArgMin", "Cumsum", "Cumprod")(along_axes)
for _name, _combine in _COMBINERS.items():
    block_rule(_name)(_in_one_pass(_combine))
