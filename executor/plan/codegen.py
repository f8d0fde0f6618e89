"""Turns a program into straight-line Python. Only numbers enter the text, never a graph's names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from types import BuiltinFunctionType, CodeType
from typing import Any, TypeAlias

import numpy as np

from graphdsl.executor.plan.programs import Program, Step
from graphdsl.executor.registry import Kernel
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.signature import Layout
from graphdsl.ops_defs.tensors import Tensor, is_boxed_scalar

Compiled: TypeAlias = Callable[..., tuple[Tensor, ...]]

# Python compiles one long function in more than linear time and memory.
_CHUNK_STEPS = 1000
_FIRST_LINE = 3  # of the template's body
_TEMPLATE = """\
def run({parameters}):
    try:
{body}
    except Exception as error:
        raise {blame}(error) from None
"""

# A line of Python, and the step that its errors belong to.
_Line: TypeAlias = tuple[str, Step | None]


class _Writer:
    """Writes a program's steps. A name is used again once its value is dead, which frees that.

    Its names start with `prefix`, and it adds the constants and kernels that they mean to `shared`.
    """

    def __init__(self, program: Program, shared: dict[str, Any], prefix: str = "") -> None:
        self._program, self._shared, self._prefix = program, shared, prefix
        self.live = {number: f"{prefix}v{number}" for number in range(program.argument_count)}
        self._free: list[str] = []
        self._scalars = {n: x[()] for n, x in program.constants.items() if is_boxed_scalar(x)}
        shared |= {f"{prefix}c{number}": value for number, value in program.constants.items()}
        shared |= {f"{prefix}s{number}": value for number, value in self._scalars.items()}

    @property
    def results(self) -> list[str]:
        return list(map(self._read, self._program.results))

    def lines(self, start: int = 0) -> list[_Line]:
        """One chunk of steps."""
        steps, lines = self._program.steps[start : start + _CHUNK_STEPS], list[_Line]()
        for index, step in enumerate(steps, start):
            kernel, dying = f"{self._prefix}k{index}", self._program.last_uses[index]
            self._shared[kernel] = _kernel_for(step, self._program)
            call = f"{kernel}({_grouped(step.signature.inputs, self._inputs(step))})"
            self._release(dying)
            targets = _grouped(step.signature.outputs, list(map(self._write, step.outputs)))
            self._release(dying)  # now the outputs that nothing reads
            lines.append((f"{targets} = {call}" if targets else call, step))
        return lines

    def _inputs(self, step: Step) -> list[str]:
        """numpy's operators are quickest on two scalars or two arrays, so a constant has both."""
        names = list(map(self._read, step.inputs))
        if len(names) == 2 and isinstance(step.bound.kernel, BuiltinFunctionType):
            for at, number in enumerate(step.inputs):
                if number in self._scalars and step.inputs[1 - at] not in self._scalars:
                    names[at] = (
                        f"({names[at]} if {names[1 - at]}.ndim else {self._prefix}s{number})"
                    )
        return names

    def _read(self, number: int) -> str:
        return self.live.get(number) or f"{self._prefix}c{number}"

    def _write(self, number: int) -> str:
        name = self.live[number] = self._free.pop() if self._free else f"{self._prefix}v{number}"
        return name

    def _release(self, numbers: Iterable[int]) -> None:
        self._free += [self.live.pop(number) for number in numbers if number in self.live]


def compile_program(program: Program, arguments: Sequence[int] | None = None) -> Compiled:
    """`arguments` are the values that it takes, if its steps are a part of a longer program."""
    shared: dict[str, Any] = {}
    writer, chunks = _Writer(program, shared), []
    if arguments is not None:
        writer.live = {number: f"v{number}" for number in arguments}
    starts = range(0, len(program.steps) or 1, _CHUNK_STEPS)
    for start in starts:
        parameters, lines = _tuple(writer.live.values()), writer.lines(start)
        results = _tuple(writer.results if start == starts[-1] else writer.live.values())
        chunks.append(_define(parameters, [*lines, (f"return ({results})", None)], shared, start))
    return chunks[0] if len(chunks) == 1 else partial(_run_chunks, chunks)


def compile_loop(cond: Program, body: Program, is_true: Callable[[Tensor], bool]) -> Compiled:
    """A whole loop as one function, which saves two calls in each round.

    It takes a check to make in each round, and then the state.
    """
    shared: dict[str, Any] = {"is_true": is_true, "TRUE": np.True_}
    state = _tuple(f"x{number}" for number in range(body.argument_count))

    def call(program: Program, prefix: str, targets: str) -> list[_Line]:
        if len(program.steps) > _CHUNK_STEPS:
            shared[prefix] = compile_program(program)
            return [(f"[{targets}] = {prefix}({state})", None)]
        writer = _Writer(program, shared, prefix)
        copies = [(f"{name} = x{number}", None) for number, name in writer.live.items()]
        lines = writer.lines()
        names = zip(targets.replace(",", "").split(), writer.results, strict=True)
        return [*copies, *lines, *((f"{target} = {name}", None) for target, name in names)]

    rounds = [
        *call(cond, "a", "verdict,"),
        (f"if verdict is not TRUE and not is_true(verdict): return ({state})", None),
        ("check()", None),
        *call(body, "b", state),
    ]
    lines = [("while True:", None), *((f"    {text}", step) for text, step in rounds)]
    return _define(f"check, {state}", lines, shared)


def compile_converted(run: Compiled, converters: Sequence[Callable[[Any], Tensor]]) -> Compiled:
    """`run` on its arguments, each after its converter."""
    numbers = range(len(converters))
    shared = {"plan": run, **{f"k{number}": converters[number] for number in numbers}}
    call = f"return plan({_tuple(f'k{number}(v{number})' for number in numbers)})"
    return _define(_tuple(f"v{number}" for number in numbers), [(call, None)], shared)


def _define(
    parameters: str, lines: Sequence[_Line], shared: dict[str, Any], number: int = 0
) -> Compiled:
    blame = f"blame{number}"
    shared[blame] = partial(_blame, [step for _, step in lines])
    body = "\n".join(f"        {text}" for text, _ in lines)
    exec(_compiled(_TEMPLATE.format(parameters=parameters, body=body, blame=blame)), shared)
    defined: Compiled = shared.pop("run")
    return defined


def _tuple(names: Iterable[str]) -> str:
    return "".join(f"{name}, " for name in names)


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


def _grouped(layout: Layout, names: list[str]) -> str:
    groups = layout.grouped(names)
    return ", ".join(each if isinstance(each, str) else f"[{', '.join(each)}]" for each in groups)


def _blame(steps: Sequence[Step | None], error: Exception) -> errors.OpError:
    assert error.__traceback__ is not None
    step, found = steps[error.__traceback__.tb_lineno - _FIRST_LINE], errors.as_op_error(error)
    return found if step is None else found.at(step.site.name, step.site.node.source)


def _run_chunks(chunks: Sequence[Compiled], *values: Tensor) -> tuple[Tensor, ...]:
    for chunk in chunks:
        values = chunk(*values)
    return values
