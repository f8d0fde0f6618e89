"""Opens the states of shares from version 1, whose positions are in the split that 0.1.0 made.

That split is made again in a graph apart, for the rest of one epoch. It refuses nothing and is
used only if a state has its fingerprint, so the nodes that it makes must never change.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, count, islice
from typing import Any

import attrs

from graphdsl.building.scope import Scope
from graphdsl.data.base import DatasetBase
from graphdsl.data.exchange.graphs import with_initializers
from graphdsl.data.sharding import kinds
from graphdsl.data.sharding.agreement import changes_by_pass, is_unseeded
from graphdsl.data.sharding.copies import Link, link_to
from graphdsl.data.sharding.origins import Origin, origins_in
from graphdsl.data.sharding.rewrite import Rewrite, distinct_count, noise_in
from graphdsl.data.sharding.wishes import Inputs, Part, Split, Steps, Whole, Wish
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.executor.provenance.recipes import Recipe
from graphdsl.executor.tuning import default_tuning
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.families.datasets.handles import INFINITE
from graphdsl.ops_defs.families.datasets.maps import AUTOTUNE
from graphdsl.ops_defs.families.datasets.shares import FIRST_SPLIT
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import node_name

_CYCLE_LENGTH = 8
_MOST_GUESSES = 64


def first_recipes(dataset: DatasetBase) -> Iterator[Recipe]:
    """What 0.1.0 may have made of a dataset, if that is a share or is built on one.

    A shuffle before a cut now needs a seed. So any that has one may have had none, and each
    choice of those gives another recipe.
    """
    name = dataset.handle.name
    if not (origins := origins_in(dataset.graph, name)):
        return

    def rebuilt(guess: _Guess) -> Recipe:
        graph = with_initializers(dataset.graph, [name, *(each.whole for each in origins.values())])
        for share, origin in origins.items():
            graph = _with_first_split(graph, share, origin, guess)
        first = type(dataset)(DenseOps(Scope(graph)).operand(name), dataset.element_spec)
        first._tuning = dataset._tuning
        return first._recipe()

    with suppress(OpError):  # a source that is newer than 0.1.0 may not bear that split
        yield rebuilt(as_written := _Guess())
        seeded = range(as_written.seen)
        choices = (each for size in seeded for each in combinations(seeded, size + 1))
        yield from map(rebuilt, map(_Guess, islice(choices, _MOST_GUESSES)))


@attrs.define
class _Guess:
    """Which of the seeded stages before a cut had no seed, in the order of the walk."""

    unseeded: Sequence[int] = ()
    seen: int = 0

    def takes_next(self) -> bool:
        self.seen += 1
        return self.seen - 1 in self.unseeded


def _with_first_split(graph: Graph, share: str, origin: Origin, guess: _Guess) -> Graph:
    """The last node takes the share's name, so that all later stages read it."""
    whole = link_to(Scope(graph).builder, origin.whole, default_tuning())
    last = graph.node(node_name(_FirstRewrite(origin.split, guess).grant(whole, Part())))
    assert last is not None
    last = attrs.evolve(last, name=share, attrs={**last.attrs, FIRST_SPLIT: True})
    changed = Graph()
    changed.functions, changed.callbacks = graph.functions, graph.callbacks
    changed.producer = graph.producer
    for node in graph.nodes:
        changed.add(last if node.name == share else node)
    return changed


