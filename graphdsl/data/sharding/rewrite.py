"""Moves a split from the end of a pipeline towards its sources, as far as that is sound.

The walk asks each dataset for a `Part`. Where a stage cannot pass that wish on, the pipeline is
cut: every shard makes the same stream up to there, and keeps its own turns of it.

A saved state of a share is compared with the nodes that this makes. So for a pipeline that is split
rightly, only the attrs in `shares.UNCOMPARED` may change without a step in `migration`.
"""

from __future__ import annotations

from typing import Any

from graphdsl.data.sharding import kinds, sifting
from graphdsl.data.sharding.agreement import (
    changes_by_pass,
    expect_no_side_input,
    has_fixed_order,
    is_left_to_chance,
    is_unrepeatable,
    is_unseeded,
    refusal,
)
from graphdsl.data.sharding.copies import Link
from graphdsl.data.sharding.spans import share_of_spans
from graphdsl.data.sharding.wholes import Wholes, with_own_seeds
from graphdsl.data.sharding.wishes import ENDLESS, Inputs, Part, Split, Steps, Whole, Wish
from graphdsl.ops_defs.dtypes import INT64, STRING
from graphdsl.ops_defs.families.datasets.handles import INFINITE
from graphdsl.ops_defs.families.datasets.shares import DEALS, SHARE, TAKES_SHARE
from graphdsl.ops_defs.families.datasets.subsets import TURN_LENGTH


def first_shared(dataset: Link) -> Link | None:
    """The node that makes a dataset a share, and the finest one if there are several."""
    marked = [each for each in dataset.needs() if SHARE in each.node.attrs]
    return max(marked, key=lambda each: each.node.attrs[SHARE][0], default=None)


