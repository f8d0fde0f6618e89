"""Lets an op between a vector of strings and rows take a tensor of any rank, dense or ragged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from graphdsl.building.hints import TextLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import INT64, STRING, DType, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.ragged.rows import as_rows, deepened, widened

AnyText: TypeAlias = Operand[TString] | RaggedOperand[TString] | TextLike


def of_known_rank(ops: DenseOps, value: Any, dtype: DType[Any] | None = None) -> Any:
    """A dense or ragged operand. A ragged one gets int64 splits."""
    tensor = widened(ops, value, dtype)
    if tensor.shape.rank is None:
        raise InvalidArgumentError(f"the rank of {tensor!r} is unknown; state it with set_shape")
    return tensor


def rows_per_string(
    ops: DenseOps, input: AnyText, build: Callable[[Operand[TString]], Sequence[RaggedOperand[Any]]]
) -> list[Any]:
    """What `build` makes of a vector, with each row where its string was.

    A scalar gives its one row. Any other tensor gives ragged ones, with one more axis.
    """
    strings = of_known_rank(ops, input, STRING)
    if strings.shape.rank == 0:
        return [each.values for each in build(ops.stack([strings]))]
    if strings.shape.rank == 1:
        return list(build(strings))
    rows = deepened(ops, strings, strings.shape.rank - 1)
    return [rows.with_flat_values(each) for each in build(rows.flat_values)]


def entry_per_row(
    ops: DenseOps, input: Any, build: Callable[[RaggedOperand[Any]], Operand[Any]]
) -> Any:
    """The tensor without its last axis, whose rows `build` turns into a vector."""
    tensor = of_known_rank(ops, input)
    if isinstance(tensor, RaggedOperand):
        if tensor.shape.rank == 2:
            return build(tensor)
        return tensor.with_values(entry_per_row(ops, tensor.values, build))
    tensor.shape.with_rank_between(1, None, "input")
    sizes = ops.shape(tensor, out_type=INT64)
    splits = ops.range(0, ops.math.reduce_prod(sizes[:-1]) + 1, 1) * sizes[-1]
    result = ops.reshape(build(RaggedOperand(ops.reshape(tensor, [-1]), splits)), sizes[:-1])
    result.set_shape(tensor.shape[:-1])
    return result


def row_per_row(
    ops: DenseOps, input: Any, build: Callable[[RaggedOperand[Any]], RaggedOperand[Any]]
) -> Any:
    """What `build` makes of the rows of the last axis. Only a vector stays dense."""
    tensor = of_known_rank(ops, input)
    if tensor.shape.with_rank_between(1, None, "input").rank == 1:
        return build(as_rows(ops, tensor[None])).values
    rows = as_rows(ops, tensor)
    return (
        build(rows)
        if rows.shape.rank == 2
        else rows.with_values(row_per_row(ops, rows.values, build))
    )
