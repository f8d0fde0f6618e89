"""The ragged tensors of a block, in the form that block rules work on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.views import rows_in, tidied
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.rows import counted_from, lengths_of, splits_of
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array


def lengths_and_values(nested_splits: Sequence[Batched], values: Batched) -> list[Jagged] | None:
    """The row lengths of each ragged axis, then the values; None if any element is ill-formed.

    Unlike splits, the lengths of several elements can simply be put end to end.
    """
    count = count_of([*nested_splits, values])
    parts: list[Jagged] = []
    for each in (values, *reversed(nested_splits)):
        part = rows_in(each, count)
        if part is not None and parts:
            part = _checked_lengths(part, parts[0].lengths)
        if part is None:
            return None
        parts.insert(0, part)
    return parts


def _checked_lengths(splits: Jagged, value_counts: Array) -> Jagged | None:
    """Each element's row lengths; None unless all have splits that divide that many values."""
    numbers, bounds = splits.values, splits.splits
    if numbers.ndim != 1 or not splits.lengths.all():
        return None
    lengths = np.delete(lengths_of(numbers), bounds[1:-1] - 1)
    is_wrong = numbers[bounds[:-1]].any() or (numbers[bounds[1:] - 1] != value_counts).any()
    if is_wrong or numbers.min() < 0 or lengths.min(initial=0) < 0:
        return None
    return Jagged(lengths, bounds - np.arange(len(bounds)))


def own_splits(splits: Array, owners: Offsets) -> Column:
    """Element `i`'s rows, from `owners[i]` to `owners[i + 1]`, as splits that start at 0."""
    sizes = lengths_of(owners) + 1
    places = splits_of(sizes)
    local = splits[counted_from(owners[:-1], places)] - splits[owners[:-1]].repeat(sizes)
    return tidied(Jagged(local, places))


def splits_by_element(lengths: Jagged, dtype: DType[Any]) -> Column:
    """Each element's splits, from its row lengths."""
    return own_splits(splits_of(lengths.values).astype(dtype.numpy, copy=False), lengths.splits)
