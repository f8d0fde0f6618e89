"""Sparse tensors: in a graph, as a result, and as the type of a dataset's component."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, Self

import attrs
import numpy as np

from graphdsl.building.operands import Operand, T
from graphdsl.dense_ops.ops import DenseOps, ops_of
from graphdsl.executor.kernels.sparse.parts import check_parts, flat_places
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import INT64, VARIANT, DType, TInt64, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.sparse.parts import count_and_rank, scattered
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeLike, as_shape
from graphdsl.ops_defs.tensors import Array
from graphdsl.values.specs import CompositeOperand, CompositeValue, Spec, as_symbolic

if TYPE_CHECKING:
    from graphdsl.building.hints import TensorLike


def as_array(value: Any, dtype: DType[Any] | None = None) -> Array:
    """A user's value in the form of a result. An array that has it already is not copied."""
    if isinstance(value, np.ndarray) and (dtype is None or value.dtype == dtype.numpy):
        is_text = value.dtype.kind in "OSUT"
        if not is_text or (value.size and isinstance(value.flat[0], bytes)):
            return value
    result = tensors.to_python(tensors.from_python(value, dtype))
    return np.asarray(result, object if isinstance(result, bytes) else None)


def zero_of(dtype: DType[Any]) -> Any:
    """What stands where there is no value, unless the user says: 0, False or an empty string."""
    return tensors.to_python(tensors.zeros((), dtype))


class SparseValue(CompositeValue):
    """A sparse tensor of numpy arrays: `values[i]` lies at `indices[i]` in `dense_shape`."""

    __slots__ = ("dense_shape", "indices", "values")
    _as_dense = "fill it with to_dense(), or pass its values"

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        self.indices = as_array(indices, INT64)
        self.values = as_array(values)
        self.dense_shape = as_array(dense_shape, INT64)
        if self.indices.shape == (0,):
            self.indices = self.indices.reshape(0, self.dense_shape.size)
        check_parts(self.indices, self.values, self.dense_shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dense_shape.tolist())

    def to_dense(self, default_value: TensorLike | None = None) -> Array:
        """An array with `default_value`, or zero, wherever there is no entry."""
        dtype = as_dtype(self.dtype)
        default = as_array(zero_of(dtype) if default_value is None else default_value, dtype)
        places = flat_places(self.indices, self.shape, must_be_sorted=False)
        dense: Array = scattered(self.values, places, default, int(self.dense_shape.prod()))
        return dense.reshape(self.shape)

    def as_operand(self, ops: DenseOps) -> SparseOperand[Any]:
        sizes = as_symbolic(ops, self.dense_shape)
        return SparseOperand(as_symbolic(ops, self.indices), as_symbolic(ops, self.values), sizes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SparseValue) and all(
            np.array_equal(getattr(self, part), getattr(other, part)) for part in self.__slots__
        )

    def __repr__(self) -> str:
        return (
            f"SparseValue(indices={brief(self.indices)}, values={brief(self.values)}, "
            f"dense_shape={list(self.shape)})"
        )


def brief(array: Array) -> str:
    """An array on one line, without its middle if it is long."""
    text = np.array2string(array, threshold=50, separator=", ", max_line_width=1 << 20)
    return " ".join(line.strip() for line in text.splitlines() if line)


