"""Measures where a pass spends its time. It runs on one thread, so that the times add up."""

from __future__ import annotations

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import attrs

from graphdsl.executor.blocks.block import Block
from graphdsl.ops_defs.errors import printable
from graphdsl.ops_defs.ir import Site

_BAR = 20  # characters for all of the time
_MOST_OPS = 3
_LEAST_SHARE = 0.02  # of all the time, for an op to be shown
HANDING_OUT = "handing out numpy values"


@attrs.define
class StageProfile:
    """What one stage did, in all its passes.

    Attributes:
        name: its node's, after that of the function if it is made in one.
        seconds: its own, without those of the stages that it reads.
        elements: how many it gave.
        nbytes: their size.
        ops: the seconds of each op in its functions, by the name of its node.
    """

    name: str
    seconds: float = 0.0
    elements: int = 0
    nbytes: int = 0
    ops: dict[str, float] = attrs.field(factory=lambda: defaultdict(float))


@attrs.frozen(repr=False)
class Profile:
    """The stages of a pipeline with their times, sources first. `str` draws them as bars.

    Attributes:
        stages: a `StageProfile` for each.
    """

    stages: list[StageProfile]

    @property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.stages)

    @property
    def bottleneck(self) -> StageProfile:
        """The stage that took the most time."""
        return max(self.stages, key=lambda each: each.seconds)

    def __str__(self) -> str:
        total = self.seconds or 1.0

        def row(seconds: float, counts: str, name: str) -> str:
            bar = "#" * round(_BAR * seconds / total)
            times = f"{seconds / total:4.0%} {seconds:8.3f}"
            return f"{bar:{_BAR}} {times} {counts:>22}  {printable(name)}"

        lines = [f"{'':{_BAR}} {'time':>4} {'seconds':>8} {'elements':>11} {'MB':>10}  stage"]
        for stage in self.stages:
            counts = f"{stage.elements:,} {stage.nbytes / 1e6:10,.1f}"
            lines.append(row(stage.seconds, counts, stage.name))
            slowest = sorted(stage.ops.items(), key=lambda each: -each[1])[:_MOST_OPS]
            lines += [row(s, "", f"  {op}") for op, s in slowest if s >= _LEAST_SHARE * total]
        worst = self.bottleneck
        share = f"{worst.seconds / total:.0%} of {self.seconds:.3f} s on one thread"
        return "\n".join([*lines, f"The bottleneck is {printable(worst.name)}, with {share}."])

    def __repr__(self) -> str:
        return f"<Profile of {len(self.stages)} stages, {self.seconds:.3f} s>"


class Recorder:
    def __init__(self) -> None:
        self._stages: dict[Site, StageProfile] = {}
        self._finished: dict[Site, StageProfile] = {}  # in the order in which each first gave
        self._outside = self._running = StageProfile(HANDING_OUT)
        self._since = time.perf_counter()

    def read(self, site: Site, read: Callable[[], Block]) -> Block:
        """Makes a read of a stage, and books its time."""
        if not self._stages:  # the time so far went into planning
            self._since = time.perf_counter()
        if (own := self._stages.get(site)) is None:
            own = self._stages[site] = StageProfile(title_of(site))
        outer = self._switch_to(own)
        try:
            block = read()
        finally:
            self._switch_to(outer)
            self._finished.setdefault(site, own)
        own.elements += block.count
        own.nbytes += block.nbytes
        return block

    def note_op(self, site: Site, seconds: float, *, loops: bool) -> None:
        name = title_of(Site(site.node)) + (", element by element" if loops else "")
        self._running.ops[name] += seconds

    def _switch_to(self, stage: StageProfile) -> StageProfile:
        now, before = time.perf_counter(), self._running
        before.seconds += now - self._since
        self._since, self._running = now, stage
        return before

    def profile(self) -> Profile:
        self._switch_to(self._outside)
        stages = list(self._finished.values())
        if stages:
            self._outside.elements, self._outside.nbytes = stages[-1].elements, stages[-1].nbytes
        return Profile([*stages, self._outside])


def title_of(site: Site) -> str:
    """A node's name, with its op and its line where those say more."""
    name = site.name if site.node.op in site.name else f"{site.name} ({site.node.op})"
    return f"{name} at {site.node.source}" if site.node.source else name


class _Current(threading.local):
    recorder: Recorder | None = None


_current = _Current()


def current_recorder() -> Recorder | None:
    return _current.recorder


def profile_of(start: Callable[[], Iterable[object]], limit: int | None) -> Profile:
    """Times the pass that a function starts, up to `limit` elements."""
    with recording() as recorder:
        deque(islice(start(), limit), maxlen=0)
        return recorder.profile()


@contextmanager
def recording() -> Iterator[Recorder]:
    """Passes that start inside it report to the recorder, and use no other thread."""
    outer, recorder = _current.recorder, Recorder()
    _current.recorder = recorder
    try:
        yield recorder
    finally:
        _current.recorder = outer
