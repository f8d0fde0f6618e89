"""Optionals."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from graphdsl.executor.blocks.block import Element
from graphdsl.executor.kernels.arrays.fills import zeros_for
from graphdsl.executor.pipeline.declared_types import Declared
from graphdsl.executor.pipeline.state import Saveable
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor, expect


class Optional(Saveable):
    noun: ClassVar[str] = "an optional"

    def __init__(self, element: Element | None) -> None:
        self.element = element

    def __add__(self, other: Tensor) -> Optional:
        """What `AddN` gives: the sums, component by component."""
        own, others = self.element, expect(other, Optional, "the other input").element
        if own is None and others is None:
            return self
        if own is None or others is None:
            raise InvalidArgumentError("cannot add an optional that has a value to an empty one")
        Declared.of(own).verified(others, "the other optional's value")
        return Optional(tuple(map(operator.add, own, others)))

    def to_state(self) -> Element | None:
        return self.element

    @classmethod
    def from_state(cls, state: Any) -> Self:
        return cls(None if state is None else tuple(state))


@zeros_for.register
def _zeros_for_optional(x: Optional) -> Optional:
    return x if x.element is None else Optional(tuple(map(zeros_for, x.element)))


@kernel("OptionalFromValue")
def optional_from_value(components: Sequence[Tensor]) -> Optional:
    return Optional(tuple(components))


@kernel("OptionalNone")
def optional_none() -> Optional:
    return Optional(None)


@kernel("OptionalHasValue")
def optional_has_value(optional: Tensor) -> np.bool:
    return np.bool(expect(optional, Optional, "optional").element is not None)


@kernel("OptionalGetValue")
def optional_get_value(
    optional: Tensor, *, output_types: Sequence[DType[Any]], output_shapes: Sequence[Shape]
) -> Sequence[Tensor]:
    element = expect(optional, Optional, "optional").element
    if element is None:
        raise InvalidArgumentError("the optional has no value; test it with optional_has_value")
    return Declared(output_types, output_shapes).verified(element, "the optional's value")
