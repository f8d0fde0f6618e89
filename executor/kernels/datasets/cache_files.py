"""The file of a cache on disk. docs/formats.md describes it."""

from __future__ import annotations

import json
import os
import secrets
import weakref
from collections.abc import Sequence
from typing import Any

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.compaction import detached_block
from graphdsl.executor.formats.tfrecord.reader import RecordReader
from graphdsl.executor.formats.tfrecord.writer import RecordFileWriter
from graphdsl.executor.pipeline.stages import Cursor, Stage, State
from graphdsl.executor.pipeline.state import rejoin_block, split_block
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.types import show

SUFFIX = b".graphdsl-cache"
VERSION = 1
_FIX = "delete the file, so that the next pass writes it anew"

_WRITERS: weakref.WeakSet[CacheWriter] = weakref.WeakSet()
# A forked child that dropped its copy of a writer would discard its parent's draft.
_INHERITED: list[CacheWriter] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _INHERITED.extend(_WRITERS))


def _dtype_names(source: Stage) -> list[str]:
    return [dtype.name for dtype in source.dtypes]


class CacheWriter:
    """The file appears at `finish`, and never if the writer is dropped before that."""

    def __init__(self, path: bytes, source: Stage) -> None:
        self._file = RecordFileWriter(path)
        _WRITERS.add(self)
        self._tuning = source.tuning
        self._waiting: list[Block] = []
        self._count = self._bytes = 0  # of the waiting blocks
        self._write({"version": VERSION, "dtypes": _dtype_names(source), "id": secrets.token_hex()})

    @property
    def is_open(self) -> bool:
        return self._file.is_open

    def add(self, block: Block) -> None:
        self._waiting.append(detached_block(block))
        self._count += block.count
        self._bytes += block.nbytes
        if self._count >= self._tuning.block_size or self._bytes >= self._tuning.block_bytes:
            self._flush()

    def finish(self) -> None:
        self._flush()
        self._write({"end": True})
        self._file.close()

    def _flush(self) -> None:
        if self._waiting:
            layout, tensors = split_block(Block.join(self._waiting))
            self._write({"tensors": len(tensors), "block": layout}, tensors)
        self._waiting, self._count, self._bytes = [], 0, 0

    def _write(self, description: dict[str, Any], tensors: Sequence[bytes] = ()) -> None:
        self._file.write(Strings.of([json.dumps(description).encode(), *tensors]))


class CacheReader(Cursor):
    def __init__(self, path: bytes, source: Stage) -> None:
        self._file = RecordReader(path)
        self._id = self._checked_header(source)["id"]
        self._first_place = self._place = self._file.get_position()  # of the block
        self._block = EMPTY_BLOCK
        self._start = 0  # the index of the block's first element
        self._position = 0
        self._has_failed = False

    def _checked_header(self, source: Stage) -> dict[str, Any]:
        header = self._description()
        if header.get("version") != VERSION:
            raise errors.FailedPreconditionError(
                f"{self._file.name}: wanted a cache of version {VERSION}, found "
                f"{header.get('version')!r:.20}; {_FIX}"
            )
        if header.get("dtypes") != _dtype_names(source):
            raise errors.InvalidArgumentError(
                f"{self._file.name}: wanted a cache of {show(source.dtypes)}, found "
                f"{header.get('dtypes')!r:.200}; {_FIX}"
            )
        return header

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
            "block": [self._id, self._start, self._place],
        }

    def set_state(self, state: State) -> None:
        """A file that was written anew may have other blocks, so it is searched from its start."""
        file_id, start, place = state["block"]
        self._start, self._place = (start, place) if file_id == self._id else (0, self._first_place)
        self._file.set_position(self._place)
        self._block, self._position = EMPTY_BLOCK, state["position"]
        self._has_failed = state["has_failed"]
