"""`GraphDef` to the IR and back. Whatever we do not model stays in the stored bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.constants import decode_constant
from graphdsl.ops_defs.codec.schema import Message
from graphdsl.ops_defs.codec.tensors import decode_shape, encode_shape, encode_tensor
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import ResourceExhaustedError
from graphdsl.ops_defs.ir import Attrs, Constant, Function, FunctionRef, Node, Parameter, UnsetAttr
from graphdsl.ops_defs.limits import MAX_GRAPH_NODES
from graphdsl.ops_defs.shapes import UNKNOWN, Shape

OUTPUT_SHAPES = "_output_shapes"


class GraphParts(NamedTuple):
    nodes: list[Node]
    functions: list[Function]
    producer: int
    stored: bytes  # the GraphDef without its nodes and functions


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "s": bytes,
    "i": int,
    "f": float,
    "b": bool,
    "type": dtypes.from_number,
    "shape": decode_shape,
    "tensor": decode_constant,
    "func": lambda proto: FunctionRef(proto.name),
}


def decode_attr(proto: Message) -> Any:
    kind = proto.WhichOneof("kind")
    if kind == "list":
        return tuple(
            decode(item)
            for field, decode in _DECODERS.items()
            for item in getattr(proto.list, field)
        )
    if kind in _DECODERS:
        return _DECODERS[kind](getattr(proto, kind))
    return UnsetAttr(proto.placeholder)


def _check_count(count: int) -> None:
    if count > MAX_GRAPH_NODES:
        raise ResourceExhaustedError(
            f"a graph may have {MAX_GRAPH_NODES} nodes and functions, but this has at least "
            f"{count}; build what repeats as a function, a loop or a dataset"
        )


class _Decoder:
    """Decodes each distinct attr once, and gives nodes with equal attrs one mapping."""

    def __init__(self) -> None:
        self._entries: dict[bytes, tuple[str, Any]] = {}
        self._mappings: dict[frozenset[bytes], Attrs] = {}
        self._count = 0

    def count(self, parts: Sequence[bytes]) -> Sequence[bytes]:
        """Counts nodes or functions before any of them is decoded."""
        self._count += len(parts)
        _check_count(self._count)
        return parts

    def nodes(self, parts: Sequence[bytes]) -> list[Node]:
        return list(map(self._node, self.count(parts)))

    def _node(self, data: bytes) -> Node:
        proto = schema.parse("ShallowNode", data)
        entries = proto.attr[:]
        if (attrs := self._mappings.get(key := frozenset(entries))) is None:
            attrs = self._mappings[key] = dict(map(self._entry, entries))
        return Node(proto.name, proto.op, tuple(proto.input[:]), attrs, proto.device, None, data)

    def _entry(self, data: bytes) -> tuple[str, Any]:
        if data not in self._entries:
            proto = schema.parse("AttrEntry", data)
            self._entries[data] = proto.key, decode_attr(proto.value)
        return self._entries[data]

    def function(self, data: bytes) -> Function:
        nodes = self.nodes(schema.parse("ShallowFunction", data).node_def)  # which counts them
        proto = schema.parse("FunctionDef", data)
        signature = proto.signature
        return Function(
            signature.name,
            tuple(
                Parameter(arg.name, dtypes.from_number(arg.type), _argument_shape(proto, index))
                for index, arg in enumerate(signature.input_arg)
            ),
            tuple(
                Parameter(arg.name, dtypes.from_number(arg.type)) for arg in signature.output_arg
            ),
            nodes,
            dict(proto.ret),
            tuple(sorted(proto.control_ret.values())),
            signature.is_stateful,
            data,
        )


def _argument_shape(function: Message, index: int) -> Shape:
    shapes = function.arg_attr[index].attr[OUTPUT_SHAPES].list.shape
    return decode_shape(shapes[0]) if shapes else UNKNOWN


def decode_graph(data: bytes) -> GraphParts:
    proto, decoder = schema.parse("ShallowGraph", data), _Decoder()
    nodes = decoder.nodes(proto.node)
    functions = list(map(decoder.function, decoder.count(proto.library.function)))
    del proto.node[:]
    if functions:
        del proto.library.function[:]
    return GraphParts(nodes, functions, proto.versions.producer, schema.serialize(proto))


_FIELDS = {
    bytes: "s",
    int: "i",
    float: "f",
    bool: "b",
    DType: "type",
    Shape: "shape",
    Constant: "tensor",
    FunctionRef: "func",
}


def _encode_item(item: Any, proto: Message, in_list: bool) -> None:
    field = _FIELDS[type(item)]
    if isinstance(item, (Shape, Constant, FunctionRef)):
        part = getattr(proto, field).add() if in_list else getattr(proto, field)
        if isinstance(item, Shape):
            encode_shape(item, part)
        elif isinstance(item, Constant) and item.stored is not None:
            part.CopyFrom(item.stored)
        elif isinstance(item, Constant):
            encode_tensor(item.value, part)
        else:
            part.name = item.name
        return
    plain = item.number if isinstance(item, DType) else item
    if in_list:
        getattr(proto, field).append(plain)
    else:
        setattr(proto, field, plain)


def _encode_attr(value: Any, proto: Message) -> None:
    proto.Clear()
    if isinstance(value, tuple):
        proto.list.SetInParent()
        for item in value:
            _encode_item(item, proto.list, in_list=True)
    elif isinstance(value, UnsetAttr):
        if value.placeholder:
            proto.placeholder = value.placeholder
    else:
        _encode_item(value, proto, in_list=False)


def _encode_nodes(nodes: Iterable[Node], repeated: Message) -> None:
    for node in nodes:
        proto = repeated.add()
        proto.CopyFrom(schema.parse("NodeDef", node.stored))
        proto.name, proto.op, proto.device = node.name, node.op, node.device
        proto.input[:] = node.inputs
        for name in node.edited_attrs if node.stored else node.attrs:
            _encode_attr(node.attrs[name], proto.attr[name])


def _encode_function(function: Function, proto: Message) -> None:
    if function.stored:
        proto.MergeFromString(function.stored)
        return
    signature = proto.signature
    signature.name, signature.is_stateful = function.name, function.is_stateful
    for index, argument in enumerate(function.arguments):
        signature.input_arg.add(name=argument.name, type=argument.dtype.number)
        _encode_attr((argument.shape,), proto.arg_attr[index].attr[OUTPUT_SHAPES])
    for result in function.results:
        signature.output_arg.add(name=result.name, type=result.dtype.number)
    signature.control_output.extend(function.control_returns)
    proto.control_ret.update({name: name for name in function.control_returns})
    proto.ret.update(function.returns)
    _encode_nodes(function.nodes, proto.node_def)


def encode_graph(parts: GraphParts) -> Message:
    _check_count(len(parts.nodes) + sum(1 + len(each.nodes) for each in parts.functions))
    proto = schema.parse("GraphDef", parts.stored)
    if parts.producer:
        proto.versions.producer = parts.producer
    _encode_nodes(parts.nodes, proto.node)
    for function in sorted(parts.functions, key=lambda function: function.name):
        _encode_function(function, proto.library.function.add())
    return proto