class SparseOperand(CompositeOperand, Generic[T]):
    """A sparse tensor of a graph. `shape` may state more of the dense shape than was inferred."""

    __slots__ = ("dense_shape", "indices", "shape", "values")
    _as_dense = SparseValue._as_dense

    def __init__(
        self,
        indices: Operand[TInt64],
        values: Operand[T],
        dense_shape: Operand[TInt64],
        shape: ShapeLike = None,
    ) -> None:
        if not all(isinstance(part, Operand) for part in (indices, values, dense_shape)):
            raise InvalidArgumentError(
                "the parts of a sparse tensor are operands; ops.sparse.tensor takes Python values"
            )
        self.indices, self.values, self.dense_shape = indices, values, dense_shape
        with self._ops.scope.builder.transaction():
            if indices.dtype is not INT64 or dense_shape.dtype is not INT64:
                raise InvalidArgumentError(
                    "indices and dense_shape must be int64, "
                    f"but are {indices.dtype} and {dense_shape.dtype}; cast them"
                )
            _, rank = count_and_rank(indices.shape, values.shape, dense_shape.shape)
            known = dense_shape.type
            sizes = known.entries if known.value is None else known.value.tolist()
            inferred = Shape.of_rank(rank) if sizes is None else as_shape(sizes)
            self.shape = inferred.merge(as_shape(shape), "dense_shape and the stated shape")

    @property
    def dtype(self) -> DType[T]:
        return self.values.dtype

    @property
    def graph(self) -> Graph:
        return self.values.graph

    @property
    def _ops(self) -> DenseOps:
        return ops_of(self.values)

    def with_values(self, values: Operand[Any] | TensorLike) -> SparseOperand[Any]:
        """Other values at the same indices, such as the result of a lookup."""
        with self._ops.scope.builder.transaction():
            new = as_symbolic(self._ops, values)
            return SparseOperand(self.indices, new, self.dense_shape, self.shape)

    def to_dense(self, default_value: Operand[T] | TensorLike | None = None) -> Operand[T]:
        """A tensor with `default_value`, or zero, wherever there is no entry."""
        with self._ops.scope.builder.transaction():
            return densified(self._ops, self, default_value)

    @property
    def spec(self) -> SparseSpec:
        return SparseSpec(self.dtype, self.shape)

    def parts(self) -> Sequence[Operand[Any]]:
        return self.indices, self.values, self.dense_shape

    def with_parts(self, parts: Sequence[Any]) -> Self:
        return type(self)(*parts)

    def value_from(self, values: Sequence[Any]) -> SparseValue:
        return SparseValue(*values)

    def parts_of(self, value: Any) -> Sequence[Any]:
        if isinstance(value, tuple) and len(value) == len(self.parts()):
            value = SparseValue(value[0], as_array(value[1], self.dtype), value[2])
        if not isinstance(value, SparseValue):
            raise InvalidArgumentError(
                f"feed {self!r} a SparseValue or a tuple of its three parts, not {value!r:.80}"
            )
        if not self.shape.admits(value.shape):
            raise InvalidArgumentError(f"cannot feed {self!r} the shape {Shape(value.shape)}")
        return value.indices, value.values, value.dense_shape

    def __repr__(self) -> str:
        return f"<SparseOperand {self.values.name} {self.dtype}{self.shape}>"


def densified(
    ops: DenseOps, sparse: SparseOperand[T], default_value: Any, validate_indices: bool = True
) -> Operand[T]:
    dense = ops.sparse.sparse_to_dense(
        sparse.indices,
        sparse.dense_shape,
        sparse.values,
        zero_of(sparse.dtype) if default_value is None else default_value,
        validate_indices=validate_indices,
    )
    if dense.shape.merge(sparse.shape) != dense.shape:
        dense.set_shape(sparse.shape)
    return dense


@attrs.frozen(repr=False)
class SparseSpec(Spec):
    """A sparse tensor of a dtype and a dense shape. It travels as three variants."""

    dtype: DType[Any] = attrs.field(converter=as_dtype)
    shape: Shape = attrs.field(default=UNKNOWN, converter=as_shape)

    def encode(self, ops: DenseOps, value: SparseOperand[Any]) -> Operand[Any]:
        return ops.io.serialize_sparse(*value.parts(), out_type=VARIANT)

    def encode_rows(self, ops: DenseOps, value: SparseOperand[Any]) -> Operand[Any]:
        rows = ops.io.serialize_many_sparse(*value.parts(), out_type=VARIANT)
        if value.shape[0] is not None:
            rows.set_shape([value.shape[0], 3])
        return rows

    def decode(self, ops: DenseOps, encoded: Operand[Any]) -> SparseOperand[Any]:
        indices, values, dense_shape = ops.io.deserialize_sparse(encoded, self.dtype)
        indices.set_shape([None, self.shape.rank])
        dense_shape.set_shape([self.shape.rank])
        return SparseOperand(indices, values, dense_shape, self.shape)

    def batched(self, size: Dim) -> SparseSpec:
        return SparseSpec(self.dtype, self.shape.prepend(size))

    def unbatched(self) -> SparseSpec:
        return SparseSpec(self.dtype, self.shape.with_rank_between(2, None, "a sparse tensor")[1:])

    def relax(self, other: SparseSpec) -> SparseSpec | None:
        if self.dtype is not other.dtype:
            return None
        return SparseSpec(self.dtype, self.shape.relax(other.shape))

    def __repr__(self) -> str:
        return f"sparse {self.dtype}{self.shape}"
