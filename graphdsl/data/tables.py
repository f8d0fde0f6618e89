"""What Parquet files, Arrow tables and data frames become: nested dicts of their columns."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdsl.data.elements import tuple_like
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.values.ragged import RaggedValue

if TYPE_CHECKING:
    from graphdsl.executor.formats.indexed.arrow_columns import Leaf


def nested(items: Iterable[tuple[Sequence[str], Any]]) -> dict[str, Any]:
    """Dicts within dicts, with each value at its path."""
    top: dict[str, Any] = {}
    for (*outer, last), value in items:
        inner = top
        for key in outer:
            inner = inner.setdefault(key, {})
        inner[last] = value
    return top


def listed_names(names: Iterable[str], what: str) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise errors.InvalidArgumentError(f"{what} must be a list of names, but is {names!r:.80}")
    return listed


def unknown_name(name: str, known: Sequence[str], what: str) -> errors.InvalidArgumentError:
    close = difflib.get_close_matches(name[:200], known, 1)
    shown = ", ".join(map(errors.quote, known[:20])) + (", ..." if len(known) > 20 else "")
    fix = f"did you mean {errors.quote(close[0])}?" if close else f"choose from {shown}"
    return errors.InvalidArgumentError(f"there is no {what} {errors.quote(name)}; {fix}")


def expect_distinct(leaves: Sequence[Leaf], where: str) -> None:
    for path, count in Counter(leaf.path for leaf in leaves).items():
        if count > 1:
            raise errors.InvalidArgumentError(
                f"{where}: {count} columns are called {errors.quote('.'.join(path))}; rename them"
            )


def with_tables_as_dicts(value: Any) -> Any:
    """A nest in which each table is a dict of arrays, and each column of one is an array."""
    if isinstance(value, Mapping):
        return {key: with_tables_as_dicts(item) for key, item in value.items()}
    if isinstance(value, tuple):
        items = list(map(with_tables_as_dicts, value))
        return tuple_like(value, items)
    kind = type(value)
    if not hasattr(kind, "__arrow_c_stream__") and not hasattr(kind, "__arrow_c_array__"):
        return value
    if getattr(getattr(value, "dtype", None), "kind", "O") != "O" and not value.hasnans:
        return value  # a series of plain numbers, which needs no pyarrow
    is_table = any(hasattr(kind, name) for name in ("columns", "schema"))
    return _columns_of(value) if is_table else _columns_of({"": value})[""]


def _columns_of(value: Any) -> dict[str, Any]:
    from graphdsl.executor.formats.indexed import arrow_columns as arrow

    try:
        is_pandas = hasattr(type(value), "iloc")  # whose row labels are no data
        table = (
            arrow.pa.Table.from_pandas(value, preserve_index=False)
            if is_pandas
            else arrow.pa.table(value)
        )
        leaves = arrow.leaves_of(table.schema)
        expect_distinct(leaves, "the table")
        return nested((leaf.path, _value_of(table, leaf)) for leaf in leaves)
    except (arrow.pa.ArrowException, ValueError, TypeError) as error:
        if isinstance(error, errors.OpError):
            raise
        raise errors.InvalidArgumentError(
            f"the table has no plain columns ({error}); give each column one type and its own name"
        ) from None


def _value_of(table: Any, leaf: Leaf) -> Any:
    from graphdsl.executor.formats.indexed.arrow_columns import Fill, null_error, values_of

    leaf = leaf._replace(dtype=leaf.dtype or STRING)
    values = values_of(table.column(leaf.path[0]).combine_chunks(), leaf, Fill.of(leaf, None))
    if len(values.nulls):
        fix = "fill or drop the nulls first"
        raise errors.InvalidArgumentError(null_error(leaf, int(np.min(values.nulls)), fix))
    value = tensors.to_python(values.flat)
    for splits in reversed(values.splits):
        value = RaggedValue(value, splits)
    return value
