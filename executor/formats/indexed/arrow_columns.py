"""Arrow's columns as tensors, which share their buffers where they can."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, Repeated
from graphdsl.executor.blocks.packed_columns import RaggedColumn
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.dtypes import STRING, DType, as_dtype
from graphdsl.ops_defs.packages import optional_package
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Tensor

pa = optional_package("pyarrow", "reading Parquet or Arrow", "pyarrow", "parquet")
pc = optional_package("pyarrow.compute", "reading Parquet or Arrow", "pyarrow", "parquet")

_EXACT_DIGITS = 15  # that a float64 holds
_UNNAMED_INDEX = "__index_level_"  # what pandas calls a data frame's row labels
_OFFSET_TYPES = {
    pa.StringArray: np.int32,
    pa.BinaryArray: np.int32,
    pa.LargeStringArray: np.int64,
    pa.LargeBinaryArray: np.int64,
}
_NO_ROWS: Offsets = np.empty(0, np.int64)
_VARYING_LISTS = (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType)


class Leaf(NamedTuple):
    """A column of plain values, which may lie in structs and lists.

    Attributes:
        path: its name, after those of the structs around it.
        dims: the size of each list around it, where all rows have the same.
        dtype: None for a column of nothing but nulls.
        unit: what a number counts, such as "timestamp[us]".
    """

    path: tuple[str, ...]
    dims: tuple[int | None, ...]
    dtype: DType[Any] | None
    unit: str = ""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def outer_rank(self) -> int:
        """The axes up to the last whose size varies. More than one make it ragged."""
        return max((at + 1 for at, size in enumerate(self.dims) if size is None), default=0)

    @property
    def shape(self) -> Shape:
        return Shape([None] * self.outer_rank + list(self.dims[self.outer_rank :]))

    def __str__(self) -> str:
        return f"{self.unit or self.dtype or 'null'}{self.shape}"


def leaves_of(schema: Any) -> list[Leaf]:
    fields = [each for each in schema if not each.name.startswith(_UNNAMED_INDEX)]
    return [leaf for field in fields for leaf in _leaves(field.type, (field.name,), ())]


def _leaves(kind: Any, path: tuple[str, ...], dims: tuple[int | None, ...]) -> Iterator[Leaf]:
    if (plain := _plain_type(kind)) is not None:
        yield from _leaves(plain, path, dims)
    elif isinstance(kind, pa.StructType):
        for field in kind:
            yield from _leaves(field.type, (*path, field.name), dims)
    elif isinstance(kind, (pa.FixedSizeListType, *_VARYING_LISTS)):
        yield from _leaves(kind.value_type, path, (*dims, getattr(kind, "list_size", None)))
    else:
        unit = str(kind).partition(",")[0].removesuffix("]") + "]"
        yield Leaf(path, dims, _dtype_of(kind), unit if pa.types.is_temporal(kind) else "")


def _plain_type(kind: Any) -> Any:
    """What a type that is only another way to store values stands for; else None."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.storage_type
    if isinstance(kind, pa.MapType):
        return pa.list_(pa.struct([("key", kind.key_type), ("value", kind.item_type)]))
    if isinstance(kind, pa.DictionaryType):
        return kind.value_type
    return pa.date32() if pa.types.is_date64(kind) else None


def _dtype_of(kind: Any) -> DType[Any] | None:
    if pa.types.is_null(kind):
        return None
    if pa.types.is_temporal(kind):
        return as_dtype(f"int{kind.bit_width}")
    if pa.types.is_decimal(kind):
        return as_dtype("float64") if kind.precision <= _EXACT_DIGITS else STRING
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return as_dtype(np.dtype(kind.to_pandas_dtype())) if is_number else STRING


class Fill(NamedTuple):
    """What stands for a null: `value` among the values, and an empty list for a list."""

    value: Tensor | None
    empties_lists: bool

    @classmethod
    def of(cls, leaf: Leaf, default: Tensor | None) -> Fill:
        """`default` is a scalar, or has no entries if it is for lists alone."""
        if default is not None and default.size:
            return cls(default.reshape(()), True)
        assert leaf.dtype is not None
        nan = np.array(np.nan, leaf.dtype.numpy) if leaf.dtype.is_floating else None
        return cls(nan, default is not None)


class Values(NamedTuple):
    """One leaf of some rows.

    Attributes:
        splits: for each axis that varies, where its lists start among those of the next.
        nulls: the rows that hold a null for which nothing stands in. Their values are blanks.
    """

    flat: Tensor
    splits: Sequence[Offsets]
    nulls: Offsets

    def column(self) -> Column:
        parts, bounds = [], self.splits[0] if self.splits else None
        if bounds is None:
            return Dense(self.flat)
        for splits in self.splits[1:]:
            parts.append(Jagged(np.diff(splits), bounds))
            bounds = splits[bounds]
        values = Jagged(self.flat, bounds)
        return RaggedColumn([*parts, values], len(values)) if parts else values


