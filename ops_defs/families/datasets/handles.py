"""What the checker knows of a dataset, and the parts that all dataset declarations share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import ClassVar, Self

import attrs

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import DERIVED, AttrSpec, ShapeList, String, TypeList
from graphdsl.ops_defs.context import RuleContext, all_agree, held
from graphdsl.ops_defs.declaration import Arg, Effect, RuleT, op
from graphdsl.ops_defs.dtypes import VARIANT
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.traits import Trait
from graphdsl.ops_defs.types import HandleType, TensorType, Types, dtypes_agree, show

# A cardinality is a count or one of these. They are the numbers that TensorFlow reports.
INFINITE = -1
UNCOUNTED = -2

ELEMENT_ATTRS: Mapping[str, AttrSpec] = {
    "output_types": TypeList(DERIVED, minimum=1),
    "output_shapes": ShapeList(DERIVED, minimum=1),
}
METADATA: Mapping[str, AttrSpec] = {"metadata": String(b"")}

UNLIKE_DATASETS = Mistake(
    "GD500",
    "unlike-datasets",
    """Datasets whose elements go into one stream differ in their dtypes or number of components.

    Map one of them so that its elements are like the other's, or zip them instead.""",
)


@attrs.frozen
class DatasetType(HandleType):
    noun: ClassVar[str] = "a dataset"

    elements: Types
    cardinality: int = UNCOUNTED
    is_either: bool = False  # whether it may also be another dataset than `origin` makes

    def relax(self, other: Self) -> Self | None:
        if [each.dtype for each in self.elements] != [each.dtype for each in other.elements]:
            return None
        return attrs.evolve(
            self,
            elements=tuple(map(TensorType.relax, self.elements, other.elements)),
            cardinality=self.cardinality if self.cardinality == other.cardinality else UNCOUNTED,
            is_either=self.is_either or self != other,
        )


def dataset_op(
    name: str,
    *,
    inputs: Mapping[str, Arg],
    attrs: Mapping[str, AttrSpec] | None = None,
    common: Mapping[str, AttrSpec] = {**ELEMENT_ATTRS, **METADATA},
    effect: Effect = Effect.PURE,
    traits: Sequence[Trait | type[Trait]],
    builder: str | None = None,
    aliases: Sequence[str] = (),
    doc: str | None = None,
) -> Callable[[RuleT], RuleT]:
    """Like `op`, for an op whose one output is a dataset. `common` are the attrs that most have.

    `traits` holds its `Order` and its `Count`.
    Making a dataset has no effect, whatever reading it does, unless it draws a seed.
    """
    return op(
        name,
        inputs=inputs,
        outputs={"handle": VARIANT},
        attrs={**(attrs or {}), **common},
        effect=effect,
        traits=traits,
        builder=builder,
        aliases=aliases,
        doc=doc,
    )


def source_of(c: RuleContext, name: str = "input_dataset") -> DatasetType | None:
    """The dataset that a node reads, if anything is known of it."""
    c.expect_rank(name, 0)
    return c.handle(name, DatasetType)


def sources_of(c: RuleContext, name: str) -> list[DatasetType | None]:
    """Like `source_of`, for a list input."""
    for each in c.input_list(name):
        each.shape.with_rank(0, name)
    return [held(each, DatasetType, name) for each in c.input_list(name)]


def returned_dataset(results: Types, what: str) -> DatasetType | None:
    """The dataset that a function must return, if anything is known of it."""
    if len(results) != 1 or not dtypes_agree(results[0].dtype, VARIANT):
        raise Fault(
            mistakes.FUNCTION_SIGNATURE,
            f"{what} must return one dataset, but returns {show(results)}",
            help="use map for a function that returns tensors",
        )
    results[0].shape.with_rank(0, f"the result of {what}")
    return held(results[0], DatasetType, f"the result of {what}")


def dataset_of(c: RuleContext, elements: Types, cardinality: int = UNCOUNTED) -> TensorType:
    """The type of a dataset that this node makes, whose elements no attr restates."""
    return TensorType(VARIANT, SCALAR, handle=DatasetType(elements, cardinality, origin=c.site))


def declared_dataset(
    c: RuleContext, elements: Sequence[TensorType] | None, cardinality: int = UNCOUNTED
) -> TensorType:
    """Like `dataset_of`, once `output_types` and `output_shapes` agree with what is inferred."""
    return dataset_of(c, c.declared_elements(elements), cardinality)


def same_elements(c: RuleContext, recount: Callable[[int], int]) -> TensorType:
    """The type of a dataset that passes on its source's elements, given how their count changes."""
    if (source := source_of(c)) is None:
        return declared_dataset(c, None, recount(UNCOUNTED))
    elements = c.declared_elements(source.elements, source.origin)
    return dataset_of(c, elements, recount(source.cardinality))


def passed_on(
    c: RuleContext, sources: Sequence[DatasetType | None], cardinality: int
) -> TensorType:
    """The type of a dataset each of whose elements comes from one of these."""
    known = [source for source in sources if source is not None]
    for source in known[1:]:
        _expect_alike(known[0], source)
    if not known:
        return declared_dataset(c, None, cardinality)
    columns = zip(*(source.elements for source in known), strict=True)
    common = [reduce(TensorType.relax, column) for column in columns]
    if len(known) < len(sources):
        common = [TensorType(each.dtype) for each in common]
    elements = c.declared_elements(common, known[0].origin if len(sources) == 1 else None)
    for source in known:
        if source.cardinality != 0:
            c.declared_elements(source.elements, source.origin)
    return dataset_of(c, elements, cardinality)


def _expect_alike(first: DatasetType, other: DatasetType) -> None:
    wanted, found = ([each.dtype for each in source.elements] for source in (first, other))
    if not all_agree(wanted, found):
        raise Fault(
            UNLIKE_DATASETS,
            f"the datasets must have the same dtypes, but have {show(wanted)} and {show(found)}",
            help="cast the elements of one in a map",
            notes={each.origin: f"gives {show(each.elements)}" for each in (first, other)},
        )


def show_count(cardinality: int) -> str:
    """A cardinality, for a message."""
    words = {INFINITE: "endless elements", UNCOUNTED: "uncounted elements", 1: "1 element"}
    return words.get(cardinality, f"{cardinality} elements")


def cardinality_of(source: DatasetType | None) -> int:
    return UNCOUNTED if source is None else source.cardinality


def call_on_element(
    c: RuleContext, attr: str, source: DatasetType | None, captured: str = "other_arguments"
) -> Types:
    """What the function in `attr` returns for an element of `source` and the captured tensors."""
    function, others = c.attrs[attr], c.input_list(captured)
    if source is not None:
        # The body never runs on an empty dataset, so nothing in it is certain to fail.
        return c.call(function, source.elements + others, trial=source.cardinality == 0)
    arguments = c.function(function).arguments
    if len(arguments) <= len(others):
        raise Fault(
            mistakes.FUNCTION_SIGNATURE,
            f"{function} takes {len(arguments)} arguments, "
            f"too few for an element and {len(others)} captured tensors",
        )
    own = arguments[: len(arguments) - len(others)]
    return c.call(function, (*(TensorType(each.dtype, each.shape) for each in own), *others))
