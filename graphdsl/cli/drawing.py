"""Draws a checked graph for Graphviz: scopes as boxes, types on edges, findings in red."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Instance
from graphdsl.checker.report import Report
from graphdsl.checker.wiring import Edge, Wired
from graphdsl.ops_defs.errors import printable
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED, DatasetType
from graphdsl.ops_defs.tensors import to_python
from graphdsl.ops_defs.types import TensorType, show

_HEADER = """\
digraph graphdsl {
graph [fontname=Helvetica fontsize=11 compound=true nodesep=0.25 ranksep=0.3 labeljust=l]
node [fontname=Helvetica fontsize=10 shape=box style="rounded,filled" fillcolor=white color=gray40]
edge [fontname=Helvetica fontsize=9 color=gray40 fontcolor=gray30 arrowsize=0.7]"""
_FINDING_STYLE = 'color=red fontcolor=red3 penwidth=2 fillcolor="#ffecec"'
_HANDLE_STYLE = 'fillcolor="#e3effb"'
_ARGUMENT_STYLE = 'fillcolor="#f0f0f0" style="filled"'
_MAX_BOX_DEPTH = 4
_MAX_LISTED_CONSTANTS = 3
_LABEL_WIDTH = 44


def type_label(found: TensorType) -> str:
    """A tensor's type, or what a handle holds."""
    held = found.handle
    if not isinstance(held, DatasetType):
        return held.noun.partition(" ")[2] if held else str(found)
    count = {INFINITE: "endless", UNCOUNTED: "?"}.get(held.cardinality, f"{held.cardinality:,}")
    return f"{count} x {show(list(map(type_label, held.elements)))}"


def as_dot(report: Report) -> str:
    return "\n".join([_HEADER, *_Drawing(report).lines(), "}\n"])


def _quoted(*lines: str) -> str:
    """A DOT string that shows these lines as they are. Graphviz reads `&` as HTML does."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    shown = [
        part for line in lines for part in textwrap.wrap(printable(line), _LABEL_WIDTH, max_lines=4)
    ]
    return '"' + "\\n".join(part.translate(escapes) for part in shown) + '"'


class _Drawing:
    """Writes the DOT lines of a graph. Ids are numbers, so a node's name appears only in labels."""

    def __init__(self, report: Report) -> None:
        self._instances = report.typed.one_per_body()
        self._findings: defaultdict[str, list[Diagnostic]] = defaultdict(list)
        for finding in report.diagnostics:
            self._findings[finding.node].append(finding)
        self._ids: dict[Wired, str] = {}
        self._box_count = 0
        self._function_boxes: dict[str, tuple[str, str]] = {}  # a box, and a node in it

    def lines(self) -> Iterator[str]:
        for instance in self._instances:
            body, shown = instance.body, self._shown(instance)
            self._ids |= {wired: f"n{len(self._ids) + index}" for index, wired in enumerate(shown)}
            if body.function is None:
                yield from self._boxes(instance, shown, 0)
            elif shown:
                box, opening = self._open_box(f"function {body.name}", "dashed")
                self._function_boxes[body.name] = box, self._ids[shown[0]]
                yield from (opening, *self._boxes(instance, shown, 0), "}")
        for instance in self._instances:
            for wired in filter(self._ids.__contains__, instance.nodes):
                yield from self._edges(instance, wired)

    def _shown(self, instance: Instance) -> list[Wired]:
        """The nodes that get a box.

        A constant with no finding is shown inside its readers instead.
        """
        read = {edge.source for wired in instance.nodes for edge in wired.inputs}
        return [
            wired
            for wired in (*instance.body.arguments, *instance.nodes)
            if wired.node.op != "Const" or wired not in read or wired.site.name in self._findings
        ]

    def _open_box(self, title: str, style: str) -> tuple[str, str]:
        self._box_count += 1
        box = f"cluster_{self._box_count}"
        return box, f'subgraph {box} {{ label={_quoted(title)} color=gray60 style="rounded,{style}"'

    def _boxes(self, instance: Instance, nodes: Sequence[Wired], depth: int) -> Iterator[str]:
        by_scope: defaultdict[str, list[Wired]] = defaultdict(list)
        for wired in nodes:
            *scopes, _ = wired.node.name.split("/")
            by_scope[scopes[depth] if depth < min(len(scopes), _MAX_BOX_DEPTH) else ""].append(
                wired
            )
        for scope, members in by_scope.items():
            if scope:
                opening = self._open_box(scope, "solid")[1]
                yield from (opening, *self._boxes(instance, members, depth + 1), "}")
            else:
                yield from (self._node(instance, wired, depth) for wired in members)

    def _node(self, instance: Instance, wired: Wired, depth: int) -> str:
        name, op = wired.node.name.split("/", depth)[-1], wired.node.op
        findings = self._findings.get(wired.site.name, [])
        constants = [
            _constant(instance.type_of(e)) for e in wired.inputs if e.source not in self._ids
        ]
        more = ["..."] if len(constants) > _MAX_LISTED_CONSTANTS else []
        lines = [name if name.startswith(op) or op == "_Arg" else f"{name} ({op})"]
        lines.append(", ".join(constants[:_MAX_LISTED_CONSTANTS] + more))
        lines += [f"{each.code}: {each.message}" for each in findings]
        style = _ARGUMENT_STYLE if op in ("_Arg", "Placeholder") else ""
        if findings or instance.type_of(Edge(wired, 0)).handle:
            style = _FINDING_STYLE if findings else _HANDLE_STYLE
        return f"{self._ids[wired]} [label={_quoted(*lines)} {style}]"

    def _edges(self, instance: Instance, wired: Wired) -> Iterator[str]:
        own = self._ids[wired]
        for edge in dict.fromkeys(wired.inputs):
            if edge.source in self._ids:
                label = _quoted(type_label(instance.type_of(edge)))
                yield f"{self._ids[edge.source]} -> {own} [label={label}]"
        for control in filter(self._ids.__contains__, wired.controls):
            yield f"{self._ids[control]} -> {own} [style=dotted]"
        for name in (wired.node.op, *wired.node.function_names()):
            if name in self._function_boxes and name != instance.function_name:
                box, inner = self._function_boxes[name]
                yield f"{own} -> {inner} [style=dashed lhead={box} color=steelblue]"


def _constant(found: TensorType) -> str:
    if found.value is None or found.value.size > 4:
        return str(found)
    value = to_python(found.value)
    text = repr(value)[1:] if isinstance(value, bytes) else " ".join(str(value).split())
    return text if len(text) <= 24 else f"...{text[-21:]}"
