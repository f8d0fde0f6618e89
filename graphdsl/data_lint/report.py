"""`check_data`: traces a graph, samples its files and gathers what the checks find."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import attrs

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.report import Report
from graphdsl.checker.rules.data import MISSING_ASSET
from graphdsl.checker.wiring import Edge, Wired, Wiring
from graphdsl.data_lint.certainty import Exposure
from graphdsl.data_lint.columns import check_columns
from graphdsl.data_lint.features import check_features
from graphdsl.data_lint.parsers import Trial, portions_of
from graphdsl.data_lint.patterns import check_searches
from graphdsl.data_lint.ranges import check_ranges
from graphdsl.data_lint.raw_bytes import check_raw_bytes, layouts_of
from graphdsl.data_lint.sampling import Sampler
from graphdsl.data_lint.sources import Sources, lfs_pointer
from graphdsl.data_lint.stages import Step
from graphdsl.data_lint.tracing import STORES, Trace, trace
from graphdsl.data_lint.values import File, Reach, Records, Value, any_of, is_constant, op_of
from graphdsl.executor.initializers import initializers_for
from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.filesystem.files import display_path, is_remote
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node, Site, node_name
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.sharing import can_share, resource_of
from graphdsl.ops_defs.strings import Strings

_MAX_NOTES = 5


class DataReport(NamedTuple):
    """What was found, and how much was looked at.

    Attributes:
        named: the paths that the graph names.
        opened: those of them that were sampled.
        unnamed: how many nodes read files whose names come only when the graph runs.
    """

    diagnostics: list[Diagnostic]
    named: Collection[bytes] = ()
    opened: Collection[bytes] = ()
    unnamed: int = 0


def check_data(graph: Graph, report: Report, fetches: Sequence[str] | None = None) -> DataReport:
    """`report` is the checker's: a node that it found broken is left alone. It never raises."""
    try:
        return _check(graph, report, fetches)
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        return DataReport([Diagnostic(mistakes.NOT_CHECKED, Site(Node("--data", "")), message)])


def _check(whole: Graph, report: Report, fetches: Sequence[str] | None) -> DataReport:
    broken = {each.node for each in report.errors}
    graph = whole if fetches is None else _needed(whole, fetches)
    wiring, assets = Wiring(graph), _assets(whole)
    traced = trace(wiring, dict(_fed(wiring, whole, assets)), with_uncalled=fetches is None)
    sampler, exposure = Sampler(), Exposure(graph, traced.bodies)
    found: list[Diagnostic] = []
    if not traced.written:  # or else the graph may write what it looks for
        found += check_searches(traced.searches)
    sources = Sources(traced, sampler, exposure, set(assets.values()))
    for reader, its_files in _by_reader(traced).items():
        if reader.site.name not in broken:
            found += sources.check(reader, its_files)
    layouts = cache(lambda: layouts_of(report.typed))
    parsers = []
    for step, records in _by_parser(traced):
        if step.wired.site.name not in broken:
            portions = portions_of(records, sampler.samples)
            trial = Trial(step.wired, portions, exposure.at(step.wired))
            if step.op == "DecodeRaw":
                found += check_raw_bytes(
                    trial, step.given["out_type"], layouts()[step.wired.site.name]
                )
            else:
                found += _check_parser(step, trial)
                parsers.append((step, records))
    found += check_ranges(report, sampler, parsers)
    named = {file.path for file in traced.files}
    unread = {n: path for n, path in assets.items() if path not in named and not fetches}
    found += _check_assets(graph, unread, sampler)
    unnamed = traced.unnamed - {file.reader for file in traced.files}
    return DataReport(_merged(found), {*named, *unread.values()}, sampler.opened, len(unnamed))


