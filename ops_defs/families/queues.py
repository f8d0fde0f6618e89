"""Queues, through which the steps of several threads pass elements to each other."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import attrs

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import DERIVED, AttrSpec, Bool, Int, ShapeList, String, TypeList
from graphdsl.ops_defs.context import HandleT, RuleContext, all_agree
from graphdsl.ops_defs.declaration import Arg, Effect, Ref, RuleT, op
from graphdsl.ops_defs.dtypes import BOOL, INT32, INT64, RESOURCE, STRING, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import Consumes, Trait
from graphdsl.ops_defs.types import HandleType, TensorType, Types, show

QUEUE_DTYPES = Mistake(
    "GD701",
    "queue-dtypes",
    """An enqueue or a dequeue has other dtypes, or more or fewer, than the queue's components.

    Cast what you enqueue, or correct the dequeue's `component_types`. A priority queue's first
    component is the int64 priority, which its own `component_types` leave out.""",
)
QUEUE_SHAPES = Mistake(
    "GD702",
    "queue-shapes",
    """An enqueued tensor does not have the shape that the queue declares for its component.

    An enqueue of many takes one more axis, in front. For sizes that vary, use a padding queue.""",
)
QUEUE_WITHOUT_SHAPES = Mistake(
    "GD703",
    "queue-without-shapes",
    """Several elements are dequeued as one batch, but the queue declares no shapes.

    Give the queue `shapes`. For sizes that vary, use a padding queue.""",
)

_STRING_HANDLE = Shape((2,))
_MAX_CAPACITY = 2**31 - 1
# Asks a priority queue for its last, smaller batch, which TensorFlow drops.
KEEPS_THE_REST = "_graphdsl_keeps_the_rest"
SHARING: Mapping[str, AttrSpec] = {"container": String(b""), "shared_name": String(b"")}


@attrs.frozen
class QueueType(HandleType):
    """`elements` have the unknown shape if the queue declares none."""

    noun: ClassVar[str] = "a queue"

    elements: Types
    has_shapes: bool
    shared_as: tuple[bytes, bytes] | None

    @property
    def dtypes(self) -> list[DType[Any]]:
        return [each.dtype for each in self.elements]

    @property
    def is_sorted(self) -> bool:
        return self.origin.node.op.startswith("Priority")

    @property
    def identity(self) -> object:
        """What is equal for all handles of one queue."""
        return self.shared_as or self.origin


def in_both_forms(
    name: str,
    *,
    traits: Sequence[Trait | type[Trait]] = (),
    builder: str,
    inputs: Mapping[str, Arg] | None = None,
    outputs: Mapping[str, Arg] | None = None,
    attrs: Mapping[str, AttrSpec] | None = None,
    positional: Sequence[str] | None = None,
    doc: str | None = None,
) -> Callable[[RuleT], RuleT]:
    """Declares `nameV2` as it is given, and `name` with string handles for the resources."""

    def older(args: Mapping[str, Arg] | None) -> dict[str, Arg]:
        return {key: Ref(STRING) if arg is RESOURCE else arg for key, arg in (args or {}).items()}

    effect = Effect.MUTATES if inputs else Effect.PURE
    form = partial(op, attrs=attrs, effect=effect, traits=traits, doc=doc)
    old = form(name, inputs=older(inputs), outputs=older(outputs))
    new = form(f"{name}V2", inputs=inputs, outputs=outputs, builder=builder, positional=positional)
    return lambda rule: new(old(rule))


def both_forms(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}V2" for name in names))


def handle_to(c: RuleContext, held: HandleType | None) -> TensorType:
    """The type of the handle that a node of either form gives."""
    dtype = c.output_dtypes[0]
    return TensorType(dtype, SCALAR if dtype is RESOURCE else _STRING_HANDLE, handle=held)


def held_by(c: RuleContext, name: str, kind: type[HandleT]) -> HandleT | None:
    """What a handle of either form holds."""
    if c.input(name).dtype is STRING:
        c.shape(name).merge(_STRING_HANDLE, f"the shapes of {name} and of a string handle")
    elif c.input(name).dtype is RESOURCE:
        c.expect_rank(name, 0)
    return c.handle(name, kind)


def components_of(op_name: str, given: Mapping[str, Any]) -> Types:
    """The types of a queue's components, from the attrs of the node that makes it."""
    dtypes, shapes = given["component_types"], given["shapes"]
    pads = op_name.startswith("Padding")
    if (shapes or pads) and len(shapes) != len(dtypes):
        raise Fault(
            mistakes.ATTR_VALUE,
            f"there are {len(dtypes)} component_types, but {len(shapes)} shapes",
            help="give one shape for each component",
        )
    for shape in shapes:
        if shape.rank is None or (shape.known_dims is None and not pads):
            raise Fault(
                mistakes.ATTR_VALUE,
                f"{op_name} must know {'the rank' if pads else 'all'} of a shape, but has {shape}",
                help="write None for each size that varies"
                if pads
                else "leave shapes out, or use a padding queue",
            )
    own = tuple(map(TensorType, dtypes, shapes or [UNKNOWN] * len(dtypes)))
    return (TensorType(INT64, SCALAR), *own) if op_name.startswith("Priority") else own


