"""Inlines calls and branches whose choice is known, and does work that a function repeats once.

The steps that stay keep their order, so the first to fail and the number of draws are the same.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from graphdsl.executor.plan.programs import Fold, Program, Step
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.families.control import is_true
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.traits import Folds

_MOST_STEPS = 2000  # calls that fan out would otherwise grow without bound
_MOST_COMPARED = 64  # entries of a constant that is worth finding again
_NO_BEARING = ("_output_shapes", "_class")


def simplified(program: Program, fold: Fold) -> Program:
    rewrite = _Rewrite(program.argument_count, fold)
    results = rewrite.add(program, range(program.argument_count))
    passes = [f"{what} ({count})" for what, count in rewrite.done.items()]
    return Program(program.argument_count, rewrite.constants, rewrite.steps, results, passes)


class _Rewrite:
    def __init__(self, argument_count: int, fold: Fold) -> None:
        self.constants: dict[int, Tensor] = {}
        self.steps: list[Step] = []
        self.done: Counter[str] = Counter()
        self._fold = fold
        self._value_count = argument_count
        self._equal_constants: dict[Hashable, int] = {}
        self._alike: dict[Hashable, list[Step]] = {}

    def add(self, program: Program, arguments: Sequence[int]) -> list[int]:
        """Appends a program's steps on these values, and gives its results."""
        numbers = dict(enumerate(arguments))
        numbers |= {number: self._constant(value) for number, value in program.constants.items()}
        for step in program.steps:
            outputs = self._add_step(step._replace(inputs=tuple(numbers[n] for n in step.inputs)))
            numbers.update(zip(step.outputs, outputs, strict=True))
        return [numbers[number] for number in program.results]

    def _add_step(self, step: Step) -> Sequence[int]:
        if step.bound.parts is not None:  # a callee's, which may now fold
            return self.add(step.bound.parts, step.inputs)
        if (call := self._inlined(step)) is not None:
            self.done["calls inlined"] += 1
            return self.add(*call)
        if step.signature.op.trait(Folds) and all(n in self.constants for n in step.inputs):
            values = self._fold(step.site, step.signature, [self.constants[n] for n in step.inputs])
            if values is not None:
                return list(map(self._constant, values))
        alike = (
            self._alike.setdefault((step.signature.op, step.inputs), []) if _is_plain(step) else []
        )
        for earlier in alike:
            if _attrs_of(earlier) == _attrs_of(step):
                self.done["repeated ops shared"] += 1
                return earlier.outputs
        outputs = range(self._value_count, self._value_count + len(step.outputs))
        self._value_count = outputs.stop
        self.steps.append(step := step._replace(outputs=outputs))
        alike.append(step)
        return outputs

    def _inlined(self, step: Step) -> tuple[Program, Sequence[int]] | None:
        """The program that the step is sure to run, with its arguments."""
        routines, op, inputs = step.bound.routines, step.signature.op, step.inputs
        if op.callee or op.name.endswith("PartitionedCall"):
            name = op.callee or step.signature.attrs["f"].name
        elif "then_branch" in op.attrs and inputs[0] in self.constants:
            branch = "then_branch" if is_true(self.constants[inputs[0]]) else "else_branch"
            name, inputs = step.signature.attrs[branch].name, inputs[1:]
        else:
            return None
        # A function that is still being compiled calls itself, and has no program yet.
        callee = next(getattr(each, "program", None) for each in routines if each.name == name)
        if callee is None or len(self.steps) + len(callee.steps) > _MOST_STEPS:
            return None
        fits = (callee.argument_count, len(callee.results)) == (len(inputs), len(step.outputs))
        return (callee, inputs) if fits else None

    def _constant(self, value: Tensor) -> int:
        is_small = isinstance(value, (np.ndarray, np.generic)) and value.size <= _MOST_COMPARED
        key = (value.dtype, value.shape, value.tobytes()) if is_small else id(value)
        if key not in self._equal_constants:
            self._equal_constants[key] = self._value_count
            self.constants[self._value_count] = value
            self._value_count += 1
        return self._equal_constants[key]


def _is_plain(step: Step) -> bool:
    """Whether its results follow from its inputs, and are values rather than handles."""
    op, has_handles = step.signature.op, any(x.is_handle for x in step.signature.outputs.dtypes)
    is_pure = op.effect <= Effect.CHECKS and op.family != "callbacks"
    return is_pure and not has_handles and not step.bound.routines


def _attrs_of(step: Step) -> dict[str, Any]:
    return {name: x for name, x in step.signature.attrs.items() if name not in _NO_BEARING}
