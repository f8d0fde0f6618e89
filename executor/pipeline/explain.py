"""Says how a pipeline will run: which functions take whole blocks, and why others do not."""

from __future__ import annotations

from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.functions import Routine, is_repeatable
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.errors import printable

# Each call of their function needs the last one's result, or makes a dataset.
_ALWAYS_BY_ELEMENT = ("Scan", "FlatMap", "Interleave", "Generator", "GroupByReducer")


def explain_stages(last: Stage) -> str:
    lines = []
    for stage in sorted(last.upstream(), key=lambda each: each.depth or 0):
        types = ", ".join(f"{d}{s}" for d, s in zip(stage.dtypes, stage.shapes, strict=False))
        name, op = stage.site.name, stage.site.node.op
        title = name if name.startswith(op) else f"{name} ({op})"
        lines.append(printable(f"{title}: {types}"))
        lines += [printable(f"    {each.name} {_how(stage, each)}") for each in stage.routines]
    return "\n".join(lines)


def _how(stage: Stage, routine: Routine) -> str:
    if any(kind in stage.site.node.op for kind in _ALWAYS_BY_ELEMENT):
        return "runs by element, as it does in every stage of this kind"
    if Effect.MUTATES in routine.effects:
        steps = [s for s in routine.program.steps if s.signature.op.effect is Effect.MUTATES]
        culprit = f"{steps[0].site.node.name} ({steps[0].site.node.op})" if steps else "a callee"
        return f"runs by element: {culprit} reads or changes state"
    if not is_repeatable(routine, stage.inputs):
        return "runs by element: it reads a table that can still change"
    if not stage.tuning.whole_blocks:
        return "runs by element: whole_blocks is switched off"
    looping = routine.steps_by_element(len(stage.sources[0].dtypes) if stage.sources else 0)
    loops = dict.fromkeys(step.site.node.op for step in looping)
    if not loops:
        return "runs on whole blocks"
    return f"runs on whole blocks, but for ops that loop over the elements: {', '.join(loops)}"