_HANDLE: Mapping[str, Arg] = {"handle": RESOURCE}
_QUEUE_ATTRS: Mapping[str, AttrSpec] = {
    "component_types": TypeList(minimum=1),
    "shapes": ShapeList(()),
    "capacity": Int(-1),
    **SHARING,
}


@in_both_forms("FIFOQueue", outputs=_HANDLE, attrs=_QUEUE_ATTRS, builder="io.fifo_queue")
@in_both_forms(
    "PaddingFIFOQueue",
    outputs=_HANDLE,
    attrs=_QUEUE_ATTRS,
    builder="io.padding_fifo_queue",
    doc="A first-in, first-out queue whose `shapes` may have unknown sizes. Elements that are "
    "dequeued together are padded to the largest of them, with zeros or empty strings.",
)
@in_both_forms(
    "PriorityQueue",
    outputs=_HANDLE,
    attrs={**_QUEUE_ATTRS, "component_types": TypeList(()), "shapes": ShapeList()},
    builder="io.priority_queue",
    positional=("component_types", "shapes"),
    doc="A queue that gives the element with the lowest priority first. The priority is an int64 "
    "scalar: `component_types` and `shapes` leave it out, and it is the first tensor of each "
    "enqueue and dequeue.",
)
@in_both_forms(
    "RandomShuffleQueue",
    outputs=_HANDLE,
    attrs={
        **_QUEUE_ATTRS,
        "min_after_dequeue": Int(0, minimum=0),
        "seed": Int(0),
        "seed2": Int(0),
    },
    builder="io.random_shuffle_queue",
    doc="A queue that gives its elements in random order. Until it is closed it keeps "
    "`min_after_dequeue` of them back, to mix with later ones. The order is unpredictable if both "
    "seeds are 0.",
)
def queue(c: RuleContext) -> TensorType:
    """A first-in, first-out queue of at most `capacity` elements, or of any number if that is
    negative. It needs `shapes` to give several elements as one batch. Nodes with the same
    `container` and `shared_name` stand for one queue."""
    capacity, reserve = c.attrs["capacity"], c.attrs.get("min_after_dequeue", -1)
    if max(capacity, reserve) > _MAX_CAPACITY:
        raise Fault(mistakes.ATTR_VALUE, f"a queue holds at most {_MAX_CAPACITY} elements")
    if 0 <= capacity <= reserve:
        raise Fault(
            mistakes.ATTR_VALUE,
            f"min_after_dequeue must be below the capacity {capacity}, but is {reserve}",
        )
    name = c.attrs["shared_name"]
    shared_as = (c.attrs["container"] or b"localhost", name) if name else None
    elements = components_of(c.op_name, c.attrs)
    return handle_to(c, QueueType(elements, bool(c.attrs["shapes"]), shared_as, origin=c.site))


@op("FakeQueue", inputs={"resource": RESOURCE}, outputs={"handle": Ref(STRING)})
def fake_queue(c: RuleContext) -> TensorType:
    """The string handle of a queue or a reader, for an op of the older form."""
    return handle_to(c, c.input("resource").handle)


_TIMEOUT: Mapping[str, AttrSpec] = {"timeout_ms": Int(-1, minimum=-1)}
_ENQUEUE_INPUTS: Mapping[str, Arg] = {**_HANDLE, "components": "Tcomponents"}
_ENQUEUE_ATTRS: Mapping[str, AttrSpec] = {"Tcomponents": TypeList(minimum=1), **_TIMEOUT}


def _check_enqueued(c: RuleContext, shapes: Sequence[Shape], what: str) -> None:
    if (queue := held_by(c, "handle", QueueType)) is None:
        return
    origin, dtypes = queue.origin, c.attrs["Tcomponents"]
    notes = {origin: f"holds {show(queue.elements)}"}
    if not all_agree(dtypes, queue.dtypes):
        raise Fault(
            QUEUE_DTYPES,
            f"the components are {show(dtypes)}, but {origin.name} holds {show(queue.dtypes)}",
            help=f"enqueue {show(queue.dtypes)}",
            notes=notes,
        )
    for index, (found, wanted) in enumerate(zip(shapes, queue.elements, strict=True)):
        if not found.is_compatible_with(wanted.shape):
            raise Fault(
                QUEUE_SHAPES,
                f"{what} {index} has shape {found}, but {origin.name} holds {wanted.shape}",
                help="reshape it, or correct the queue's shapes",
                notes=notes,
            )