def _merged(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    """One fault in a file is one finding, however many nodes meet it."""
    firsts: dict[tuple[str, str], Diagnostic] = {}
    for each in found:
        first = firsts.setdefault((each.code, each.message), each)
        if each.site != first.site and len(first.notes) < _MAX_NOTES:
            notes = {**first.notes, each.site: "has the same fault"}
            firsts[each.code, each.message] = attrs.evolve(first, notes=notes)
    return list(firsts.values())


def _needed(graph: Graph, fetches: Sequence[str]) -> Graph:
    """What the fetches need, and what fills the tables, iterators and queues among that."""
    wiring = Wiring(graph)
    stores = [node for node in graph.nodes if op_of(wiring.top.wired(node.name)) in STORES]
    names = {*fetches, *(each for name in fetches for each in initializers_for(graph, name))}
    while True:
        needed = graph.pruned(names)
        resources = {resource_of(node) for node in needed.nodes if can_share(node.op)}
        filling = {
            store.name
            for store in stores
            if (handle := _handle_of(graph, store)) and resource_of(handle) in resources
        }
        if filling <= names:
            return needed
        names |= filling


def _handle_of(graph: Graph, store: Node) -> Node | None:
    inputs = (graph.node(node_name(name)) for name in store.inputs[:2])
    return next((node for node in inputs if node and can_share(node.op)), None)


def _assets(graph: Graph) -> dict[str, bytes]:
    if graph.model is None or graph.folder is None:
        return {}
    root = os.path.join(graph.folder, "assets").removeprefix(os.path.join(os.getcwd(), ""))
    return {name: os.fsencode(os.path.join(root, f)) for name, f in graph.model.assets.items()}


def _fed(wiring: Wiring, graph: Graph, assets: dict[str, bytes]) -> Iterator[tuple[Edge, Value]]:
    """The tensors of a model that are fed when it runs, with the value of each if it is known."""
    if graph.model is None:
        return
    inputs = (info for each in graph.model.signatures.values() for info in each.inputs.values())
    for name in (*(name for info in inputs for name in info.tensors), *graph.model.assets):
        try:
            yield wiring.top.edge(name), Strings.scalar(assets[name]) if name in assets else None
        except Fault:
            continue


def _check_assets(graph: Graph, assets: dict[str, bytes], sampler: Sampler) -> Iterator[Diagnostic]:
    """Finds missing assets and Git LFS pointers, also among files that only custom ops read."""
    for path, name in {path: node_name(name) for name, path in assets.items()}.items():
        site = Site(graph.node(name) or Node(name, ""))
        if is_remote(path):
            continue
        if not os.path.exists(path):
            yield Diagnostic(MISSING_ASSET, site, f"the asset {display_path(path)} is missing")
        elif os.path.isfile(path) and os.access(path, os.R_OK) and sampler.may_open(path):
            sampler.opened.add(path)
            yield from (
                Diagnostic(p.mistake, site, p.message, help=p.help) for p in lfs_pointer(path)
            )


def _by_reader(traced: Trace) -> dict[Wired, dict[File, Reach]]:
    grouped: defaultdict[Wired, dict[File, Reach]] = defaultdict(dict)
    for file, reach in traced.files.items():
        grouped[file.reader][file] = reach
    return grouped


def _by_parser(traced: Trace) -> Iterator[tuple[Step, Records]]:
    """All the records that reach a node, for each set of keys and defaults that it is given."""
    grouped: defaultdict[object, list[tuple[Step, Records]]] = defaultdict(list)
    for step, records in traced.parses:
        settings = _settings(step)
        if all(map(is_constant, settings)):
            grouped[step.wired, *map(_content, settings)].append((step, records))
    for uses in grouped.values():
        joined = any_of(records for _, records in uses)
        assert isinstance(joined, Records)
        yield uses[0][0], joined


def _settings(step: Step) -> list[Value]:
    assert step.wired.signature is not None
    names = step.wired.signature.inputs.places
    groups = (step.given[name] for name in names if name.endswith(("keys", "defaults", "empty")))
    return [each for group in groups for each in (group if isinstance(group, list) else [group])]


def _content(constant: Value) -> object:
    return tuple(constant.items()) if isinstance(constant, Strings) else constant.tobytes()  # type: ignore[union-attr]


def _check_parser(step: Step, trial: Trial) -> Iterable[Diagnostic]:
    check = check_columns if step.op == "DecodeCSV" else check_features
    try:
        return list(check(trial, step.given)) if trial.portions else ()
    except OpError:  # the spec is wrong whatever the records are, which is the checker's to say
        return ()
