"""Drops elements at random, so that their classes come in other proportions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdsl.building.hints import NumberLike
from graphdsl.building.operands import Operand
from graphdsl.data.base import all_or_nothing
from graphdsl.data.batching import Batching
from graphdsl.data.hints import ElementT
from graphdsl.data.sampling import sample
from graphdsl.ops_defs.dtypes import FLOAT32, FLOAT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.tensor_ops.random import RandomOps
from graphdsl.values.ragged.rows import after, check

if TYPE_CHECKING:
    from graphdsl.data.dataset import Dataset

# Each class counts as seen this often at the start, so that the first estimates are mild.
_PRIOR_COUNT = 10


class Resampling(Batching[ElementT]):
    @all_or_nothing
    def rejection_resample(
        self,
        class_func: Callable[..., Any],
        target_dist: Operand[Any] | NumberLike,
        initial_dist: Operand[Any] | NumberLike | None = None,
        seed: int | None = None,
        name: str | None = None,
        *,
        allow_repeats: bool = False,
    ) -> Dataset[tuple[Operand[Any], ElementT]]:
        """Pairs of a class and an element, with the classes in the proportions `target_dist`.

        It drops elements of the classes that are too common, and gives none twice.

        Args:
            class_func: gives an element's class, an integer that indexes the distributions.
            initial_dist: the proportions in this dataset. Without it they are estimated as it runs.
            allow_repeats: gives tf.data's elements, which needs `initial_dist`. That mixes in a
                second pass over the dataset, so it drops fewer elements but gives some twice.
        """
        ops, target = self._ops, self._distribution(target_dist, "target_dist")

        def with_class(*members: Any) -> Any:
            label = ops._operand(class_func(*members))
            if not label.dtype.is_integer or label.shape.rank:
                raise InvalidArgumentError(
                    f"class_func must return one integer, but returns {label.type}; "
                    "cast it, and resample before you batch"
                )
            return label, members if type(self.element_spec) is tuple else members[0]

        def is_kept(chance: Operand[Any], _: Any) -> Any:
            return RandomOps(ops.scope).uniform([], seed=seed) < chance

        def thinned(with_chances: Dataset) -> Dataset:
            return with_chances.filter(is_kept).map(lambda _, pair: pair, name=name)

        pairs = self._open.map(with_class)
        if initial_dist is None:
            if allow_repeats:
                raise InvalidArgumentError("allow_repeats needs initial_dist; pass that too")
            return thinned(self._with_estimated_chances(pairs, target))
        initial = self._distribution(initial_dist, "initial_dist")
        initial.shape.merge(target.shape, "the shapes of initial_dist and target_dist")
        is_reachable = (initial > 0) | (target == 0)
        message = "target_dist asks for a class that initial_dist lacks; give it 0 in both"
        if is_reachable.type.value is not None and not is_reachable.type.value.all():
            raise InvalidArgumentError(message)
        ratios = after(
            ops, [check(ops, is_reachable, message)], ops.math.divide_no_nan(target, initial)
        )
        # The share that is drawn from the dataset as it is. The rest makes up the difference.
        plain = ops.math.reduce_min(ratios) if allow_repeats else ops.constant(0.0)
        chances = ops.math.divide_no_nan(ratios - plain, ops.math.reduce_max(ratios) - plain)
        kept = thinned(pairs.map(lambda *pair: (ops.gather(chances, pair[0]), pair)))
        if not allow_repeats:
            return kept
        weights = ops.stack([plain, 1 - plain])
        known = weights.type.value
        return sample(ops, [pairs, kept], weights if known is None else known, seed, True, False)

    def _distribution(self, given: Any, what: str) -> Operand[Any]:
        """Proportions that sum to 1, from these or from counts."""
        ops = self._ops
        shares = ops.cast(ops._operand(given), FLOAT32)
        shares.shape.with_rank(1, what)
        known = shares.type.value
        if known is not None and not (np.all(known >= 0) and 0 < known.sum() < np.inf):
            raise InvalidArgumentError(
                f"{what} must have no negative number and not only zeros, but is {given!r:.80}"
            )
        return shares / ops.math.reduce_sum(shares)

    def _with_estimated_chances(self, pairs: Dataset, target: Operand[Any]) -> Dataset:
        """Each pair after its chance to be kept, by the counts of the classes so far."""
        ops, shares = self._ops, self._ops.cast(target, FLOAT64)

        def count(seen: Operand[Any], pair: Any) -> Any:
            seen += ops.one_hot(pair[0], ops.size(seen), dtype=FLOAT64)
            ratios = shares / seen
            chance = ops.gather(ratios, pair[0]) / ops.math.reduce_max(ratios)
            return seen, (ops.cast(chance, FLOAT32), pair)

        return pairs.scan(ops.ones_like(shares) * _PRIOR_COUNT, count)
