"""Queues on which a step would wait for ever, and uses of them that TensorFlow gets wrong."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Instance, reachable
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Wired
from graphdsl.ops_defs.context import all_agree
from graphdsl.ops_defs.families.queues import KEEPS_THE_REST, QueueType, both_forms
from graphdsl.ops_defs.graph import INIT_OP
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.mistakes import Mistake, Severity

STARVED_QUEUE = Mistake(
    "GD704",
    "starved-queue",
    """An op waits for a queue that nothing can fill, so its step never ends.

    Either no op enqueues into it, or each that does first needs an element of the same queue. Add
    an enqueue and run it, usually in another thread. If another graph or Python code fills the
    queue, ignore this.""",
    severity=Severity.WARNING,
)
INITIALIZER_WAITS = Mistake(
    "GD705",
    "initializer-waits",
    """An initialiser needs an element of a queue, but runs before the threads that fill it start.

    The program hangs at its start. Often a variable's first value is made from a batch only to get
    its shape: use the static shape. Otherwise fill the queue before you initialise.""",
    severity=Severity.WARNING,
)
OP_TIMEOUT = Mistake(
    "GD706",
    "op-timeout",
    """A queue op sets `timeout_ms`, which graphdsl obeys but TensorFlow refuses.

    For a graph that must run in both, leave it at -1 and give the step a timeout.""",
    severity=Severity.WARNING,
)
DROPPED_BATCH = Mistake(
    "GD707",
    "dropped-batch",
    """`QueueDequeueUpTo` drops the last elements of a closed priority queue if they are too few.

    Other queues give them as a smaller batch. Use `QueueDequeueMany`, which leaves them in the
    queue, or the `dequeue_up_to` of an `ops.io.sorted_queue`.""",
    severity=Severity.WARNING,
)

_ENQUEUES = both_forms("QueueEnqueue", "QueueEnqueueMany")
_DEQUEUES = both_forms("QueueDequeue", "QueueDequeueMany", "QueueDequeueUpTo")
_READS = both_forms("ReaderRead", "ReaderReadUpTo")
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
# They can give a result without all of their inputs.
_PARTIAL = ("Merge", "RefMerge", "PlaceholderWithDefault")
_TABLE_INITIALIZERS = (
    *both_forms("InitializeTable", "InitializeTableFromTextFile"),
    "InitializeTableFromDataset",
)


class _Wait(NamedTuple):
    site: Site
    queue: QueueType


_Waits = dict[object, _Wait]  # one for each queue, by its identity


def _queue_of(node: TypedNode) -> QueueType | None:
    return node.handle("queue_handle" if node.op in _READS else "handle", QueueType)


class _Flow:
    """Who waits for each queue, and which queues each node is certain to wait for first."""

    def __init__(self, graph: TypedGraph) -> None:
        self.waits: _Waits = {}
        self._own: dict[tuple[Wired, Instance], _Waits] = {}
        self._needs: dict[Instance, dict[Wired, _Waits]] = {}
        for node in graph.nodes(*_DEQUEUES, *_READS):
            count = node.input("n").value if node.has_input("n") else None
            if (queue := _queue_of(node)) and (count is None or count.any()):
                self._own[node.wired, node.instance] = {queue.identity: _Wait(node.site, queue)}
                self.waits.setdefault(queue.identity, _Wait(node.site, queue))

    def needs(self, wired: Wired, instance: Instance) -> _Waits:
        return self._needs_in(instance).get(wired, {})

    def _needs_in(self, instance: Instance) -> dict[Wired, _Waits]:
        if instance in self._needs:
            return self._needs[instance]
        needs = self._needs[instance] = {}
        callees = dict(instance.calls)
        for wired in instance.nodes:
            before = [edge.source for edge in wired.inputs] * (wired.node.op not in _PARTIAL)
            parts = [needs.get(each) for each in (*before, *wired.controls)]
            parts.append(self._own.get((wired, instance)))
            if wired.site in callees and _always_calls(wired):
                parts += self._needs_in(callees[wired.site]).values()
            if found := {key: wait for part in parts if part for key, wait in part.items()}:
                needs[wired] = found
        return needs


def _always_calls(wired: Wired) -> bool:
    declared = wired.signature.op if wired.signature else None
    return declared is not None and (declared.callee is not None or declared.name in _CALLS)


def _enqueues(graph: TypedGraph, queue: QueueType) -> Iterator[TypedNode]:
    """Those into this queue, and those into an unknown queue that may be this one."""
    for node in graph.nodes(*_ENQUEUES):
        if (target := _queue_of(node)) is None:
            if all_agree(node.attrs["Tcomponents"], queue.dtypes):
                yield node
        elif target.identity == queue.identity:
            yield node


def enqueues_into(graph: TypedGraph, queue: Site) -> Iterator[TypedNode]:
    """The ops that could fill the queue that this node makes."""
    for node in graph.nodes(queue.node.op):
        if node.site == queue and isinstance(made := node.outputs[0].handle, QueueType):
            yield from _enqueues(graph, made)


def _escaped(graph: TypedGraph) -> set[object]:
    """The queues whose handles reach a node that we cannot see into, and which may fill them."""
    return {
        handle.identity
        for instance in graph.instances
        for wired in instance.nodes
        if wired.signature is None or wired.fault is not None
        for edge in wired.inputs
        if isinstance(handle := instance.type_of(edge).handle, QueueType)
    }


@rule
def starved_queues(graph: TypedGraph) -> Iterator[Diagnostic]:
    flow = _Flow(graph)
    if not graph.is_whole or not flow.waits:
        return
    filled = _escaped(graph)
    # For each queue that is in doubt and each of its enqueues, the queues that this waits for.
    ways: defaultdict[object, dict[Site, set[object]]] = defaultdict(dict)
    for key, (site, queue) in flow.waits.items():
        for node in () if key in filled else _enqueues(graph, queue):
            ways[key][node.site] = set(flow.needs(node.wired, node.instance))
        if key not in ways and key not in filled:
            filled.add(key)  # so that the queues behind it are not blamed too
            yield Diagnostic(
                STARVED_QUEUE,
                site,
                f"it waits for {queue.origin.name}, but no op enqueues into that",
                help="add an enqueue, and run it first or in another thread",
                notes={queue.origin: "makes the queue"},
            )
    while ways:
        ready = [key for key in ways if any(needed <= filled for needed in ways[key].values())]
        if not ready:
            ready = [key := _on_a_cycle(ways)]
            site, queue = flow.waits[key]
            yield Diagnostic(
                STARVED_QUEUE,
                site,
                f"it waits for {queue.origin.name}, but each enqueue into that first needs an "
                "element which cannot come until then",
                help="add an enqueue of the first element, which needs no dequeue",
                notes=dict.fromkeys(ways[key], "waits before it enqueues"),
            )
        filled.update(ready)
        for key in ready:
            del ways[key]


def _on_a_cycle(ways: dict[object, dict[Site, set[object]]]) -> object:
    """Follows what the unfilled queues wait for, until one comes again."""
    key, seen = next(iter(ways)), set()
    while key not in seen:
        seen.add(key)
        needed = next(iter(ways[key].values()))
        key = next(each for each in ways if each in needed)
    return key


def _initializers(graph: TypedGraph) -> Iterator[Wired]:
    top = graph.instances[0]
    for node in graph.nodes("NoOp", "Assign", "AssignVariableOp", *_TABLE_INITIALIZERS):
        name, wired = node.site.name, node.wired
        if name == INIT_OP:
            yield from wired.controls
        elif node.op in _TABLE_INITIALIZERS and node.instance is top:
            yield wired
        elif wired.inputs and name == f"{wired.inputs[0].source.site.name}/Assign":
            yield wired  # how TensorFlow names a variable's initialiser


@rule
def initializers_that_wait(graph: TypedGraph) -> Iterator[Diagnostic]:
    flow, top = _Flow(graph), graph.instances[0]
    blamed = set()
    for wired in _initializers(graph) if flow.waits else ():
        for key, (site, queue) in flow.needs(wired, top).items():
            if key not in blamed and not _is_filled_at_the_start(graph, wired, queue):
                blamed.add(key)
                yield Diagnostic(
                    INITIALIZER_WAITS,
                    wired.site,
                    f"this initialiser waits for {queue.origin.name}, which is still empty then",
                    help="fill the queue first, or initialise from something else",
                    notes={site: "takes from the queue"},
                )


def _is_filled_at_the_start(graph: TypedGraph, initializer: Wired, queue: QueueType) -> bool:
    """Whether the initialiser or the init scope runs an enqueue itself."""
    top = graph.instances[0]
    gatherers = [node.wired for node in graph.nodes("NoOp") if node.site.name == INIT_OP]
    early = set(top.body.ordered([initializer, *gatherers]))
    early_sites = {wired.site for wired in early}
    called = {each for _, each in reachable(c for site, c in top.calls if site in early_sites)}
    return any(node.wired in early or node.instance in called for node in _enqueues(graph, queue))


@rule
def op_timeouts(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes(*_ENQUEUES, *_DEQUEUES):
        if node.attrs["timeout_ms"] != -1:
            yield Diagnostic(
                OP_TIMEOUT,
                node.site,
                f"timeout_ms is {node.attrs['timeout_ms']}, but TensorFlow only runs it with -1",
                help="pass a timeout to the step instead",
            )


@rule
def dropped_batches(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes(*both_forms("QueueDequeueUpTo")):
        if (queue := _queue_of(node)) and queue.is_sorted and not node.attrs.get(KEEPS_THE_REST):
            yield Diagnostic(
                DROPPED_BATCH,
                node.site,
                f"once {queue.origin.name} is closed, a last batch that is smaller is lost",
                help="dequeue many, and then the rest one by one",
                notes={queue.origin: "is a priority queue"},
            )
