"""Block rules for ops that take or give values with row splits.

The rows of all elements go through the kernel as one ragged tensor, which is then dealt out again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import flattened, tidied, vectors_in
from graphdsl.executor.kernels.ragged.splits import own_splits
from graphdsl.executor.registry import Kernel
from graphdsl.ops_defs.rows import check_splits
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


def dealt_out(results: Sequence[Tensor], outputs: Sequence[Output], owners: Offsets) -> Any:
    """A kernel's results for a whole block, as columns."""
    splits = results[outputs.index(Output.SPLITS)]
    bounds = splits[owners].astype(np.int64)
    deal: dict[Output, Callable[[Tensor], Column]] = {
        Output.ROWS: lambda result: tidied(Jagged(result, owners)),
        Output.SPLITS: lambda result: own_splits(result, owners),
        Output.VALUES: lambda result: Jagged(result, bounds),
    }
    return tuple(deal[output](result) for result, output in zip(results, outputs, strict=True))


def joined_rows(values: Batched, splits: Batched, count: int) -> Rows | None:
    """None unless each element's splits run from 0 to the number of its values."""
    flat, local = vectors_in(values, count), vectors_in(splits, count)
    if flat is None or local is None or not (sizes := local.lengths).all():
        return None
    firsts, lasts = local.splits[:-1], local.splits[1:] - 1
    if local.values[firsts].any() or (local.values[lasts] != flat.lengths).any():
        return None
    moved = local.values + flat.splits[:-1].repeat(sizes)
    return Rows(flat.values, np.delete(moved, firsts[1:]), local.splits - np.arange(count + 1))


def by_string(*outputs: Output, position: int = 0, flatten: bool = False) -> Kernel:
    """The rule of an op that makes a row of each string of one input. The others are uniform.

    With `flatten`, that input may have any rank.
    """

    def rule(run: Kernel, *inputs: Batched) -> Any:
        before, column, after = inputs[:position], inputs[position], inputs[position + 1 :]
        if not all(map(is_uniform, before + after)):
            return None
        if (strings := flattened(column) if flatten else vectors_in(column, len(column))) is None:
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
        return tidied(Jagged(run(*before, rows.values, rows.splits, *after), rows.owners))

    return rule
