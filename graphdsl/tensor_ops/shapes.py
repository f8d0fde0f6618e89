"""The ops of `Ops` that reshape and join tensors, for ragged ones too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.generated import entrywise as generated
from graphdsl.ops_defs.dtypes import INT32, DType, TInt32, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.tensor_ops.hints import Dense, Either, Ints, Numbers
from graphdsl.values.ragged import joining
from graphdsl.values.ragged.broadcasting import entrywise
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.rows import as_int64, axes_of, axis_of, is_ragged, rank_of, widened

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, IntT, NumberT, NumberU


class ShapeOps(generated.CoreBuilders, DenseOps):
    """Each method leaves dense tensors to `DenseOps`."""

    @property
    def _dense(self) -> DenseOps:
        """For the nodes that a ragged op makes on the way."""
        return DenseOps(self.scope.for_inputs())

    @overload
    def identity(self, input: Dense[AnyT]) -> Operand[AnyT]: ...
    @overload
    def identity(self, input: RaggedOperand[AnyT]) -> RaggedOperand[AnyT]: ...
    def identity(self, input: Any) -> Any:
        """The input itself, under a new name and after any control dependencies."""
        return entrywise(self.scope, super().identity, [input])

    def size(self, input: Either[AnyT], *, out_type: DType[Any] = INT32) -> Operand[Any]:
        """The number of entries."""
        dense: Any = widened(self._dense, input).flat_values if is_ragged(input) else input
        return super().size(dense, out_type=out_type)

    def rank(self, input: Either[AnyT]) -> Operand[TInt32]:
        """The number of axes."""
        dense: Any = input
        if not is_ragged(input):
            return super().rank(dense)
        ragged = widened(self._dense, input)
        return self.math.add(self._dense.rank(ragged.flat_values), ragged.ragged_rank)

    def reshape(self, tensor: Either[AnyT], shape: Ints[IntT]) -> Operand[AnyT]:
        """The same elements in the same order, as a dense tensor of another shape.

        One size may be -1, which stands for whatever makes the elements fit.
        """
        with self.scope.builder.transaction():
            dense: Any = widened(self._dense, tensor).flat_values if is_ragged(tensor) else tensor
            return super().reshape(dense, shape)

    @overload
    def bitcast(self, input: Numbers[NumberT], type: DType[NumberU]) -> Operand[NumberU]: ...
    @overload
    def bitcast(
        self, input: RaggedOperand[NumberT], type: DType[NumberU]
    ) -> RaggedOperand[NumberU]: ...
    def bitcast(self, input: Any, type: DType[Any]) -> Any:
        """The same bytes, read as another dtype.

        A narrower dtype adds a last axis. For a wider one, the last axis must fill one element.
        """
        if not is_ragged(input):
            return super().bitcast(input, type)
        with self.scope.builder.transaction():
            ragged = widened(self._dense, input)
            is_wider = as_dtype(type).numpy.itemsize > ragged.dtype.numpy.itemsize
            if is_wider and rank_of(ragged.flat_values) < 2:
                raise ShapeError(
                    f"a bitcast to {type} uses up the last axis of {ragged!r}, which is ragged"
                )
            return ragged.with_flat_values(super().bitcast(ragged.flat_values, type))

    @overload
    def expand_dims(self, input: Dense[AnyT], axis: Ints[IntT]) -> Operand[AnyT]: ...
    @overload
    def expand_dims(self, input: RaggedOperand[AnyT], axis: int) -> RaggedOperand[AnyT]: ...
    def expand_dims(self, input: Any, axis: Any) -> Any:
        """The tensor with a new axis of size 1, which has position `axis` in the result."""
        if not is_ragged(input):
            return super().expand_dims(input, axis)
        with self.scope.builder.transaction():
            ragged = widened(self._dense, input)
            return joining.along(ragged, axis_of(axis, rank_of(ragged) + 1), None)

    @overload
    def squeeze(
        self, input: Dense[AnyT], axis: int | Sequence[int] | None = None
    ) -> Operand[AnyT]: ...
    @overload
    def squeeze(self, input: RaggedOperand[AnyT], axis: int | Sequence[int]) -> Any: ...
    def squeeze(self, input: Any, axis: Any = None) -> Any:
        """The tensor without these axes, which must have size 1, or without all of that size."""
        if not is_ragged(input):
            return super().squeeze(input, axis)
        with self.scope.builder.transaction():
            if axis is None:
                raise InvalidArgumentError(
                    "a ragged tensor's sizes are not known yet; name the axis"
                )
            result = widened(self._dense, input)
            for each in reversed(axes_of(axis, rank_of(result))):
                result = joining.squeezed(self._dense, result, each)
            return result

    @overload
    def reverse(self, tensor: Dense[AnyT], axis: Ints[IntT]) -> Operand[AnyT]: ...
    @overload
    def reverse(
        self, tensor: RaggedOperand[AnyT], axis: int | Sequence[int]
    ) -> RaggedOperand[AnyT]: ...
    def reverse(self, tensor: Any, axis: Any) -> Any:
        """The tensor with its elements in the opposite order along one axis, or several."""
        if not is_ragged(tensor):
            return super().reverse(tensor, axis)
        with self.scope.builder.transaction():
            result = widened(self._dense, tensor)
            for each in axes_of(axis, rank_of(result)):
                result = joining.along(result, each, slice(None, None, -1))
            return result

    @overload
    def concat(self, values: Sequence[Dense[AnyT]], axis: Ints[IntT] = 0) -> Operand[AnyT]: ...
    @overload
    def concat(self, values: Sequence[Either[AnyT]], axis: int = 0) -> Any: ...
    def concat(self, values: Any, axis: Any = 0) -> Any:
        """Joins tensors along an axis that they have. Other sizes must be equal or ragged."""
        if not is_ragged(*_listed(values)):
            return super().concat(values, axis)
        with self.scope.builder.transaction():
            tensors = joining.of_one_rank(self._dense, values)
            return joining.concatenated(self._dense, tensors, axis_of(axis, rank_of(tensors[0])))

    @overload
    def stack(self, values: Sequence[Dense[AnyT]], axis: int = 0) -> Operand[AnyT]: ...
    @overload
    def stack(self, values: Sequence[Either[AnyT]], axis: int = 0) -> Any: ...
    def stack(self, values: Any, axis: Any = 0) -> Any:
        """Joins tensors of one shape, or ragged ones of one rank, along a new axis."""
        if not is_ragged(*_listed(values)):
            return super().stack(values, axis)
        with self.scope.builder.transaction():
            tensors = joining.of_one_rank(self._dense, values)
            return joining.stacked(self._dense, tensors, axis_of(axis, rank_of(tensors[0]) + 1))

    @overload
    def tile(self, input: Dense[AnyT], multiples: Ints[IntT]) -> Operand[AnyT]: ...
    @overload
    def tile(self, input: RaggedOperand[AnyT], multiples: Ints[IntT]) -> RaggedOperand[AnyT]: ...
    def tile(self, input: Any, multiples: Any) -> Any:
        """The whole tensor, repeated `multiples[i]` times along each axis `i`."""
        if not is_ragged(input):
            return super().tile(input, multiples)
        with self.scope.builder.transaction():
            ops, ragged = self._dense, widened(self._dense, input)
            counts = as_int64(ops, widened(ops, multiples))
            counts.shape.merge(Shape([rank_of(ragged)]), "the numbers of multiples and of axes")
            known = counts.type.value
            listed = ops.unstack(counts, rank_of(ragged)) if known is None else known.tolist()
            return joining.tiled(ops, ragged, listed)

    @overload
    def split(
        self,
        value: Dense[AnyT],
        num_or_size_splits: Ints[IntT],
        axis: Operand[TInt32] | int = 0,
        num: int | None = None,
    ) -> list[Operand[AnyT]]: ...
    @overload
    def split(
        self,
        value: RaggedOperand[AnyT],
        num_or_size_splits: Ints[IntT],
        axis: Operand[TInt32] | int = 0,
        num: int | None = None,
    ) -> list[RaggedOperand[AnyT]]: ...
    def split(
        self, value: Any, num_or_size_splits: Any, axis: Any = 0, num: int | None = None
    ) -> Any:
        """Cuts a tensor along an axis into so many equal parts, or into parts of these sizes.

        One size may be -1 for the rest. `num` is needed where the number of sizes is not known.
        """
        if not is_ragged(value):
            return super().split(value, num_or_size_splits, axis, num)
        with self.scope.builder.transaction():
            ragged = widened(self._dense, value)
            along = axis_of(axis, rank_of(ragged))
            return joining.cut(self._dense, ragged, num_or_size_splits, along, num)


def _listed(values: Any) -> Sequence[Any]:
    return values if isinstance(values, (list, tuple)) else ()
