"""Turns a program into straight-line Python. Only numbers enter the text, never a graph's names."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache, partial
from types import BuiltinFunctionType, CodeType
from typing import Any, TypeAlias

from graphdsl.executor.plan.programs import Program, Step
from graphdsl.executor.registry import Kernel
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.signature import Layout
from graphdsl.ops_defs.tensors import Tensor, is_boxed_scalar

Compiled: TypeAlias = Callable[..., tuple[Tensor, ...]]

# Python compiles one long function in more than linear time and memory.
_CHUNK_STEPS = 1000
_FIRST_STEP_LINE = 3
_TEMPLATE = """\
def chunk({parameters}):
    try:
{steps}
        return ({results})
    except Exception as error:
        raise blame(error) from None
"""


class _Variables:
    """Names the values. A name is used again once its value is dead, which frees that value."""

    def __init__(self, program: Program) -> None:
        self.live = {number: f"v{number}" for number in range(program.argument_count)}
        self._free: list[str] = []

    def read(self, number: int) -> str:
        return self.live.get(number) or f"c{number}"

    def write(self, number: int) -> str:
        name = self.live[number] = self._free.pop() if self._free else f"v{number}"
        return name

    def release(self, numbers: Iterable[int]) -> None:
        self._free += [self.live.pop(number) for number in numbers if number in self.live]


def compile_program(program: Program) -> Compiled:
    variables, dying = _Variables(program), program.last_uses
    constants = {f"c{number}": value for number, value in program.constants.items()}
    shared: dict[str, Any] = {"__builtins__": {"Exception": Exception}, **constants}
    scalars = {n: each[()] for n, each in program.constants.items() if is_boxed_scalar(each)}
    shared |= {f"s{number}": value for number, value in scalars.items()}
    chunks = []
    starts = range(0, len(program.steps) or 1, _CHUNK_STEPS)
    for start in starts:
        steps = program.steps[start : start + _CHUNK_STEPS]
        parameters = list(variables.live.values())
        lines = []
        for index, step in enumerate(steps, start):
            shared[f"k{index}"] = _kernel_for(step, program)
            inputs = _inputs(step, variables, scalars)
            lines.append(_statement(step, f"k{index}", inputs, variables, dying[index]))
        is_last = start == starts[-1]
        results = map(variables.read, program.results) if is_last else variables.live.values()
        source = _TEMPLATE.format(
            parameters=", ".join(parameters),
            steps="\n".join(f"        {line}" for line in lines),
            results="".join(f"{name}, " for name in results),
        ).replace("blame(", f"blame{start}(")
        shared[f"blame{start}"] = partial(_blame, steps)
        exec(_compiled(source), shared)
        chunks.append(shared.pop("chunk"))
    return chunks[0] if len(chunks) == 1 else partial(_run_chunks, chunks)


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    return compile(source, "<graphdsl plan>", "exec")


def _kernel_for(step: Step, program: Program) -> Kernel:
    kernel, shortcut = step.bound.kernel, step.bound.shortcut
    if shortcut is None:
        return kernel
    known = step.signature.inputs.grouped(list(map(program.constants.get, step.inputs)))
    quicker: Kernel | None = shortcut(kernel, *known)
    return quicker or kernel


def _inputs(step: Step, variables: _Variables, scalars: Container[int]) -> list[str]:
    """numpy's operators are quickest on two scalars or on two arrays, so a constant has both."""
    names = [variables.read(number) for number in step.inputs]
    if len(names) == 2 and isinstance(step.bound.kernel, BuiltinFunctionType):
        for at, number in enumerate(step.inputs):
            if number in scalars and step.inputs[1 - at] not in scalars:
                names[at] = f"(c{number} if {names[1 - at]}.ndim else s{number})"
    return names


def _statement(
    step: Step, kernel: str, inputs: list[str], variables: _Variables, dying: Sequence[int]
) -> str:
    arguments = _grouped(step.signature.inputs, inputs)
    variables.release(dying)
    targets = _grouped(step.signature.outputs, [variables.write(n) for n in step.outputs])
    variables.release(dying)  # now the outputs that nothing reads
    return f"{targets} = {kernel}({arguments})" if targets else f"{kernel}({arguments})"


def _grouped(layout: Layout, names: list[str]) -> str:
    groups = layout.grouped(names)
    return ", ".join(each if isinstance(each, str) else f"[{', '.join(each)}]" for each in groups)


def _blame(steps: Sequence[Step], error: Exception) -> errors.OpError:
    assert error.__traceback__ is not None
    site = steps[error.__traceback__.tb_lineno - _FIRST_STEP_LINE].site
    return errors.as_op_error(error).at(site.name, site.node.source)


def _run_chunks(chunks: Sequence[Compiled], *values: Tensor) -> tuple[Tensor, ...]:
    for chunk in chunks:
        values = chunk(*values)
    return values
