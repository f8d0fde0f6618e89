"""How one seed becomes the two that TensorFlow's random ops and shuffles take."""

from __future__ import annotations

from numbers import Integral
from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.ops_defs.errors import InvalidArgumentError

# What TensorFlow pairs with an op's own seed while no global one is set, and its bound on both.
_DEFAULT_GRAPH_SEED = 87654321
_SEED_MODULUS = 2**31 - 1


def seed_attrs(seed: int | None) -> dict[str, Any]:
    """The attrs of a random op. Two zeros ask for unpredictable numbers."""
    if seed is None:
        return {"seed": 0, "seed2": 0}
    if not isinstance(seed, Integral):
        raise InvalidArgumentError(f"seed must be an int or None, but is {seed!r:.80}")
    return {"seed": _DEFAULT_GRAPH_SEED, "seed2": int(seed) % _SEED_MODULUS}


def seed_pair(seed: int | Operand[Any] | None) -> tuple[Any, ...]:
    """The same as inputs of a dataset op, whose seed may be an operand too."""
    if isinstance(seed, Operand):
        return _DEFAULT_GRAPH_SEED, seed % _SEED_MODULUS
    return tuple(seed_attrs(seed).values())
