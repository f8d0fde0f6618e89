"""Puts a race of real pipelines against TensorFlow into docs/performance.md, with a chart."""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from statistics import geometric_mean

from benchmarks import chart, report
from benchmarks.workloads import SAVED

_SIDE = r"(?P<{0}_seconds>[\d.]+) s +[\d.]+ cores +(?P<{0}_megabytes>\d+) MB"
_LINE = re.compile(
    rf"^(?P<name>\w+) +tf +{_SIDE.format('their')} \w+ +graphdsl +{_SIDE.format('our')}"
    r" +ratio (?P<ratio>[\d.]+)$",
    re.MULTILINE,
)
_HEADINGS = "Pipeline", "TensorFlow", "graphdsl", "Ratio", "Target"


def _cells(line: re.Match[str], target: float) -> list[str]:
    return [
        f"`{line['name']}`",
        *(f"{line[f'{s}_seconds']} s, {line[f'{s}_megabytes']} MB" for s in ("their", "our")),
        report.judged_ratio(float(line["ratio"]), target),
        f"{target:g}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pipelines", description=__doc__)
    parser.add_argument("results", type=Path, help="a file with the lines that the race printed")
    parser.add_argument("targets", type=Path, help="a JSON file with each pipeline's target")
    options = parser.parse_args()
    targets: dict[str, float] = json.loads(options.targets.read_text())
    lines = {line["name"]: line for line in _LINE.finditer(options.results.read_text())}
    if missing := [name for name in targets if name not in lines]:
        parser.error(f"{options.results} has no figure for {', '.join(missing)}")
    ratios = {name: float(lines[name]["ratio"]) for name in targets}
    names = sorted(ratios, key=ratios.__getitem__, reverse=True)
    summary = (
        f"The geometric mean is {chart.shown_ratio(geometric_mean(ratios.values()))}, and "
        f"{sum(ratios[name] >= targets[name] for name in names)} of {len(names)} meet their target."
    )
    table = report.markdown(_HEADINGS, [_cells(lines[name], targets[name]) for name in names])
    report.write_part("pipelines", f"{summary}\n\n{table}")
    picture = chart.draw({name: {SAVED: ratios[name]} for name in names})
    report.PAGE.with_name("pipelines.svg").write_text(picture, "utf-8")


if __name__ == "__main__":
    main()
