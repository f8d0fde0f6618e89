"""A function of the graph's library, ready to run on one element or on a block."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.block_sizing import JobSize
from graphdsl.executor.blocks.columns import Column, Repeated
from graphdsl.executor.blocks.rules import Batched, as_column
from graphdsl.executor.draws import DrawSource, current_streams
from graphdsl.executor.native.interpreter.programs import Interpreter
from graphdsl.executor.plan.block_runs import (
    Failures,
    SomeFailedError,
    run_program,
)
from graphdsl.executor.plan.compiling import compile_program, is_native
from graphdsl.executor.plan.programs import Program, Step
from graphdsl.executor.plan.stretches import BetweenDraws, BetweenRules
from graphdsl.executor.resources import Resource
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.dtypes import VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.ir import Function, Site
from graphdsl.ops_defs.tensors import Tensor, dtype_of
from graphdsl.ops_defs.traits import RandomSource, Shuffles
from graphdsl.ops_defs.types import show


class Way(Enum):
    """How a function runs on a block. It bears on nothing but the time."""

    BY_RULES = auto()
    MIXED = auto()  # by element where the steps are native, or the arrays large
    BY_ELEMENT = auto()


class Routine:
    """A compiled function. `run` takes its arguments and gives a tuple of its results.

    Attributes:
        draws: its random ops, and those of the functions that it names.
        draws_in_order: whether only one of its steps leads to each of those. Then a block, step by
            step, draws what its elements would draw in turn.
        lends_draws: whether some of those are in a dataset that it makes, and so draw later.
        may_vary: whether it calls Python or makes a random dataset, so may give something else.
        is_all_native: whether it calls no kernel, as long as its tensors have the usual forms.
        job_size: how many elements it takes at once, which later passes start from.
        large_steps: those that worked on large arrays, when it was first measured.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self.name = function.name
        self.effects = frozenset([Effect.MUTATES])  # what a recursive call sees while it compiles
        self.draws: tuple[DrawSource, ...] = ()
        self.draws_in_order = True
        self.lends_draws = self.may_vary = False
        self.job_size: JobSize | None = None
        self.large_steps: Collection[Site] | None = None
        self.is_all_native = False
        self.program: Program

    def set_program(self, program: Program) -> None:
        bound = [step.bound for step in program.steps]
        callees = [callee for each in bound for callee in each.routines]
        effects = {Effect.PURE, *(step.signature.op.effect for step in program.steps)}
        draws = [source for each in bound for source in each.draws]
        self.program, self.effects = (
            program,
            frozenset(effects.union(*(c.effects for c in callees))),
        )
        self.draws = tuple(dict.fromkeys(draws))
        self.draws_in_order = len(draws) == len(self.draws) and all(
            callee.draws_in_order for callee in callees
        )
        self.may_vary = any(callee.may_vary for callee in callees) or any(
            op.family == "callbacks" or op.trait(Shuffles) or op.trait(RandomSource)
            for op in (step.signature.op for step in program.steps)
        )
        self.is_all_native = all(map(is_native, program.steps))
        self.lends_draws = any(callee.lends_draws for callee in callees) or any(
            step.bound.routines
            and step.bound.draws
            and step.signature.op.family.startswith("datasets.")
            for step in program.steps
        )

    @cached_property
    def run(self) -> Interpreter:
        return compile_program(self.program)

    def run_on_block(
        self, count: int, arguments: Sequence[Batched], way: Way = Way.BY_RULES
    ) -> Sequence[Batched]:
        """The results for `count` elements, or else a `SomeFailedError`."""
        if way is Way.BY_RULES:
            return run_program(self.program, count, arguments)
        stretches = self._between_draws if way is Way.BY_ELEMENT else self._between_rules
        return stretches.run(count, arguments)

    @cached_property
    def _between_draws(self) -> BetweenDraws:
        return BetweenDraws(self.program, self.large_steps or ())

    @cached_property
    def _between_rules(self) -> BetweenRules:
        return BetweenRules(self.program, self.large_steps or ())

    @cached_property
    def returns_variants(self) -> bool:
        return any(result.dtype is VARIANT for result in self.function.results)

    @cached_property
    def python_threads(self) -> int | None:
        """How many calls of its Python function the user wants at once, if it has one."""
        calls = [
            each.signature for each in self.program.steps if each.signature.op.family == "callbacks"
        ]
        return max((each.attrs.get("_graphdsl_threads", 1) for each in calls), default=None)

    def steps_by_element(self, components: int) -> list[Step]:
        """The steps that depend on the element's components, and have no rule for whole blocks."""
        varying, steps = set(range(components)), []
        for step in self.program.steps:
            if step.bound.draws or not varying.isdisjoint(step.inputs):
                varying.update(step.outputs)
                steps.append(step)
        return [step for step in steps if step.bound.block_rule is None]


class Outcome(NamedTuple):
    """What a function gave for a block: the errors of some elements, and the others' results."""

    results: Block
    failures: Failures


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

    def on_block(self, block: Block, way: Way = Way.BY_RULES) -> Outcome:
        """The function must be pure."""
        if self._call is not self.routine.run:
            try:
                self._check([*(x.dtype for x in block.columns), *map(dtype_of, self.captured)])
            except InvalidArgumentError as error:
                return Outcome(EMPTY_BLOCK, dict.fromkeys(range(block.count), error))
        failures: Failures = {}
        try:
            columns = block.columns if way is Way.BY_ELEMENT else map(_as_argument, block.columns)
            results = self.routine.run_on_block(block.count, (*columns, *self.captured), way)
        except SomeFailedError as some:
            results, failures = some.results, some.failures
        count = block.count - len(failures)
        return Outcome(Block([as_column(result, count) for result in results]), failures)

    @property
    def is_pure(self) -> bool:
        """Whether calls may run ahead of need, twice or on a whole block, with the same outcome."""
        if self.routine.draws and ((streams := current_streams()) is None or streams.is_on_demand):
            return False
        return self.routine.draws_in_order and is_repeatable(self.routine, self.captured)


def _as_argument(column: Column) -> Batched:
    return column.element if isinstance(column, Repeated) else Column.of(column)


def is_repeatable(routine: Routine, captured: Sequence[Tensor]) -> bool:
    """Whether a call changes nothing but its random streams, and reads nothing that may change."""
    if Effect.MUTATES in routine.effects:
        return False
    if Effect.READS_TABLE not in routine.effects:
        return True
    tables = [each for each in captured if isinstance(each, Resource)]
    return bool(tables) and all(table.is_frozen for table in tables)
