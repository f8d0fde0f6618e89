"""The cursor that all file datasets share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.reader import Position, Reader
from graphdsl.executor.origins import Origins
from graphdsl.executor.pipeline.stages import Cursor, State
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.provenance.ledgers import Inputs
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.filesystem.failures import STALLS

ReaderT = TypeVar("ReaderT", bound=Reader)


class FileCursor(Cursor, Generic[ReaderT]):
    """The records of files, of which one is open at a time. After a bad file comes the next.

    Args:
        open_reader: takes a path.
        begin: takes a new reader and the file's index, and passes what precedes the first record.
    """

    def __init__(
        self,
        paths: Sequence[bytes],
        open_reader: Callable[[bytes], ReaderT],
        runtime: Runtime,
        begin: Callable[[ReaderT, int], object] | None = None,
    ) -> None:
        self._paths = paths
        self._open_reader = open_reader
        self._begin = begin
        self._block_bytes = runtime.tuning.block_bytes
        self._origins = Origins.of(runtime.resources)
        self._inputs = Inputs.of(runtime.resources)
        self._file = 0
        self._reader: ReaderT | None = None
        self._saved: Position | None = None  # where to go on, until the file is opened

    def read(self, limit: int) -> Block:
        while self._file < len(self._paths):
            check_deadline()
            if block := self.take(self._reader or self._open(), limit):
                return block
            self._file, self._reader = self._file + 1, None
        return EMPTY_BLOCK

    def take(self, reader: ReaderT, limit: int) -> Block:
        """The next elements of the open file; none at its end."""
        first = reader.next_number
        records = reader.read(limit)
        if not records.size:
            return EMPTY_BLOCK
        self._origins.remember(records, reader.label, first)
        return Block.of_rows([records])

    def _open(self) -> ReaderT:
        saved, self._saved = self._saved, None
        self._inputs.opened(self._paths[self._file])
        try:
            reader = self._open_reader(self._paths[self._file])
            if saved is not None:
                reader.set_position(saved)
        except STALLS:
            self._saved = saved
            raise
        except OpError:
            self._file += 1
            raise
        self._reader = reader
        reader.block_bytes = self._block_bytes
        if saved is None and self._begin is not None:
            try:
                self._begin(reader, self._file)
            except STALLS:
                self._reader = None  # or a header would be read as a record
                raise
        return reader

    def get_state(self) -> State:
        if self._reader is None:
            return {"file": self._file, "position": self._saved and list(self._saved)}
        if self._reader.is_closed:  # by an error, which must not come again
            return {"file": self._file + 1, "position": None}
        return {"file": self._file, "position": list(self._reader.get_position())}

    def set_state(self, state: State) -> None:
        self._file, self._reader = state["file"], None
        self._saved = None if state["position"] is None else Position(*state["position"])
