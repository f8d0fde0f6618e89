"""The cycles of interleaves that leave their length open.

No length depends on the machine, unless the session goes on from a state of version 1. That was
saved with lengths that followed the number of cores, and the rest of the run keeps to those.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.scheduling.pool import usable_cores
from graphdsl.ops_defs.families.datasets.interleaves import DEFAULT_CYCLE_LENGTH
from graphdsl.ops_defs.families.datasets.maps import AUTOTUNE

_CORES = "cores"
_ASSUMED_CORES = 2  # for the op as TensorFlow writes it
_CORES_PER_DATASET = 3  # what TensorFlow reckons with if it may choose the number of calls


class Cycles:
    """Those of one session. `calls` is an op's `num_parallel_calls`, if it has that input."""

    def __init__(self) -> None:
        self.kept: dict[str, int] = {}

    def length(self, calls: int | None, is_wide: bool) -> int:
        if is_wide and not self.kept:
            return DEFAULT_CYCLE_LENGTH
        cores = self.kept.get(_CORES, _ASSUMED_CORES)
        if calls == AUTOTUNE:
            return self.kept.get(str(calls), -(-cores // _CORES_PER_DATASET))
        return self.kept.get(str(calls), min(cores, calls or cores))

    def learn(self, calls: int | None, length: int) -> None:
        """Takes the length that a restored interleave turns out to have had."""
        if self.kept:
            self.kept[_CORES if calls is None else str(calls)] = length


_OF_SESSIONS: WeakKeyDictionary[Runtime, Cycles] = WeakKeyDictionary()


def cycles_of(runtime: Runtime) -> Cycles:
    return _OF_SESSIONS.setdefault(runtime, Cycles())


def _all_cycles(dataset: Stage) -> set[Cycles]:
    return {cycles_of(each.attrs["runtime"]) for each in dataset.upstream() if each.attrs}


def saved_cycles(dataset: Stage) -> dict[str, Any]:
    """What an iterator's state must hold besides."""
    kept = {key: n for each in _all_cycles(dataset) for key, n in each.kept.items()}
    return {"cycles": kept} if kept else {}


def restore_cycles(dataset: Stage, state: Mapping[str, Any]) -> None:
    """A state of version 1 is taken to be from this machine, until an interleave in it tells."""
    kept = {_CORES: usable_cores()} if state["version"] == 1 else state.get("cycles", {})
    for each in _all_cycles(dataset):
        each.kept = dict(kept)
