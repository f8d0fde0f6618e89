"""Ranges through calls, branches and loops."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.checker.ranges.conditions import implied, narrowed
from graphdsl.checker.ranges.transfers import Outputs, Step, transfer
from graphdsl.checker.ranges.values import Comparison, Range, either
from graphdsl.checker.wiring import Edge
from graphdsl.ops_defs.mistakes import Fault


def called(step: Step) -> Outputs:
    """For a node whose op is the name of a function."""
    return step.frame.call(step.node, step.node.op, step.inputs) or step.unknown


@transfer("PartitionedCall", "StatefulPartitionedCall", "RemoteCall")
def _call(step: Step) -> Outputs:
    return step.call("f", step.listed("args")) or step.unknown


def _any_branch(step: Step, branches: Sequence[tuple[str, tuple[Comparison, ...]]]) -> Outputs:
    results = []
    for name, facts in branches:
        arguments = [narrowed(each, facts) for each in step.listed("input")]
        if (found := step.frame.call(step.node, name, arguments)) is not None:
            results.append(found)
    if len(set(map(len, results))) != 1:
        return step.unknown
    # The facts of a branch hold only inside it.
    joined = [either(each) for each in zip(*results, strict=True)]
    chooser = step.inputs[0].causes
    return [each.but(causes=each.causes | chooser, guards=step.unknown.guards) for each in joined]


@transfer("If", "StatelessIf")
def _if(step: Step) -> Outputs:
    condition, attrs = step["cond"], step.node.attrs
    if step.node.input("cond").shape.rank != 0:  # then it says whether there are entries
        condition = condition.but()
    sides = ("then_branch", True), ("else_branch", False)
    return _any_branch(step, [(attrs[name].name, implied(condition, is_)) for name, is_ in sides])


@transfer("Case", "StatelessCase")
def _case(step: Step) -> Outputs:
    facts = (Comparison(step["branch_index"]),)
    return _any_branch(step, [(each.name, facts) for each in step.node.attrs["branches"]])


@transfer("While", "StatelessWhile")
def _while(step: Step) -> Outputs:
    """What the body changes may be anything in any round. The rest is as it came in."""
    cause = step.analysis.cause()
    changing = step.unknown.but(causes=cause, guards=step.unknown.guards | cause)
    kept = _unchanged(step)
    state = [each if index in kept else changing.but() for index, each in enumerate(step.inputs)]
    goes_on = step.call("cond", state) or [changing]
    facts = (Comparison(goes_on[0]),)
    step.call("body", [narrowed(each, facts) for each in state])
    return [each.but(causes=each.causes | step.unknown.causes) for each in state]


def _unchanged(step: Step) -> set[int]:
    name = step.node.attrs["body"].name
    callees = step.analysis.typed.callees(step.node)
    body = next((each.body for each in callees if each.function_name == name), None)
    try:
        results = body.results() if body else []
    except Fault:
        return set()
    return {
        index
        for index, edge in enumerate(results)
        if body and _before_identities(edge).source is body.arguments[index]
    }


def _before_identities(edge: Edge) -> Edge:
    while edge.source.node.op == "Identity" and edge.source.inputs and not edge.source.fault:
        edge = edge.source.inputs[0]
    return edge


@transfer("OptionalFromValue")
def _optional(step: Step) -> Range:
    return step.unknown.but(held=tuple(step.inputs))
