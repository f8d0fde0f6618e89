"""Applies a function to a source's elements: on blocks and threads if it is pure, else in turn."""

from __future__ import annotations

import copy
import time
from functools import partial

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.block_sizing import SLACK, JobSize, TooLargeError
from graphdsl.executor.draws import Streams, Turn, current_streams, drawing_from
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.read_ahead import Reach, ReadAhead, Reading, Work
from graphdsl.executor.pipeline.stages import State
from graphdsl.executor.plan.block_runs import FEWEST_FOR_RULES, Meter, metered
from graphdsl.executor.plan.functions import Closure, Outcome, Way
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.executor.scheduling.pool import POOL
from graphdsl.executor.tuning import Tuning

_JOBS_PER_THREAD = 4
_LEAST_ROOM = 1 << 22  # bytes that no job is given up for, however small blocks should be
# Threads pay for jobs of this many seconds or more, with this share of them in long calls.
_LEAST_SECONDS = 3e-4
_LEAST_LONG_SHARE = 0.5


class Call(Work):
    """A function's run on one block.

    Attributes:
        is_long: whether its time went into calls that let other threads run.
    """

    def __init__(
        self, function: Closure, tuning: Tuning, inputs: Block, turn: Turn | None, size: JobSize
    ) -> None:
        self.turn = turn
        self.meter = Meter(is_strict=tuning.strict_rules, finds_large_steps=not size.is_measured)
        self.is_long = False
        self.outcome: Outcome
        self._function = function
        self._tuning = tuning
        self._inputs = inputs
        self.way = self._best_way(size)

    def _best_way(self, size: JobSize) -> Way:
        routine, inputs = self._function.routine, self._inputs
        if not self._tuning.whole_blocks or routine.python_threads is not None:
            return Way.BY_ELEMENT
        if not size.is_measured or self.meter.is_read:  # which needs the steps one by one
            return Way.BY_RULES
        is_packed = routine.returns_variants or any(each.is_packed for each in inputs.columns)
        if inputs.count < FEWEST_FOR_RULES and not is_packed:
            return Way.BY_ELEMENT
        return Way.MIXED if size.has_large_values else Way.BY_RULES

    def run(self) -> None:
        start, count, routine = time.perf_counter(), self._inputs.count, self._function.routine
        room = max(SLACK * self._tuning.block_bytes, _LEAST_ROOM) if count > 1 else None
        call = partial(self._function.on_block, self._inputs, self.way)
        if self.turn is None:
            self.outcome = metered(self.meter, room, call)
        else:
            try:
                self.outcome = drawing_from(self.turn, metered, self.meter, room, call)
            except BaseException:
                self.turn.void()
                raise
            self.turn.passed(routine.draws)
        self.nbytes = self.outcome.results.nbytes
        if (seconds := time.perf_counter() - start) > _LEAST_SECONDS:
            self.is_long = self.meter.long_seconds > _LEAST_LONG_SHARE * seconds


def _plan_call(
    function: Closure,
    tuning: Tuning,
    size: JobSize,
    streams: Streams | None,
    inputs: Block,
    before: Call | None,
) -> Call:
    turn = None if streams is None else Turn(streams, before.turn if before else None)
    return Call(function, tuning, inputs, turn, size)