class Rewrite:
    def __init__(self, split: Split) -> None:
        self._split = split
        self._shards = split.count
        self._wholes = Wholes(split)
        self._granted: dict[Wish, str] = {}

    def grant(self, dataset: Link, wanted: Part | Whole) -> str:
        """It keeps a stack of its own, since a chain of concatenations may be very long."""
        first: Wish = dataset, wanted
        stack = [(first, self._steps(*first))]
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
                stack.append((needed, self._steps(*needed)))
        return self._granted[first]

    def _steps(self, link: Link, wish: Part | Whole) -> Steps:
        expect_no_side_input(link.called())
        return self._wholes.grant(link, wish) if isinstance(wish, Whole) else self._part(link, wish)

    def _part(self, link: Link, part: Part) -> Steps:
        op, sources = link.op, link.inputs
        if part.is_dealt and op != "ShardDataset" and op not in kinds.SOURCES:
            part = part.but(is_dealt=False)
        if op in kinds.ASSERTIONS:
            return (yield sources[0], part)
        if op == "TakeDataset" and (taken := link.scalar("count")) is not None:
            # An element that fails in a map does not count, so the take must stay after that.
            if part.may_fail and any(each.op in kinds.MAPS for each in link.needs()):
                return (yield from self._cut(link, part))
            return (yield sources[0], part.taken(taken))
        if op == "ZipDataset":
            return (yield from self._zipped(link, part))
        before = _before(link, part) if op in kinds.SEPARABLE | kinds.EXPANDERS else part
        if before is None:
            return (yield from self._cut(link, part))
        if op in kinds.ONE_TO_ONE:
            return link.copy({0: (yield sources[0], before)})
        if op in kinds.BATCHES and (size := link.scalar("batch_size")):
            is_aligned = part.is_aligned or _selects_by_group(link, part)
            return link.copy(
                {0: (yield sources[0], before.batched(size).but(is_aligned=is_aligned))}
            )
        if op in kinds.CACHES and not part.is_exact:
            return (yield from self._cached(link, part))
        if part.is_exact or part.is_aligned or _selects_by_group(link, part):
            return (yield from self._cut(link, part))
        return (yield from self._any_part(link, part, before))

    def _any_part(self, link: Link, part: Part, before: Part) -> Steps:
        """`before` is `part` in the terms of the stage's source."""
        op, sources = link.op, link.inputs
        if op == "GlobalShuffleDataset":  # a share of it reads only its own elements
            return (yield from self._cut(link, part.but(turn=1)))
        if op in kinds.SHUFFLES:
            may_deal = part.is_opened and not part.is_cached and link.shop.function is None
            is_dealt = may_deal and changes_by_pass(link) and not is_unseeded(link)
            source = yield sources[0], before.loose().but(is_dealt=is_dealt)
            return with_own_seeds(link, {0: source}, self._split)
        if op in kinds.SEPARABLE:
            return link.copy(
                {0: (yield sources[0], before.loose() if op in kinds.MIXERS else before)}
            )
        if op in kinds.EXPANDERS:
            return (yield from self._expanded(link, part, before))
        if op == "ConcatenateDataset":
            return link.copy({0: (yield sources[0], part), 1: (yield sources[1], part)})
        if op == "DirectedInterleaveDataset" and self._drains_its_sources(link):
            parts: Inputs = {0: self._own_noise(sources[0])}
            for place in range(1, len(sources)):
                parts[place] = yield sources[place], part.loose()
            return link.copy(parts)
        if op in kinds.FILE_READERS and link.node.attrs.get("lengths"):
            spans = share_of_spans(link.attr("spans"), self._split)
            return link.copy({}, spans=spans, **self._mark(link))
        if op in kinds.FILE_READERS and (files := self._own_files(link)):
            return link.copy(files, **self._mark(link))
        if link.node.attrs.get(TAKES_SHARE) and (told := sources[0].value()) is not None:
            share = link.constant(self._within(*told.tolist()), INT64)
            return link.copy({0: share}, **self._mark(link))
        return (yield from self._cut(link, part))

    def _within(self, count: int, index: int) -> tuple[int, int]:
        """This share of that one, as a share of the whole."""
        return count * self._shards, index + count * self._split.index

    def _mark(self, link: Link) -> dict[str, Any]:
        """The attr for the node that makes a share of `link`."""
        if link.shop.function is not None:
            return {}
        outer = first_shared(link)
        return {SHARE: self._within(*outer.node.attrs[SHARE] if outer else (1, 0))}

    def _own_files(self, reader: Link) -> Inputs:
        """The inputs that name its files. None, if there are too few for each shard to have one."""
        names = None if self._split.by_record else reader.inputs[0].value()
        if names is None or names.size < self._shards:
            return {}
        own = slice(self._split.index, None, self._shards)
        inputs: Inputs = {}
        if (starts := reader.input("byte_offsets")) is not None:
            if (offsets := starts.value()) is None or offsets.size not in (0, names.size):
                return {}
            inputs["byte_offsets"] = reader.constant(offsets.ravel()[own], INT64)
        return {**inputs, 0: reader.constant(names.items()[own], STRING)}

    def _zipped(self, link: Link, part: Part) -> Steps:
        """Records must keep their partners. So must random numbers, if they select records."""
        wishes, start = [], 0
        for source in link.inputs:
            own = range(start, start := start + sifting.width(source))
            wishes.append((source, frozenset(n - own.start for n in part.sifted if n in own)))
        records = [source for source in link.inputs if noise_in(source) is None]
        is_exact = part.is_exact or len(records) != 1
        for source, sifted in wishes:
            if sifted and not is_exact and (noise := noise_in(source)) is not None:
                is_fresh = is_unseeded(noise) and changes_by_pass(noise)
                is_exact = not is_fresh and not is_left_to_chance(records[0])
        parts: Inputs = {}
        for place, (source, sifted) in enumerate(wishes):
            if is_exact or (noise := noise_in(source)) is None:
                parts[place] = yield source, part.but(is_exact=is_exact, sifted=sifted)
            else:
                stream = self._own_noise(source) if is_unseeded(noise) else source.name
                parts[place] = self._own_turns(source, stream, part)
        return link.copy(parts)

    def _own_noise(self, link: Link) -> str:
        """A copy of a dataset in which the random numbers that it is made of are the share's."""
        if link.op in kinds.RANDOM_SOURCES:
            return with_own_seeds(link, {}, self._split)
        if link.op == "ZipDataset":
            return link.copy(dict(enumerate(map(self._own_noise, link.inputs))))
        if link.op in kinds.ONE_TO_ONE | kinds.BATCHES:
            return link.copy({0: self._own_noise(link.inputs[0])})
        return link.name

    def _cached(self, link: Link, part: Part) -> Steps:
        if (path := link.scalar("filename")) is None:
            return (yield from self._cut(link, part))
        agreed = self._wholes.seeds_agree
        self._wholes.seeds_agree = agreed and not path
        source = yield link.inputs[0], part.but(is_cached=True)
        self._wholes.seeds_agree = agreed
        return link.copy({0: source, 1: self._own_path(link, path, part)})

    def _own_path(self, cache: Link, path: bytes, part: Part) -> str:
        """Each shard has a cache file of its own, whose name tells all that decides its content."""
        way = f"{'records' if self._split.by_record else 'turns'}-{part.turn}"
        own = path and path + f".shard-{self._split.index}-of-{self._shards}.{way}".encode()
        return cache.constant(own, STRING)

    def _expanded(self, link: Link, part: Part, before: Part) -> Steps:
        """It splits the source if that has enough elements, and else what is made of them."""
        source, called = link.inputs[0], list(link.called())
        by_record = self._split.by_record and any(each.op in kinds.FILE_READERS for each in called)
        known = distinct_count(source)
        has_enough = known is None or (known >= self._shards and not by_record)
        if has_enough or any(map(is_unrepeatable, called)):  # which only one shard may run
            wish = before.loose().but(is_opened=link.op in kinds.INTERLEAVES)
            return link.copy({0: (yield source, wish)}, **self._mark_again(link))
        if (inner := self._inner_to_split(link)) is None:
            return (yield from self._cut(link, part))
        agreed, self._wholes.draws_agree = self._wholes.draws_agree, False
        inputs = yield from self._wholes.inputs(link, Whole(in_order=False, with_values=True))
        function = inner.shop.function_returning(
            (yield inner, Part(sifted=part.sifted, is_filtered=part.is_filtered))
        )
        self._wholes.draws_agree = agreed
        return link.copy(inputs, f=function, **self._mark(link))

    def _inner_to_split(self, link: Link) -> Link | None:
        """The dataset that an interleave's function makes, if each shard can have some of it."""
        # Of an endless source, a shard for which each dataset is too short would never return.
        if link.op not in kinds.INTERLEAVES or link.inputs[0].cardinality == INFINITE:
            return None
        inner = link.inside().result()
        return None if inner.dataset is None or 0 <= inner.cardinality < self._shards else inner

    def _mark_again(self, link: Link) -> dict[str, Any]:
        return self._mark(link) if SHARE in link.node.attrs else {}

    def _cut(self, link: Link, part: Part) -> Steps:
        stream = yield link, Whole(in_order=True, with_values=False)
        return self._own_turns(link, stream, part)

    def _own_turns(self, link: Link, stream: str, part: Part) -> str:
        """`stream` names a dataset with the elements of `link`."""
        if link.dataset is None:
            raise refusal(link, "the types of this dataset's elements are not known")
        types = {
            "output_types": tuple(each.dtype for each in link.dataset.elements),
            "output_shapes": tuple(each.shape for each in link.dataset.elements),
        }
        if part.limit < ENDLESS:
            inputs = stream, link.constant(part.limit, INT64)
            stream = link.shop.add("TakeDataset", inputs, types, link.node)
        share = self._shards, self._split.index
        numbers = [link.constant(each, INT64) for each in share]
        node_attrs = {**types, TURN_LENGTH: part.turn, **self._mark(link)}
        node_attrs |= {DEALS: share} if part.is_dealt else {}
        return link.shop.add("ShardDataset", [stream, *numbers], node_attrs, link.node)

    def _drains_its_sources(self, link: Link) -> bool:
        """Whether a directed interleave gives all their elements, however many each has."""
        selector, *sources = link.inputs
        may_stop = link.attr("stop_on_empty_dataset") and any(
            source.cardinality != INFINITE or (distinct_count(source) or ENDLESS) < self._shards
            for source in sources
        )
        return selector.cardinality == INFINITE and not may_stop


