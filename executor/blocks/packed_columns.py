"""Sparse and ragged tensors as variants, and columns that hold many of them in a few arrays.

As in TensorFlow, a sparse tensor is a vector of three variants that each hold one of its parts, and
a ragged one is a single variant. A batch is a stack of those.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import Column, Selection, column_of
from graphdsl.executor.pipeline.state import Saveable
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.sparse.parts import stacked_dims
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor, describe, dtype_of, expect
from graphdsl.ops_defs.types import show


class SparsePart(Saveable):
    """The indices, the values or the dense shape of a sparse tensor."""

    __slots__ = ("tensor",)
    noun: ClassVar[str] = "a part of a sparse tensor"

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def to_state(self) -> Tensor:
        return self.tensor

    @classmethod
    def from_state(cls, state: Tensor) -> Self:
        return cls(state)

    def __repr__(self) -> str:
        return f"<{self.noun}: {describe(self.tensor)}>"


class EncodedRagged(Saveable):
    """`parts` are the row lengths of each ragged axis, if there is any, and then the values."""

    __slots__ = ("parts",)
    noun: ClassVar[str] = "an encoded ragged tensor"

    def __init__(self, parts: Sequence[Tensor]) -> None:
        self.parts = parts

    def to_state(self) -> Sequence[Tensor]:
        return self.parts

    @classmethod
    def from_state(cls, state: Sequence[Tensor]) -> Self:
        return cls(state)

    def __repr__(self) -> str:
        return f"<{self.noun}: {len(self.parts) - 1} ragged axes over {describe(self.parts[-1])}>"


def variants(items: Iterable[Saveable], dims: Sequence[int]) -> Array:
    return np.fromiter(items, object, math.prod(dims)).reshape(dims)


class Packed(Column):
    """`count` elements that are each a stack, of the sizes `dims`, of encoded tensors.

    `parts` has one element for each of those tensors, in row order.
    """

    __slots__ = ("count", "dims", "parts")
    is_packed: ClassVar[bool] = True

    def __init__(self, parts: Sequence[Column], count: int, dims: tuple[int, ...] = ()) -> None:
        self.parts = Block(parts)
        self.count = count
        self.dims = dims

    @classmethod
    @abstractmethod
    def of_variants(cls, stacked: Array) -> Self:
        """The column whose elements are the rows of a tensor of variants."""

    @abstractmethod
    def stacked(self) -> Array: ...

    @classmethod
    def of(cls, column: Column) -> Self:
        return column if isinstance(column, cls) else cls.of_variants(column.stacked())

    @classmethod
    def of_parts(cls, parts: Sequence[Sequence[Tensor]], dims: tuple[int, ...]) -> Self:
        """From each part's tensors. The first of `dims` counts the elements."""
        for tensors in parts:
            if len(dtypes := set(map(dtype_of, tensors))) > 1:
                found = show(sorted(map(str, dtypes)))
                raise InvalidArgumentError(f"the encoded tensors must agree in dtype: {found}")
        return cls([column_of(tensors) for tensors in parts], dims[0], dims[1:])

    @property
    def stack_size(self) -> int:
        return math.prod(self.dims)

    @property
    def dtypes(self) -> list[DType[Any]]:
        """The dtype of each part; none if there is no tensor to tell."""
        return [part.dtype for part in self.parts.columns] if self.parts.count else []

    def __len__(self) -> int:
        return self.count

    def at(self, index: int) -> Tensor:
        return self.select(slice(index, index + 1)).stacked()[0]

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.stacked())

    def select(self, selection: Selection) -> Self:
        size, inner = self.stack_size, selection
        if isinstance(selection, slice):
            start, stop, _ = selection.indices(self.count)
            count, inner = max(0, stop - start), slice(start * size, stop * size)
        else:
            count = len(selection)
            if size != 1:
                inner = (selection[:, np.newaxis] * size + np.arange(size)).ravel()
        return type(self)(self.parts.select(inner).columns, count, self.dims)

    @property
    def nbytes(self) -> int:
        return self.parts.nbytes

    @classmethod
    def join(cls, columns: Sequence[Self]) -> Column:
        filled = [each for each in columns if each.count] or columns[:1]
        dims, dtypes = filled[0].dims, filled[0].dtypes
        if any(each.dims != dims or each.dtypes != dtypes for each in filled[1:]):
            return super().join(filled)
        parts = Block.join([each.parts for each in filled])
        return cls(parts.columns, sum(each.count for each in filled), dims)

    def batched(self, size: int) -> Self:
        return type(self)(self.parts.columns, self.count // size, (size, *self.dims))

    def unbatched(self) -> tuple[Column, Offsets]:
        if not self.dims:
            return super().unbatched()
        rows = type(self)(self.parts.columns, self.count * self.dims[0], self.dims[1:])
        return rows, np.full(self.count, self.dims[0])


class SparseColumn(Packed):
    """The parts are the indices, the values and the dense shapes."""

    __slots__ = ()

    @classmethod
    def of_variants(cls, stacked: Array) -> Self:
        stacked_dims(Shape(stacked.shape[1:]))
        parts = [expect(each, SparsePart, "serialized_sparse").tensor for each in stacked.flat]
        return cls.of_parts([parts[0::3], parts[1::3], parts[2::3]], stacked.shape[:-1])

    def stacked(self) -> Array:
        parts = chain.from_iterable(self.parts)
        return variants(map(SparsePart, parts), (self.count, *self.dims, 3))


class RaggedColumn(Packed):
    """The parts are those of an `EncodedRagged`."""

    __slots__ = ()

    @classmethod
    def of_variants(cls, stacked: Array) -> Self:
        encoded = [expect(each, EncodedRagged, "encoded_ragged").parts for each in stacked.flat]
        if len(ranks := {len(parts) - 1 for parts in encoded}) > 1:
            raise InvalidArgumentError(
                f"the encoded tensors must have one ragged rank, but have {sorted(ranks)}"
            )
        return cls.of_parts(list(zip(*encoded, strict=True)), stacked.shape)

    def stacked(self) -> Array:
        return variants(map(EncodedRagged, self.parts), (self.count, *self.dims))
