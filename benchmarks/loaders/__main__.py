"""Times graphdsl beside PyTorch's DataLoader and Grain, on an image job and a text job.

The exit status is 1 if a job fails, or if either of them is faster. TORCH_PYTHON may name another
Python that has torchvision and sentencepiece.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import report
from benchmarks.chart import shown_ratio
from benchmarks.comparing import Entrant, Figures, race
from benchmarks.loaders.data import WRITERS
from benchmarks.loaders.jobs import DATALOADER, DECODER, GRAIN, GRAPHDSL, IMAGE_BATCH, JOBS
from benchmarks.processes import BenchmarkError, Worker
from benchmarks.specs import Reply, Spec

_PACKAGES = {
    DATALOADER: ("torch", "torchvision"),
    GRAIN: ("grain", "opencv-python-headless"),
    GRAPHDSL: ("simplejpeg", "sentencepiece"),
}
_HEADINGS = "Job", "Loader", "Its best form", "Rate", "Memory", "graphdsl's speed to it"


class Trial(NamedTuple):
    seconds: float
    form: str
    verified: Reply


def _trial(side: str, form: str, folder: Path) -> Trial:
    """No other side runs meanwhile, with which this one would share pages of memory."""
    with closing(Worker(side, folder)) as worker:
        verified = worker.run_weighed(form, verify=side != DECODER)
        seconds = worker.run(form)["seconds"]
    print(f"  trial of {side:11}{form:25}{seconds:6.2f} s", flush=True)
    return Trial(seconds, form, verified)


def _compare(name: str, scale: float, folder: Path) -> dict[str, Entrant]:
    job = JOBS[name]
    whole = IMAGE_BATCH * (os.cpu_count() or 1)  # so that no worker has a short batch of images
    items = max(1, round(job.items * scale / whole)) * whole
    spec = Spec(kind="loader", items=items, unit=job.unit, forms=[], pipeline=name)
    (folder / "spec.json").write_text(json.dumps(spec))
    WRITERS[name](folder, items)
    trials = {side: [_trial(side, form, folder) for form in job.forms[side]] for side in job.forms}
    expected = trials[GRAPHDSL][0].verified["checksum"]
    for side in DATALOADER, GRAIN:
        if wrong := [each.form for each in trials[side] if each.verified["checksum"] != expected]:
            raise BenchmarkError(f"the results of {side} ({wrong[0]}) differ from graphdsl's")
    with ExitStack() as stack:
        entrants = {}
        for side, tried in trials.items():
            best = min(tried, key=lambda trial: trial.seconds)
            worker = stack.enter_context(closing(Worker(side, folder)))
            worker.run(best.form)  # warms it up
            entrants[side] = Entrant(worker, spec, best.verified, best.form)
        race(list(entrants.values()))
    return entrants


def _ratio(ours: Figures, theirs: Figures) -> str:
    ratios = ours.over(theirs)
    return f"{shown_ratio(median(ratios))} ({min(ratios):.2f} to {max(ratios):.2f})"


def _rows(name: str, entrants: dict[str, Entrant]) -> Iterator[list[str]]:
    job, ours = JOBS[name], entrants[GRAPHDSL].figures
    for side, entrant in entrants.items():
        figures = entrant.figures
        yield [
            f"`{name}`: {job.summary}" if side == GRAPHDSL else "",
            "JPEG decoding alone" if side == DECODER else side,
            entrant.form,
            report.shown_rate(figures, job.unit),
            "" if side == DECODER else f"{figures.megabytes:.0f} MB",
            "" if side == GRAPHDSL else _ratio(ours, figures),
        ]


def _shortfalls(name: str, entrants: dict[str, Entrant]) -> Iterator[str]:
    for side in DATALOADER, GRAIN:
        if (ratio := median(entrants[GRAPHDSL].figures.over(entrants[side].figures))) < 1:
            yield f"{name} is {ratio:.3g} times {side}, not 1"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.loaders", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", choices=JOBS)
    choice.add_argument("--write", action="store_true", help=f"put the table in {report.PAGE.name}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the amount of data")
    options, load = parser.parse_args(), os.getloadavg()[0]
    rows: list[list[str]] = []
    problems: list[str] = []
    for name in [options.only] if options.only else JOBS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                entrants = _compare(name, options.scale, Path(folder))
            except BenchmarkError as error:
                print(f"{name} failed: {error}")
                return 1
        rows += _rows(name, entrants)
        problems += _shortfalls(name, entrants)
    packages = ", ".join(report.versions(side, *names) for side, names in _PACKAGES.items())
    table = report.markdown(_HEADINGS, rows)
    measured = f"{report.machine(load)}, {packages}. Scale {options.scale:g}.\n\n{table}"
    if options.write:
        report.write_part("loaders", measured)
    print("", measured, *problems or ["every target is met"], sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
