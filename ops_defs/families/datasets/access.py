"""Ops that ask a dataset for its length or for one element, without a pass over it."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import String
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import INT64, VARIANT
from graphdsl.ops_defs.errors import OutOfRangeError
from graphdsl.ops_defs.families.datasets.handles import ELEMENT_ATTRS, show_count, source_of
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.types import Types


@op(
    "DatasetCardinality",
    inputs={"input_dataset": VARIANT},
    outputs={"cardinality": INT64},
    attrs={"cardinality_options": String(b"")},
    builder="data.dataset_cardinality",
    aliases=["ExperimentalDatasetCardinality"],
)
def dataset_cardinality(c: RuleContext) -> Shape:
    """The number of elements; -1 if there is no end, and -2 if only a pass could tell."""
    source_of(c)
    return SCALAR


def check_index(index: int, count: int) -> None:
    if index < 0 or 0 <= count <= index:
        raise OutOfRangeError(f"there is no element {index} in a dataset of {show_count(count)}")


@op(
    "GetElementAtIndex",
    inputs={"dataset": VARIANT, "index": INT64},
    outputs={"components": "output_types"},
    attrs=ELEMENT_ATTRS,
    effect=Effect.MUTATES,  # the dataset's functions may have effects
    builder="data.get_element_at_index",
)
def get_element_at_index(c: RuleContext) -> Types:
    """The element at `index`. Each stage must have a known length and allow random access."""
    index, source = c.scalar("index"), source_of(c, "dataset")
    if source is None:
        return c.declared_elements(None)
    elements = c.declared_elements(source.elements, source.origin)
    if index is not None and source.cardinality >= 0:
        check_index(index, source.cardinality)
    return elements
