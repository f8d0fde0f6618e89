"""What the crosses of `ops.sparse` and `ops.ragged` share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from graphdsl.building.hints import TensorLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseGroup
from graphdsl.generated.groups import SparseBuilders
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.values.ragged import RaggedOperand, RaggedValue
from graphdsl.values.sparse import SparseOperand, SparseValue

Matrix: TypeAlias = Operand[Any] | SparseOperand[Any] | RaggedOperand[Any]
Feature: TypeAlias = "Matrix | SparseValue | RaggedValue | TensorLike"

_DEFAULT_HASH_KEY = 0xDECAFCAFFE


def hash_attrs(num_buckets: int, hash_key: int | None) -> dict[str, Any]:
    return {
        "hashed_output": True,
        "num_buckets": num_buckets,
        "hash_key": hash_key or _DEFAULT_HASH_KEY,
    }


def parts_of(tensors: Sequence[SparseOperand[Any]]) -> list[list[Operand[Any]]]:
    """All indices, all values and all dense shapes."""
    return [
        [getattr(each, part) for each in tensors] for part in ("indices", "values", "dense_shape")
    ]


def matrices(group: DenseGroup, inputs: Sequence[Feature]) -> list[Matrix]:
    """The inputs as operands, with integers as int64 and sparse entries in row order."""
    if not isinstance(inputs, list | tuple) or not inputs:
        raise InvalidArgumentError(f"wanted a list of matrices to cross, found {inputs!r:.80}")
    ops = group._inner

    def widened(values: Operand[Any]) -> Operand[Any]:
        return ops.cast(values, INT64) if values.dtype.is_integer else values

    def matrix(value: Any) -> Matrix:
        if isinstance(value, SparseValue | RaggedValue):
            value = value.as_operand(ops)
        if isinstance(value, RaggedOperand):
            value.shape.with_rank(2, "each input of a cross")
            return value.with_flat_values(widened(value.flat_values))
        if not isinstance(value, SparseOperand):
            return widened(ops._operand(value))
        parts = value.indices, widened(value.values), value.dense_shape
        return SparseOperand(*SparseBuilders(ops.scope).sparse_reorder(*parts), value.dense_shape)

    return list(map(matrix, inputs))
