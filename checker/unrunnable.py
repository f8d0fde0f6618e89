"""The sound nodes that would stop a run all the same: ops and constants that graphdsl lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.ops_defs import errors, mistakes
from graphdsl.ops_defs.catalog import ops_with, tensorflow_op_names
from graphdsl.ops_defs.codec.constants import verify_constant
from graphdsl.ops_defs.families.callbacks import CALLBACK_OPS
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.traits import OnlyChecked


def ops_without_kernels(graph: TypedGraph) -> dict[str, list[Site]]:
    """The nodes of the ops that graphdsl checks but cannot run, by op."""
    found: defaultdict[str, dict[Site, None]] = defaultdict(dict)
    for node in graph.nodes(*ops_with(OnlyChecked)):
        found[node.wired.node.op][node.site] = None
    return {op: list(sites) for op, sites in found.items()}


def unreadable_constants(graph: TypedGraph) -> Iterator[Diagnostic]:
    """One finding for each reason. Only what some fetch needs is certain to stop a run."""
    lacking = mistakes.CANNOT_RUN if graph.is_whole else mistakes.UNSUPPORTED_OP
    verified, reasons = set(), set()
    for node in graph.nodes("Const"):
        if (constant := node.attrs["value"]) in verified:
            continue
        verified.add(constant)
        try:
            verify_constant(constant)
        except errors.OpError as error:
            if isinstance(error, errors.ResourceExhaustedError):
                yield Diagnostic(mistakes.CANNOT_RUN, node.site, error.message)
            elif not isinstance(error, errors.UnimplementedError):
                yield Diagnostic(mistakes.BAD_VALUE, node.site, error.message)
            elif error.message not in reasons:
                reasons.add(error.message)
                yield Diagnostic(lacking, node.site, error.message)


def blocked_datasets(graph: TypedGraph, lacking: dict[str, list[Site]]) -> Iterator[Diagnostic]:
    """One finding for each op of TensorFlow's that a dataset needs and graphdsl cannot run.

    A model's graph has many such ops that no input pipeline needs, and these pass.
    """
    # A misspelt op and a callback have findings of their own.
    real = [op for op in lacking if op in tensorflow_op_names() and op not in CALLBACK_OPS]
    if not real:
        return
    nodes = set(graph.graph.pruned(_datasets(graph)).all_nodes())
    for op in real:
        if site := next((each for each in lacking[op] if each.node in nodes), None):
            message = f"a dataset needs the op {op}, which graphdsl cannot run"
            yield Diagnostic(mistakes.CANNOT_RUN, site, message)


def _datasets(graph: TypedGraph) -> Iterable[str]:
    for wired, types in graph.instances[0].types.items():
        if any(isinstance(each.handle, DatasetType) for each in types):
            yield wired.node.name


def refusal(diagnostics: Iterable[Diagnostic]) -> errors.OpError | None:
    """Why a session refuses a plan, if it does. It names all the ops that are lacking at once."""
    refused = [each for each in diagnostics if each.mistake.refused]
    if not refused:
        return None
    first, *others = refused
    more = [each.site.node.op for each in others if each.mistake is mistakes.UNSUPPORTED_OP]
    if more := sorted(set(more) - {first.site.node.op}):
        message = f"{first.message}; the run also needs {', '.join(more)}, which graphdsl lacks"
        first = Diagnostic(first.mistake, first.site, message, help=first.help, notes=first.notes)
    return first.to_error()
