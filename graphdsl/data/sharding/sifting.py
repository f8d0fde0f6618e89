"""Finds out whether a stage selects by seeded random numbers, which a split must not change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from graphdsl.data.sharding import kinds
from graphdsl.data.sharding.agreement import changes_by_pass, has_seeded_draws
from graphdsl.data.sharding.copies import Link, Workshop


class Origins(NamedTuple):
    """What some results of a stage are computed from."""

    components: frozenset[int]
    has_seeded_draws: bool


def width(dataset: Link) -> int:
    return 0 if dataset.dataset is None else len(dataset.dataset.elements)


def origins(stage: Link, sifted: frozenset[int]) -> Origins:
    """What decides the elements that a stage keeps, and these components of them."""
    if stage.op in kinds.PREDICATE_FILTERS:
        own = _of_results(stage, "predicate", [0])
        return Origins(sifted | own.components, own.has_seeded_draws)
    if stage.op in kinds.INTERLEAVES:
        return _of_inner_dataset(stage, sifted)
    if not sifted or stage.op in kinds.KEEP_COMPONENTS:
        return Origins(sifted, False)
    if stage.op in kinds.MAPS:
        return _of_results(stage, "f", sifted)
    return Origins(frozenset(range(width(stage.inputs[0]))), has_seeded_draws(stage.called()))


def _of_results(stage: Link, attr: str, results: Iterable[int]) -> Origins:
    shop = stage.inside(attr)
    return _of_tensors(stage, shop, [shop.result(place) for place in results])


def _of_inner_dataset(stage: Link, sifted: frozenset[int]) -> Origins:
    shop = stage.inside()
    link, deciding, draws, is_sliced = shop.result(), [], False, False
    while link.op in kinds.DATASETS or link.op == "Identity":
        if sifted or link.op in kinds.COUNTED_BY_INPUTS:
            deciding += [each for each in link.inputs if each.dataset is None]
        if link.op in kinds.SOURCES:
            break
        sifted, own = origins(link, sifted)
        link, draws, is_sliced = link.inputs[0], draws or own, is_sliced or link.op in kinds.SLICES
    # Each call takes the next order of a shuffle that the function captured.
    captured = (each for given in stage.inputs[1:] for each in given.needs())
    draws = draws or (is_sliced and any(map(changes_by_pass, captured)))
    found = _of_tensors(stage, shop, deciding)
    return Origins(found.components, draws or found.has_seeded_draws)


def _of_tensors(stage: Link, shop: Workshop, tensors: Iterable[Link]) -> Origins:
    """`shop` is the body of the stage's function, which holds these tensors."""
    assert shop.function is not None
    links = [each for tensor in tensors for each in tensor.needs()]
    names = {each.node.name for each in links if each.shop.instance is shop.instance}
    arguments = shop.function.arguments[: width(stage.inputs[0])]
    used = frozenset(place for place, each in enumerate(arguments) if each.name in names)
    return Origins(used, has_seeded_draws(links))
