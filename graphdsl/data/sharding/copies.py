"""Reads the typed nodes of a pipeline, and adds changed copies of them to its graph."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from graphdsl.building.builder import Builder
from graphdsl.building.frames import Names
from graphdsl.checker.inference import Instance, reachable
from graphdsl.checker.wiring import Edge, Wired
from graphdsl.data.sharding.kinds import DRAWS
from graphdsl.executor.initializers import initializers_for
from graphdsl.executor.session import Session
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.datasets.handles import UNCOUNTED, DatasetType
from graphdsl.ops_defs.ir import Constant, Function, FunctionRef, Node, node_name
from graphdsl.ops_defs.tensors import Tensor, from_python


class Workshop:
    """The top level of a graph, or one call of a function, with the nodes that are new to it."""

    def __init__(self, builder: Builder, session: Session, instance: Instance) -> None:
        self.builder = builder
        self.session = session
        self.instance = instance
        self.function = instance.body.function
        self._added: list[Node] = []
        self._own_functions: dict[str, str] = {}  # the name of each copy, by that of its original
        self._names = builder.top.names
        if self.function is not None:
            self._names = Names(
                [each.name for each in self.function.arguments]
                + [each.name for each in self.function.nodes]
            )

    def add(
        self,
        op: str,
        inputs: Sequence[str],
        node_attrs: Mapping[str, Any],
        like: Node,
        output: str = "handle",
    ) -> str:
        """Adds a node with the device and source line of `like`, and gives its tensor's name."""
        name = self._names.unique(f"{like.name}/{'shard' if op == like.op else op}")
        node = Node(name, op, tuple(inputs), node_attrs, like.device, like.source)
        if self.function is None:
            self.builder.graph.add(node)
            return f"{name}:0"
        self._added.append(node)
        return f"{name}:{output}:0"

    def constant(self, value: Any, dtype: DType[Any], like: Node) -> str:
        stored = Constant.of(from_python(value, dtype))
        return self.add("Const", (), {"value": stored, "dtype": dtype}, like, "output")

    def result(self, place: int = 0) -> Link:
        """A tensor that the function returns."""
        assert self.function is not None
        return Link(self, self.function.returns[self.function.results[place].name])

    def function_returning(self, tensor: str) -> FunctionRef:
        """A copy of the function, with the new nodes and another result."""
        old, builder = self.function, self.builder
        assert old is not None
        name = builder.function_names.unique(f"{old.name}_shard")
        nodes, returns = [*old.nodes, *self._added], {old.results[0].name: tensor}
        builder.graph.functions[name] = attrs.evolve(
            old, name=name, nodes=nodes, returns=returns, stored=b""
        )
        return FunctionRef(name)

    def with_own_draws(self, node: Node) -> Node:
        """The node with copies of the functions that draw, which then count their own epochs."""
        graph = self.builder.graph
        renamed = {
            function.name: self._own_name(function)
            for function in graph.functions_of([node])
            for callees in [graph.functions_of(function.nodes)]
            if any(each.op in DRAWS for one in (function, *callees) for each in one.nodes)
        }
        for name, new in renamed.items():
            if new not in graph.functions:
                nodes = [_calling(each, renamed) for each in graph.functions[name].nodes]
                graph.functions[new] = attrs.evolve(
                    graph.functions[name], name=new, nodes=nodes, stored=b""
                )
        return _calling(node, renamed)

    def _own_name(self, function: Function) -> str:
        if function.name not in self._own_functions:
            name = self.builder.function_names.unique(f"{function.name}_shard")
            self._own_functions[function.name] = name
        return self._own_functions[function.name]


def _calling(node: Node, renamed: Mapping[str, str]) -> Node:
    def replaced(value: Any) -> Any:
        if isinstance(value, FunctionRef):
            return FunctionRef(renamed.get(value.name, value.name))
        return tuple(map(replaced, value)) if isinstance(value, tuple) else value

    if not renamed.keys() & {node.op, *node.function_names()}:
        return node
    node_attrs = {name: replaced(value) for name, value in node.attrs.items()}
    return Node(
        node.name, renamed.get(node.op, node.op), node.inputs, node_attrs, node.device, node.source
    )


