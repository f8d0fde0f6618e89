"""Mistakes in how a graph is put together that no single node shows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Instance
from graphdsl.checker.wiring import Body, Wired
from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.catalog import declared_ops, tensorflow_op_names
from graphdsl.ops_defs.ir import Site


def duplicate_names(body: Body, among: Iterable[Wired]) -> Iterator[Diagnostic]:
    """One finding for each name of these nodes that the body has more than once."""
    names = [each.node.name for each in body.arguments] + [node.name for node in body.nodes]
    if len(set(names)) == len(names):
        return
    counts, wanted = Counter(names), {wired.node.name for wired in among}
    last_by_name = {node.name: node for node in body.nodes if counts[node.name] > 1}
    for name, node in last_by_name.items():
        if body.function or name in wanted:
            yield Diagnostic(
                mistakes.DUPLICATE_NAME,
                Site(node, body.name),
                f"{counts[name]} nodes have this name",
                help="rename all but one",
            )


def missing_functions(instance: Instance) -> Iterator[Diagnostic]:
    """Covers the attrs that no rule follows, such as a dead branch or one of an unknown op."""
    seen: set[int] = set()
    for wired in instance.nodes:
        if id(wired.node.attrs) in seen:
            continue
        missing = [name for name in wired.node.function_names() if not instance.function(name)]
        if missing and wired.signature is not None:
            message = f"the graph has no function {missing[0]}"
            yield Diagnostic(mistakes.MISSING_FUNCTION, wired.site, message)
        elif not missing:
            seen.add(id(wired.node.attrs))


def unmodelled_nodes(instances: Iterable[Instance]) -> dict[str, list[Site]]:
    """The nodes whose op is neither declared nor a function of the library, by op."""
    found: defaultdict[str, dict[Site, None]] = defaultdict(dict)
    for instance in instances:
        for wired in instance.nodes:
            op = wired.node.op
            if wired.signature is None and op not in declared_ops() and not instance.function(op):
                found[op][wired.site] = None
    return {op: list(sites) for op, sites in found.items()}


def unmodelled_ops(nodes: dict[str, list[Site]], *, are_needed: bool) -> Iterator[Diagnostic]:
    """One finding for each such op, however many nodes have it."""
    for op, sites in nodes.items():
        others = f" ({len(sites)} nodes have it)" if len(sites) > 1 else ""
        is_real = op in tensorflow_op_names() or op in declared_ops()
        if are_needed:
            problem = "graphdsl cannot run the op" if is_real else "there is no op"
            message = f"{problem} {op}{others}"
            yield Diagnostic(mistakes.UNSUPPORTED_OP, sites[0], message, help=_nearest(op))
        elif not is_real:
            message = f"there is no op {op}, unless it is a custom one{others}"
            yield Diagnostic(mistakes.UNKNOWN_OP, sites[0], message, help=_nearest(op))


def _nearest(op: str) -> str:
    import difflib

    if op in tensorflow_op_names() or op in declared_ops():
        return "feed its result, or fetch a tensor before it"
    close = difflib.get_close_matches(op[:100], tensorflow_op_names(), 1, 0.8)
    return f"did you mean {close[0]}?" if close else ""
