"""`check`: runs the passes over a graph and gathers what they find."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from graphdsl.checker import structure, unrunnable
from graphdsl.checker.colocation import check_colocation
from graphdsl.checker.dead_code import live_findings, tried_functions
from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.fed_counts import allowing_fed_counts
from graphdsl.checker.inference import RESULTS, Inference, Instance, reachable
from graphdsl.checker.rules import all_rules
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.checker.wiring import Edge, Wired, Wiring, is_replaced
from graphdsl.ops_defs import errors, mistakes
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node, Site
from graphdsl.ops_defs.mistakes import Fault, Severity
from graphdsl.ops_defs.types import TensorType


class Report:
    """What `check` found.

    Attributes:
        diagnostics: the errors and warnings; one for each mistake.
        unmodelled: for each op that graphdsl does not model, how many nodes have it.
    """

    def __init__(self, typed: TypedGraph, unmodelled: dict[str, int]) -> None:
        self.typed = typed
        self.unmodelled = unmodelled
        self.diagnostics: list[Diagnostic] = []
        self._reported: set[tuple[str, str]] = set()

    def add(self, findings: Iterable[Diagnostic]) -> None:
        for finding in findings:
            if (key := (finding.code, finding.node)) not in self._reported:
                self._reported.add(key)
                self.diagnostics.append(finding)

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity is Severity.ERROR]

    def type_of(self, tensor: Any) -> TensorType:
        """The inferred type of a top-level tensor, given as `node:index` or as an operand."""
        top = self.typed.instances[0]
        try:
            return top.type_of(top.body.edge(name_of(tensor)))
        except Fault as fault:
            raise errors.NotFoundError(fault.message) from None

    def __repr__(self) -> str:
        return "\n".join(map(str, self.diagnostics)) or "<no findings>"


def name_of(item: Any) -> str:
    """The name of a tensor or an op, given that name or an operand."""
    return item if isinstance(item, str) else str(getattr(item, "name", item))


def check(graph: Graph, fetches: Iterable[Any] | None = None, feeds: Iterable[Any] = ()) -> Report:
    """A report on the whole graph, or on what the fetches need. No graph makes it raise."""
    if not isinstance(graph, Graph):
        raise errors.InvalidArgumentError(
            f"check needs a Graph, such as ops.graph or dataset.graph, found {type(graph).__name__}"
        )
    names = None if fetches is None else _names(fetches)
    inference = Inference(Wiring(graph))
    report = check_nodes(inference, names, _names(feeds))
    if names is None:
        report.diagnostics = allowing_fed_counts(report.diagnostics, inference, report.typed)
    for rule in (unrunnable.unreadable_constants, *all_rules()):
        try:
            report.add(rule(report.typed))
        except Exception as error:
            site = Site(Node(rule.__name__, ""))
            report.add([Diagnostic(mistakes.NOT_CHECKED, site, f"{type(error).__name__}: {error}")])
    return report


def _names(items: Any) -> list[str]:
    is_single = isinstance(items, str) or hasattr(items, "name")
    return [name_of(items)] if is_single else list(map(name_of, items))


def check_nodes(
    inference: Inference, fetches: Sequence[str] | None, feeds: Sequence[str]
) -> Report:
    """Structure, types and colocation: all that a session needs to know before it runs a plan."""
    graph = inference.wiring.graph
    top, findings = _infer_top(inference, fetches, feeds)
    called = list(reachable([top]))
    uncalled = _uncalled(inference, [each for _, each in called]) if fetches is None else []
    called += uncalled
    instances = [instance for _, instance in called]
    tried = tried_functions(instances) if uncalled else set()
    dead = {instance for _, instance in uncalled if instance.function_name in tried}
    unmodelled = structure.unmodelled_nodes(instances)
    report = Report(
        TypedGraph(graph, instances, is_whole=fetches is None),
        {op: len(sites) for op, sites in unmodelled.items()},
    )
    report.add(findings)
    seen_bodies = set()
    for caller, instance in called:
        found = live_findings(instance, runs=instance not in dead)
        report.add(_called_from(caller, each) for each in found)
        if instance.body not in seen_bodies:
            seen_bodies.add(instance.body)
            report.add(structure.duplicate_names(instance.body, instance.nodes))
            report.add(structure.missing_functions(instance))
            report.add(check_colocation(instance))
    lacking = unmodelled | unrunnable.ops_without_kernels(report.typed)
    if fetches is None:
        report.add(structure.unmodelled_ops(unmodelled, are_needed=False))
        report.add(unrunnable.blocked_datasets(report.typed, lacking))
    else:
        report.add(structure.unmodelled_ops(lacking, are_needed=True))
    return report


def _infer_top(
    inference: Inference, fetches: Sequence[str] | None, feeds: Sequence[str]
) -> tuple[Instance, list[Diagnostic]]:
    body = inference.wiring.top
    findings = []
    fed: set[Edge] = set()
    roots: list[Wired] = [body.wired(node.name) for node in body.nodes] if fetches is None else []
    for index, name in enumerate([*feeds, *(fetches or ())]):
        try:
            if index < len(feeds):
                fed.add(body.edge(name))
            elif ":" not in name:
                if not is_replaced(target := body.wired(name), fed):
                    roots.append(target)
            elif (edge := body.edge(name)) not in fed:
                roots.append(edge.source)
        except Fault as fault:
            findings.append(Diagnostic.of(fault, Site(Node(name, ""))))
    return inference.top(roots, fed), findings


def _uncalled(inference: Inference, known: list[Instance]) -> list[tuple[Site | None, Instance]]:
    """Instances of the functions that nothing checked so far calls, with their declared types."""
    functions = inference.wiring.graph.functions
    callees = {
        name
        for function in functions.values()
        for node in function.nodes
        for name in (node.op, *node.function_names())
    }
    seen, covered = set(known), {instance.function_name for instance in known}
    found = []
    # Callers go first, since they tell more of a function's arguments than its declaration does.
    for name in sorted(functions, key=lambda name: name in callees):
        if name not in covered:
            for caller, instance in reachable([inference.instance(functions[name])]):
                if instance not in seen:
                    seen.add(instance)
                    covered.add(instance.function_name)
                    found.append((caller, instance))
    return found


def _called_from(caller: Site | None, finding: Diagnostic) -> Diagnostic:
    if caller is None:
        return finding
    if finding.site.node is RESULTS:
        return attrs.evolve(finding, site=caller)
    return attrs.evolve(finding, notes={caller: "calls the function", **finding.notes})
