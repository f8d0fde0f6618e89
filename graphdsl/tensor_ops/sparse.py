"""`ops.sparse`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdsl.building.hints import IntLike, TensorLike, Text
from graphdsl.building.operands import Operand
from graphdsl.ops_defs.dtypes import INT64, DType, TBool, TInt64, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import ShapeLike, as_shape
from graphdsl.tensor_ops.crosses import Feature, hash_attrs, matrices, parts_of
from graphdsl.tensor_ops.sparse_math import SparseLike, SparseMathOps
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.sparse import SparseOperand, SparseValue, densified, zero_of

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT


class SparseOps(SparseMathOps):
    """Sparse tensors: `values[i]` lies at `indices[i]` in a tensor of the sizes `dense_shape`."""

    def tensor(
        self,
        indices: Operand[TInt64] | IntLike,
        values: Operand[AnyT] | TensorLike,
        dense_shape: Operand[TInt64] | IntLike,
    ) -> SparseOperand[AnyT]:
        """A sparse tensor from its parts, which may be Python values."""
        builder = self.scope.builder
        with builder.transaction():
            sizes = builder.operand(self.scope, dense_shape, INT64)
            if isinstance(indices, list | tuple) and not indices:
                indices = np.zeros((0, sizes.shape.size or 0), np.int64)
            places = builder.operand(self.scope, indices, INT64)
            return SparseOperand(places, builder.operand(self.scope, values), sizes)

    def placeholder(self, dtype: DType[AnyT], shape: ShapeLike = None) -> SparseOperand[AnyT]:
        """A sparse tensor that must be fed: a `SparseValue`, or a tuple of its three parts."""
        with self.scope.builder.transaction():
            ops = self._inner.with_sub_scope(self.scope.op_name or "SparsePlaceholder")
            rank = as_shape(shape).rank
            return SparseOperand(
                ops.with_name("indices").placeholder(INT64, [None, rank]),
                ops.with_name("values").placeholder(dtype, [None]),
                ops.with_name("dense_shape").placeholder(INT64, [rank]),
                shape,
            )

    def from_dense(self, tensor: Operand[AnyT] | TensorLike) -> SparseOperand[AnyT]:
        """The entries that are not 0, False or empty strings."""
        with self.scope.builder.transaction():
            ops, dense = self._inner, self._operand(tensor)
            indices = ops.where(ops.math.not_equal(dense, zero_of(dense.dtype)))
            values = self._ops.gather_nd(dense, indices)
            return SparseOperand(indices, values, ops.shape(dense, out_type=INT64), dense.shape)

    def to_dense(
        self,
        sp_input: SparseOperand[AnyT] | SparseValue,
        default_value: Operand[AnyT] | TensorLike | None = None,
        validate_indices: bool = True,
    ) -> Operand[AnyT]:
        """A tensor with `default_value`, or zero, wherever there is no entry.

        With `validate_indices`, the entries must be in row order and none may repeat.
        """
        with self.scope.builder.transaction():
            return densified(self._ops, self._sparse(sp_input), default_value, validate_indices)

    def reorder(self, sp_input: SparseOperand[AnyT] | SparseValue) -> SparseOperand[AnyT]:
        """The same entries, sorted into row order."""
        with self.scope.builder.transaction():
            sparse = self._sparse(sp_input)
            indices, values = self.sparse_reorder(sparse.indices, sparse.values, sparse.dense_shape)
            return SparseOperand(indices, values, sparse.dense_shape, sparse.shape)

    def reshape(
        self, sp_input: SparseOperand[AnyT] | SparseValue, shape: Operand[TInt64] | IntLike
    ) -> SparseOperand[AnyT]:
        """The same entries in another dense shape, of which one size may be -1."""
        with self.scope.builder.transaction():
            sparse = self._sparse(sp_input)
            indices, dense_shape = self.sparse_reshape(sparse.indices, sparse.dense_shape, shape)
            return SparseOperand(indices, sparse.values, dense_shape)

    def retain(
        self, sp_input: SparseOperand[AnyT] | SparseValue, to_retain: Operand[TBool] | TensorLike
    ) -> SparseOperand[AnyT]:
        """Only the entries for which a vector of bools, one for each, holds."""
        with self.scope.builder.transaction():
            ops, sparse = self._inner, self._sparse(sp_input)
            flags = self._operand(to_retain)
            flags.shape.merge(sparse.values.shape, "the shapes of to_retain and of the values")
            kept = ops.where(ops.reshape(flags, ops.shape(sparse.values)))[:, 0]
            indices, values = (
                ops.gather(sparse.indices, kept, 0),
                ops.gather(sparse.values, kept, 0),
            )
            return SparseOperand(indices, values, sparse.dense_shape, sparse.shape)

    def fill_empty_rows(
        self, sp_input: SparseOperand[AnyT] | SparseValue, default_value: Operand[AnyT] | TensorLike
    ) -> tuple[SparseOperand[AnyT], Operand[Any]]:
        """Puts `default_value` at the start of each empty row, and says which rows those were."""
        with self.scope.builder.transaction():
            sparse = self._sparse(sp_input)
            indices, values, was_empty, _ = self.sparse_fill_empty_rows(
                sparse.indices, sparse.values, sparse.dense_shape, default_value
            )
            return SparseOperand(indices, values, sparse.dense_shape, sparse.shape), was_empty

    def concat(
        self, axis: int, sp_inputs: Sequence[SparseLike[AnyT]], expand_nonconcat_dims: bool = False
    ) -> SparseOperand[AnyT]:
        """Joins sparse tensors along an axis.

        Their other sizes must be equal, or with `expand_nonconcat_dims` become the greatest.
        """
        with self.scope.builder.transaction():
            if not isinstance(sp_inputs, Sequence):
                raise InvalidArgumentError(f"sp_inputs must be a list, but is {sp_inputs!r:.80}")
            ops, inputs = self._inner, [self._sparse(each) for each in sp_inputs]
            if len(inputs) == 1:
                return inputs[0]
            indices, values, shapes = parts_of(inputs)
            if expand_nonconcat_dims and inputs:
                greatest = ops.math.reduce_max(ops.stack(shapes), 0)
                after = greatest[axis:][1:]
                shapes = [ops.concat([greatest[:axis], x[axis:][:1], after], 0) for x in shapes]
            return SparseOperand(*self.sparse_concat(indices, values, shapes, axis))

    def slice(
        self,
        sp_input: SparseLike[AnyT],
        start: Operand[TInt64] | IntLike,
        size: Operand[TInt64] | IntLike,
    ) -> SparseOperand[AnyT]:
        """The entries in a box, which is cut off where it reaches past the tensor's end."""
        with self.scope.builder.transaction():
            return SparseOperand(*self.sparse_slice(*self._parts(sp_input), start, size))

    def split(
        self, sp_input: SparseLike[AnyT], num_split: int, axis: Operand[TInt64] | int
    ) -> list[SparseOperand[AnyT]]:
        """Cuts a sparse tensor into parts along an axis. The first ones may be longer by one."""
        with self.scope.builder.transaction():
            parts = self.sparse_split(axis, *self._parts(sp_input), num_split)
            return [SparseOperand(*each) for each in zip(*parts, strict=True)]

    def _features(self, inputs: Sequence[Feature]) -> list[list[Operand[Any]]]:
        """The four inputs of a cross. TensorFlow puts the sparse features before the dense ones."""
        found = [
            x.to_sparse() if isinstance(x, RaggedOperand) else x for x in matrices(self, inputs)
        ]
        sparse = [each for each in found if isinstance(each, SparseOperand)]
        return [*parts_of(sparse), [each for each in found if isinstance(each, Operand)]]

    def cross(
        self, inputs: Sequence[Feature], separator: Text | None = None
    ) -> SparseOperand[TString]:
        """For each row, every combination of one string or integer from each matrix, as text.

        The values of sparse and ragged inputs come first. `separator` defaults to `_X_`.
        """
        with self.scope.builder.transaction():
            sep = "_X_" if separator is None else separator
            indices, values, shape = self._add(
                "SparseCrossV2", [*self._features(inputs), sep], {}
            ).outputs
            return SparseOperand(indices, values, shape)

    def cross_hashed(
        self, inputs: Sequence[Feature], num_buckets: int = 0, hash_key: int | None = None
    ) -> SparseOperand[TInt64]:
        """Like `cross`, but hashes each combination, into `num_buckets` unless that is 0."""
        with self.scope.builder.transaction():
            attrs = {**hash_attrs(num_buckets, hash_key), "out_type": INT64, "internal_type": INT64}
            indices, values, shape = self._add("SparseCross", self._features(inputs), attrs).outputs
            return SparseOperand(indices, values, shape)
