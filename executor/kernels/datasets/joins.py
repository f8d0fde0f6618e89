"""Datasets that read several sources."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.columns import Dense
from graphdsl.executor.blocks.picks import joined_later
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.datasets.sources import indexed_stage
from graphdsl.executor.pipeline.feeds import Feed, feeds_side_by_side
from graphdsl.executor.pipeline.indexing import index_of, located, picked
from graphdsl.executor.pipeline.inner_datasets import Contents, Datasets, contents_of
from graphdsl.executor.pipeline.orders import Expanded, Order
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage, State, as_stage
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS, expect_changeable
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.families.datasets.global_shuffles import check_finite
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED
from graphdsl.ops_defs.families.datasets.joins import count_concatenated, count_zipped
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Tensor, describe
from graphdsl.ops_defs.types import show

_ENDLESS = 1 << 62


class SideBySide(Cursor):
    """A cursor whose position is that of its feeds."""

    def __init__(self, sources: Sequence[Stage], *, is_mixed: bool = False) -> None:
        self.feeds = feeds_side_by_side(sources, is_mixed=is_mixed)

    def close(self) -> Block:
        for feed in self.feeds:
            feed.close()
        return EMPTY_BLOCK

    def get_state(self) -> State:
        return {**super().get_state(), "feeds": [feed.get_state() for feed in self.feeds]}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        for feed, mark in zip(self.feeds, state["feeds"], strict=True):
            feed.set_state(mark)


class Zip(SideBySide):
    def read(self, limit: int) -> Block:
        """An error in one source costs each of the others an element, so that they stay in step."""
        giving, failures = [], []
        for feed in self.feeds:
            try:
                limit = feed.peek(limit).count
                giving.append(feed)
            except INTERRUPTIONS:
                raise
            except errors.OpError as error:
                failures.append(error)
                limit = 1
            if not limit:
                giving.clear()
                self.close()
                break
        columns = [column for feed in giving for column in feed.read(limit).columns]
        if failures:
            raise failures.pop(0)
        return Block(columns)


@dataset_kernel("ZipDataset")
def zip_dataset(input_datasets: Sequence[Tensor]) -> Stage:
    sources = [as_stage(each, "each of input_datasets") for each in input_datasets]

    def make_index() -> Index:
        count = count_zipped([index_of(source).length for source in sources])
        return Index(count, lambda order: Zip([picked(source, order) for source in sources]))

    return Stage(
        lambda: Zip(sources),
        count_zipped([source.cardinality for source in sources]),
        element_at=lambda index: tuple(part for source in sources for part in source.get(index)),
        make_index=make_index,
    )


class Chain:
    """Two datasets end to end. A tree of these is read as one flat list of parts."""

    def __init__(self, halves: Sequence[Stage]) -> None:
        self._halves = halves

    @cached_property
    def parts(self) -> list[Stage]:
        parts, pending = [], list(reversed(self._halves))
        while pending:
            if isinstance(stage := pending.pop(), Concatenation):
                pending += reversed(stage.chain._halves)
            else:
                parts.append(stage)
        return parts

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((part.cardinality for part in self.parts), initial=0))

    def element_at(self, index: int) -> Element:
        number = bisect_right(self._starts, index) - 1
        return self.parts[number].get(index - self._starts[number])

    def make_index(self) -> Index:
        """Each part reads the indices that fall into it, and they take turns as those do."""
        lengths = [check_finite(index_of(part).length) for part in self.parts]
        splits = splits_of(lengths)

        def own(number: int, indices: Offsets) -> Offsets:
            parts, rows = located(splits, indices)
            return rows.compress(parts == number)

        def open(order: Order) -> Cursor:
            def choices(start: int, stop: int) -> Block:
                return Block.of_rows([located(splits, order(start, stop))[0]])

            selector = indexed_stage(_ENDLESS, choices)
            selector.site, selector.tuning = self.parts[0].site, self.parts[0].tuning
            orders = [Expanded(order, partial(own, n)) for n in range(len(lengths))]
            return DirectedInterleave(selector, list(map(picked, self.parts, orders)), False)

        return Index(sum(lengths), open)


class Concatenation(Stage):
    def __init__(self, halves: Sequence[Stage]) -> None:
        chain = self.chain = Chain(halves)
        super().__init__(
            lambda: Concatenate(chain.parts),
            count_concatenated([half.cardinality for half in halves]),
            element_at=chain.element_at,
            make_index=chain.make_index,
            depth=max((half.depth or 0) + (not isinstance(half, Concatenation)) for half in halves),
        )


class Concatenate(Cursor):
    saved = ("number", "source")

    def __init__(self, parts: Sequence[Stage]) -> None:
        self.number = 0
        self.source = Feed(parts[0])
        self._parts = parts

    def read(self, limit: int) -> Block:
        while not (block := self.source.read(limit)) and self.number + 1 < len(self._parts):
            expect_changeable(self._parts[self.number + 1].shared)
            self.number += 1
            self.source = Feed(self._parts[self.number], is_empty=True)  # if opening it fails
            self.source = Feed(self._parts[self.number])
        return block

    def set_state(self, state: State) -> None:
        self.source = Feed(self._parts[state["number"]], is_empty=True)
        super().set_state(state)


def expect_alike(sources: Sequence[Stage]) -> None:
    for source in sources:
        if tuple(source.dtypes) != tuple(sources[0].dtypes):
            raise errors.InvalidArgumentError(
                f"the datasets must have the same dtypes, but have {show(sources[0].dtypes)} and "
                f"{show(source.dtypes)}; cast the elements of one in a map"
            )


@dataset_kernel("ConcatenateDataset")
def concatenate_dataset(input_dataset: Tensor, another_dataset: Tensor) -> Stage:
    sources = as_stage(input_dataset), as_stage(another_dataset, "another_dataset")
    expect_alike(sources)
    return Concatenation(sources)


class DirectedInterleave(SideBySide):
    """Only the dataset that is chosen next is ever read, so each error comes when it is due."""

    saved = ("ended",)

    def __init__(self, selector: Stage, sources: Sequence[Stage], stops_on_empty: bool) -> None:
        super().__init__([selector, *sources], is_mixed=True)
        self.ended = np.zeros(len(sources), bool)
        self._selector, *self._sources = self.feeds
        self._stops_on_empty = stops_on_empty

    def read(self, limit: int) -> Block:
        while not self.ended.all() and self._selector.peek(self._selector.block_size):
            held = sum(each.held for each in self._sources)
            choices = self._choices(limit if self.ended.any() else min(limit, held + 1))
            if self.ended[choices[0]]:
                is_open = ~self.ended[choices]
                self._selector.advance(int(is_open.argmax()) if is_open.any() else len(choices))
            elif self._has_element(choices[0]):
                return self._take(choices)
            elif self._stops_on_empty:
                break
            else:
                self.ended = self.ended | (np.arange(len(self.ended)) == choices[0])
        return self.close()

    def _choices(self, limit: int) -> Offsets:
        """The next choices, up to a bad one. If that comes first, it is taken and raises."""
        column = self._selector.peek(limit).columns[0]
        choices: Offsets = column.tensor if isinstance(column, Dense) else column.at(0)[np.newaxis]
        if choices.ndim != 1:
            self._selector.advance(1)
            raise ShapeError(f"the selector must give scalars, but gives {describe(choices[0])}")
        is_bad = (choices < 0) | (choices >= len(self._sources))
        if is_bad[0]:
            self._selector.advance(1)
            raise errors.InvalidArgumentError(
                f"the selector must give indices from 0 to {len(self._sources) - 1}, "
                f"but gives {choices[0]}"
            )
        return choices[: is_bad.argmax()] if is_bad.any() else choices

    def _has_element(self, number: int) -> bool:
        feed = self._sources[number]
        try:
            return bool(feed.held or feed.peek(feed.block_size))
        except errors.OpError as error:
            self._selector.advance(0 if isinstance(error, INTERRUPTIONS) else 1)
            raise

    def _take(self, choices: Offsets) -> Block:
        """The chosen elements, up to the first that its dataset does not hold yet."""
        stop = len(choices)
        order, counts = np.argsort(choices, kind="stable"), np.bincount(choices)
        firsts = splits_of(counts)
        for number in np.flatnonzero(counts):
            held = self._sources[number].held
            if held < counts[number] and not self.ended[number]:
                stop = min(stop, int(order[firsts[number] + held]))
        self._selector.advance(stop)
        choices = choices[:stop][~self.ended[choices[:stop]]]
        counts = np.bincount(choices)
        parts = [self._sources[each].read(int(counts[each])) for each in np.flatnonzero(counts)]
        if len(parts) == 1:
            return parts[0]
        rows = np.empty(len(choices), np.int64)
        rows[np.argsort(choices, kind="stable")] = np.arange(len(choices))
        return joined_later(parts).select(rows)


@dataset_kernel("DirectedInterleaveDataset")
def directed_interleave_dataset(
    selector_input_dataset: Tensor,
    data_input_datasets: Sequence[Tensor],
    *,
    stop_on_empty_dataset: bool,
) -> Stage:
    selector = as_stage(selector_input_dataset, "the selector")
    sources = [as_stage(each, "each of data_input_datasets") for each in data_input_datasets]
    if tuple(selector.dtypes) != (INT64,) or not selector.shapes[0].admits(()):
        raise errors.InvalidArgumentError(
            f"the selector must give one int64 scalar, but gives {show(selector.dtypes)} "
            f"of shapes {show(selector.shapes)}"
        )
    expect_alike(sources)
    # TensorFlow calls it endless even if the selector is not.
    count = INFINITE if any(each.cardinality == INFINITE for each in sources) else UNCOUNTED
    return Stage(lambda: DirectedInterleave(selector, sources, stop_on_empty_dataset), count)


@block_rule("ZipDataset")
def _zip_on_block(run: Kernel, input_datasets: Sequence[Batched]) -> Datasets:
    return Datasets.checked(run, _zipped, input_datasets)


def _zipped(count: int, datasets: Sequence[Batched]) -> Contents | None:
    sides = [x for x in (contents_of(each, count) for each in datasets) if x is not None]
    if len(sides) < len(datasets):
        return None
    lengths = np.min([each.lengths for each in sides], axis=0)
    blocks = [each.spans(each.splits[:-1], lengths).block for each in sides]
    return Contents(Block([x for block in blocks for x in block.columns]), splits_of(lengths))