def blank_column(leaf: Leaf, count: int) -> Column:
    """What stands in for a column that nothing uses."""
    assert leaf.dtype is not None
    rank = leaf.outer_rank
    inner = [size or 0 for size in leaf.dims[rank:]]
    if rank < 2:
        return Repeated(tensors.zeros([0] * rank + inner, leaf.dtype), count)
    splits = [np.zeros(count + 1, np.int64), *[np.zeros(1, np.int64)] * (rank - 1)]
    return Values(tensors.zeros([0, *inner], leaf.dtype), splits, _NO_ROWS).column()


def values_of(array: Any, leaf: Leaf, fill: Fill) -> Values:
    """`array` is the top-level column that holds the leaf."""
    if (plain_values := _without_a_copy(array, leaf)) is not None:
        return Values(plain_values, (), _NO_ROWS)
    names, splits, nulls = list(leaf.path[1:]), list[Offsets](), [_NO_ROWS]

    def note_nulls() -> None:
        places = np.flatnonzero(array.is_null().to_numpy(zero_copy_only=False))
        for outer in reversed(splits):
            places = np.searchsorted(outer, places, "right") - 1
        nulls.append(places)

    while True:
        if (plain := _plain_type(array.type)) is not None:
            array = array.storage if isinstance(array, pa.ExtensionArray) else array.cast(plain)
        elif isinstance(array.type, pa.StructType):
            array = pc.struct_field(array, array.type.get_field_index(names.pop(0)))
        elif len(splits) == len(leaf.dims):
            break
        elif (size := leaf.dims[len(splits)]) is not None:
            splits.append(np.arange(len(array) + 1) * size)
            array = _entries_of_fixed(array, size)
        else:
            if array.null_count and not fill.empties_lists:
                note_nulls()
            splits.append(splits_of(_lengths(array)))
            array = pa.nulls(0) if pa.types.is_null(array.type) else array.flatten()
    if array.null_count and fill.value is None:
        note_nulls()
    flat, rank = _tensor_of(array, leaf, fill.value), leaf.outer_rank
    if inner := leaf.dims[rank:]:
        flat = flat.reshape((len(splits[rank]) - 1, *inner))
    return Values(flat, splits[:rank], np.concatenate(nulls))


def _without_a_copy(array: Any, leaf: Leaf) -> Tensor | None:
    """The values of a column of numbers or strings that has no nulls."""
    if array.null_count or leaf.unit or not len(array):
        return None
    if isinstance(array, (pa.IntegerArray, pa.FloatingPointArray)):
        return array.to_numpy()
    if isinstance(array, pa.DictionaryArray) and leaf.dtype is STRING:
        words = _without_a_copy(array.dictionary, leaf)
        if not isinstance(words, Strings):
            return None
        places = array.indices.to_numpy().astype(np.intp)
        return words.rearrange(lambda offsets: offsets.take(places))
    return _strings_of(array) if type(array) in _OFFSET_TYPES else None


def _strings_of(array: Any) -> Strings:
    _, offsets, data = array.buffers()
    stored = np.frombuffer(offsets, _OFFSET_TYPES[type(array)], array.offset + len(array) + 1)
    bounds = stored[array.offset :].astype(np.int64, copy=False)
    return Strings.from_offsets(np.frombuffer(data or b"", np.uint8), bounds)


def _lengths(lists: Any) -> Offsets:
    if pa.types.is_null(lists.type):
        return np.zeros(len(lists), np.int64)
    lengths: Offsets = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
    return lengths


def _entries_of_fixed(lists: Any, size: int) -> Any:
    """A null list has as many nulls as the others have entries."""
    if pa.types.is_null(lists.type):
        return pa.nulls(len(lists) * size)
    entries = lists.values.slice(lists.offset * size, len(lists) * size)
    if not lists.null_count:
        return entries
    is_null = lists.is_null().to_numpy(zero_copy_only=False).repeat(size)
    return entries.take(pa.array(np.arange(len(entries)), mask=is_null))


def _tensor_of(array: Any, leaf: Leaf, fill: Tensor | None) -> Tensor:
    assert leaf.dtype is not None
    if pa.types.is_decimal(array.type):  # Arrow's own cast to a float is not the nearest one
        array = array.cast(pa.large_string())
    kind = pa.large_binary() if leaf.dtype is STRING else pa.from_numpy_dtype(leaf.dtype.numpy)
    array = array if array.type == kind else array.cast(kind)
    if array.null_count:
        fill = tensors.zeros((), leaf.dtype) if fill is None else fill
        value = fill.item() if isinstance(fill, Strings) else fill[()]
        array = array.fill_null(pa.scalar(value, kind))
    if leaf.dtype is not STRING:
        return array.to_numpy(zero_copy_only=False)
    return _strings_of(array) if len(array) else Strings.of([])


def null_error(leaf: Leaf, row: int, fix: str) -> str:
    kind = "a value" if not leaf.dims else "a list without nulls"
    return f"row {row}: column {errors.quote(leaf.name)}: wanted {kind}, found a null; {fix}"
