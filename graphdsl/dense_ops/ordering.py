"""The array ops of `Ops` that sort, repeat and count positions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from graphdsl.building.hints import IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number
from graphdsl.dense_ops.arrays import ArrayOps
from graphdsl.dense_ops.math import MathOps
from graphdsl.ops_defs.dtypes import BOOL, INT64, DType, TBool, TInt32, TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import ShapeError, merge_dims, normalize_axis

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, IntT, NumberT

Direction = Literal["ASCENDING", "DESCENDING"]


class OrderingOps(ArrayOps):
    """Conveniences that TensorFlow, too, composes of several ops."""

    def sort(
        self,
        values: Operand[NumberT] | NumberLike,
        axis: int = -1,
        direction: Direction = "ASCENDING",
    ) -> Operand[NumberT]:
        """The numbers in order along one axis."""
        return self._sorted(values, axis, direction, gives_indices=False)

    def argsort(
        self,
        values: Operand[NumberT] | NumberLike,
        axis: int = -1,
        direction: Direction = "ASCENDING",
        stable: bool = False,
    ) -> Operand[TInt32]:
        """The indices that sort one axis. Equal numbers keep their order, whatever `stable` is."""
        return self._sorted(values, axis, direction, gives_indices=True)

    def _sorted(self, values: Any, axis: int, direction: str, gives_indices: bool) -> Operand[Any]:
        with self.scope.builder.transaction():
            if direction not in ("ASCENDING", "DESCENDING"):
                raise InvalidArgumentError(
                    f"direction must be 'ASCENDING' or 'DESCENDING', but is {direction!r:.80}"
                )
            ops, source, axis = self._inner, self._operand(values), whole_number(axis, "axis")
            if not (source.dtype.is_integer or source.dtype.is_floating):
                raise InvalidArgumentError(f"can only sort real numbers, but found {source.type}")
            # `TopKV2` puts the greatest first. Inverting, unlike negating, cannot overflow.
            flip: Callable[[Operand[Any]], Operand[Any]] = ops.identity
            if direction == "ASCENDING":
                flip = ops.math.invert if source.dtype.is_integer else ops.math.negative
            keys = flip(self._swapped_with_last(source, axis))
            found = ops.math.top_k(keys, ops.shape(keys)[-1])
            result = found.indices if gives_indices else flip(found.values)
            result = self.identity(self._swapped_with_last(result, axis))
            result.set_shape(source.shape)
            return result

    def _swapped_with_last(self, tensor: Operand[Any], axis: int) -> Operand[Any]:
        if axis == -1:
            return tensor
        if tensor.shape.rank is None:
            raise ShapeError(
                f"sorting along axis {axis} needs a known rank; state it with set_shape"
            )
        order = list(range(tensor.shape.rank))
        axis = normalize_axis(axis, len(order))
        order[axis], order[-1] = order[-1], order[axis]
        return self._inner.transpose(tensor, order)

    def repeat(
        self,
        input: Operand[AnyT] | TensorLike,
        repeats: Operand[IntT] | IntLike,
        axis: int | None = None,
    ) -> Operand[AnyT]:
        """Each slice along `axis` as often as `repeats` says: one count for all, or one for each.

        With no axis, the tensor is flattened first.
        """
        with self.scope.builder.transaction():
            ops, source = self._inner, self._operand(input)
            axis = None if axis is None else whole_number(axis, "axis")
            given = self._counts(repeats, "repeats")
            given.shape.with_rank_between(0, 1, "repeats")
            if axis is None or source.shape.rank == 0:
                source, axis = ops.reshape(source, -1), axis or 0
            if source.shape.rank is not None:
                axis = normalize_axis(axis, source.shape.rank)
            if given.shape.size != 1:
                merge_dims(
                    given.shape.size, source.shape[axis], "the numbers of repeats and slices"
                )
            math, size = MathOps(ops.scope), ops.shape(source, out_type=INT64)[axis]
            counts = ops.broadcast_to(given, [size])
            check = ops.assert_that(math.reduce_all(counts >= 0), [_NO_NEGATIVE, given])
            checked = ops.with_control_dependencies([check]).identity(counts)
            places = ops.range(0, math.reduce_sum(checked), 1)
            picks = math.upper_bound(math.cumsum(checked)[None], places[None])[0]
            if (known := given.type.value) is not None:
                if (known < 0).any():
                    raise InvalidArgumentError(f"{_NO_NEGATIVE} {known.min()}")
                if (slices := source.shape[axis]) is not None:
                    picks.set_shape([int(np.broadcast_to(known, slices).sum())])
            return self.gather(source, picks, axis)

    def _counts(self, value: Any, what: str) -> Operand[TInt64]:
        counts = self._operand(value)
        if not counts.dtype.is_integer and counts.shape.size != 0:
            raise InvalidArgumentError(f"{what} must be integers, but is {counts.type}; cast it")
        return self._inner.cast(counts, INT64)

    def meshgrid(
        self, *args: Operand[AnyT] | TensorLike, indexing: Literal["xy", "ij"] = "xy"
    ) -> list[Operand[AnyT]]:
        """For each vector, its entry at every point of the grid that all of them span.

        Vector `i` runs along axis `i`, but with `"xy"` the first two swap, as in numpy.
        """
        with self.scope.builder.transaction():
            if indexing not in ("xy", "ij"):
                raise InvalidArgumentError(
                    f"indexing must be 'xy' or 'ij', but is {indexing!r:.80}"
                )
            ops, axes = self._inner, list(range(len(args)))
            if indexing == "xy":
                axes[:2] = axes[:2][::-1]
            vectors = [ops.reshape(each, -1) for each in args]
            sizes = [ops.shape(vectors[axis])[0] for axis in axes]
            return [
                self.broadcast_to(ops.reshape(vector, [-1 if a == own else 1 for a in axes]), sizes)
                for own, vector in enumerate(vectors)
            ]

    @overload
    def sequence_mask(
        self, lengths: Operand[IntT] | IntLike, maxlen: Operand[Any] | int | None = None
    ) -> Operand[TBool]: ...
    @overload
    def sequence_mask(
        self,
        lengths: Operand[IntT] | IntLike,
        maxlen: Operand[Any] | int | None = None,
        dtype: DType[AnyT] = ...,
    ) -> Operand[AnyT]: ...
    def sequence_mask(
        self, lengths: Any, maxlen: Any = None, dtype: DType[Any] = BOOL
    ) -> Operand[Any]:
        """For each length, a row of `maxlen` entries of which so many are true at the start.

        By default the rows are as long as the greatest length.
        """
        with self.scope.builder.transaction():
            ops = self._inner
            counts = self._counts(lengths, "lengths")
            if maxlen is None:
                maxlen = ops.math.maximum(MathOps(ops.scope).reduce_max(counts), 0)
            places = ops.range(0, maxlen, 1, dtype=INT64)
            return self.cast(places < counts[..., None], dtype)


_NO_NEGATIVE = "repeats cannot be negative, but found"
