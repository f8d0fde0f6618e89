"""Placeholders, copies and checks. A plan resolves constants and identities without a kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor, describe, dtype_of, scalar


@kernel("CheckNumerics")
def _check_numerics(tensor: Array, *, message: bytes) -> Array:
    if not np.isfinite(tensor).all():
        found = "NaN" if np.isnan(tensor).any() else "an infinity"
        raise InvalidArgumentError(f"{message.decode(errors='replace')}: the tensor holds {found}")
    return tensor


@kernel("EnsureShape")
def _ensure_shape(input: Tensor, *, shape: Shape) -> Tensor:
    if not shape.admits(input.shape):
        raise ShapeError(f"wanted shape {shape}, found {Shape(input.shape)}")
    return input


@kernel_factory("Placeholder")
def placeholder(*, dtype: DType[Any], shape: Shape) -> NoReturn:
    """A plan only asks for this kernel if the placeholder is not fed."""
    raise InvalidArgumentError(f"the step needs this placeholder; feed it a {dtype}{shape}")


@kernel("Assert")
def assert_that(condition: Tensor, data: Sequence[Tensor], *, summarize: int) -> None:
    if not scalar(condition, "condition"):
        shown = " ".join(_summary(tensor, summarize) for tensor in data)
        raise InvalidArgumentError(f"assertion failed: {shown}")


def _summary(tensor: Tensor, limit: int) -> str:
    flat = tensor.reshape(-1)
    head = flat if limit < 0 else flat[:limit]
    items = [quote(item, 400) for item in head.items()] if isinstance(head, Strings) else head
    return f"[{' '.join(map(str, items))}{'...' if head.size < flat.size else ''}]"


@block_rule("Assert")
def _assert_on_block(run: Kernel, condition: Batched, data: Sequence[Batched]) -> tuple[()] | None:
    if isinstance(condition, Dense):
        return () if not condition.element_shape and condition.tensor.all() else None
    return () if not isinstance(condition, Column) and scalar(condition, "condition") else None


@block_rule("EnsureShape")
def _ensure_shape_on_block(run: Kernel, column: Batched, *, shape: Shape) -> Batched | None:
    if isinstance(column, Dense):
        return column if shape.admits(column.element_shape) else None
    if isinstance(column, Jagged) and shape.rank != 0 and shape[0] is None:
        return column if shape.admits(column.values.shape) else None
    return None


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
