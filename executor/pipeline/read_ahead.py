"""Reads a feed in order, works on its blocks on any threads, and gives them back in that order.

A read gives a piece, and a piece is cut into jobs. Whoever needs the next job does it, if no thread
of the pool has. So threads change when work is done, and nothing else.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.pipeline.feeds import Feed, Mark
from graphdsl.executor.pipeline.stages import State
from graphdsl.executor.scheduling import deadlines
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS, Lifetime
from graphdsl.executor.scheduling.exiting import EXIT
from graphdsl.executor.scheduling.forking import no_fork
from graphdsl.executor.scheduling.pool import POOL
from graphdsl.ops_defs import errors

WorkT = TypeVar("WorkT", bound="Work | None")

_PATIENCE = 0.2  # seconds that dropping a pass waits for its reader, which may be in a long call


class Work:
    """What is done to the inputs of one job."""

    nbytes = 0  # of its results

    def run(self) -> None:
        raise NotImplementedError


class Reach(NamedTuple):
    """How far threads may get ahead: `jobs`, or `elements` if that is more, within `nbytes`.

    Bytes never keep it from having one job for each thread. Threads whose work `waits` rather than
    computes do not count against the cores.
    """

    threads: int
    jobs: int
    nbytes: int
    elements: int = 0
    waits: bool = False


class _Piece(NamedTuple):
    """What one read gave: a block, which is empty at the end, or an error."""

    block: Block
    error: BaseException | None
    before: Mark | None  # if the source can be replayed


def _is_torn(piece: _Piece) -> bool:
    """Whether the read left its source half way, so that only the mark before it holds."""
    return piece.error is not None and not isinstance(piece.error, errors.OpError)


class Job(Generic[WorkT]):
    """The elements of a piece from `start` on, and the work on them."""

    def __init__(self, piece: _Piece, start: int, inputs: Block, work: WorkT) -> None:
        self.piece = piece
        self.start = start
        self.inputs = inputs
        self.work = work
        self.is_done = work is None
        self.failure: BaseException | None = None
        self.nbytes = 0


# It takes a job's inputs, and the work of the job before it if that is still held.
Planner: TypeAlias = Callable[[Block, WorkT | None], WorkT]


class ReadAhead(Generic[WorkT]):
    """Owns a feed. Threads hold this, so it must not hold its consumer.

    A source with effects is read by one thread for good, or else only when an element is needed.

    Attributes:
        used: how many inputs of the first job the consumer has taken.
        failed_count: the length of the last job whose work raised.
    """

    def __init__(self, source: Feed, plan: Planner[WorkT] | None, size: int) -> None:
        self.used = self.failed_count = 0
        self.is_replayable = source.is_replayable
        self._source = source
        self._plan = plan
        self._size = size
        self._limit = source.block_size
        self._reach: Reach | None = None
        self._changed = threading.Condition()
        self._pieces: deque[_Piece] = deque()
        self._jobs: deque[Job[WorkT]] = deque()
        self._cut = 0, 0  # the piece and the element at which the next job starts
        self._reading_from: Mark | None = None  # where the source was when an unfinished read began
        self._is_reading = self._is_paused = self._has_own_reader = self._is_recruiting = False
        self._helpers = self._running = 0
        self._life, self._jobs_life = Lifetime(), Lifetime()

    # ---- The consumer's side

    def allow(self, reach: Reach | None) -> None:
        """Lets threads work ahead from now on, or no longer."""
        self._reach = reach
        if reach is not None and not self._source.is_replayable and not self._has_own_reader:
            with self._changed:
                self._has_own_reader = POOL.start(self._read_for_good, cores=None)

    def head(self, limit: int) -> Job[WorkT]:
        """The first job, once it is done. It has no inputs at the end."""
        self._limit = limit
        while not self._jobs or not self._jobs[0].is_done:
            with self._changed:
                task = None if self._jobs or self._leaves_read() else self._claim(is_needed=True)
                if task is None and not (self._jobs and self._jobs[0].is_done):
                    with POOL.waiting():
                        self._recruit()
                        self._changed.wait(deadlines.seconds_to_wait())
                    deadlines.check_deadline()
                else:
                    self._recruit()
            if task is not None:
                task()
        job = self._jobs[0]
        if job.piece.error is not None:
            self._drop_head()
            raise job.piece.error
        if job.failure is not None:
            self.failed_count = job.inputs.count
            self.replan(self._size)
            raise job.failure
        return job

    def _leaves_read(self) -> bool:
        """Whether a thread will read, where that is all the work.

        If the consumer read instead, it would be back for the next block before the thread woke.
        """
        if self._plan is not None or self._cut[0] < len(self._pieces):
            return False
        self._recruit()
        return self._helpers > 0 and self._reach is not None

    def next_element(self) -> Element | None:
        """For a consumer that has no use for jobs: one element, which is read only now."""
        if not self._pieces:
            return self._source.next()
        block, error, _ = self._pieces.popleft()  # of a restored state
        if error is not None:
            raise error
        if block.count > 1:
            self._pieces.appendleft(_Piece(block.between(1, block.count), None, None))
        return block.at(0)

    def advance(self, count: int) -> None:
        """Takes this many of the first job's inputs."""
        self.used += count
        if count and self.used == self._jobs[0].inputs.count:
            self._drop_head()

    def _drop_head(self) -> None:
        with self._changed:
            job, self.used = self._jobs.popleft(), 0
            if job.start + job.inputs.count == job.piece.block.count:
                self._pieces.popleft()
                self._cut = self._cut[0] - 1, self._cut[1]
            if self._reach is not None:
                self._changed.notify_all()
                self._recruit()

    def replan(self, size: int) -> None:
        """Gives up all jobs, of which none may be partly used, and cuts the pieces anew."""
        with self._changed:
            self._jobs_life.is_closed, self._jobs_life = True, Lifetime()
            self._cut, self._size = (0, self._first_unused()), size
            self._jobs.clear()

    def _first_unused(self) -> int:
        return self._jobs[0].start if self._jobs else self._cut[1]

    def close(self, patience: float | None = _PATIENCE) -> None:
        """Ends the threads' work, and waits for the read that one of them may be in."""
        self._life.is_closed = self._jobs_life.is_closed = True
        if self._helpers or self._has_own_reader:
            with self._changed:
                self._changed.notify_all()
                if patience is None or not deadlines.is_helper():
                    self._changed.wait_for(lambda: not self._is_reading, patience)

    def get_state(self, used: int) -> State:
        """The position after this many of the first job's inputs."""
        with self._changed:
            used += self._first_unused()
            if self._pieces and (before := self._pieces[0].before) is not None:
                return {"source": before.after(used)}
            mark = self._reading_from or self._source.get_state()
            pending = [piece.error or piece.block for piece in self._pieces]
        if pending and isinstance(pending[0], Block):
            pending[0] = pending[0].between(used, pending[0].count)
        kept = [x for x in pending if x and not isinstance(x, INTERRUPTIONS)]
        kept = [each for each in kept if isinstance(each, (Block, errors.OpError))]
        return {"source": mark, "pending": kept} if kept else {"source": mark}

    def restore(self, pending: list[Block | errors.OpError]) -> None:
        for each in pending:
            block, error = (each, None) if isinstance(each, Block) else (EMPTY_BLOCK, each)
            self._pieces.append(_Piece(block, error, None))

    # ---- Tasks, which any thread may do

    def _claim(self, *, is_needed: bool) -> Callable[[], None] | None:
        """The next thing to do, if there is one. Jobs that need no work are done on the way."""
        while (is_needed and not self._jobs) or self._has_room():
            if self._cut[0] == len(self._pieces):
                if not self._may_read(is_needed=is_needed and not self._jobs):
                    return None
                return self._claim_read(is_needed=is_needed)
            if not (job := self._cut_job()).is_done:
                self._running += 1
                return partial(self._run, job, is_needed=is_needed, life=self._jobs_life)
            if is_needed:
                break
        return None

    def _may_read(self, *, is_needed: bool) -> bool:
        if self._is_reading or self._has_own_reader:
            return False
        return is_needed or not (self._is_paused or self._has_ended())

    def _has_ended(self) -> bool:
        if not self._pieces:
            return False
        last = self._pieces[-1]
        return _is_torn(last) or not (last.block or last.error)

    def _is_over(self) -> bool:
        return self._life.is_closed or self._source.stage.lifetime.is_closed or EXIT.has_begun

    def _has_room(self) -> bool:
        reach, jobs = self._reach, self._jobs
        if reach is None or self._is_over() or self._running >= reach.threads:
            return False
        if len(jobs) < reach.threads + bool(self.used):
            return True
        elements = sum(job.inputs.count or 1 for job in jobs) - self.used if reach.elements else 0
        wants_more = len(jobs) < reach.jobs or elements < reach.elements
        return wants_more and sum(job.nbytes for job in jobs) < reach.nbytes

    def _cut_job(self) -> Job[WorkT]:
        number, start = self._cut
        piece = self._pieces[number]
        inputs = piece.block.between(start, start + self._size)
        before = next((job.work for job in reversed(self._jobs) if job.work), None)
        work: WorkT = self._plan(inputs, before) if self._plan and inputs else None  # type: ignore[assignment]
        self._jobs.append(job := Job(piece, start, inputs, work))
        job.nbytes = inputs.nbytes if self._reach else 0
        self._changed.notify_all()
        stop = start + inputs.count
        self._cut = (number + 1, 0) if stop == piece.block.count else (number, stop)
        return job

    def _claim_read(self, *, is_needed: bool) -> Callable[[], None]:
        if self._source.is_replayable or self._has_own_reader:
            self._reading_from = self._reading_from or self._source.get_state()
        self._is_reading, self._is_paused = True, False
        return partial(self._read, is_needed=is_needed)

    def _read(self, *, is_needed: bool) -> None:
        source, piece = self._source, None
        before = self._reading_from if source.is_replayable else None
        try:
            if is_needed:
                block = source.read(self._limit)
            else:
                kept = source.stage.shared if source.is_replayable else ()
                deadlines.work_for(source.stage.lifetime, self._life, kept)
                with no_fork():
                    block = source.read(self._limit)
            piece = _Piece(block, None, before)
        except BaseException as error:
            is_interruption = isinstance(error, INTERRUPTIONS)
            if is_needed and (is_interruption or not isinstance(error, errors.OpError)):
                raise
            if not is_interruption or self._has_own_reader:
                piece = _Piece(EMPTY_BLOCK, error.with_traceback(None), before)
        finally:
            with self._changed:
                self._pieces += [piece] if piece else []
                self._is_reading, self._is_paused = False, not piece
                if not (piece and _is_torn(piece)):
                    self._reading_from = None if piece else before
                self._changed.notify_all()

    def _run(self, job: Job[WorkT], *, is_needed: bool, life: Lifetime) -> None:
        assert job.work is not None
        if not is_needed:
            deadlines.work_for(self._source.stage.lifetime, life)
        try:
            # A user's function may fork, and would then wait for its fellows.
            with nullcontext() if is_needed or self._waits() else no_fork():
                job.work.run()
        except BaseException as error:
            job.failure = error
        with self._changed:
            job.is_done, job.nbytes = True, job.nbytes + job.work.nbytes
            self._running -= 1
            self._changed.notify_all()

    def _waits(self) -> bool:
        return self._reach is not None and self._reach.waits

    # ---- The threads' side

    def _recruit(self) -> None:
        """Asks the pool for one more thread, which asks for the next once it has a task."""
        reach = self._reach
        if reach is None or self._is_recruiting or self._helpers >= reach.threads:
            return
        has_input = self._cut[0] < len(self._pieces) or self._may_read(is_needed=False)
        if has_input and self._has_room():
            self._is_recruiting = POOL.start(
                self._help, cores=None if reach.waits else reach.threads
            )
            self._helpers += self._is_recruiting

    def _help(self) -> None:
        with self._changed:
            self._is_recruiting = False
        with np.errstate(all="ignore"):
            while True:
                with self._changed:
                    try:
                        task = self._claim(is_needed=False)
                    except errors.OpError:  # the consumer will meet it, too
                        task, self._is_paused = None, True
                    if task is None:
                        self._helpers -= 1
                        self._changed.notify_all()
                        return
                    self._recruit()
                task()

    def _read_for_good(self) -> None:
        with np.errstate(all="ignore"):
            while not self._is_over():
                with self._changed:
                    if self._plan is None:
                        self._claim(is_needed=False)
                    self._recruit()
                    if self._has_ended():
                        return
                    is_wanted = self._cut[0] == len(self._pieces) and self._has_room()
                    if self._pieces and not is_wanted:
                        self._changed.wait(deadlines.LONGEST_WAIT)
                        continue
                    task = self._claim_read(is_needed=False)
                task()
        self._has_own_reader = not EXIT.has_begun  # an exit handler reads for itself


