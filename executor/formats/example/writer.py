"""Encodes Examples from columns or from dicts.

Bools and integers become int64, floats become float32, and `str` becomes UTF-8. An Example keeps
no shape, so values are flattened in row order. `None` leaves the feature out of that record.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphdsl.executor.formats.example.features import Rows, Values
from graphdsl.executor.formats.example.merges import MergeCount
from graphdsl.executor.native import example_encode
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Buffer, Offsets, Strings
from graphdsl.ops_defs.tensors import to_bytes, widened

# The fields of Feature.
_NO_LIST, _BYTES, _FLOAT, _INT64 = range(4)
_KIND_NAMES = {_BYTES: "strings", _FLOAT: "floats", _INT64: "integers"}
_FLOAT32_WHOLE = 1 << 24  # from here on, float32 skips whole numbers
_FLOAT64_WHOLE = 1 << 53
_NO_STRINGS = Strings.of([])
_TEXT = (bytes, bytearray, str)
_WHOLE = (int, np.integer, np.bool_)
_NUMBER = (*_WHOLE, float, np.floating)


class _Column(NamedTuple):
    values: Values | None  # None if there is no value by which to tell their kind
    row_splits: Offsets
    present: NDArray[np.bool_]


class FeatureGuard:
    """Sees all that goes into one set of files, and refuses what would not read back as given.

    A key keeps its kind from batch to batch, or no spec could parse all the records.
    """

    def __init__(self) -> None:
        self._kinds: dict[bytes, int] = {}
        self._merges: defaultdict[bytes, MergeCount] = defaultdict(MergeCount)

    def admit(self, key: bytes, values: Values | None) -> Values | None:
        """The values in the kind that the key has."""
        if values is None:
            return None
        kind = _kind_of(values)
        known = self._kinds.get(key, kind)
        if kind != known and not values.size:
            return None
        if kind != known and (known, kind) != (_FLOAT, _INT64):
            raise errors.InvalidArgumentError(
                f"wanted {_KIND_NAMES[known]}, as in earlier records, found {_KIND_NAMES[kind]}; "
                "give it one type from the first record on"
            )
        self._kinds[key] = known
        if known == _FLOAT and not isinstance(values, Strings):
            if kind == _FLOAT and values.itemsize > 4:
                self._merges[key].add(values)
            return _as_float32(values)
        return values

    def expect_distinct(self, *, is_last: bool) -> None:
        """Refuses a key whose different floats, of those admitted so far, float32 makes equal."""
        for key, count in self._merges.items():
            if (pair := count.merged_pair(is_last=is_last)) is not None:
                raise errors.InvalidArgumentError(
                    f"feature {errors.quote(key)}: {pair[0]} and {pair[1]} are equal in float32, "
                    "the only float that an Example holds; store the values as integers or "
                    "strings, or cast them to float32 to accept the rounding"
                )

    def copy(self) -> FeatureGuard:
        """One that knows the kinds, for a trial."""
        twin = FeatureGuard()
        twin._kinds = dict(self._kinds)
        return twin


def _as_float32(numbers: NDArray[Any]) -> NDArray[np.float32]:
    """Rounding may cost a number its last decimals, but not its units, as it would an id's."""
    if numbers.dtype == np.float32:
        return numbers
    with np.errstate(over="ignore", invalid="ignore"):
        stored = numbers.astype(np.float32)
        changed = (np.abs(stored) >= _FLOAT32_WHOLE) & (stored.astype(numbers.dtype) != numbers)
    if changed.any():
        raise _rounded(numbers[changed][0])
    return stored


def _rounded(number: Any) -> errors.InvalidArgumentError:
    return errors.InvalidArgumentError(
        f"{number} does not fit in float32, the only float that an Example holds; "
        "store it as an integer or a string, or cast it to float32 to accept the rounding"
    )


def encode_columns(columns: Mapping[Any, Any], guard: FeatureGuard | None = None) -> Strings:
    """One Example for each row of the columns, whose keys are `str` or `bytes`.

    A column is an array or `Strings` whose first axis is the record, `Rows`, or a list with each
    record's value or values.
    """
    fields = {}
    counts = {}
    for name, column in columns.items():
        try:
            key = to_bytes(name)
            if key in fields:
                raise errors.InvalidArgumentError("it is given twice, as str and as bytes")
            values, splits, present = _as_column(column)
            kind, *spans = _wire_values(guard.admit(key, values) if guard else values)
        except errors.InvalidArgumentError as error:
            raise errors.InvalidArgumentError(f"feature {name!r}: {error.message}") from None
        fields[key] = (key, kind, *spans, splits, present.view(np.uint8))
        counts[len(present)] = name
    if len(counts) > 1:
        found = ", ".join(f"{count} in {name!r}" for count, name in counts.items())
        raise errors.InvalidArgumentError(
            f"all columns must have one row for each record, found {found}"
        )
    ordered: list[Any] = [fields[key] for key in sorted(fields)]
    return Strings.from_offsets(*example_encode.encode(ordered, max(counts, default=0)))


def encode_dicts(
    records: Sequence[Mapping[Any, Any]], guard: FeatureGuard | None = None
) -> Strings:
    """One Example for each dict. A key has one kind in all of them; floats win over integers."""
    keys = dict.fromkeys(chain.from_iterable(records))
    if not keys:
        return Strings.from_offsets(*example_encode.encode([], len(records)))
    return encode_columns({key: [record.get(key) for record in records] for key in keys}, guard)


