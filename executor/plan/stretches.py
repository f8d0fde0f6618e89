"""Runs stretches of a function for one element after the other, each as one step of a block."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import cast

import attrs

from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.native.interpreter.programs import Interpreter
from graphdsl.executor.plan.block_runs import FEWEST_FOR_RULES, run_on_each, run_program, run_step
from graphdsl.executor.plan.compiling import compile_program, is_followed, is_native
from graphdsl.executor.plan.programs import BoundOp, Program, Step, cut_out, leading_count
from graphdsl.executor.registry import Waits

_FEWEST_NATIVE_STEPS = 3  # fewer do not repay putting their results side by side again


class BetweenDraws:
    """For a few large elements, which gain nothing from block rules.

    A step that draws is a stretch of its own, so the job that comes next waits for that alone.
    """

    def __init__(self, program: Program) -> None:
        lead = leading_count(program.steps, program.constants)
        rest = _runs(program.steps[lead:], lambda step: not step.bound.draws)
        self._program = _joined(program, [program.steps[:lead], *rest], fewest=1)

    def run(self, count: int, arguments: Sequence[Batched]) -> Sequence[Batched]:
        return run_program(self._program, count, arguments, self._run_step)

    @staticmethod
    def _run_step(step: Step, count: int, inputs: Sequence[Batched]) -> Sequence[Batched]:
        # Whatever takes a few results will loop over them too, so they are not joined.
        return run_on_each(step, count, inputs, stays_apart=count < FEWEST_FOR_RULES)


class BetweenRules:
    """For many elements of some kilobytes. One stays in the cache for a stretch of native steps."""

    def __init__(self, program: Program) -> None:
        self._program = _joined(program, _runs(program.steps, is_native), _FEWEST_NATIVE_STEPS)

    def run(self, count: int, arguments: Sequence[Batched]) -> Sequence[Batched]:
        return run_program(self._program, count, arguments, self._run_step)

    @staticmethod
    def _run_step(step: Step, count: int, inputs: Sequence[Batched]) -> Sequence[Batched]:
        if (parts := step.bound.parts) is None or step.bound.block_rule is not None:
            return run_step(step, count, inputs)
        if not is_uniform(list(inputs)) and not cast(Interpreter, step.bound.kernel).needs_kernels:
            return run_on_each(step, count, inputs, stays_apart=False)
        return run_program(parts, count, inputs)


def _runs(steps: Sequence[Step], belongs: Callable[[Step], bool]) -> list[Sequence[Step]]:
    """The steps that belong together where they stand in a row, and each other one alone."""
    return [list(run) for _, run in groupby(steps, lambda step: belongs(step) or object())]


def _joined(program: Program, stretches: Sequence[Sequence[Step]], fewest: int) -> Program:
    """The program with one step for each stretch that has at least `fewest`."""
    needed, joined = set(program.results), list[Step]()
    for stretch in reversed(stretches):
        steps = stretch if len(stretch) < fewest else [_as_one_step(stretch, program, needed)]
        joined += reversed(steps)
        needed.update(number for step in steps for number in step.inputs)
    return attrs.evolve(program, steps=joined[::-1])


def _as_one_step(steps: Sequence[Step], program: Program, needed: set[int]) -> Step:
    parts, inputs, outputs = cut_out(steps, program.constants, needed)
    bound = BoundOp(
        compile_program(parts),
        None,
        Waits.NEVER,
        parts=parts,
        routines=tuple(x for step in steps if not is_followed(step) for x in step.bound.routines),
        draws=tuple(source for step in steps for source in step.bound.draws),
    )
    return steps[0]._replace(bound=bound, inputs=inputs, outputs=outputs)
