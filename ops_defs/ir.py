"""Nodes, functions and the values of attrs. They hold what a GraphDef says, right or wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import attrs

from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.shapes import UNKNOWN, Shape
from graphdsl.ops_defs.tensors import Tensor, dtype_of


class SourceLine(NamedTuple):
    """The line of a user's program that built a node."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Constant:
    """A tensor attr. Its value is decoded on first use: a few bytes can stand for gigabytes."""

    def __init__(
        self, dtype: DType[Any], shape: Shape, decode: Callable[[], Tensor], stored: Any = None
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self.stored = stored  # the TensorProto that it was read from
        self._decode = decode

    @classmethod
    def of(cls, tensor: Tensor) -> Constant:
        return cls(dtype_of(tensor), Shape(tensor.shape), lambda: tensor)

    @cached_property
    def value(self) -> Tensor:
        return self._decode()

    def __repr__(self) -> str:
        return f"a tensor {self.dtype}{self.shape}"


@attrs.frozen
class FunctionRef:
    """An attr that names a function of the graph's library."""

    name: str

    def __repr__(self) -> str:
        return f"function {self.name}"


@attrs.frozen
class UnsetAttr:
    """An attr with no value, or one that a function's caller is meant to fill in."""

    placeholder: str = ""

    def __repr__(self) -> str:
        return f"${self.placeholder}" if self.placeholder else "no value"


# An attr is an int, float, bool, bytes, DType, Shape, Constant, FunctionRef or UnsetAttr, or a
# tuple of one of those.
Attrs: TypeAlias = Mapping[str, Any]


@attrs.define(eq=False)
class Node:
    """One op in a graph or a function.

    An input is `node:index` in a graph, `node:output:index` or an argument's name in a function,
    and `^node` for a control edge. Nodes with equal attrs may share one mapping.
    """

    name: str
    op: str
    inputs: tuple[str, ...] = ()
    attrs: Attrs = attrs.field(factory=dict)
    device: str = ""
    source: SourceLine | None = None
    # The NodeDef that it was read from, with any fields unknown to us, and the attrs set since.
    stored: bytes = b""
    edited_attrs: tuple[str, ...] = ()

    def set_attr(self, name: str, value: object) -> None:
        self.attrs = {**self.attrs, name: value}
        self.edited_attrs += (name,)

    def function_names(self) -> Iterator[str]:
        """The functions that its attrs name. A list has items of one kind."""
        for value in self.attrs.values():
            if (kind := type(value)) is FunctionRef:
                yield value.name
            elif kind is tuple and value and type(value[0]) is FunctionRef:
                yield from (each.name for each in value)


class Parameter(NamedTuple):
    """An argument or a result of a function."""

    name: str
    dtype: DType[Any]
    shape: Shape = UNKNOWN


@attrs.define(eq=False)
class Function:
    """A function of a graph's library."""

    name: str
    arguments: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    nodes: list[Node]
    returns: Mapping[str, str]  # for each result's name, the tensor that gives it
    control_returns: tuple[str, ...] = ()  # nodes that run though no result needs them
    is_stateful: bool = False
    stored: bytes = b""


class Site(NamedTuple):
    """A node, and the function that holds it if there is one."""

    node: Node
    function: str = ""

    @property
    def name(self) -> str:
        return f"{self.function}/{self.node.name}" if self.function else self.node.name


def node_name(reference: str) -> str:
    """The node or argument that an input, a fetch or a feed refers to."""
    return reference.partition(":")[0].removeprefix("^")


def split_reference(reference: str) -> tuple[str, str, int]:
    """The node, the output's name (only functions give it) and the index; -1 if that is bad."""
    name, _, rest = reference.partition(":")
    output, _, index = rest.rpartition(":")
    if not rest or index.isdecimal():
        return name, output, int(index[:18] or 0)
    return (name, "", -1) if output or not index.isidentifier() else (name, index, 0)
