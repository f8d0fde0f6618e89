"""Takes turns among the datasets that a function makes, a block at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from enum import Enum, auto
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.picks import Picks, joined_later
from graphdsl.executor.draws import positions_of, redrawing
from graphdsl.executor.pipeline.feed_draws import Overlap
from graphdsl.executor.pipeline.feeds import Feed, Mark
from graphdsl.executor.pipeline.stages import Cursor, Stage, State
from graphdsl.executor.plan.functions import Closure
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS, check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.tensors import Tensor, describe

LONGEST_TURN = 1 << 40  # longer than any dataset, and short enough for numpy's integers
_BLOCKS_HELD = 16  # by all the datasets of a cycle together
_SHORT = 4  # joining copies, so only blocks below this fraction of a full one are joined


def dataset_from(function: Closure, *arguments: Tensor) -> Stage:
    results = function(*arguments)
    if len(results) != 1 or not isinstance(results[0], Stage):
        raise errors.InvalidArgumentError(
            f"function {function.routine.name} must return one dataset, but returns "
            f"{', '.join(map(describe, results))}"
        )
    return results[0]


def _is_at_hand(feed: Feed) -> bool:
    return feed.held > 0 or (feed.is_replayable and not feed.stage.may_be_endless)


class Form(Enum):
    """The ops differ in small ways.

    In the parallel forms an error counts as an element, and a dataset that cannot be made as one
    that holds only that error. In the legacy form, a turn that is cut short by the end of a dataset
    with no successor is finished by the next place.
    """

    SEQUENTIAL = auto()
    PARALLEL = auto()
    LEGACY = auto()


class _Place(NamedTuple):
    """A place in the cycle. Without a feed, it gives its error, if it has one, and then ends."""

    feed: Feed | None = None
    origin: Element | Mark | None = None  # the source's element, or its position before that
    error: errors.OpError | None = None
    draws: Sequence[list[int]] = ()  # where the function's streams were before it made the dataset


class Interleave(Cursor):
    """Takes turns among the places of a cycle. The place whose turn it is stands first.

    Only that place is ever read, so each error comes when it is due. One step then gives all that
    the places hold, up to the first turn that would need another read.
    """

    saved = ("source", "unused_places", "in_turn", "is_source_over", "error")

    def __init__(self, source: Stage, function: Closure, cycle: int, turn: int, form: Form) -> None:
        self.source = Feed(source)
        self.unused_places = cycle - 1
        self.in_turn = 0  # how many elements the first place has given in this turn
        self.is_source_over = False
        self.error: errors.OpError | None = None  # what follows the block that was last given
        self._places: deque[_Place | None] = deque([None])  # None is vacant
        self._tuning = source.tuning
        self._function = function
        self._turn = min(turn, LONGEST_TURN)
        self._form = form
        in_turns = Overlap.ALTERNATES if form is Form.SEQUENTIAL else Overlap.RACES
        self._overlap = Overlap.FOLLOWS if cycle == 1 else in_turns
        self._fetched = max(1, source.tuning.block_size * _BLOCKS_HELD // max(cycle, _BLOCKS_HELD))
        self._fitting = source.tuning.block_size
        captured = [each for each in function.captured if isinstance(each, Stage)]
        self._outer_epochs = {each for outer in (source, *captured) for each in outer.shared}
        is_small = all(shape.rank == 0 for shape in source.shapes)
        is_plain = not any(dtype.is_handle for dtype in source.dtypes)
        self._saves_elements = (is_small and is_plain) or not self.source.is_replayable

    def read(self, limit: int) -> Block:
        if (due := self.error) is not None:
            self.error = None
            raise due
        parts: list[Block] = []
        # A sole place bounds its blocks itself, and knows best where to cut them.
        room = limit if self._turn == LONGEST_TURN else min(limit, self._fitting)
        try:
            while self._takes_steps() and room and (not parts or self._is_next_step_harmless()):
                check_deadline()
                if (block := self._step(room)).count:
                    parts.append(block)
                    room -= block.count
                    if len(parts) == 1:
                        self._fit_to(block)
                        most = self._fitting // (1 if isinstance(block, Picks) else _SHORT)
                        room = max(0, min(room, most - block.count))
        except errors.OpError as error:
            if not parts:
                raise
            if not isinstance(error, INTERRUPTIONS):
                self.error = error.with_traceback(None)
        return joined_later(parts)

    def _takes_steps(self) -> bool:
        return bool(self._places)

    def _fit_to(self, block: Block) -> None:
        self._fitting = max(1, self._tuning.block_bytes * block.count // max(1, block.nbytes))

    def _is_next_step_harmless(self) -> bool:
        """Whether it is sure to return and has no effect, so that short blocks can be joined."""
        if (place := self._places[0]) is None:
            return self.is_source_over or (_is_at_hand(self.source) and self._function.is_pure)
        return place.feed is not None and _is_at_hand(place.feed)

    def _step(self, limit: int) -> Block:
        if (place := self._places[0]) is None:
            self._fill(0)
            return EMPTY_BLOCK
        try:
            if place.error is not None:
                self._places[0] = _Place()
                raise place.error
            block = EMPTY_BLOCK if place.feed is None else self._take(place.feed, limit)
        except errors.OpError as error:
            if self._form is not Form.SEQUENTIAL and not isinstance(error, INTERRUPTIONS):
                self._move_on(self.in_turn + 1)
            raise
        if not block.count:
            self._vacate()
        return block

    def _take(self, feed: Feed, limit: int) -> Block:
        if self._turn == LONGEST_TURN:
            return feed.read(limit)
        # Only what can be replayed is read ahead of its turn.
        portion = self._fetched if feed.is_replayable else min(limit, self._turn - self.in_turn)
        return self._take_turns(limit) if feed.held or feed.peek(portion) else EMPTY_BLOCK

    def _vacate(self) -> None:
        self._places[0], given = None, self.in_turn
        self._move_on(self._turn)
        if self._form is Form.LEGACY and given:
            number = 0
            while number < len(self._places) and not self.is_source_over:
                if self._places[number] is None:
                    self._fill(number)
                number += 1
            self.in_turn = given if self.is_source_over else 0

    def _fill(self, number: int) -> None:
        try:
            place = None if self.is_source_over else self._next_place()
        except errors.OpError as error:
            if self._form is Form.SEQUENTIAL or isinstance(error, INTERRUPTIONS):
                raise
            place = _Place(error=error.with_traceback(None))
        if place is None:
            self.is_source_over = True
            del self._places[number]
            return
        self._places[number] = place
        if self.unused_places:  # a cycle may be far longer than the source
            self.unused_places -= 1
            self._places.insert(number + 1, None)

    def _next_place(self) -> _Place | None:
        if (element := self.source.peek_one()) is None:
            return None
        origin = element if self._saves_elements else self.source.get_state()
        draws = positions_of(self._function.routine.draws)
        try:
            feed = self._open(element)
        except errors.OpError as error:
            self.source.advance(0 if isinstance(error, INTERRUPTIONS) else 1)
            raise
        self.source.advance(1)
        return _Place(feed, origin, None, draws)

    def _open(self, element: Element) -> Feed:
        inner = dataset_from(self._function, *element)
        replays = self._outer_epochs.isdisjoint(inner.shared)
        return Feed(
            inner,
            replays=replays,
            overlap=self._overlap,
            is_mixed=self._overlap is not Overlap.FOLLOWS,
        )

    def _move_on(self, position: int) -> None:
        """Goes to a position, which counts elements from the start of the first place's turn."""
        turns, self.in_turn = divmod(position, self._turn)
        self._places.rotate(-(turns % len(self._places)))

    def _take_turns(self, limit: int) -> Block:
        turn, start = self._turn, self.in_turn
        lap = turn * len(self._places)
        stop, feeds = start + limit, []
        for number, place in enumerate(self._places):
            feed = None if place is None else place.feed
            laps, rest = divmod((feed.held if feed else 0) + (0 if number else start), turn)
            stop = min(stop, laps * lap + number * turn + rest)
            if feed is None or stop <= number * turn:
                break
            feeds.append(feed)
        laps, rest = divmod(stop, lap)
        parts = []
        for number, feed in enumerate(feeds):
            count = laps * turn + min(turn, max(0, rest - number * turn)) - (0 if number else start)
            parts.append(feed.read(count))
        self._move_on(stop)
        block = joined_later(parts)
        if stop <= lap or len(parts) == 1:
            return block
        # The row in `block` at which each place would start, had it given from position 0.
        firsts = np.array([0, *accumulate(part.count for part in parts[:-1])])
        firsts[0] = -start
        turns, within = np.divmod(np.arange(start, stop), turn)
        laps_done, numbers = np.divmod(turns, len(self._places))
        return block.select(firsts[numbers] + laps_done * turn + within)

    def get_state(self) -> State:
        places = [
            place and (place.feed and place.feed.get_state(), *place[1:]) for place in self._places
        ]
        return {**super().get_state(), "places": places}

    def set_state(self, state: State) -> None:
        self._places = deque(place and self._restored(*place) for place in state["places"])
        super().set_state(state)  # last, since finding an origin moves the source

    def _restored(
        self,
        mark: Mark | None,
        origin: Element | Mark,
        error: errors.OpError | None,
        draws: Sequence[list[int]] = (),
    ) -> _Place:
        if mark is None:
            return _Place(error=error)
        element = origin
        if isinstance(origin, Mark):
            self.source.set_state(origin)
            element = next(self.source.reread(1, 0)).at(0)
        feed = redrawing(self._function.routine.draws, draws, partial(self._open, element))
        feed.set_state(mark)
        return _Place(feed, origin, None, draws)
