"""Tells pipelines apart by what they compute, whatever their nodes and functions are called.

Saved iterator states hold these digests, so what goes into one must never change.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from typing import Any

from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.dtypes import VARIANT, DType
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Constant, FunctionRef, Node, node_name
from graphdsl.ops_defs.strings import Strings

# They name things, or only restate or tune what the other attrs and the inputs decide.
_IGNORED_ATTRS = (
    "metadata",
    "token",
    "shared_name",
    "output_shapes",
    "container",
    "_graphdsl_threads",
)


def fingerprint(graph: Graph, tensor: str) -> str:
    return _Digests(graph).of([tensor], graph.node, {})[:16]


class _Digests:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._functions: dict[str, str] = {}

    def of(
        self, tensors: Iterable[str], find: Callable[[str], Node | None], known: dict[str, str]
    ) -> str:
        """One digest of these tensors. `known` has those of the nodes or arguments seen so far."""
        tensors = list(tensors)
        pending, entered = [node_name(name) for name in tensors], set()
        while pending:
            node = find(name := pending[-1])
            if name in known or node is None:
                pending.pop()
            elif name not in entered:
                entered.add(name)
                pending += map(node_name, _data_inputs(node))
            else:
                inputs = [_of_tensor(each, known) for each in _data_inputs(node)]
                known[pending.pop()] = _hash([self._op(node), self._attrs(node), inputs])
        return _hash([_of_tensor(name, known) for name in tensors])

    def _op(self, node: Node) -> str:
        return self._function(node.op) if node.op in self._graph.functions else node.op

    def _attrs(self, node: Node) -> list[Any]:
        return [
            (name, self._attr(node.attrs[name])) for name in sorted(node.attrs) if _counts(name)
        ]

    def _attr(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self._attr(item) for item in value]
        if isinstance(value, FunctionRef):
            return self._function(value.name)
        if isinstance(value, Constant) and value.dtype.is_handle:
            # A resource's name counts the datasets that its process made before.
            return value.dtype.name, value.dtype is VARIANT and _hash(
                schema.serialize(value.stored)
            )
        if isinstance(value, Constant):
            tensor = value.value
            content = (
                _hash(tensor.items()).encode() if isinstance(tensor, Strings) else tensor.tobytes()
            )
            return value.dtype.name, tensor.shape, hashlib.sha256(content).hexdigest()
        if isinstance(value, float):
            return f"{value:.6g}"  # saving a graph rounds it to 32 bits
        return value.name if isinstance(value, DType) else getattr(value, "dims", value)

    def _function(self, name: str) -> str:
        if name not in self._functions:
            self._functions[name] = "recursive"
            function = self._graph.functions[name]
            self._functions[name] = self.of(
                [function.returns[result.name] for result in function.results],
                {node.name: node for node in function.nodes}.get,
                {each.name: f"argument {index}" for index, each in enumerate(function.arguments)},
            )
        return self._functions[name]


def _counts(attr: str) -> bool:
    """TensorFlow's private attrs are notes, but ours change what an op gives."""
    is_note = attr.startswith("_") and not attr.startswith("_graphdsl_")
    return attr not in _IGNORED_ATTRS and not is_note


def _data_inputs(node: Node) -> list[str]:
    return [name for name in node.inputs if not name.startswith("^")]


def _of_tensor(reference: str, known: dict[str, str]) -> tuple[str, str]:
    name, _, output = reference.partition(":")
    return known.get(name, ""), output or "0"


def _hash(data: Any) -> str:
    return hashlib.sha256(repr(data).encode()).hexdigest()
