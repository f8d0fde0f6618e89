"""How a cursor reads a source: in any portions, and so that its position can always be saved."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block, Element
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.tensors import Tensor

# These end a step. Unlike other errors, they stand in the place of no element.
INTERRUPTIONS = (errors.DeadlineExceededError, errors.CancelledError)


class Mark(NamedTuple):
    """The state of a feed: take `held`, then go on from `cursor` after `skip` elements."""

    cursor: State | None  # None after the end
    shared: list[Any]
    skip: int = 0
    held: Block = EMPTY_BLOCK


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

    def __init__(self, source: Tensor, *, is_empty: bool = False, replays: bool = True) -> None:
        """With `is_empty` the source is never opened. Without `replays` no state goes back."""
        self.stage: Stage = as_stage(source)
        self.block_size = self.stage.tuning.block_size
        self.held = 0
        self._replays = replays
        self._cursor: Cursor | None = None if is_empty else self._guarded(self.stage.open)
        self._pieces: deque[_Piece] = deque()
        self._used = 0  # of the first piece
        self._to_skip = 0  # elements that were used before the state was saved
        self._mark: Mark | None = None  # of the source, until that moves

    @cached_property
    def is_replayable(self) -> bool:
        return self._replays and self.stage.is_replayable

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

    def peek_groups(self, size: int, limit: int) -> Block:
        """From 1 to `limit` whole groups of `size` elements, or what is left at the end.

        They stay until `advance` takes them. An error drops the unfinished group, as it does in
        TensorFlow.
        """
        wanted = size * max(1, min(limit, self.block_size // size))
        try:
            while self.held < size and self._fetch(wanted - self.held):
                pass
        except INTERRUPTIONS:
            raise
        except errors.OpError:
            self.advance(self.held)
            raise
        # A group that spans pieces goes alone, so that the rest of a piece need not be copied.
        in_first = self._pieces[0].block.count - self._used if self._pieces else 0
        return self._joined(min(wanted, in_first - in_first % size) or min(size, self.held))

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
        return Block.join(parts)

    def _fetch(self, limit: int) -> bool:
        if self._cursor is None:
            return False
        mark = self._source_mark() if self.is_replayable else None
        block = self._read_source(limit)
        if block.count:
            self._pieces.append(_Piece(block, mark))
            self.held += block.count
        return bool(block.count)

    def _read_source(self, limit: int) -> Block:
        self._mark = None
        while self._cursor is not None:
            check_deadline()
            try:
                block = self._cursor.read(min(self._to_skip, self.block_size) or limit)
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
            return function()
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
        mark = Mark(cursor, shared, self._to_skip)
        if not shared:  # which other passes may change
            self._mark = mark  # or else each stage of a chain would walk all those before it
        return mark

    def get_state(self) -> Mark:
        if self._pieces and (mark := self._pieces[0].mark) is not None:
            return Mark(mark.cursor, mark.shared, mark.skip + self._used)
        mark = self._source_mark()
        return mark._replace(held=self._joined(self.held)) if self.held else mark

    def set_state(self, mark: Mark) -> None:
        if mark.cursor is None:
            self._cursor = None
        elif self._cursor is None:
            self._cursor = self._guarded(self.stage.open)
        for each, state in zip(self.stage.shared, mark.shared, strict=True):
            each.set_state(state)
        if self._cursor is not None and mark.cursor is not None:
            self._cursor.set_state(mark.cursor)
        self._pieces = deque([_Piece(mark.held, None)] if mark.held.count else [])
        self._used, self.held, self._to_skip, self._mark = 0, mark.held.count, mark.skip, None


def feeds_side_by_side(sources: Sequence[Stage]) -> list[Feed]:
    """Feeds that are read in turns. If two share a count of epochs, neither can go back alone."""
    shared = [each for source in sources for each in source.shared]
    replays = len(set(shared)) == len(shared)
    return [Feed(source, replays=replays) for source in sources]
