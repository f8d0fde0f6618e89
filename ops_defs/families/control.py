"""Calls, branches and loops. Their effects are those of the functions that they run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import (
    DERIVED,
    Func,
    FuncList,
    Int,
    ShapeList,
    String,
    Type,
    TypeList,
)
from graphdsl.ops_defs.context import RuleContext, all_agree
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INT32, STRING
from graphdsl.ops_defs.ir import FunctionRef
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.types import TensorType, Types, show


def is_true(condition: Tensor) -> bool:
    """A scalar is true unless it is zero or the empty string; any other tensor unless empty."""
    if condition.ndim:
        return bool(condition.size)
    return bool(condition.item() if isinstance(condition, Strings) else condition)


def branch_for(index: int, count: int) -> int:
    """An index out of range picks the last branch."""
    return index if 0 <= index < count else count - 1


def _expect_results(c: RuleContext, function: FunctionRef, attr: str) -> None:
    found = tuple(result.dtype for result in c.function(function).results)
    if not all_agree(wanted := c.declared(attr, found), found):
        raise Fault(
            mistakes.FUNCTION_SIGNATURE,
            f"{function} must return {show(wanted)}, but returns {show(found)}",
        )


def _with_output_shapes(c: RuleContext, inferred: Types) -> Types:
    """`output_shapes` is optional for these ops."""
    if not c.attrs["output_shapes"]:
        return inferred
    merged = c.declared_elements(inferred, types_attr="Tout" if c.has_attr("Tout") else "T")
    return tuple(each.refined(stated.shape) for each, stated in zip(inferred, merged, strict=True))


_CALL_ATTRS = {
    "Tin": TypeList(),
    "Tout": TypeList(DERIVED),
    "f": Func(),
    "config": String(b""),
    "config_proto": String(b""),
    "executor_type": String(b""),
}


@op("PartitionedCall", inputs={"args": "Tin"}, outputs={"output": "Tout"}, attrs=_CALL_ATTRS)
@op(
    "StatefulPartitionedCall",
    inputs={"args": "Tin"},
    outputs={"output": "Tout"},
    attrs=_CALL_ATTRS,
    builder="call",
)
@op(
    "RemoteCall",
    inputs={"target": STRING, "args": "Tin"},
    outputs={"output": "Tout"},
    attrs={"Tin": TypeList(minimum=1), "Tout": TypeList(DERIVED, minimum=1), "f": Func()},
    builder="remote_call",
    doc="Calls `f`. The device that `target` names is checked, and then ignored.",
)
def call(c: RuleContext) -> Types:
    """Calls the function `f`."""
    c.expect_scalars("target")
    _expect_results(c, c.attrs["f"], "Tout")
    return c.call(c.attrs["f"], c.input_list("args"))


def _branch(c: RuleContext, branches: Sequence[FunctionRef], taken: int | None) -> Types:
    """A branch that is not taken cannot fail, but its signature must fit all the same."""
    results = []
    for index, branch in enumerate(branches):
        _expect_results(c, branch, "Tout")
        is_dead = taken not in (None, index)
        found = c.call(branch, c.input_list("input"), trial=is_dead)
        results += [] if is_dead else [_with_output_shapes(c, found)]
    return tuple(reduce(TensorType.relax, each) for each in zip(*results, strict=True))


_BRANCH_ATTRS = {"Tin": TypeList(), "Tout": TypeList(DERIVED), "output_shapes": ShapeList(())}
_IF_ATTRS = {"Tcond": Type(), **_BRANCH_ATTRS, "then_branch": Func(), "else_branch": Func()}
_CASE_ATTRS = {**_BRANCH_ATTRS, "branches": FuncList(minimum=1)}


@op("If", inputs={"cond": "Tcond", "input": "Tin"}, outputs={"output": "Tout"}, attrs=_IF_ATTRS)
@op(
    "StatelessIf",
    inputs={"cond": "Tcond", "input": "Tin"},
    outputs={"output": "Tout"},
    attrs=_IF_ATTRS,
)
def if_(c: RuleContext) -> Types:
    """Calls one of two functions. `ops.cond` builds it."""
    condition = c.input("cond").value
    taken = None if condition is None else int(not is_true(condition))
    return _branch(c, (c.attrs["then_branch"], c.attrs["else_branch"]), taken)


@op(
    "Case",
    inputs={"branch_index": INT32, "input": "Tin"},
    outputs={"output": "Tout"},
    attrs=_CASE_ATTRS,
)
@op(
    "StatelessCase",
    inputs={"branch_index": INT32, "input": "Tin"},
    outputs={"output": "Tout"},
    attrs=_CASE_ATTRS,
)
def case(c: RuleContext) -> Types:
    """Calls one of several functions. `ops.switch_case` builds it."""
    index, branches = c.scalar("branch_index"), c.attrs["branches"]
    return _branch(c, branches, None if index is None else branch_for(index, len(branches)))


_WHILE_ATTRS = {
    "T": TypeList(),
    "cond": Func(),
    "body": Func(),
    "output_shapes": ShapeList(()),
    "parallel_iterations": Int(10),
}


@op("While", inputs={"input": "T"}, outputs={"output": "T"}, attrs=_WHILE_ATTRS)
@op("StatelessWhile", inputs={"input": "T"}, outputs={"output": "T"}, attrs=_WHILE_ATTRS)
def while_(c: RuleContext) -> Types:
    """Calls `body` on its own results for as long as `cond` holds. `ops.while_loop` builds it."""
    cond, body, state = c.attrs["cond"], c.attrs["body"], c.inputs
    _expect_results(c, body, "T")
    goes_on = c.call(cond, state)
    if len(goes_on) != 1:
        raise Fault(
            mistakes.FUNCTION_SIGNATURE,
            f"{cond} must return one tensor, but returns {show(goes_on)}",
        )
    if goes_on[0].value is not None and not is_true(goes_on[0].value):
        c.call(body, state, trial=True)
        return _with_output_shapes(c, state)
    # What all rounds have in common hides a shape that the first one changes.
    second = _with_output_shapes(c, c.call(body, state))
    if (again := c.call(cond, second, trial=True)[0].value) is not None and is_true(again):
        c.call(body, second)
    state = settled(c, body, state)
    c.call(cond, state)
    c.call(body, state)
    return _with_output_shapes(c, state)


def settled(c: RuleContext, step: FunctionRef, state: Types, others: Types = ()) -> Types:
    """What is sure of `state` after any number of steps, each giving the next state first."""
    while True:
        results = c.call(step, state + others, trial=True)
        relaxed = tuple(before.relax(after) for before, after in zip(state, results, strict=False))
        if relaxed == state:
            return state
        state = relaxed
