"""How a cursor reads a source: in any portions, and so that its position can always be saved."""

from __future__ import annotations

import copy
import operator
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from graphdsl.executor.blocks.assembly import Assembly
from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.picks import joined_later, picked_later
from graphdsl.executor.draws import drawing_from
from graphdsl.executor.pipeline.feed_draws import FeedDraws, Overlap
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.profiling import current_recorder
from graphdsl.executor.scheduling.deadlines import (
    INTERRUPTIONS,
    check_deadline,
    expect_changeable,
    on_fresh_stack,
)
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.tensors import Tensor

# A read passes through every stage on Python's stack, whose limit is not ours to raise.
_STAGES_PER_STACK = 50


class Mark(NamedTuple):
    """The state of a feed: take `held`, then go on from `cursor` after `skip` elements."""

    cursor: State | None  # None after the end
    shared: list[Any]
    skip: int = 0
    held: Block = EMPTY_BLOCK
    draws: Sequence[list[int]] = ()  # the positions of the random streams that this feed saves

    def after(self, count: int) -> Mark:
        """The state this many elements later."""
        passed = min(count, self.held.count)
        held = (
            self.held.between(passed, self.held.count) if passed < self.held.count else EMPTY_BLOCK
        )
        return self._replace(skip=self.skip + count - passed, held=held)


class _Piece(NamedTuple):
    block: Block
    mark: Mark | None  # from where reading gives this block again, if it can be replayed


