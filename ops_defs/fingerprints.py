"""Tells pipelines apart by what they compute, whatever their nodes and functions are called.

Saved states and caches hold these digests, so what goes into one must never change.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.dtypes import VARIANT, DType
from graphdsl.ops_defs.families.datasets.shares import UNCOMPARED
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Constant, Function, FunctionRef, Node, node_name
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, dtype_of

# On a function's result: the Python generator that the callback drew from while it was traced.
PYTHON_DRAW = "_graphdsl_python_draw"
# They name things, or only restate or tune what the other attrs and the inputs decide.
_IGNORED_ATTRS = (
    "metadata",
    "token",
    "shared_name",
    "output_shapes",
    "container",
    "_graphdsl_threads",
    PYTHON_DRAW,
    *UNCOMPARED,
)
# The attrs of ours that there were at version 1 of the iterator state.
_FIRST_ATTRS = frozenset(
    f"_graphdsl_{name}"
    for name in (
        *("columns", "decimal", "detect_compression", "encoding", "inferred", "keeps_the_rest"),
        *("list_dtype", "list_shape", "selects", "skip_damage", "skip_rows", "strip"),
        *("thousands", "turn_length", "wanted", "whole_records"),
    )
)


class Fingerprint(NamedTuple):
    """A digest, with what it could not cover.

    Attributes:
        tokens: those of the Python callbacks on the way.
        unknowns: the placeholders and arguments on the way whose values were not given.
    """

    digest: str
    tokens: Sequence[bytes]
    unknowns: frozenset[str]


def fingerprint(
    graph: Graph,
    tensor: str,
    initializers: Sequence[str] = (),
    values: Mapping[str, Tensor] | None = None,
    function: str = "",
) -> Fingerprint:
    """Of a tensor of the top level, or of the named function.

    Args:
        initializers: the ops that fill its tables.
        values: what some top-level tensors were, whatever their nodes say.
    """
    digests = _Digests(graph)
    if function:
        body = graph.functions[function]
        digest = _hash([digests.of_body(body, [tensor]), []])
        unknowns = digests.last_used.intersection(each.name for each in body.arguments)
        return Fingerprint(digest[:16], list(digests.tokens), frozenset(unknowns))
    given = {
        node_name(name): _hash([name.partition(":")[2], _of_value(value)])
        for name, value in (values or {}).items()
        if not dtype_of(value).is_handle
    }
    # A table counts as what fills it, so that two tables cannot change places unseen.
    known, fillings = dict(given), []
    for name in initializers:
        fillings.append(filling := digests.of([name], graph.node, dict(given)))
        if (node := graph.node(name)) and node.inputs:
            table = node_name(node.inputs[0])
            known[table] = _hash([known.get(table), filling])
    digest = _hash([digests.of([tensor], graph.node, known), sorted(fillings)])
    return Fingerprint(digest[:16], list(digests.tokens), frozenset(digests.placeholders))


def first_fingerprint(graph: Graph, tensor: str) -> str:
    """What version 1 of the iterator state holds. It knows no tables and no control inputs."""
    return _FirstDigests(graph).of([tensor], graph.node, {})[:16]


class _Digests:
    def __init__(self, graph: Graph) -> None:
        self.tokens: dict[bytes, None] = {}
        self.placeholders: set[str] = set()
        self.last_used: set[str] = set()  # the names that the last call of `of` came across
        self._graph = graph
        self._functions: dict[str, str] = {}
        self._first_outputs: dict[str, str] = {}  # by the digest of a node

    def of(
        self, tensors: Iterable[str], find: Callable[[str], Node | None], known: dict[str, str]
    ) -> str:
        """One digest of these tensors. `known` has those of the nodes or arguments seen so far."""
        tensors = list(tensors)
        pending, entered, used = [node_name(name) for name in tensors], set(), set()
        while pending:
            node = find(name := pending[-1])
            if name in known or node is None:
                used.add(pending.pop())
            elif name not in entered:
                entered.add(name)
                pending += map(node_name, self._inputs(node))
            else:
                known[pending.pop()] = self._node(node, known)
        self.last_used = used
        return _hash([self._tensor(name, known) for name in tensors])

    def of_body(self, function: Function, tensors: Iterable[str]) -> str:
        arguments = {each.name: f"argument {n}" for n, each in enumerate(function.arguments)}
        return self.of(tensors, {node.name: node for node in function.nodes}.get, arguments)

    def _inputs(self, node: Node) -> Sequence[str]:
        return node.inputs

    def _results(self, function: Function) -> list[str]:
        return [*(function.returns[each.name] for each in function.results), *_effects(function)]

    def _counts(self, attr: str) -> bool:
        """TensorFlow's private attrs are notes, but ours change what an op gives."""
        is_note = attr.startswith("_") and not attr.startswith("_graphdsl_")
        return attr not in _IGNORED_ATTRS and not is_note

    def _node(self, node: Node, known: dict[str, str]) -> str:
        if node.op == "Placeholder":
            self.placeholders.add(node.name)
        if isinstance(token := node.attrs.get("token"), bytes):
            self.tokens[token] = None
        names = self._inputs(node)
        inputs = [self._tensor(name, known) for name in names if not name.startswith("^")]
        inputs += sorted(_of_tensor(name[1:], known) for name in names if name.startswith("^"))
        op = self._function(node.op) if node.op in self._graph.functions else node.op
        attrs = [(k, self._attr(node.attrs[k])) for k in sorted(node.attrs) if self._counts(k)]
        digest = _hash([op, attrs, inputs])
        if declared := declared_ops().get(node.op):
            self._first_outputs[digest] = next(iter(declared.outputs), "")
        return digest

    def _tensor(self, reference: str, known: dict[str, str]) -> tuple[str, str]:
        """A function names a node's first output, where the top level gives only its index."""
        digest, output = _of_tensor(reference, known)
        return digest, output.removeprefix(f"{self._first_outputs.get(digest)}:")

    def _attr(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self._attr(item) for item in value]
        if isinstance(value, FunctionRef):
            return self._function(value.name)
        if isinstance(value, Constant) and value.dtype.is_handle:
            # A resource's name counts the datasets that its process made before.
            is_data = value.dtype is VARIANT
            return value.dtype.name, is_data and _hash(schema.serialize(value.stored))
        if isinstance(value, Constant):
            return _of_value(value.value)
        if isinstance(value, float):
            return f"{value:.6g}"  # saving a graph rounds it to 32 bits
        return value.name if isinstance(value, DType) else getattr(value, "dims", value)

    def _function(self, name: str) -> str:
        if name not in self._functions:
            self._functions[name] = "recursive"
            function = self._graph.functions[name]
            self._functions[name] = self.of_body(function, self._results(function))
        return self._functions[name]


class _FirstDigests(_Digests):
    def _inputs(self, node: Node) -> Sequence[str]:
        return [name for name in node.inputs if not name.startswith("^")]

    def _results(self, function: Function) -> list[str]:
        return [function.returns[each.name] for each in function.results]

    def _tensor(self, reference: str, known: dict[str, str]) -> tuple[str, str]:
        return _of_tensor(reference, known)

    def _counts(self, attr: str) -> bool:
        return attr in _FIRST_ATTRS or (not attr.startswith("_") and super()._counts(attr))


def _effects(function: Function) -> list[str]:
    """The nodes that run though no result needs them, in the order in which they were built."""
    return [node.name for node in function.nodes if node.name in function.control_returns]


def _of_value(tensor: Tensor) -> tuple[str, tuple[int, ...], str]:
    content = _hash(tensor.items()).encode() if isinstance(tensor, Strings) else tensor.tobytes()
    return dtype_of(tensor).name, tensor.shape, hashlib.sha256(content).hexdigest()


def _of_tensor(reference: str, known: dict[str, str]) -> tuple[str, str]:
    name, _, output = reference.partition(":")
    return known.get(name, ""), output or "0"


def _hash(data: Any) -> str:
    return hashlib.sha256(repr(data).encode()).hexdigest()
