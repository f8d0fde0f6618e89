"""Find the mistakes in graphs before they run.

Exit status: 0 with no error, 1 with errors (or warnings, under --strict), 2 if it could not run.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.report import check
from graphdsl.cli.findings import WRITERS, Finding
from graphdsl.cli.settings import FORMATS, Settings, read_settings
from graphdsl.cli.targets import PATH_HELP, ProgramError, holds_other_message, open_target
from graphdsl.cli.terminal import COULD_NOT_RUN, FAILURE, SUCCESS, complain, counted
from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.errors import OpError, printable
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node, Site, SourceLine, node_name
from graphdsl.ops_defs.mistakes import Severity

if TYPE_CHECKING:
    from graphdsl.data_lint.report import DataReport


def _listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=os.path.expanduser, metavar="PATH", help=PATH_HELP)
    codes = {"action": "extend", "type": _listed, "metavar": "CODES"}
    add("--select", **codes, help="report only these: codes, their starts (GD6) or rule names")  # type: ignore[arg-type]
    add("--ignore", **codes, help="do not report these")  # type: ignore[arg-type]
    add("--fetch", action="append", metavar="NAME", help="check only what this tensor or op needs")
    add("--strict", action=argparse.BooleanOptionalAction, help="fail on warnings too")
    add("--data", action=argparse.BooleanOptionalAction, help="also sample the files a graph names")
    add("--graphs-only", action="store_true", help="pass over text protos of other kinds")
    add("--format", choices=FORMATS, help="how to write the findings (default: text)")


class _Lint:
    """Gathers the findings of all paths."""

    def __init__(self, settings: Settings, fetches: Sequence[str] | None) -> None:
        self.settings = settings
        self.fetches = fetches
        self.findings: list[Finding] = []
        self.unmodelled: Counter[str] = Counter()
        self.node_count = 0
        self.data: list[DataReport] = []

    def add(self, path: str) -> None:
        found = (f for f in self._find(path) if self.settings.reports(f.diagnostic.mistake))
        self.findings += sorted(found, key=lambda f: (f.place.file, f.place.line or 0))

    def _find(self, path: str) -> Iterator[Finding]:
        try:
            target = open_target(path)
        except ProgramError as error:
            if not isinstance(error.cause, OpError):
                raise
            found = _diagnostic_of(error.cause, error)
            if not self.settings.reports(found.mistake):
                raise  # the graph is unchecked, which must not pass for clean
            yield Finding(found, error.file)
            return
        for graph in self._with_fetches(target.graphs):
            report = check(graph, self.fetches)
            self.unmodelled.update(report.unmodelled)
            self.node_count += sum(1 for _ in graph.all_nodes())
            yield from (Finding(each, target.file) for each in report.diagnostics)
            if self.settings.data:
                from graphdsl.data_lint.report import check_data  # it loads the executor

                self.data.append(check_data(graph, report, self.fetches))
                yield from (Finding(each, target.file) for each in self.data[-1].diagnostics)

    def _with_fetches(self, graphs: list[Graph]) -> list[Graph]:
        """Those of a program's graphs that have all the fetches, or else its first."""
        names = [node_name(name) for name in self.fetches or ()]
        return [graph for graph in graphs if all(map(graph.node, names))] or graphs[:1]

    def summary(self) -> str:
        counts = Counter(each.diagnostic.severity for each in self.findings)
        found = ", ".join(counted(counts[severity], severity) for severity in Severity)
        text = f"{found} in {counted(self.node_count, 'node')}" if self.node_count else found
        if self.data:
            text += f"; {self._data_summary()}"
        if not self.unmodelled:
            return text
        names = [name for name, _ in self.unmodelled.most_common(5)]
        listed = ", ".join(names) + (", ..." if len(self.unmodelled) > len(names) else "")
        return printable(
            f"{text}; types not checked at {counted(self.unmodelled.total(), 'node')} of "
            f"{counted(len(self.unmodelled), 'op')} that graphdsl does not model ({listed})"
        )

    def _data_summary(self) -> str:
        named = {path for each in self.data for path in each.named}
        opened = {path for each in self.data for path in each.opened}
        text = f"sampled {len(opened):,} of {counted(len(named), 'file')}"
        if unnamed := sum(each.unnamed for each in self.data):
            text += f", but none for {counted(unnamed, 'node')} whose file names are unknown"
        return text


def _diagnostic_of(cause: OpError, error: ProgramError) -> Diagnostic:
    """The finding for an error that a builder raised, which ended the user's program."""
    if isinstance(cause.diagnostic, Diagnostic):
        return cause.diagnostic
    source = SourceLine(error.file, error.line) if error.line else None
    site = Site(Node(cause.node or "", "", source=source))
    return Diagnostic(mistakes.PROGRAM_FAILED, site, cause.message)


def run(arguments: argparse.Namespace) -> int:
    lint = _Lint(read_settings(arguments), arguments.fetch)
    unreadable = 0
    paths = dict.fromkeys(arguments.paths)
    for path in paths:
        try:
            lint.add(path)
        except OpError as error:
            if arguments.graphs_only and holds_other_message(path):
                print(printable(f"{path}: passed over, since it is no graph"), file=sys.stderr)
                continue
            complain(error)
            unreadable += 1
    print(WRITERS[lint.settings.format](lint.findings), end="")
    if lint.settings.format == "text" and unreadable < len(paths):
        print(lint.summary())
    if unreadable:
        return COULD_NOT_RUN
    failing = tuple(Severity) if lint.settings.strict else (Severity.ERROR,)
    return FAILURE if any(f.diagnostic.severity in failing for f in lint.findings) else SUCCESS
