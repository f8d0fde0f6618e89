"""Times graphdsl beside TensorFlow and other tools, on the same data and with equal results.

The exit status is 1 if a workload fails or misses its target. TF_PYTHON may name another Python
that has TensorFlow.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import report
from benchmarks.comparing import Result, compare, measure_growth
from benchmarks.processes import BenchmarkError
from benchmarks.workloads import WORKLOADS


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=f"workloads: {' '.join(WORKLOADS)}"
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help="default: all of them")
    add("--seed", type=int, default=0, help="of the generated data")
    add("--scale", type=float, default=1.0, help="multiplies the amount of data")
    add("--growth", action="store_true", help="also time some workloads on ten times the data")
    add("--write", action="store_true", help=f"put the table and the chart in {report.PAGE.name}")
    add("--data", type=Path, metavar="FOLDER", help="keep the generated data there, to use again")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"unknown workload {unknown[0]}; choose from {' '.join(WORKLOADS)}")
    if options.seed < 0 or not options.scale > 0:
        parser.error("--seed must not be negative, and --scale must be positive")
    if options.write and options.names:
        parser.error("--write replaces the whole table, so name no workload")
    return options


def _run(name: str, options: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = name, options.seed, options.scale, options.data or Path(scratch)
        result = compare(*arguments)
        return result._replace(growth=measure_growth(*arguments)) if options.growth else result


def main() -> int:
    options, load = _options(), os.getloadavg()[0]
    results, failures = [], []
    for name in options.names or WORKLOADS:
        try:
            results.append(_run(name, options))
            print(report.lines(results[-1]), flush=True)
        except (BenchmarkError, OSError) as error:
            failures.append(f"{name} failed: {error}")
            print(failures[-1], flush=True)
    if options.write and failures:
        failures.append(f"{report.PAGE.name} is left as it was")
    elif options.write:
        conditions = report.conditions(results, options.seed, options.scale, load)
        report.write_page(results, conditions)
    problems = failures + [each for result in results for each in result.shortfalls()]
    print("", *problems or ["every target is met"], sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
