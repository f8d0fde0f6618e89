"""Tells a source of columns which of them a later function uses, so that it reads no others."""

from __future__ import annotations

import copy
from collections.abc import Callable

from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.functions import Routine
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.ir import node_name

_BLIND_TO_VALUES = (traits.PassesOn, traits.Slices, traits.Repeats, traits.Batches)


def used_by(routine: Routine) -> frozenset[int]:
    """The places of the arguments that a function's results or effects depend on."""
    function = routine.function
    nodes = {node.name: node for node in function.nodes}
    pending = [*map(node_name, function.returns.values()), *function.control_returns]
    for node in function.nodes:
        op = declared_ops().get(node.op)
        if op is None or op.effect is not Effect.PURE or any(node.function_names()):
            pending.append(node.name)
    needed = set(pending)
    for name in pending:
        inputs = set(map(node_name, nodes[name].inputs)) - needed if name in nodes else set()
        pending += inputs
        needed |= inputs
    return frozenset(at for at, each in enumerate(function.arguments) if each.name in needed)


def narrowed_for(routine: Routine, stage: Stage) -> Stage:
    return narrowed(stage, used_by(routine)) if stage.has_columns else stage


def narrowed(stage: Stage, used: frozenset[int]) -> Stage:
    """A stage like this one, in which the other components may be blanks."""
    if not stage.has_columns or used.issuperset(range(len(stage.dtypes))):
        return stage
    if stage.with_columns is not None:
        return _running_as(stage, stage.with_columns(used))
    if (remake := _remake_of(stage)) is None:
        return stage
    source = narrowed(stage.sources[0], used.union(*map(used_by, stage.routines)))
    return stage if source is stage.sources[0] else _running_as(stage, remake(source))


def _remake_of(stage: Stage) -> Callable[[Stage], Stage] | None:
    if stage.routines:
        return stage.over if stage.has(traits.Filters) else None
    return stage.over if any(map(stage.has, _BLIND_TO_VALUES)) else None


def _running_as(stage: Stage, other: Stage) -> Stage:
    variant = copy.copy(stage)
    variant.open, variant.make_index = other.open, other.make_index
    variant.element_at = other.element_at
    return variant
