"""Tables that are never filled, cannot be filled, or that TensorFlow cannot make."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import reachable
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Wired
from graphdsl.ops_defs.devices import parse_device
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.families.tables.creation import (
    ALL_TABLES,
    STATIC_TABLES,
    missing_in_tensorflow,
)
from graphdsl.ops_defs.families.tables.filling import IMPORTS, INITIALIZERS
from graphdsl.ops_defs.families.tables.handles import TableKind, TableType
from graphdsl.ops_defs.ir import node_name
from graphdsl.ops_defs.mistakes import BAD_VALUE, Fault, Mistake, Severity
from graphdsl.ops_defs.sharing import resource_of
from graphdsl.ops_defs.tensors import to_python

UNINITIALIZED_TABLE = Mistake(
    "GD610",
    "uninitialized-table",
    """An immutable table is read, but no op of the graph fills it, so every read fails.

    The initialiser is often lost when a graph is frozen or pruned to its outputs: keep it among
    them. A table with a `shared_name` may also be filled by another graph in the same session.""",
    severity=Severity.WARNING,
)
INITIALIZER_NOT_RUN = Mistake(
    "GD611",
    "initializer-not-run",
    """A SavedModel's signature reads a table that the model's init op does not fill.

    A server runs only that op after loading, so requests fail with "Table not initialized". Export
    with `main_op=tf.compat.v1.tables_initializer()`, or keep the table in an attribute of the
    object that is saved.""",
    severity=Severity.WARNING,
)
TABLE_ON_GPU = Mistake(
    "GD612",
    "table-on-gpu",
    """A table is pinned to a GPU, but TensorFlow's tables only run on CPUs.

    Without soft placement TensorFlow refuses the graph. Pin the table to a CPU, or not at all.""",
    severity=Severity.WARNING,
)
TABLE_NOT_PORTABLE = Mistake(
    "GD613",
    "table-not-portable",
    """TensorFlow has no kernel for a table with this pair of dtypes, though graphdsl runs it.

    Choose other dtypes if the graph must run in both. Keys of int64 allow the most.""",
    severity=Severity.WARNING,
)

_READS = ("LookupTableFind", "LookupTableFindV2", "LookupTableExport", "LookupTableExportV2")
_FILLS = (*INITIALIZERS, *IMPORTS)


@rule
def unfilled_tables(graph: TypedGraph) -> Iterator[Diagnostic]:
    if not graph.is_whole or not any(graph.nodes(*STATIC_TABLES)):
        return
    top = graph.instances[0]
    everything = _Run(graph, top.nodes)
    unfilled = everything.unfilled(everything.reads())
    for table, reader in unfilled.values():
        yield Diagnostic(
            UNINITIALIZED_TABLE,
            table.origin,
            f"nothing initialises this table, so {reader.site.name} fails",
            help="add an initialiser, or keep it when the graph is pruned",
            notes={reader.site: "reads the table"},
        )
    model = graph.graph.model
    if model is None or graph.graph.folder is None or "serve" not in model.tags:
        return
    outputs = [
        tensor
        for signature in model.signatures.values()
        for output in signature.outputs.values()
        for tensor in output.tensors
    ]
    serving = _Run(graph, _needed(graph, outputs))
    # Restoring a checkpoint may fill a table too.
    loaded = _Run(graph, _needed(graph, [*outputs, model.init_op or "", model.restore_op]))
    problem = f"its init op {model.init_op} does not" if model.init_op else "it has no init op to"
    for resource, (table, reader) in loaded.unfilled(serving.reads()).items():
        if resource not in unfilled:
            yield Diagnostic(
                INITIALIZER_NOT_RUN,
                table.origin,
                f"the model's signatures read this table, but {problem} fill it",
                help="export the model with an init op that runs the table's initialiser",
                notes={reader.site: "reads the table"},
            )


def _needed(graph: TypedGraph, names: Iterable[str]) -> list[Wired]:
    body = graph.instances[0].body
    present = [name for name in map(node_name, names) if graph.graph.node(name)]
    return body.ordered(map(body.wired, present))


class _Run:
    """Some top-level nodes, with the functions that they call."""

    def __init__(self, graph: TypedGraph, nodes: Iterable[Wired]) -> None:
        self._graph = graph
        self._top = graph.instances[0]
        self._nodes = dict.fromkeys(nodes)
        sites = {wired.site for wired in self._nodes}
        callees = [callee for caller, callee in self._top.calls if caller in sites]
        self._callees = {instance for _, instance in reachable(callees)}

    def _has(self, node: TypedNode) -> bool:
        return node.instance in self._callees or node.wired in self._nodes

    def reads(self) -> Iterator[tuple[TableType, TypedNode]]:
        for node in filter(self._has, self._graph.nodes(*_READS)):
            table = node.handle("table_handle", TableType)
            if table is not None and table.spec.kind is TableKind.STATIC:
                yield table, node

    def unfilled(
        self, reads: Iterable[tuple[TableType, TypedNode]]
    ) -> dict[Hashable, tuple[TableType, TypedNode]]:
        """The tables among these that nothing here can fill, each with a node that reads it."""
        filled = set(self._out_of_sight())
        for node in filter(self._has, self._graph.nodes(*_FILLS)):
            if table := node.handle("table_handle", TableType):
                filled.add(resource_of(table.origin.node))
            elif node.input("table_handle").handle is None:
                return {}  # it may fill any table
        found = {resource_of(table.origin.node): (table, node) for table, node in reads}
        return {resource: read for resource, read in found.items() if resource not in filled}

    def _out_of_sight(self) -> Iterator[Hashable]:
        """The tables that go to a custom op or a broken node, either of which may fill them."""
        for instance in (self._top, *self._callees):
            for wired in self._nodes if instance is self._top else instance.nodes:
                if wired.signature is None or wired.fault is not None:
                    handles = [instance.type_of(edge).handle for edge in wired.inputs]
                    tables = [each for each in handles if isinstance(each, TableType)]
                    yield from (resource_of(table.origin.node) for table in tables)


@rule
def repeated_keys(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes("InitializeTable", "InitializeTableV2", *IMPORTS):
        table = node.handle("table_handle", TableType)
        keys, values = node.input("keys").value, node.input("values").value
        if table is None or table.spec.kind is not TableKind.STATIC:
            continue
        if keys is None or values is None or keys.ndim != 1 or keys.shape != values.shape:
            continue
        entries: dict[Hashable, object] = {}
        for key, value in zip(to_python(keys).tolist(), to_python(values).tolist(), strict=True):
            if key in entries and entries[key] != value:
                shown = quote(key) if isinstance(key, bytes) else key
                message = f"the key {shown} is there twice, with different values"
                yield Diagnostic(BAD_VALUE, node.site, message, help="keep one of them")
                break
            entries[key] = value


@rule
def tables_that_tensorflow_lacks(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes(*ALL_TABLES):
        with suppress(Fault):  # a malformed device is reported by itself
            if (device := parse_device(node.site.node.device)).type == "GPU":
                yield Diagnostic(
                    TABLE_ON_GPU,
                    node.site,
                    f"the table is pinned to {device}, but tables only run on CPUs",
                    help="pin it to /device:CPU:0, or leave its device open",
                )
        table = node.outputs[0].handle
        if isinstance(table, TableType) and (problem := missing_in_tensorflow(node.op, table.spec)):
            yield Diagnostic(TABLE_NOT_PORTABLE, node.site, problem, help="choose other dtypes")
