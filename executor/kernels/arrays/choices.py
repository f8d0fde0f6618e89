"""Picking entries by a condition."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.arrays.short_axes import chosen, is_large
from graphdsl.executor.kernels.arrays.views import first_of, frame_of
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.families.arrays.choices import selected
from graphdsl.ops_defs.rows import lengths_of
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, Tensor


@kernel("Select")
def _select_rows(condition: Array, t: Tensor, e: Tensor) -> Tensor:
    if not condition.shape == t.shape == e.shape:
        selected(Shape(condition.shape), Shape(t.shape), Shape(e.shape))
        condition = condition.reshape(condition.shape + (1,) * (t.ndim - condition.ndim))
    return _select(condition, t, e)


@kernel("SelectV2")
def _select(condition: Array, t: Tensor, e: Tensor) -> Tensor:
    try:
        if is_large(t) or is_large(e):
            return chosen(condition, t, e)
        if type(t) is np.ndarray and t.ndim:
            return np.where(condition, t, e)
        return tensors.combine([t, e], lambda pair: np.where(condition, *pair))
    except ValueError:
        shapes = f"{Shape(condition.shape)}, {Shape(t.shape)} and {Shape(e.shape)}"
        raise ShapeError(f"shapes {shapes} cannot be broadcast together") from None


@kernel("Where")
def _where(input: Array) -> Array:
    Shape(input.shape).with_rank_between(1, None, "input")
    return np.argwhere(input)


@block_rule("Select")
def _select_rows_on_block(run: Kernel, condition: Batched, t: Batched, e: Batched) -> Column | None:
    frame = frame_of([condition, t, e], keeps_rows=first_of(condition).ndim > 0)
    if frame is None:
        return None
    flags, ifs, elses = frame.tensors
    if frame.shift and flags.ndim == 2 and ifs.ndim > 2:  # each element has a flag for each row
        run(*map(first_of, (condition, t, e)))
        flags = np.broadcast_to(flags.reshape(flags.shape + (1,) * (ifs.ndim - 2)), ifs.shape)
    return frame.column(run(flags, ifs, elses))


@block_rule("Where")
def _where_on_block(run: Kernel, input: Column) -> Jagged | None:
    if (jagged := as_jagged(input)) is None:
        return None
    found = run(jagged.values)
    splits = np.searchsorted(found[:, 0], jagged.splits)
    found[:, 0] -= jagged.splits[:-1].repeat(lengths_of(splits))
    return Jagged(found, splits)
