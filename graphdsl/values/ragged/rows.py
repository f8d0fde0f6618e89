"""What the ops on ragged tensors share: axes, splits, and checks that rows match."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from graphdsl.building.operands import Operand, Operation
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import INT64, DType, TBool, TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import ShapeError, normalize_axis
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.values import RaggedValue
from graphdsl.values.specs import as_symbolic

Tensor: TypeAlias = Operand[Any] | RaggedOperand[Any]

_RAGGED = frozenset({RaggedOperand, RaggedValue})


def is_ragged(*values: Any) -> bool:
    """Whether any of them is."""
    return not _RAGGED.isdisjoint(map(type, values))


def rank_of(tensor: Tensor) -> int:
    if tensor.shape.rank is None:
        raise ShapeError(
            f"beside a ragged tensor this op needs known ranks, but found {tensor!r}; "
            "state the shape of the (flat) values with set_shape"
        )
    return tensor.shape.rank


def axis_of(axis: Any, rank: int) -> int:
    """An axis counted from 0. Which ops to build depends on it, so it must be known now."""
    if isinstance(axis, Operand) and axis.shape.rank == 0:
        axis = axis if axis.type.value is None else axis.type.value.item()
    if not isinstance(axis, Integral):
        raise InvalidArgumentError(f"for a ragged tensor, axis must be an int, but is {axis!r:.80}")
    return normalize_axis(int(axis), rank)


def axes_of(axis: Any, rank: int) -> list[int]:
    """One axis or several, each once and in rising order."""
    known = axis.type.value if isinstance(axis, Operand) else axis
    given = known.tolist() if isinstance(known, np.ndarray | np.generic) else axis
    listed = given if isinstance(given, list | tuple | range) else [given]
    return sorted({axis_of(each, rank) for each in listed})


def as_int64(ops: DenseOps, indices: Operand[Any]) -> Operand[TInt64]:
    if not indices.dtype.is_integer:
        raise InvalidArgumentError(f"wanted integers, found {indices!r}; cast it")
    return indices if indices.dtype is INT64 else ops.cast(indices, INT64)


def widened(ops: DenseOps, value: Any, dtype: DType[Any] | None = None) -> Any:
    """A dense operand, or a ragged one with int64 splits, for any value that stands for one."""
    if not is_ragged(value):
        return ops._operand(value, dtype)
    ragged: RaggedOperand[Any] = as_symbolic(ops, value)
    if ragged.row_splits.dtype is INT64:
        return ragged
    splits = [as_int64(ops, each) for each in ragged.nested_row_splits]
    return RaggedOperand.nested(ragged.flat_values, splits, ragged.shape)


def depth_of(tensor: Tensor) -> int:
    """The ragged rank, which is 0 for a dense tensor."""
    return tensor.ragged_rank if isinstance(tensor, RaggedOperand) else 0


def as_rows(ops: DenseOps, tensor: Tensor) -> RaggedOperand[Any]:
    """A ragged tensor as it is, and a dense one as rows of one length."""
    if isinstance(tensor, RaggedOperand):
        return tensor
    tensor.shape.with_rank_between(2, None, "a tensor that is taken as rows")
    sizes = ops.shape(tensor, out_type=INT64)
    values = ops.reshape(tensor, ops.concat([sizes[:1] * sizes[1:2], sizes[2:]], 0))
    values.set_shape(tensor.shape[2:].prepend(None))
    return RaggedOperand(values, ops.range(0, sizes[0] + 1, 1) * sizes[1], tensor.shape)


def deepened(ops: DenseOps, tensor: Tensor, depth: int) -> Any:
    """The same tensor with a ragged rank of at least `depth`."""
    if depth_of(tensor) >= depth:
        return tensor
    rows = as_rows(ops, tensor)
    return rows.with_values(deepened(ops, rows.values, depth - 1))


def row_count(ops: DenseOps, tensor: Tensor) -> Operand[TInt64]:
    if isinstance(tensor, RaggedOperand):
        return tensor.nrows()
    return ops.shape(tensor, out_type=INT64)[0]


def splits_of(ops: DenseOps, lengths: Operand[TInt64]) -> Operand[TInt64]:
    return ops.concat([[0], ops.math.cumsum(lengths)], 0)


def check(ops: DenseOps, holds: Operand[TBool], *message: Any) -> Operation:
    """An op that fails with the message unless all of `holds` do."""
    return ops.assert_that(ops.math.reduce_all(holds), message)


def after(ops: DenseOps, checks: Sequence[Operation], tensor: Any) -> Any:
    """The tensor, whose values are only given once these checks have passed."""
    if not checks:
        return tensor
    if isinstance(tensor, RaggedOperand):
        return tensor.with_flat_values(after(ops, checks, tensor.flat_values))
    return ops.with_control_dependencies(checks).identity(tensor)


def same_splits(ops: DenseOps, left: Operand[Any], right: Operand[Any]) -> list[Operation]:
    """The check that two tensors have the same rows, if one is needed."""
    if left is right:
        return []
    right = ops.cast(right, left.dtype)
    # Cut to one length, or unequal ones would broadcast or fail with another message.
    left_size, right_size = ops.size(left), ops.size(right)
    agree = ops.math.reduce_all(left[:right_size] == right[:left_size])
    message: list[Any] = ["the ragged operands have different row_splits:", left, right]
    return [ops.assert_that(agree & (left_size == right_size), message)]


def over_same_rows(
    ops: DenseOps, tensors: Sequence[Tensor]
) -> tuple[RaggedOperand[Any], list[Any]]:
    """The first as rows, and the `values` of each. All must have those rows."""
    first, *others = (as_rows(ops, each) for each in tensors)
    for each in others:
        first.shape[:2].merge(each.shape[:2], "the first two sizes of the operands")
    checks = [c for each in others for c in same_splits(ops, first.row_splits, each.row_splits)]
    return first, [after(ops, checks, each.values) for each in (first, *others)]
