"""Joins entrywise ops into one step, which makes no large array between them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import attrs

from graphdsl.executor.blocks.rules import Batched, broadcasting, count_of
from graphdsl.executor.native.interpreter.programs import MOST_CHAIN_INPUTS, NATIVE
from graphdsl.executor.passes.joined_steps import joined_step, uses_in
from graphdsl.executor.plan.block_runs import run_program
from graphdsl.executor.plan.compiling import Compiled, compile_program, is_native
from graphdsl.executor.plan.programs import BoundOp, Program, Step, cut_out
from graphdsl.executor.registry import Waits
from graphdsl.ops_defs.tensors import Tensor


def fused(program: Program) -> Program:
    uses, waiting, steps = uses_in(program), list(program.steps), list[Step]()
    while waiting:
        links = [waiting.pop()]
        read = Counter(links[0].inputs)
        while waiting and _is_fusable(links[-1]) and _is_fusable(before := waiting[-1]):
            [result] = before.outputs
            if not 0 < read[result] == uses[result] or len(read) + 3 > MOST_CHAIN_INPUTS:
                break
            links.append(waiting.pop())
            read.update(before.inputs)
            del read[result]
        steps.append(links[0] if len(links) == 1 else _as_step(links[::-1]))
    if not (saved := len(program.steps) - len(steps)):
        return program
    return attrs.evolve(
        program, steps=steps[::-1], passes=[*program.passes, f"entrywise ops fused ({saved})"]
    )


def _is_fusable(step: Step) -> bool:
    signature = step.signature
    if signature.op.name not in NATIVE or not NATIVE[signature.op.name][3] or not is_native(step):
        return False
    is_numeric = all(each.number in NATIVE["Cast"][2] for each in signature.inputs.dtypes)
    is_numeric &= signature.outputs.dtypes[0].number in NATIVE["Cast"][2]
    return is_numeric and signature.attrs.get("incompatible_shape_error", True)


def _as_step(links: Sequence[Step]) -> Step:
    bound = BoundOp(chain := _Chain(), _Chain.on_block, Waits.NEVER, may_be_native=True)
    chain.step = joined_step(links, lambda _: bound)
    return chain.step


class _Chain:
    """The kernel of a fused step, which has the interpreter run that step alone."""

    step: Step

    def __call__(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        return self._run(*inputs)

    @cached_property
    def _run(self) -> Compiled:
        return compile_program(cut_out([self.step], {}, self.step.outputs)[0])

    def on_block(self, inputs: Sequence[Batched]) -> Sequence[Batched]:
        if (result := broadcasting(lambda *stacks: self._run(*stacks)[0], *inputs)) is not None:
            return [result]
        assert self.step.bound.parts is not None
        return run_program(self.step.bound.parts, count_of(inputs), inputs)
