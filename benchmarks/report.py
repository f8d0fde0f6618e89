"""Words the results: lines for the terminal, and the table of docs/performance.md."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.chart import draw, shown_ratio
from benchmarks.comparing import Figures, Growth, Result
from benchmarks.processes import ROOT, python_for
from benchmarks.workloads import BUILT, OURS, SAVED, TENSORFLOW, WORKLOADS

PAGE = ROOT / "docs/performance.md"
_HEADINGS = (
    *("Workload", "TensorFlow", "Saved graph", "Our builders", "Target"),
    *("Other tool", "At 10 times the data"),
)


def shown_rate(figures: Figures, unit: str) -> str:
    return f"{float(f'{figures.rate:.3g}'):,.12g} {unit}/s"


def judged_ratio(ratio: float, target: float) -> str:
    verdict = (" slower" if ratio < 1 else "") + (" below target" if ratio < target else "")
    return f"**{shown_ratio(ratio)}{verdict}**" if verdict else shown_ratio(ratio)


def _growth(growth: Growth) -> str:
    small, large = growth.megabytes
    return f"{growth.share:.0%} of the rate; {small:.0f} to {large:.0f} MB"


def lines(result: Result) -> str:
    def line(side: str, figures: Figures, remark: str) -> str:
        rate = shown_rate(figures, result.unit)
        return f"  {side:11}{rate:>24} {figures.megabytes:5.0f} MB  {remark}"

    shown = [result.name, line(TENSORFLOW, result.tensorflow, result.form)]
    for side, figures in result.sides.items():
        ratios = figures.over(result.tensorflow)
        spread = f"{min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} rounds"
        shown.append(line(side, figures, f"ratio {result.ratio(side):.2f} ({spread})"))
    if result.growth is not None:
        shown.append(f"  at 10 times the data: {_growth(result.growth)}")
    return "\n".join(shown)


def _cells(result: Result) -> list[str]:
    workload = WORKLOADS[result.name]

    def cell(side: str) -> str:
        if side not in result.sides:
            return ""
        shown = judged_ratio(result.ratio(side), workload.target if side in OURS else 0)
        return f"{shown}, {result.sides[side].megabytes:.0f} MB"

    ours = max(result.ratio(side) for side in result.sides if side in OURS)
    others = [
        f"{side} {cell(side)}" + (", **faster than graphdsl**" if result.ratio(side) > ours else "")
        for side in result.sides
        if side not in OURS
    ]
    return [
        f"`{result.name}`: {workload.summary}",
        f"{shown_rate(result.tensorflow, result.unit)}, {result.tensorflow.megabytes:.0f} MB",
        cell(SAVED),
        cell(BUILT),
        f"{workload.target:g}",
        "; ".join(others),
        "" if result.growth is None else _growth(result.growth),
    ]


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def _processor() -> str:
    described = Path("/proc/cpuinfo")  # on Linux, `platform` tells only the architecture
    named = re.search(r"model name\s*: (.*)", described.read_text() if described.exists() else "")
    return named[1] if named else platform.processor() or platform.machine()


def machine(load: float) -> str:
    """`load` is the load average before the run."""
    return (
        f"{os.cpu_count()} cores of {_processor()}, {platform.system()}, with a load average of "
        f"{load:.1f} before the run.\nPython {platform.python_version()}"
    )


def _printed(side: str, program: str) -> str:
    command = [python_for(side), "-c", program]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()


def versions(side: str, *packages: str) -> str:
    """Of the packages in the Python that runs a side."""
    program = "from importlib.metadata import version; print(version({!r}))"
    return ", ".join(f"{name} {_printed(side, program.format(name))}" for name in packages)


def conditions(results: Sequence[Result], seed: int, scale: float, load: float) -> str:
    theirs = _printed(TENSORFLOW, "import tensorflow; print(tensorflow.__version__)")
    tools = sorted({side for result in results for side in result.sides} - set(OURS))
    packages = versions(BUILT, "numpy", *tools)
    return f"{machine(load)}, TensorFlow {theirs}, {packages}. Seed {seed}, scale {scale:g}.\n"


def write_part(name: str, text: str) -> None:
    """Replaces what stands between the page's two marks of that name."""
    start, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->"
    before, rest = PAGE.read_text("utf-8").split(start)
    _, after = rest.split(end)
    PAGE.write_text(before + start + text + end + after, "utf-8")


def write_page(results: Sequence[Result], conditions: str) -> None:
    """Replaces the table of the workloads, and the chart beside the page."""
    write_part("results", f"{conditions}\n{markdown(_HEADINGS, map(_cells, results))}")
    ratios = {each.name: {side: each.ratio(side) for side in each.sides} for each in results}
    PAGE.with_suffix(".svg").write_text(draw(ratios), "utf-8")
