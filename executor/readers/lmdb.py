"""The entries of an LMDB database, in the order of their keys. Not even a lock is written."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.formats.common.reader import Position
from graphdsl.executor.formats.common.streams import HEAD_BYTES
from graphdsl.executor.formats.indexed.files import IndexedFile
from graphdsl.executor.readers.units import Records, Unit
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import LFS_POINTER, is_lfs_pointer
from graphdsl.ops_defs.filesystem.copies import LocalCopy
from graphdsl.ops_defs.filesystem.files import display_path, is_folder, is_remote, join, open_file
from graphdsl.ops_defs.packages import optional_package
from graphdsl.ops_defs.strings import Offsets, Strings

_BYTES_AT_ONCE = 1 << 21
_READ_ALL = """
import sys
sys.path.insert(0, sys.argv[1])
import lmdb
database = lmdb.open(sys.argv[2], subdir=False, readonly=True, lock=False)
for _ in database.begin().cursor():
    pass
"""


def _library() -> Any:
    return optional_package("lmdb", "reading LMDB", "lmdb")


@contextmanager
def _reading(path: bytes) -> Iterator[None]:
    lmdb = _library()
    try:
        yield
    except (lmdb.InvalidError, lmdb.CorruptedError, lmdb.PageNotFoundError) as error:
        raise errors.DataLossError(
            f"{display_path(path)}: it is no LMDB database, or a damaged one ({error}); "
            "copy it again"
        ) from None
    except lmdb.Error as error:
        raise errors.FailedPreconditionError(f"{display_path(path)}: {error}") from None


class _Database:
    """An open data file. LMDB lets a process open it only once, so its readers share this."""

    def __init__(self, path: bytes) -> None:
        self._copy = LocalCopy(path)
        with open_file(self._copy.path) as file:
            head, size = file.read(HEAD_BYTES) or b"", file.seek(0, os.SEEK_END)
        if not head or is_lfs_pointer(head):
            problem = LFS_POINTER if head else "the file is empty; copy it again"
            raise errors.DataLossError(f"{display_path(path)}: {problem}")
        self.environment = _library().open(
            os.fsdecode(self._copy.path), subdir=False, readonly=True, lock=False, create=False
        )
        weakref.finalize(self, self.environment.close)
        wanted = (self.environment.info()["last_pgno"] + 1) * self.environment.stat()["psize"]
        if size < wanted and not self._lacks_only_free_pages(size):
            self.environment.close()
            raise errors.DataLossError(
                f"{display_path(path)}: wanted {wanted} bytes, found {size}, so the file is cut; "
                "copy it again"
            )

    def _lacks_only_free_pages(self, size: int) -> bool:
        """LMDB does not write free pages at a file's end, so a short file may be whole.

        The file is mapped into memory, where touching a page that it lacks ends the process. So
        another process tries it first.
        """
        stat = self.environment.stat()
        used = stat["branch_pages"] + stat["leaf_pages"] + stat["overflow_pages"]
        if size % stat["psize"] or size <= used * stat["psize"]:
            return False
        packages = os.path.dirname(_library().__path__[0])
        command = [sys.executable, "-I", "-c", _READ_ALL, packages, os.fsdecode(self._copy.path)]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


_open_databases: weakref.WeakValueDictionary[bytes, _Database] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def _database_at(path: bytes) -> _Database:
    path = join(path, b"data.mdb") if is_folder(path) else path
    with _opening:
        key = path if is_remote(path) else os.path.realpath(path)
        database = _open_databases[key] = _open_databases.get(key) or _Database(path)
    return database


class Entries(Unit):
    """`path` names a database's folder or its data file."""

    def __init__(self, path: bytes, position: Position) -> None:
        self._path = path
        self.position = position
        with _reading(path):
            self._database: _Database | None = _database_at(path)
            self._cursor = self._database.environment.begin().cursor()
            found = 0
            while found < position.record and self._cursor.next():
                found += 1
        if found < position.record:
            raise errors.DataLossError(
                f"{display_path(path)}: the saved position is entry {position.record}, but there "
                f"are only {found}; restore the database, or start from its beginning"
            )

    def read(self, limit: int) -> Records:
        keys: list[bytes] = []
        values: list[bytes] = []
        size = 0
        with _reading(self._path):
            while len(keys) < limit and size < _BYTES_AT_ONCE and not self.is_over:
                if self._cursor.next():
                    keys.append(self._cursor.key())
                    values.append(self._cursor.value())
                    size += len(values[-1])
                else:
                    self.is_over = True
        self.position = Position(0, self.position.record + len(keys))
        return Records(Strings.of(keys), Strings.of(values))

    def close(self) -> None:
        self._cursor.close()
        self._database = None


class LmdbOpener:
    """Keeps the keys of each database that was read by index, and so keeps that open."""

    def __init__(self) -> None:
        self._known: dict[bytes, tuple[_Database, Strings]] = {}

    def __call__(self, path: bytes) -> LmdbFile:
        return LmdbFile(path, self._known)


class LmdbFile(IndexedFile):
    def __init__(self, path: bytes, known: dict[bytes, tuple[_Database, Strings]]) -> None:
        super().__init__(path)
        self._known = known
        self._entries: Entries | None = None

    @cached_property
    def _indexed(self) -> tuple[_Database, Strings]:
        if self.path not in self._known:
            with _reading(self.path):
                database = _database_at(self.path)
                keys = database.environment.begin().cursor().iternext(values=False)
                self._known[self.path] = database, Strings.of(keys)
        return self._known[self.path]

    def count(self) -> int:
        return len(self._indexed[1])

    def read(self, start: int, stop: int) -> Block:
        if self._entries is None or self._entries.position.record != start:
            self._entries = Entries(self.path, Position(0, start))
        records = self._entries.read(stop - start)
        return Block.of_rows(records) if len(records.keys) else EMPTY_BLOCK

    def gather(self, rows: Offsets) -> Block:
        database, keys = self._indexed
        with _reading(self.path):
            values = list(map(database.environment.begin().get, keys[rows].items()))
        if None in values:
            raise self.miscounted(len(keys), "that some are gone")
        return Block.of_rows([keys[rows], Strings.of(values)])
