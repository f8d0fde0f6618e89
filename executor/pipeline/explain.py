"""Shows a user how a pipeline will run, on blocks and on threads, and where its time goes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from graphdsl.executor.pipeline.inner_datasets import has_inner_blocks
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.functions import Routine, is_repeatable
from graphdsl.executor.plan.programs import Step
from graphdsl.executor.profiling import Profile, profile_of
from graphdsl.executor.scheduling.pool import POOL
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.errors import InvalidArgumentError, printable

# The attrs whose functions a `MapRunner` applies. Any other needs its last call's result, makes a
# dataset, or is called once for a group.
_RUNNER_ATTRS = ("predicate", "key_func")
_PROFILED = 1000  # elements of a dataset that may have no end
_THREADS_OFF = "threads is switched off"


def profile_pass(stage: Stage, start: Callable[[], Iterable[object]], limit: int | None) -> Profile:
    """Times a pass over a stage, and leaves its counts of epochs as they were."""
    if limit is not None and not (isinstance(limit, int) and limit > 0):
        raise InvalidArgumentError(f"limit must be a count above 0, or None, but is {limit!r:.40}")
    may_not_end = stage.may_be_endless and stage.cardinality < 0
    shared, epochs = [each.get_state() for each in stage.shared], [x.epoch for x in stage.draws]
    try:
        return profile_of(start, limit or (_PROFILED if may_not_end else None))
    finally:
        for each, state in zip(stage.shared, shared, strict=True):
            each.set_state(state)
        for source, epoch in zip(stage.draws, epochs, strict=True):
            source.epoch = epoch


def explain_stages(last: Stage) -> str:
    lines, stages = [], sorted(last.upstream(), key=lambda each: each.depth or 0)
    on_demand = set(_drawing_on_demand(last))
    for stage in stages:
        types = ", ".join(f"{d}{s}" for d, s in zip(stage.dtypes, stage.shapes, strict=False))
        name, op = stage.site.name, stage.site.node.op
        lines.append(f"{name if name.startswith(op) else f'{name} ({op})'}: {types}")
        for routine in stage.routines:
            first, *more = _about_function(stage, routine, is_on_demand=stage in on_demand)
            lines += [f"    {routine.name} {first}", *(f"        {each}" for each in more)]
        lines += [f"    {each}" for each in _about_stage(stage, is_on_demand=stage in on_demand)]
    return "\n".join(map(printable, lines))


def _drawing_on_demand(last: Stage) -> Iterator[Stage]:
    for stage in last.upstream():
        is_cut = stage.has(traits.Repeats) and stage.cuts_draws
        if stage.draws_on_demand or (is_cut and any(each.is_seeded for each in stage.draws)):
            yield from (each for each in stage.upstream() if each.draws)


def _about_stage(stage: Stage, *, is_on_demand: bool) -> Iterator[str]:
    tuning = stage.tuning
    if stage.has(traits.Repeats) and tuning.hold_repeats and stage.is_constant:
        yield "pass: if its source fits in a block, that is read once and held"
    if stage.site.node.op != "PrefetchDataset":
        return
    if not tuning.threads or is_on_demand:
        yield f"no thread: {'its draws must wait their turn' if tuning.threads else _THREADS_OFF}"
    elif not stage.is_replayable:
        yield "on a thread of its own; a state holds the elements that it has read ahead"
    else:
        yield "on a thread" + ("" if tuning.always_threads else ", while that is measured to help")


def _about_function(stage: Stage, routine: Routine, *, is_on_demand: bool) -> Iterator[str]:
    is_mapped = stage.has(traits.Maps) or stage.site.node.op == "MapAndBatchDataset"
    is_flat = stage.site.node.op == "FlatMapDataset"
    if is_mapped or any(stage.attrs.get(name) is routine for name in _RUNNER_ATTRS):
        if reason := _why_in_turn(stage, routine, is_on_demand=is_on_demand):
            yield f"runs by element: {reason}"
            yield "no threads: each call must wait until its element is needed"
        else:
            yield _how_on_blocks(stage, routine)
            yield _threads(stage, routine)
    elif is_flat and stage.is_replayable and has_inner_blocks(stage.tuning, routine, stage.inputs):
        yield "runs on whole blocks"
        yield "pass: its datasets are made together, as columns, if they are small and in memory"
    else:
        yield "runs by element, as it does in every stage of this kind"
    yield from (f"pass: {each}" for each in routine.program.passes)


def _why_in_turn(stage: Stage, routine: Routine, *, is_on_demand: bool) -> str | None:
    if Effect.MUTATES in routine.effects:
        steps = [s for s in routine.program.steps if s.signature.op.effect is Effect.MUTATES]
        if steps and steps[0].signature.op.family == "callbacks":
            return "it calls Python, which may have effects unless num_parallel_calls is given"
        return f"{_named(steps[0]) if steps else 'a callee'} reads or changes state"
    if not is_repeatable(routine, stage.inputs):
        return "it reads a table that can still change"
    if not routine.draws_in_order or (is_on_demand and routine.draws):
        return "its random ops share their streams with other steps, stages or passes"
    return None


def _named(step: Step) -> str:
    return f"{step.site.node.name} ({step.site.node.op})"


def _how_on_blocks(stage: Stage, routine: Routine) -> str:
    if routine.python_threads is not None:
        return "runs by element: it calls Python"
    if not stage.tuning.whole_blocks:
        return "runs by element: whole_blocks is switched off"
    looping = routine.steps_by_element(len(stage.sources[0].dtypes))
    if not (loops := dict.fromkeys(step.site.node.op for step in looping)):
        return "runs on whole blocks"
    return f"runs on whole blocks, but for ops that loop over the elements: {', '.join(loops)}"


def _threads(stage: Stage, routine: Routine) -> str:
    tuning = stage.tuning
    if not tuning.threads:
        return f"no threads: {_THREADS_OFF}"
    if routine.python_threads is not None:
        return f"on threads: {routine.python_threads} calls at once"
    if not stage.sources[0].is_replayable:
        return "no threads: a stage before it has effects, so its input comes only when needed"
    when = "" if tuning.always_threads else ", while its time goes into long native calls"
    return f"on threads: up to {tuning.cores or POOL.size} blocks at once{when}"