class Feed:
    """One pass over a source, with a buffer for what was read but not yet used.

    The state of that buffer is the source's position before it, and only holds the elements
    themselves where the source cannot be replayed. At its end, a feed drops the source's cursor.

    Attributes:
        held: how many elements are read but not yet used.
    """

    def __init__(
        self,
        source: Tensor,
        *,
        is_empty: bool = False,
        replays: bool = True,
        overlap: Overlap | None = None,
        is_mixed: bool = False,
    ) -> None:
        """With `is_empty` the source is never opened. Without `replays` no state goes back.

        `is_mixed` says that its elements will be dealt among those of other feeds.
        """
        self.stage: Stage = as_stage(source)
        self.block_size = self.stage.tuning.block_size
        self.held = 0
        self._replays = replays
        self._is_mixed = is_mixed
        if self.stage.shared and not is_empty:
            expect_changeable(self.stage.shared)
        self._draws = FeedDraws(self.stage, overlap) if self.stage.draws else None
        self._recorder = current_recorder()
        self._call = _caller(self.stage, self._draws)
        self._cursor: Cursor | None = None if is_empty else self._guarded(self.stage.open)
        self._pieces: deque[_Piece] = deque()
        self._used = 0  # of the first piece
        self._to_skip = 0  # elements that were used before the state was saved
        self._mark: Mark | None = None  # of the source, until that moves

    @cached_property
    def is_replayable(self) -> bool:
        return self._replays and not self.is_on_demand and self.stage.is_replayable

    @property
    def is_on_demand(self) -> bool:
        """Whether reading an element that is never needed would change what later ones draw."""
        return self._draws is not None and self._draws.streams.is_on_demand

    @property
    def allows_threads(self) -> bool:
        return self.stage.tuning.threads and self._recorder is None

    def reopened(self) -> Feed:
        """A feed like this one that is at its end, to restore a state into."""
        feed = copy.copy(self)
        feed.held, feed._used, feed._pieces = 0, 0, deque()
        feed._cursor, feed._mark, feed._to_skip = None, None, 0
        return feed

    def close(self) -> None:
        """Ends the pass here, which frees the source's files and threads."""
        self.advance(self.held)
        self._cursor, self._mark, self._to_skip = None, None, 0

    # ---- Taking elements

    def read(self, limit: int) -> Block:
        """Takes from 1 to `limit` elements; none at the end."""
        if not self.held:
            return self._read_source(limit)
        block = self.peek(limit)
        self.advance(block.count)
        return block

    def next(self) -> Element | None:
        """Takes one element; None at the end."""
        element = self.peek_one()
        if element is not None:
            self.advance(1)
        return element

    def peek(self, limit: int) -> Block:
        """Like `read`, but the elements stay until `advance` takes them."""
        if not self.held and not self._fetch(limit):
            return EMPTY_BLOCK
        return self._pieces[0].block.between(self._used, self._used + limit)

    def peek_one(self) -> Element | None:
        if not self.held and not self._fetch(self.block_size):
            return None
        return self._pieces[0].block.at(self._used)

    def advance(self, count: int) -> None:
        self.held -= count
        self._used += count
        while self._pieces and self._used >= self._pieces[0].block.count:
            self._used -= self._pieces.popleft().block.count

    def peek_groups(self, size: int, limit: int, *, are_stacked: bool = False) -> Block:
        """From 1 to `limit` whole groups of `size` elements, or what is left at the end.

        They stay until `advance` takes them. An error drops the unfinished group, as it does in
        TensorFlow. If they `are_stacked` next, large elements are put side by side as they come.
        """
        wanted = size * max(1, min(limit, self.block_size // size))
        try:
            if are_stacked and (self.held or self._fetch(wanted)) and self.held < size:
                self._assemble(size)
            while self.held < size and self._fetch(wanted - self.held):
                pass
        except INTERRUPTIONS:
            raise
        except errors.OpError:
            self.advance(self.held)
            raise
        # A group that spans pieces goes alone, so that the rest of a piece need not be copied.
        in_first = self.held_in_one_piece
        return self._joined(min(wanted, in_first - in_first % size) or min(size, self.held))

    def _assemble(self, size: int) -> None:
        first, mark = self._pieces[0]
        if len(self._pieces) > 1 or not (assembly := Assembly(first, size)):
            return
        rest = assembly.placed(first.between(self._used, first.count))
        self._pieces[0], self._used = _Piece(rest, mark and mark.after(self._used)), 0
        while self.held < size and self._fetch(size - self.held):
            block, mark = self._pieces[-1]
            self._pieces[-1] = _Piece(assembly.placed(block), mark)

    @property
    def held_in_one_piece(self) -> int:
        """How many of the next elements can be taken without joining blocks."""
        return self._pieces[0].block.count - self._used if self._pieces else 0

    def reread(self, count: int, faults: int) -> Iterator[Block]:
        """Takes `count` elements that were read before, and passes the `faults` errors met then."""
        while count or faults:
            try:
                block = self.read(min(count, self.block_size) or 1)
            except errors.OpError as error:
                if not faults or isinstance(error, INTERRUPTIONS):
                    raise
                faults -= 1
                continue
            if not block.count or not count:
                changed = errors.DataLossError(
                    "the data is not what it was when the state was saved; "
                    "restore the files, or start from the beginning"
                )
                raise self._blamed(changed)
            count -= block.count
            yield block

    def _joined(self, count: int) -> Block:
        parts, start = [], self._used
        for piece in self._pieces:
            if not count:
                break
            parts.append(piece.block.between(start, start + count))
            start, count = 0, count - parts[-1].count
        return joined_later(parts)

    def _fetch(self, limit: int) -> bool:
        if self._cursor is None:
            return False
        mark = self._source_mark() if self.is_replayable else None
        block = self._read_source(limit)
        if block.count:
            self._pieces.append(_Piece(picked_later(block) if self._is_mixed else block, mark))
            self.held += block.count
        return bool(block.count)

    def _read_source(self, limit: int) -> Block:
        self._mark = None
        while self._cursor is not None:
            check_deadline()
            try:
                wanted = min(self._to_skip, self.block_size) or limit
                if self._recorder is None:
                    block: Block = self._call(self._cursor.read, wanted)
                else:
                    read = partial(self._call, self._cursor.read, wanted)
                    block = self._recorder.read(self.stage.site, read)
            except Exception as error:
                raise self._blamed(error) from None
            if not block.count:
                self._cursor, self._to_skip = None, 0
            elif self._to_skip:
                self._to_skip -= block.count
            else:
                return block
        return EMPTY_BLOCK

    def _guarded(self, function: Any) -> Any:
        try:
            return self._call(function)
        except Exception as error:
            raise self._blamed(error) from None

    def _blamed(self, error: Exception) -> errors.OpError:
        site = self.stage.site
        return errors.as_op_error(error).at(site.name, site.node.source)

    # ---- State

    def _source_mark(self) -> Mark:
        if self._mark is not None:
            return self._mark
        shared = [each.get_state() for each in self.stage.shared]
        cursor = None if self._cursor is None else self._guarded(self._cursor.get_state)
        draws = self._draws.positions() if self._draws else ()
        mark = Mark(cursor, shared, self._to_skip, draws=draws)
        if not shared and not self.is_on_demand:  # which other passes may change
            self._mark = mark  # or else each stage of a chain would walk all those before it
        return mark

    def get_state(self) -> Mark:
        if self._pieces and (mark := self._pieces[0].mark) is not None:
            return mark.after(self._used)
        mark = self._source_mark()
        return mark._replace(held=self._joined(self.held)) if self.held else mark

    def set_state(self, mark: Mark) -> None:
        if mark.cursor is None:
            self._cursor = None
        elif self._cursor is None:
            self._cursor = self._guarded(self.stage.open)
        if self._draws is not None:  # only now, since opening may have drawn
            self._draws.go_to(mark.draws)
        for each, state in zip(self.stage.shared, mark.shared, strict=True):
            each.set_state(state)
        if self._cursor is not None and mark.cursor is not None:
            self._cursor = self._call(self._cursor.resumed, mark.cursor)
        self._pieces = deque([_Piece(mark.held, None)] if mark.held.count else [])
        self._used, self.held, self._to_skip, self._mark = 0, mark.held.count, mark.skip, None


def _caller(stage: Stage, draws: FeedDraws | None) -> Callable[..., Any]:
    """How a feed calls its cursor: with its streams, and with enough room on the stack."""
    call = operator.call if draws is None else partial(drawing_from, draws.streams)
    if stage.depth and not stage.depth % _STAGES_PER_STACK:
        return lambda *arguments: on_fresh_stack(partial(call, *arguments))
    return call


def feeds_side_by_side(sources: Sequence[Stage], *, is_mixed: bool = False) -> list[Feed]:
    """Feeds that are read in turns. If two share a count of epochs, neither can go back alone."""
    shared = [each for source in sources for each in source.shared]
    replays = len(set(shared)) == len(shared)
    return [Feed(source, replays=replays, is_mixed=is_mixed) for source in sources]
