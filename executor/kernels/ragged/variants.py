"""Encodes ragged tensors as variants and stacks them again, one at a time or a block at once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_jagged, side_by_side
from graphdsl.executor.blocks.packed_columns import EncodedRagged, RaggedColumn
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.ragged.splits import lengths_and_values, splits_by_element
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.ragged.splits import check_nested, uniform_splits
from graphdsl.ops_defs.families.ragged.variants import encoded_ragged_rank
from graphdsl.ops_defs.rows import lengths_of, splits_of
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, Tensor


@kernel("RaggedTensorToVariant")
def to_variant(nested_splits: Sequence[Array], values: Tensor, *, batched_input: bool) -> Tensor:
    check_nested(nested_splits, values)
    parts = [*map(lengths_of, nested_splits), values]
    if not batched_input:
        return EncodedRagged(parts)
    Shape(values.shape).with_rank_between(1, None, "a tensor that is split into rows")
    return RaggedColumn(_rows(parts), len(parts[0])).stacked()


def _rows(parts: Sequence[Tensor]) -> list[Column]:
    """The parts of each row of the ragged tensor that has these parts."""
    if len(parts) == 1:
        return [Dense(parts[0])]
    rows: list[Column] = []
    splits = np.arange(len(parts[0]) + 1)
    for lengths, divided in pairwise(parts):
        splits = splits_of(lengths)[splits]
        rows.append(Jagged(divided, splits))
    return rows


@block_rule("RaggedTensorToVariant")
def _to_variant_on_block(
    run: Kernel, nested_splits: Sequence[Batched], values: Batched, *, batched_input: bool
) -> Column | None:
    count = count_of([*nested_splits, values])
    if not nested_splits and not batched_input:
        return RaggedColumn([values], count)
    if (parts := lengths_and_values(nested_splits, values)) is None:
        return None
    if not batched_input:
        return RaggedColumn(parts, count)
    rows = parts[0].lengths
    if (rows != rows[0]).any():
        return None
    return RaggedColumn(_rows([part.values for part in parts]), count, (int(rows[0]),))


@kernel("RaggedTensorFromVariant")
def from_variant(
    encoded: Tensor,
    *,
    input_ragged_rank: int,
    output_ragged_rank: int,
    Tvalues: DType[Any],
    Tsplits: DType[Any],
) -> tuple[list[Array], Tensor]:
    ragged_rank = encoded_ragged_rank(input_ragged_rank, output_ragged_rank, encoded.ndim)
    if not encoded.size:
        nested = uniform_splits((*encoded.shape, *[0] * (ragged_rank + 1)))[:output_ragged_rank]
        return [each.astype(Tsplits.numpy) for each in nested], tensors.zeros([0], Tvalues)
    if not encoded.ndim:
        *lengths, values = parts = tensors.expect(encoded, EncodedRagged, "encoded_ragged").parts
        _check_dtypes(list(map(tensors.dtype_of, parts)), ragged_rank, Tvalues, Tsplits)
        return [splits_of(each).astype(Tsplits.numpy, copy=False) for each in lengths], values
    column = RaggedColumn.of_variants(encoded[np.newaxis])
    _check_dtypes(column.dtypes, ragged_rank, Tvalues, Tsplits)
    splits, values = _decoded(column, output_ragged_rank, Tsplits)
    return [each.at(0) if isinstance(each, Column) else each for each in splits], values.at(0)


@block_rule("RaggedTensorFromVariant")
def _from_variant_on_block(
    run: Kernel,
    encoded: Column,
    *,
    input_ragged_rank: int,
    output_ragged_rank: int,
    Tvalues: DType[Any],
    Tsplits: DType[Any],
) -> tuple[list[Batched], Column] | None:
    if not isinstance(encoded, RaggedColumn) or not encoded.stack_size:
        return None
    ragged_rank = encoded_ragged_rank(input_ragged_rank, output_ragged_rank, len(encoded.dims))
    _check_dtypes(encoded.dtypes, ragged_rank, Tvalues, Tsplits)
    return _decoded(encoded, output_ragged_rank, Tsplits)


def _check_dtypes(
    found: Sequence[DType[Any]], ragged_rank: int, dtype: DType[Any], splits_dtype: DType[Any]
) -> None:
    if found != [*[splits_dtype] * ragged_rank, dtype]:
        splits = f" with {found[0]} splits" if len(found) > 1 else ""
        raise errors.InvalidArgumentError(
            f"wanted {dtype} values of ragged rank {ragged_rank} with {splits_dtype} splits, "
            f"but the variant holds {found[-1]} of ragged rank {len(found) - 1}{splits}"
        )


def _decoded(
    column: RaggedColumn, output_ragged_rank: int, splits_dtype: DType[Any]
) -> tuple[list[Batched], Column]:
    *lengths, values = parts = [Column.of(part) for part in column.parts.columns]
    size = column.stack_size
    if not output_ragged_rank:
        return [], values.batched(size) if column.dims else values
    if not column.dims:
        return [splits_by_element(_joinable(each), splits_dtype) for each in lengths], values
    joinable = [_joinable(part) for part in parts]
    row_counts = Jagged(joinable[0].lengths, np.arange(column.count + 1) * size)
    *inner, joined = [Jagged(part.values, part.splits[::size]) for part in joinable]
    outer = [each.astype(splits_dtype.numpy) for each in uniform_splits(column.dims)]
    own = [splits_by_element(each, splits_dtype) for each in (row_counts, *inner)]
    return [*outer, *own], joined


def _joinable(part: Column) -> Jagged:
    if (jagged := as_jagged(side_by_side(part))) is None:
        shapes = list(dict.fromkeys(Shape(each.shape) for each in part))
        raise ShapeError(
            "ragged tensors are stacked if their values have a first size and agree in all others, "
            f"but they have the shapes {', '.join(map(str, shapes[:5]))}"
        )
    return jagged
