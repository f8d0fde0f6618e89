"""The rows of a BigQuery table at a point in time, as Examples.

Time travel needs a query, and a query's rows come in no fixed order. Partitions and saved states
number the rows, so the query sorts them by all the columns that it reads.
"""

from __future__ import annotations

import datetime
import decimal
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.formats.common.reader import Position
from graphdsl.executor.formats.example.writer import encode_columns
from graphdsl.executor.readers.units import Records, Unit
from graphdsl.executor.scheduling.deadlines import check_deadline, seconds_left
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.families.readers import BILLING_PROJECT
from graphdsl.ops_defs.packages import optional_package
from graphdsl.ops_defs.strings import Strings

PAGE_ROWS = 1000
_PATIENCE = 120.0  # seconds for which one request is tried again, if the step has no deadline
_OLDEST_CLIENT = 3, 35
_TO_THE_END = -1
_UNORDERED_TYPES = ("GEOGRAPHY", "JSON")
_PASSING_JOB_FAULTS = (
    "backendError",
    "internalError",
    "rateLimitExceeded",
    "jobBackendError",
    "jobInternalError",
    "jobRateLimitExceeded",
)
_BY_HTTP_STATUS: Mapping[object, type[errors.OpError]] = {
    400: errors.InvalidArgumentError,
    401: errors.UnauthenticatedError,
    403: errors.PermissionDeniedError,
    404: errors.NotFoundError,
    429: errors.ResourceExhaustedError,
}
# The status of these misleads: a spent quota is 403, and a failed query may be 500.
_BY_REASON: Mapping[object, type[errors.OpError]] = {
    "outOfRange": errors.InvalidArgumentError,
    "quotaExceeded": errors.ResourceExhaustedError,
    "resourcesExceeded": errors.ResourceExhaustedError,
    "responseTooLarge": errors.ResourceExhaustedError,
}


class _Column(NamedTuple):
    """A column that is no record. One inside a record has a path of several names."""

    path: tuple[str, ...]
    type: str
    is_repeated: bool
    is_in_repeated: bool

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def expression(self) -> str:
        return ".".join(["t", *map(_quoted, self.path)])

    @property
    def sort_key(self) -> str:
        is_ordered = not self.is_repeated and self.type not in _UNORDERED_TYPES
        return self.expression if is_ordered else f"TO_JSON_STRING({self.expression})"


def _quoted(name: str) -> str:
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def _columns_of(
    fields: Sequence[Any], outer: tuple[str, ...] = (), is_in_repeated: bool = False
) -> Iterator[_Column]:
    for field in fields:
        path, is_repeated = (*outer, field.name), field.mode == "REPEATED"
        if field.fields:
            yield from _columns_of(field.fields, path, is_in_repeated or is_repeated)
        else:
            yield _Column(path, field.field_type, is_repeated, is_in_repeated)


