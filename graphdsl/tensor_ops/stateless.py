"""The functions of `ops.random` whose numbers depend only on their arguments."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from graphdsl.building.hints import IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseGroup
from graphdsl.generated.groups import RandomBuilders
from graphdsl.ops_defs.dtypes import FLOAT32, INT64, DType, as_dtype, float_info
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.random.stateless import AUTO_SELECT

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT

Sizes: TypeAlias = "Operand[Any] | IntLike"
Seed: TypeAlias = "Operand[Any] | IntLike"
Amount: TypeAlias = "Operand[Any] | NumberLike"
Algorithm: TypeAlias = Literal["auto_select", "philox"]


class StatelessOps(RandomBuilders, DenseGroup):
    """A `seed` here is two integers, such as a constant and an element's index."""

    def _keyed(self, seed: Seed, alg: Algorithm = "auto_select") -> tuple[Any, Any, Any]:
        """The inputs `key`, `counter` and `alg`."""
        if alg not in ("auto_select", "philox"):
            raise InvalidArgumentError(f'alg must be "auto_select" or "philox", not {alg!r:.80}')
        key, counter = self._inner.random.stateless_random_get_key_counter(seed)
        return key, counter, AUTO_SELECT

    def _span(
        self, minval: Amount, maxval: Amount | None, dtype: DType[Any]
    ) -> tuple[Operand[Any], Operand[Any]]:
        low = self._operand(minval, dtype)
        return low, self._inner.math.subtract(1 if maxval is None else maxval, low)

    def _scaled(self, drawn: Operand[Any], offset: Amount, factor: Amount) -> Operand[Any]:
        return self._ops.math.add(self._inner.math.multiply(drawn, factor), offset)

    def _gamma(
        self,
        draw: Callable[[Operand[Any]], Operand[Any]],
        alpha: Amount,
        beta: Amount | None,
        dtype: DType[Any],
    ) -> Operand[Any]:
        alphas = self._operand(alpha, as_dtype(dtype))
        if beta is None:
            drawn = draw(alphas)
        else:
            rates = self._operand(beta, alphas.dtype)
            drawn = draw(alphas + self._inner.zeros_like(rates)) / rates
        # With a small alpha, many draws round to 0, which the distribution does not have.
        return self._ops.math.maximum(drawn, float_info(drawn.dtype.numpy).tiny)

    def stateless_uniform(
        self,
        shape: Sizes,
        seed: Seed,
        minval: Amount | None = 0,
        maxval: Amount | None = None,
        dtype: DType[Any] = FLOAT32,
        *,
        alg: Algorithm = "auto_select",
    ) -> Operand[Any]:
        """Numbers from `minval` up to but not including `maxval`. Floats default to 0 and 1.

        If both are None, integers come from the whole range of `dtype`.
        """
        with self.scope.builder.transaction():
            inputs, attrs = [shape, *self._keyed(seed, alg)], {"dtype": as_dtype(dtype)}
            if not (dtype := attrs["dtype"]).is_integer:
                drawn = self._inner.random.stateless_random_uniform_v2(*inputs, dtype=dtype)
                return self._scaled(
                    drawn, *self._span(0 if minval is None else minval, maxval, dtype)
                )
            if minval is None and maxval is None:
                return self._add("StatelessRandomUniformFullIntV2", inputs, attrs).output
            if minval is None or maxval is None:
                raise InvalidArgumentError(
                    f"random numbers of dtype {dtype} need a minval and a maxval; "
                    "for the whole range, make both None"
                )
            return self._add("StatelessRandomUniformIntV2", [*inputs, minval, maxval], attrs).output

    def stateless_normal(
        self,
        shape: Sizes,
        seed: Seed,
        mean: Amount = 0.0,
        stddev: Amount = 1.0,
        dtype: DType[Any] = FLOAT32,
        *,
        alg: Algorithm = "auto_select",
    ) -> Operand[Any]:
        """Floats from a normal distribution."""
        with self.scope.builder.transaction():
            draw = self._inner.random.stateless_random_normal_v2
            return self._scaled(draw(shape, *self._keyed(seed, alg), dtype=dtype), mean, stddev)

    def stateless_truncated_normal(
        self,
        shape: Sizes,
        seed: Seed,
        mean: Amount = 0.0,
        stddev: Amount = 1.0,
        dtype: DType[Any] = FLOAT32,
        *,
        alg: Algorithm = "auto_select",
    ) -> Operand[Any]:
        """Floats from a normal distribution, but only those within two `stddev` of the mean."""
        with self.scope.builder.transaction():
            draw = self._inner.random.stateless_truncated_normal_v2
            return self._scaled(draw(shape, *self._keyed(seed, alg), dtype=dtype), mean, stddev)

    def stateless_gamma(
        self,
        shape: Sizes,
        seed: Seed,
        alpha: Amount,
        beta: Amount | None = None,
        dtype: DType[Any] = FLOAT32,
    ) -> Operand[Any]:
        """Positive floats from gamma distributions with the shape `alpha` and the rate `beta`.

        `shape` is the whole result's, and ends with that of `alpha` and `beta`.
        """
        with self.scope.builder.transaction():
            draw = partial(self._inner.random.stateless_random_gamma_v3, shape, *self._keyed(seed))
            return self._gamma(draw, alpha, beta, dtype)

    def stateless_categorical(
        self, logits: Amount, num_samples: Operand[Any] | int, seed: Seed, dtype: DType[Any] = INT64
    ) -> Operand[Any]:
        """For each row of `logits`, `num_samples` columns drawn with odds of `exp(logits)`."""
        return self.stateless_multinomial(logits, num_samples, seed, output_dtype=dtype)

    def stateless_shuffle(
        self, value: Operand[AnyT] | TensorLike, seed: Seed, alg: Algorithm = "auto_select"
    ) -> Operand[AnyT]:
        """The rows of a tensor, in the order that the seed chooses."""
        with self.scope.builder.transaction():
            return self.stateless_random_shuffle(value, *self._keyed(seed, alg))

    def split(
        self, seed: Seed, num: Operand[Any] | int = 2, alg: Algorithm = "auto_select"
    ) -> Operand[Any]:
        """`num` new seeds, one in each row, so that several ops draw unrelated numbers."""
        with self.scope.builder.transaction():
            pair = self._operand(seed)
            return self.stateless_uniform([num, 2], pair, None, None, pair.dtype, alg=alg)

    def fold_in(
        self, seed: Seed, data: Operand[Any] | int, alg: Algorithm = "auto_select"
    ) -> Operand[Any]:
        """A new seed for one integer, such as an element's index. It has the integer's dtype."""
        with self.scope.builder.transaction():
            number, inner = self._operand(data), StatelessOps(self._inner.scope)
            if not number.dtype.is_integer:
                raise InvalidArgumentError(f"data must be an integer, but is {number.dtype}")
            first = inner.stateless_uniform([], seed, None, None, number.dtype, alg=alg)
            return self._ops.stack([first, number])
