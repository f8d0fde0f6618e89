"""Turns a user's rows, columns and raw records into blocks of serialized records."""

from __future__ import annotations

import copy
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphdsl.executor.formats.example.features import Rows
from graphdsl.executor.formats.example.writer import FeatureGuard, encode_columns, encode_dicts
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import to_bytes
from graphdsl.values.ragged import RaggedValue
from graphdsl.values.sparse import SparseValue

_BLOCK_RECORDS = 4096
_BLOCK_BYTES = 1 << 24
_RAW = (bytes, bytearray, str)
_IMMUTABLE = (int, float, type(None), np.number, np.bool_)


def is_columns(data: object) -> bool:
    """Whether it is a dict of columns, or a data frame, which has a dict's methods."""
    return hasattr(data, "keys") and hasattr(data, "items")


class Encoder:
    """Encodes the records of one set of files, in order."""

    def __init__(self) -> None:
        self._guard = FeatureGuard()
        self._count = 0

    def blocks(self, items: Iterable[Any], *, batched: bool) -> Iterator[Strings]:
        """Each item is one record, or else a batch of them."""
        for batch in items if batched else _gathered(items):
            yield self.batch(batch, is_last=False)
        self._guard.expect_distinct(is_last=True)

    def batch(self, batch: Any, *, is_last: bool) -> Strings:
        """The records of a dict of columns, or of a list or vector of dicts or raw records."""
        if is_columns(batch):
            block = self._columns(batch)
        elif is_listed(batch):
            block = self._rows(batch)
        else:
            raise InvalidArgumentError(
                f"wanted a dict of columns or a list of records, found {batch!r:.80}"
            )
        self._guard.expect_distinct(is_last=is_last)
        self._count += len(block)
        return block

    def _columns(self, columns: Any) -> Strings:
        try:
            return encode_columns(_converted(columns, rank=2), self._guard)
        except InvalidArgumentError as error:
            where = f"the batch from record {self._count}: " if self._count else ""
            raise InvalidArgumentError(where + error.message) from None

    def _rows(self, rows: Sequence[Any]) -> Strings:
        before = self._guard.copy()

        def fault_in_first(count: int) -> InvalidArgumentError | None:
            try:
                _encode_rows(rows[:count], before.copy())
            except InvalidArgumentError as error:
                return error
            return None

        try:
            return _encode_rows(rows, self._guard)
        except InvalidArgumentError as error:
            # Rows are encoded by column, so the one at fault has to be searched for.
            index = bisect_left(range(len(rows)), True, key=lambda i: bool(fault_in_first(i + 1)))
            fault = fault_in_first(index + 1) or error
            raise InvalidArgumentError(f"record {self._count + index}: {fault.message}") from None


def is_listed(data: object) -> bool:
    return isinstance(data, (list, tuple)) or (isinstance(data, np.ndarray) and data.ndim == 1)


def _encode_rows(rows: Sequence[Any], guard: FeatureGuard) -> Strings:
    types = set(map(type, rows))
    if all(issubclass(kind, _RAW) for kind in types):
        return Strings.of(list(rows) if types == {bytes} else map(to_bytes, rows))
    if not all(issubclass(kind, Mapping) for kind in types):
        found = " and ".join(sorted(kind.__name__ for kind in types))
        raise InvalidArgumentError(
            f"wanted every record to be a dict, or every one to be bytes, found {found}; "
            "name the values in a dict, and pass batched=True if these are batches"
        )
    value_types = {type(value) for row in rows for value in row.values()}
    if value_types & {SparseValue, RaggedValue}:
        rows = [_converted(row, rank=1) for row in rows]
    return encode_dicts(rows, guard)


def _converted(features: Any, *, rank: int) -> dict[Any, Any]:
    """Sparse and ragged values as plain lists: one at rank 1, and one for each record at rank 2."""
    converted = {}
    for key, value in features.items():
        try:
            if key in converted:
                raise InvalidArgumentError("two columns have this name; rename one")
            converted[key] = _as_lists(value, rank)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"feature {key!r}: {error.message}") from None
    return converted


def _as_lists(value: Any, rank: int) -> Any:
    if isinstance(value, RaggedValue):
        if value.ragged_rank >= rank:
            raise InvalidArgumentError(
                "an Example holds one flat list for a key, which would lose these rows' lengths; "
                "write the values and the lengths as two features, and pass batched=True if "
                "each row is a record"
            )
        return Rows(value.flat_values, value.row_splits)
    if not isinstance(value, SparseValue):
        return value
    if len(value.shape) != rank:
        raise InvalidArgumentError(
            f"wanted a sparse value of rank {rank}, found the shape {list(value.shape)}; "
            "write it dense, or pass batched=True if each of its rows is a record"
        )
    count = value.shape[0] if rank == 2 else 1
    rows = value.indices[:, 0] if rank == 2 else np.zeros(len(value.indices), np.int64)
    splits = np.searchsorted(rows, np.arange(count + 1))
    packed_rows = np.repeat(np.arange(count), np.maximum(np.diff(splits), 0))
    is_packed = np.array_equal(rows, packed_rows) and np.array_equal(
        value.indices[:, -1], np.arange(len(rows)) - splits[packed_rows]
    )
    if not is_packed:
        raise InvalidArgumentError(
            "an Example holds no indices, and this sparse value has gaps or is out of order; "
            "write it dense, or its indices and values as two features"
        )
    return Rows(value.values, splits) if rank == 2 else value.values


def _gathered(records: Iterable[Any]) -> Iterator[list[Any]]:
    """Lists of bounded size. They hold copies, as a generator may fill one array again."""
    block: list[Any] = []
    size = 0
    for record in records:
        kept, record_bytes = _snapshot(record)
        block.append(kept)
        size += record_bytes
        if len(block) == _BLOCK_RECORDS or size >= _BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block


def _snapshot(value: Any) -> tuple[Any, int]:
    """A copy, and about how many bytes it holds."""
    if isinstance(value, _IMMUTABLE):
        return value, 8
    if isinstance(value, (bytes, str)):
        return value, len(value)
    if isinstance(value, np.ndarray):
        return value.copy(), _snapshot(value.tolist())[1] if value.dtype.hasobject else value.nbytes
    if isinstance(value, (list, tuple)):
        if all(issubclass(kind, _IMMUTABLE) for kind in set(map(type, value))):
            return value[:], 8 * len(value)
        pairs = list(map(_snapshot, value))
        return [item for item, _ in pairs], sum(size for _, size in pairs)
    if isinstance(value, Mapping):
        entries = {key: _snapshot(item) for key, item in value.items()}
        size = sum(size for _, size in entries.values())
        return {key: item for key, (item, _) in entries.items()}, size
    if isinstance(value, (SparseValue, RaggedValue)):
        return copy.deepcopy(value), _snapshot(value.values)[1]
    if isinstance(value, bytearray):
        return bytes(value), len(value)
    return _snapshot(np.asarray(value)) if hasattr(value, "__array__") else (value, 8)
