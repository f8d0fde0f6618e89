"""Times the sides of one workload in turns, once their results are known to be equal."""

from __future__ import annotations

import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.processes import BenchmarkError, Worker, prepare
from benchmarks.specs import Reply, Spec
from benchmarks.workloads import OURS, TENSORFLOW, WORKLOADS

_LEAST_ROUNDS, _MOST_ROUNDS = 3, 7
_BUDGET = 20.0  # the seconds of rounds after which only the least are run
_TRIAL = 0.5  # the seconds that each of TensorFlow's forms gets to show its speed
_STEADY = 0.75  # the share of its rate that a workload should keep at ten times the data


class Figures(NamedTuple):
    rates: list[float]  # in each round
    megabytes: float

    @property
    def rate(self) -> float:
        return median(self.rates)

    def over(self, other: Figures) -> list[float]:
        """The ratio of the rates in each round."""
        return [a / b for a, b in zip(self.rates, other.rates, strict=True)]


class Growth(NamedTuple):
    """graphdsl at ten times the data."""

    share: float  # of the smaller run's rate
    megabytes: tuple[float, float]  # of the smaller run, and the larger


class Result(NamedTuple):
    name: str
    unit: str
    form: str  # TensorFlow's fastest
    tensorflow: Figures
    sides: dict[str, Figures]
    growth: Growth | None = None

    def ratio(self, side: str) -> float:
        return median(self.sides[side].over(self.tensorflow))

    def shortfalls(self) -> list[str]:
        target = WORKLOADS[self.name].target
        found = [
            f"{self.name} ({side}) is {self.ratio(side):.3g} times TensorFlow, not {target:g}"
            for side in self.sides
            if side in OURS and self.ratio(side) < target
        ]
        if self.growth is not None and self.growth.share < _STEADY:
            found.append(f"{self.name} keeps {self.growth.share:.0%} of its rate as the data grows")
        return found


class Entrant:
    """A worker in one form, whose every pass must be as long as the verified one."""

    def __init__(self, worker: Worker, spec: Spec, verified: Reply, form: str = "") -> None:
        self.worker = worker
        self.form = form
        self.figures = Figures([], verified["megabytes"])
        self._items = spec["items"]
        self._count = verified["count"]

    def run(self) -> None:
        reply = self.worker.run(self.form)
        if reply["count"] != self._count:
            raise BenchmarkError(f"{self.worker.side} gave {reply['count']} of {self._count}")
        self.figures.rates.append(self._items / reply["seconds"])


def race(entrants: list[Entrant]) -> None:
    deadline = time.monotonic() + _BUDGET
    for finished in range(_MOST_ROUNDS):
        if finished >= _LEAST_ROUNDS and time.monotonic() > deadline:
            return
        for entrant in entrants:
            entrant.run()


def _fastest_forms(tensorflow: Worker, forms: list[str]) -> list[str]:
    """The best two in a short trial. Both run in every round, in case the trial erred."""
    if len(forms) <= 2:
        return forms
    trials = {form: tensorflow.run(form, cap=_TRIAL) for form in forms}
    return sorted(forms, key=lambda form: trials[form]["seconds"] / trials[form]["count"])[:2]


def compare(name: str, seed: int, scale: float, store: Path) -> Result:
    folder, spec = prepare(name, seed, scale, store)
    with ExitStack() as stack:
        tensorflow, *others = (
            stack.enter_context(closing(Worker(side, folder, spec["kind"] == "cold")))
            for side in (TENSORFLOW, *WORKLOADS[name].sides)
        )
        expected = tensorflow.run(spec["forms"][0], verify=True)
        rest = []
        for worker in others:
            reply = worker.run(verify=True)
            if reply["checksum"] != expected["checksum"]:
                raise BenchmarkError(f"the results of {worker.side} differ from TensorFlow's")
            rest.append(Entrant(worker, spec, reply))
        forms = _fastest_forms(tensorflow, spec["forms"])
        theirs = [Entrant(tensorflow, spec, expected, form) for form in forms]
        race(theirs + rest)
    best = max(theirs, key=lambda entrant: entrant.figures.rate)
    sides = {entrant.worker.side: entrant.figures for entrant in rest}
    return Result(name, spec["unit"], best.form, best.figures, sides)


def measure_growth(name: str, seed: int, scale: float, store: Path) -> Growth | None:
    """Races graphdsl against itself, on two amounts of data."""
    workload = WORKLOADS[name]
    if workload.growth is None:
        return None
    with ExitStack() as stack:
        entrants = []
        for factor in workload.growth:
            folder, spec = prepare(name, seed, scale * factor, store)
            worker = stack.enter_context(closing(Worker(workload.sides[0], folder)))
            entrants.append(Entrant(worker, spec, worker.run(verify=True)))
        race(entrants)
    small, large = (entrant.figures for entrant in entrants)
    return Growth(median(large.over(small)), (small.megabytes, large.megabytes))
