"""Fills the empty rows of a ragged matrix, as if its values were those of a sparse vector."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.views import numbers_of, rows_in
from graphdsl.executor.kernels.sparse.layouts import fill_empty_rows, fill_empty_rows_on_block
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.families.ragged.filling import filled_count
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor, scalar


@kernel("RaggedFillEmptyRows")
def _fill(rows: Array, values: Tensor, nrows: Array, default: Tensor) -> tuple[Tensor, ...]:
    filled_count(Shape(rows.shape), Shape(values.shape), Shape(default.shape))
    shape = np.array([scalar(nrows, "nrows")])
    indices, *others = fill_empty_rows(rows[:, np.newaxis], values, shape, default)
    return indices[:, 0], *others


@block_rule("RaggedFillEmptyRows")
def _fill_on_block(run: Kernel, *inputs: Batched) -> tuple[Column, ...] | None:
    count = count_of(inputs)
    rows, heights = rows_in(inputs[0], count), numbers_of(inputs[2], count)
    if rows is None or heights is None:
        return None
    indices, shapes = Jagged(rows.values[:, np.newaxis], rows.splits), Dense(heights[:, np.newaxis])
    found = fill_empty_rows_on_block(fill_empty_rows, indices, inputs[1], shapes, inputs[3])
    return found and (Jagged(found[0].values[:, 0], found[0].splits), *found[1:])
