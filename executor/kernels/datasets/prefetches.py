"""The dataset that works ahead of its consumer."""

from __future__ import annotations

import time

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import PassOn, passing
from graphdsl.executor.pipeline.read_ahead import Reach, Reading
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.scheduling.judge import Judge, Timing
from graphdsl.ops_defs.families.datasets.prefetches import check_prefetched
from graphdsl.ops_defs.tensors import Tensor, scalar

_LEAST_BLOCKS = 3
_MOST_BLOCKS_OF_BYTES = 4  # times `Tuning.block_bytes`


class Prefetch(Cursor):
    """A source with effects always has a thread, since its user can tell.

    Any other has one where that is measured to help.
    """

    def __init__(self, source: Feed, wanted: int) -> None:
        tuning = source.stage.tuning
        most_bytes = _MOST_BLOCKS_OF_BYTES * tuning.block_bytes
        if source.is_replayable:
            self._reach = Reach(1, _LEAST_BLOCKS, most_bytes, elements=wanted, waits=True)
        else:
            wanted = wanted if wanted > 0 else _LEAST_BLOCKS
            self._reach = Reach(1, 1, most_bytes, elements=wanted, waits=True)
        self._reading = Reading[None](source)
        self._limit = source.block_size if source.is_replayable else wanted
        self._judge = Judge() if source.is_replayable and not tuning.always_threads else None
        self._has_threads = source.allows_threads
        self._left_at: tuple[float, float] | None = None  # by the clock, and in this thread's work

    def read(self, limit: int) -> Block:
        start, worked = time.perf_counter(), time.thread_time()
        ahead = self._reading.ahead
        was_helped = self._has_threads and (self._judge is None or self._judge.wants_thread)
        ahead.allow(self._reach if was_helped else None)
        job = ahead.head(self._limit)
        block = job.inputs.between(ahead.used, ahead.used + limit)
        ahead.advance(block.count)
        if self._judge is not None and self._left_at is not None:
            between = start - self._left_at[0]
            asleep = between - (worked - self._left_at[1])
            timing = Timing(1, block.count, time.perf_counter() - start, between, asleep)
            self._judge.observe(timing, was_helped)
        self._left_at = time.perf_counter(), time.thread_time()
        return block

    def get_state(self) -> State:
        return self._reading.get_state()

    def set_state(self, state: State) -> None:
        self._reading.set_state(state)
        self._left_at = None


@dataset_kernel("PrefetchDataset")
def prefetch_dataset(input_dataset: Tensor, buffer_size: Tensor) -> Stage:
    source, wanted = as_stage(input_dataset), scalar(buffer_size, "buffer_size")
    check_prefetched(wanted)

    def open() -> Cursor:
        feed = Feed(source)
        return Prefetch(feed, wanted) if wanted and not feed.is_on_demand else PassOn(feed)

    return passing(source, open)
