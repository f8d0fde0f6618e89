"""One component of many dataset elements, in the most regular form that it allows."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from graphdsl.executor.blocks.recycling import copy_for_user
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import STRING, VARIANT, DType
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.rows import counted_from, lengths_of, splits_of
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.string_buffers import Unpacker, bytes_held, copy_spans, unpack_distinct
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Opaque, Tensor

Selection: TypeAlias = slice | Offsets  # a slice has no step

LARGE_ARRAY_BYTES = 1 << 15
_LONG_STRING_BYTES = 1 << 11
_FEW = 4  # elements of a block, which may then be very large


class Column:
    """One tensor for each element of a block. It never changes.

    It is no `ABC`, which would slow down the `isinstance` that every step of a function calls.
    """

    __slots__ = ()
    is_packed: ClassVar[bool] = False  # whether `at` has to make objects that the column lacks

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def at(self, index: int) -> Tensor: ...

    @abstractmethod
    def select(self, selection: Selection) -> Column: ...

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @property
    def dtype(self) -> DType[Any]:
        return VARIANT if self.is_packed else tensors.dtype_of(self.at(0))

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.at, range(len(self)))

    @classmethod
    def join(cls, columns: Sequence[Self]) -> Column:
        """These columns of one class, end to end."""
        return Loose(list(chain.from_iterable(columns)))

    @classmethod
    def of(cls, column: Column) -> Column:
        """The same elements in the most regular form that this class has at little cost."""
        if isinstance(column, LongStrings):
            return Dense(column.stacked())
        return column_of(column.items) if isinstance(column, Loose) and column.items else column

    def stacked(self) -> Tensor:
        """All elements as one tensor. They must have one shape."""
        items = list(self)
        for index, item in enumerate(items):
            if item.shape != items[0].shape:
                raise ShapeError(
                    f"elements must have one shape, but the first has {Shape(items[0].shape)} "
                    f"and element {index} has {Shape(item.shape)}"
                )
        return tensors.stack(items)

    def batched(self, size: int) -> Column:
        """Stacks each `size` elements, of which there is a whole number."""
        starts = range(0, len(self), size)
        return column_of([self.select(slice(at, at + size)).stacked() for at in starts])

    def unbatched(self) -> tuple[Column, Offsets]:
        """The rows of all elements, end to end, and how many each element has."""
        if (jagged := as_jagged(self)) is not None:
            return Dense(jagged.values), jagged.lengths
        for item in self:
            Shape(item.shape).with_rank_between(1, None, "an element that is split into rows")
        return join_columns([Dense(item) for item in self]), np.array([len(item) for item in self])

    def to_python(self) -> Iterator[object]:
        """Each element as users get it."""
        return map(tensors.to_python, self)


class Dense(Column):
    """Elements of one shape: the rows of a tensor."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    @classmethod
    def repeated(cls, tensor: Tensor, count: int) -> Dense:
        return cls(tensors.rearrange(tensor, lambda a: np.broadcast_to(a, (count, *a.shape))))

    @property
    def element_shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.tensor.shape
        return shape[1:]

    def __len__(self) -> int:
        return len(self.tensor)

    def at(self, index: int) -> Tensor:
        return self.tensor[index]

    def __iter__(self) -> Iterator[Tensor]:
        return super().__iter__() if isinstance(self.tensor, Strings) else iter(self.tensor)

    def select(self, selection: Selection) -> Dense:
        if isinstance(selection, slice) or isinstance(self.tensor, Strings):
            return Dense(self.tensor[selection])
        return Dense(self.tensor.take(selection, axis=0))

    @property
    def nbytes(self) -> int:
        return _bytes_in(self.tensor)

    @classmethod
    def join(cls, columns: Sequence[Dense]) -> Column:
        parts = [each.tensor for each in columns]
        if len({each.shape[1:] for each in parts}) > 1:
            return _join_rows(columns)
        return Dense(tensors.concatenate(parts))

    def stacked(self) -> Tensor:
        return self.tensor

    def batched(self, size: int) -> Dense:
        return Dense(self.tensor.reshape((len(self) // size, size, *self.element_shape)))

    def to_python(self) -> Iterator[object]:
        tensor = self.tensor
        if isinstance(tensor, Strings) and tensor.ndim == 1:
            return iter(tensor.to_objects())
        if isinstance(tensor, Strings):
            count, rows, *rest = tensor.shape
            splits = [index * rows for index in range(count + 1)]
            return _string_rows(tensor.reshape((count * rows, *rest)), splits)
        # Copying each row keeps a user who holds on to one from holding the whole block.
        copy = copy_for_user if len(tensor) < _FEW else np.ndarray.copy
        return iter(tensor) if tensor.ndim == 1 else map(copy, tensor)


class Repeated(Dense):
    """One tensor for all elements, which is held once. A function takes it as a constant."""

    __slots__ = ("element",)

    def __init__(self, element: Tensor, count: int) -> None:
        super().__init__(Dense.repeated(element, count).tensor)
        self.element = element

    def select(self, selection: Selection) -> Repeated:
        return Repeated(
            self.element,
            len(range(len(self))[selection] if isinstance(selection, slice) else selection),
        )

    @property
    def nbytes(self) -> int:
        return len(self)  # its element was there before the block

    @classmethod
    def join(cls, columns: Sequence[Any]) -> Column:
        if all(each.element is columns[0].element for each in columns):
            return cls(columns[0].element, sum(map(len, columns)))
        return Dense.join(columns)


class Jagged(Column):
    """Elements that differ in their first size only: `values[splits[i]:splits[i + 1]]`.

    `splits` runs from 0 to `len(values)`.
    """

    __slots__ = ("splits", "values")

    def __init__(self, values: Tensor, splits: Offsets) -> None:
        self.values = values
        self.splits = splits

    @classmethod
    def of_lengths(cls, values: Tensor, lengths: Offsets | Sequence[int]) -> Jagged:
        return cls(values, splits_of(lengths))

    @property
    def lengths(self) -> Offsets:
        return lengths_of(self.splits)

    def __len__(self) -> int:
        return len(self.splits) - 1

    def at(self, index: int) -> Tensor:
        return self.values[self.splits[index] : self.splits[index + 1]]

    def __iter__(self) -> Iterator[Tensor]:
        return (self.values[start:end] for start, end in pairwise(self.splits.tolist()))

    def select(self, selection: Selection) -> Jagged:
        if isinstance(selection, slice):
            start, stop, _ = selection.indices(len(self))
            splits = self.splits[start : max(start, stop) + 1]
            return Jagged(self.values[splits[0] : splits[-1]], splits - splits[0])
        starts = self.splits[selection]
        return self.spans(starts, self.splits[selection + 1] - starts)

    def spans(self, starts: Offsets, lengths: Offsets) -> Jagged:
        """A column whose element `i` is `values[starts[i]:starts[i] + lengths[i]]`."""
        splits, values = splits_of(lengths), self.values
        if (
            type(values) is np.ndarray
            and values.size
            and values.flags.c_contiguous
            and not values.dtype.hasobject
        ):
            return Jagged(_copied_spans(values, starts, lengths, int(splits[-1])), splits)
        return Jagged(Dense(self.values).select(counted_from(starts, splits)).tensor, splits)

    @property
    def nbytes(self) -> int:
        return _bytes_in(self.values) + self.splits.nbytes

    @classmethod
    def join(cls, columns: Sequence[Jagged]) -> Column:
        return _join_rows(columns)

    def stacked(self) -> Tensor:
        dense = as_dense(self)
        return super().stacked() if dense is None else dense.tensor

    def batched(self, size: int) -> Column:
        dense = as_dense(self)
        return super().batched(size) if dense is None else dense.batched(size)

    def to_python(self) -> Iterator[object]:
        values, splits = self.values, self.splits.tolist()
        if isinstance(values, Strings):
            return _string_rows(values, splits)
        return (values[start:end].copy() for start, end in pairwise(splits))


class LongStrings(Column):
    """Elements of one shape whose strings are `bytes` objects, since they are long.

    Joining or picking them copies no text, and each is freed on its own.
    """

    __slots__ = ("_nbytes", "objects")

    def __init__(self, objects: Array) -> None:
        self.objects = objects
        self._nbytes: int | None = None

    @classmethod
    def if_long(cls, column: Column, made: dict[int, Any] | None = None) -> Column:
        """The column in this form, if it holds long strings. Columns may share what they `made`."""
        if type(column) is Dense and isinstance(strings := column.tensor, Strings):
            is_long = strings.size and strings.nbytes >= _LONG_STRING_BYTES * strings.size
            return cls(_distinct_objects(strings, made)) if is_long else column
        return column

    def __len__(self) -> int:
        return len(self.objects)

    def at(self, index: int) -> Tensor:
        item = self.objects[index]
        return (
            Strings.scalar(item) if self.objects.ndim == 1 else Strings.of(item.ravel(), item.shape)
        )

    def select(self, selection: Selection) -> LongStrings:
        return LongStrings(self.objects[selection])

    @property
    def nbytes(self) -> int:
        if self._nbytes is None:
            self._nbytes = sum(map(len, self.objects.flat))
        return self._nbytes

    @property
    def dtype(self) -> DType[Any]:
        return STRING

    @classmethod
    def join(cls, columns: Sequence[Column]) -> Column:
        """At least one of the columns is of this class."""
        parts = [x.objects if isinstance(x, LongStrings) else _objects_in(x) for x in columns]
        if len({None if each is None else each.shape[1:] for each in parts}) > 1:
            return join_columns([Column.of(each) for each in columns], keeps_form=True)
        return cls(np.concatenate(parts))

    def stacked(self) -> Tensor:
        return Strings.of(self.objects.ravel(), self.objects.shape)

    def batched(self, size: int) -> LongStrings:
        count, *dims = self.objects.shape
        return LongStrings(self.objects.reshape((count // size, size, *dims)))

    def unbatched(self) -> tuple[Column, Offsets]:
        return Dense(self.stacked()).unbatched()

    def to_python(self) -> Iterator[object]:
        return iter(self.objects) if self.objects.ndim == 1 else map(np.ndarray.copy, self.objects)


def _copied_spans(values: Array, starts: Offsets, lengths: Offsets, total: int) -> Array:
    result, width = np.empty((total, *values.shape[1:]), values.dtype), np.int64(values[:1].nbytes)
    source, target = (each.reshape(-1).view(np.uint8) for each in (values, result))
    starts = np.where(lengths, starts, 0)  # an empty span may lie anywhere
    copy_spans(source, starts * width, (starts + lengths) * width, target)
    return result


def _objects_in(column: Column) -> Any:
    dense = as_dense(Column.of(column))
    return None if dense is None else _distinct_objects(dense.tensor)


def _distinct_objects(strings: Strings, made: dict[int, Any] | None = None) -> Array:
    """A string that stands several times, as a frame does in overlapping windows, is made once."""
    by_start = {} if made is None else made.setdefault(id(strings.data), {})
    return unpack_distinct(*strings.spans, by_start).reshape(strings.shape)


class Loose(Column):
    """Any tensors, such as handles or ones of different ranks."""

    __slots__ = ("_nbytes", "items")

    def __init__(self, items: Sequence[Tensor]) -> None:
        self.items = items
        self._nbytes: int | None = None

    def __len__(self) -> int:
        return len(self.items)

    def at(self, index: int) -> Tensor:
        return self.items[index]

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.items)

    def select(self, selection: Selection) -> Loose:
        if isinstance(selection, slice):
            return Loose(self.items[selection])
        return Loose([self.items[index] for index in selection.tolist()])

    @property
    def nbytes(self) -> int:
        if self._nbytes is None:
            self._nbytes = sum(map(_bytes_in, self.items))
        return self._nbytes


def _string_rows(values: Strings, splits: list[int]) -> Iterator[object]:
    """Each element's objects are made as it is taken, while its bytes are still in the cache."""
    between, inner = Unpacker(*values.spans).between, values.shape[1:]
    if not inner:
        return map(between, splits[:-1], splits[1:])
    width = math.prod(inner)
    return (between(a * width, b * width).reshape(b - a, *inner) for a, b in pairwise(splits))


def _bytes_in(tensor: Tensor) -> int:
    if isinstance(tensor, Strings):
        return bytes_held(tensor.starts.ravel(), tensor.ends.ravel())
    return int(tensor.nbytes)


def _are_large(items: Sequence[Tensor]) -> bool:
    """Tensors that cost more to copy side by side than to handle one by one."""
    if isinstance(first := items[0], Strings):
        if all(each.data is first.data for each in items):
            return False
    elif type(first) is not np.ndarray:
        return False
    return sum([each.nbytes for each in items]) >= LARGE_ARRAY_BYTES * len(items)


def column_of(items: Sequence[Tensor]) -> Column:
    """A column of these tensors, of which there is at least one. Large ones stay apart."""
    return Loose(items) if _are_large(items) else _regular_column(items)


def side_by_side(column: Column) -> Column:
    """The same elements in their most regular form, even if that takes a copy of large ones."""
    if isinstance(column, Loose) and column.items:
        return _regular_column(column.items)
    return Column.of(column)


def _regular_column(items: Sequence[Tensor]) -> Column:
    first = items[0]
    if isinstance(first, Opaque):
        return Loose(items)
    if len(items) == 1:
        return Dense(first[np.newaxis])
    shapes = {item.shape for item in items}
    if len(shapes) == 1:
        return Dense(tensors.stack(items))
    if () not in shapes and len({shape[1:] for shape in shapes}) == 1:
        return Jagged.of_lengths(tensors.concatenate(items), [len(item) for item in items])
    return Loose(items)


def as_jagged(column: Column) -> Jagged | None:
    """The same elements as a `Jagged`, if the column's form allows that without a copy."""
    if isinstance(column, Dense) and column.element_shape:
        count, rows, *rest = column.tensor.shape
        return Jagged(column.tensor.reshape((count * rows, *rest)), np.arange(count + 1) * rows)
    return column if isinstance(column, Jagged) else None


def as_dense(column: Column) -> Dense | None:
    """The same elements as a `Dense`, if the column's form allows that without a copy."""
    if isinstance(column, Jagged) and len(column):
        lengths, values = column.lengths, column.values
        if (lengths == lengths[0]).all():
            return Dense(values.reshape((len(column), int(lengths[0]), *values.shape[1:])))
    return column if isinstance(column, Dense) else None


def _join_rows(columns: Sequence[Column]) -> Column:
    parts = [part for part in map(as_jagged, columns) if part is not None]
    if len(parts) < len(columns) or len({part.values.shape[1:] for part in parts}) > 1:
        return Loose.join([Loose(list(column)) for column in columns])
    values = tensors.concatenate([part.values for part in parts])
    return Jagged.of_lengths(values, np.concatenate([part.lengths for part in parts]))


def _share_strings(columns: Sequence[Column]) -> bool:
    """Whether all are strings in one buffer, which join for nothing."""
    buffers = {
        id(each.tensor.data) if isinstance(each, Dense) and isinstance(each.tensor, Strings) else 0
        for each in columns
    }
    return len(buffers) == 1 and 0 not in buffers


def join_columns(columns: Sequence[Column], *, keeps_form: bool = False) -> Column:
    """With `keeps_form`, long strings are copied into one buffer too, as block rules want them."""
    if not keeps_form and not _share_strings(columns):
        columns = [LongStrings.if_long(columns[0]), *columns[1:]]
        if any(isinstance(each, LongStrings) for each in columns):
            return LongStrings.join(columns)
    if len(set(map(type, columns))) > 1:
        # Or one element that came alone would cost all that it is joined with their regular form.
        wanted = next((type(each) for each in columns if each.is_packed), Column)
        with suppress(OpError):
            columns = [wanted.of(each) for each in columns]
        columns = [Dense(x.tensor) if isinstance(x, Dense) else x for x in columns]
    kind = type(columns[0])
    is_one_kind = all(type(each) is kind for each in columns)
    return kind.join(columns) if is_one_kind else _join_rows(columns)
