"""Datasets that gather elements by an integer key."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.columns import Loose
from graphdsl.executor.blocks.compaction import detached_block
from graphdsl.executor.draws import positions_of, redrawing
from graphdsl.executor.kernels.datasets.windows import Window
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.map_runner import MapRunner
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.grouping import check_window_size
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Tensor


def _integer(tensor: Tensor, attr: str) -> int:
    if tensor.size != 1:
        raise ShapeError(f"{attr} must return a scalar, but gives shape {Shape(tensor.shape)}")
    return int(tensor.item())


class Keyed:
    """A source whose elements come with their keys."""

    def __init__(self, source: Stage, key_function: Closure) -> None:
        self.ahead = EMPTY_BLOCK  # with the keys as its last column
        self._runner = MapRunner(Feed(source), key_function)
        self._block_size = source.tuning.block_size

    def peek(self) -> tuple[Block, Offsets]:
        """Some elements and their keys; none at the end. They stay until `advance` takes them."""
        if not self.ahead:
            elements, keys = self._runner.read(self._block_size)
            if not elements:
                return elements, np.empty(0, np.int64)
            self.ahead = Block([*elements.columns, *keys.columns])
        *columns, keys_column = self.ahead.columns
        try:
            return Block(columns), keys_column.stacked().reshape(self.ahead.count)
        except (ShapeError, ValueError):
            pass
        try:
            return Block(columns).between(0, 1), np.array([_integer(keys_column.at(0), "key_func")])
        except ShapeError:
            self.advance(1)
            raise

    def advance(self, count: int) -> None:
        self.ahead = self.ahead.between(count, self.ahead.count)

    def pass_over(self, error: errors.OpError) -> None:
        """Takes the element that raised, unless it only ran out of time."""
        if not isinstance(error, INTERRUPTIONS):
            self.advance(1)

    def get_state(self) -> Any:
        rest = self._runner.get_state()
        return rest.pop("source"), self.ahead, rest

    def set_state(self, state: Any) -> None:
        mark, self.ahead, *rest = state  # version 1 has only the first two
        self._runner.set_state({"source": mark, **dict(*rest)})


class Reducer(NamedTuple):
    key: Closure
    init: Closure
    reduce: Closure
    finalize: Closure


class GroupByReducer(Cursor):
    saved = ("keyed", "totals", "position")

    def __init__(self, source: Stage, reducer: Reducer) -> None:
        self.keyed = Keyed(source, reducer.key)
        self.totals: list[Element] | None = None  # the last states, once the source has ended
        self.position = 0
        self._states: dict[int, Element] = {}
        self._reducer = reducer

    def read(self, limit: int) -> Block:
        while self.totals is None:
            block, keys = self.keyed.peek()
            if block:
                self._reduce(block, keys)
            else:
                self.totals, self._states = [self._states[k] for k in sorted(self._states)], {}
        if self.position == len(self.totals):
            return EMPTY_BLOCK
        self.position += 1
        return Block.of([self._reducer.finalize(*self.totals[self.position - 1])])

    def _reduce(self, block: Block, keys: Offsets) -> None:
        states, init, reduce, done = self._states, self._reducer.init, self._reducer.reduce, 0
        try:
            for key, element in zip(keys.tolist(), block, strict=True):
                if key not in states:
                    states[key] = init(np.int64(key))
                states[key] = reduce(*states[key], *element)
                done += 1
        except errors.OpError as error:
            self.keyed.pass_over(error)
            raise
        finally:
            self.keyed.advance(done)

    def get_state(self) -> State:
        return {**super().get_state(), "states": list(self._states.items())}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._states = dict(state["states"])


@dataset_kernel("GroupByReducerDataset")
def group_by_reducer_dataset(
    input_dataset: Tensor,
    *captured: Sequence[Tensor],
    key_func: Routine,
    init_func: Routine,
    reduce_func: Routine,
    finalize_func: Routine,
) -> Stage:
    source = as_stage(input_dataset)
    reducer = Reducer(*map(Closure, (key_func, init_func, reduce_func, finalize_func), captured))
    return Stage(lambda: GroupByReducer(source, reducer))


class _Group(NamedTuple):
    """The window that is filling for one key."""

    size: int
    filled: int = 0
    parts: Sequence[Block] = ()


class GroupByWindow(Cursor):
    """Sorts a block of elements at a time into groups, and queues the windows that fill up."""

    saved = ("keyed", "full", "opened")

    def __init__(self, source: Stage, key: Closure, reduce: Closure, size: Closure) -> None:
        self.keyed = Keyed(source, key)
        self.full: Sequence[tuple[int, Block]] = ()  # each window with its key
        self.opened = 0  # of the full windows
        self._source = source
        self._reduce = reduce
        self._size = size
        may_vary = reduce.routine.draws or reduce.routine.may_vary
        self._gives_batches = reduce.is_pure and not may_vary  # until a window shows otherwise
        self._reduced: Feed | None = None  # what the window that was opened last gives
        self._draws: Sequence[list[int]] = ()  # where the streams were before that
        self._groups: dict[int, _Group] = {}
        self._saved_groups: list[Any] | None = None  # kept, since many reads leave them unchanged

    def read(self, limit: int) -> Block:
        while True:
            if self._reduced is not None:
                if block := self._reduced.read(limit):
                    return block
                self._reduced = None
            if self._gives_batches and (block := self._next_batches(limit)):
                return block
            if self.opened < len(self.full):
                self._open_next()
            elif not self._queue_more():
                return EMPTY_BLOCK

    def _next_batches(self, limit: int) -> Block:
        """What the next windows give, as long as each gives just one element."""
        blocks, room = list[Block](), self._source.tuning.block_bytes
        with suppress(errors.OpError):  # it comes again, when it is due
            while self.opened < len(self.full) and len(blocks) < limit and room > 0:
                feed = self._open(*self.full[self.opened])
                if feed.stage.cardinality != 1 or feed.stage.shared or not feed.is_replayable:
                    self._gives_batches = False
                    break
                if (block := feed.read(2)).count != 1 or feed.read(1):
                    break
                blocks.append(block)
                self.opened, room = self.opened + 1, room - block.nbytes
        if len(blocks) == 1:
            return blocks[0]
        return Block([Loose(each) for each in zip(*(x.at(0) for x in blocks), strict=True)])

    def _open_next(self) -> None:
        self.opened += 1
        self._draws = positions_of(self._reduce.routine.draws)
        try:
            self._reduced = self._open(*self.full[self.opened - 1])
        except INTERRUPTIONS:
            self.opened -= 1
            raise

    def _open(self, key: int, block: Block) -> Feed:
        source = self._source
        window = Window(block, source.dtypes, source.shapes, source.tuning)
        try:
            (reduced,) = self._reduce(np.int64(key), window)
        except INTERRUPTIONS:
            raise
        except errors.OpError as error:  # the code is TensorFlow's
            raise errors.InternalError(f"reduce_func failed with {error.code}: {error}") from None
        return Feed(as_stage(reduced, "the result of reduce_func"))

    def _queue_more(self) -> bool:
        block, keys = self.keyed.peek()
        self._saved_groups = None
        if not block:
            groups, self._groups = sorted(self._groups.items()), {}
            self.full = [(key, Block.join(group.parts)) for key, group in groups if group.filled]
            self.opened = 0
            return bool(self.full)
        keys = keys[: self._size_new_groups(keys)]
        order = np.argsort(keys, kind="stable")
        ends = []
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            ends += self._add(int(keys[rows[0]]), block, rows)
        self.full, self.opened = [(key, window) for _, key, window in sorted(ends)], 0
        self.keyed.advance(len(keys))
        return True

    def _size_new_groups(self, keys: Offsets) -> int:
        """Gives how many of the elements now have a group: those before the first that cannot."""
        distinct, firsts = np.unique(keys, return_index=True)
        for first, key in sorted(zip(firsts.tolist(), distinct.tolist(), strict=True)):
            if key in self._groups:
                continue
            if first and not self._size.is_pure:
                return int(first)
            try:
                check_window_size(
                    size := _integer(self._size(np.int64(key))[0], "window_size_func")
                )
            except errors.OpError as error:
                if first:
                    return int(first)
                self.keyed.pass_over(error)
                raise
            self._groups[key] = _Group(size)
        return len(keys)

    def _add(self, key: int, block: Block, rows: Offsets) -> list[tuple[int, int, Block]]:
        """Gives the windows that fill up, each after the row that filled it and its key."""
        size, filled, parts = self._groups[key]
        windows, start, own = [], 0, block.select(rows)
        for stop in range(size - filled, len(rows) + 1, size):
            window = Block.join([*parts, own.between(start, stop)])
            windows.append((int(rows[stop - 1]), key, window))
            parts, start = (), stop
        if start < len(rows):
            parts = (*parts, detached_block(own.between(start, len(rows))))
        self._groups[key] = _Group(size, (filled + len(rows)) % size, parts)
        return windows

    def get_state(self) -> State:
        if self._saved_groups is None:
            self._saved_groups = list(self._groups.items())
        reduced = self._reduced and self._reduced.get_state()
        own = {"groups": self._saved_groups, "reduced": reduced, "draws": self._draws}
        return super().get_state() | own

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._groups = {key: _Group(*group) for key, group in state["groups"]}
        self._reduced = self._saved_groups = None
        if state["reduced"] is not None:
            self._draws = state.get("draws", ())
            reopen = partial(self._open, *self.full[self.opened - 1])
            self._reduced = redrawing(self._reduce.routine.draws, self._draws, reopen)
            self._reduced.set_state(state["reduced"])


@dataset_kernel("GroupByWindowDataset")
def group_by_window_dataset(
    input_dataset: Tensor,
    *captured: Sequence[Tensor],
    key_func: Routine,
    reduce_func: Routine,
    window_size_func: Routine,
) -> Stage:
    source = as_stage(input_dataset)
    key, reduce, size = map(Closure, (key_func, reduce_func, window_size_func), captured)
    return Stage(
        lambda: GroupByWindow(source, key, reduce, size),
        INFINITE if source.cardinality == INFINITE else UNCOUNTED,
    )
