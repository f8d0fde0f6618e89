"""Batches that overlap."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import INT64, VARIANT
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    cardinality_of,
    dataset_op,
    declared_dataset,
    source_of,
)
from graphdsl.ops_defs.families.datasets.windows import (
    inferred_windows,
)
from graphdsl.ops_defs.traits import Groups, KeepsOrder
from graphdsl.ops_defs.types import TensorType

_SIZES = ("window_size", "window_shift", "window_stride")


@dataset_op(
    "SlidingWindowDataset",
    inputs={"input_dataset": VARIANT, **dict.fromkeys(_SIZES, INT64)},
    attrs={"drop_remainder": Bool(True)},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, Groups],
    builder="data.sliding_window_dataset",
)
def sliding_window_dataset(c: RuleContext) -> TensorType:
    """Stacks of `window_size` elements that lie `window_stride` apart.

    A new one starts every `window_shift` elements. Those at the end are dropped, or else short.
    """
    (size, shift, stride), drops = map(c.scalar, _SIZES), c.attrs["drop_remainder"]
    source = source_of(c)
    count = inferred_windows(cardinality_of(source), size, shift, stride, drops)
    if source is None:
        return declared_dataset(c, None, count)
    length = size if drops else None
    stacks = [TensorType(each.dtype, each.shape.prepend(length)) for each in source.elements]
    return declared_dataset(c, stacks, count)
