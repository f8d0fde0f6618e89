"""Print a graph's signatures and pipelines with their types, draw it, or describe TFDS data."""

from __future__ import annotations

import argparse
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence

from graphdsl.checker.amounts import BUFFERING, buffer_of
from graphdsl.checker.inference import Instance
from graphdsl.checker.pipelines import Pipelines
from graphdsl.checker.ranges.analysis import Analysis, Frame
from graphdsl.checker.report import Report, check
from graphdsl.checker.wiring import Edge, Wired
from graphdsl.cli.drawing import as_dot, type_label
from graphdsl.cli.targets import PATH_HELP, open_target
from graphdsl.cli.terminal import SUCCESS, counted
from graphdsl.data.tfds.features import leaves_of
from graphdsl.data.tfds.folders import TfdsInfo, expect_present, is_tfds_folder
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec.models import ModelInfo, TensorInfo
from graphdsl.ops_defs.families.datasets.handles import DatasetType

_SHOWN_LABELS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=os.path.expanduser, metavar="PATH", help=PATH_HELP)
    parser.add_argument("--fetch", action="append", metavar="NAME", help="only what this needs")
    drawing = parser.add_mutually_exclusive_group()
    drawing.add_argument(
        "--dot", action="store_true", help="write a drawing in Graphviz's language"
    )
    drawing.add_argument("--svg", action="store_true", help="write a picture; needs Graphviz's dot")


def run(arguments: argparse.Namespace) -> int:
    if is_tfds_folder(os.fsencode(arguments.path)):
        return _show_tfds(arguments)
    graphs = open_target(arguments.path).graphs
    for graph in graphs[-1:] if arguments.svg else graphs:
        if arguments.fetch:
            for name in arguments.fetch:
                if graph.node(name.partition(":")[0]) is None:
                    raise errors.NotFoundError(f"the graph has no node {name}")
            graph = graph.pruned(arguments.fetch)
        report = check(graph)
        if arguments.dot or arguments.svg:
            print(as_dot(report) if arguments.dot else _rendered(as_dot(report)), end="")
        else:
            print("\n".join(map(errors.printable, _overview(report))))
    return SUCCESS


def _show_tfds(arguments: argparse.Namespace) -> int:
    if arguments.dot or arguments.svg or arguments.fetch:
        raise errors.InvalidArgumentError("a TFDS folder holds no graph; leave the options out")
    info = TfdsInfo(arguments.path)
    lines = [f"TFDS dataset {info.name} {info.version}, as {info._file_format.decode()}", ""]
    shards = {name: len(lengths) for name, lengths in info._lengths.items()}
    splits = [
        (x, counted(n, "example"), counted(shards[x], "shard")) for x, n in info.splits.items()
    ]
    features = []
    for path, leaf, outer in leaves_of(info._features):
        within = "".join("dataset of " if each.is_dataset else "sequence of " for each in outer)
        names = info.label_names.get(name := "/".join(path), [])
        shown = ", ".join(names[:_SHOWN_LABELS]) + ", ..." * (len(names) > _SHOWN_LABELS)
        features.append((name, f"{within}{leaf}", shown))
    lines += ["splits", *_table(splits), "", "features", *_table(features)]
    print("\n".join(map(errors.printable, lines)))
    expect_present(info._shards("all").paths)
    return SUCCESS


def _rendered(dot: str) -> str:
    try:
        done = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, encoding="utf-8")
    except FileNotFoundError:
        raise errors.FailedPreconditionError(
            "--svg needs the program dot: install Graphviz, or use --dot and any DOT viewer"
        ) from None
    if done.returncode:
        raise errors.UnknownError(f"dot failed: {done.stderr[:300]}; draw less, with --fetch")
    return done.stdout


def _overview(report: Report) -> Iterator[str]:
    graph = report.typed.graph
    yield (
        f"{counted(len(graph.nodes), 'node')}, {counted(len(graph.functions), 'function')}, "
        f"{counted(len(report.diagnostics), 'finding')}"
    )
    top = report.typed.instances[0]
    if graph.model is not None and graph.model.signatures:
        yield from _signatures(graph.model)
    elif fed := [each for each in top.nodes if each.node.op == "Placeholder"]:
        yield from ("", "placeholders")
        yield from _table([(each.node.name, str(top.type_of(Edge(each, 0)))) for each in fed])
    pipelines = Pipelines(report.typed)
    buffers = {
        (node.wired, node.instance): f"holds {buffer}"
        for node in report.typed.nodes(*BUFFERING)
        if (buffer := buffer_of(pipelines, node))
    }
    analysis = Analysis(report.typed)
    for instance in report.typed.one_per_body():
        yield from _pipelines(analysis.general(instance), buffers)


def _signatures(model: ModelInfo) -> Iterator[str]:
    for name, signature in model.signatures.items():
        yield from ("", f"signature {name}")
        yield from _table(_tensors("in", signature.inputs) + _tensors("out", signature.outputs))
    if model.assets:
        yield from ("", "assets", *(f"  {file}" for file in sorted(set(model.assets.values()))))


def _tensors(side: str, tensors: Mapping[str, TensorInfo]) -> list[tuple[str, ...]]:
    return [
        (
            side,
            name,
            f"{'' if info.layout == 'dense' else f'{info.layout} '}{info.dtype}{info.shape}",
        )
        for name, info in tensors.items()
    ]


def _pipelines(frame: Frame, buffers: Mapping[tuple[Wired, Instance], str]) -> Iterator[str]:
    """Each dataset that no other is made from, after the stages that lead to it."""
    instance = frame.instance
    stages = [
        w for w in instance.nodes if isinstance(instance.type_of(Edge(w, 0)).handle, DatasetType)
    ]
    position = {wired: index for index, wired in enumerate(stages)}
    read = {edge.source for wired in stages for edge in wired.inputs}
    for last in (wired for wired in stages if wired not in read):
        lineage: list[Wired] = [last]
        seen = {last}
        for wired in lineage:
            sources = {edge.source for edge in wired.inputs if edge.source in position} - seen
            lineage += sources
            seen |= sources
        rows = [
            (
                wired.node.name,
                wired.node.op,
                type_label(instance.type_of(Edge(wired, 0))),
                "; ".join(filter(None, [_ranges(frame, wired), buffers.get((wired, instance))])),
            )
            for wired in sorted(lineage, key=position.__getitem__)
            if wired.node.op != "Identity"
        ]
        if rows:
            yield from ("", f"pipeline {last.site.name}", *_table(rows))


def _ranges(frame: Frame, stage: Wired) -> str:
    """The bounds of a dataset's components, if any are known."""
    dataset, held = frame.instance.type_of(Edge(stage, 0)), frame.range_of(Edge(stage, 0)).held
    assert isinstance(dataset.handle, DatasetType)
    components = zip(held or (), dataset.handle.elements, strict=False)
    labels = [bounds.label(found.dtype) for bounds, found in components]
    return f"values ({', '.join(each or '?' for each in labels)})" if any(labels) else ""


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
