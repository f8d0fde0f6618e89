"""The small datasets that a function makes for a whole block, held as columns.

A `flat_map` takes all their elements at once. Whatever else reads one gets an ordinary `Stage`,
which is made only then. So what is saved in a state is the same either way.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.block_sizing import ROOM, TooLargeError, expect_room
from graphdsl.executor.blocks.columns import Column, Repeated, Selection
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.block_runs import Meter, current_meter, metered
from graphdsl.executor.plan.functions import Closure, Outcome, Routine, Way, is_repeatable
from graphdsl.executor.registry import Kernel
from graphdsl.executor.scheduling.sharing import results_of_all
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs.dtypes import VARIANT, DType
from graphdsl.ops_defs.rows import counted_from, lengths_of, row_ids, splits_of
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.traits import ReadsToEnd

_LARGE_AT_ONCE = 3

Input = Batched | Sequence[Batched]


class Contents(NamedTuple):
    """The elements of several datasets: those of number `i` are `splits[i]` to `splits[i + 1]`."""

    block: Block
    splits: Offsets

    @property
    def lengths(self) -> Offsets:
        return lengths_of(self.splits)

    def spans(self, starts: Offsets, lengths: Offsets, stride: int = 1) -> Contents:
        """One dataset for each of these runs of the block's elements."""
        splits = splits_of(lengths)
        if stride == 1 and splits[-1] == self.block.count and (starts == splits[:-1]).all():
            return Contents(self.block, splits)
        expect_room(int(splits[-1]) * max(8, self.block.nbytes // max(1, self.block.count)))
        rows = starts.repeat(lengths) + counted_from(0, splits) * stride
        return Contents(self.block.select(rows), splits)

    def results_of(self, routine: Routine, captured: Sequence[Batched]) -> Block | None:
        """What a function gives for each element, if it can run on them all at once."""
        if not self.block or not runs_at_once(routine, captured):
            return None
        owners = row_ids(self.lengths)
        extra = [
            each.select(owners) if isinstance(each, Column) else Repeated(each, len(owners))
            for each in captured
        ]
        return _results_for(Closure(routine, ()), Block([*self.block.columns, *extra]))


def _results_for(function: Closure, block: Block) -> Block | None:
    """A few elements at a time and on threads, if each makes large values. None if any fails."""
    routine, meter = function.routine, current_meter()
    if routine.large_steps is None:
        trial = Meter(is_strict=meter.is_strict, finds_large_steps=True)
        metered(trial, None, function.on_block, block.between(0, 1))
        routine.large_steps = trial.large_steps
    if not routine.large_steps or routine.returns_variants or meter.is_read:
        results, failures = function.on_block(block)
        return None if failures else results
    room, sizes = ROOM.nbytes, list[int]()

    def run(start: int) -> Outcome:
        part = block.between(start, start + _LARGE_AT_ONCE)
        outcome: Outcome = metered(Meter(), room, function.on_block, part, Way.BY_ELEMENT)
        sizes.append(outcome.results.nbytes)
        if room is not None and sum(sizes) > room:
            raise TooLargeError
        return outcome

    calls = [partial(run, start) for start in range(0, block.count, _LARGE_AT_ONCE)]
    outcomes = results_of_all(calls, meter.cores)
    if any(each.failures for each in outcomes):
        return None
    return Block(list(map(Column.of, Block.join([each.results for each in outcomes]).columns)))


def runs_at_once(routine: Routine, captured: Sequence[Batched]) -> bool:
    """Whether a function may run ahead of need, and has a rule for all its steps on tensors."""
    if routine.draws or routine.may_vary or not is_repeatable(routine, captured):
        return False
    return all(
        step.bound.block_rule or step.signature.op.trait(ReadsToEnd)
        for step in routine.program.steps
    )


def has_inner_blocks(tuning: Tuning, routine: Routine, captured: Sequence[Tensor]) -> bool:
    """Whether a `flat_map` of this function tries to make its datasets together."""
    return tuning.inner_blocks and tuning.whole_blocks and runs_at_once(routine, captured)


class Datasets(Column):
    """A dataset for each element: what `make` gives for that element's `inputs`.

    Attributes:
        expand: takes the count and the inputs of all, and gives their `Contents` if it can.
    """

    __slots__ = ("_count", "_inputs", "_make", "expand")

    def __init__(
        self, make: Kernel, expand: Callable[..., Contents | None], inputs: Sequence[Input]
    ) -> None:
        self._make = make
        self.expand = expand
        self._inputs = inputs
        self._count = count_of(self._flat_inputs())

    @classmethod
    def checked(
        cls, make: Kernel, expand: Callable[..., Contents | None], *inputs: Input
    ) -> Datasets:
        """For a block rule. Making the first dataset checks the inputs that all of them share."""
        column = cls(make, expand, inputs)
        column.at(0)
        return column

    def _flat_inputs(self) -> list[Batched]:
        return [x for each in self._inputs for x in (each if isinstance(each, list) else [each])]

    def _picked(self, pick: Callable[[Column], Any]) -> list[Input]:
        def own(value: Input) -> Input:
            if isinstance(value, list):
                return list(map(own, value))
            return pick(value) if isinstance(value, Column) else value

        return list(map(own, self._inputs))

    def __len__(self) -> int:
        return self._count

    def at(self, index: int) -> Tensor:
        return self._make(*self._picked(lambda column: column.at(index)))

    def select(self, selection: Selection) -> Datasets:
        return Datasets(self._make, self.expand, self._picked(lambda x: x.select(selection)))

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self._flat_inputs() if isinstance(each, Column))

    @property
    def dtype(self) -> DType[Any]:
        return VARIANT

    def contents(self) -> Contents | None:
        return self.expand(self._count, *self._inputs)


def contents_of(datasets: Batched, count: int) -> Contents | None:
    """The elements of each one's dataset, if they are in memory or can be made together."""
    if isinstance(datasets, Datasets):
        return datasets.contents()
    stages = list(datasets) if isinstance(datasets, Column) else [datasets] * count
    blocks = [each.block for each in stages if isinstance(each, Stage) and each.block is not None]
    if len(blocks) < count or not (total := sum(each.count for each in blocks)):
        return None
    expect_room(max(8 * total, sum(each.nbytes for each in blocks)))
    return Contents(Block.join(blocks), splits_of([each.count for each in blocks]))


def flattened(
    count: int, datasets: Batched, captured: Sequence[Batched], *, f: Routine
) -> Contents | None:
    """The elements of a `flat_map` over each of the datasets."""
    if (outer := contents_of(datasets, count)) is None:
        return None
    if (made := outer.results_of(f, captured)) is None or len(made.columns) != 1:
        return None
    inner = contents_of(made.columns[0], made.count)
    return None if inner is None else Contents(inner.block, inner.splits[outer.splits])


def flattened_block(function: Closure, block: Block) -> Block | None:
    """The elements of the datasets that a function makes of a block's, if all can be made."""
    made, failures = function.on_block(block)
    inner = None if failures or len(made.columns) != 1 else contents_of(made.columns[0], made.count)
    return None if inner is None else inner.block
