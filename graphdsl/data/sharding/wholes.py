"""Copies the stages before the cut, so that every shard makes the same stream of them."""

from __future__ import annotations

from collections.abc import Generator
from itertools import count

from graphdsl.data.seeds import SeedPair, mixed, system_seeds
from graphdsl.data.sharding import kinds
from graphdsl.data.sharding.agreement import (
    changes_by_pass,
    expect_no_chance,
    expect_repeatable,
    has_seeded_draws,
    is_unseeded,
    refusal,
)
from graphdsl.data.sharding.copies import Link
from graphdsl.data.sharding.wishes import Inputs, Split, Steps, Whole, Wish
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.families.datasets.interleaves import DEFAULT_CYCLE_LENGTH
from graphdsl.ops_defs.families.datasets.maps import AUTOTUNE
from graphdsl.ops_defs.families.datasets.shares import SEEDS, WIDE_CYCLE
from graphdsl.ops_defs.ir import node_name


class Wholes:
    """Grants the wishes for whole datasets.

    Attributes:
        draws_agree: whether seeded draws are the same in all shards. They are not in an
            interleave that splits what its function makes, since that stage is a share itself.
        seeds_agree: whether all shards have the seeds that the dataset took from the system. They
            need not before a cache file, since each shard may fill its own in another run.
    """

    def __init__(self, split: Split) -> None:
        self.draws_agree = True
        self.seeds_agree = split.is_of_one_copy
        self._split = split
        self._stand_ins = count(1)  # by the walk's order, which no name of a node changes

    def grant(self, link: Link, whole: Whole) -> Steps:
        op = link.op
        # How far a thread has read into a repeat would decide the next pass's order.
        if op in kinds.ORDER_ASSERTIONS or op == "PrefetchDataset":
            return (yield link.inputs[0], whole)
        if op != "Identity" and op not in kinds.DATASETS:
            if op == "Placeholder":
                raise refusal(link, "this dataset is fed or made by a step", "shard it there")
            expect_no_chance(link.needs(), draws_agree=False)
            return link.name
        expect_repeatable(link)
        with_values = whole.with_values or op not in kinds.BLIND_TO_VALUES
        # A draw belongs to a position, so an element's numbers follow the order.
        is_ordered = whole.in_order or (whole.with_values and has_seeded_draws(link.called()))
        of_sources = Whole(is_ordered or op not in kinds.BLIND_TO_ORDER, with_values)
        inputs = yield from self.inputs(link, of_sources)
        if op in kinds.INTERLEAVES:
            inputs |= _stated_cycle(link) if whole.in_order else {}
            inner = link.inside().result()
            made = yield inner, Whole(is_ordered, whole.with_values)
            return link.copy(inputs, f=inner.shop.function_returning(made))
        if with_values:
            expect_no_chance(link.called(), self.draws_agree)
        if op not in kinds.SEEDED or not is_unseeded(link):
            return link.copy(inputs)
        if whole.in_order or op in kinds.RANDOM_SOURCES:
            return self._with_common_seeds(link, inputs)
        return with_own_seeds(link, inputs, self._split)

    def inputs(self, link: Link, whole: Whole) -> Generator[Wish, str, Inputs]:
        """`whole` is asked of its sources. A function may use a captured dataset in any way."""
        has_function = any(link.node.function_names())
        inputs: Inputs = {}
        for place, each in enumerate(link.inputs):
            if each.dataset is None:
                expect_no_chance(each.needs(), self.draws_agree)
            else:
                inputs[place] = yield each, Whole(True, True) if place and has_function else whole
        return inputs

    def _with_common_seeds(self, link: Link, inputs: Inputs) -> str:
        # A shuffle that keeps its order serves to hold data out, and later runs rely on it.
        holds_out = link.op in kinds.SHUFFLES and not changes_by_pass(link)
        if holds_out or link.shop.function or not self.seeds_agree:
            what = "shuffle" if link.op in kinds.SHUFFLES else "random dataset"
            raise refusal(
                link,
                "each shard would draw another order here, so they would not agree on whose an "
                "element is",
                f"give the {what} a seed (list_files and sample_from_datasets take one too), or "
                "call auto_shard before the later stage that counts elements, such as take",
            )
        stand_ins = {"seed": 1, "seed2": next(self._stand_ins)}
        if changes_by_pass(link) and link.input("seed"):  # what saved states are compared with
            inputs = inputs | {name: link.constant(n, INT64) for name, n in stand_ins.items()}
        return link.copy(inputs, **{SEEDS: _seeds_of(link)})


def with_own_seeds(link: Link, inputs: Inputs, split: Split) -> str:
    """Copies a shuffle or a random dataset, with a stream that no other share has.

    One that is the same in every pass and run stays as it is, and so does one in a function.
    """
    if link.shop.function is not None:
        return link.copy(inputs)
    if is_unseeded(link) and SEEDS not in link.node.attrs:
        name = link.copy(inputs)
        own = mixed(*_seeds_of(link), split.count, split.index, split.salt)
        system_seeds(link.shop.builder.graph).by_name[node_name(name)] = own
        return name
    seeds = link.node.attrs.get(SEEDS) or (link.scalar("seed"), link.scalar("seed2"))
    if None in seeds or not changes_by_pass(link):
        return link.copy(inputs)
    return link.copy(inputs, **{SEEDS: mixed(*seeds, split.count, split.index)})


def _seeds_of(link: Link) -> SeedPair:
    given: SeedPair | None = link.node.attrs.get(SEEDS)
    return given or system_seeds(link.shop.builder.graph).of(link.node.name)


def _stated_cycle(link: Link) -> Inputs:
    """The default as a number, which is what saved states of shares are compared with."""
    calls = link.scalar("num_parallel_calls") or 0
    is_default = WIDE_CYCLE in link.node.attrs and link.scalar("cycle_length") == AUTOTUNE
    if not is_default or calls > DEFAULT_CYCLE_LENGTH:
        return {}
    return {"cycle_length": link.constant(DEFAULT_CYCLE_LENGTH, INT64)}
