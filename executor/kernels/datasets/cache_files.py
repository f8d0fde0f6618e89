"""The file of a cache on disk. docs/formats.md describes it."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.compaction import detached_block
from graphdsl.executor.formats.tfrecord.reader import RecordReader
from graphdsl.executor.formats.tfrecord.writer import RecordFileWriter
from graphdsl.executor.pipeline.stages import Cursor, Stage, State
from graphdsl.executor.pipeline.state import rejoin_block, split_block
from graphdsl.executor.provenance.stamps import MISSING, Stamp, changes
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.types import show

SUFFIX = b".graphdsl-cache"
VERSION = 2
# The last record is where the closing one starts, in digits.
_POINTER_DIGITS = 20
_FRAME_BYTES = 16  # around each record
_FIX = "delete the file, so that the next pass writes it anew"

_WRITERS: weakref.WeakSet[CacheWriter] = weakref.WeakSet()
# A forked child that dropped its copy of a writer would discard its parent's draft.
_INHERITED: list[CacheWriter] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _INHERITED.extend(_WRITERS))


class Maker(NamedTuple):
    """Digests of what a cache's elements come from, but for the files."""

    pipeline: str
    callbacks: str | None


def _dtype_names(source: Stage) -> list[str]:
    return [dtype.name for dtype in source.dtypes]


class CacheWriter:
    """The file appears at `finish`, and never if the writer is dropped before that."""

    def __init__(self, path: bytes, source: Stage, maker: Maker) -> None:
        self._file = RecordFileWriter(path)
        _WRITERS.add(self)
        self._tuning = source.tuning
        self._waiting: list[Block] = []
        self._count = self._bytes = 0  # of the waiting blocks
        self._written = 0
        self._id = secrets.token_hex()
        header = {"version": VERSION, "dtypes": _dtype_names(source), "id": self._id}
        self._write(header | maker._asdict())

    @property
    def is_open(self) -> bool:
        return self._file.is_open

    def add(self, block: Block) -> None:
        self._waiting.append(detached_block(block))
        self._count += block.count
        self._bytes += block.nbytes
        if self._count >= self._tuning.block_size or self._bytes >= self._tuning.block_bytes:
            self._flush()

    def finish(self, stamps: Sequence[Stamp], epochs: Any) -> None:
        """Takes the files that the pass read, and the epochs at which it began as plain data."""
        self._flush()
        pointer = b"%0*d" % (_POINTER_DIGITS, self._written)
        self._write({"end": True, "id": self._id, "files": stamps, "epochs": epochs}, [pointer])
        self._file.close()

    def discard(self) -> None:
        self._file.discard()

    def _flush(self) -> None:
        if self._waiting:
            layout, tensors = split_block(Block.join(self._waiting))
            self._write({"tensors": len(tensors), "block": layout}, tensors)
        self._waiting, self._count, self._bytes = [], 0, 0

    def _write(self, description: dict[str, Any], tensors: Sequence[bytes] = ()) -> None:
        records = [json.dumps(description).encode(), *tensors]
        self._file.write(Strings.of(records))
        self._written += sum(map(len, records)) + _FRAME_BYTES * len(records)


