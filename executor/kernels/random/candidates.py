"""Draws candidate classes, and says how often each is expected."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_jagged
from graphdsl.executor.kernels.arrays.views import tidied
from graphdsl.executor.kernels.random.distributions import count_in
from graphdsl.executor.kernels.random.seeded import reserved
from graphdsl.executor.native import variates
from graphdsl.executor.random import Positions
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.random.candidates import true_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array


def _drawn(
    true: Array, lengths: Positions, is_log: bool, keywords: Mapping[str, Any]
) -> tuple[Array, Array, Array]:
    """A row of candidates for each element, which has `lengths[i]` of the rows of true classes."""
    count, limit = keywords["num_sampled"], keywords["range_max"]
    true_shape(Shape(true.shape), keywords["num_true"])
    if (strays := true[(true < 0) | (true >= limit)]).size:
        raise InvalidArgumentError(
            f"true_classes must be from 0 up to range_max, {limit}, but one is {strays[0]}"
        )
    starts = reserved(keywords["draws"], 2 * count_in([count]).repeat(len(lengths)))
    sampled, tries = variates.candidates(*starts, count, limit, is_log, keywords["unique"])

    def expected(classes: Array, sizes: Positions | int) -> Array:
        flat = variates.expected_counts(classes.ravel(), tries.repeat(sizes), count, limit, is_log)
        return flat.reshape(classes.shape)

    return sampled, expected(true, lengths * true.shape[1]), expected(sampled, count)


def _register(name: str, *, is_log: bool) -> None:
    @kernel(name)
    def sample(true: Array, *, keywords: Mapping[str, Any]) -> tuple[Array, Array, Array]:
        sampled, of_true, of_sampled = _drawn(true, np.array(true.shape[:1]), is_log, keywords)
        return sampled[0], of_true, of_sampled[0]

    @block_rule(name)
    def sample_on_block(
        run: Kernel, true: Column, *, keywords: Mapping[str, Any]
    ) -> tuple[Column, Column, Column] | None:
        if (rows := as_jagged(true)) is None:
            return None
        expect_room(len(rows) * keywords["num_sampled"] * 8)
        sampled, of_true, of_sampled = _drawn(rows.values, rows.lengths, is_log, keywords)
        return Dense(sampled), tidied(Jagged(of_true, rows.splits)), Dense(of_sampled)


_register("UniformCandidateSampler", is_log=False)
_register("LogUniformCandidateSampler", is_log=True)
