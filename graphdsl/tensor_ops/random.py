"""`ops.random`."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any

from graphdsl.building.hints import IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseGroup
from graphdsl.generated.groups import RandomBuilders
from graphdsl.ops_defs.dtypes import FLOAT32, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT

_DEFAULT_GRAPH_SEED = 87654321
_SEED_MODULUS = 2**31 - 1


def seed_attrs(seed: int | None) -> dict[str, int]:
    """The attrs that TensorFlow gives an op for its `seed`, in a graph that has no global seed."""
    if seed is None:
        return {"seed": 0, "seed2": 0}
    if not isinstance(seed, numbers.Integral):
        raise InvalidArgumentError(f"seed must be an int or None, but is {seed!r:.80}")
    return {"seed": _DEFAULT_GRAPH_SEED, "seed2": int(seed) % _SEED_MODULUS}


class RandomOps(RandomBuilders, DenseGroup):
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
            inner = self._inner
            low = self.scope.builder.operand(self.scope, minval, dtype)
            width = inner.math.subtract(1 if maxval is None else maxval, low)
            fractions = inner.random.random_uniform(shape, dtype, **seeds)
            return self._ops.math.add(inner.math.multiply(fractions, width), low)

    def shuffle(self, value: Operand[AnyT] | TensorLike, seed: int | None = None) -> Operand[AnyT]:
        """The rows of a tensor, in a new order at each run."""
        with self.scope.builder.transaction():
            return self.random_shuffle(value, **seed_attrs(seed))
