"""The rows of a query on a SQLite file, which is never written to."""

from __future__ import annotations

import os
import sqlite3
import weakref
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.block_sizing import Pace
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.scheduling.deadlines import check_deadline, seconds_left
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import FLOAT64, STRING, DType
from graphdsl.ops_defs.families.datasets.sql import check_driver
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.filesystem.copies import LocalCopy
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, scalar

_STEPS_BETWEEN_CHECKS = 50_000
_FORMAT_OFFSET, _WITH_LOG = 18, b"\x02"  # how a file's header tells of a write-ahead log
_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
# What SQLite itself asks for when a query uses a virtual table, such as `json_each`.
_FOR_VIRTUAL_TABLES = (
    (sqlite3.SQLITE_UPDATE, "sqlite_master"),
    (sqlite3.SQLITE_PRAGMA, "data_version"),
)
# TensorFlow's status for each of SQLite's. Any other is `UNKNOWN`.
_ERRORS: dict[int, type[errors.OpError]] = {
    sqlite3.SQLITE_CANTOPEN: errors.InvalidArgumentError,
    sqlite3.SQLITE_NOTADB: errors.InvalidArgumentError,
    sqlite3.SQLITE_MISMATCH: errors.FailedPreconditionError,
    sqlite3.SQLITE_CORRUPT: errors.DataLossError,
    sqlite3.SQLITE_PERM: errors.PermissionDeniedError,
    sqlite3.SQLITE_TOOBIG: errors.ResourceExhaustedError,
    sqlite3.SQLITE_BUSY: errors.UnavailableError,
    sqlite3.SQLITE_LOCKED: errors.UnavailableError,
}


def _only_reading(action: int, subject: str | None, *details: str | None) -> int:
    is_allowed = action in _READING or (action, subject) in _FOR_VIRTUAL_TABLES
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _connect(name: str) -> sqlite3.Connection:
    """A URI's own options are dropped, since they could ask for writing."""
    path = unquote(urlsplit(name).path) if name.startswith("file:") else name
    if path in ("", ":memory:"):
        uri = ":memory:"
    elif os.path.exists(path):
        uri = f"{Path(path).absolute().as_uri()}?mode=ro"
    else:  # TensorFlow makes an empty database, and fails with this code for want of a table
        raise errors.UnknownError(f"the database {errors.quote(name)} does not exist")
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    connection.text_factory = bytes
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.set_authorizer(_only_reading)
    connection.set_progress_handler(lambda: seconds_left() == 0, _STEPS_BETWEEN_CHECKS)
    return connection


def _local_database(path: bytes) -> LocalCopy:
    """A remote database is copied with its log or journal, without which its rows are others."""
    copy = LocalCopy(path)
    if copy.path == path:
        return copy
    with files.open_file(copy.path) as file:
        has_log = file.read_range(_FORMAT_OFFSET, 1) == _WITH_LOG
    try:
        copy.add_sibling(b"-wal" if has_log else b"-journal")
    except errors.PermissionDeniedError as error:
        if has_log:  # a journal is there only during a write, and many stores deny absent names
            raise type(error)(
                f"{error.message}. The database's newest rows may be in that file; allow it, or "
                "upload the database after `PRAGMA journal_mode=DELETE`"
            ) from None
    return copy


def _first_statement(query: str) -> str:
    starts = accumulate(f"{part};" for part in query.split(";"))
    return next(filter(sqlite3.complete_statement, starts), query)


def _column(connection: sqlite3.Connection, values: Sequence[Any], dtype: DType[Any]) -> Tensor:
    """SQLite stores any value in any column, and knows best how to convert one."""
    kind, name = {STRING: (bytes, "TEXT"), FLOAT64: (float, "REAL")}.get(dtype, (int, "INTEGER"))

    def converted(value: Any) -> Any:
        if value is None:
            return kind()
        return connection.execute(f"SELECT CAST(? AS {name})", (value,)).fetchone()[0]

    if set(map(type, values)) != {kind}:
        values = [value if type(value) is kind else converted(value) for value in values]
    return Strings.of(values) if dtype is STRING else np.array(values).astype(dtype.numpy)


class Rows(Cursor):
    """To go back to a position, it runs the query again and passes over the rows before it."""

    saved = ("position", "is_done")

    def __init__(self, name: str, query: str, dtypes: Sequence[DType[Any]], pace: Pace) -> None:
        self.position = 0
        self.is_done = False
        self._name = name
        self._query = query
        self._dtypes = dtypes
        self._pace = pace
        self._rows: sqlite3.Cursor | None = None
        self._copy: LocalCopy | None = None

    def read(self, limit: int) -> Block:
        if self.is_done:
            return EMPTY_BLOCK
        try:
            return self._pace.measured(self._read(min(limit, self._pace.count)))
        except sqlite3.Error as error:
            self._rows = None
            raise self._as_op_error(error) from None

    def _read(self, count: int) -> Block:
        cursor = self._rows = self._rows or self._start()
        rows: list[tuple[Any, ...]] = []
        try:
            rows += islice(cursor, count)
        except sqlite3.Error as error:
            self._rows = None  # the next read starts again, and meets the error first
            if _code_of(error) == sqlite3.SQLITE_INTERRUPT:
                raise
            if not rows:
                self.is_done = True
                raise
        if not rows:
            self.is_done, self._rows = True, None
            return EMPTY_BLOCK
        columns = zip(zip(*rows, strict=True), self._dtypes, strict=True)
        block = Block.of_rows([_column(cursor.connection, *each) for each in columns])
        self.position += len(rows)
        return block

    def _start(self) -> sqlite3.Cursor:
        name = self._name
        if not name.startswith("file:"):  # which is SQLite's own kind of URI
            self._copy = self._copy or _local_database(os.fsencode(name))
            name = os.fsdecode(self._copy.path)
        connection = _connect(name)
        cursor = connection.cursor()
        weakref.finalize(cursor, connection.close)
        found = len(cursor.execute(_first_statement(self._query)).description or ())
        if found != len(self._dtypes):
            raise errors.InvalidArgumentError(
                f"output_types has {len(self._dtypes)} entries, but the query {found} columns"
            )
        deque(islice(cursor, self.position), maxlen=0)
        return cursor

    def _as_op_error(self, error: sqlite3.Error) -> errors.OpError:
        code, query = _code_of(error), errors.quote(self._query)
        if code == sqlite3.SQLITE_INTERRUPT:
            check_deadline()
            raise KeyboardInterrupt  # SQLite swallowed it, in the handler that checks the time
        if getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_ROLLBACK":
            return errors.FailedPreconditionError(
                f"{errors.quote(self._name)}: its journal shows a write that did not end; "
                "open it once with SQLite, which undoes that"
            )
        if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY) or str(error) == "not authorized":
            return errors.InvalidArgumentError(f"the query may only read, but is {query}")
        kind = _ERRORS.get(code, errors.UnknownError)
        return kind(f"{errors.quote(self._name)}: {error}, in the query {query}")

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._rows = None


def _code_of(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF  # without the extended part


@dataset_kernel("SqlDataset")
def sql_dataset(
    driver_name: Strings,
    data_source_name: Strings,
    query: Strings,
    *,
    output_types: Sequence[DType[Any]],
    runtime: Runtime,
) -> Stage:
    check_driver(scalar(driver_name, "driver_name"))
    name = os.fsdecode(scalar(data_source_name, "data_source_name"))
    text = scalar(query, "query").decode()
    return Stage(lambda: Rows(name, text, output_types, Pace(runtime.tuning)))
