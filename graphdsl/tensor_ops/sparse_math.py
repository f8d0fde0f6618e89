"""The functions of `ops.sparse` that compute with the values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from graphdsl.building.hints import IntLike, NumberLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseGroup, DenseOps
from graphdsl.generated.groups import SparseBuilders
from graphdsl.ops_defs.dtypes import INT32, T, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.values.ragged.rows import after, check
from graphdsl.values.sparse import SparseOperand, SparseValue, densified

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT

SparseLike: TypeAlias = SparseOperand[T] | SparseValue
Dense: TypeAlias = "Operand[Any] | NumberLike"
Count: TypeAlias = "Operand[Any] | int | None"


def aligned(
    ops: DenseOps, weights: Operand[Any], own: Operand[Any], wanted: Operand[Any], what: str
) -> Operand[Any]:
    """The weights, which fail unless their indices or row splits are those of the values."""
    message = f"weights must have the {what} of values,", wanted, "but have", own
    checked: Operand[Any] = after(ops, [check(ops, own == wanted, *message)], weights)
    return checked


def bin_inputs(
    ops: DenseOps, values: Operand[Any], weights: Operand[Any] | None, least: Count, most: Count
) -> tuple[Operand[Any], Operand[Any]]:
    """The `size` and the `weights` with which these values are counted."""

    def bound(count: Count) -> Any:
        return ops.cast(count, values.dtype) if isinstance(count, Operand) else count

    size = ops.math.maximum(ops.math.reduce_max(values), -1) + 1
    if least is not None:
        size = ops.math.maximum(size, bound(least))
    if most is not None:
        size = ops.math.minimum(size, bound(most))
    return size, ops.constant(np.zeros(0, values.dtype.numpy)) if weights is None else weights


class SparseMathOps(SparseBuilders, DenseGroup):
    def _sparse(self, value: SparseOperand[AnyT] | SparseValue) -> SparseOperand[AnyT]:
        if isinstance(value, SparseValue):
            return value.as_operand(self._inner)
        if not isinstance(value, SparseOperand):
            raise InvalidArgumentError(
                f"wanted a sparse tensor, found {value!r:.80}; ops.sparse.from_dense makes one"
            )
        return value

    def _parts(self, value: SparseLike[Any]) -> tuple[Operand[Any], Operand[Any], Operand[Any]]:
        sparse = self._sparse(value)
        return sparse.indices, sparse.values, sparse.dense_shape

    def _sorted(self, value: SparseLike[AnyT]) -> SparseOperand[AnyT]:
        sparse = self._sparse(value)
        indices, values = SparseBuilders(self._inner.scope).sparse_reorder(*self._parts(sparse))
        return SparseOperand(indices, values, sparse.dense_shape, sparse.shape)

    @overload
    def add(  # type: ignore[overload-overlap]
        self, a: SparseLike[AnyT], b: SparseLike[AnyT], threshold: float = 0
    ) -> SparseOperand[AnyT]: ...
    @overload
    def add(
        self, a: SparseLike[AnyT] | Dense, b: SparseLike[AnyT] | Dense, threshold: float = 0
    ) -> Operand[AnyT]: ...
    def add(self, a: Any, b: Any, threshold: float = 0) -> Any:
        """The sum of two tensors of one shape, which is sparse if both are.

        Where both have an entry, a sum whose magnitude is below `threshold` is left out.
        """
        with self.scope.builder.transaction():
            if not isinstance(a, SparseOperand | SparseValue):
                a, b = b, a
            left = self._sorted(a)
            if not isinstance(b, SparseOperand | SparseValue):
                return self._ops.math.add(densified(self._inner, left, None, True), b)
            magnitudes = as_dtype(np.zeros(0, left.dtype.numpy).real.dtype)
            least = self._inner.constant(threshold, magnitudes)
            return SparseOperand(
                *self.sparse_add(*self._parts(left), *self._parts(self._sorted(b)), least)
            )

    def multiply(self, sp_input: SparseLike[AnyT], dense: Dense) -> SparseOperand[AnyT]:
        """Each entry times that of a dense tensor, which is broadcast to the sparse one's shape."""
        with self.scope.builder.transaction():
            sparse = self._sparse(sp_input)
            values = self.sparse_dense_cwise_mul(*self._parts(sparse), dense)
            return SparseOperand(sparse.indices, values, sparse.dense_shape, sparse.shape)

    def _reduced(
        self, op: str, sp_input: SparseLike[Any], axis: Any, keepdims: bool
    ) -> Operand[Any]:
        with self.scope.builder.transaction():
            ops, sparse = self._inner, self._sparse(sp_input)
            if axis is None:
                axis = ops.range(0, ops.size(sparse.dense_shape), 1)
            axes = ops.cast(axis, INT32) if isinstance(axis, Operand) else axis
            return self._add(op, [*self._parts(sparse), axes], {"keep_dims": keepdims}).output

    def reduce_sum(
        self,
        sp_input: SparseLike[AnyT],
        axis: Operand[Any] | IntLike | None = None,
        keepdims: bool = False,
    ) -> Operand[AnyT]:
        """A dense tensor of the sums along some axes, or along all."""
        return self._reduced("SparseReduceSum", sp_input, axis, keepdims)

    def reduce_max(
        self,
        sp_input: SparseLike[AnyT],
        axis: Operand[Any] | IntLike | None = None,
        keepdims: bool = False,
    ) -> Operand[AnyT]:
        """A dense tensor of the greatest entries along some axes, and 0 where there are none."""
        return self._reduced("SparseReduceMax", sp_input, axis, keepdims)

    def sparse_dense_matmul(
        self,
        sp_a: SparseLike[AnyT] | Dense,
        b: SparseLike[AnyT] | Dense,
        adjoint_a: bool = False,
        adjoint_b: bool = False,
    ) -> Operand[AnyT]:
        """The dense product of two matrices, of which either one is sparse."""
        with self.scope.builder.transaction():
            left: Any = sp_a
            right: Any = b
            if not isinstance(right, SparseOperand | SparseValue):
                attrs = {"adjoint_a": adjoint_a, "adjoint_b": adjoint_b}
                return self._add(
                    "SparseTensorDenseMatMul", [*self._parts(left), right], attrs
                ).output
            ops = self._inner  # a product is the adjoint of that of the adjoints, in reverse
            product = SparseBuilders(ops.scope).sparse_tensor_dense_mat_mul(
                *self._parts(right), left, adjoint_a=not adjoint_b, adjoint_b=not adjoint_a
            )
            is_complex = product.dtype.numpy.kind == "c"
            return self._ops.transpose(ops.math.conj(product) if is_complex else product)

    def bincount(
        self,
        values: SparseLike[Any],
        weights: SparseLike[Any] | None = None,
        *,
        minlength: Count = None,
        maxlength: Count = None,
        binary_output: bool = False,
    ) -> Operand[Any]:
        """A dense tensor of how often each number occurs in a vector, or in each row of a matrix.

        `weights` has the indices of `values`. There is a bin for each number up to the greatest,
        but at least `minlength` and at most `maxlength`.
        """
        with self.scope.builder.transaction():
            indices, numbers, shape = self._parts(values)
            shares = None
            if weights is not None:
                own, shares, _ = self._parts(weights)
                shares = aligned(self._inner, shares, own, indices, "indices")
            bins = bin_inputs(self._inner, numbers, shares, minlength, maxlength)
            return self.sparse_bincount(indices, numbers, shape, *bins, binary_output=binary_output)
