"""Moves a split from the end of a pipeline towards its sources, as far as that is sound.

The walk asks each dataset for a `Part`. Where a stage cannot pass that wish on, the pipeline is
cut: every shard makes the same stream up to there, and keeps its own turns of it.
"""

from __future__ import annotations

from collections.abc import Generator
from itertools import count
from typing import TypeAlias

import attrs

from graphdsl.data.sharding import kinds
from graphdsl.data.sharding.agreement import (
    expect_no_chance,
    expect_no_side_input,
    is_unseeded,
    refusal,
)
from graphdsl.data.sharding.copies import Link
from graphdsl.ops_defs.dtypes import INT64, STRING
from graphdsl.ops_defs.families.datasets.handles import INFINITE
from graphdsl.ops_defs.families.datasets.maps import AUTOTUNE
from graphdsl.ops_defs.families.datasets.subsets import TURN_LENGTH

_ENDLESS = 1 << 62  # more elements than any pass gives
# They stand in, before a cut, for what was left to chance or to the machine.
_SHARED_SEED = 1
_SHARED_CYCLE_LENGTH = 8


@attrs.frozen
class Part:
    """A wish for one shard's elements.

    Attributes:
        turn: how many neighbours should stay together, since they make one batch.
        is_exact: whether the part must be every so many turns, or may be any.
        limit: how many elements a later `take` lets through, of all shards together.
    """

    turn: int = 1
    is_exact: bool = False
    limit: int = _ENDLESS

    def batched(self, size: int) -> Part:
        turn, limit = (min(each * size, _ENDLESS) for each in (self.turn, self.limit))
        return Part(turn, self.is_exact, limit)


@attrs.frozen
class Whole:
    """A wish for all elements, of which the shards must agree on the order, the values or both."""

    in_order: bool
    with_values: bool


Wish: TypeAlias = tuple[Link, Part | Whole]
# It yields wishes for other datasets, is sent their tensors' names, and returns its own.
Steps: TypeAlias = Generator[Wish, str, str]


