"""A graph: its nodes and its library of functions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.graphs import GraphParts, decode_graph, encode_graph
from graphdsl.ops_defs.codec.models import ModelInfo
from graphdsl.ops_defs.filesystem.files import written_whole
from graphdsl.ops_defs.filesystem.names import user_path
from graphdsl.ops_defs.ir import Function, Node, node_name

# The GraphDef version of TensorFlow 2.21, whose behaviour we follow.
PRODUCER = 2474

# The `NoOp` that gathers init-scope ops. A session runs it once, unasked.
INIT_OP = "graphdsl_init"


class Graph:
    """Nodes and functions. A broken graph is a graph too, so that it can be linted.

    Attributes:
        nodes: the top-level nodes, in the order they were added.
        functions: the library, by name.
        model: the signatures and assets, if the graph came from a MetaGraph or a SavedModel.
        folder: the SavedModel's folder, if it came from one; a `str` if that is a URL.
    """

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.functions: dict[str, Function] = {}
        self.producer = PRODUCER
        self.model: ModelInfo | None = None
        self.folder: Path | str | None = None
        self.callbacks: dict[bytes, Callable[..., Any]] = {}  # by the token of a `PyFunc` node
        self.builder: Any = None  # what all `Ops` of this graph share while they add to it
        self._by_name: dict[str, Node] = {}
        self._stored = b""

    @classmethod
    def from_bytes(cls, data: bytes) -> Graph:
        """Reads a binary GraphDef."""
        return cls._from_parts(decode_graph(bytes(data)))

    def to_bytes(self) -> bytes:
        """The binary GraphDef. Equal graphs give equal bytes."""
        return schema.serialize(encode_graph(self._parts()))

    def to_text(self) -> str:
        """The GraphDef in protobuf's text format."""
        from graphdsl.ops_defs.codec.text import to_text

        return to_text(encode_graph(self._parts()))

    def save(self, path: str | os.PathLike[str], *, as_text: bool | None = None) -> None:
        """Writes the GraphDef, whole or not at all. It is text if the name ends in `.pbtxt`."""
        name = user_path(path)
        is_text = name.lower().endswith(b".pbtxt") if as_text is None else as_text
        data = self.to_text().encode() if is_text else self.to_bytes()
        with written_whole(name) as file:
            file.write(data)

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        self._by_name.setdefault(node.name, node)

    def truncate(self, count: int) -> None:
        """Removes every node but the first `count`."""
        for node in self.nodes[count:]:
            self._by_name.pop(node.name, None)
        del self.nodes[count:]

    def node(self, name: str) -> Node | None:
        return self._by_name.get(name)

    def pruned(self, names: Iterable[str]) -> Graph:
        """A graph of the named nodes or tensors and all that they need."""
        kept: set[str] = set()
        todo = list(names)
        while todo:
            node = self.node(node_name(todo.pop()))
            if node is not None and node.name not in kept:
                kept.add(node.name)
                todo += node.inputs + colocation_targets(node)
        nodes = [node for node in self.nodes if node.name in kept]
        graph = self._from_parts(GraphParts(nodes, self.functions_of(nodes), self.producer, b""))
        tokens = {node.attrs.get("token") for node in graph.all_nodes()} if self.callbacks else ()
        graph.callbacks = {token: f for token, f in self.callbacks.items() if token in tokens}
        return graph

    def all_nodes(self) -> Iterator[Node]:
        """The top-level nodes, and those of every function."""
        yield from self.nodes
        for function in self.functions.values():
            yield from function.nodes

    def functions_of(self, nodes: Iterable[Node]) -> list[Function]:
        """The functions that these nodes call, directly or not."""
        found: dict[str, Function] = {}
        todo = list(nodes)
        while todo:
            node = todo.pop()
            for name in (node.op, *node.function_names()):
                if name in self.functions and name not in found:
                    found[name] = self.functions[name]
                    todo += found[name].nodes
        return list(found.values())

    @classmethod
    def _from_parts(cls, parts: GraphParts) -> Graph:
        graph = cls()
        graph.nodes = parts.nodes
        graph._by_name = {node.name: node for node in reversed(parts.nodes)}
        graph.functions = {function.name: function for function in parts.functions}
        graph.producer, graph._stored = parts.producer, parts.stored
        return graph

    def _parts(self) -> GraphParts:
        return GraphParts(self.nodes, list(self.functions.values()), self.producer, self._stored)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph.from_bytes, (self.to_bytes(),), {"callbacks": self.callbacks}

    def __repr__(self) -> str:
        return f"<Graph of {len(self.nodes)} nodes and {len(self.functions)} functions>"


def colocation_targets(node: Node) -> tuple[str, ...]:
    """The nodes that a node's `_class` attr ties it to."""
    classes = node.attrs.get("_class")
    if not isinstance(classes, tuple):
        return ()
    return tuple(
        entry.removeprefix(b"loc:@").decode(errors="replace")
        for entry in classes
        if isinstance(entry, bytes) and entry.startswith(b"loc:@")
    )
