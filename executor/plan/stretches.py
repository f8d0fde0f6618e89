"""Runs stretches of a function for one element after the other, each as one step of a block."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import cast

import attrs

from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.native.interpreter.programs import Interpreter
from graphdsl.executor.plan.block_runs import FEWEST_FOR_RULES, run_on_each, run_program, run_step
from graphdsl.executor.plan.compiling import compile_program, is_followed, is_native
from graphdsl.executor.plan.programs import BoundOp, Program, Step, cut_out, leading_count
from graphdsl.executor.registry import Waits
from graphdsl.ops_defs.ir import Site

_FEWEST_NATIVE_STEPS = 3  # fewer do not repay putting their results side by side again


class BetweenDraws:
    """For a few large elements, which gain nothing from block rules.

    A step that draws is a stretch of its own, so the job that comes next waits for that alone.
    """

    def __init__(self, program: Program, large_steps: Collection[Site]) -> None:
        def keeps_rule(step: Step) -> bool:
            is_parser = step.signature.op.family == "parsing.examples"  # as quick as one call
            return is_parser or (step.bound.draws_itself and step.site in large_steps)

        lead = leading_count(program.steps, program.constants)
        runs = _runs(program.steps[:lead], lambda step: not keeps_rule(step))
        runs += _runs(program.steps[lead:], lambda step: not (step.bound.draws or keeps_rule(step)))
        self._program = _joined(program, runs, bool)
        stretches = [step.bound.parts for step in self._program.steps if step.bound.parts]
        self._by_rule = {parts for parts in stretches if keeps_rule(parts.steps[0])}

    def run(self, count: int, arguments: Sequence[Batched]) -> Sequence[Batched]:
        return run_program(self._program, count, arguments, self._run_step)

    def _run_step(self, step: Step, count: int, inputs: Sequence[Batched]) -> Sequence[Batched]:
        if count > 1 and (parts := step.bound.parts) and parts in self._by_rule:
            return run_program(parts, count, inputs)
        # Whatever takes a few results will loop over them too, so they are not joined.
        return run_on_each(step, count, inputs, stays_apart=count < FEWEST_FOR_RULES)


class BetweenRules:
    """For many elements of some kilobytes or more, of which only one at a time fits the cache.

    A stretch is of steps that are native or work on large arrays. The others keep their rules.
    """

    def __init__(self, program: Program, large_steps: Collection[Site]) -> None:
        def is_large(steps: Sequence[Step]) -> bool:
            return any(step.site in large_steps and not step.bound.draws_itself for step in steps)

        def belongs(step: Step) -> bool:
            return is_native(step) or (is_large([step]) and not step.bound.draws)

        def pays(steps: Sequence[Step]) -> bool:
            return len(steps) >= _FEWEST_NATIVE_STEPS or is_large(steps)

        self._program = _joined(program, _runs(program.steps, belongs), pays)
        stretches = [step.bound.parts for step in self._program.steps if step.bound.parts]
        self._large = {parts for parts in stretches if is_large(parts.steps)}

    def run(self, count: int, arguments: Sequence[Batched]) -> Sequence[Batched]:
        return run_program(self._program, count, arguments, self._run_step)

    def _run_step(self, step: Step, count: int, inputs: Sequence[Batched]) -> Sequence[Batched]:
        if (parts := step.bound.parts) is None or step.bound.block_rule is not None:
            return run_step(step, count, inputs)
        pays = parts in self._large or not cast(Interpreter, step.bound.kernel).needs_kernels
        if pays and (step.bound.draws or not is_uniform(list(inputs))):
            return run_on_each(step, count, inputs, stays_apart=False)
        return run_program(parts, count, inputs)


def _runs(steps: Sequence[Step], belongs: Callable[[Step], bool]) -> list[Sequence[Step]]:
    """The steps that belong together where they stand in a row, and each other one alone."""
    return [list(run) for _, run in groupby(steps, lambda step: belongs(step) or object())]


def _joined(
    program: Program, stretches: Sequence[Sequence[Step]], pays: Callable[[Sequence[Step]], bool]
) -> Program:
    """The program with one step for each stretch where that `pays`."""
    needed, joined = set(program.results), list[Step]()
    for stretch in reversed(stretches):
        steps = [_as_one_step(stretch, program, needed)] if pays(stretch) else stretch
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
