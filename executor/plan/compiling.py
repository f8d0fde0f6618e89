"""Hands a program to the native interpreter, which runs it for one element at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

from graphdsl.executor.native.interpreter.programs import FLOWS, NATIVE, Interpreter
from graphdsl.executor.plan.programs import Program, Step
from graphdsl.ops_defs.dtypes import VARIANT, DType
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.signature import Layout, Signature
from graphdsl.ops_defs.tensors import Tensor

Compiled: TypeAlias = Callable[..., tuple[Tensor, ...]]

# The attrs that name the functions of an op which the interpreter follows itself.
_CALLEES = {
    "while": ("cond", "body"),
    "if": ("else_branch", "then_branch"),
    "case": ("branches",),
}


class _Form(NamedTuple):
    """How the interpreter runs a step.

    Attributes:
        inputs: the places of the kernel's arguments, if any of them is a list.
        outputs: None if the kernel gives one tensor.
        number: that of the op's native form, which reads `settings`.
        callees: each gives a function of a call, branch or loop, once that is first needed.
    """

    inputs: Sequence[int | slice] | None
    outputs: Layout | None
    number: int | None = None
    settings: Sequence[int] = ()
    flow: int = 0
    callees: Sequence[Callable[[], Interpreter]] = ()


def compile_program(program: Program) -> Interpreter:
    return Interpreter(program, partial(_form_of, cache(_plain_form)))


def is_native(step: Step) -> bool:
    """Whether it calls no kernel, as long as its tensors have the usual forms."""
    if not step.bound.may_be_native or step.bound.draws:
        return False
    if _flow_of(step) is not None:
        return all(each.is_all_native for each in step.bound.routines)
    if step.signature.op.callee or step.signature.op.name not in NATIVE:
        return False
    first = step.signature.inputs.dtypes[0]
    return first is VARIANT or first.number in NATIVE[step.signature.op.name][2]


def is_followed(step: Step) -> bool:
    """Whether the interpreter itself runs the functions that it names."""
    return step.bound.may_be_native and _flow_of(step) is not None


def _form_of(plain_form: Callable[[Signature, bool], _Form], step: Step) -> _Form:
    form = plain_form(step.signature, step.bound.may_be_native)
    if not step.bound.may_be_native or (flow := _flow_of(step)) is None:
        return form
    return form._replace(flow=FLOWS[flow[0]], callees=flow[1])


def _plain_form(signature: Signature, may_be_native: bool) -> _Form:
    places = list(signature.inputs.places.values())
    form = _Form(
        places if any(isinstance(each, slice) for each in places) else None,
        None if list(signature.outputs.places.values()) == [0] else signature.outputs,
    )
    if not may_be_native or signature.op.callee or signature.op.name not in NATIVE:
        return form
    number, names, *_ = NATIVE[signature.op.name]
    settings = [each for name in names for each in _as_numbers(signature.attrs[name])]
    return form._replace(number=number, settings=settings)


def _as_numbers(attr: Any) -> list[int]:
    if isinstance(attr, DType):
        return [attr.number]
    if isinstance(attr, Shape):
        sizes = [-1 if size is None else size for size in attr.dims or ()]
        return [-1] if attr.dims is None else _as_numbers(sizes)
    return [len(attr), *attr] if isinstance(attr, Sequence) else [attr]


def _flow_of(step: Step) -> tuple[str, Sequence[Callable[[], Interpreter]]] | None:
    if (parts := step.bound.parts) is not None:
        return "chain", [partial(compile_program, parts)]
    if not step.bound.routines:
        return None
    op, attrs = step.signature.op, step.signature.attrs
    routines = {each.name: partial(getattr, each, "run") for each in step.bound.routines}
    if op.callee or op.name.endswith("PartitionedCall"):
        return "call", [routines[op.callee or attrs["f"].name]]
    for flow, names in _CALLEES.items():
        if op.family == "control" and names[0] in op.attrs:
            functions = attrs["branches"] if flow == "case" else [attrs[name] for name in names]
            return flow, [routines[each.name] for each in functions]
    return None
