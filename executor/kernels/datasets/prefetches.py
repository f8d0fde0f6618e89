"""The dataset that works ahead of its consumer, on a thread where that is measured to help."""

from __future__ import annotations

import os
import time
import weakref

import attrs

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block
from graphdsl.executor.kernels.datasets.hints import PassOn
from graphdsl.executor.pipeline.feeds import Feed, Mark
from graphdsl.executor.pipeline.stages import (
    Cursor,
    Stage,
    State,
    as_stage,
    dataset_kernel,
    passing,
)
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.scheduling.deadlines import Lifetime
from graphdsl.executor.scheduling.read_ahead import ReadAhead
from graphdsl.ops_defs.families.datasets.prefetches import check_prefetched
from graphdsl.ops_defs.tensors import Tensor, scalar

# All in seconds.
_HANDOVER = 2e-4  # about what it costs to pass a block between threads
_FIRST_TRIAL_AFTER = 0.01
_TRIAL = 0.05
# A trial must cut the time for each element to this share, or it was noise.
_GAIN = 0.95


@attrs.define
class Timing:
    """Seconds over some reads: `inside` them, `between` them, and asleep between them."""

    reads: int = 0
    elements: int = 0
    inside: float = 0.0
    between: float = 0.0
    asleep: float = 0.0

    @property
    def seconds(self) -> float:
        return self.inside + self.between

    @property
    def per_element(self) -> float:
        return self.seconds / max(1, self.elements)

    @property
    def overlap(self) -> float:
        """The most that a thread could save."""
        return min(self.inside, self.between) - self.reads * _HANDOVER


class Judge:
    """Says from the times of reads, without and with a thread, whether there should be one.

    A consumer that sleeps gets one. A busy one gets it on trial, since both may need Python's lock.
    """

    def __init__(self) -> None:
        self.wants_thread = False
        self._alone = Timing()
        self._helped = Timing()
        self._patience = _FIRST_TRIAL_AFTER

    def observe(self, read: Timing, was_helped: bool) -> None:
        if was_helped and not self.wants_thread:
            return  # a block that the thread left behind
        total = self._helped if was_helped else self._alone
        total.reads += read.reads
        total.elements += read.elements
        total.inside += read.inside
        total.between += read.between
        total.asleep += read.asleep
        if was_helped:
            self._review()
        elif total.seconds >= self._patience:
            self.wants_thread = total.overlap > (0 if self._sleeps(total) else total.seconds / 10)
            self._alone = total if self.wants_thread else Timing()

    def _sleeps(self, timing: Timing) -> bool:
        return timing.asleep > 0.8 * timing.between

    def _review(self) -> None:
        helped = self._helped
        if helped.seconds < _TRIAL or helped.reads < 2 * self._alone.reads:
            return
        self._helped = Timing()
        if not self._sleeps(self._alone) and helped.per_element > _GAIN * self._alone.per_element:
            self.wants_thread, self._alone = False, Timing()
            self._patience = 4 * max(self._patience, helped.seconds)


class Prefetch(Cursor):
    """While a thread has the source, the position is `_mark` and then `_used` of `_block`."""

    def __init__(self, source: Feed, wanted: int, session: Lifetime) -> None:
        self._source = source
        self._session = session
        self._wanted = wanted
        self._process = os.getpid()
        self._judge = Judge()
        self._left_at: tuple[float, float] | None = None  # by the clock, and in this thread's work
        self._ahead: ReadAhead | None = None
        self._abandon: weakref.finalize[..., Prefetch] | None = None
        self._mark = self._mark_after = Mark(None, [])
        self._block = EMPTY_BLOCK
        self._used = 0

    def read(self, limit: int) -> Block:
        if self._process != os.getpid():  # a child has no thread, and shares its files' offsets
            self.set_state(self.get_state())
        start, worked = time.perf_counter(), time.thread_time()
        ahead = self._ahead
        block = self._source.read(limit) if ahead is None else self._read_from(ahead, limit)
        if self._left_at is not None:
            between = start - self._left_at[0]
            asleep = between - (worked - self._left_at[1])
            timing = Timing(1, block.count, time.perf_counter() - start, between, asleep)
            self._judge.observe(timing, ahead is not None)
        if self._ahead is not None and not self._judge.wants_thread:
            self._ahead.retire()
        elif self._ahead is None and self._judge.wants_thread and block.count:
            self._start_thread()
        self._left_at = time.perf_counter(), time.thread_time()
        return block

    def _read_from(self, ahead: ReadAhead, limit: int) -> Block:
        if self._used == self._block.count:
            if (outcome := ahead.take()) is None:
                self._drop_thread()
                return self._source.read(limit)
            self._mark, self._mark_after = self._mark_after, outcome.after
            self._block, self._used = outcome.block, 0
            if outcome.error is not None:
                raise outcome.error
        block = self._block.between(self._used, self._used + limit)
        self._used += block.count
        return block

    def _start_thread(self) -> None:
        self._mark_after, self._block, self._used = self._source.get_state(), EMPTY_BLOCK, 0
        self._ahead = ReadAhead(self._wanted, self._source.stage.tuning.block_bytes)
        # The finalizer comes first: starting waits for the thread, and Ctrl-C may land there.
        self._abandon = weakref.finalize(self, _abandon, self._ahead, self._process)
        self._ahead.start(self._source, self._session)

    def _drop_thread(self) -> None:
        if self._abandon is not None:
            self._abandon()
        self._ahead, self._abandon, self._block = None, None, EMPTY_BLOCK

    def get_state(self) -> State:
        if self._ahead is None:
            return {"source": self._source.get_state()}
        if self._used == self._block.count:
            return {"source": self._mark_after}
        return {"source": self._mark._replace(skip=self._mark.skip + self._used)}

    def set_state(self, state: State) -> None:
        self._drop_thread()
        self._process, self._left_at = os.getpid(), None
        self._source = Feed(self._source.stage, is_empty=True)
        self._source.set_state(state["source"])


def _abandon(ahead: ReadAhead, process: int) -> None:
    if process == os.getpid():  # in a child, the lock may be held by a thread that is gone
        ahead.abandon()


@dataset_kernel("PrefetchDataset")
def prefetch_dataset(input_dataset: Tensor, buffer_size: Tensor, *, runtime: Runtime) -> Stage:
    source, wanted = as_stage(input_dataset), scalar(buffer_size, "buffer_size")
    check_prefetched(wanted)

    def open() -> Cursor:
        feed = Feed(source)
        if wanted and source.tuning.threads and feed.is_replayable:
            return Prefetch(feed, wanted, runtime.lifetime)
        return PassOn(feed)

    return passing(source, open)
