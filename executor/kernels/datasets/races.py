"""Datasets that time several ways to make the same elements, and go on with the fastest."""

from __future__ import annotations

import time
from collections.abc import Sequence

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.kernels.datasets.interleave_cursor import dataset_from
from graphdsl.executor.kernels.datasets.joins import SideBySide, expect_alike
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.races import by_branch, check_ratio, common_count
from graphdsl.ops_defs.tensors import Tensor, scalar


class Stopwatch:
    """The seconds that each rival took for its elements."""

    def __init__(self, rivals: int) -> None:
        self._seconds: list[list[float]] = [[] for _ in range(rivals)]

    def timed_read(self, rival: int, feed: Feed) -> Block:
        start = time.perf_counter()
        try:
            return feed.read(1)
        finally:
            self._seconds[rival].append(time.perf_counter() - start)

    def fastest(self) -> int:
        """By the median, so that neither a slow start nor one pause decides."""
        return int(np.argmin([np.median(each or [np.inf]) for each in self._seconds]))

    def get_state(self) -> list[list[float]]:
        return [list(each) for each in self._seconds]

    def set_state(self, state: list[list[float]]) -> None:
        self._seconds = [list(each) for each in state]


class ChooseFastest(SideBySide):
    """Each experiment reads one element of every source, and gives that of the first."""

    saved = ("stopwatch", "experiments_left", "winner")

    def __init__(self, sources: Sequence[Stage], experiments: int) -> None:
        super().__init__(sources)
        self.stopwatch = Stopwatch(len(sources))
        self.experiments_left = experiments
        self.winner: int | None = None

    def read(self, limit: int) -> Block:
        if self.experiments_left > 0:
            return self._experiment()
        if self.winner is None:
            self.winner = self.stopwatch.fastest()
            for loser in self.feeds[: self.winner] + self.feeds[self.winner + 1 :]:
                loser.close()
        return self.feeds[self.winner].read(limit)

    def _experiment(self) -> Block:
        self.experiments_left -= 1
        for rival, feed in enumerate(self.feeds[1:], 1):
            try:
                self.stopwatch.timed_read(rival, feed)
            except INTERRUPTIONS:
                raise
            except errors.OpError:
                continue  # only the first source's errors come out
        return self.stopwatch.timed_read(0, self.feeds[0])


@dataset_kernel("ChooseFastestDataset")
def choose_fastest_dataset(input_datasets: Sequence[Tensor], *, num_experiments: int) -> Stage:
    sources = [as_stage(each, "each of input_datasets") for each in input_datasets]
    expect_alike(sources)
    count = common_count([source.cardinality for source in sources])
    return Stage(lambda: ChooseFastest(sources, num_experiments), count, is_replayable=False)


@attrs.define
class _Stretch(Cursor):
    """The next elements of a feed whose position is saved by its owner."""

    saved = ("left",)

    source: Feed
    left: int | None  # None: all the rest

    def read(self, limit: int) -> Block:
        if self.left is None:
            return self.source.read(limit)
        block = self.source.read(min(limit, self.left)) if self.left else EMPTY_BLOCK
        self.left -= block.count
        return block


def _stretch_of(source: Feed, length: int | None) -> Stage:
    unopened = [_Stretch(source, length)]

    def open() -> Cursor:
        if not unopened:
            raise errors.InvalidArgumentError("a branch may only make one pass over its dataset")
        return unopened.pop()

    return source.stage.lent(open)


class ChooseFastestBranch(Cursor):
    """Each branch in turn makes `per_branch` elements from a stretch of the source."""

    saved = ("source", "stopwatch", "given", "number")

    def __init__(
        self, source: Stage, branches: Sequence[Closure], per_branch: int, stretch: int
    ) -> None:
        self.source = Feed(source)
        self.stopwatch = Stopwatch(len(branches))
        self.given = 0  # by the experiments
        self.number = 0  # of the branch that is being read
        self._branch: Feed | None = None
        self._branches = branches
        self._per_branch = per_branch
        self._stretch = stretch

    @property
    def _is_racing(self) -> bool:
        return self.given < self._per_branch * len(self._branches)

    def read(self, limit: int) -> Block:
        if self._branch is None:
            racing = self._is_racing
            self.number = self.given // self._per_branch if racing else self.stopwatch.fastest()
            self._branch = self._open_branch()
        branch = self._branch
        if not self._is_racing:
            return branch.read(limit)
        self.given += 1
        if self.given % self._per_branch == 0:
            self._branch = None
        return self.stopwatch.timed_read(self.number, branch)

    def _open_branch(self) -> Feed:
        part = _stretch_of(self.source, self._stretch if self._is_racing else None)
        return Feed(dataset_from(self._branches[self.number], part))

    def get_state(self) -> State:
        return {**super().get_state(), "branch": self._branch and self._branch.get_state()}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._branch = None
        if state["branch"] is not None:
            self._branch = self._open_branch()
            self._branch.set_state(state["branch"])


@dataset_kernel("ChooseFastestBranchDataset")
def choose_fastest_branch_dataset(
    input_dataset: Tensor,
    ratio_numerator: Tensor,
    ratio_denominator: Tensor,
    other_arguments: Sequence[Tensor],
    *,
    num_elements_per_branch: int,
    branches: Sequence[Routine],
    other_arguments_lengths: Sequence[int],
) -> Stage:
    source, per_branch = as_stage(input_dataset), num_elements_per_branch
    numerator = scalar(ratio_numerator, "ratio_numerator")
    denominator = scalar(ratio_denominator, "ratio_denominator")
    check_ratio(numerator, denominator, per_branch)
    functions = list(map(Closure, branches, by_branch(other_arguments, other_arguments_lengths)))
    stretch, count = per_branch * numerator // denominator, source.cardinality
    return Stage(
        lambda: ChooseFastestBranch(source, functions, per_branch, stretch),
        count if count < 0 else count * numerator // denominator,  # TensorFlow's reckoning
        is_replayable=False,
    )
