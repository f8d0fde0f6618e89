"""Runs a chain of entrywise ops on floats as one native loop, with no array between them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import attrs
import numpy as np

from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.blocks.rules import Batched, broadcasting
from graphdsl.executor.plan.compiling import Compiled, compile_program
from graphdsl.executor.plan.programs import BoundOp, Program, Step
from graphdsl.executor.registry import Kernel, Waits
from graphdsl.ops_defs.attributes import TypeList
from graphdsl.ops_defs.declaration import OpDef
from graphdsl.ops_defs.dtypes import FLOAT32, UINT8
from graphdsl.ops_defs.ir import Node, Site
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.tensors import Array, Tensor

# The loop's instruction for each op, and for the op with the chain as its second input.
_INSTRUCTIONS = {
    "Add": ("add", "add"),
    "AddV2": ("add", "add"),
    "Mul": ("multiply", "multiply"),
    "Sub": ("subtract", "subtract_from"),
    "RealDiv": ("divide", "divide_into"),
    "Maximum": ("maximum", "maximum"),
    "Minimum": ("minimum", "minimum"),
    "Square": ("square",),
    "Neg": ("negate",),
}
_LEAST_ENTRIES = 2048  # numpy is as quick on fewer


class _Link(NamedTuple):
    step: Step
    side: int  # which of its inputs is the chain so far

    @property
    def others(self) -> tuple[int, ...]:
        return self.step.inputs[: self.side] + self.step.inputs[self.side + 1 :]


def fused(program: Program) -> Program:
    uses = Counter([*program.results, *(n for step in program.steps for n in step.inputs)])
    chains: list[list[_Link] | Step] = []
    for step in program.steps:
        last = chains[-1] if chains else None
        if not _is_fusable(step):
            chains.append(step)
        elif isinstance(last, list) and _goes_on(last[-1].step, step, uses):
            last.append(_Link(step, step.inputs.index(last[-1].step.outputs[0])))
        else:
            chains.append(
                [_Link(step, int(len(step.inputs) > 1 and step.inputs[0] in program.constants))]
            )
    steps = [_as_step(each) if isinstance(each, list) else each for each in chains]
    if not (saved := len(program.steps) - len(steps)):
        return program
    return attrs.evolve(
        program, steps=steps, passes=[*program.passes, f"entrywise ops fused ({saved})"]
    )


def _is_fusable(step: Step) -> bool:
    signature = step.signature
    dtypes = {*signature.inputs.dtypes, *signature.outputs.dtypes}
    if signature.op.name == "Cast":
        return dtypes == {UINT8, FLOAT32}
    return signature.op.name in _INSTRUCTIONS and dtypes == {FLOAT32}


def _goes_on(last: Step, step: Step, uses: Counter[int]) -> bool:
    [result] = last.outputs
    return (
        uses[result] == 1 and result in step.inputs and last.signature.outputs.dtypes == [FLOAT32]
    )


def _as_step(links: Sequence[_Link]) -> Step:
    first, last = links[0], links[-1].step
    if len(links) == 1:
        return last
    inputs = (first.step.inputs[first.side], *(n for link in links for n in link.others))
    dtypes = (first.step.signature.inputs.dtypes[0], *[FLOAT32] * (len(inputs) - 1))
    signature = Signature(_fused_op(), {"T": dtypes, "Tout": tuple(last.signature.outputs.dtypes)})
    node = Node(
        last.site.node.name,
        "+".join(x.step.site.node.op for x in links),
        source=last.site.node.source,
    )
    bound = BoundOp(
        _Chain(links, parts := _as_program(links)),
        _on_block,
        Waits.NEVER,
        may_be_native=last.bound.may_be_native,
        parts=parts,
    )
    return Step(Site(node, last.site.function), signature, bound, inputs, last.outputs)


def _as_program(links: Sequence[_Link]) -> Program:
    """The links' steps, on the inputs of the fused step."""
    count = 1 + sum(len(link.others) for link in links)
    others, chain, steps = iter(range(1, count)), 0, list[Step]()
    for link in links:
        inputs = [next(others) for _ in link.others]
        inputs.insert(link.side, chain)
        chain = count + len(steps)
        steps.append(link.step._replace(inputs=tuple(inputs), outputs=[chain]))
    return Program(count, {}, steps, [chain])


@cache
def _fused_op() -> OpDef:
    lists = {"T": TypeList(), "Tout": TypeList()}
    return OpDef("Fused", {"inputs": "T"}, {"outputs": "Tout"}, lists, lambda c: None)


def _on_block(run: Kernel, inputs: Sequence[Batched]) -> list[Column] | None:
    result = broadcasting(lambda *stacks: run(stacks)[0], *inputs)
    return None if result is None else [result]


class _Chain:
    """The kernel of a fused step. Where the loop does not fit, the ops' own steps run in turn."""

    def __init__(self, links: Sequence[_Link], parts: Program) -> None:
        self._parts = parts
        names = [(link.step.signature.op.name, link.side) for link in links]
        self._instructions = [_INSTRUCTIONS[name][side] for name, side in names if name != "Cast"]
        self._dtype = links[-1].step.signature.outputs.dtypes[0].numpy

    def __call__(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        value, *others = inputs
        result = self._in_one_loop(value, others) if value.size >= _LEAST_ENTRIES else None
        return self._in_turn(*inputs) if result is None else [result]

    @cached_property
    def _in_turn(self) -> Compiled:
        return compile_program(self._parts)

    def _in_one_loop(self, value: Array, others: Sequence[Array]) -> Array | None:
        from graphdsl.executor.native import chains

        repeats = [_repeats_in(each.shape, value.shape) for each in others]
        if None in repeats:
            return None
        result = np.empty(value.shape, self._dtype)
        flat = [np.ravel(each) for each in others]
        chains.run(value.ravel(), self._instructions, flat, repeats, result.reshape(-1))
        return result


@lru_cache(256)
def _repeats_in(dims: tuple[int, ...], whole: tuple[int, ...]) -> int | None:
    """How often each entry stands in a row once it is broadcast, if then they merely cycle."""
    if len(dims) > len(whole):
        return None
    dims = (1,) * (len(whole) - len(dims)) + dims
    axes = [axis for axis, size in enumerate(dims) if size != 1]
    if not axes:
        return math.prod(whole)
    inside = slice(axes[0], axes[-1] + 1)
    return math.prod(whole[inside.stop :]) if dims[inside] == whole[inside] else None