class _FirstRewrite(Rewrite):
    def __init__(self, split: Split, guess: _Guess) -> None:
        super().__init__(split)
        self._guess = guess
        self._stand_ins = count(1)

    def _steps(self, link: Link, wish: Part | Whole) -> Steps:
        return self._whole(link, wish) if isinstance(wish, Whole) else self._part(link, wish)

    def _mark(self, link: Link) -> dict[str, Any]:
        return {}  # all shares drew the same random numbers

    def _part(self, link: Link, part: Part) -> Steps:
        op, sources = link.op, link.inputs
        if op in kinds.ASSERTIONS:
            return (yield sources[0], part)
        if op in kinds.ONE_TO_ONE:
            return link.copy({0: (yield sources[0], part)})
        if op in kinds.BATCHES and (size := link.scalar("batch_size")):
            return link.copy({0: (yield sources[0], part.batched(size))})
        if op == "TakeDataset" and (taken := link.scalar("count")) is not None:
            return (yield sources[0], part.taken(taken))
        if op == "ZipDataset":
            return (yield from self._zipped(link, part))
        return (yield from self._cut(link, part) if part.is_exact else self._inexact(link, part))

    def _inexact(self, link: Link, part: Part) -> Steps:
        op, sources = link.op, link.inputs
        if op in kinds.CACHES:
            if (path := link.scalar("filename")) is not None:
                return link.copy({0: (yield sources[0], part), 1: self._own_path(link, path, part)})
        elif op in kinds.SEPARABLE:
            return link.copy({0: (yield sources[0], Part() if op in kinds.MIXERS else part)})
        elif op in kinds.EXPANDERS:
            return (yield from self._opened(link, part))
        elif op == "ConcatenateDataset":
            return link.copy({0: (yield sources[0], part), 1: (yield sources[1], part)})
        elif op == "DirectedInterleaveDataset" and self._drains_its_sources(link):
            parts: Inputs = {}
            for place in range(1, len(sources)):
                parts[place] = yield sources[place], Part()
            return link.copy(parts)
        elif op in kinds.FILE_READERS - {"TFRecordDatasetV2"} and (files := self._own_files(link)):
            return link.copy(files)
        return (yield from self._cut(link, part))

    def _drains_its_sources(self, link: Link) -> bool:
        is_endless = [each.cardinality == INFINITE for each in link.inputs]
        return all(is_endless) if link.attr("stop_on_empty_dataset") else is_endless[0]

    def _zipped(self, link: Link, part: Part) -> Steps:
        is_exact = part.is_exact or [noise_in(each) for each in link.inputs].count(None) != 1
        parts: Inputs = {}
        for place, source in enumerate(link.inputs):
            if is_exact or noise_in(source) is None:
                parts[place] = yield source, part.but(is_exact=is_exact)
            else:
                parts[place] = self._own_turns(source, source.name, part)
        return link.copy(parts)

    def _opened(self, link: Link, part: Part) -> Steps:
        source = link.inputs[0]
        readers = {each.op for each in link.called()} & kinds.FILE_READERS - {"TFRecordDatasetV2"}
        known = distinct_count(source)
        if known is None or (known >= self._shards and not (self._split.by_record and readers)):
            return link.copy({0: (yield source, Part())})
        if (inner := self._inner_to_split(link)) is None:
            return (yield from self._cut(link, part))
        inputs = yield from self._sources(link, Whole(in_order=False, with_values=True))
        return link.copy(inputs, f=inner.shop.function_returning((yield inner, Part())))

    def _whole(self, link: Link, whole: Whole) -> Steps:
        op = link.op
        if op in kinds.ORDER_ASSERTIONS | {"PrefetchDataset"}:
            return (yield link.inputs[0], whole)
        if op not in kinds.DATASETS | {"Identity"}:
            return link.name
        of_sources = Whole(
            whole.in_order or op not in kinds.BLIND_TO_ORDER,
            whole.with_values or op not in kinds.BLIND_TO_VALUES,
        )
        inputs = yield from self._sources(link, of_sources)
        if whole.in_order or op in kinds.RANDOM_SOURCES:
            inputs |= {name: link.constant(n, INT64) for name, n in self._settled(link).items()}
        if op not in kinds.INTERLEAVES:
            return link.copy(inputs)
        inner = link.inside().result()
        return link.copy(inputs, f=inner.shop.function_returning((yield inner, whole)))

    def _sources(self, link: Link, whole: Whole) -> Generator[Wish, str, Inputs]:
        captured = Whole(True, True) if any(link.node.function_names()) else whole
        inputs: Inputs = {}
        for place, each in enumerate(link.inputs):
            if each.dataset is not None:
                inputs[place] = yield each, captured if place else whole
        return inputs

    def _settled(self, link: Link) -> dict[str, int]:
        """What stood in for the inputs that were left to the machine or to chance."""
        if link.scalar("cycle_length") == AUTOTUNE:
            return {"cycle_length": _CYCLE_LENGTH}
        if link.op not in kinds.SEEDED or link.input("seed") is None:
            return {}
        if link.op in kinds.SHUFFLES and not changes_by_pass(link):  # it needed a seed then too
            return {}
        if is_unseeded(link) or self._guess.takes_next():
            return {"seed": 1, "seed2": next(self._stand_ins)}
        return {}
