"""The dataset that parses batches of Examples."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import DERIVED, Bool, ShapeList, StringList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs
from graphdsl.ops_defs.dtypes import INT64, STRING, VARIANT
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    cardinality_of,
    dataset_op,
    declared_dataset,
    source_of,
)
from graphdsl.ops_defs.families.datasets.maps import DETERMINISTIC, check_parallelism
from graphdsl.ops_defs.families.parsing.features import (
    EXAMPLE,
    KINDS,
    check_distinct,
    checked_section,
    feature_types,
    split_types,
)
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.traits import KeepsOrder, OneToOne
from graphdsl.ops_defs.types import TensorType, dtypes_agree, show

PARSE_DATASETS = ("ParseExampleDataset", "ParseExampleDatasetV2", "ExperimentalParseExampleDataset")

_INPUTS: Args = {"input_dataset": VARIANT, "num_parallel_calls": INT64, "dense_defaults": "Tdense"}
_ATTRS: AttrSpecs = {
    "sparse_keys": StringList(),
    "dense_keys": StringList(),
    "sparse_types": feature_types(),
    "Tdense": feature_types(),
    "dense_shapes": ShapeList(DERIVED),
}
_RAGGED_ATTRS: AttrSpecs = {
    "ragged_keys": StringList(()),
    "ragged_value_types": feature_types(()),
    "ragged_split_types": split_types(()),
}


def order_by_key(attrs: Mapping[str, Any]) -> list[int]:
    """For each component, its place among the sparse, then the dense, then the ragged features."""
    keys = [key for kind in KINDS for key in attrs.get(f"{kind}_keys", ())]
    check_distinct(keys)
    return sorted(range(len(keys)), key=keys.__getitem__)


@dataset_op(
    "ExperimentalParseExampleDataset",
    inputs=_INPUTS,
    attrs={**_ATTRS, "sloppy": Bool(False)},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, OneToOne],
)
@dataset_op(
    "ParseExampleDataset",
    inputs=_INPUTS,
    attrs={**_ATTRS, "sloppy": Bool(False), **_RAGGED_ATTRS},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, OneToOne],
)
@dataset_op(
    "ParseExampleDatasetV2",
    inputs=_INPUTS,
    attrs={**_ATTRS, "deterministic": DETERMINISTIC, **_RAGGED_ATTRS},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, OneToOne],
    builder="data.parse_example_dataset",
)
def parse_example_dataset(c: RuleContext) -> TensorType:
    """Each batch of Examples as `parse_example` parses it, with the features sorted by key.

    A sparse or ragged feature is one variant component.
    """
    check_parallelism(c.scalar("num_parallel_calls"))
    section, source, count = checked_section(c, EXAMPLE), source_of(c), None
    if source is not None:
        if not all(dtypes_agree(each.dtype, STRING) for each in source.elements):
            raise Fault(
                mistakes.BAD_VALUE,
                f"the elements must be serialized Examples, but are {show(source.elements)}",
                notes={source.origin: f"gives {show(source.elements)}"},
            )
        count = source.elements[0].shape.size if len(source.elements) == 1 else None
    dense = zip(section.dtypes["dense"], section.dense_shapes, strict=True)
    features = [
        *[TensorType(VARIANT, Shape([3]))] * len(section.dtypes["sparse"]),
        *[TensorType(dtype, shape.prepend(count)) for dtype, shape in dense],
        *[TensorType(VARIANT, SCALAR)] * len(section.dtypes["ragged"]),
    ]
    components = [features[index] for index in order_by_key(c.attrs)]
    return declared_dataset(c, components, cardinality_of(source))
