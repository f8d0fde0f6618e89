"""The types of the leaves of an element, and how each travels through a dataset as one tensor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Self

import attrs

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import DType, as_dtype
from graphdsl.ops_defs.nest import Composite, pack_parts
from graphdsl.ops_defs.shapes import SCALAR, Dim, Shape, as_shape


class Spec(ABC):
    """The type of one leaf. It is immutable, and can be compared and pickled."""

    __slots__ = ()

    @abstractmethod
    def encode(self, ops: DenseOps, value: Any) -> Operand[Any]:
        """The one tensor that stands for a value of this type, as TensorFlow encodes it."""

    @abstractmethod
    def encode_rows(self, ops: DenseOps, value: Any) -> Operand[Any]:
        """A tensor whose rows are the encoded rows of the value."""

    @abstractmethod
    def decode(self, ops: DenseOps, encoded: Operand[Any]) -> Any:
        """The value in an encoded tensor, or in a stack of its encoded rows."""

    @abstractmethod
    def batched(self, size: Dim) -> Spec: ...

    @abstractmethod
    def unbatched(self) -> Spec: ...

    @abstractmethod
    def relax(self, other: Self) -> Spec | None:
        """The type of a value that has either type; None if they have nothing in common."""


@attrs.frozen(repr=False)
class TensorSpec(Spec):
    """A dense tensor of a dtype and a shape, in which None is an unknown size."""

    dtype: DType[Any] = attrs.field(converter=as_dtype)
    shape: Shape = attrs.field(default=SCALAR, converter=as_shape)

    def encode(self, ops: DenseOps, value: Operand[Any]) -> Operand[Any]:
        return value

    def encode_rows(self, ops: DenseOps, value: Operand[Any]) -> Operand[Any]:
        return value

    def decode(self, ops: DenseOps, encoded: Operand[Any]) -> Operand[Any]:
        return encoded

    def batched(self, size: Dim) -> TensorSpec:
        return TensorSpec(self.dtype, self.shape.prepend(size))

    def unbatched(self) -> TensorSpec:
        return TensorSpec(self.dtype, self.shape.with_rank_between(1, None, "a component")[1:])

    def relax(self, other: TensorSpec) -> TensorSpec | None:
        if self.dtype is not other.dtype:
            return None
        return TensorSpec(self.dtype, self.shape.relax(other.shape))

    def __repr__(self) -> str:
        return f"{self.dtype}{self.shape}"


class CompositeOperand(Composite):
    """A symbolic value made of several operands, such as a sparse one."""

    __slots__ = ()

    @property
    @abstractmethod
    def spec(self) -> Spec: ...

    @abstractmethod
    def with_parts(self, parts: Sequence[Any]) -> Self:
        """One of the same kind with other `parts`, such as the results of a branch."""


class CompositeValue(ABC):
    """What a fetch of a composite operand gives."""

    __slots__ = ()

    @abstractmethod
    def as_operand(self, ops: DenseOps) -> CompositeOperand:
        """The same value, as constants."""


def pack_operands(like: Any, flat: Iterable[Any]) -> Any:
    """A nest like this one, with these operands in place of its own and of its composites'."""
    return pack_parts(like, flat, lambda composite, parts: composite.with_parts(parts))


def as_symbolic(ops: DenseOps, leaf: Any, dtype: DType[Any] | None = None) -> Any:
    """An operand or a composite as it is, and constants for any other value."""
    if isinstance(leaf, CompositeValue):
        return leaf.as_operand(ops)
    if isinstance(leaf, CompositeOperand):
        return leaf
    return ops._operand(leaf, dtype)


def spec_of(leaf: Operand[Any] | CompositeOperand) -> Spec:
    return TensorSpec(leaf.dtype, leaf.shape) if isinstance(leaf, Operand) else leaf.spec
