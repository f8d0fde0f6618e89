"""A function of the graph's library, ready to run on one element or on a block."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

from graphdsl.executor.blocks.block_sizing import Pace
from graphdsl.executor.blocks.columns import Block, Column, Element, column_of, join_columns
from graphdsl.executor.blocks.rules import Batched, as_column
from graphdsl.executor.plan.codegen import Compiled, compile_program
from graphdsl.executor.plan.programs import Program, Step
from graphdsl.executor.resources import Resource
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.dtypes import VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.ir import Function
from graphdsl.ops_defs.tensors import Tensor, dtype_of
from graphdsl.ops_defs.types import show

_FIRST_BLOCK = 4  # until the size of what a function makes is known
_SLACK = 2  # a block is split only if it is this much too long, since its parts must be joined


class Routine:
    """A compiled function. `run` takes its arguments and gives a tuple of its results.

    Attributes:
        pace: the length of blocks, by the size of its results and the time that it takes.
        scratch_pace: the same, by the size of what its steps make on the way.
    """

    def __init__(self, function: Function, tuning: Tuning) -> None:
        self.pace = Pace(tuning, _FIRST_BLOCK)
        self.scratch_pace = Pace(tuning, _FIRST_BLOCK)
        self.function = function
        self.name = function.name
        self.effects = frozenset([Effect.MUTATES])  # what a recursive call sees while it compiles
        self.program: Program

    @cached_property
    def run(self) -> Compiled:
        return compile_program(self.program)

    @cached_property
    def _dying(self) -> list[list[int]]:
        return self.program.last_uses()

    def run_on_block(self, count: int, arguments: Sequence[Batched]) -> list[Batched]:
        """The results for `count` elements at once. The function must be pure."""
        if count <= _SLACK * self.scratch_pace.count:
            return self._run_at_once(count, arguments)
        parts, start = [], 0
        while start < count:
            stop = min(count, start + self.scratch_pace.count)
            own = [x.select(slice(start, stop)) if isinstance(x, Column) else x for x in arguments]
            parts.append([as_column(x, stop - start) for x in self._run_at_once(stop - start, own)])
            start = stop
        return [join_columns(each) for each in zip(*parts, strict=True)]

    def _run_at_once(self, count: int, arguments: Sequence[Batched]) -> list[Batched]:
        values: dict[int, Batched] = {**self.program.constants, **dict(enumerate(arguments))}
        scratch = 0
        for step, dying in zip(self.program.steps, self._dying, strict=True):
            outputs = _run_step(step, [values[number] for number in step.inputs], count)
            values.update(zip(step.outputs, outputs, strict=True))
            for number in dying:
                value = values.pop(number)
                if number >= len(arguments) and isinstance(value, Column):
                    scratch = max(scratch, value.nbytes)
        self.scratch_pace.observe(count, scratch)
        return [values[number] for number in self.program.results]

    @cached_property
    def returns_variants(self) -> bool:
        return any(result.dtype is VARIANT for result in self.function.results)

    def steps_by_element(self, components: int) -> list[Step]:
        """The steps that depend on the element's components, and have no rule for whole blocks."""
        varying, steps = set(range(components)), []
        for step in self.program.steps:
            if not varying.isdisjoint(step.inputs):
                varying.update(step.outputs)
                steps.append(step)
        return [step for step in steps if step.bound.block_rule is None]


def _run_step(step: Step, inputs: list[Batched], count: int) -> list[Batched]:
    kernel, rule = step.bound.kernel, step.bound.block_rule
    grouped, flattened = step.signature.inputs.grouped, step.signature.outputs.flattened
    for each in inputs:
        if isinstance(each, Column):
            break
    else:
        return flattened(kernel(*grouped(inputs)))
    if rule is not None and (result := rule(kernel, *grouped(inputs))) is not None:
        return flattened(result)
    return _run_by_element(step, inputs, count)


def _run_by_element(step: Step, inputs: list[Batched], count: int) -> list[Batched]:
    check_deadline()
    streams = [each if isinstance(each, Column) else repeat(each, count) for each in inputs]
    arguments = [
        _lists(each, count) if isinstance(each, list) else each
        for each in step.signature.inputs.grouped(streams)
    ]
    results = list(map(step.bound.kernel, *arguments))
    outputs = step.signature.outputs
    if list(outputs.places.values()) == [0]:
        return [column_of(results)]
    return [column_of(each) for each in zip(*map(outputs.flattened, results), strict=True)]


def _lists(streams: Sequence[Iterable[Tensor]], count: int) -> Iterable[list[Tensor]]:
    """What a list input is for each element."""
    return map(list, zip(*streams, strict=True)) if streams else repeat([], count)


class Closure:
    """A dataset's function with the tensors that it captured, which follow its other arguments."""

    def __init__(self, routine: Routine, captured: Sequence[Tensor]) -> None:
        self.routine = routine
        self.captured = tuple(captured)
        self._call: Callable[..., Any] = self._check_and_call

    def __call__(self, *arguments: Tensor) -> Element:
        results: Element = self._call(*arguments, *self.captured)
        return results

    def _check_and_call(self, *arguments: Tensor) -> Element:
        self._check(list(map(dtype_of, arguments)))
        return self.routine.run(*arguments)

    def _check(self, found: list[DType[Any]]) -> None:
        """The checker may not have known the dataset, so the first element is checked here."""
        wanted = [argument.dtype for argument in self.routine.function.arguments]
        if found != wanted:
            raise InvalidArgumentError(
                f"function {self.routine.name} takes {show(wanted)}, but is given {show(found)}"
            )
        self._call = self.routine.run

    def on_block(self, block: Block) -> Block:
        if self._call is not self.routine.run:
            self._check([*(each.dtype for each in block.columns), *map(dtype_of, self.captured)])
        results = self.routine.run_on_block(
            block.count, (*map(Column.of, block.columns), *self.captured)
        )
        return Block([as_column(result, block.count) for result in results])

    @property
    def is_pure(self) -> bool:
        return is_pure(self.routine, self.captured)


def is_pure(routine: Routine, captured: Sequence[Tensor]) -> bool:
    """Whether calls may run ahead, twice or on a whole block, and nobody can tell."""
    if Effect.MUTATES in routine.effects:
        return False
    if Effect.READS_TABLE not in routine.effects:
        return True
    tables = [each for each in captured if isinstance(each, Resource)]
    return bool(tables) and all(table.is_frozen for table in tables)
