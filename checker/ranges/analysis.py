"""Works out ranges on demand: only for the nodes that a question needs, and each just once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import count

import attrs
import numpy as np

from graphdsl.checker.inference import Instance
from graphdsl.checker.ranges import arithmetic, functions, moves, sources, stages  # noqa: F401
from graphdsl.checker.ranges.tables import Entries, Tables
from graphdsl.checker.ranges.transfers import TRANSFERS, Step
from graphdsl.checker.ranges.values import POSITION, ROW, UNKNOWN, Range, limits_of, of_constant
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Edge, Wired
from graphdsl.ops_defs.dtypes import BOOL, UNKNOWN_DTYPE
from graphdsl.ops_defs.limits import MAX_CALL_DEPTH
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.types import TensorType

# Past this many calls, a function is only seen with unknown arguments, so the work stays linear.
_MAX_FRAMES = 16
_CONSTANT_BYTES = 1 << 28  # decoded in all: a few bytes of a file can stand for gigabytes


@attrs.frozen
class Samples:
    """What was found in the files that a graph names, by the name of the node that reads them.

    Attributes:
        columns: the numbers in each output of a parser, or each component of a dataset.
        tables: all that an initialiser puts into its table.
    """

    columns: dict[tuple[str, int], Array] = attrs.field(factory=dict)
    tables: dict[str, Entries] = attrs.field(factory=dict)


class Analysis:
    """The ranges of one graph."""

    def __init__(self, typed: TypedGraph, samples: Samples | None = None) -> None:
        self.typed = typed
        self.samples = samples or Samples()
        self.tables = Tables(self)
        self.constant_bytes_left = _CONSTANT_BYTES
        self.depth = 0
        self._frames: defaultdict[Instance, list[Frame]] = defaultdict(list)
        self._general: dict[Instance, Frame] = {}
        self._bits = count((ROW | POSITION).bit_length())
        self._causes: dict[Hashable, int] = {}
        self.top = self.general(typed.instances[0])

    def cause(self, key: Hashable = None) -> int:
        """The bit for a key, or a new one."""
        if key is None:
            return 1 << next(self._bits)
        return self._causes.get(key) or self._causes.setdefault(key, self.cause())

    def general(self, instance: Instance) -> Frame:
        """The frame that holds for any arguments."""
        if instance not in self._general:
            arguments = [Range(causes=ROW) for _ in instance.body.arguments]
            self._general[instance] = Frame(self, instance, arguments)
            self._frames[instance].append(self._general[instance])
        return self._general[instance]

    def enter(self, instance: Instance, arguments: Sequence[Range]) -> Frame:
        frames = self._frames[instance]
        if len(frames) >= _MAX_FRAMES or len(arguments) != len(instance.body.arguments):
            return self.general(instance)
        frames.append(Frame(self, instance, arguments))
        return frames[-1]

    def frames_of(self, wanted: Collection[Instance]) -> Iterator[Frame]:
        """A frame for each way in which these instances are reached from the top level."""
        callers = defaultdict(list)
        for instance in self.typed.instances:
            for _, callee in instance.calls:
                callers[callee].append(instance)
        leading, pending = set(wanted), list(wanted)
        for instance in pending:
            pending += (new := set(callers[instance]) - leading)
            leading |= new
        frames, seen = [self.top], {self.top}
        for frame in frames:
            if frame.instance in wanted:
                yield frame
            for site, callee in frame.instance.calls:
                if callee in leading:
                    wired = frame.instance.body.wired(site.node.name)
                    frame.evaluate(wired)
                    entered = frame.entered.get((wired, callee.function_name))
                    if (inner := entered or self.general(callee)) not in seen:
                        seen.add(inner)
                        frames.append(inner)


class Frame:
    """The ranges in one call of a function, or at the top level.

    Attributes:
        broken: the nodes with a mistake, of which nothing is known.
        overflows: for each node whose results do not fit their dtype, what they should have been.
        entered: the frames of the functions that the evaluated nodes call.
    """

    def __init__(self, analysis: Analysis, instance: Instance, arguments: Sequence[Range]) -> None:
        self.analysis = analysis
        self.instance = instance
        self.broken = {each.site for each in instance.findings}
        self.overflows: dict[Wired, Range] = {}
        self.entered: dict[tuple[Wired, str], Frame] = {}
        self._evaluated: set[Wired] = set(instance.body.arguments)
        self._ranges: dict[Edge, Range] = {}
        for wired, given in zip(instance.body.arguments, arguments, strict=True):
            self._ranges[Edge(wired, 0)] = _fitted(given, instance.type_of(Edge(wired, 0)))
        for edge in instance.fed:
            fed = Range(causes=analysis.cause() | ROW, is_open=True)
            self._ranges[edge] = _fitted(fed, instance.type_of(edge))

    def range_of(self, edge: Edge) -> Range:
        if (known := self._ranges.get(edge)) is not None:
            return known
        found = self.instance.type_of(edge)
        if found.value is not None:
            constant = sources.marked_if_image(of_constant(found.value, edge.source.site))
            self._ranges[edge] = _fitted(constant, found)
        else:
            self.evaluate(edge.source)
        return self._ranges.get(edge) or _fitted(UNKNOWN, found)

    def evaluate(self, root: Wired) -> None:
        """Applies the transfers of a node and of all that it needs. A cycle's start is unknown."""
        if root in self._evaluated or self.analysis.depth > MAX_CALL_DEPTH:
            return
        self.analysis.depth += 1
        self._evaluated.add(root)
        path = [(root, iter(root.inputs))]
        while path:
            for edge in path[-1][1]:
                is_known = edge in self._ranges or self.instance.type_of(edge).value is not None
                if not is_known and edge.source not in self._evaluated:
                    self._evaluated.add(edge.source)
                    path.append((edge.source, iter(edge.source.inputs)))
                    break
            else:
                self._apply(path.pop()[0])
        self.analysis.depth -= 1

    def _apply(self, wired: Wired) -> None:
        signature, types = wired.signature, self.instance.types.get(wired)
        if signature is None or types is None or wired.fault is not None:
            return
        step = Step(self, TypedNode(wired, signature, self.instance))
        for index, dtype in enumerate(signature.inputs.dtypes[: len(step.inputs)]):
            if self.instance.type_of(wired.inputs[index]).dtype is UNKNOWN_DTYPE:
                step.inputs[index] = _fitted(step.inputs[index], TensorType(dtype))
        rule = functions.called if signature.op.callee else TRANSFERS.get(signature.op.name)
        with np.errstate(all="ignore"):
            given = rule(step) if rule and wired.site not in self.broken else step.unknown
        outputs = [given if isinstance(given, Range) else step.unknown] * len(types)
        if isinstance(given, Mapping):
            for index in range(len(types)):
                outputs[index] = given.get(signature.outputs.locate(index)[0], step.unknown)
        elif not isinstance(given, Range) and len(given) == len(types):
            outputs = list(given)
        for index, (output, found) in enumerate(zip(outputs, types, strict=True)):
            if found.value is None:
                guards = output.guards | step.unknown.guards
                if guards != output.guards or len(types) > 1:
                    output = attrs.evolve(output, guards=guards)
                output = sources.with_stated_classes(step, output)
                self._ranges.setdefault(Edge(wired, index), _fitted(output, found))

    def call(self, node: TypedNode, name: str, arguments: Sequence[Range]) -> list[Range] | None:
        callees = [each for each in self.analysis.typed.callees(node) if each.function_name == name]
        if not callees:
            return None
        # Of a loop's instances, the last is the one that holds in every round.
        frame = self.entered[node.wired, name] = self.analysis.enter(callees[-1], arguments)
        try:
            return [attrs.evolve(frame.range_of(edge)) for edge in frame.instance.body.results()]
        except Fault:
            return [UNKNOWN] * len(frame.instance.results)


def _fitted(given: Range, found: TensorType) -> Range:
    """With what the type adds. If that is nothing, it stays the same object."""
    least, most = limits_of(found.dtype)
    is_whole = found.dtype.is_integer or found.dtype is BOOL
    changes = {
        "low": max(given.low, least),
        "high": min(given.high, most),
        "may_be_nan": given.may_be_nan and not is_whole,
        "is_even": given.is_even or found.shape.size == 1,
    }
    if given is not UNKNOWN and all(
        getattr(given, name) == value for name, value in changes.items()
    ):
        return given
    return attrs.evolve(given, **changes)  # type: ignore[arg-type]
