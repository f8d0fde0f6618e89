"""Follows random draws through functions, branches and dataset stages.

One forward pass gives each tensor a `Flow`. A function is passed once for each set of flows that
it is called with.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple, TypeAlias, TypeVar

from graphdsl.checker.inference import Instance
from graphdsl.checker.pipelines import CACHES, INTERLEAVES, MAPS, reshuffles, source_of
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Edge, Wired
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.types import TensorType

MemberT = TypeVar("MemberT")

# These keep the pass linear in a graph with very many draws or calls.
_MAX_MEMBERS = 128
_MAX_CALLS = 16


class Draw(NamedTuple):
    """A random op or stage. One `is_fixed` if its stateless seed is the same for all elements."""

    node: TypedNode
    is_fixed: bool = False


Draws: TypeAlias = frozenset[Draw]


class Move(NamedTuple):
    """A draw that chose a crop, a flip or the like, and the type of what it moved."""

    draw: Draw
    moved: TensorType


class Picture(NamedTuple):
    """Where the entries of a tensor with two or more axes come from, and how they were moved.

    Attributes:
        root: the tensor that they were first seen in.
        steps: the nodes that moved them, at random or not.
    """

    root: tuple[Edge, Instance]
    moves: frozenset[Move] = frozenset()
    steps: frozenset[Wired] = frozenset()

    def moved_by(self, draws: Draws, found: TensorType) -> Picture:
        return self._replace(moves=_union([self.moves, {Move(each, found) for each in draws}]))


class Flow(NamedTuple):
    """What a tensor depends on.

    Attributes:
        varies: whether it may differ from one element to the next.
        draws: those that its value, or a dataset's elements and their order, depend on.
        parts: for a dataset, the flow of each component, if they are known.
    """

    varies: bool = False
    draws: Draws = frozenset()
    picture: Picture | None = None
    parts: tuple[Flow, ...] = ()


Flows: TypeAlias = Sequence[Flow]

_CONSTANT, _VARYING = Flow(), Flow(varies=True)


def _union(sets: Iterable[Set[MemberT]]) -> frozenset[MemberT]:
    found: frozenset[MemberT] = frozenset()
    for each in sets:
        if each and len(found) < _MAX_MEMBERS:
            found = found.union(each) if found else frozenset(each)
    return found


def _blend(flows: Flows) -> Flow:
    """The flow of a tensor that is computed from all of these. It is no dataset."""
    pictures = [each.picture for each in flows if each.picture]
    picture = next((each for each in pictures if each.moves), next(iter(pictures), None))
    if picture and len(pictures) > 1:
        own = [each for each in pictures if each.root == picture.root]
        picture = picture._replace(
            moves=_union(each.moves for each in own), steps=_union(each.steps for each in own)
        )
    return Flow(any(f.varies for f in flows), _union(f.draws for f in flows), picture)


def _chosen(choice: Flow, options: Flows, found: TensorType) -> Flow:
    """To choose at random between a picture and its flipped self is to move it."""
    flow = _blend([*options, choice._replace(picture=None)])
    if flow.picture is None:
        return flow
    own = (f.picture for f in options if f.picture and f.picture.root == flow.picture.root)
    if len({each.steps for each in own}) < 2:
        return flow
    return flow._replace(picture=flow.picture.moved_by(choice.draws, found))


def _may_be_picture(found: TensorType) -> bool:
    return found.dtype.numpy.kind != "O" and found.shape.rank not in (0, 1)


def is_stateless(draw: Draw) -> bool:
    return draw.node.signature.op.trait(traits.DrawsBySeed) is not None


def is_shuffle(draw: Draw) -> bool:
    return draw.node.signature.op.trait(traits.Shuffles) is not None


class Randomness:
    """What the pass found at the dataset stages of a graph.

    Attributes:
        read: for each cache, the draws that would differ from one pass over its source to the next.
        returned: for each stage, the flows of what its functions return.
        given: for each stage, the flows of its components.
    """

    def __init__(self, typed: TypedGraph) -> None:
        self.read: dict[TypedNode, Draws] = {}
        self.returned: dict[TypedNode, Flows] = {}
        self.given: dict[TypedNode, Flows] = {}
        self._typed = typed
        self._results: dict[tuple[Instance, tuple[Flow, ...], bool], Flows] = {}
        self._calls: Counter[Instance] = Counter()
        for instance in typed.instances:
            if not self._calls[instance]:
                self._call(instance, (), in_stage=False)

    def _call(self, instance: Instance, arguments: Flows, *, in_stage: bool) -> Flows:
        """`in_stage` says whether a dataset runs the body, so that it draws anew in each pass."""
        parameters = instance.body.arguments
        if len(arguments) != len(parameters) or self._calls[instance] >= _MAX_CALLS:
            arguments = [_VARYING] * len(parameters)
        key = instance, tuple(arguments), in_stage
        if key not in self._results:
            self._calls[instance] += 1
            self._results[key] = ()  # what a recursive call sees
            self._results[key] = self._run(instance, arguments, in_stage)
        return self._results[key]

    def _run(self, instance: Instance, arguments: Flows, in_stage: bool) -> Flows:
        known: dict[Edge, Flow] = {}

        def keep(wired: Wired, flows: Flows) -> None:
            for index, (flow, found) in enumerate(zip(flows, instance.types[wired], strict=False)):
                edge = Edge(wired, index)
                if not _may_be_picture(found):
                    flow = flow._replace(picture=None)
                elif flow.varies and not flow.picture and wired.effect is not Effect.DRAWS:
                    flow = flow._replace(picture=Picture((edge, instance)))
                known[edge] = flow

        for wired, flow in zip(instance.body.arguments, arguments, strict=True):
            keep(wired, [flow])
        for wired in instance.nodes:
            signature = wired.signature
            if signature and not wired.fault and len(wired.inputs) == len(signature.inputs.dtypes):
                inputs = [known.get(edge, _VARYING) for edge in wired.inputs]
                keep(wired, self._outputs(TypedNode(wired, signature, instance), inputs, in_stage))
        try:
            results = instance.body.results() if instance.body.function else []
        except Fault:
            return ()
        return [known.get(edge, _VARYING) for edge in results]

    def _outputs(self, node: TypedNode, inputs: Flows, in_stage: bool) -> Flows:
        op, callees = node.signature.op, self._typed.callees(node)
        if op.trait(traits.Count):
            return [self._stage(node, inputs, callees)]
        if callees:
            return self._called(node, inputs, callees, in_stage)
        if node.op in ("Identity", "IdentityN"):
            return inputs
        flow = _blend(inputs) if inputs else _CONSTANT
        if op.trait(traits.Draws):
            own = frozenset([Draw(node)] if in_stage else [])
            flow = Flow(in_stage or flow.varies, _union([own, flow.draws]))
        elif seeded := op.trait(traits.DrawsBySeed):
            named = dict(zip(op.inputs, inputs, strict=True))
            seeds = [named.pop(name) for name in seeded.inputs]
            is_fixed = not seeded.makes_seeds and not any(each.varies for each in seeds)
            # A draw that only makes this one's seed has no part of its own in the result.
            kept = [each.draws for each in named.values()]
            passing = frozenset(each for each in flow.draws if not is_stateless(each))
            flow = Flow(flow.varies, _union([{Draw(node, is_fixed)}, passing, *kept]))
        elif op.effect is Effect.MUTATES or op.family == "callbacks":
            flow = flow._replace(varies=True)
        elif op.trait(traits.Moves) and (picture := inputs[0].picture):
            picture = picture._replace(steps=_union([{node.wired}, picture.steps]))
            steering = _union(each.draws for each in inputs[1:]) - inputs[0].draws
            flow = flow._replace(picture=picture.moved_by(steering, node.inputs[0]))
        elif node.op in ("Select", "SelectV2") and node.outputs:
            flow = _chosen(inputs[0], inputs[1:], node.outputs[0])
        return [flow] * len(node.outputs)

    def _called(
        self, node: TypedNode, inputs: Flows, callees: Sequence[Instance], in_stage: bool
    ) -> Flows:
        if node.is_branch:
            results = [self._call(each, inputs[1:], in_stage=in_stage) for each in callees]
            columns = zip(node.outputs, *results, strict=False)
            return [_chosen(inputs[0], options, found) for found, *options in columns]
        if node.is_call:
            return self._call(callees[0], inputs, in_stage=in_stage)
        # A loop or a fold: any of its values may reach any other, and differ in each round.
        results = [self._call(each, (), in_stage=in_stage) for each in callees]
        draws = _union(flow.draws for flows in (inputs, *results) for flow in flows)
        return [Flow(True, draws)] * len(node.outputs)

    def _stage(self, node: TypedNode, inputs: Flows, callees: Sequence[Instance]) -> Flow:
        op, source = node.signature.op, source_of(node)
        parts: Flows = _parts(inputs[0], node.inputs[0]) if source else ()
        place = node.signature.inputs.places.get("other_arguments")
        captured = inputs[place] if isinstance(place, slice) else ()
        results = [
            flow
            for callee in callees
            for flow in self._call(callee, [*parts, *captured], in_stage=True)
        ]
        self.returned[node] = results
        draws = _union(each.draws for each in (*inputs, *results))
        if node.op in MAPS:
            parts = results
        elif node.op in INTERLEAVES:
            parts = results[0].parts if results else ()
        elif node.op == "ZipDataset":
            parts = [part for each in map(_parts, inputs, node.inputs) for part in each]
        elif not any(map(op.trait, (traits.PassesOn, traits.Drops, traits.Repeats, traits.Stacks))):
            parts = ()
        self.given[node] = parts
        if node.op in CACHES:
            self.read[node], draws = draws, frozenset()
            parts = [each._replace(draws=draws) for each in parts]
        elif op.trait(traits.Slices):  # from here on a shuffle has chosen a sample, not an order
            draws = frozenset(each for each in draws if not is_shuffle(each))
        elif _draws_in_each_pass(node):
            draws = _union([{Draw(node)}, draws])
        return Flow(any(each.varies for each in inputs), draws, parts=tuple(parts))


def _parts(flow: Flow, dataset: TensorType) -> Flows:
    """The flows of a dataset's components, as a function gets them."""
    count = len(dataset.handle.elements) if isinstance(dataset.handle, DatasetType) else 0
    if len(flow.parts) != count:
        return [_VARYING] * count
    return [each._replace(varies=True) for each in flow.parts]


def _draws_in_each_pass(node: TypedNode) -> bool:
    if not reshuffles(node):
        return bool(node.attrs.get("rerandomize_each_iteration"))
    source = source_of(node)
    return node.scalar("buffer_size") != 1 and not (source and source.cardinality in (0, 1))
