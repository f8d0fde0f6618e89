"""Finds out whether a filter selects by seeded random numbers, which a split must not change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from graphdsl.data.sharding import kinds
from graphdsl.data.sharding.agreement import has_seeded_draws
from graphdsl.data.sharding.copies import Link


class Origins(NamedTuple):
    """What some results of a stage are computed from."""

    components: frozenset[int]
    has_seeded_draws: bool


def width(dataset: Link) -> int:
    return 0 if dataset.dataset is None else len(dataset.dataset.elements)


def origins_of_results(stage: Link, attr: str, results: Iterable[int]) -> Origins:
    shop = stage.inside(attr)
    assert shop.function is not None
    links = [each for place in results for each in shop.result(place).needs()]
    names = {each.node.name for each in links if each.shop.instance is shop.instance}
    arguments = shop.function.arguments[: width(stage.inputs[0])]
    used = frozenset(place for place, each in enumerate(arguments) if each.name in names)
    return Origins(used, has_seeded_draws(links))


def origins(stage: Link, components: frozenset[int]) -> Origins:
    """Those of these components of the elements of a stage that has one source."""
    if not components:
        return Origins(components, False)
    if stage.op in kinds.MAPS:
        return origins_of_results(stage, "f", components)
    if stage.op in kinds.KEEP_COMPONENTS:
        return Origins(components, False)
    return Origins(frozenset(range(width(stage.inputs[0]))), has_seeded_draws(stage.called()))
