"""Takes a signature's inputs apart into the tensors of its graph, and puts its outputs together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import ops_of
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.codec.models import TensorInfo
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape
from graphdsl.values.ragged import RaggedOperand, RaggedSpec, RaggedValue
from graphdsl.values.sparse import SparseOperand, SparseSpec, SparseValue, as_array
from graphdsl.values.specs import CompositeValue, TensorSpec, spec_of

AnySpec = TensorSpec | SparseSpec | RaggedSpec
Symbolic = Operand[Any] | SparseOperand[Any] | RaggedOperand[Any]

_SPARSE_PARTS = ("indices", "values", "dense_shape")


def spec_for(info: TensorInfo) -> AnySpec:
    if info.layout == "ragged":
        return RaggedSpec(info.dtype, info.shape, len(info.tensors) - 1, info.splits_dtype)
    return (SparseSpec if info.layout == "sparse" else TensorSpec)(info.dtype, info.shape)


def value_parts(spec: AnySpec, value: Any) -> list[Any]:
    """The tensors of a list, an array, or a sparse or ragged value."""
    if isinstance(spec, SparseSpec):
        sparse = _as_sparse(spec, value)
        _expect_shape(spec, Shape(sparse.shape))
        return [sparse.indices, tensors.from_python(sparse.values, spec.dtype), sparse.dense_shape]
    if isinstance(spec, RaggedSpec):
        ragged = _as_ragged(spec, value)
        _expect_shape(spec, Shape(ragged.shape))
        return [tensors.from_python(ragged.flat_values, spec.dtype), *ragged.nested_row_splits]
    if isinstance(value, CompositeValue):
        raise _other_layout(spec, f"a {type(value).__name__}")
    tensor = tensors.from_python(value, spec.dtype)
    _expect_shape(spec, Shape(tensor.shape))
    return [tensor]


def _as_sparse(spec: SparseSpec, value: Any) -> SparseValue:
    if isinstance(value, Mapping) and set(value) == set(_SPARSE_PARTS):
        value = tuple(value[part] for part in _SPARSE_PARTS)
    if isinstance(value, tuple) and len(value) == len(_SPARSE_PARTS):
        return SparseValue(value[0], as_array(value[1], spec.dtype), value[2])
    if isinstance(value, SparseValue):
        return value
    if not isinstance(value, RaggedValue):
        value = RaggedValue.from_list(value, spec.dtype, max(1, (spec.shape.rank or 0) - 1))
    sparse: SparseValue = value.to_sparse()
    # Rows only show the least that the sizes can be.
    sizes = [max(size, spec.shape[axis] or 0) for axis, size in enumerate(sparse.shape)]
    return SparseValue(sparse.indices, sparse.values, [len(value), *sizes[1:]])


def _as_ragged(spec: RaggedSpec, value: Any) -> RaggedValue:
    if isinstance(value, SparseValue):
        raise _other_layout(spec, "a SparseValue")
    if not isinstance(value, RaggedValue):
        value = RaggedValue.from_list(value, spec.dtype, spec.ragged_rank)
    ragged: RaggedValue = value
    _expect_ragged_rank(spec, ragged.ragged_rank)
    inner = spec.shape[spec.ragged_rank + 1 :].known_dims
    if inner and ragged.flat_values.shape == (0,):  # an empty list cannot show them
        return ragged.with_flat_values(ragged.flat_values.reshape(0, *inner))
    return ragged


def operand_parts(spec: AnySpec, operand: Symbolic) -> list[Any]:
    """The tensors of a dense, sparse or ragged operand."""
    if isinstance(spec, SparseSpec) and isinstance(operand, RaggedOperand):
        operand = operand.to_sparse()
    found = spec_of(operand)
    if type(found) is not type(spec):
        raise _other_layout(spec, repr(found))
    if operand.dtype is not spec.dtype:
        raise InvalidArgumentError(f"wanted {spec}, found {found}; cast it, or parse it as that")
    _expect_shape(spec, operand.shape)
    if isinstance(spec, RaggedSpec) and isinstance(operand, RaggedOperand):
        _expect_ragged_rank(spec, operand.ragged_rank)
        ops = ops_of(operand.row_splits)
        splits = [ops.cast(each, spec.row_splits_dtype) for each in operand.nested_row_splits]
        return [operand.flat_values, *splits]
    return list(operand.parts()) if isinstance(operand, SparseOperand) else [operand]


def _other_layout(spec: AnySpec, found: str) -> InvalidArgumentError:
    feature = {SparseSpec: "Sparse", RaggedSpec: "Ragged"}.get(type(spec), "Fixed")
    return InvalidArgumentError(f"wanted {spec}, found {found}; parse it as {feature}")


def _expect_shape(spec: AnySpec, found: Shape) -> None:
    if not spec.shape.is_compatible_with(found):
        lacks_batch = bool(spec.shape.rank) and spec.shape[1:].is_compatible_with(found)
        fix = "; the signature takes a batch, so batch the input first" if lacks_batch else ""
        raise InvalidArgumentError(f"wanted {spec}, found the shape {found}{fix}")


def _expect_ragged_rank(spec: RaggedSpec, found: int) -> None:
    if found != spec.ragged_rank:
        raise InvalidArgumentError(f"wanted ragged rank {spec.ragged_rank}, found {found}")


def joined_value(spec: AnySpec, parts: Sequence[Any]) -> Any:
    if isinstance(spec, SparseSpec):
        return SparseValue(*parts)
    value, *nested_splits = parts
    for splits in reversed(nested_splits):
        value = RaggedValue(value, splits)
    return value


def joined_operand(spec: AnySpec, parts: Sequence[Operand[Any]]) -> Symbolic:
    first, *others = parts
    if isinstance(spec, SparseSpec):
        return SparseOperand(first, others[0], others[1], spec.shape)
    if isinstance(spec, RaggedSpec):
        return RaggedOperand.nested(first, others, spec.shape)
    first.set_shape(spec.shape)
    return first