class MapRunner:
    """Reads a source, and gives its elements with what a function returns for them."""

    def __init__(self, source: Feed, function: Closure) -> None:
        self._function = function
        self._tuning = tuning = source.stage.tuning
        routine = function.routine
        most = tuning.block_size if routine.python_threads is None else 1
        self._size = routine.job_size = routine.job_size or JobSize(
            tuning, most, has_stretches=True
        )
        self._count, self._was_large = self._size.count, self._size.has_large_values
        streams = current_streams() if routine.draws else None
        plan = partial(_plan_call, function, tuning, self._size, streams)
        self._reading = Reading[Call](source, plan, self._count)
        self._has_threads = source.allows_threads
        self._is_pure = False
        self._to_drop = 0  # elements that were given before the state was saved, but must draw
        self._failed = 0  # among the elements that were taken from the first job

    def read(self, limit: int) -> tuple[Block, Block]:
        """Takes elements and gives them with their results; two empty blocks at the end."""
        self._is_pure = self._is_pure or self._function.is_pure  # a table may be filled by now
        ahead = self._reading.ahead
        if not self._is_pure:
            if (element := ahead.next_element()) is None:
                return EMPTY_BLOCK, EMPTY_BLOCK
            return Block.of([element]), Block.of([self._function(*element)])
        while self._to_drop:
            inputs, _ = self._take(ahead, self._to_drop, drops=True)
            self._to_drop = self._to_drop - inputs.count if inputs else 0
        return self._take(ahead, limit, drops=False)

    def _take(self, ahead: ReadAhead[Call], limit: int, *, drops: bool) -> tuple[Block, Block]:
        while True:
            check_deadline()  # threads may have done all the reads, and with them the checks
            ahead.allow(self._reach())
            try:
                job = ahead.head(self._tuning.block_size if ahead.is_replayable else limit)
                break
            except TooLargeError:
                self._size.shrink(ahead.failed_count)
                self._replan(ahead)
        if not job.inputs:
            return EMPTY_BLOCK, EMPTY_BLOCK
        (results, failures), start = job.work.outcome, ahead.used
        stop, error = min(job.inputs.count, start + limit), failures.get(start)
        if failures:
            stop = start + 1 if error else min([stop, *(at for at in failures if at > start)])
        results = results.between(start - self._failed, stop - self._failed)
        self._failed += error is not None
        if stop == job.inputs.count:
            self._finish(job.work, stop)
        ahead.advance(stop - start)
        size = self._size
        if not ahead.used and (self._count, self._was_large) != (size.count, size.has_large_values):
            self._replan(ahead)
        if error is not None and not drops:
            raise copy.copy(error)  # others may have it too, and a traceback would hold the job
        return job.inputs.between(start, stop), results

    def _replan(self, ahead: ReadAhead[Call]) -> None:
        self._count, self._was_large = self._size.count, self._size.has_large_values
        ahead.replan(self._count)

    def _finish(self, call: Call, count: int) -> None:
        self._failed = 0
        if call.turn is not None:
            call.turn.commit()
        if not self._size.is_measured:
            self._function.routine.large_steps = call.meter.large_steps
        scratch = call.meter.largest if call.way is Way.BY_RULES else None
        self._size.observe(count, call.nbytes, scratch)
        self._size.vote(is_long=call.is_long)

    def _reach(self) -> Reach | None:
        tuning, calls = self._tuning, self._function.routine.python_threads
        if not self._has_threads:
            return None
        if calls is not None:
            most_bytes = SLACK * tuning.block_bytes
            return (
                Reach(calls, _JOBS_PER_THREAD * calls, most_bytes, waits=True)
                if calls > 1
                else None
            )
        is_worth_it = self._size.is_settled and self._size.wants_threads
        if not (tuning.always_threads or is_worth_it) or not self._reading.ahead.is_replayable:
            return None
        cores = tuning.cores or POOL.size
        if cores == 1 and not tuning.always_threads:
            return None
        return Reach(cores, _JOBS_PER_THREAD * cores, 2 * cores * tuning.block_bytes)

    def close(self) -> None:
        """Ends the pass here."""
        self._reading.end()

    def get_state(self) -> State:
        """A job that draws is saved by its start, since that is where its streams are."""
        if not self._function.routine.draws:
            return self._reading.get_state()
        done = self._to_drop + self._reading.ahead.used
        return self._reading.ahead.get_state(0) | ({"done": done} if done else {})

    def set_state(self, state: State) -> None:
        self._reading.set_state(state)
        self._reading.ahead.replan(self._count)
        self._to_drop, self._failed = state.get("done", 0), 0
