"""The queue and reader objects of `ops.io`, and the reader ops for either kind of handle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from graphdsl.building.hints import IntLike, Text, TextLike
from graphdsl.building.operands import Operand, Operation
from graphdsl.building.seeds import seed_attrs
from graphdsl.generated.groups import IoBuilders
from graphdsl.generated.readers import ReaderReadOutputs, ReaderReadUpToOutputs
from graphdsl.groups.base import Group
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT64, RESOURCE, STRING, DType, TInt64, TResource, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape
from graphdsl.resources.queues import Queue
from graphdsl.resources.readers import Reader
from graphdsl.values.specs import TensorSpec

# The LMDB and BigQuery readers only have the older, string kind of handle.
Handle: TypeAlias = Operand[TResource] | Operand[TString]


class QueueOps(IoBuilders, Group):
    """The queue and reader objects of `ops.io`, and the reader ops for either kind of handle."""

    # ---- Objects

    def queue(self, element_spec: Any, capacity: int | None = None) -> Queue:
        """A first-in, first-out queue. Where sizes are unknown, it pads each batch.

        Args:
            element_spec: tuples and dicts of `TensorSpec`s. A dtype stands for a scalar, and an
                operand for a tensor like itself.
            capacity: how many elements it holds before an enqueue waits; None for any number.
        """
        with self.scope.builder.transaction():
            spec, dtypes, shapes = _components(element_spec)
            pads = not _known(shapes) and all(shape.rank is not None for shape in shapes)
            make = self.padding_fifo_queue if pads else self.fifo_queue
            stated = shapes if pads else _known(shapes)
            return Queue(make(dtypes, shapes=stated, capacity=_limit(capacity)), spec)

    def shuffle_queue(
        self,
        element_spec: Any,
        capacity: int | None = None,
        *,
        min_after_dequeue: int = 0,
        seed: int | None = None,
    ) -> Queue:
        """Like `queue`, in random order. Only elements of known shapes can be batched.

        Until it is closed it keeps `min_after_dequeue` elements back, to mix with later ones.
        """
        with self.scope.builder.transaction():
            spec, dtypes, shapes = _components(element_spec)
            seeds = seed_attrs(seed)
            handle = self.random_shuffle_queue(
                dtypes,
                shapes=_known(shapes),
                capacity=_limit(capacity),
                min_after_dequeue=min_after_dequeue,
                seed=seeds["seed"],
                seed2=seeds["seed2"],
            )
            return Queue(handle, spec)

    def sorted_queue(self, element_spec: Any, capacity: int | None = None) -> Queue:
        """A queue of pairs `(priority, element)` that gives the lowest int64 priority first."""
        with self.scope.builder.transaction():
            spec, dtypes, shapes = _components(element_spec)
            handle = self.priority_queue(dtypes, _known(shapes), capacity=_limit(capacity))
            return Queue(handle, (TensorSpec(INT64), spec))

    def reader(self, reader_handle: Handle, work: Queue | Handle) -> Reader:
        """Joins a reader, such as `text_line_reader()`, to the queue of its file names."""
        queue = work.handle if isinstance(work, Queue) else work
        with self.scope.builder.transaction():
            if not isinstance(reader_handle, Operand) or not isinstance(queue, Operand):
                raise InvalidArgumentError(
                    f"wanted a reader and a queue, found {reader_handle!r:.80} and {work!r:.80}"
                )
            return Reader(reader_handle, queue, type(self))

    # ---- Raw ops

    def fixed_length_record_reader(
        self,
        record_bytes: int,
        *,
        header_bytes: int = 0,
        footer_bytes: int = 0,
        hop_bytes: int = 0,
        container: Text = "",
        shared_name: Text = "",
        encoding: Text = "",
    ) -> Operand[TResource]:
        """A reader of the records between a file's header and footer, all of one length.

        They lie end to end, and a part of one at the end is DATA_LOSS, where TensorFlow passes over
        it. With `hop_bytes`, one starts every so many bytes. A key is `file:number`, from 0.
        `encoding` may be `GZIP` or `ZLIB`.
        """
        attrs = {
            "header_bytes": header_bytes,
            "record_bytes": record_bytes,
            "footer_bytes": footer_bytes,
            "hop_bytes": hop_bytes,
            "container": container,
            "shared_name": shared_name,
            "encoding": encoding,
            "_graphdsl_whole_records": True,
        }
        return self._add("FixedLengthRecordReaderV2", [], attrs).output

    def _on_handles(self, op: str, handles: Sequence[Operand[Any]], *others: Any) -> Operation:
        """Adds the newest form of an op that takes these handles."""
        dtypes = [getattr(each, "dtype", None) for each in handles]
        if STRING not in dtypes:
            return self._add(f"{op}V2", [*handles, *others], {})
        with self.scope.builder.transaction():
            strings = [
                self._inner._add("FakeQueue", [each], {}).output if dtype is RESOURCE else each
                for each, dtype in zip(handles, dtypes, strict=True)
            ]
            return self._add(op, [*strings, *others], {})

    def reader_read(self, reader_handle: Handle, queue_handle: Handle) -> ReaderReadOutputs:
        """The next record and its key. After a unit of work it takes another off the queue."""
        read = self._on_handles("ReaderRead", [reader_handle, queue_handle])
        return ReaderReadOutputs(*read.outputs)

    def reader_read_up_to(
        self, reader_handle: Handle, queue_handle: Handle, num_records: Operand[TInt64] | IntLike
    ) -> ReaderReadUpToOutputs:
        """The next `num_records` records and their keys, or fewer at the end of a unit of work."""
        read = self._on_handles("ReaderReadUpTo", [reader_handle, queue_handle], num_records)
        return ReaderReadUpToOutputs(*read.outputs)

    def reader_num_records_produced(self, reader_handle: Handle) -> Operand[TInt64]:
        """How many records the reader has given."""
        return self._on_handles("ReaderNumRecordsProduced", [reader_handle]).output

    def reader_num_work_units_completed(self, reader_handle: Handle) -> Operand[TInt64]:
        """How many units of work the reader has read to their end."""
        return self._on_handles("ReaderNumWorkUnitsCompleted", [reader_handle]).output

    def reader_reset(self, reader_handle: Handle) -> Operation:
        """Drops the current unit of work, and sets the counters to 0."""
        return self._on_handles("ReaderReset", [reader_handle])

    def reader_serialize_state(self, reader_handle: Handle) -> Operand[TString]:
        """The reader's counters and its place in the current unit of work."""
        return self._on_handles("ReaderSerializeState", [reader_handle]).output

    def reader_restore_state(
        self, reader_handle: Handle, state: Operand[TString] | TextLike
    ) -> Operation:
        """Goes to where a reader of the same kind was, in any session. A bad state resets it."""
        return self._on_handles("ReaderRestoreState", [reader_handle], state)


def _components(element_spec: Any) -> tuple[Any, list[DType[Any]], list[Shape]]:
    spec = nest.map_leaves(_as_spec, element_spec)
    leaves = nest.flatten(spec)
    return spec, [each.dtype for each in leaves], [each.shape for each in leaves]


def _as_spec(leaf: Any) -> TensorSpec:
    if isinstance(leaf, (TensorSpec, Operand)):
        return TensorSpec(leaf.dtype, leaf.shape)
    if isinstance(leaf, DType):
        return TensorSpec(leaf)
    raise InvalidArgumentError(
        f"wanted a TensorSpec, a dtype or a dense operand for each component, found {leaf!r:.80}"
    )


def _known(shapes: list[Shape]) -> list[Shape]:
    """A queue that does not pad is given all of its shapes in full, or none."""
    return shapes if all(shape.known_dims is not None for shape in shapes) else []


def _limit(capacity: int | None) -> int:
    if capacity == 0:
        raise InvalidArgumentError("a queue of capacity 0 takes nothing; pass None for no limit")
    return -1 if capacity is None else capacity
