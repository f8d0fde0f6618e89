"""Follows file names to the nodes that read them, and records to the nodes that parse them.

Nothing of the graph runs but a few pure ops on small constants, and no file is opened.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import cache

import attrs

from graphdsl.checker.inference import Inference, Instance
from graphdsl.checker.wiring import Body, Edge, Wired, Wiring
from graphdsl.data_lint import readers
from graphdsl.data_lint.constants import constant_of, folded
from graphdsl.data_lint.patterns import Matcher, Search
from graphdsl.data_lint.stages import STAGES, Step
from graphdsl.data_lint.values import (
    File,
    Handle,
    Names,
    Reach,
    Records,
    Span,
    Stream,
    Value,
    Values,
    any_element,
    any_of,
    elements_in,
    is_constant,
    narrowed,
    number_in,
    op_of,
    paths_in,
)
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with, ops_with
from graphdsl.ops_defs.dtypes import BOOL, RESOURCE, STRING, VARIANT
from graphdsl.ops_defs.families.datasets.examples import PARSE_DATASETS
from graphdsl.ops_defs.families.parsing.examples import RECORD_RANKS
from graphdsl.ops_defs.families.queues import both_forms
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.ir import FunctionRef
from graphdsl.ops_defs.limits import MAX_CALL_DEPTH, MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.sharing import can_share, resource_of
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.types import TensorType

_MAX_PASSES = 6  # each takes data through one more variable, queue or iterator
_MAX_STEPS = 200_000  # nodes that one pass traces inside functions
_REARRANGING = ("Reshape", "ExpandDims", "Squeeze", "EnsureShape", "RandomShuffle")
_DATA_WRITERS = tuple(  # whose files a later step may read as data
    name
    for name in names_with(traits.WritesFiles)
    if name not in (*names_with(traits.Caches), *names_with(traits.OnlyChecked))
)
_REF_VARIABLES = ("Variable", "VariableV2")
# For each op that puts something into a resource: the input that is its handle, and what goes in.
STORES = {
    "MakeIterator": ("iterator", "dataset"),
    "MultiDeviceIteratorInit": ("multi_device_iterator", "dataset"),
    "AssignVariableOp": ("resource", "value"),
    "Assign": ("ref", "value"),
    **dict.fromkeys(both_forms("QueueEnqueue", "QueueEnqueueMany"), ("handle", "components")),
}


@attrs.define
class Trace:
    """Where data goes.

    Attributes:
        files: each file that a node reads.
        tables: the node that makes the table which an initialiser fills.
        parses: each parser or `DecodeRaw` that is given records, once for each way to it.
        unnamed: the readers whose file names come only when the graph runs.
        written: the paths that the graph writes, with None for any that is unknown.
    """

    files: dict[File, Reach] = attrs.field(factory=dict)
    tables: dict[Wired, Wired] = attrs.field(factory=dict)
    parses: list[tuple[Step, Records]] = attrs.field(factory=list)
    searches: defaultdict[Wired, Search] = attrs.field(factory=lambda: defaultdict(Search))
    unnamed: set[Wired] = attrs.field(factory=set)
    written: set[bytes | None] = attrs.field(factory=set)
    bodies: set[Body] = attrs.field(factory=set)
    held: defaultdict[Hashable, list[Values]] = attrs.field(factory=lambda: defaultdict(list))

    def progress(self) -> int:
        elements = (element for each in self.held.values() for element in each)
        return sum(value is not None for element in elements for value in element)


def trace(wiring: Wiring, fed: Mapping[Edge, Value], *, with_uncalled: bool) -> Trace:
    """Traces again until what the resources hold, which one pass leaves to the next, is settled."""
    tracer, last = _Tracer(wiring, fed), Trace()
    named = {
        name for node in wiring.graph.all_nodes() for name in (node.op, *node.function_names())
    }
    uncalled = [name for name in wiring.graph.functions if with_uncalled and name not in named]
    for _ in range(_MAX_PASSES):
        earlier, last = last, tracer.run(last, uncalled)
        if last.progress() == earlier.progress():
            break
    return last


class _Tracer:
    def __init__(self, wiring: Wiring, fed: Mapping[Edge, Value]) -> None:
        self._wiring = wiring
        self._fed = fed
        self._around = Instance(Inference(wiring), wiring.top)
        self._matcher = Matcher()
        self._plan = cache(self._make_plan)

    def run(self, earlier: Trace, uncalled: list[str]) -> Trace:
        self._trace, self._held = Trace(), earlier.held
        self._steps_left, self._depth = _MAX_STEPS, 0
        self._run_body(self._wiring.top, ())
        unnamed = set(self._trace.unnamed)
        for name in uncalled:
            self._call(FunctionRef(name), ())
        self._trace.unnamed = unnamed  # a SavedModel keeps spare copies of its initialisers
        return self._trace

    # ---- Bodies

    def _make_plan(self, body: Body) -> tuple[list[Wired], list[Edge]]:
        """The nodes that may bear on a file, and the body's results."""
        try:
            results = body.results() if body.function else []
        except Fault:
            return [], []
        nodes = [body.wired(node.name) for node in body.nodes]
        roots = [each for each in nodes if op_of(each) in _SINKS or self._callees(each)]
        if body.function:
            kinds = zip(results, body.function.results, strict=True)
            traced = (STRING, VARIANT, RESOURCE, BOOL)
            roots += [edge.source for edge, result in kinds if result.dtype in traced]
        order = [each for each in body.ordered(roots) if each.signature and not each.fault]
        return order, results

    def _callees(self, wired: Wired) -> list[FunctionRef]:
        names = (wired.node.op, *wired.node.function_names())
        return [FunctionRef(name) for name in names if name in self._wiring.graph.functions]

    def _call(self, ref: FunctionRef, arguments: Values) -> Values:
        function = self._wiring.graph.functions.get(ref.name)
        if function is None or self._depth >= MAX_CALL_DEPTH or self._steps_left < 0:
            return ()
        body = self._wiring.body(function)
        self._steps_left -= 1 + len(self._plan(body)[0])
        self._depth += 1
        results = self._run_body(body, arguments if len(arguments) == len(body.arguments) else ())
        self._depth -= 1
        return results

    def _run_body(self, body: Body, arguments: Values) -> Values:
        self._trace.bodies.add(body)
        order, results = self._plan(body)
        known: dict[Edge, Value] = {} if body.function else dict(self._fed)
        known |= zip((Edge(each, 0) for each in body.arguments), arguments, strict=False)
        for wired in order:
            for index, value in enumerate(self._outputs(wired, list(map(known.get, wired.inputs)))):
                known.setdefault(Edge(wired, index), value)
            # A function that no known data reaches may still name files of its own.
            for callee in self._callees(wired):
                function = self._wiring.graph.functions[callee.name]
                if self._wiring.body(function) not in self._trace.bodies:
                    self._call(callee, ())
        return list(map(known.get, results))

    def _outputs(self, wired: Wired, inputs: Values) -> Values:
        signature, op = wired.signature, op_of(wired)
        assert signature is not None
        if len(inputs) != len(signature.inputs.dtypes):
            return ()
        if signature.op.callee is not None:
            return self._call(FunctionRef(signature.op.callee), inputs)
        if op != "Assign":
            inputs = [self._variable(each) if _is_ref(each) else each for each in inputs]
        if op in ("Identity", "IdentityN"):
            return inputs
        given = dict(zip(signature.inputs.places, signature.inputs.grouped(inputs), strict=True))
        step = Step(wired, {**signature.attrs, **given}, self._call)
        if op in STAGES:
            return [STAGES[op](step)]
        if op in _HANDLERS:
            return _HANDLERS[op](self, step)
        if can_share(op) or op.startswith("Anonymous"):
            return [Handle(wired)]
        if values := folded(wired, inputs, self._around):
            return values
        return [any_of(inputs[:1])] if op in _REARRANGING else ()

    # ---- Control flow

    def _called(self, step: Step) -> Values:
        return self._call(step.given["f"], step.given["args"])

    def _branched(self, step: Step) -> Values:
        arguments = [narrowed(each, Reach.CHOSEN) for each in step.given["input"]]
        for branch in self._callees(step.wired):
            self._call(branch, arguments)
        return ()

    def _looped(self, step: Step) -> Values:
        handles = [each if isinstance(each, Handle) else None for each in step.given["input"]]
        self._call(step.given["body"], handles)
        return ()

    def _asserted(self, step: Step) -> Values:
        """Marks the patterns before a failing `Assert` as required, as `list_files` makes them."""
        if number_in(step.given["condition"]) == 0:
            for wired in self._wiring.top.ordered([step.wired]):
                if wired in self._trace.searches:
                    self._trace.searches[wired].must_match = True
        return ()

    # ---- Resources

    def _stored(self, step: Step) -> Values:
        handle, content = (step.given[name] for name in STORES[step.op])
        if isinstance(handle, Handle):
            element = content if isinstance(content, list) else [content]
            elements = elements_in(content) if "Iterator" in step.op else [element]
            self._trace.held[resource_of(handle.maker.node)] += elements
        return ()

    def _held_by(self, handle: Value) -> list[Values]:
        if not isinstance(handle, Handle):
            return []
        return self._held.get(resource_of(handle.maker.node), [])

    def _variable(self, handle: Value) -> Value:
        """A variable's value if it is assigned just once. Of several, any might be the last."""
        assigned = self._held_by(handle)
        return assigned[0][0] if len(assigned) == 1 else None

    def _taken(self, step: Step) -> Values:
        assert step.wired.signature is not None
        handle = step.given[next(iter(step.wired.signature.inputs.places))]
        element = any_element(self._held_by(handle))
        return [Stream([element])] if step.op == "IteratorGetNextAsOptional" else element

    def _one_shot(self, step: Step) -> Values:
        for dataset in self._call(step.given["dataset_factory"], ()):
            self._trace.held[resource_of(step.wired.node)] += elements_in(dataset)
        return [Handle(step.wired)]

    # ---- Files

    def _searched(self, step: Step) -> Values:
        is_dataset = step.op == "MatchingFilesDataset"
        given = step.given["patterns" if is_dataset else "pattern"]
        search, found = self._trace.searches[step.wired], []
        is_exact = isinstance(given, Strings)
        for pattern, reach in paths_in(given):
            matches = self._matcher.matches(pattern)
            if matches and is_dataset:
                matches = [path for path in matches if not files.is_folder(path)]
            if matches == []:
                search.idle[pattern] = reach
            is_exact &= matches is not None
            found += [(path, reach) for path in matches or ()]
        search.must_match |= is_dataset and is_exact and not found
        if not is_exact or (is_dataset and len(found) > MAX_FOLDED_SIZE):
            names = Names(tuple(found)) if found else None
            return [Stream([[names]]) if is_dataset else names]
        if is_dataset:
            return [Stream([[Strings.scalar(path)] for path, _ in found], is_ordered=True)]
        return [Strings.of(sorted(path for path, _ in found))]

    def _read(self, reader: Wired, names: Value, settings: Values = ()) -> Records | None:
        if names is None:
            self._trace.unnamed.add(reader)
        types = tuple(TensorType.of(each) for each in settings if is_constant(each))
        are_known = len(types) == len(settings) and all(each.value is not None for each in types)
        stated = reader.node.attrs.get("lengths", ())
        lengths = (
            dict(zip(names.items(), stated, strict=False)) if isinstance(names, Strings) else {}
        )
        spans = [
            Span(File(reader, path, types if are_known else None, lengths.get(path)), reach)
            for path, reach in paths_in(names)
        ]
        for file, reach, *_ in spans:
            self._trace.files[file] = max(reach, self._trace.files.get(file, reach))
        return Records(tuple(spans)) if spans else None

    def _file_dataset(self, step: Step) -> Values:
        assert step.wired.signature is not None
        groups = [step.given[name] for name in step.wired.signature.inputs.places]
        names, *settings = [x for g in groups for x in (g if isinstance(g, list) else [g])]
        records = self._read(step.wired, names, settings)
        if step.op in readers.TABLES:
            return [Stream([[None] * len(step.wired.signature.attrs["output_types"])])]
        if (spans := step.wired.node.attrs.get("spans")) and records is not None:
            threes = zip(spans[::3], spans[1::3], spans[2::3], strict=True)
            whole = records.spans
            records = Records(tuple(whole[n]._replace(start=a, stop=b) for n, a, b in threes))
        element = [None, records] if step.op in readers.LMDB else [records]
        is_mixed = step.wired.node.attrs.get("cycle_length", 1) > 1
        return [Stream([element], is_ordered=isinstance(names, Strings) and not is_mixed)]

    def _whole_file(self, step: Step) -> Values:
        self._read(step.wired, step.given[ops_with(traits.ReadsFiles)[step.op].input])
        if isinstance(table := step.given.get("table_handle"), Handle):
            self._trace.tables[step.wired] = table.maker
        return ()

    def _reader_read(self, step: Step) -> Values:
        reader = step.given["reader_handle"]
        names = any_of(any_element(self._held_by(step.given["queue_handle"])))
        if not isinstance(reader, Handle):
            return ()
        if op_of(reader.maker) in readers.RECORD_READERS:
            return [None, self._read(reader.maker, names)]
        if op_of(reader.maker) in readers.WHOLE_FILES:
            self._read(reader.maker, names)
        return ()

    def _written(self, step: Step) -> Values:
        paths = [
            path for path, _ in paths_in(step.given[ops_with(traits.WritesFiles)[step.op].input])
        ]
        self._trace.written.update(paths or [None])
        return ()

    def _parsed(self, step: Step) -> Values:
        if step.op in PARSE_DATASETS:
            records = any_of(any_element(step.source.elements))
        else:
            records = step.given.get("serialized", step.given.get("records"))
        if not isinstance(records, Records) or any(each.feature for each in records.spans):
            return ()
        self._trace.parses.append((step, records))
        return _dense_features(step, records)

    def _decoded(self, step: Step) -> Values:
        if isinstance(records := step.given["bytes"], Records):
            self._trace.parses.append((step, records))
        return ()


