"""Resolves names to edges and ops to signatures. None of this depends on types."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.catalog import declare_call, declared_ops
from graphdsl.ops_defs.codec.graphs import OUTPUT_SHAPES
from graphdsl.ops_defs.declaration import Effect, OpDef
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Attrs, Function, Node, Site, UnsetAttr, split_reference
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.signature import Signature

_BACK_EDGE_SOURCES = ("NextIteration", "RefNextIteration")


class Wired:
    """A node, or a function's argument, with its edges.

    `signature` is None for an argument, for an op that we do not model, and after a `fault` in the
    attrs. After a fault in the inputs, `inputs` lacks those that could not be resolved.
    """

    __slots__ = ("controls", "fault", "inputs", "is_linked", "node", "signature", "site")

    def __init__(self, site: Site, signature: Signature | None, fault: Fault | None) -> None:
        self.site = site
        self.node = site.node
        self.signature = signature
        self.fault = fault
        self.inputs: list[Edge] = []
        self.controls: list[Wired] = []
        self.is_linked = False

    @property
    def effect(self) -> Effect:
        return self.signature.op.effect if self.signature else Effect.PURE


class Edge(NamedTuple):
    """One output of a node."""

    source: Wired
    output: int


class Wiring:
    """The bodies of one graph. Nodes are wired when first needed, so the graph may still grow."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.top = Body(self, None)
        self._bodies: dict[Function, Body] = {}
        # Each entry keeps its attrs alive, since their `id` is in the key.
        self._signatures: dict[tuple[str, int], tuple[Attrs, Signature | None, Fault | None]] = {}

    def body(self, function: Function) -> Body:
        if function not in self._bodies:
            self._bodies[function] = Body(self, function)
        return self._bodies[function]

    def op_named(self, name: str) -> OpDef | None:
        function = self.graph.functions.get(name)
        return declare_call(function) if function else declared_ops().get(name)

    def wire(self, site: Site) -> Wired:
        node = site.node
        key = node.op, id(node.attrs)
        if key not in self._signatures:
            self._signatures[key] = node.attrs, *self._sign(node)
        _, signature, fault = self._signatures[key]
        return Wired(site, signature, fault)

    def _sign(self, node: Node) -> tuple[Signature | None, Fault | None]:
        declared = self.op_named(node.op)
        is_template = any(isinstance(v, UnsetAttr) and v.placeholder for v in node.attrs.values())
        if declared is None or is_template:
            return None, None
        try:
            return Signature(declared, node.attrs), None
        except Fault as fault:
            return None, fault.with_traceback(None)


