"""Holds datasets and elements to the `output_types` and `output_shapes` of a node."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor, dtype_of
from graphdsl.ops_defs.types import show


class Declared(NamedTuple):
    """The dtype and the partial shape of each component."""

    dtypes: Sequence[DType[Any]]
    shapes: Sequence[Shape]

    @classmethod
    def of(cls, element: Sequence[Tensor]) -> Declared:
        return cls(list(map(dtype_of, element)), [Shape(each.shape) for each in element])

    def expect_fit(self, other: Declared, what: str) -> None:
        """`what` has the `other` types. If either list of ours is empty, it asks for nothing."""
        same_dtypes = not self.dtypes or list(self.dtypes) == list(other.dtypes)
        same_shapes = not self.shapes or (
            len(self.shapes) == len(other.shapes)
            and all(map(Shape.is_compatible_with, self.shapes, other.shapes))
        )
        if not (same_dtypes and same_shapes):
            raise InvalidArgumentError(f"wanted elements of {self}, but {what} has {other}")

    def verified(self, element: Sequence[Tensor], what: str = "the element") -> Sequence[Tensor]:
        if len(element) == len(self.dtypes):
            for tensor, dtype, shape in zip(element, self.dtypes, self.shapes, strict=True):
                if dtype_of(tensor) is not dtype or not shape.admits(tensor.shape):
                    break
            else:
                return element
        raise InvalidArgumentError(f"wanted {self}, but {what} is {Declared.of(element)}")

    def __str__(self) -> str:
        pairs = zip_longest(self.dtypes, self.shapes, fillvalue="")
        return show([f"{dtype}{shape}" for dtype, shape in pairs])
