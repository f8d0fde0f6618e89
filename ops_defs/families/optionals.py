"""Optionals: a variant that holds one element, or nothing."""

from __future__ import annotations

from typing import ClassVar, Self

import attrs
import numpy as np

from graphdsl.ops_defs.attributes import TypeList
from graphdsl.ops_defs.context import RuleContext, all_agree
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL, VARIANT
from graphdsl.ops_defs.families.datasets.handles import ELEMENT_ATTRS
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.types import HandleType, TensorType, Types

EMPTY_OPTIONAL = Mistake(
    "GD541",
    "empty-optional",
    """A node takes the value out of an optional that is certain to have none.

    Take it in the branch of a `cond` on `optional_has_value`.""",
)


@attrs.frozen
class OptionalType(HandleType):
    noun: ClassVar[str] = "an optional"

    elements: Types | None  # None: it is certain to be empty
    is_filled: bool = False  # whether it is certain to have a value

    def relax(self, other: Self) -> Self | None:
        if self.elements is None or other.elements is None:
            return attrs.evolve(other if self.elements is None else self, is_filled=False)
        if not all_agree([e.dtype for e in self.elements], [e.dtype for e in other.elements]):
            return None
        return attrs.evolve(
            self,
            elements=tuple(map(TensorType.relax, self.elements, other.elements)),
            is_filled=self.is_filled and other.is_filled,
        )


def optional_of(c: RuleContext, elements: Types | None, *, is_filled: bool = False) -> TensorType:
    return TensorType(VARIANT, SCALAR, handle=OptionalType(elements, is_filled, origin=c.site))


def _optional(c: RuleContext) -> OptionalType | None:
    c.expect_rank("optional", 0)
    return c.handle("optional", OptionalType)


@op(
    "OptionalFromValue",
    inputs={"components": "Toutput_types"},
    outputs={"optional": VARIANT},
    attrs={"Toutput_types": TypeList(minimum=1)},
    builder="data.optional_from_value",
)
def optional_from_value(c: RuleContext) -> TensorType:
    """An optional that holds `components`."""
    return optional_of(c, c.inputs, is_filled=True)


@op("OptionalNone", outputs={"optional": VARIANT}, builder="data.optional_none")
def optional_none(c: RuleContext) -> TensorType:
    """An optional that holds nothing."""
    return optional_of(c, None)


@op(
    "OptionalHasValue",
    inputs={"optional": VARIANT},
    outputs={"has_value": BOOL},
    builder="data.optional_has_value",
)
def optional_has_value(c: RuleContext) -> Shape | TensorType:
    """Whether an optional holds something."""
    optional = _optional(c)
    if optional is None or (optional.elements is not None and not optional.is_filled):
        return SCALAR
    return TensorType.of(np.bool(optional.is_filled))


@op(
    "OptionalGetValue",
    inputs={"optional": VARIANT},
    outputs={"components": "output_types"},
    attrs=ELEMENT_ATTRS,
    builder="data.optional_get_value",
)
def optional_get_value(c: RuleContext) -> Types:
    """What an optional holds. It fails if that is nothing."""
    if (optional := _optional(c)) is None:
        return c.declared_elements(None)
    if optional.elements is None:
        raise Fault(
            EMPTY_OPTIONAL,
            f"{optional.origin.name} never has a value",
            help="test it with optional_has_value first",
            notes={optional.origin: "makes the empty optional"},
        )
    return c.declared_elements(optional.elements, optional.origin)
