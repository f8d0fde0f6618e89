"""A list of steps over numbered values: what a plan or a function runs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import attrs

from graphdsl.checker.wiring import Body, Edge, Wired
from graphdsl.executor.draws import DrawSource
from graphdsl.executor.registry import Kernel, Waits
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.ir import Constant, Site
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.traits import Folds

if TYPE_CHECKING:
    from graphdsl.executor.plan.functions import Routine

# Their outputs are their inputs, so they need no step.
_PASSED_ON = ("Identity", "IdentityN", "StopGradient", "PlaceholderWithDefault", "NoOp")
_PLAIN = (Effect.PURE, Effect.CHECKS, Effect.DRAWS)
_FIRST = Waits.NEVER - 1


class BoundOp(NamedTuple):
    """A node's kernel with its attrs read."""

    kernel: Kernel
    block_rule: Kernel | None
    waits: Waits
    gives_new: bool = False
    may_be_native: bool = False
    parts: Program | None = None  # the steps that it stands for
    routines: tuple[Routine, ...] = ()  # the functions that it names
    draws: tuple[DrawSource, ...] = ()  # its own, or those of these functions

    @property
    def draws_itself(self) -> bool:
        """Its rule then reserves for all elements first, so the next job need not wait for more."""
        return bool(self.draws) and not self.routines


class Step(NamedTuple):
    site: Site
    signature: Signature
    bound: BoundOp
    inputs: tuple[int, ...]
    outputs: Sequence[int]


def _value_of(constant: Constant) -> Tensor:
    if not constant.dtype.is_handle:
        return constant.value
    from graphdsl.executor.stored_handles import revived  # it imports kernels

    return revived(constant.value)


@attrs.define(eq=False, slots=False)
class Program:
    """Steps over numbered values. Values 0, 1, ... are the arguments.

    Attributes:
        passes: what was done to it to make it quicker, in words.
    """

    argument_count: int
    constants: dict[int, Tensor]
    steps: list[Step]
    results: list[int]
    passes: list[str] = attrs.field(factory=list)

    def computes(self) -> bool:
        return any(step.signature.op.family != "queues" for step in self.steps)

    def unshared_results(self) -> list[bool]:
        """For each result, whether a kernel made it anew and nothing else gets it."""
        new = {number for step in self.steps if step.bound.gives_new for number in step.outputs}
        if new:
            new.difference_update(number for step in self.steps for number in step.inputs)
        return [number in new and self.results.count(number) == 1 for number in self.results]

    @cached_property
    def last_uses(self) -> list[list[int]]:
        """For each step, the values that nothing needs after it."""
        needed = {*self.results, *self.constants}
        dying: list[list[int]] = []
        for step in reversed(self.steps):
            dying.append(
                [n for n in dict.fromkeys((*step.inputs, *step.outputs)) if n not in needed]
            )
            needed.update(step.inputs)
        return dying[::-1]


def cut_out(
    steps: Sequence[Step], constants: Mapping[int, Tensor], needed: Collection[int]
) -> tuple[Program, tuple[int, ...], list[int]]:
    """Some steps as a program, with the values that it takes, and those `needed` that it gives."""
    made = dict.fromkeys(number for step in steps for number in step.outputs)
    read = dict.fromkeys(number for step in steps for number in step.inputs if number not in made)
    inputs = tuple(number for number in read if number not in constants)
    outputs = [number for number in made if number in needed]
    own = {old: new for new, old in enumerate(dict.fromkeys([*inputs, *read, *made]))}
    renumbered = [
        x._replace(inputs=tuple(own[n] for n in x.inputs), outputs=[own[n] for n in x.outputs])
        for x in steps
    ]
    held = {own[number]: constants[number] for number in read if number in constants}
    return Program(len(inputs), held, renumbered, [own[n] for n in outputs]), inputs, outputs


def leading_count(steps: Sequence[Step], constants: Collection[int]) -> int:
    """How many of the first steps read no argument."""
    known = set(constants)
    for count, step in enumerate(steps):
        if step.bound.routines or not known.issuperset(step.inputs):
            return count
        known.update(step.outputs)
    return len(steps)


Fold: TypeAlias = Callable[[Site, Signature, Sequence[Tensor]], Sequence[Tensor] | None]


def _rank_of(step: Step | None) -> int:
    """Steps run by rank, as far as their edges allow.

    A function first makes the draws that need no argument, so that no job waits long for its turn.
    """
    if step is None:
        return _FIRST
    is_plain = not step.bound.routines and step.signature.op.effect in _PLAIN
    return _FIRST if is_plain and step.site.function else step.bound.waits


class Translation:
    """Makes the `program` that computes `results` and runs `targets`."""

    def __init__(
        self,
        body: Body,
        arguments: Sequence[Edge],
        results: Sequence[Edge],
        targets: Sequence[Wired],
        bind: Callable[[Wired], BoundOp],
        fold: Fold,
    ) -> None:
        self._fold = fold
        self.value_count = len(arguments)
        self.constants: dict[int, Tensor] = {}
        self._numbers = {edge: number for number, edge in enumerate(arguments)}
        fed: Collection[Edge] = set(arguments)
        roots = [edge.source for edge in results if edge not in fed] + list(targets)
        ranks: dict[Wired, int] = {}
        given = {edge.source for edge in fed}
        steps: list[tuple[int, Step]] = []
        for wired in body.ordered(roots, fed):
            try:
                step = self._add(wired, bind)
            except Exception as error:
                raise errors.as_op_error(error).at(wired.site.name, wired.node.source) from None
            before = [edge.source for edge in wired.inputs] + wired.controls
            own = Waits.NEVER if wired in given else _rank_of(step)
            ranks[wired] = rank = max([own, *(ranks.get(each, Waits.NEVER) for each in before)])
            if step is not None:
                steps.append((rank, step))
        ordered = [step for _, step in sorted(steps, key=lambda entry: entry[0])]
        numbers = [self._numbers[edge] for edge in results]
        self.program = Program(len(arguments), self.constants, ordered, numbers)

    def _add(self, wired: Wired, bind: Callable[[Wired], BoundOp]) -> Step | None:
        signature = wired.signature
        if wired.fault is not None:  # in a branch that the checker knew is not taken
            raise wired.fault.mistake.raises(wired.fault.message)
        if signature is None:
            if Edge(wired, 0) in self._numbers and not wired.inputs:
                return None  # an argument that is also a control input
            raise errors.UnimplementedError(f"graphdsl cannot run the op {wired.node.op}")
        inputs = tuple(self._numbers[edge] for edge in wired.inputs)
        if signature.op.name in _PASSED_ON:
            self._name_outputs(wired, inputs)
            return None
        outputs = range(self.value_count, self.value_count + len(signature.outputs.dtypes))
        self.value_count = outputs.stop
        self._name_outputs(wired, outputs)
        if signature.op.name == "Const":
            self.constants[outputs[0]] = _value_of(signature.attrs["value"])
            return None
        if signature.op.trait(Folds) and all(number in self.constants for number in inputs):
            folded = self._fold(
                wired.site, signature, [self.constants[number] for number in inputs]
            )
            if folded is not None:
                self.constants.update(zip(outputs, folded, strict=True))
                return None
        return Step(wired.site, signature, bind(wired), inputs, outputs)

    def _name_outputs(self, wired: Wired, numbers: Sequence[int]) -> None:
        for index, number in enumerate(numbers):
            self._numbers.setdefault(Edge(wired, index), number)  # a feed stays
