"""The reductions of `ops.math`, for ragged tensors too."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, overload

from graphdsl.building.hints import BoolLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops import math as dense
from graphdsl.dense_ops.math import Axis
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.generated import entrywise as generated
from graphdsl.ops_defs.dtypes import BOOL, COMPLEXES, FLOAT32, FLOAT64, INT64, DType, TBool
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.tensor_ops.hints import AnyRagged, Numbers
from graphdsl.values.ragged import reducing
from graphdsl.values.ragged.broadcasting import entrywise
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.picking import gathered_nd
from graphdsl.values.ragged.rows import axes_of, is_ragged, rank_of, widened

if TYPE_CHECKING:
    from graphdsl.building.hints import FloatT, NumberT

# For each reduction, the op that does the same by segments.
_BY_SEGMENT = {
    "Sum": "UnsortedSegmentSum",
    "Prod": "UnsortedSegmentProd",
    "Max": "UnsortedSegmentMax",
    "Min": "UnsortedSegmentMin",
}


class Reductions(generated.MathBuilders, dense.MathOps):
    """A reduction takes one axis, several, or by default all. With `keepdims` they keep size 1.

    An empty row of a ragged tensor reduces to what changes nothing, such as the least number of its
    dtype for `reduce_max`; its mean is NaN.
    """

    @property
    def _dense(self) -> DenseOps:
        """For the nodes that a ragged op makes on the way."""
        return DenseOps(self.scope.for_inputs())

    def _reduce(self, op: str, input: Any, axis: Axis | None, keepdims: bool) -> Any:
        if not is_ragged(input):
            return super()._reduce(op, input, axis, keepdims)
        with self.scope.builder.transaction():
            return self._reduce_ragged(op, widened(self._dense, input), axis, keepdims)

    def _reduce_ragged(self, op: str, ragged: AnyRagged, axis: Any, keepdims: bool) -> Any:
        ops = self._dense
        total = partial(self._reduce_ragged, "Sum", axis=axis, keepdims=keepdims)
        if op == "Mean":
            dtype, is_narrow = ragged.dtype, ragged.dtype.numpy.itemsize < 4
            if dtype.is_integer or (dtype.is_floating and is_narrow):  # its sums may not fit it
                mean = self._reduce_ragged(op, self._cast(ragged, FLOAT64), axis, keepdims)
                of_integers = FLOAT32 if is_narrow else FLOAT64
                return self._cast(mean, of_integers if dtype.is_integer else dtype)
            return total(ragged) / total(ragged.with_flat_values(ops.ones_like(ragged.flat_values)))
        if op in ("All", "Any"):
            if ragged.dtype is not BOOL:
                raise InvalidArgumentError(f"wanted bools, found {ragged!r}; compare to get them")
            deciding = total(self._cast(~ragged if op == "All" else ragged, INT64))
            return deciding == 0 if op == "All" else deciding > 0
        reduction = reducing.Reduction(
            lambda tensor, along: ops.math._reduce(op, tensor, along, False),
            self._by_segment(_BY_SEGMENT[op]),
        )
        return reducing.reduced(ops, reduction, ragged, axis, keepdims)

    def _by_segment(self, op: str) -> reducing.BySegment:
        return lambda *inputs: self._dense._add(op, inputs, {}).output

    def _cast(self, tensor: Any, dtype: DType[Any]) -> Any:
        return entrywise(self._dense.scope, self._dense.cast, [tensor], dtype)

    @overload
    def reduce_sum(
        self, input: Numbers[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]: ...
    @overload
    def reduce_sum(
        self, input: RaggedOperand[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_sum(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """The sum along `axis`, or of all entries."""
        return self._reduce("Sum", input, axis, keepdims)

    @overload
    def reduce_prod(
        self, input: Numbers[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]: ...
    @overload
    def reduce_prod(
        self, input: RaggedOperand[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_prod(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """The product along `axis`, or of all entries."""
        return self._reduce("Prod", input, axis, keepdims)

    @overload
    def reduce_max(
        self, input: Numbers[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]: ...
    @overload
    def reduce_max(
        self, input: RaggedOperand[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_max(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """The greatest entry along `axis`, or of all."""
        return self._reduce("Max", input, axis, keepdims)

    @overload
    def reduce_min(
        self, input: Numbers[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]: ...
    @overload
    def reduce_min(
        self, input: RaggedOperand[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_min(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """The least entry along `axis`, or of all."""
        return self._reduce("Min", input, axis, keepdims)

    @overload
    def reduce_mean(
        self, input: Numbers[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]: ...
    @overload
    def reduce_mean(
        self, input: RaggedOperand[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_mean(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """The mean along `axis`, or of all entries.

        That of dense integers is rounded towards zero, and that of ragged ones is a float.
        """
        return self._reduce("Mean", input, axis, keepdims)

    @overload
    def reduce_all(
        self, input: Operand[TBool] | BoolLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[TBool]: ...
    @overload
    def reduce_all(
        self, input: RaggedOperand[TBool], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_all(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """Whether every entry holds, along `axis` or in the whole tensor."""
        return self._reduce("All", input, axis, keepdims)

    @overload
    def reduce_any(
        self, input: Operand[TBool] | BoolLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[TBool]: ...
    @overload
    def reduce_any(
        self, input: RaggedOperand[TBool], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_any(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """Whether some entry holds, along `axis` or in the whole tensor."""
        return self._reduce("Any", input, axis, keepdims)

    @overload
    def reduce_variance(
        self, input: Numbers[FloatT], axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[FloatT]: ...
    @overload
    def reduce_variance(
        self, input: RaggedOperand[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_variance(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """The mean squared distance from the mean, along `axis` or of all entries."""
        if not is_ragged(input):
            return super().reduce_variance(input, axis, keepdims)
        with self.scope.builder.transaction():
            ragged = widened(self._dense, input)
            if ragged.dtype in COMPLEXES:
                raise InvalidArgumentError(f"a variance is that of real numbers, not of {ragged!r}")
            distances = self._centred(self._cast(ragged, FLOAT64), axis)
            variance = self._reduce_ragged("Mean", distances * distances, axis, keepdims)
            return self._cast(variance, ragged.dtype if ragged.dtype.is_floating else FLOAT64)

    def _centred(self, ragged: AnyRagged, axis: Any) -> AnyRagged:
        """Each entry less its own mean along `axis`, which need not broadcast against its row."""
        ops, flat = self._dense, ragged.flat_values
        if axis is None:
            return ragged.with_flat_values(flat - ops.math.reduce_mean(flat))
        axes = axes_of(axis, rank := rank_of(ragged))
        places = ragged.to_sparse().indices * [int(each not in axes) for each in range(rank)]
        means = gathered_nd(ops, self._reduce_ragged("Mean", ragged, axis, True), places)
        return ragged.with_flat_values(flat - ops.reshape(means, ops.shape(flat)))

    @overload
    def reduce_std(
        self, input: Numbers[FloatT], axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[FloatT]: ...
    @overload
    def reduce_std(
        self, input: RaggedOperand[NumberT], axis: Axis | None = None, keepdims: bool = False
    ) -> Any: ...
    def reduce_std(self, input: Any, axis: Axis | None = None, keepdims: bool = False) -> Any:
        """The standard deviation, which is the root of `reduce_variance`."""
        with self.scope.builder.transaction():
            return self.sqrt(Reductions(self._dense.scope).reduce_variance(input, axis, keepdims))
