"""Calls, branches and loops."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Loose
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.draws import current_turn
from graphdsl.executor.plan.block_runs import Parts, gather, narrowed, rows_of
from graphdsl.executor.plan.functions import Routine
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.devices import parse_device
from graphdsl.ops_defs.families.control import branch_for, is_true
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor, scalar

_FEWEST_IN_LOOP = 16  # fewer elements are quicker one by one
_FEWEST_IN_NATIVE_LOOP = 256  # the same, where a round of one element needs no Python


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
def while_(input: Sequence[Tensor], *, cond: Routine, body: Routine) -> Sequence[Tensor]:
    return body.run.loop(cond.run, input)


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
    taken = _truths(cond, len(cond))
    return _branch_on_block(taken.astype(np.int64), input, (else_branch, then_branch))


@block_rule("Case", "StatelessCase")
def _case_on_block(
    run: Kernel, index: Batched, input: Sequence[Batched], *, branches: Sequence[Routine]
) -> Sequence[Batched] | None:
    if not isinstance(index, Column) and not index.ndim:
        return branches[branch_for(index.item(), len(branches))].run_on_block(
            count_of(input), input
        )
    if not isinstance(index, Dense) or index.element_shape:
        return None
    is_in_range = (index.tensor >= 0) & (index.tensor < len(branches))
    return _branch_on_block(np.where(is_in_range, index.tensor, len(branches) - 1), input, branches)


def _branch_on_block(
    choices: Offsets, inputs: Sequence[Batched], branches: Sequence[Routine]
) -> Sequence[Batched]:
    """Runs each branch on the elements that take it, and puts the results back in order."""
    parts, turn = Parts(), current_turn()
    groups = [np.flatnonzero(choices == number) for number in range(len(branches))]
    for branch, rows in zip(branches, groups, strict=True):
        if turn is not None and not len(rows):
            turn.passed(branch.draws)
    for branch, rows in zip(branches, groups, strict=True):
        if len(rows) == len(choices):
            return branch.run_on_block(len(rows), inputs)
        if len(rows):
            parts.run_and_add(branch.run_on_block, rows, narrowed(inputs, rows))
    return parts.joined()


@block_rule("While", "StatelessWhile")
def _while_on_block(
    run: Kernel, state: Sequence[Batched], *, cond: Routine, body: Routine
) -> Sequence[Batched] | None:
    """Each round runs on the elements that are still in the loop, while they are many."""
    count, parts = count_of(state), Parts()
    if count < _FEWEST_IN_LOOP or cond.draws or body.draws:  # each element draws all its rounds
        return None
    rows, fewest = np.arange(count), _FEWEST_IN_LOOP
    if cond.is_all_native and body.is_all_native:
        fewest = count + 1 if body.returns_variants else _FEWEST_IN_NATIVE_LOOP
    while len(rows) >= fewest and not any(map(_is_irregular, state)):
        check_deadline()
        left, verdicts = parts.run(cond.run_on_block, rows, state)
        if left is not None:
            rows, state = rows[left], narrowed(state, left)
        if not len(rows):
            break
        if not (goes_on := _truths(verdicts[0], len(rows))).all():
            done, left = np.flatnonzero(~goes_on), np.flatnonzero(goes_on)
            parts.add(rows[done], narrowed(state, done) if len(left) else state)
            rows, state = rows[left], narrowed(state, left)
        if len(rows):
            left, state = parts.run(body.run_on_block, rows, state)
            rows = rows if left is None else rows[left]

    def finish_each(count: int, state: Sequence[Batched]) -> Sequence[Batched]:
        return gather(map(run, rows_of(state, count)), count)

    if len(rows):
        parts.run_and_add(finish_each, rows, state)
    return parts.joined()


def _is_irregular(value: Batched) -> bool:
    """Whether its elements differ so that every step on it would loop over them."""
    return isinstance(value, Loose) and not value.dtype.is_handle


def _truths(cond: Batched, count: int) -> Array:
    if not isinstance(cond, Column):
        return np.full(count, is_true(cond))
    if isinstance(cond, Dense) and not cond.element_shape and not isinstance(cond.tensor, Strings):
        return np.asarray(cond.tensor, bool)
    return np.array([is_true(each) for each in cond])