@in_both_forms(
    "QueueEnqueue", inputs=_ENQUEUE_INPUTS, attrs=_ENQUEUE_ATTRS, builder="io.queue_enqueue"
)
def queue_enqueue(c: RuleContext) -> None:
    """Adds one element, as soon as there is room. It is `CANCELLED` if the queue is closed.

    With a `timeout_ms`, which TensorFlow lacks, it waits no longer than that."""
    _check_enqueued(c, [each.shape for each in c.input_list("components")], "component")


@in_both_forms(
    "QueueEnqueueMany",
    inputs=_ENQUEUE_INPUTS,
    attrs=_ENQUEUE_ATTRS,
    builder="io.queue_enqueue_many",
)
def queue_enqueue_many(c: RuleContext) -> None:
    """Adds one element for each row of the `components`. No other enqueue comes between them."""
    shapes = [each.shape for each in c.input_list("components")]
    rows: Dim = None
    for shape in shapes:
        if shape.rank == 0:
            raise ShapeError("each component must have a row for each element, but one is a scalar")
        rows = merge_dims(rows, shape[0], "the components' first sizes")
    _check_enqueued(c, [shape[1:] for shape in shapes], "a row of component")


_DEQUEUE_OUTPUTS: Mapping[str, Arg] = {"components": "component_types"}
_DEQUEUE_ATTRS: Mapping[str, AttrSpec] = {
    "component_types": TypeList(DERIVED, minimum=1),
    **_TIMEOUT,
}


def _dequeued(c: RuleContext) -> list[Shape]:
    if (queue := held_by(c, "handle", QueueType)) is None:
        return [UNKNOWN] * len(c.declared("component_types", None))
    c.declared_dtypes("component_types", queue.dtypes, queue.origin, QUEUE_DTYPES)
    return [each.shape for each in queue.elements]


@in_both_forms(
    "QueueDequeue",
    inputs=_HANDLE,
    outputs=_DEQUEUE_OUTPUTS,
    attrs=_DEQUEUE_ATTRS,
    traits=[Consumes],
    builder="io.queue_dequeue",
    positional=("handle", "component_types"),
)
def queue_dequeue(c: RuleContext) -> list[Shape]:
    """Takes one element, as soon as there is one. A closed, empty queue is `OUT_OF_RANGE`.

    With a `timeout_ms`, which TensorFlow lacks, it waits no longer than that."""
    return _dequeued(c)


@in_both_forms(
    "QueueDequeueMany",
    inputs={**_HANDLE, "n": INT32},
    outputs=_DEQUEUE_OUTPUTS,
    attrs=_DEQUEUE_ATTRS,
    traits=[Consumes],
    builder="io.queue_dequeue_many",
    positional=("handle", "n", "component_types"),
)
@in_both_forms(
    "QueueDequeueUpTo",
    inputs={**_HANDLE, "n": INT32},
    outputs=_DEQUEUE_OUTPUTS,
    attrs=_DEQUEUE_ATTRS,
    traits=[Consumes],
    builder="io.queue_dequeue_up_to",
    positional=("handle", "n", "component_types"),
    doc="Waits for `n` elements and stacks each component. Once the queue is closed it gives "
    "what is left, and then is `OUT_OF_RANGE`. As in TensorFlow, a priority queue drops a last "
    "batch that is smaller; the `dequeue_up_to` of a `sorted_queue` does not.",
)
def queue_dequeue_many(c: RuleContext) -> list[Shape]:
    """Waits for `n` elements and stacks each component. If the queue is closed with fewer, it is
    `OUT_OF_RANGE` and they stay."""
    shapes, count = _dequeued(c), c.scalar("n")
    if count is not None and count < 0:
        raise InvalidArgumentError(f"n cannot be negative, but is {count}")
    if (queue := c.handle("handle", QueueType)) and not queue.has_shapes:
        raise Fault(
            QUEUE_WITHOUT_SHAPES,
            f"{queue.origin.name} declares no shapes, so it cannot give a batch",
            help="give the queue shapes, or dequeue one element at a time",
            notes={queue.origin: "has no shapes"},
        )
    return [shape.prepend(None if "UpTo" in c.op_name else count) for shape in shapes]


@in_both_forms(
    "QueueClose",
    inputs=_HANDLE,
    attrs={"cancel_pending_enqueues": Bool(False)},
    builder="io.queue_close",
)
def queue_close(c: RuleContext) -> None:
    """Ends the queue's input; what it holds can still be dequeued. It first waits for the enqueues
    that are blocked, unless it is to cancel them."""
    held_by(c, "handle", QueueType)


@in_both_forms(
    "QueueIsClosed",
    inputs=_HANDLE,
    outputs={"is_closed": BOOL},
    builder="io.queue_is_closed",
    doc="Whether the queue is closed.",
)
@in_both_forms("QueueSize", inputs=_HANDLE, outputs={"size": INT32}, builder="io.queue_size")
def queue_size(c: RuleContext) -> Shape:
    """How many elements the queue holds."""
    held_by(c, "handle", QueueType)
    return SCALAR
