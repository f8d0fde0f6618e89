"""Shards that pick from one stream must all see that stream. This finds what would differ."""

from __future__ import annotations

from collections.abc import Iterable

from graphdsl.data.sharding.copies import Link
from graphdsl.data.sharding.kinds import DRAWS, RANDOM_SOURCES, SHUFFLES, SIDE_INPUTS
from graphdsl.ops_defs import errors

_FIX = "call auto_shard on a dataset before that stage"


def refusal(link: Link, problem: str, fix: str = _FIX) -> errors.OpError:
    error = errors.FailedPreconditionError(f"cannot shard the pipeline: {problem}; {fix}")
    return error.at(link.wired.site.name, link.node.source)


def is_unseeded(link: Link) -> bool:
    if link.op not in SHUFFLES | RANDOM_SOURCES:
        return False
    return link.input("seed") is None or link.scalar("seed") == link.scalar("seed2") == 0


def expect_no_side_input(links: Iterable[Link]) -> None:
    for link in links:
        if link.op in SIDE_INPUTS:
            problem = f"{link.op} would bring the same records into every shard"
            raise refusal(link, problem, "read them with a dataset")


def expect_no_chance(links: Iterable[Link]) -> None:
    for link in links:
        if link.op in DRAWS or is_unseeded(link):
            raise refusal(
                link,
                f"{link.op} draws anew in each shard, so they would not agree on whose "
                "an element is",
                "use Dataset.shuffle or a stateless random op, or call auto_shard before it",
            )
