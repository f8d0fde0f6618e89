"""What is known of a tensor before the graph runs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import attrs

from graphdsl.ops_defs.dtypes import UNKNOWN_DTYPE, DType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE, MAX_FOLDED_TEXT
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, dtype_of


@attrs.frozen
class HandleType:
    """What a resource, a variant or an old-style string handle holds. Families subclass it."""

    noun: ClassVar[str]  # how messages speak of it: "a queue"
    origin: Site = attrs.field(kw_only=True)  # the node that made it

    def relax(self, other: Self) -> Self | None:
        """What is sure of a handle that is either this one or `other`."""
        return self if self == other else None

    def widened(self) -> Self:
        """Without what a loop that carries the handle is likely to change, such as a length."""
        return self


class TensorType:
    """A dtype and a partial shape, with whatever else is known.

    Attributes:
        value: the tensor itself, if it is a constant.
        entries: for an integer vector that is no constant, such as a shape, what is known of each
            entry.
        handle: what a handle holds.
    """

    __slots__ = ("_hash", "_key", "dtype", "entries", "handle", "shape", "value")

    def __init__(
        self,
        dtype: DType[Any],
        shape: Shape = UNKNOWN,
        *,
        value: Tensor | None = None,
        entries: tuple[Dim, ...] | None = None,
        handle: HandleType | None = None,
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self.value = value
        self.entries = entries
        self.handle = handle
        self._key = (dtype, shape.dims, None if value is None else _key_of(value), entries, handle)
        self._hash = hash(self._key)

    @classmethod
    def of(cls, value: Tensor) -> TensorType:
        """The type of a constant, which knows the value if that is small."""
        is_small = value.size <= MAX_FOLDED_SIZE and (
            not isinstance(value, Strings) or value.nbytes <= MAX_FOLDED_TEXT
        )
        dtype = dtype_of(value)
        known = value if is_small and not dtype.is_handle else None
        return cls(dtype, Shape(value.shape), value=known)

    def with_shape(self, shape: Shape) -> TensorType:
        """A tensor of the same dtype and handle, whose values are not known."""
        return TensorType(self.dtype, shape, handle=self.handle)

    def refined(self, shape: Shape) -> TensorType:
        """The same tensor, now known to have this shape too."""
        if (merged := self.shape.merge(shape)) is self.shape:
            return self
        return TensorType(
            self.dtype, merged, value=self.value, entries=self.entries, handle=self.handle
        )

    def relax(self, other: TensorType) -> TensorType:
        """What is sure of a tensor that has either type."""
        if self == other:
            return self
        handle = None
        if self.handle and other.handle and type(self.handle) is type(other.handle):
            handle = self.handle.relax(other.handle)
        return TensorType(self.dtype, self.shape.relax(other.shape), handle=handle)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorType) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"{self.dtype}{self.shape}"


def _key_of(value: Tensor) -> Hashable:
    return tuple(value.items()) if isinstance(value, Strings) else value.tobytes()


Types = tuple[TensorType, ...]

ANY_TYPE = TensorType(UNKNOWN_DTYPE)


def dtypes_agree(a: DType[Any], b: DType[Any]) -> bool:
    """Unknown is never an error."""
    return a is b or a is UNKNOWN_DTYPE or b is UNKNOWN_DTYPE


def show(items: Sequence[object]) -> str:
    """Dtypes, shapes or types, for a message."""
    return f"({', '.join(map(str, items))})"
