"""Block rules for ops that take or give values with row splits.

The rows of all elements go through the kernel as one ragged tensor, which is then dealt out again.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense, as_jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of, is_uniform
from graphdsl.executor.registry import Kernel
from graphdsl.ops_defs.rows import check_splits, counted_from, lengths_of, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor


class Output(Enum):
    """What an output has entries for."""

    ROWS = auto()  # one for each row, or string, of the input
    SPLITS = auto()  # the row splits of the outputs that are `VALUES`
    VALUES = auto()


class Rows(NamedTuple):
    """The rows of a block. Element `i` has those from `owners[i]` to `owners[i + 1]`."""

    values: Tensor
    splits: Offsets
    owners: Offsets


def checked_splits(values: Tensor, splits: Array, what: str) -> Offsets:
    """The splits of a vector, as a native loop takes them."""
    Shape(values.shape).with_rank(1, "the values")
    check_splits(splits, len(values), what)
    return np.ascontiguousarray(splits, np.int64)


def per_element(tensor: Tensor, owners: Offsets) -> Column:
    jagged = Jagged(tensor, owners)
    return as_dense(jagged) or jagged


def own_splits(splits: Array, owners: Offsets) -> Column:
    """Each element's part of a block's row splits, counted from 0."""
    sizes = lengths_of(owners) + 1
    places = splits_of(sizes)
    local = splits[counted_from(owners[:-1], places)] - splits[owners[:-1]].repeat(sizes)
    return per_element(local, places)


def dealt_out(results: Sequence[Tensor], outputs: Sequence[Output], owners: Offsets) -> Any:
    """A kernel's results for a whole block, as columns."""
    splits = results[outputs.index(Output.SPLITS)]
    bounds = splits[owners].astype(np.int64)
    return tuple(
        Jagged(result, bounds)
        if output is Output.VALUES
        else (own_splits if output is Output.SPLITS else per_element)(result, owners)
        for result, output in zip(results, outputs, strict=True)
    )


def vectors(column: Batched, *, flatten: bool = False) -> Jagged | None:
    """The elements, if they are vectors. With `flatten` any rank counts as one."""
    if flatten and isinstance(column, Dense):
        column = Dense(column.tensor.reshape((len(column), math.prod(column.element_shape))))
    jagged = as_jagged(column)
    return jagged if jagged is not None and jagged.values.ndim == 1 else None


def joined_rows(values: Batched, splits: Batched, count: int) -> Rows | None:
    """None unless each element's splits run from 0 to the number of its values."""
    flat, local = vectors(as_column(values, count)), vectors(as_column(splits, count))
    if flat is None or local is None or not (sizes := local.lengths).all():
        return None
    firsts, lasts = local.splits[:-1], local.splits[1:] - 1
    if local.values[firsts].any() or (local.values[lasts] != flat.lengths).any():
        return None
    moved = local.values + flat.splits[:-1].repeat(sizes)
    return Rows(flat.values, np.delete(moved, firsts[1:]), local.splits - np.arange(count + 1))


def by_string(*outputs: Output, position: int = 0, flatten: bool = False) -> Kernel:
    """The rule of an op that makes a row of each string of one input. The others are uniform."""

    def rule(run: Kernel, *inputs: Batched) -> Any:
        before, after = inputs[:position], inputs[position + 1 :]
        strings = vectors(inputs[position], flatten=flatten)
        if strings is None or not all(map(is_uniform, before + after)):
            return None
        return dealt_out(run(*before, strings.values, *after), outputs, strings.splits)

    return rule


def by_row(position: int = 0) -> Kernel:
    """The rule of an op that makes one entry of each row of two inputs: values, then splits."""

    def rule(run: Kernel, *inputs: Batched) -> Column | None:
        before, after = inputs[:position], inputs[position + 2 :]
        rows = joined_rows(inputs[position], inputs[position + 1], count_of(inputs))
        if rows is None or not all(map(is_uniform, before + after)):
            return None
        return per_element(run(*before, rows.values, rows.splits, *after), rows.owners)

    return rule
