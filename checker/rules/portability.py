"""What keeps a saved graph from running anywhere but where it was built."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs.catalog import names_with, ops_with
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.families.callbacks import CALLBACK_OPS
from graphdsl.ops_defs.mistakes import Mistake, Severity
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.traits import Interleaves, ReadsFiles

SAVED_CALLBACK = Mistake(
    "GD820",
    "saved-callback",
    """A saved graph calls a Python function, but holds only a token for it and none of its code.

    The node fails in any process but the one that built it. Write the step with ops, or pickle the
    dataset, which carries the function.""",
    severity=Severity.WARNING,
)
NOT_AN_ASSET = Mistake(
    "GD821",
    "not-an-asset",
    """A SavedModel reads a file by a fixed name that is none of its assets.

    Only assets are copied with the model and found again after it is moved. Export the model with
    the path wrapped in `tf.saved_model.Asset`.""",
    severity=Severity.WARNING,
)


@rule
def saved_callback(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes(*CALLBACK_OPS):
        if (token := node.attrs["token"]) not in graph.graph.callbacks:
            message = f"it calls the Python function {quote(token)}, which the graph does not hold"
            yield Diagnostic(SAVED_CALLBACK, node.site, message)


@rule
def not_an_asset(graph: TypedGraph) -> Iterator[Diagnostic]:
    model = graph.graph.model
    if model is None or graph.graph.folder is None:
        return
    # An asset's constant holds the path that it had when the model was exported.
    top = graph.instances[0]
    assets = [
        top.body.edge(name) for name in model.assets if graph.graph.node(name.partition(":")[0])
    ]
    values = [top.type_of(edge).value for edge in assets]
    paths = {path for value in values if isinstance(value, Strings) for path in value.items()}
    for node, named in _fixed_file_names(graph):
        if strays := [path for path in named.items() if path not in paths]:
            is_copied = (
                posixpath.basename(strays[0]).decode(errors="replace") in model.assets.values()
            )
            yield Diagnostic(
                NOT_AN_ASSET,
                node.site,
                f"it reads {quote(strays[0], 200)}, which is no asset of the model"
                + (", though a file of that name is" if is_copied else ""),
            )


def _fixed_file_names(graph: TypedGraph) -> Iterator[tuple[TypedNode, Strings]]:
    """Each node that reads files with names that it is given, directly or as tf.data does it."""
    sliced = defaultdict(list)  # for a function's argument, the names that it gets one by one
    for stage in graph.nodes(*names_with(Interleaves)):
        source = stage.edge("input_dataset").source
        if source.node.op == "TensorSliceDataset" and source.inputs:
            for callee in graph.callees(stage):
                for argument, component in zip(callee.body.arguments, source.inputs, strict=False):
                    sliced[callee, argument].append(stage.instance.type_of(component).value)
    for node in graph.nodes(*names_with(ReadsFiles)):
        edge = node.edge(ops_with(ReadsFiles)[node.op].input)
        for named in [node.instance.type_of(edge).value, *sliced[node.instance, edge.source]]:
            if isinstance(named, Strings):
                yield node, named
