"""Run a graph or a model's signature, and print its values or elements as JSON lines.

Exit status: 0 on success, 1 if the graph failed, 2 if it could not be run.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any

from graphdsl.checker.report import Report, check, name_of
from graphdsl.cli.targets import PATH_HELP, Target, open_target
from graphdsl.cli.terminal import FAILURE, SUCCESS, complain
from graphdsl.cli.values import FEED_HELP, as_json, parse_value, split_feed
from graphdsl.cli.writes import refuse_writes
from graphdsl.executor.initializers import initializers_for
from graphdsl.executor.pipeline.iteration import iterate
from graphdsl.executor.profiling import profile_of
from graphdsl.executor.scheduling.deadlines import time_limit
from graphdsl.executor.session import Session
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.exports import SPEC_ATTR, result_node
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import node_name
from graphdsl.ops_defs.loading import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=os.path.expanduser, metavar="PATH", help=PATH_HELP)
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--fetch", action="append", metavar="NAME", help="a tensor or op (default: the dataset)")
    choose("--signature", metavar="NAME", help="a SavedModel's signature; --feed gives its inputs")
    add("--tag", action="append", help="a tag of the signature's MetaGraph (default: serve)")
    add("--feed", action="append", default=[], metavar="NAME=VALUE", help=FEED_HELP)
    add("--limit", type=_natural, metavar="N", help="print at most N elements of a dataset")
    add("--timeout", type=float, metavar="SECONDS", help="stop a run that takes longer")
    add("--profile", action="store_true", help="print where a dataset's time goes instead")
    add("--allow-writes", action="store_true", help="let the graph write files")


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"wanted a count from 0, found {text!r}")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    if arguments.signature is not None:
        _refuse_profile(arguments)
        results = _signature_results(arguments)
    elif arguments.tag:
        raise errors.InvalidArgumentError("--tag chooses among signatures; add --signature NAME")
    else:
        results = _results(open_target(arguments.path), arguments)
    try:
        with nullcontext() if arguments.timeout is None else time_limit(arguments.timeout):
            if arguments.profile:
                print(profile_of(lambda: results, arguments.limit))
            else:
                for result in islice(results, arguments.limit):
                    print(as_json(result))
    except errors.OpError as error:
        complain(error)
        return FAILURE
    return SUCCESS


def _signature_results(arguments: argparse.Namespace) -> Iterable[Any]:
    """Refuses what may not be run, before the model has run any op."""
    from graphdsl.models.model import Model
    from graphdsl.models.state import ModelState

    state = ModelState(load(arguments.path, tags=arguments.tag), arguments.path)
    signature = Model(state).signatures[arguments.signature]
    info = state.info.signatures[signature.name]
    if not arguments.allow_writes:
        refuse_writes(state.graph, [*info.fetches, *state.setup_ops], info.feeds)
    texts = {name for name, spec in signature.inputs.items() if spec.dtype is STRING}
    given = map(split_feed, arguments.feed)
    inputs = {name: parse_value(text, is_text=name in texts) for name, text in given}

    def results() -> Iterator[Any]:
        state.prepare(signature.name)
        yield signature(**inputs)

    return results()


def _results(target: Target, arguments: argparse.Namespace) -> Iterable[Any]:
    """Chooses what to run and refuses what may not be. Nothing runs until they are iterated."""
    chosen = None if arguments.fetch else _chosen_value(target)
    graph = target.graphs[-1] if chosen is None else nest.flatten_parts(chosen)[0].graph
    report = check(graph)
    if chosen is None:
        chosen = {name: _tensor_or_op(report, name) for name in arguments.fetch or _sink(report)}
    names = list(map(name_of, nest.flatten_parts(chosen)))
    feeds = _feeds(report, arguments.feed)
    initializers = list(dict.fromkeys(i for name in names for i in initializers_for(graph, name)))
    if not arguments.allow_writes:
        refuse_writes(graph, [*names, *initializers], feeds)
    if _is_dataset_object(chosen):
        return _elements(graph, names[0], feeds) if feeds else _lazily(chosen)
    if len(names) == 1 and _is_dataset(report, names[0]):
        if not feeds and _is_exported(graph, names[0]):
            return _exported(graph)
        return _elements(graph, names[0], feeds)
    _refuse_profile(arguments)
    return _step(graph, chosen, feeds, initializers)


def _refuse_profile(arguments: argparse.Namespace) -> None:
    if arguments.profile:
        raise errors.InvalidArgumentError("--profile times a dataset; choose one with --fetch")


def _is_dataset_object(value: Any) -> bool:
    return hasattr(value, "element_spec") and hasattr(value, "handle")


def _chosen_value(target: Target) -> Any:
    """The program's value that was named, or else the last of its datasets."""
    values = list(target.values.values())
    if target.is_named and all(hasattr(each, "name") for each in nest.flatten_parts(values)):
        return values[0]
    return next(filter(_is_dataset_object, reversed(values)), None)


def _is_dataset(report: Report, name: str) -> bool:
    return ":" in name and isinstance(report.type_of(name).handle, DatasetType)


def _tensor_or_op(report: Report, name: str) -> str:
    """A bare name means the node's first output, if it has one."""
    top = report.typed.instances[0]
    if report.typed.graph.node(node_name(name)) is None:
        raise errors.NotFoundError(f"the graph has no node {node_name(name)}")
    return f"{name}:0" if ":" not in name and top.types.get(top.body.wired(name)) else name


def _sink(report: Report) -> list[str]:
    """The one dataset that no other is made from."""
    graph = report.typed.graph
    datasets = [n for n in graph.nodes if _is_dataset(report, _tensor_or_op(report, n.name))]
    read = {node_name(name) for node in datasets for name in node.inputs}
    sinks = [node.name for node in datasets if node.name not in read]
    if len(sinks) != 1:
        found = f"the datasets {', '.join(sinks[:10])}" if sinks else "no dataset"
        options = "--signature or --fetch" if graph.folder else "--fetch"
        raise errors.InvalidArgumentError(
            f"the graph ends in {found}; say what to run with {options} (see `graphdsl show`)"
        )
    return sinks


def _feeds(report: Report, given: Sequence[str]) -> dict[str, Any]:
    texts = {_tensor_or_op(report, name): text for name, text in map(split_feed, given)}
    return {
        name: parse_value(text, is_text=report.type_of(name).dtype is STRING)
        for name, text in texts.items()
    }


def _lazily(dataset: Iterable[Any]) -> Iterator[Any]:
    yield from dataset


def _is_exported(graph: Graph, tensor: str) -> bool:
    result = result_node(graph)
    return result is not None and SPEC_ATTR in result.attrs and result.inputs[0] == tensor


def _exported(graph: Graph) -> Iterator[Any]:
    from graphdsl.data.exchange.loading import dataset_in  # the builders are slow to import

    yield from dataset_in(graph)


def _elements(graph: Graph, tensor: str, feeds: dict[str, Any]) -> Iterator[Any]:
    for element in iterate(graph, tensor, feeds):
        yield element[0] if len(element) == 1 else element


def _step(
    graph: Graph, fetches: Any, feeds: dict[str, Any], initializers: Sequence[str]
) -> Iterator[Any]:
    with Session(graph) as session:
        fed = {**session.asset_feeds(), **feeds}
        session.run_once(initializers, fed)
        yield session.run(fetches, fed)