def _as_column(column: Any) -> _Column:
    if isinstance(column, Rows):
        splits = np.ascontiguousarray(column.row_splits, np.int64)
        in_order = splits.ndim == 1 and splits.size and (np.diff(splits) >= 0).all()
        if not in_order or splits[0] != 0 or splits[-1] != len(column.values):
            raise errors.InvalidArgumentError(
                f"its row splits must rise from 0 to {len(column.values)}, the number of values"
            )
        values, width_splits, _ = _as_column(column.values)
        return _Column(values, width_splits[splits], np.ones(len(splits) - 1, bool))
    if isinstance(column, (list, tuple)):
        return _from_cells(column)
    if np.ma.is_masked(column):
        return _from_cells(column.tolist())  # with None for what is masked
    array = column if isinstance(column, Strings) else widened(np.asarray(column))
    if not array.ndim:
        raise errors.InvalidArgumentError(
            f"wanted a column with a row for each record, found the single value {column!r:.60}"
        )
    if not isinstance(array, Strings) and array.dtype.kind in "OSUT":
        if not array.size:
            return _Column(
                _NO_STRINGS, np.zeros(len(array) + 1, np.int64), np.ones(len(array), bool)
            )
        return _from_cells(array.tolist())
    splits = np.arange(len(array) + 1, dtype=np.int64) * (array.size // max(len(array), 1))
    return _Column(array.reshape(-1), splits, np.ones(len(array), bool))


def _from_cells(cells: Sequence[Any]) -> _Column:
    """A column from each record's value, values or `None`."""
    types = set(map(type, cells))
    if all(issubclass(kind, (*_TEXT, *_NUMBER)) for kind in types):
        splits = np.arange(len(cells) + 1, dtype=np.int64)
        return _Column(_from_items(cells), splits, np.ones(len(cells), bool))
    present = np.array([cell is not None for cell in cells])
    arrays = [_flatten(cell) for cell in cells if cell is not None]
    splits = np.zeros(len(cells) + 1, np.int64)
    splits[1:][present] = [len(array) for array in arrays]
    dtypes = {array.dtype for array in arrays}
    if len(dtypes) == 1 and dtypes.pop().kind not in "OSUT":
        values: Values | None = np.concatenate(arrays)
    else:
        values = _from_items([item for array in arrays for item in array.tolist()])
    return _Column(values, splits.cumsum(), present)


def _flatten(cell: Any) -> NDArray[Any]:
    if isinstance(cell, Strings):
        return cell.to_objects().ravel()
    if isinstance(cell, bytearray):
        cell = bytes(cell)
    elif np.ma.is_masked(cell):
        cell = [cell.tolist()]
    try:
        # As objects, since numpy would drop trailing NULs, and make text of numbers beside text.
        array = np.asarray(cell, object if isinstance(cell, (list, tuple, *_TEXT)) else None)
    except ValueError:
        raise errors.InvalidArgumentError("wanted a tensor, found rows of unequal shapes") from None
    flat: NDArray[Any] = widened(array.ravel())
    return flat


def _from_items(items: Sequence[Any]) -> Values | None:
    types = set(map(type, items))
    if not types:
        return None
    if all(issubclass(kind, _TEXT) for kind in types):
        return Strings.of(items if types == {bytes} else map(to_bytes, items))
    if not all(issubclass(kind, _NUMBER) for kind in types):
        found = " and ".join(sorted(kind.__name__ for kind in types))
        raise errors.InvalidArgumentError(
            f"wanted all numbers or all strings, found {found}; nested lists must have one shape"
        )
    is_whole = all(issubclass(kind, _WHOLE) for kind in types)
    try:
        numbers = np.array(items, np.int64 if is_whole else np.float64)
    except OverflowError:
        raise _too_large(max(items, key=abs), "int64" if is_whole else "float32") from None
    if not is_whole:
        for index in np.flatnonzero(np.abs(numbers) >= _FLOAT64_WHOLE).tolist():
            if isinstance(items[index], _WHOLE) and int(numbers[index]) != int(items[index]):
                raise _rounded(items[index])
    return numbers


def _kind_of(values: Values) -> int:
    if isinstance(values, Strings):
        return _BYTES
    if values.dtype.kind not in "biuf":
        raise errors.InvalidArgumentError(
            f"wanted integers, floats or strings, found {values.dtype}; convert it first"
        )
    return _FLOAT if values.dtype.kind == "f" else _INT64


def _wire_values(values: Values | None) -> tuple[int, Buffer, Offsets, Offsets]:
    if values is None:
        return _NO_LIST, *_NO_STRINGS.spans
    if isinstance(values, Strings):
        return _BYTES, *values.spans
    is_float = _kind_of(values) == _FLOAT
    with np.errstate(over="ignore", invalid="ignore"):
        stored = np.ascontiguousarray(values, "<f4" if is_float else np.int64)
    if stored.dtype != values.dtype:
        lost = np.isinf(stored) != np.isinf(values) if is_float else (stored < 0) != (values < 0)
        if lost.any():
            raise _too_large(values[lost][0], stored.dtype.name)
    return _FLOAT if is_float else _INT64, stored.view(np.uint8), *_NO_STRINGS.spans[1:]


def _too_large(value: object, dtype: str) -> errors.InvalidArgumentError:
    return errors.InvalidArgumentError(
        f"{value} does not fit in {dtype}, which an Example holds; store it as a string"
    )