def _dense_features(step: Step, records: Records) -> Values:
    """An Example parser's outputs, as far as they are dense strings."""
    assert step.wired.signature is not None
    outputs, given = step.wired.signature.outputs, step.given.get("dense_keys")
    if not isinstance(place := outputs.places.get("dense_values"), slice) or given is None:
        return ()
    # The keys are an attr, a vector, or a scalar each.
    keys = given.items() if isinstance(given, Strings) else given
    found: list[Value] = [None] * len(outputs.dtypes)
    for index, key in zip(range(len(found))[place], keys, strict=False):
        if outputs.dtypes[index] is STRING and isinstance(key, (bytes, Strings)):
            name = key if isinstance(key, bytes) else key.item()
            found[index] = Records(tuple(each._replace(feature=name) for each in records.spans))
    return found


def _is_ref(value: Value) -> bool:
    return isinstance(value, Handle) and value.maker.node.op in _REF_VARIABLES


_Handler = Callable[[_Tracer, Step], Values]


def _by_op(handlers: Mapping[tuple[str, ...], _Handler]) -> dict[str, _Handler]:
    return {op: handler for ops, handler in handlers.items() for op in ops}


# The ops that are traced for their own sake. All others are traced if one of these needs them.
_SINKS = _by_op(
    {
        tuple(STORES): _Tracer._stored,
        ("Assert",): _Tracer._asserted,
        ("MatchingFiles", "MatchingFilesDataset"): _Tracer._searched,
        names_with(traits.ReadsFiles): _Tracer._whole_file,
        names_with(traits.ReadsRecords): _Tracer._file_dataset,
        both_forms("ReaderRead", "ReaderReadUpTo"): _Tracer._reader_read,
        _DATA_WRITERS: _Tracer._written,
        (*RECORD_RANKS, *PARSE_DATASETS, "DecodeCSV"): _Tracer._parsed,
        ("DecodeRaw",): _Tracer._decoded,
    }
)
_HANDLERS = _SINKS | _by_op(
    {
        ("Const",): lambda _, step: [constant_of(step.given["value"])],
        ("PartitionedCall", "StatefulPartitionedCall"): _Tracer._called,
        ("If", "StatelessIf", "Case", "StatelessCase"): _Tracer._branched,
        ("While", "StatelessWhile"): _Tracer._looped,
        ("OneShotIterator",): _Tracer._one_shot,
        ("ReadVariableOp",): lambda tracer, step: [tracer._variable(step.given["resource"])],
        ("OptionalGetValue",): lambda _, step: any_element(elements_in(step.given["optional"])),
        ("DatasetToSingleElement",): lambda _, step: any_element(
            elements_in(step.given["dataset"])
        ),
        (
            *both_forms("QueueDequeue", "QueueDequeueMany", "QueueDequeueUpTo"),
            *("IteratorGetNext", "IteratorGetNextSync", "IteratorGetNextAsOptional"),
            "MultiDeviceIteratorGetNextFromShard",
        ): _Tracer._taken,
    }
)
