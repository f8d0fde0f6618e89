"""What a constant condition keeps from running, so that no value can make it fail.

A guard such as `if size(x) > 0` is there for just that. Dead code must still be well formed.
"""

from __future__ import annotations

from collections.abc import Iterable

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Instance
from graphdsl.checker.wiring import Edge, Wired

_MERGES = ("Merge", "RefMerge")


def tried_functions(instances: Iterable[Instance]) -> set[str]:
    """The functions that these reach by a call that need not run, such as a branch not taken."""
    pending = [callee for instance in instances for callee in instance.trials]
    seen: set[Instance] = set()
    for instance in pending:
        if instance not in seen:
            seen.add(instance)
            pending += [*instance.trials, *(callee for _, callee in instance.calls)]
    return {instance.function_name for instance in seen}


def live_findings(instance: Instance, *, runs: bool) -> list[Diagnostic]:
    """An instance's findings, without the failures of nodes that never run."""
    if not instance.findings:
        return []
    dead = {wired.site for wired in (_behind_switches(instance) if runs else instance.nodes)}
    return [each for each in instance.findings if each.mistake.refused or each.site not in dead]


def _behind_switches(instance: Instance) -> set[Wired]:
    """The nodes in the branches that a TensorFlow 1 `Switch` is known not to take."""
    dead: set[Wired] = set()
    untaken: set[Edge] = set()
    for wired in instance.nodes:
        missing = [edge in untaken or edge.source in dead for edge in wired.inputs]
        if wired.node.op in _MERGES:
            # A loop's back edge comes later, and is dead if the loop's start is.
            forward = [e.source.node.op != "NextIteration" for e in wired.inputs]
            is_dead = all(gone for gone, counts in zip(missing, forward, strict=True) if counts)
        else:
            is_dead = any(missing) or not dead.isdisjoint(wired.controls)
        if is_dead:
            dead.add(wired)
        elif wired.node.op == "Switch" and len(wired.inputs) == 2:
            chosen = instance.type_of(wired.inputs[1]).value
            if chosen is not None and not chosen.ndim:
                untaken.add(Edge(wired, int(not chosen.item())))
    return dead
