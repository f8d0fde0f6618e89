"""`ops.random`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from graphdsl.building.hints import IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.building.seeds import seed_attrs
from graphdsl.generated.random_candidates import (
    LogUniformCandidatesOutputs,
    UniformCandidatesOutputs,
)
from graphdsl.ops_defs.dtypes import FLOAT32, INT64, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.tensor_ops.stateless import Amount, Sizes, StatelessOps

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT


class RandomOps(StatelessOps):
    """Random numbers. With a `seed`, every session draws the series that TensorFlow draws."""

    def uniform(
        self,
        shape: Operand[Any] | IntLike,
        minval: Operand[Any] | NumberLike = 0,
        maxval: Operand[Any] | NumberLike | None = None,
        dtype: DType[Any] = FLOAT32,
        seed: int | None = None,
    ) -> Operand[Any]:
        """Numbers from `minval` up to but not including `maxval`. Floats default to 0 and 1."""
        with self.scope.builder.transaction():
            seeds, dtype = seed_attrs(seed), as_dtype(dtype)
            if dtype.is_integer:
                if maxval is None:
                    raise InvalidArgumentError(f"random numbers of dtype {dtype} need a maxval")
                inputs = [shape, minval, maxval]
                return self._add("RandomUniformInt", inputs, {**seeds, "Tout": dtype}).output
            if maxval is None and isinstance(minval, int | float) and minval == 0:
                return self.random_uniform(shape, dtype, **seeds)
            low, width = self._span(minval, maxval, dtype)
            return self._scaled(
                self._inner.random.random_uniform(shape, dtype, **seeds), low, width
            )

    def normal(
        self,
        shape: Sizes,
        mean: Amount = 0.0,
        stddev: Amount = 1.0,
        dtype: DType[Any] = FLOAT32,
        seed: int | None = None,
    ) -> Operand[Any]:
        """Floats from a normal distribution."""
        with self.scope.builder.transaction():
            drawn = self._inner.random.random_standard_normal(shape, dtype, **seed_attrs(seed))
            return self._scaled(drawn, mean, stddev)

    def truncated_normal(
        self,
        shape: Sizes,
        mean: Amount = 0.0,
        stddev: Amount = 1.0,
        dtype: DType[Any] = FLOAT32,
        seed: int | None = None,
    ) -> Operand[Any]:
        """Floats from a normal distribution, but only those within two `stddev` of the mean."""
        with self.scope.builder.transaction():
            drawn = self._inner.random.random_truncated_normal(shape, dtype, **seed_attrs(seed))
            return self._scaled(drawn, mean, stddev)

    def gamma(
        self,
        shape: Sizes,
        alpha: Amount,
        beta: Amount | None = None,
        dtype: DType[Any] = FLOAT32,
        seed: int | None = None,
    ) -> Operand[Any]:
        """Positive floats from gamma distributions with the shape `alpha` and the rate `beta`.

        The result's axes are those in `shape`, followed by those of `alpha` and `beta`.
        """
        with self.scope.builder.transaction():
            draw = partial(self._inner.random.random_gamma, shape, **seed_attrs(seed))
            return self._gamma(draw, alpha, beta, dtype)

    def categorical(
        self,
        logits: Amount,
        num_samples: Operand[Any] | int,
        dtype: DType[Any] | None = None,
        seed: int | None = None,
    ) -> Operand[Any]:
        """For each row of `logits`, `num_samples` columns drawn with odds of `exp(logits)`."""
        with self.scope.builder.transaction():
            attrs = {**seed_attrs(seed), "output_dtype": dtype or INT64}
            return self._add("Multinomial", [logits, num_samples], attrs).output

    def uniform_candidate_sampler(
        self,
        true_classes: Sizes,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int | None = None,
    ) -> UniformCandidatesOutputs:
        """`num_sampled` classes below `range_max`, all equally likely.

        It also gives how often each of `true_classes`, which has `num_true` columns, and each of
        the drawn classes is expected among them.
        """
        with self.scope.builder.transaction():
            sizes = num_true, num_sampled, unique, range_max
            return self.uniform_candidates(true_classes, *sizes, **seed_attrs(seed))

    def log_uniform_candidate_sampler(
        self,
        true_classes: Sizes,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int | None = None,
    ) -> LogUniformCandidatesOutputs:
        """Like `uniform_candidate_sampler`, for classes that are sorted from common to rare.

        The odds of class `k` are `log((k + 2) / (k + 1))`.
        """
        with self.scope.builder.transaction():
            sizes = num_true, num_sampled, unique, range_max
            return self.log_uniform_candidates(true_classes, *sizes, **seed_attrs(seed))

    def shuffle(self, value: Operand[AnyT] | TensorLike, seed: int | None = None) -> Operand[AnyT]:
        """The rows of a tensor, in a new order at each run."""
        with self.scope.builder.transaction():
            return self.random_shuffle(value, **seed_attrs(seed))
