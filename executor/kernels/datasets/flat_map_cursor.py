"""A `flat_map` that makes the datasets of many elements together, where they are small."""

from __future__ import annotations

from typing import Any

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.block_sizing import SLACK, JobSize, TooLargeError
from graphdsl.executor.kernels.datasets.interleave_cursor import LONGEST_TURN, Form, Interleave
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.inner_datasets import flattened_block, has_inner_blocks
from graphdsl.executor.pipeline.stages import Stage, State
from graphdsl.executor.plan.block_runs import Meter, metered
from graphdsl.executor.plan.functions import Closure
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.executor.scheduling.pool import POOL


class FlatMap(Interleave):
    """It takes many elements at once only while no dataset is open.

    So its state is that of an `Interleave` before those, with a count to pass over.
    """

    def __init__(self, source: Stage, function: Closure) -> None:
        super().__init__(source, function, 1, LONGEST_TURN, Form.SEQUENTIAL)
        is_possible = has_inner_blocks(source.tuning, function.routine, function.captured)
        self._has_blocks = is_possible and self.source.is_replayable
        routine, tuning = function.routine, source.tuning
        self._size = routine.job_size = routine.job_size or JobSize(tuning, tuning.block_size)
        self._ready, self._before, self._given = EMPTY_BLOCK, dict[str, Any](), 0
        self._singles = 0  # the elements to take one by one, since their block could not be made
        self._refusals = 0
        self._to_skip = 0

    def read(self, limit: int) -> Block:
        while self._to_skip:
            passed = self._read(min(self._to_skip, self.source.block_size)).count
            self._to_skip = self._to_skip - passed if passed else 0
        return self._read(limit)

    def _read(self, limit: int) -> Block:
        while not self._ready:
            check_deadline()
            if self._may_make_block():
                self._make_block()
            elif (block := super().read(limit)) or not self._places:
                return block
        block = self._ready.between(self._given, self._given + limit)
        self._given += block.count
        if self._given == self._ready.count:
            self._ready, self._given = EMPTY_BLOCK, 0
        return block

    def _may_make_block(self) -> bool:
        if not self._has_blocks or self._singles or self.error is not None:
            return False
        return bool(self._places) and self._places[0] is None and not self.is_source_over

    def _takes_steps(self) -> bool:
        return not self._may_make_block() and super()._takes_steps()

    def _make_block(self) -> None:
        before, tuning = super().get_state(), self._tuning
        self.source.peek(self.source.block_size)
        if not (outer := self.source.peek(self._size.count)):
            self._singles = 1
            return
        cores = (tuning.cores or POOL.size) if self.source.allows_threads else 1
        meter = Meter(is_strict=tuning.strict_rules, cores=cores)
        try:
            made = metered(
                meter, SLACK * tuning.block_bytes, flattened_block, self._function, outer
            )
        except TooLargeError:
            self._size.shrink(outer.count)
            if outer.count > 1:
                return
            made = None
        if made is None:
            self._singles, self._refusals = outer.count << self._refusals, self._refusals + 1
            return
        self._size.observe(outer.count, made.nbytes, meter.largest)
        self.source.advance(outer.count)
        self._ready, self._before, self._refusals = made, before, 0

    def _open(self, element: Element) -> Feed:
        self._singles = max(0, self._singles - 1)
        return super()._open(element)

    def get_state(self) -> State:
        skip = self._to_skip + self._given
        state = self._before if self._ready else super().get_state()
        return {**state, "skip": skip} if skip else state

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._ready, self._given, self._to_skip = EMPTY_BLOCK, 0, state.get("skip", 0)