class Rewrite:
    def __init__(self, num_shards: int, index: int, by_record: bool) -> None:
        self._shards = num_shards
        self._index = index
        self._by_record = by_record
        self._seeds = count(1)  # by the walk's order, which no name of a node changes
        self._granted: dict[Wish, str] = {}

    def shard_of(self, dataset: Link) -> str:
        """It keeps a stack of its own, since a chain of concatenations may be very long."""
        first: Wish = dataset, Part()
        stack = [(first, self._grant(*first))]
        answer: str | None = None
        while stack:
            wish, steps = stack[-1]
            try:
                needed = next(steps) if answer is None else steps.send(answer)
            except StopIteration as done:
                answer = self._granted[wish] = done.value
                stack.pop()
                continue
            if (answer := self._granted.get(needed)) is None:
                stack.append((needed, self._grant(*needed)))
        return self._granted[first]

    def _grant(self, link: Link, wish: Part | Whole) -> Steps:
        expect_no_side_input(link.called())
        return self._whole(link, wish) if isinstance(wish, Whole) else self._part(link, wish)

    # ---- After the cut

    def _part(self, link: Link, part: Part) -> Steps:
        op, sources = link.op, link.inputs
        if op in kinds.ASSERTIONS:
            return (yield sources[0], part)
        if op in kinds.ONE_TO_ONE:
            return link.copy({0: (yield sources[0], part)})
        if op in kinds.BATCHES and (size := link.scalar("batch_size")):
            return link.copy({0: (yield sources[0], part.batched(size))})
        if op == "TakeDataset" and (taken := link.scalar("count")) is not None:
            limited = Part(part.turn, True, min(part.limit, taken))
            return (yield sources[0], part if taken < 0 else limited)
        if op == "ZipDataset":
            return (yield from self._zipped(link, part))
        return (yield from self._cut(link, part) if part.is_exact else self._any_part(link, part))

    def _any_part(self, link: Link, part: Part) -> Steps:
        op, sources = link.op, link.inputs
        if op in kinds.CACHES:
            return (yield from self._cached(link, part))
        if op in kinds.SEPARABLE:
            return link.copy({0: (yield sources[0], Part() if op in kinds.MIXERS else part)})
        if op in kinds.EXPANDERS:
            return (yield from self._expanded(link, part))
        if op == "ConcatenateDataset":
            return link.copy({0: (yield sources[0], part), 1: (yield sources[1], part)})
        if op == "DirectedInterleaveDataset" and _drains_its_sources(link):
            parts: dict[int | str, str] = {}
            for place in range(1, len(sources)):
                parts[place] = yield sources[place], Part()
            return link.copy(parts)
        if op in kinds.FILE_READERS and (files := self._own_files(link)):
            return link.copy(files)
        return (yield from self._cut(link, part))

    def _own_files(self, reader: Link) -> dict[int | str, str]:
        """The inputs that name its files. None, if there are too few for each shard to have one."""
        names = None if self._by_record else reader.inputs[0].value()
        if names is None or names.size < self._shards:
            return {}
        own = slice(self._index, None, self._shards)
        inputs: dict[int | str, str] = {}
        if (starts := reader.input("byte_offsets")) is not None:
            if (offsets := starts.value()) is None or offsets.size not in (0, names.size):
                return {}
            inputs["byte_offsets"] = reader.constant(offsets.ravel()[own], INT64)
        return {**inputs, 0: reader.constant(names.items()[own], STRING)}

    def _zipped(self, link: Link, part: Part) -> Steps:
        """Random numbers fit any element, but records must keep their partners."""
        has_partners = sum(not _is_noise(source) for source in link.inputs) != 1
        exact = attrs.evolve(part, is_exact=part.is_exact or has_partners)
        parts: dict[int | str, str] = {}
        for place, source in enumerate(link.inputs):
            if _is_noise(source) and not exact.is_exact:
                parts[place] = self._own_turns(source, source.name, part)
            else:
                parts[place] = yield source, exact
        return link.copy(parts)

    def _cached(self, link: Link, part: Part) -> Steps:
        """Each shard has a cache file of its own, whose name tells all that decides its content."""
        if (path := link.scalar("filename")) is None:
            return (yield from self._cut(link, part))
        way = f"{'records' if self._by_record else 'turns'}-{part.turn}"
        own = path and path + f".shard-{self._index}-of-{self._shards}.{way}".encode()
        return link.copy({0: (yield link.inputs[0], part), 1: link.constant(own, STRING)})

    def _expanded(self, link: Link, part: Part) -> Steps:
        """It splits the source if that has enough elements, and else what is made of them."""
        source = link.inputs[0]
        reads_files = any(each.op in kinds.FILE_READERS for each in link.called())
        known = _distinct_count(source)
        if known is None or (known >= self._shards and not (self._by_record and reads_files)):
            return link.copy({0: (yield source, Part())})
        # Of an endless source, a shard for which each dataset is too short would never return.
        if link.op not in kinds.INTERLEAVES or source.cardinality == INFINITE:
            return (yield from self._cut(link, part))
        inner = link.inside().result()
        if inner.dataset is None or 0 <= inner.cardinality < self._shards:
            return (yield from self._cut(link, part))
        inputs = yield from self._whole_inputs(link, Whole(in_order=False, with_values=True))
        return link.copy(inputs, f=inner.shop.function_returning((yield inner, Part())))

    def _cut(self, link: Link, part: Part) -> Steps:
        return self._own_turns(link, (yield link, Whole(in_order=True, with_values=False)), part)

    def _own_turns(self, link: Link, stream: str, part: Part) -> str:
        """`stream` names a dataset with the elements of `link`."""
        if link.dataset is None:
            raise refusal(link, "the types of this dataset's elements are not known")
        types = {
            "output_types": tuple(each.dtype for each in link.dataset.elements),
            "output_shapes": tuple(each.shape for each in link.dataset.elements),
        }
        if part.limit < _ENDLESS:
            inputs = stream, link.constant(part.limit, INT64)
            stream = link.shop.add("TakeDataset", inputs, types, link.node)
        numbers = [link.constant(each, INT64) for each in (self._shards, self._index)]
        node_attrs = {**types, TURN_LENGTH: part.turn}
        return link.shop.add("ShardDataset", [stream, *numbers], node_attrs, link.node)

    # ---- Before the cut

    def _whole(self, link: Link, whole: Whole) -> Steps:
        op = link.op
        # How far a thread has read into a repeat would decide the next pass's order.
        if op in kinds.ORDER_ASSERTIONS or op == "PrefetchDataset":
            return (yield link.inputs[0], whole)
        if op != "Identity" and op not in kinds.DATASETS:
            if op == "Placeholder":
                raise refusal(link, "this dataset is fed or made by a step", "shard it there")
            expect_no_chance(link.needs())
            return link.name
        of_sources = Whole(
            whole.in_order or op not in kinds.BLIND_TO_ORDER,
            whole.with_values or op not in kinds.BLIND_TO_VALUES,
        )
        inputs = yield from self._whole_inputs(link, of_sources)
        if whole.in_order or op in kinds.RANDOM_SOURCES:
            inputs |= self._settled_inputs(link)
        if op in kinds.INTERLEAVES:
            inner = link.inside().result()
            return link.copy(inputs, f=inner.shop.function_returning((yield inner, whole)))
        if of_sources.with_values:
            expect_no_chance(link.called())
        return link.copy(inputs)

    def _whole_inputs(self, link: Link, whole: Whole) -> Generator[Wish, str, dict[int | str, str]]:
        """`whole` is asked of its sources. A function may use a captured dataset in any way."""
        has_function = any(link.node.function_names())
        inputs: dict[int | str, str] = {}
        for place, each in enumerate(link.inputs):
            if each.dataset is None:
                expect_no_chance(each.needs())
            else:
                inputs[place] = yield each, Whole(True, True) if place and has_function else whole
        return inputs

    def _settled_inputs(self, link: Link) -> dict[int | str, str]:
        if link.scalar("cycle_length") == AUTOTUNE:
            return {"cycle_length": link.constant(_SHARED_CYCLE_LENGTH, INT64)}
        if not is_unseeded(link):
            return {}
        # A shuffle that keeps its order serves to hold data out, and other readers rely on it.
        if link.input("seed") is None or link.node.attrs.get("reshuffle_each_iteration") is False:
            raise refusal(
                link, "each shard would draw another order here", "give the shuffle a seed"
            )
        seeds = {"seed": _SHARED_SEED, "seed2": next(self._seeds)}
        return {name: link.constant(seed, INT64) for name, seed in seeds.items()}


def _is_noise(link: Link) -> bool:
    while link.op in kinds.BATCHES:
        link = link.inputs[0]
    return link.op in kinds.RANDOM_SOURCES


def _drains_its_sources(link: Link) -> bool:
    """Whether a directed interleave gives all their elements, however many each has."""
    selector, *sources = link.inputs
    may_stop = link.attr("stop_on_empty_dataset") and any(
        source.cardinality != INFINITE for source in sources
    )
    return selector.cardinality == INFINITE and not may_stop


def _distinct_count(link: Link) -> int | None:
    """How many elements there are to hand out, leaving repeats aside. None if that is not known."""
    counts = [link.cardinality]
    while link.op in kinds.SEPARABLE:
        link = link.inputs[0]
        counts.append(link.cardinality)
    if link.op == "TensorSliceDataset" and link.cardinality < 0:  # such as a pattern's matches
        rows = link.inputs[0].value()
        counts += [] if rows is None else rows.shape[:1]
    return min((each for each in counts if each >= 0), default=None)
