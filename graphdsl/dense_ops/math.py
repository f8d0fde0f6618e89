"""`ops.math`, on dense tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from graphdsl.building.hints import BoolLike, IntLike, NumberLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.arrays import ArrayOps
from graphdsl.generated.groups import MathBuilders
from graphdsl.ops_defs.dtypes import COMPLEXES, INT64, DType, TBool
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.math.complex_numbers import complex_of, real_of

if TYPE_CHECKING:
    from graphdsl.building.hints import FloatT, NumberT

Axis: TypeAlias = Operand[Any] | IntLike


def every_axis(ops: ArrayOps, input: Operand[Any], *, backwards: bool = False) -> Axis:
    """The axes of a tensor, whose rank need not be known yet."""
    if input.shape.rank is not None:
        return range(input.shape.rank)[:: -1 if backwards else 1]
    rank = ops.rank(input)
    return ops.range(rank - 1, -1, -1) if backwards else ops.range(0, rank, 1)


class MathOps(MathBuilders):
    """Arithmetic, comparisons and reductions.

    A reduction takes one axis, several, or by default all. With `keepdims` they stay, with size 1.
    """

    @property
    def _inner(self) -> ArrayOps:
        """For the nodes that a convenience makes on the way."""
        return ArrayOps(self.scope.for_inputs())

    def _reduce(self, op: str, input: Any, axis: Axis | None, keepdims: bool) -> Operand[Any]:
        with self.scope.builder.transaction():
            input = self._operand(input)
            axes = every_axis(self._inner, input) if axis is None else axis
            result = self._add(op, [input, axes], {"keep_dims": keepdims}).output
            if axis is None and not keepdims and result.shape.rank is None:
                result.set_shape([])
            return result

    def reduce_sum(
        self, input: Operand[NumberT] | NumberLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]:
        """The sum along `axis`, or of all entries."""
        return self._reduce("Sum", input, axis, keepdims)

    def reduce_prod(
        self, input: Operand[NumberT] | NumberLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]:
        """The product along `axis`, or of all entries."""
        return self._reduce("Prod", input, axis, keepdims)

    def reduce_max(
        self, input: Operand[NumberT] | NumberLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]:
        """The greatest entry along `axis`, or of all."""
        return self._reduce("Max", input, axis, keepdims)

    def reduce_min(
        self, input: Operand[NumberT] | NumberLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]:
        """The least entry along `axis`, or of all."""
        return self._reduce("Min", input, axis, keepdims)

    def reduce_mean(
        self, input: Operand[NumberT] | NumberLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[NumberT]:
        """The mean along `axis`, or of all entries. That of integers is rounded towards zero."""
        return self._reduce("Mean", input, axis, keepdims)

    def reduce_variance(
        self, input: Operand[FloatT] | NumberLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[FloatT]:
        """The mean squared distance from the mean, along `axis` or of all entries."""
        with self.scope.builder.transaction():
            inner = MathOps(self.scope.for_inputs())
            values = self._operand(input)
            if not values.dtype.is_floating:
                raise InvalidArgumentError(
                    f"a variance is that of floats, but input is {values.type}; cast it"
                )
            distances = values - inner.reduce_mean(values, axis, keepdims=True)
            return self.reduce_mean(inner.square(distances), axis, keepdims)

    def reduce_all(
        self, input: Operand[TBool] | BoolLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[TBool]:
        """Whether every entry holds, along `axis` or in the whole tensor."""
        return self._reduce("All", input, axis, keepdims)

    def reduce_any(
        self, input: Operand[TBool] | BoolLike, axis: Axis | None = None, keepdims: bool = False
    ) -> Operand[TBool]:
        """Whether some entry holds, along `axis` or in the whole tensor."""
        return self._reduce("Any", input, axis, keepdims)

    def argmax(
        self, input: Operand[Any] | NumberLike, axis: Axis = 0, output_type: DType[Any] = INT64
    ) -> Operand[Any]:
        """The first index of the greatest entry along one axis."""
        return self._add("ArgMax", [input, axis], {"output_type": output_type}).output

    def argmin(
        self, input: Operand[Any] | NumberLike, axis: Axis = 0, output_type: DType[Any] = INT64
    ) -> Operand[Any]:
        """The first index of the least entry along one axis."""
        return self._add("ArgMin", [input, axis], {"output_type": output_type}).output

    def cumsum(
        self,
        x: Operand[NumberT] | NumberLike,
        axis: Axis = 0,
        *,
        exclusive: bool = False,
        reverse: bool = False,
    ) -> Operand[NumberT]:
        """The running sums along one axis. With `exclusive`, each stops before its entry."""
        return self._add("Cumsum", [x, axis], {"exclusive": exclusive, "reverse": reverse}).output

    def cumprod(
        self,
        x: Operand[NumberT] | NumberLike,
        axis: Axis = 0,
        *,
        exclusive: bool = False,
        reverse: bool = False,
    ) -> Operand[NumberT]:
        """The running products along one axis. With `exclusive`, each stops before its entry."""
        return self._add("Cumprod", [x, axis], {"exclusive": exclusive, "reverse": reverse}).output

    def clip_by_value(
        self,
        t: Operand[NumberT] | NumberLike,
        clip_value_min: Operand[NumberT] | NumberLike,
        clip_value_max: Operand[NumberT] | NumberLike,
    ) -> Operand[NumberT]:
        """Moves each entry into a range, whose bounds broadcast against `t`."""
        with self.scope.builder.transaction():
            return self.maximum(self._inner.math.minimum(t, clip_value_max), clip_value_min)

    # ---- Complex numbers

    def complex(
        self, real: Operand[Any] | NumberLike, imag: Operand[Any] | NumberLike
    ) -> Operand[Any]:
        """The complex numbers with these parts, which broadcast."""
        with self.scope.builder.transaction():
            typed = self._operand(imag if isinstance(imag, Operand) else real)
            parts = [real, typed] if typed is imag else [typed, imag]
            return self._add("Complex", parts, {"Tout": complex_of(typed.dtype)}).output

    def _part(self, op: str, input: Any, of_reals: Callable[[Operand[Any]], Any]) -> Operand[Any]:
        with self.scope.builder.transaction():
            input = self._operand(input)
            if input.dtype in COMPLEXES:
                return self._add(op, [input], {"Tout": real_of(input.dtype)}).output
            result: Operand[Any] = of_reals(input)
            return result

    def real(self, input: Operand[Any] | NumberLike) -> Operand[Any]:
        """The real part. That of a real number is the number."""
        return self._part("Real", input, lambda x: self._add("Identity", [x], {}).output)

    def imag(self, input: Operand[Any] | NumberLike) -> Operand[Any]:
        """The imaginary part. That of a real number is 0."""
        return self._part("Imag", input, lambda x: self._add("ZerosLike", [x], {}).output)

    def angle(self, input: Operand[Any] | NumberLike) -> Operand[Any]:
        """The angle of a complex number, from -pi to pi. That of a negative float is pi."""
        return self._part("Angle", input, lambda x: self.atan2(0.0, x + 0.0))  # -0 counts as 0

    def abs(self, x: Operand[Any] | NumberLike) -> Operand[Any]:
        """The absolute value, which for a complex number is real."""
        return self._part("ComplexAbs", x, super().abs)
