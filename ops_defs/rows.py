"""Values divided into rows: row `i` is `values[splits[i]:splits[i + 1]]`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.row_numbers import counted
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Offsets


def splits_of(lengths: Offsets | Sequence[int]) -> Offsets:
    splits = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=splits[1:])
    return splits


def lengths_of(splits: Offsets) -> Offsets:
    return splits[1:] - splits[:-1]


def row_ids(lengths: Offsets) -> Offsets:
    """The row of each value."""
    return counted(np.arange(len(lengths)), np.ascontiguousarray(lengths, np.int64), 0)


def counted_from(starts: Offsets | int, splits: Offsets) -> Offsets:
    """For each value, its row's start plus its place in that row."""
    lengths = lengths_of(splits).astype(np.int64, copy=False)
    return counted(np.full(len(lengths), starts, np.int64), lengths, 1)


def greatest_of_rows(values: Offsets, splits: Offsets, of_empty: int = 0) -> Offsets:
    found, filled = np.full(len(splits) - 1, of_empty), np.flatnonzero(lengths_of(splits))
    found[filled] = np.maximum.reduceat(values, splits[filled])
    return found


def check_splits(splits: Offsets, value_count: int | None, what: str = "row_splits") -> None:
    if splits.ndim != 1 or not splits.size:
        raise ShapeError(
            f"{what} must be a vector with at least one entry, but has shape {Shape(splits.shape)}"
        )
    if splits[0] != 0:
        raise InvalidArgumentError(f"{what} must start at 0, but start at {splits[0]}")
    check_sorted(splits, what)
    if value_count is not None and splits[-1] != value_count:
        raise InvalidArgumentError(
            f"{what} must end at the number of values, {value_count}, but end at {splits[-1]}"
        )


def check_sorted(numbers: Offsets, what: str) -> None:
    if (falls := numbers[1:] < numbers[:-1]).any():
        at = int(falls.argmax())
        raise InvalidArgumentError(
            f"{what} must not decrease, but {numbers[at]} is followed by {numbers[at + 1]}"
        )
