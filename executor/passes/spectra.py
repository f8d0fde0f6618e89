"""Takes the spectra of a sound's frames with no array for their padding, or for complex numbers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.passes.joined_steps import joined_step, uses_in
from graphdsl.executor.plan.block_runs import run_program
from graphdsl.executor.plan.compiling import Compiled, compile_program
from graphdsl.executor.plan.programs import BoundOp, Program, Step
from graphdsl.executor.registry import Waits
from graphdsl.ops_defs.tensors import Array, Tensor

_PAIRS = {("Pad", "RFFT"), ("RFFT", "ComplexAbs")}


def with_joined_spectra(program: Program) -> Program:
    uses, runs = uses_in(program), list[list[Step]]()
    for step in program.steps:
        last = runs[-1][-1] if runs else step
        is_pair = (last.signature.op.name, step.signature.op.name) in _PAIRS
        if is_pair and step.inputs[0] == last.outputs[0] and uses[step.inputs[0]] == 1:
            runs[-1].append(step)
        else:
            runs.append([step])
    if not (count := sum(len(run) > 1 for run in runs)):
        return program
    steps = [joined_step(run, _bound) if len(run) > 1 else run[0] for run in runs]
    return attrs.evolve(program, steps=steps, passes=[*program.passes, f"spectra fused ({count})"])


def _bound(parts: Program) -> BoundOp:
    return BoundOp(_Spectra(parts), _Spectra.on_block, Waits.NEVER)


class _Spectra:
    """The kernel of a joined step. Where its loop does not fit, the ops run in turn."""

    def __init__(self, parts: Program) -> None:
        self._parts = parts
        self._steps = {step.signature.op.name: step for step in parts.steps}

    def __call__(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        found = self._in_one_loop(inputs)
        return self._in_turn(*inputs) if found is None else [found]

    def _in_one_loop(self, inputs: Sequence[Array]) -> Array | None:
        from graphdsl.executor.native import real_fft

        frames, stated = inputs[0], inputs[self._steps["RFFT"].inputs[1]]
        if frames.dtype != np.float32 or not frames.ndim or not frames.size or stated.shape != (1,):
            return None
        length, given = int(stated[0]), frames.shape[-1]
        if pad := self._steps.get("Pad"):
            paddings = inputs[pad.inputs[1]]
            if paddings.shape != (frames.ndim, 2) or paddings.ravel()[:-1].any():
                return None
            given = given + int(paddings[-1, 1]) if paddings[-1, 1] >= 0 else 0
        if given < length or not real_fft.takes(length):
            return None
        rows = np.ascontiguousarray(frames).reshape(-1, frames.shape[-1])
        spectra = real_fft.transform(rows, length, "ComplexAbs" in self._steps)
        return None if spectra is None else spectra.reshape(*frames.shape[:-1], -1)

    @cached_property
    def _in_turn(self) -> Compiled:
        return compile_program(self._parts)

    def on_block(self, inputs: Sequence[Batched]) -> Sequence[Batched]:
        return run_program(self._parts, count_of(inputs), inputs)