def _before(link: Link, part: Part) -> Part | None:
    """The wish in the terms of the stage's source. None if seeded draws here select records."""
    components, draws = sifting.origins(link, part.sifted)
    if draws and not is_left_to_chance(link):
        return None
    is_filtered = link.op in kinds.PREDICATE_FILTERS or (
        part.is_filtered and link.op not in kinds.EXPANDERS
    )
    may_fail = part.may_fail or link.op == "IgnoreErrorsDataset"
    return part.but(sifted=components, is_filtered=is_filtered, may_fail=may_fail)


def _selects_by_group(link: Link, part: Part) -> bool:
    """Whether other groups than the whole pipeline's would lose the same records in every pass."""
    if link.op not in kinds.GROUPING:
        return False
    drops = part.is_filtered or any(
        each.scalar("drop_remainder") or each.op in kinds.SLICES for each in (link, *link.called())
    )
    is_endless = any(each.cardinality == INFINITE for each in _chain(link, kinds.EXPANDERS))
    return drops and (part.is_filtered or not is_endless) and has_fixed_order(link)


def noise_in(link: Link) -> Link | None:
    """The random dataset that a dataset is, or is batches of."""
    while link.op in kinds.BATCHES:
        link = link.inputs[0]
    return link if link.op in kinds.RANDOM_SOURCES else None


def _chain(link: Link, also: frozenset[str] = frozenset()) -> list[Link]:
    """A dataset and those before it, as far as a split can move."""
    links = [link]
    while links[-1].op in kinds.SEPARABLE or links[-1].op in also:
        links.append(links[-1].inputs[0])
    return links


def distinct_count(link: Link) -> int | None:
    """How many elements there are to hand out, leaving repeats aside. None if that is not known."""
    links = _chain(link)
    counts = [each.cardinality for each in links]
    if links[-1].op == "TensorSliceDataset" and counts[-1] < 0:  # such as a pattern's matches
        rows = links[-1].inputs[0].value()
        counts += [] if rows is None else rows.shape[:1]
    return min((each for each in counts if each >= 0), default=None)
