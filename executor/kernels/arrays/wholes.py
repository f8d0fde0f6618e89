"""A tensor's copy, and its truth as a condition."""

from __future__ import annotations

import math

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, as_jagged
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, describe, dtype_of


@kernel("Snapshot")
def _snapshot(input: Tensor) -> Tensor:
    return input


def _are_true(entries: Tensor) -> Tensor:
    if dtype_of(entries).is_handle:
        raise InvalidArgumentError(f"{describe(entries)} is neither true nor false")
    return entries.ends > entries.starts if isinstance(entries, Strings) else entries.astype(bool)


@kernel("ToBool")
def _to_bool(input: Tensor) -> Tensor:
    return np.bool(input.size) if input.ndim else _are_true(input)


@block_rule("ToBool")
def _to_bool_on_block(run: Kernel, input: Column) -> Column | None:
    if (rows := as_jagged(input)) is not None:
        return Dense(rows.lengths * math.prod(rows.values.shape[1:]) > 0)
    return Dense(_are_true(input.tensor)) if isinstance(input, Dense) else None
