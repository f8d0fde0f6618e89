"""A tensor list while a graph runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self

from graphdsl.executor.kernels.arrays.fills import zeros_for
from graphdsl.executor.pipeline.state import Saveable
from graphdsl.executor.trie import WIDTH, Trie, chunked
from graphdsl.ops_defs.dtypes import DType, from_number
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.lists.handles import (
    ListType,
    dtype_misfit,
    index_misfit,
    shape_misfit,
)
from graphdsl.ops_defs.shapes import Shape, ShapeError, merge_dims
from graphdsl.ops_defs.tensors import Tensor, expect

_NO_CHUNKS = Trie()


class ListKind(NamedTuple):
    """What a list was made for. A negative `limit` lets any number of elements be pushed."""

    dtype: DType[Any]
    shape: Shape
    limit: int = -1

    def expect_shape(self, dims: tuple[int, ...], what: str) -> None:
        if not self.shape.admits(dims):
            raise ShapeError(shape_misfit(what, Shape(dims), self.shape))


class ListValue(Saveable):
    """Tensors of one dtype, among which None is one that is not set. It never changes.

    The last few elements stand in `tail` and the rest in full chunks, so that a push copies a few
    pointers however long the list is, and so does a pop or a change of one element.
    """

    __slots__ = ("chunks", "kind", "tail")
    noun: ClassVar[str] = ListType.noun

    def __init__(
        self, kind: ListKind, chunks: Trie = _NO_CHUNKS, tail: tuple[Tensor, ...] = ()
    ) -> None:
        self.kind = kind
        self.chunks = chunks
        self.tail = tail

    @classmethod
    def of(cls, kind: ListKind, items: Sequence[Tensor]) -> Self:
        *full, tail = chunked(items) or [()]
        return cls(kind, Trie.of(full), tail)

    @property
    def length(self) -> int:
        return self.chunks.size * WIDTH + len(self.tail)

    def iterate(self) -> Iterator[Tensor]:
        """Not `__iter__`, with which numpy could take the list for an axis."""
        return chain(chain.from_iterable(self.chunks.items()), self.tail)

    def elements(self) -> list[Tensor]:
        return list(self.iterate())

    def at(self, index: int) -> Tensor:
        chunk, offset = self._locate(index)
        return (self.tail if chunk == self.chunks.size else self.chunks.at(chunk))[offset]

    def replaced(self, index: int, item: Tensor) -> ListValue:
        chunk, offset = self._locate(index)
        is_in_tail = chunk == self.chunks.size
        old = self.tail if is_in_tail else self.chunks.at(chunk)
        changed = list(old)
        changed[offset] = item
        new = tuple(changed)
        if is_in_tail:
            return ListValue(self.kind, self.chunks, new)
        return ListValue(self.kind, self.chunks.replaced(chunk, new), self.tail)

    def _locate(self, index: int) -> tuple[int, int]:
        if not 0 <= index < self.chunks.size * WIDTH + len(self.tail):
            raise InvalidArgumentError(index_misfit(index, self.length))
        return divmod(index, WIDTH)

    def pushed(self, item: Tensor) -> ListValue:
        tail = self.tail
        if len(tail) < WIDTH:
            return ListValue(self.kind, self.chunks, tail + (item,))  # noqa: RUF005 (it is quicker)
        return ListValue(self.kind, self.chunks.appended(tail), (item,))

    def extended(self, items: Iterable[Tensor]) -> ListValue:
        *full, tail = chunked([*self.tail, *items]) or [()]
        chunks = self.chunks
        for chunk in full:
            chunks = chunks.appended(chunk)
        return ListValue(self.kind, chunks, tail)

    def without_last(self) -> ListValue:
        """The tail is empty only if the list is."""
        chunks = self.chunks
        if len(self.tail) > 1 or not chunks.size:
            return ListValue(self.kind, chunks, self.tail[:-1])
        return ListValue(self.kind, chunks.without_last(), chunks.at(chunks.size - 1))

    def grown(self, length: int) -> ListValue:
        """The list with at least this length. The new elements are not set."""
        missing = length - self.length
        return self.extended([None] * missing) if missing > 0 else self

    def __add__(self, other: Tensor) -> ListValue:
        """What `AddN` gives: the sums, element by element."""
        dtype, shape, _ = self.kind
        addend = list_of(dtype, other, "the other list")
        kind = ListKind(dtype, shape.merge(addend.kind.shape, "the lists' element shapes"))
        merge_dims(self.length, addend.length, "the lengths of lists that are added")
        return ListValue.of(kind, list(map(_sum, self.iterate(), addend.iterate())))

    def to_state(self) -> Any:
        dtype, shape, limit = self.kind
        return [dtype.number, shape.dims, limit, self.elements()]

    @classmethod
    def from_state(cls, state: Any) -> Self:
        number, dims, limit, items = state
        return cls.of(ListKind(from_number(number), Shape(dims), limit), items)

    def __repr__(self) -> str:
        return f"<list of {self.length} {self.kind.dtype}{self.kind.shape}>"


def _sum(a: Tensor, b: Tensor) -> Tensor:
    if a is None or b is None:
        return b if a is None else a
    Shape(a.shape).merge(Shape(b.shape), "the shapes of elements that are added")
    return a + b


def list_of(dtype: DType[Any], handle: Tensor, what: str = "input_handle") -> ListValue:
    """The list in a scalar variant, which must hold this dtype."""
    found = expect(handle, ListValue, what)
    if found.kind.dtype is not dtype:
        raise InvalidArgumentError(dtype_misfit(what, dtype, found.kind.dtype))
    return found


@zeros_for.register
def _zeros_for_list(x: ListValue) -> ListValue:
    items = [None if item is None else zeros_for(item) for item in x.elements()]
    return ListValue.of(x.kind._replace(limit=-1), items)
