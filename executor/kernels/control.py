"""Calls, branches and loops."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, join_columns
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.executor.plan.functions import Routine
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.executor.scheduling.deadlines import deadline_checker
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.devices import parse_device
from graphdsl.ops_defs.families.control import branch_for, is_true
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Tensor, is_boxed_scalar, scalar


@kernel("PartitionedCall", "StatefulPartitionedCall")
def call(args: Sequence[Tensor], *, f: Routine) -> Sequence[Tensor]:
    return f.run(*args)


@kernel("RemoteCall")
def remote_call(target: Strings, args: Sequence[Tensor], *, f: Routine) -> Sequence[Tensor]:
    try:
        parse_device(scalar(target, "target").decode(errors="replace"))
    except Fault as fault:
        raise errors.InvalidArgumentError(f"{fault.message}; {fault.help}") from None
    return f.run(*args)


@kernel("If", "StatelessIf")
def if_(
    cond: Tensor, input: Sequence[Tensor], *, then_branch: Routine, else_branch: Routine
) -> Sequence[Tensor]:
    return (then_branch if is_true(cond) else else_branch).run(*input)


@kernel("Case", "StatelessCase")
def case(
    index: Tensor, input: Sequence[Tensor], *, branches: Sequence[Routine]
) -> Sequence[Tensor]:
    return branches[branch_for(scalar(index, "branch_index"), len(branches))].run(*input)


@kernel("While", "StatelessWhile")
def while_(state: Sequence[Tensor], *, cond: Routine, body: Routine) -> Sequence[Tensor]:
    test, step, check_deadline = cond.run, body.run, deadline_checker()
    state = [each[()] if is_boxed_scalar(each) else each for each in state]  # quicker to count with
    while True:
        (verdict,) = test(*state)
        if not (verdict if type(verdict) is np.bool else is_true(verdict)):
            return state
        check_deadline()
        state = step(*state)


@block_rule("PartitionedCall", "StatefulPartitionedCall")
def _call_on_block(run: Kernel, args: Sequence[Batched], *, f: Routine) -> Sequence[Batched]:
    return f.run_on_block(count_of(args), args)


@block_rule("If", "StatelessIf")
def _if_on_block(
    run: Kernel,
    cond: Batched,
    input: Sequence[Batched],
    *,
    then_branch: Routine,
    else_branch: Routine,
) -> Sequence[Batched] | None:
    if not isinstance(cond, Column):
        return (then_branch if is_true(cond) else else_branch).run_on_block(count_of(input), input)
    if isinstance(cond, Dense) and not cond.element_shape and not isinstance(cond.tensor, Strings):
        taken = cond.tensor.astype(bool)
    else:
        taken = np.array([is_true(each) for each in cond])
    return _branch_on_block(taken.astype(np.int64), input, (else_branch, then_branch))


@block_rule("Case", "StatelessCase")
def _case_on_block(
    run: Kernel, index: Batched, input: Sequence[Batched], *, branches: Sequence[Routine]
) -> Sequence[Batched] | None:
    if not isinstance(index, Dense) or index.element_shape:
        return None
    is_in_range = (index.tensor >= 0) & (index.tensor < len(branches))
    return _branch_on_block(np.where(is_in_range, index.tensor, len(branches) - 1), input, branches)


def _branch_on_block(
    choices: Offsets, inputs: Sequence[Batched], branches: Sequence[Routine]
) -> Sequence[Batched]:
    """Runs each branch on the elements that take it, and puts the results back in order."""
    groups, results = [], []
    for number, branch in enumerate(branches):
        rows = np.flatnonzero(choices == number)
        if len(rows) == len(choices):
            return branch.run_on_block(len(rows), inputs)
        if len(rows):
            own = [each.select(rows) if isinstance(each, Column) else each for each in inputs]
            groups.append(rows)
            results.append(
                [as_column(each, len(rows)) for each in branch.run_on_block(len(rows), own)]
            )
    order = np.argsort(np.concatenate(groups), kind="stable")
    return [join_columns(parts).select(order) for parts in zip(*results, strict=True)]
