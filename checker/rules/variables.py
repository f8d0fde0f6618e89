"""Mistakes with the older kind of variable."""

from __future__ import annotations

from collections.abc import Iterator

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.ops_defs.mistakes import Mistake

NOT_A_REFERENCE = Mistake(
    "GD312",
    "not-a-reference",
    """An op such as `Assign` changes a variable in place, but its input is an ordinary tensor.

    This happens when a graph is frozen, so that its variables become constants. Remove the
    assignment, or pass it the variable itself and not an `Identity` of it.""",
)


@rule
def assignments_to_values(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes("Assign", "AssignAdd", "AssignSub"):
        source, output = node.wired.inputs[0]
        if source.signature is not None and output not in source.signature.outputs.refs:
            yield Diagnostic(
                NOT_A_REFERENCE,
                node.site,
                f"ref must be a variable, but {source.site.name} is a {source.node.op}",
                help="pass the variable itself",
            )