class Reading(Generic[WorkT]):
    """A cursor's hold on a `ReadAhead`, whose threads stop when this is dropped."""

    def __init__(self, source: Feed, plan: Planner[WorkT] | None = None, size: int = 0) -> None:
        self._plan = plan
        self._size = size or source.block_size
        self._start(source)

    def _start(self, source: Feed) -> None:
        self._source, self._process = source, os.getpid()
        self._ahead = ReadAhead(source, self._plan, self._size)

    @property
    def ahead(self) -> ReadAhead[WorkT]:
        if self._process != os.getpid():  # a child has no threads, and shares its files' offsets
            self._ahead._changed = threading.Condition()
            self.set_state(self.get_state())
        return self._ahead

    def get_state(self) -> State:
        return self._ahead.get_state(self._ahead.used)

    def set_state(self, state: State) -> None:
        if self._process == os.getpid():
            self._ahead.close(None if self._source.is_replayable else _PATIENCE)
        self._start(self._source.reopened())
        self._source.set_state(state["source"])
        self._ahead.restore(state.get("pending", []))

    def end(self) -> None:
        """Ends the pass here, which frees the source's files and threads."""
        self.set_state(
            {"source": Mark(None, [each.get_state() for each in self._source.stage.shared])}
        )

    def __del__(self) -> None:
        if self._process == os.getpid():
            self._ahead.close()
