"""Draws elements at random from several datasets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import real_number
from graphdsl.data import combining, sources
from graphdsl.data.batching import Batching
from graphdsl.data.selecting import Count
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import FLOAT32
from graphdsl.ops_defs.errors import InvalidArgumentError

DatasetT = TypeVar("DatasetT", bound=Batching)


def sample(
    ops: DenseOps,
    datasets: Sequence[DatasetT],
    weights: Any,
    seed: Count | None,
    stop_on_empty_dataset: bool,
    rerandomize_each_iteration: bool,
) -> DatasetT:
    choices: Batching
    combining.expect_datasets(datasets)
    if isinstance(weights, (list, tuple, np.ndarray)):
        datasets, weights = _with_weight(datasets, weights)
    if len(datasets) == 1:
        return datasets[0]
    seeds = sources.random(type(datasets[0]), ops, seed, rerandomize_each_iteration).batch(2)

    def draw(logits: Any, pair: Operand[Any]) -> Operand[Any]:
        row = ops.reshape(logits, [1, len(datasets)])
        return ops.reshape(ops.random.stateless_multinomial(row, 1, pair), [])

    if isinstance(weights, Batching):
        choices = weights.map(ops.math.log).zip(seeds).map(draw)
    else:
        logits = [1.0] * len(datasets) if weights is None else ops.math.log(weights)
        choices = seeds.map(lambda pair: draw(logits, pair))
    return combining.choose(datasets, choices, stop_on_empty_dataset)


def _with_weight(datasets: Sequence[DatasetT], weights: Any) -> tuple[list[DatasetT], Any]:
    """Drops the datasets that can never be drawn: they would keep the result from ending."""
    numbers = [real_number(each, "each weight") for each in weights]
    if len(numbers) != len(datasets) or min(numbers) < 0 or not 0 < sum(numbers) < np.inf:
        raise InvalidArgumentError(
            f"wanted {len(datasets)} weights, all finite, none negative and not all 0, "
            f"found {weights!r:.80}"
        )
    kept = [index for index in range(len(datasets)) if weights[index] > 0]
    return [datasets[index] for index in kept], np.array(weights, FLOAT32.numpy)[kept]
