"""`ops.math`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.math import Axis
from graphdsl.ops_defs.dtypes import TInt32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import merge_dims
from graphdsl.tensor_ops.hints import AnyRagged, Dense, Ints, Numbers
from graphdsl.tensor_ops.reductions import Reductions
from graphdsl.values.ragged import reducing
from graphdsl.values.ragged.broadcasting import entrywise, entrywise_on_list, flattened
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.rows import axis_of, is_ragged, rank_of, widened

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, FloatT, IntT, IntU, NumberT


class MathOps(Reductions):
    """Arithmetic, comparisons and reductions, of dense and ragged tensors."""

    @overload
    def cumsum(
        self, x: Numbers[NumberT], axis: Axis = 0, *, exclusive: bool = False, reverse: bool = False
    ) -> Operand[NumberT]: ...
    @overload
    def cumsum(
        self,
        x: RaggedOperand[NumberT],
        axis: Axis = 0,
        *,
        exclusive: bool = False,
        reverse: bool = False,
    ) -> RaggedOperand[NumberT]: ...
    def cumsum(
        self, x: Any, axis: Axis = 0, *, exclusive: bool = False, reverse: bool = False
    ) -> Any:
        """The running sums along one axis. With `exclusive`, each stops before its entry."""
        running = partial(super().cumsum, exclusive=exclusive, reverse=reverse)
        return self._accumulate(running, x, axis, neutral=0)

    @overload
    def cumprod(
        self, x: Numbers[NumberT], axis: Axis = 0, *, exclusive: bool = False, reverse: bool = False
    ) -> Operand[NumberT]: ...
    @overload
    def cumprod(
        self,
        x: RaggedOperand[NumberT],
        axis: Axis = 0,
        *,
        exclusive: bool = False,
        reverse: bool = False,
    ) -> RaggedOperand[NumberT]: ...
    def cumprod(
        self, x: Any, axis: Axis = 0, *, exclusive: bool = False, reverse: bool = False
    ) -> Any:
        """The running products along one axis. With `exclusive`, each stops before its entry."""
        running = partial(super().cumprod, exclusive=exclusive, reverse=reverse)
        return self._accumulate(running, x, axis, neutral=1)

    def _accumulate(self, running: Callable[..., Any], x: Any, axis: Axis, neutral: int) -> Any:
        if not is_ragged(x):
            return running(x, axis)
        with self.scope.builder.transaction():
            ragged = widened(self._dense, x)
            along = axis_of(axis, rank_of(ragged))
            return reducing.accumulated(self._dense, running, ragged, along, neutral)

    @overload
    def clip_by_value(
        self,
        t: Numbers[NumberT],
        clip_value_min: Numbers[NumberT],
        clip_value_max: Numbers[NumberT],
    ) -> Operand[NumberT]: ...
    @overload
    def clip_by_value(
        self,
        t: RaggedOperand[NumberT],
        clip_value_min: RaggedOperand[NumberT] | Numbers[NumberT],
        clip_value_max: RaggedOperand[NumberT] | Numbers[NumberT],
    ) -> RaggedOperand[NumberT]: ...
    def clip_by_value(self, t: Any, clip_value_min: Any, clip_value_max: Any) -> Any:
        """Moves each entry into a range, whose bounds broadcast against `t`."""
        return entrywise(self.scope, super().clip_by_value, [t, clip_value_min, clip_value_max])

    @overload
    def add_n(self, inputs: Sequence[Dense[AnyT]]) -> Operand[AnyT]: ...
    @overload
    def add_n(self, inputs: Sequence[RaggedOperand[NumberT] | Numbers[NumberT]]) -> Any: ...
    def add_n(self, inputs: Any) -> Any:
        """The sum of tensors of one shape."""
        return entrywise_on_list(self.scope, super().add_n, inputs)

    @overload
    def softmax(self, logits: Numbers[FloatT]) -> Operand[FloatT]: ...
    @overload
    def softmax(self, logits: RaggedOperand[FloatT]) -> RaggedOperand[FloatT]: ...
    def softmax(self, logits: Any) -> Any:
        """Along the last axis, `exp(logits)` scaled to a sum of 1."""
        if not is_ragged(logits):
            return super().softmax(logits)
        with self.scope.builder.transaction():
            inner, ragged = MathOps(self._dense.scope), widened(self._dense, logits)
            if rank_of(ragged.flat_values) > 1:
                return ragged.with_flat_values(super().softmax(ragged.flat_values))
            powers = inner.exp(ragged - inner.reduce_max(ragged, -1, keepdims=True))
            return powers / inner.reduce_sum(powers, -1, keepdims=True)

    @overload
    def matmul(
        self,
        a: Numbers[NumberT],
        b: Numbers[NumberT],
        *,
        transpose_a: bool = False,
        transpose_b: bool = False,
        grad_a: bool = False,
        grad_b: bool = False,
    ) -> Operand[NumberT]: ...
    @overload
    def matmul(
        self,
        a: RaggedOperand[NumberT],
        b: RaggedOperand[NumberT] | Numbers[NumberT],
        *,
        transpose_a: bool = False,
        transpose_b: bool = False,
    ) -> Any: ...
    @overload
    def matmul(
        self,
        a: Numbers[NumberT],
        b: RaggedOperand[NumberT],
        *,
        transpose_a: bool = False,
        transpose_b: bool = False,
    ) -> Any: ...
    def matmul(
        self,
        a: Any,
        b: Any,
        *,
        transpose_a: bool = False,
        transpose_b: bool = False,
        grad_a: bool = False,
        grad_b: bool = False,
    ) -> Any:
        """The product of two matrices. If either is ragged, they may be batches of matrices."""
        multiply = partial(super().matmul, transpose_b=transpose_b, grad_a=grad_a, grad_b=grad_b)
        if not is_ragged(a, b):
            return multiply(a, b, transpose_a=transpose_a)
        with self.scope.builder.transaction():
            a, b = widened(self._dense, a), widened(self._dense, b)
            for each in (a, b):
                each.shape.with_rank_between(2, None, "a matrix")
            inner_sizes = a.shape[-2 if transpose_a else -1], b.shape[-1 if transpose_b else -2]
            merge_dims(*inner_sizes, "the inner sizes of the matrices")
            if not (transpose_a or is_ragged(b)) and rank_of(b) == rank_of(a.flat_values) == 2:
                return a.with_flat_values(multiply(a.flat_values, b))
            if transpose_a and transpose_b:
                raise InvalidArgumentError("of ragged matrices, only one can be transposed")
            if transpose_a:
                return self.reduce_sum(a[..., None] * b[..., None, :], -3)
            if transpose_b:
                return self.reduce_sum(a[..., None, :] * b[..., None, :, :], -1)
            return self.reduce_sum(a[..., None] * b[..., None, :, :], -2)

    def bincount(
        self,
        arr: RaggedOperand[TInt32] | Ints[TInt32],
        size: Ints[TInt32],
        weights: RaggedOperand[NumberT] | Numbers[NumberT],
    ) -> Operand[NumberT]:
        """How often each number below `size` is among all entries of `arr`.

        Unless `weights` is empty, an entry counts as its weight.
        """
        with self.scope.builder.transaction():
            flat: list[Any] = [arr, weights]
            if is_ragged(weights):
                _, flat = flattened(self._dense, flat)
            elif is_ragged(arr):
                flat[0] = widened(self._dense, arr).flat_values
            return super().bincount(flat[0], size, flat[1])

    @overload
    def unsorted_segment_sum(
        self, data: Numbers[NumberT], segment_ids: Ints[IntT], num_segments: Ints[IntU]
    ) -> Operand[NumberT]: ...
    @overload
    def unsorted_segment_sum(
        self,
        data: RaggedOperand[NumberT],
        segment_ids: RaggedOperand[IntT] | Ints[IntT],
        num_segments: Ints[IntU],
    ) -> Any: ...
    @overload
    def unsorted_segment_sum(
        self, data: Numbers[NumberT], segment_ids: RaggedOperand[IntT], num_segments: Ints[IntU]
    ) -> Any: ...
    def unsorted_segment_sum(self, data: Any, segment_ids: Any, num_segments: Any) -> Any:
        """For each id below `num_segments`, the sum of the slices that have it."""
        return self._segments(super().unsorted_segment_sum, data, segment_ids, num_segments)

    @overload
    def unsorted_segment_prod(
        self, data: Numbers[NumberT], segment_ids: Ints[IntT], num_segments: Ints[IntU]
    ) -> Operand[NumberT]: ...
    @overload
    def unsorted_segment_prod(
        self,
        data: RaggedOperand[NumberT],
        segment_ids: RaggedOperand[IntT] | Ints[IntT],
        num_segments: Ints[IntU],
    ) -> Any: ...
    @overload
    def unsorted_segment_prod(
        self, data: Numbers[NumberT], segment_ids: RaggedOperand[IntT], num_segments: Ints[IntU]
    ) -> Any: ...
    def unsorted_segment_prod(self, data: Any, segment_ids: Any, num_segments: Any) -> Any:
        """For each id below `num_segments`, the product of the slices that have it."""
        return self._segments(super().unsorted_segment_prod, data, segment_ids, num_segments)

    @overload
    def unsorted_segment_max(
        self, data: Numbers[NumberT], segment_ids: Ints[IntT], num_segments: Ints[IntU]
    ) -> Operand[NumberT]: ...
    @overload
    def unsorted_segment_max(
        self,
        data: RaggedOperand[NumberT],
        segment_ids: RaggedOperand[IntT] | Ints[IntT],
        num_segments: Ints[IntU],
    ) -> Any: ...
    @overload
    def unsorted_segment_max(
        self, data: Numbers[NumberT], segment_ids: RaggedOperand[IntT], num_segments: Ints[IntU]
    ) -> Any: ...
    def unsorted_segment_max(self, data: Any, segment_ids: Any, num_segments: Any) -> Any:
        """For each id below `num_segments`, the greatest entries of the slices that have it."""
        return self._segments(super().unsorted_segment_max, data, segment_ids, num_segments)

    @overload
    def unsorted_segment_min(
        self, data: Numbers[NumberT], segment_ids: Ints[IntT], num_segments: Ints[IntU]
    ) -> Operand[NumberT]: ...
    @overload
    def unsorted_segment_min(
        self,
        data: RaggedOperand[NumberT],
        segment_ids: RaggedOperand[IntT] | Ints[IntT],
        num_segments: Ints[IntU],
    ) -> Any: ...
    @overload
    def unsorted_segment_min(
        self, data: Numbers[NumberT], segment_ids: RaggedOperand[IntT], num_segments: Ints[IntU]
    ) -> Any: ...
    def unsorted_segment_min(self, data: Any, segment_ids: Any, num_segments: Any) -> Any:
        """For each id below `num_segments`, the least entries of the slices that have it."""
        return self._segments(super().unsorted_segment_min, data, segment_ids, num_segments)

    def _segments(self, combine: reducing.BySegment, data: Any, ids: Any, count: Any) -> Any:
        if not is_ragged(data, ids):
            return combine(data, ids, count)
        with self.scope.builder.transaction():
            ops = self._dense
            return reducing.by_segments(ops, combine, widened(ops, data), widened(ops, ids), count)

    # ---- Complex numbers

    @overload
    def complex(self, real: Numbers[Any], imag: Numbers[Any]) -> Operand[Any]: ...
    @overload
    def complex(self, real: AnyRagged, imag: AnyRagged | Numbers[Any]) -> Any: ...
    @overload
    def complex(self, real: Numbers[Any], imag: AnyRagged) -> Any: ...
    def complex(self, real: Any, imag: Any) -> Any:
        """The complex numbers with these parts, which broadcast."""
        return entrywise(self.scope, super().complex, [real, imag])

    @overload
    def abs(self, x: Numbers[Any]) -> Operand[Any]: ...
    @overload
    def abs(self, x: AnyRagged) -> AnyRagged: ...
    def abs(self, x: Any) -> Any:
        """The absolute value, which for a complex number is real."""
        return entrywise(self.scope, super().abs, [x])

    @overload
    def real(self, input: Numbers[Any]) -> Operand[Any]: ...
    @overload
    def real(self, input: AnyRagged) -> AnyRagged: ...
    def real(self, input: Any) -> Any:
        """The real part. That of a real number is the number."""
        return entrywise(self.scope, super().real, [input])

    @overload
    def imag(self, input: Numbers[Any]) -> Operand[Any]: ...
    @overload
    def imag(self, input: AnyRagged) -> AnyRagged: ...
    def imag(self, input: Any) -> Any:
        """The imaginary part. That of a real number is 0."""
        return entrywise(self.scope, super().imag, [input])

    @overload
    def angle(self, input: Numbers[Any]) -> Operand[Any]: ...
    @overload
    def angle(self, input: AnyRagged) -> AnyRagged: ...
    def angle(self, input: Any) -> Any:
        """The angle of a complex number, from -pi to pi. That of a negative float is pi."""
        return entrywise(self.scope, super().angle, [input])
