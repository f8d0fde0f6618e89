"""Shards that pick from one stream must all see that stream. This finds what would differ."""

from __future__ import annotations

import re
from collections.abc import Iterable

from graphdsl.data.sharding import kinds
from graphdsl.data.sharding.copies import Link
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.shares import REPEATABLE

_FIX = "call auto_shard on a dataset before that stage"
_RANDOM_SQL = re.compile(rb"\brandom(blob)?\s*\(", re.IGNORECASE)


def refusal(link: Link, problem: str, fix: str = _FIX) -> errors.OpError:
    error = errors.FailedPreconditionError(f"cannot shard the pipeline: {problem}; {fix}")
    return error.at(link.wired.site.name, link.node.source)


def is_unseeded(link: Link) -> bool:
    """Whether it is a shuffle, a random dataset or a draw whose seeds come from the system."""
    if link.op in kinds.DRAWS:
        return not (link.node.attrs.get("seed") or link.node.attrs.get("seed2"))
    if link.op not in kinds.SEEDED:
        return False
    return link.input("seed") is None or link.scalar("seed") == link.scalar("seed2") == 0


def changes_by_pass(link: Link) -> bool:
    """Whether it is a shuffle or a random dataset that gives each pass a stream of its own."""
    if link.op in kinds.SHUFFLES:
        return bool(link.node.attrs.get("reshuffle_each_iteration", True))
    return link.op in kinds.RANDOM_SOURCES and bool(
        link.node.attrs.get("rerandomize_each_iteration")
    )


def is_unrepeatable(link: Link) -> bool:
    """Whether it is a source that may give other elements in another process."""
    if link.op == "SqlDataset":
        return bool(_RANDOM_SQL.search(link.scalar("query") or b""))
    return link.op in kinds.GENERATORS and not link.node.attrs.get(REPEATABLE)


def has_seeded_draws(links: Iterable[Link]) -> bool:
    return any(link.op in kinds.DRAWS and not is_unseeded(link) for link in links)


def is_left_to_chance(dataset: Link) -> bool:
    """Whether its order differs from run to run, so that nothing can rely on a position in it."""
    links = list(dataset.needs())
    selects = any(link.op in kinds.PREDICATE_FILTERS for link in links)
    for link in links:
        if link.op in kinds.DRAWS:
            if link.shop.function is None or (selects and is_unseeded(link)):
                return True
        elif is_unrepeatable(link) or is_unseeded(link):
            return True
    return False


def has_fixed_order(dataset: Link) -> bool:
    """Whether its elements are in the same order in each pass and each run."""
    is_shuffled = any(
        link.op in kinds.SHUFFLES and changes_by_pass(link) for link in dataset.needs()
    )
    return not is_shuffled and not is_left_to_chance(dataset)


def expect_no_side_input(links: Iterable[Link]) -> None:
    for link in links:
        if link.op in kinds.SIDE_INPUTS:
            problem = f"{link.op} would bring the same records into every shard"
            raise refusal(link, problem, "read them with a dataset")


def expect_repeatable(link: Link) -> None:
    if not is_unrepeatable(link):
        return
    if link.op == "SqlDataset":
        problem = "the query is random, so each shard would get other rows"
        raise refusal(link, problem, "use Dataset.shuffle")
    raise refusal(
        link,
        "each shard would pick from its own run of the generator, and those runs may differ",
        "give from_generator repeatable=True if it yields the same elements in the same order in "
        "every process, or takes_share=True if no later stage depends on their positions",
    )


def expect_no_chance(links: Iterable[Link], draws_agree: bool) -> None:
    """With `draws_agree`, a seeded draw in a function gives an element the same in all shards."""
    for link in links:
        expect_repeatable(link)
        is_draw = link.op in kinds.DRAWS
        if is_unseeded(link) or (is_draw and not (draws_agree and link.shop.function)):
            can_seed = not is_draw or (draws_agree and link.shop.function)
            raise refusal(
                link,
                f"{link.op} draws anew in each shard, so they would not agree on whose "
                "an element is",
                f"{'give it a seed' if can_seed else 'use Dataset.shuffle with a seed'}, "
                "use a stateless random op, or call auto_shard before it",
            )
