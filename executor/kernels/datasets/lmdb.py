"""The dataset of LMDB databases."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.reader import Position
from graphdsl.executor.kernels.files import listed_paths
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State
from graphdsl.executor.readers.lmdb import Entries
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.strings import Strings


class Databases(Cursor):
    """One database is open at a time. After a bad one comes the next."""

    saved = ("file", "entry")

    def __init__(self, paths: Sequence[bytes]) -> None:
        self._paths = paths
        self._entries: Entries | None = None
        self.file = self.entry = 0

    def read(self, limit: int) -> Block:
        while self.file < len(self._paths):
            try:
                if self._entries is None:
                    self._entries = Entries(self._paths[self.file], Position(0, self.entry))
                records = self._entries.read(limit)
            except OpError:
                self._go_to_next_file()
                raise
            if len(records.keys):
                self.entry += len(records.keys)
                return Block.of_rows(records)
            self._go_to_next_file()
        return EMPTY_BLOCK

    def _go_to_next_file(self) -> None:
        self.file, self.entry, self._entries = self.file + 1, 0, None

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._entries = None


@dataset_kernel("LMDBDataset")
def lmdb_dataset(filenames: Strings) -> Stage:
    paths = listed_paths(filenames, "filenames")
    return Stage(lambda: Databases(paths))