class Body:
    """The top level of a graph, or one function."""

    def __init__(self, wiring: Wiring, function: Function | None) -> None:
        self.function = function
        self.name = function.name if function else ""
        self._wiring = wiring
        self._wired: dict[str, Wired] = {}
        self._output_numbers: dict[Wired, dict[tuple[str, int], int]] = {}
        self._find: Callable[[str], Node | None] = wiring.graph.node
        self.arguments: list[Wired] = []
        if function is not None:
            self._find = {node.name: node for node in reversed(function.nodes)}.get
            for argument in function.arguments:
                wired = Wired(Site(Node(argument.name, "_Arg"), self.name), None, None)
                self.arguments.append(self._wired.setdefault(argument.name, wired))

    @property
    def nodes(self) -> list[Node]:
        return self.function.nodes if self.function else self._wiring.graph.nodes

    def wired(self, name: str) -> Wired:
        found = self._wired.get(name)
        if found is None:
            if (node := self._find(name)) is None:
                raise Fault(mistakes.MISSING_INPUT, f"there is no node {name}")
            found = self._wired[name] = self._wiring.wire(Site(node, self.name))
        return found

    def edge(self, reference: str) -> Edge:
        """The tensor that an input, a fetch or a feed names."""
        name, output, index = split_reference(reference)
        source = self.wired(name)
        if source.signature is None:
            if index >= 0:
                return Edge(source, self._unplaced(source, output, index) if output else index)
        else:
            layout = source.signature.outputs
            indices = range(len(layout.dtypes))
            if output:
                place = layout.places.get(output, slice(0))
                indices = indices[place] if isinstance(place, slice) else indices[place : place + 1]
            if 0 <= index < len(indices):
                return Edge(source, indices[index])
        count = f", which has {len(source.signature.outputs.dtypes)}" if source.signature else ""
        raise Fault(
            mistakes.MISSING_INPUT,
            f"{reference} is no output of {name}{count}",
            notes={source.site: f"is a {source.node.op}"},
        )

    def _unplaced(self, source: Wired, output: str, index: int) -> int:
        """A number for a named output of an op whose order of outputs we do not know.

        It lies past those whose shapes the node states, unless the node has only one output.
        """
        stated = source.node.attrs.get(OUTPUT_SHAPES)
        count = len(stated) if isinstance(stated, tuple) else 0
        if count == 1:
            return index
        numbers = self._output_numbers.setdefault(source, {})
        return numbers.setdefault((output, index), count + len(numbers))

    def results(self) -> list[Edge]:
        """The tensors that a function returns."""
        assert self.function is not None
        if missing := [
            r.name for r in self.function.results if r.name not in self.function.returns
        ]:
            raise Fault(mistakes.MISSING_INPUT, f"no tensor gives the result {missing[0]}")
        return [self.edge(self.function.returns[result.name]) for result in self.function.results]

    def side_effects(self) -> list[Wired]:
        """The nodes of a function that run though no result may need them."""
        assert self.function is not None
        named = [self.wired(name) for name in self.function.control_returns]
        everything = (self.wired(node.name) for node in self.function.nodes)
        return named + [
            each for each in everything if each.effect in (Effect.CHECKS, Effect.MUTATES)
        ]

    def ordered(self, roots: Iterable[Wired], fed: Collection[Edge] = ()) -> list[Wired]:
        """The roots and all that they need short of the fed tensors, each after its inputs."""
        order: list[Wired] = []
        is_done: dict[Wired, bool] = {}
        pending = list(roots)
        for root in pending:
            if root in is_done:
                continue
            is_done[root] = False
            path = [(root, self._needs(root, fed))]
            while path:
                wired, needs = path[-1]
                for needed in needs:
                    if needed.node.op in _BACK_EDGE_SOURCES:
                        pending.append(needed)
                    elif needed not in is_done:
                        is_done[needed] = False
                        path.append((needed, self._needs(needed, fed)))
                        break
                    elif not is_done[needed] and needed.fault is None:
                        needed.fault = _cycle([each for each, _ in path], needed)
                else:
                    is_done[wired] = True
                    order.append(wired)
                    path.pop()
        return order

    def _needs(self, wired: Wired, fed: Collection[Edge]) -> Iterator[Wired]:
        if not wired.is_linked:
            self._link(wired)
        needs = [edge.source for edge in wired.inputs if edge not in fed]
        # Feeding a node's only output stands in for running it.
        needs += [each for each in wired.controls if not is_replaced(each, fed)]
        return iter(needs)

    def _link(self, wired: Wired) -> None:
        inputs, controls = [], []
        for reference in wired.node.inputs:
            try:
                if reference.startswith("^"):
                    controls.append(self.wired(reference[1:]))
                else:
                    inputs.append(self.edge(reference))
            except Fault as fault:
                wired.fault = wired.fault or fault.with_traceback(None)
        wired.inputs, wired.controls, wired.is_linked = inputs, controls, True


def is_replaced(wired: Wired, fed: Collection[Edge]) -> bool:
    """Whether a node is a placeholder that is fed, so that nothing of it is left to run."""
    return wired.node.op.startswith("Placeholder") and Edge(wired, 0) in fed


def _cycle(path: list[Wired], start: Wired) -> Fault:
    names = [each.node.name for each in (start, *reversed(path[path.index(start) :]))]
    shown = names if len(names) <= 12 else [*names[:8], "...", *names[-3:]]
    return Fault(
        mistakes.CYCLE,
        f"the node needs its own result: {' -> '.join(shown)}",
        help="remove one of these edges",
    )