class CacheReader(Cursor):
    """Opening one reads only what the file says of itself.

    Attributes:
        stamps: the files that its elements come from.
    """

    def __init__(self, path: bytes, source: Stage) -> None:
        self._file = RecordReader(path)
        self._header = self._checked_header(source)
        self._id = self._header["id"]
        self.stamps: list[Stamp] = []
        self._contents: str | None = None  # tells whether two files have the same elements
        self._first_place = self._place = self._file.get_position()  # of the block
        self._block = EMPTY_BLOCK
        self._start = 0  # the index of the block's first element
        self._position = 0
        self._has_failed = False
        if self._header["version"] > 1:
            self._read_closing(path)

    def _checked_header(self, source: Stage) -> dict[str, Any]:
        header = self._description()
        if header.get("version") not in range(1, VERSION + 1):
            raise errors.FailedPreconditionError(
                f"{self._file.name}: wanted a cache of version {VERSION}, found "
                f"{header.get('version')!r:.20}; {_FIX}"
            )
        if header["version"] == 1 and header.get("dtypes") != _dtype_names(source):
            raise errors.InvalidArgumentError(
                f"{self._file.name}: wanted a cache of {show(source.dtypes)}, found "
                f"{header.get('dtypes')!r:.200}; {_FIX}"
            )
        return header

    def _read_closing(self, path: bytes) -> None:
        try:
            size = files.size_of(path) or 0
            self._file.set_position((size - _FRAME_BYTES - _POINTER_DIGITS, 0))
            self._file.set_position((int(self._record()), 0))
            closing = self._description()
            self.stamps = [Stamp(*each) for each in closing["files"]]
        except (errors.DataLossError, LookupError, TypeError, ValueError):
            raise errors.DataLossError(
                f"{self._file.name}: the file is cut, or damaged at its end; {_FIX}"
            ) from None
        if closing["id"] != self._id:
            self._header["pipeline"] = None  # another process has just replaced the file
        made_of = [self._header["pipeline"], self._header["callbacks"], closing["epochs"]]
        made_of += [(each.path, each.size, each.digest or each.version) for each in self.stamps]
        self._contents = hashlib.sha256(json.dumps(made_of).encode()).hexdigest()[:16]
        self._file.set_position(self._first_place)

    @property
    def pipeline(self) -> object:
        return self._header.get("pipeline")

    def why_stale(self, maker: Maker) -> str | None:
        """Version 1 cannot tell. A file that is gone does not count, as nothing newer exists."""
        if self._header["version"] == 1:
            return None
        if self.pipeline != maker.pipeline:
            return "it is of another pipeline"
        if self._header["callbacks"] != maker.callbacks:
            return "its pipeline's Python functions have changed"
        for stamp, change in changes(self.stamps, trusts_samples=False):
            if stamp.now().size != MISSING:
                return f"{stamp.name} {change}"
        return None

    def read(self, limit: int) -> Block:
        if self._has_failed:
            return EMPTY_BLOCK
        try:
            while self._position >= self._start + self._block.count:
                if not self._load_block():
                    return EMPTY_BLOCK
        except errors.OpError:
            self._has_failed = True
            raise
        first = self._position - self._start
        block = self._block.between(first, first + limit)
        self._position += block.count
        return block

    def _load_block(self) -> bool:
        place, description = self._file.get_position(), self._description()
        if "end" in description:
            return False
        try:
            tensors = [self._record() for _ in range(description["tensors"])]
            block = rejoin_block(description["block"], tensors)
        except (LookupError, TypeError, ValueError):
            raise self._damaged("a block cannot be read") from None
        self._place, self._start, self._block = place, self._start + self._block.count, block
        return True

    def _description(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._record()))
        except (TypeError, ValueError):
            raise self._damaged("this is no cache file") from None

    def _record(self) -> bytes:
        if not len(records := self._file.read(1)):
            raise self._damaged("the file is cut")
        return records.item()

    def _damaged(self, problem: str) -> errors.OpError:
        record = self._file.get_position().record
        return errors.DataLossError(f"{self._file.name}: record {record}: {problem}; {_FIX}")

    def get_state(self) -> State:
        return {
            "position": self._position,
            "has_failed": self._has_failed,
            "contents": self._contents,
            "block": [self._id, self._start, self._place],
        }

    def set_state(self, state: State) -> None:
        """A file that was written anew may have other blocks, so it is searched from its start."""
        file_id, start, place = state["block"]
        if state.get("contents") not in (None, self._contents):
            raise errors.FailedPreconditionError(
                f"{self._file.name}: the state was saved while this cache was read, but it now "
                "holds other elements; restore the file, or start an epoch with set_epoch"
            )
        self._start, self._place = (start, place) if file_id == self._id else (0, self._first_place)
        self._file.set_position(self._place)
        self._block, self._position = EMPTY_BLOCK, state["position"]
        self._has_failed = state["has_failed"]
