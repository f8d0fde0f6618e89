"""Makes queues, and checks what goes into them and stacks what comes out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from graphdsl.checker.inference import Inference
from graphdsl.checker.report import check_nodes
from graphdsl.checker.rules.queues import enqueues_into
from graphdsl.checker.wiring import Wiring
from graphdsl.executor.blocks.columns import Dense
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.queues.blocking import Queue
from graphdsl.executor.queues.orders import Element, FirstInFirstOut, LowestFirst, Order, Shuffled
from graphdsl.executor.random import RandomStream
from graphdsl.executor.registry import Kernel, Waits, kernel, kernel_factory
from graphdsl.executor.resources import Resource, resource_key, string_handle
from graphdsl.executor.scheduling.deadlines import time_limit
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError, OutOfRangeError, quote
from graphdsl.ops_defs.families.queues import KEEPS_THE_REST, both_forms, components_of
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor, describe, scalar
from graphdsl.ops_defs.types import show

_MAX_NAMED_OPS = 8
_shape_of = attrgetter("shape")
_ORDERS: Mapping[str, Callable[[Mapping[str, Any]], Order]] = {
    "FIFOQueue": lambda attrs: FirstInFirstOut(),
    "PaddingFIFOQueue": lambda attrs: FirstInFirstOut(),
    "PriorityQueue": lambda attrs: LowestFirst(),
    "RandomShuffleQueue": lambda attrs: Shuffled(
        attrs["min_after_dequeue"], RandomStream.seeded(attrs["seed"], attrs["seed2"])
    ),
}


def handle_kernel(runtime: Runtime, site: Site, find: Callable[[], Any]) -> Kernel:
    """The kernel of a node that gives a handle, of either form, to the queue or reader it finds."""

    @cache
    def run() -> Tensor:
        resource = find()
        if runtime.lifetime.is_closed:  # since this step began, so nothing else would wake it
            resource.close()
        return resource if site.node.op.endswith("V2") else string_handle(resource.key)

    return run


@kernel_factory(*both_forms(*_ORDERS))
def make_queue(*, runtime: Runtime, site: Site, keywords: Mapping[str, Any]) -> Kernel:
    kind = site.node.op.removesuffix("V2")
    key = resource_key(site, keywords["container"], keywords["shared_name"])
    settings = _settings(kind, keywords)

    def make() -> Queue:
        order, components = _ORDERS[kind](keywords), components_of(kind, keywords)
        return Queue(site.name, key, order, settings, components, _fillers(runtime.graph, site))

    def find() -> Queue:
        queue = runtime.resources.get_or_create(key, Queue, make)
        for name, value in settings.items():
            if not _accepts(name, value, queue.settings[name]):
                raise InvalidArgumentError(
                    f"{queue.name} made the shared queue {quote(key[1])} with {name} "
                    f"{queue.settings[name]}, but this node wants {value}; make the two equal"
                )
        return queue

    return handle_kernel(runtime, site, find)


def _settings(kind: str, attrs: Mapping[str, Any]) -> dict[str, Any]:
    """What all nodes that share a queue must agree on."""
    return {
        "op": kind,
        "capacity": max(attrs["capacity"], -1),
        "component_types": attrs["component_types"],
        "shapes": attrs["shapes"],
        "min_after_dequeue": attrs.get("min_after_dequeue", 0),
        "seeds": (attrs.get("seed", 0), attrs.get("seed2", 0)),
    }


def _accepts(setting: str, wanted: Any, found: Any) -> bool:
    if setting == "shapes":
        return len(wanted) == len(found) and all(map(Shape.is_compatible_with, wanted, found))
    return bool(wanted == found or (setting == "seeds" and wanted == (0, 0)))


def _fillers(graph: Graph, queue: Site) -> Callable[[], list[str]]:
    """Names the ops that enqueue. A program may poll with time-outs, so the answer is kept."""

    @lru_cache(maxsize=1)
    def search(node_count: int) -> list[str]:
        typed = check_nodes(Inference(Wiring(graph)), None, ()).typed
        names = list(dict.fromkeys(each.site.name for each in enqueues_into(typed, queue)))
        return names if len(names) <= _MAX_NAMED_OPS else [*names[:_MAX_NAMED_OPS], "..."]

    return lambda: search(len(graph.nodes))


@kernel("FakeQueue")
def fake_queue(resource: Resource) -> Strings:
    if not hasattr(resource, "key"):
        raise InvalidArgumentError(f"wanted a queue or a reader, found {describe(resource)}")
    return string_handle(resource.key)


def _within(timeout_ms: int, run: Kernel) -> Kernel:
    return run if timeout_ms < 0 else time_limit(timeout_ms / 1000)(run)


def _other_dtypes(queue: Queue, dtypes: Sequence[DType[Any]]) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"the queue {queue.name} holds {show(queue.dtypes)}, but this op has {show(dtypes)}"
    )


def _check_shapes(queue: Queue, found: Sequence[tuple[int, ...]], what: str) -> None:
    for index, (shape, dims) in enumerate(zip(queue.shapes, found, strict=True)):
        if not shape.admits(dims):
            raise ShapeError(
                f"{what} {index} has shape {Shape(dims)}, but the queue {queue.name} holds {shape}"
            )


@kernel_factory(*both_forms("QueueEnqueue"), waits=Waits.FOR_ROOM)
def queue_enqueue(
    *, runtime: Runtime, Tcomponents: tuple[DType[Any], ...], timeout_ms: int
) -> Kernel:
    resolve = runtime.resources.resolve

    def run(handle: Tensor, components: Element) -> None:
        queue = handle if type(handle) is Queue else resolve(handle, Queue)
        if queue.dtypes != Tcomponents:
            raise _other_dtypes(queue, Tcomponents)
        if (found := [*map(_shape_of, components)]) != queue.dims:
            _check_shapes(queue, found, "component")
        queue.enqueue((components,))

    return _within(timeout_ms, run)


@kernel_factory(*both_forms("QueueEnqueueMany"), waits=Waits.FOR_ROOM)
def queue_enqueue_many(
    *, runtime: Runtime, Tcomponents: tuple[DType[Any], ...], timeout_ms: int
) -> Kernel:
    def run(handle: Tensor, components: Element) -> None:
        queue = runtime.resources.resolve(handle, Queue)
        if queue.dtypes != Tcomponents:
            raise _other_dtypes(queue, Tcomponents)
        if any(not each.ndim or each.shape[0] != components[0].shape[0] for each in components):
            shapes = show([Shape(each.shape) for each in components])
            raise ShapeError(
                f"the components must have equally many rows, but have shapes {shapes}"
            )
        _check_shapes(queue, [each.shape[1:] for each in components], "a row of component")
        if len(components[0]):
            queue.enqueue(list(zip(*map(Dense, components), strict=True)))

    return _within(timeout_ms, run)


@kernel_factory(*both_forms("QueueDequeue"), waits=Waits.FOR_ELEMENTS)
def queue_dequeue(
    *, runtime: Runtime, component_types: tuple[DType[Any], ...], timeout_ms: int
) -> Kernel:
    resolve = runtime.resources.resolve

    def run(handle: Tensor) -> Element:
        queue = resolve(handle, Queue)
        if queue.dtypes != component_types:
            raise _other_dtypes(queue, component_types)
        return queue.dequeue(1)[0]

    return _within(timeout_ms, run)


@kernel_factory(
    *both_forms("QueueDequeueMany", "QueueDequeueUpTo"), waits=Waits.FOR_ELEMENTS, gives_new=True
)
def queue_dequeue_many(
    *, runtime: Runtime, site: Site, component_types: tuple[DType[Any], ...], timeout_ms: int
) -> Kernel:
    takes_fewer, keeps_the_rest = "UpTo" in site.node.op, site.node.attrs.get(KEEPS_THE_REST)

    def run(handle: Tensor, n: Tensor) -> list[Tensor]:
        queue = runtime.resources.resolve(handle, Queue)
        if (count := scalar(n, "n")) < 0:
            raise InvalidArgumentError(f"n cannot be negative, but is {count}")
        if queue.dtypes != component_types:
            raise _other_dtypes(queue, component_types)
        if not queue.settings["shapes"]:
            raise InvalidArgumentError(
                f"the queue {queue.name} declares no shapes, so it cannot give a batch; "
                "give it shapes, or dequeue one element at a time"
            )
        if not count:
            return list(map(_no_rows, queue.shapes, queue.dtypes))
        elements = queue.dequeue(count, takes_fewer)
        if len(elements) < count and queue.settings["op"] == "PriorityQueue" and not keeps_the_rest:
            raise OutOfRangeError(
                f"the priority queue {queue.name} is closed, and its last {len(elements)} elements "
                f"are dropped for being fewer than {count}; use a sorted_queue to get them"
            )
        columns = zip(*elements, strict=True)
        return [
            tensors.combine(column, _padded) if shape.known_dims is None else tensors.stack(column)
            for column, shape in zip(columns, queue.shapes, strict=True)
        ]

    return _within(timeout_ms, run)


def _no_rows(shape: Shape, dtype: DType[Any]) -> Tensor:
    return tensors.zeros([0, *(dim or 0 for dim in shape.dims or ())], dtype)


def _padded(arrays: Sequence[Array]) -> Array:
    """Stacks arrays of one rank, with zeros behind each. As offsets, those are empty strings."""
    largest = map(max, zip(*[array.shape for array in arrays], strict=True))
    batch = np.zeros((len(arrays), *largest), arrays[0].dtype)
    for row, array in zip(batch, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return batch


@kernel(*both_forms("QueueClose"), waits=Waits.FOR_ROOM)
def queue_close(handle: Tensor, *, runtime: Runtime, cancel_pending_enqueues: bool) -> None:
    queue = runtime.resources.resolve(handle, Queue)
    if cancel_pending_enqueues:
        queue.cancel_input()
    else:
        queue.end_input()


@kernel(*both_forms("QueueIsClosed"))
def queue_is_closed(handle: Tensor, *, runtime: Runtime) -> np.bool:
    return np.bool(runtime.resources.resolve(handle, Queue).is_closed)


@kernel(*both_forms("QueueSize"))
def queue_size(handle: Tensor, *, runtime: Runtime) -> np.int32:
    return np.int32(runtime.resources.resolve(handle, Queue).length)
