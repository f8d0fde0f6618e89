"""What a filter, a branch or a `select` leaves of a range."""

from __future__ import annotations

import numpy as np

from graphdsl.checker.ranges.values import NOTHING, Comparison, Range, either

# For each comparison: its function, that with the sides swapped, and that of its negation.
RELATIONS: dict[str, tuple[np.ufunc, np.ufunc, np.ufunc]] = {
    "Less": (np.less, np.greater, np.greater_equal),
    "LessEqual": (np.less_equal, np.greater_equal, np.greater),
    "Greater": (np.greater, np.less, np.less_equal),
    "GreaterEqual": (np.greater_equal, np.less_equal, np.less),
    "Equal": (np.equal, np.equal, np.not_equal),
    "NotEqual": (np.not_equal, np.not_equal, np.equal),
}
_SWAPPED = {relation: swapped for relation, swapped, _ in RELATIONS.values()}


def comparison(x: Range, relation: np.ufunc, y: Range) -> Comparison:
    """The fact about that side which is not a single number."""
    if y.only is not None:
        return Comparison(x, relation, y)
    if x.only is not None:
        return Comparison(y, _SWAPPED[relation], x)
    return Comparison(either([x, y]))


def implied(condition: Range, outcome: bool) -> tuple[Comparison, ...]:
    return condition.implies[outcome] if condition.implies else (Comparison(condition),)


def narrowed(value: Range, facts: tuple[Comparison, ...]) -> Range:
    """The entries of a tensor for which the facts hold."""
    result, guards = value, value.guards
    for subject, relation, other in facts:
        guards |= subject.causes
        if subject is value and relation and other:
            result = _compared(result, relation, other.low)
        elif value.held is not None:
            result = result.but(held=tuple(narrowed(each, facts) for each in value.held))
        elif subject.causes & value.causes:
            result = result.doubted()
    return result.but(guards=guards)


def _compared(value: Range, relation: np.ufunc, limit: float) -> Range:
    low, high = value.low, value.high
    gap = int(isinstance(limit, int))  # between neighbouring values
    if relation in (np.less, np.less_equal, np.equal):
        high = min(high, limit - gap * (relation is np.less))
    if relation in (np.greater, np.greater_equal, np.equal):
        low = max(low, limit + gap * (relation is np.greater))
    if relation is np.not_equal:
        low, high = low + gap * (low == limit), high - gap * (high == limit)
    if low > high:
        return value.doubted()
    reached = value.reached_with([limit - 1, limit, limit + 1])
    return value.but(
        low=low,
        high=high,
        reached=reached[relation(reached, limit)] if reached.size else NOTHING,
        is_dense=value.is_dense and not (relation is np.not_equal and low < limit < high),
    )
