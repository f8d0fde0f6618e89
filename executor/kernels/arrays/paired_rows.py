"""A block's indices or ids, with the values that they belong to, as if of one long element."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.arrays.views import rows_in
from graphdsl.ops_defs.rows import greatest_of_rows, lengths_of
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor


class PairedRows(NamedTuple):
    """Element `i` has the rows from `splits[i]` to `splits[i + 1]` of both tensors."""

    keys: Array
    values: Tensor
    splits: Offsets

    def spread(self, numbers: Offsets) -> Offsets:
        """One number for each element, made to broadcast against its keys."""
        return numbers.repeat(lengths_of(self.splits)).reshape(-1, *[1] * (self.keys.ndim - 1))

    def greatest_keys(self) -> Offsets:
        """For each element, its greatest key, and at least -1."""
        of_rows = self.keys.max(tuple(range(1, self.keys.ndim)), initial=-1)
        return greatest_of_rows(of_rows, self.splits, -1)


def paired_rows(keys: Batched, values: Batched, count: int) -> PairedRows | None:
    """None unless each element has as many rows of keys as of values."""
    left, right = rows_in(keys, count), rows_in(values, count)
    if left is None or right is None or not np.array_equal(left.splits, right.splits):
        return None
    return PairedRows(left.values, right.values, left.splits)
