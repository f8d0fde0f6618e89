"""A graph with its inferred types, as the whole-graph rules see it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from graphdsl.checker.inference import Instance
from graphdsl.checker.wiring import Body, Edge, Wired
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.types import HandleType, TensorType, Types

HandleT = TypeVar("HandleT", bound=HandleType)


class TypedNode(NamedTuple):
    """A node of a declared op whose inputs are all there, in one instance of its body."""

    wired: Wired
    signature: Signature
    instance: Instance

    @property
    def site(self) -> Site:
        return self.wired.site

    @property
    def op(self) -> str:
        """The op's declared name, which is the same for all of its aliases."""
        return self.signature.op.name

    @property
    def attrs(self) -> Mapping[str, Any]:
        return self.signature.attrs

    @property
    def inputs(self) -> Types:
        return tuple(map(self.instance.type_of, self.wired.inputs))

    @property
    def outputs(self) -> Types:
        return self.instance.types[self.wired]

    @property
    def is_branch(self) -> bool:
        """Whether its first input chooses a function, which is given the others."""
        return self.has_input("cond") or self.has_input("branch_index")

    @property
    def is_call(self) -> bool:
        """Whether it gives all its inputs to one function."""
        return bool(self.signature.op.callee) or self.has_input("args")

    def has_input(self, name: str) -> bool:
        return name in self.signature.inputs.places

    def edge(self, name: str) -> Edge:
        place = self.signature.inputs.places[name]
        assert isinstance(place, int)
        return self.wired.inputs[place]

    def input(self, name: str) -> TensorType:
        return self.instance.type_of(self.edge(name))

    def scalar(self, name: str) -> Any:
        """The Python value of an input, if the op has it and it is a constant of rank 0."""
        value = self.input(name).value if self.has_input(name) else None
        return None if value is None or value.ndim else value.item()

    def input_list(self, name: str) -> Types:
        place = self.signature.inputs.places[name]
        assert isinstance(place, slice)
        return self.inputs[place]

    def handle(self, name: str, kind: type[HandleT]) -> HandleT | None:
        """What an input holds, if it is known to be of this kind."""
        handle = self.input(name).handle
        return handle if isinstance(handle, kind) else None


class TypedGraph:
    """The instances that were checked.

    Attributes:
        is_whole: whether they cover the whole graph, rather than what some fetches need. Only then
            can a rule say that nothing does something.
    """

    def __init__(self, graph: Graph, instances: Sequence[Instance], *, is_whole: bool) -> None:
        self.graph = graph
        self.instances = instances
        self.is_whole = is_whole
        self._by_op: defaultdict[str, list[tuple[Wired, Instance]]] = defaultdict(list)
        for instance in instances:
            for wired in instance.nodes:
                if wired.signature is not None:
                    self._by_op[wired.signature.op.name].append((wired, instance))

    def callees(self, node: TypedNode) -> list[Instance]:
        """The functions that a node calls."""
        return self._callees.get((node.site, node.instance), [])

    @cached_property
    def _callees(self) -> dict[tuple[Site, Instance], list[Instance]]:
        found = defaultdict(list)
        for instance in self.instances:
            for caller, callee in instance.calls:
                found[caller, instance].append(callee)
        return found

    def one_per_body(self) -> list[Instance]:
        """The top level, and the first instance of each function."""
        first: dict[Body, Instance] = {}
        for instance in self.instances:
            first.setdefault(instance.body, instance)
        return list(first.values())

    @property
    def op_names(self) -> list[str]:
        """The declared ops that occur."""
        return list(self._by_op)

    def nodes(self, *ops: str) -> Iterator[TypedNode]:
        """The nodes of these ops. One in a function comes once for each instance of it."""
        for name in ops:
            for wired, instance in self._by_op.get(name, ()):
                signature = wired.signature
                assert signature is not None
                if wired.fault is None and len(wired.inputs) == len(signature.inputs.dtypes):
                    yield TypedNode(wired, signature, instance)
