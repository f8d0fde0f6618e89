"""Runs a function that draws on a few large elements, which gain nothing from block rules.

Its steps are compiled in stretches. Each runs for every element in turn, and a step that draws is a
stretch of its own. So the job that comes next waits for that step alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import starmap

from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.plan.block_runs import gather, rows_of, run_program
from graphdsl.executor.plan.compiling import Compiled, compile_program
from graphdsl.executor.plan.programs import Program, Step


class Stretches:
    def __init__(self, program: Program) -> None:
        groups: list[list[Step]] = []
        for step in program.steps:
            if not groups or step.bound.draws or groups[-1][-1].bound.draws:
                groups.append([])
            groups[-1].append(step)
        needed, joined = set(program.results), []
        for steps in reversed(groups):
            joined.append(step := _as_one_step(steps, program, needed))
            needed.update(step.inputs)
        self._program = Program(
            program.argument_count, program.constants, joined[::-1], program.results
        )

    def run(self, count: int, arguments: Sequence[Batched]) -> Sequence[Batched]:
        """The results for `count` elements, or else a `SomeFailedError`."""
        return run_program(self._program, count, arguments, _run_on_each)


def _as_one_step(steps: Sequence[Step], program: Program, needed: set[int]) -> Step:
    """A step whose kernel takes what these read, and gives what is `needed` of what they make."""
    made = dict.fromkeys(number for step in steps for number in step.outputs)
    read = dict.fromkeys(number for step in steps for number in step.inputs if number not in made)
    inputs = tuple(number for number in read if number not in program.constants)
    outputs = [number for number in made if number in needed]
    kernel = compile_program(Program(0, program.constants, list(steps), outputs), inputs)
    bound = steps[0].bound._replace(kernel=kernel)
    return steps[0]._replace(bound=bound, inputs=inputs, outputs=outputs)


def _run_on_each(step: Step, count: int, inputs: Sequence[Batched]) -> Sequence[Batched]:
    run: Compiled = step.bound.kernel
    return gather(starmap(run, rows_of(inputs, count)), count, stays_apart=True)