class Snapshot:
    """A table as the attrs of a node name it. Nothing is sent until a read needs it."""

    def __init__(self, attrs: Mapping[str, Any]) -> None:
        bigquery = optional_package("google.cloud.bigquery", "BigQuery", "google-cloud-bigquery")
        if tuple(map(int, bigquery.__version__.split(".")[:2])) < _OLDEST_CLIENT:
            raise errors.FailedPreconditionError(
                f"google-cloud-bigquery {bigquery.__version__} may repeat a page of rows; "
                "run `pip install 'google-cloud-bigquery>=3.35'`"
            )
        self._library = bigquery
        names = [attrs[each].decode() for each in ("project_id", "dataset_id", "table_id")]
        self._reference = bigquery.DatasetReference(*names[:2]).table(names[2])
        self._wanted = [each.decode(errors="replace") for each in attrs["columns"]]
        self._end_point = attrs["test_end_point"].decode(errors="replace")
        self._billed = attrs.get(BILLING_PROJECT, b"").decode(errors="replace") or names[0]
        self.name = f"{'.'.join(names)}@{attrs['timestamp_millis']}"
        self._source = (
            f"{'.'.join(map(_quoted, names))} AS t "
            f"FOR SYSTEM_TIME AS OF TIMESTAMP_MILLIS({attrs['timestamp_millis']})"
        )

    # ---- The service

    @cached_property
    def _client(self) -> Any:
        if not self._end_point:
            return self._library.Client(self._billed)
        from google.auth.credentials import AnonymousCredentials

        url = self._end_point if "://" in self._end_point else f"http://{self._end_point}"
        return self._library.Client(
            self._billed,
            AnonymousCredentials(),  # type: ignore[no-untyped-call]
            client_options={"api_endpoint": url.rstrip("/").removesuffix("/bigquery/v2")},
        )

    @contextmanager
    def _asking(self) -> Iterator[dict[str, Any]]:
        """Gives the options of a request, and turns whatever it raises into an `OpError`."""
        from google.auth.exceptions import GoogleAuthError

        check_deadline()
        left = seconds_left()
        seconds = _PATIENCE if left is None else max(left, 0.001)
        try:
            yield {"retry": self._library.DEFAULT_RETRY.with_timeout(seconds), "timeout": seconds}
        except errors.OpError:
            raise
        except GoogleAuthError as error:
            raise errors.UnauthenticatedError(f"{self.name}: {error}") from None
        except Exception as error:
            reason = next((each.get("reason") for each in getattr(error, "errors", ())), None)
            if kind := _BY_REASON.get(reason) or _BY_HTTP_STATUS.get(getattr(error, "code", None)):
                raise kind(f"{self.name}: {error}{self._advice(error)}") from None
            kind = errors.UnavailableError if left is None else errors.DeadlineExceededError
            raise kind(f"{self.name}: BigQuery did not answer: {error}") from None

    def _advice(self, error: Exception) -> str:
        if "bigquery.jobs.create" not in str(error):
            return ""
        return f"; queries are billed to {self._billed}, so pass your own as billing_project"

    def _run(self, query: str) -> Any:
        """The finished job. Only the step's deadline limits how long a query may take."""
        from google.api_core.exceptions import GoogleAPICallError

        job: Any = None

        def has_failed_for_now(error: Exception) -> bool:
            """Only a job that has surely failed is run again, since each run is billed."""
            if not isinstance(error, GoogleAPICallError) or job is None:
                return False
            return (job.error_result or {}).get("reason") in _PASSING_JOB_FAULTS

        def run() -> Any:
            nonlocal job
            check_deadline()
            job = None
            job = self._client.query(query, job_retry=None, **options)
            job.result(
                max_results=0, retry=options["retry"], timeout=seconds_left(), job_retry=None
            )
            return job

        with self._asking() as options:
            return options["retry"].with_predicate(has_failed_for_now)(run)()

    def _page(self, job: Any, start: int, limit: int) -> list[Any]:
        with self._asking() as options:
            # A job's object keeps the first page that it got, whichever is asked for next.
            fresh = self._client.get_job(job.job_id, location=job.location, **options)
            window = {"start_index": start, "page_size": limit, "max_results": limit}
            return list(fresh.result(**window, job_retry=None, **options))

    # ---- The table

    @cached_property
    def _columns(self) -> list[_Column]:
        with self._asking() as options:
            fields = self._client.get_table(self._reference, **options).schema
        known = {column.name: column for column in _columns_of(fields)}
        for name in self._wanted or known:
            if name not in known:
                raise errors.InvalidArgumentError(
                    f"{self.name} has no column {errors.quote(name)}; it has {list(known)}"
                )
            if known[name].is_in_repeated:
                raise errors.UnimplementedError(
                    f"{self.name}: {errors.quote(name)} lies in a repeated record, which an "
                    "Example cannot hold; list the other columns"
                )
        return [each for each in known.values() if not self._wanted or each.name in self._wanted]

    @cached_property
    def row_count(self) -> int:
        return int(self._page(self._run(f"SELECT COUNT(*) FROM {self._source}"), 0, 1)[0][0])

    @cached_property
    def _sorted_rows(self) -> Any:
        chosen = ", ".join(f"{each.expression} AS c{i}" for i, each in enumerate(self._columns))
        order = ", ".join(each.sort_key for each in self._columns)
        return self._run(f"SELECT {chosen} FROM {self._source} ORDER BY {order}")

    def examples(self, start: int, limit: int) -> Strings:
        """Up to `limit` rows from the one numbered `start`; none past the end."""
        job = self._sorted_rows
        try:
            rows = self._page(job, start, limit)
        except errors.NotFoundError:  # BigQuery keeps a query's result for about a day
            del self._sorted_rows
            rows = self._page(self._sorted_rows, start, limit)
        with np.errstate(over="ignore"):
            cells = {
                column.name: [_feature(row[index], column) for row in rows]
                for index, column in enumerate(self._columns)
            }
        return encode_columns(cells)

    def partitions(self, count: int) -> Strings:
        if not self.row_count:
            raise errors.FailedPreconditionError(f"{self.name} has no rows to make partitions of")
        size, message = -(-self.row_count // count), schema.message_class("BigQueryTablePartition")
        return Strings.of(
            schema.serialize(
                message(start_index=start, end_index=min(start + size, self.row_count) - 1)
            )
            for start in range(0, count * size, size)
        )


def _feature(cell: Any, column: _Column) -> Any:
    if cell is None:
        return None
    if column.is_repeated:
        return [_value(each, column) for each in cell] or None
    return _value(cell, column)


def _value(cell: Any, column: _Column) -> Any:
    """An integer, a float32 or a string, which is all that an Example holds."""
    if column.type == "JSON" or isinstance(cell, dict):
        return json.dumps(cell, default=str)
    if isinstance(cell, decimal.Decimal):
        return f"{cell:f}"
    if isinstance(cell, float):
        return np.float32(cell)
    if isinstance(cell, (datetime.date, datetime.time)):
        return cell.isoformat()
    return cell if isinstance(cell, (int, bytes)) else str(cell)


class Partition(Unit):
    """The rows from one number to another, both included."""

    def __init__(self, snapshot: Snapshot, work: bytes, position: Position) -> None:
        try:
            bounds = schema.parse("BigQueryTablePartition", work)
        except errors.DataLossError:
            bounds = None
        if bounds is None or bounds.start_index < 0:
            raise errors.InvalidArgumentError(
                f"wanted a partition as the unit of work, found {errors.quote(work)}; "
                "fill the queue from generate_big_query_reader_partitions"
            )
        self._snapshot = snapshot
        self._first: int = bounds.start_index
        self._last: int = bounds.end_index
        self._page = Strings.of([])
        self.position = position

    def read(self, limit: int) -> Records:
        row = self._first + self.position.record
        wanted = PAGE_ROWS if self._last == _TO_THE_END else min(PAGE_ROWS, self._last + 1 - row)
        if not len(self._page) and wanted > 0:
            self._page = self._snapshot.examples(row, wanted)
        values, self._page = self._page[:limit], self._page[limit:]
        self.position = Position(0, self.position.record + len(values))
        self.is_over = not len(values)
        return Records(Strings.of([b"%d" % (row + i) for i in range(len(values))]), values)
