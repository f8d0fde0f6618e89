"""`Reader`: a reader together with the queue that gives it its work."""

from __future__ import annotations

from typing import Any

from graphdsl.building.hints import IntLike, TextLike
from graphdsl.building.operands import Operand, Operation
from graphdsl.generated.groups import IoBuilders
from graphdsl.generated.readers import ReaderReadOutputs, ReaderReadUpToOutputs
from graphdsl.ops_defs.dtypes import TInt64, TString


class Reader:
    """Gives the records of the files that a queue names. Its methods add ops; a session runs them.

    Make one with `ops.io.reader`.

    Attributes:
        handle: its operand, for the raw ops.
    """

    def __init__(self, handle: Operand[Any], work: Operand[Any], group: type[IoBuilders]) -> None:
        self.handle = handle
        self._work = work
        self._group = group  # unlike the bare builders, it takes a reader's string handle too

    @property
    def _io(self) -> IoBuilders:
        return self._group(self.handle.op.scope.for_methods)

    def read(self) -> ReaderReadOutputs:
        """The next record's `key` and `value`. After the last of all it is `OUT_OF_RANGE`."""
        return self._io.reader_read(self.handle, self._work)

    def read_up_to(self, count: Operand[TInt64] | IntLike) -> ReaderReadUpToOutputs:
        """The `keys` and `values` of the next `count` records, or of fewer at the end of a file."""
        return self._io.reader_read_up_to(self.handle, self._work, count)

    def num_records_produced(self) -> Operand[TInt64]:
        return self._io.reader_num_records_produced(self.handle)

    def num_work_units_completed(self) -> Operand[TInt64]:
        return self._io.reader_num_work_units_completed(self.handle)

    def reset(self) -> Operation:
        """Drops the current file, and sets the counters to 0."""
        return self._io.reader_reset(self.handle)

    def serialize_state(self) -> Operand[TString]:
        """The counters and the place in the current file, but not what waits in the queue."""
        return self._io.reader_serialize_state(self.handle)

    def restore_state(self, state: Operand[TString] | TextLike) -> Operation:
        """Goes on from a serialized state, in any session."""
        return self._io.reader_restore_state(self.handle, state)

    def __repr__(self) -> str:
        return f"<Reader {self.handle.op.name} of the work in {self._work.op.name}>"