@attrs.frozen
class Link:
    """A tensor of the pipeline, and the node that makes it."""

    shop: Workshop
    name: str

    @property
    def _edge(self) -> Edge:
        return self.shop.instance.body.edge(self.name)

    @property
    def wired(self) -> Wired:
        return self.shop.instance.body.wired(node_name(self.name))

    @property
    def node(self) -> Node:
        return self.wired.node

    @property
    def op(self) -> str:
        """The declared op, whichever of its names the node has."""
        signature = self.wired.signature
        return signature.op.name if signature else self.node.op

    def attr(self, name: str) -> Any:
        assert self.wired.signature is not None
        return self.wired.signature.attrs[name]

    @property
    def inputs(self) -> list[Link]:
        return [Link(self.shop, name) for name in self.node.inputs if not name.startswith("^")]

    def input(self, name: str) -> Link | None:
        place = self._place_of(name)
        return None if place is None else self.inputs[place]

    def _place_of(self, name: str) -> int | None:
        place = self.wired.signature.inputs.places.get(name) if self.wired.signature else None
        return place if isinstance(place, int) else None

    @property
    def dataset(self) -> DatasetType | None:
        held = self.shop.instance.type_of(self._edge).handle
        return held if isinstance(held, DatasetType) else None

    @property
    def cardinality(self) -> int:
        return UNCOUNTED if self.dataset is None else self.dataset.cardinality

    def value(self) -> Tensor | None:
        """What the checker knows, or else what it is now, unless it is fed, passed or drawn."""
        known = self.shop.instance.type_of(self._edge).value
        if known is not None or self.shop.function is not None:
            return known
        if any(each.op == "Placeholder" or each.op in DRAWS for each in self.needs()):
            return None
        session = self.shop.session
        session.run_once(initializers_for(session.graph, self.name), session.asset_feeds())
        name = self.name if ":" in self.name else f"{self.name}:0"
        return session.compute(name, session.asset_feeds())

    def scalar(self, name: str) -> Any:
        """The value of an input, or None if the op has no such input or the value is unknown."""
        link = self.input(name)
        value = None if link is None else link.value()
        return None if value is None or value.ndim else value.item()

    def needs(self) -> Iterator[Link]:
        """The nodes that run when this tensor is computed, those in functions too."""
        for wired in self.shop.instance.body.ordered([self.wired]):
            link = Link(self.shop, wired.node.name)
            yield link
            yield from link.called()

    def called(self) -> Iterator[Link]:
        """The nodes of the functions that this node calls, directly or not."""
        for _, instance in reachable(self._callees()):
            shop = Workshop(self.shop.builder, self.shop.session, instance)
            yield from (Link(shop, wired.node.name) for wired in instance.nodes)

    def _callees(self) -> list[Instance]:
        if self.op not in self.shop.builder.graph.functions and not any(self.node.function_names()):
            return []
        return [callee for site, callee in self.shop.instance.calls if site.node is self.node]

    def inside(self, attr: str = "f") -> Workshop:
        """The body of its only function."""
        builder = self.shop.builder
        callees = self._callees() or [
            builder.inference.instance(builder.graph.functions[self.attr(attr).name])
        ]
        return Workshop(builder, self.shop.session, callees[-1])

    def copy(self, inputs: Mapping[int | str, str], **new_attrs: Any) -> str:
        """Adds a node like this one, with other inputs at some positions or names."""
        names = list(self.node.inputs)
        for key, name in inputs.items():
            place = key if isinstance(key, int) else self._place_of(key)
            assert place is not None
            names[place] = name
        assert self.wired.signature is not None
        [output] = self.wired.signature.op.outputs
        node = attrs.evolve(self.node, attrs={**self.node.attrs, **new_attrs})
        node = self.shop.with_own_draws(node) if self.shop.function is None else node
        return self.shop.add(node.op, names, node.attrs, self.node, output)

    def constant(self, value: Any, dtype: DType[Any]) -> str:
        return self.shop.constant(value, dtype, self.node)


def link_to(builder: Builder, name: str, tuning: Tuning) -> Link:
    """For a tensor of the top level."""
    top = builder.inference.top([builder.inference.wiring.top.edge(name).source])
    return Link(Workshop(builder, builder.session(tuning), top), name)
