"""Feature crosses that take and give ragged tensors."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Int, String, Type, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import (
    INDICES,
    INT64,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.splits import row_count, splits_for
from graphdsl.ops_defs.families.sparse.crosses import (
    FEATURE_TYPES,
    HASH_ATTRS,
    common_height,
    expect_pairs,
    feature_heights,
)
from graphdsl.ops_defs.shapes import (
    VECTOR,
    Shape,
)


@op(
    "RaggedCross",
    inputs={
        "ragged_values": "ragged_values_types",
        "ragged_row_splits": "ragged_splits_types",
        "sparse_indices": Repeated("Nsparse", INT64),
        "sparse_values": "sparse_values_types",
        "sparse_shape": Repeated("Nsparse", INT64),
        "dense_inputs": "dense_types",
    },
    outputs={"output_values": "out_values_type", "output_row_splits": "out_row_splits_type"},
    attrs={
        "Nsparse": Int(minimum=0),
        "input_order": String(),
        **HASH_ATTRS,
        "ragged_values_types": TypeList(allowed=FEATURE_TYPES),
        "ragged_splits_types": TypeList(allowed=INDICES),
        "sparse_values_types": TypeList(allowed=FEATURE_TYPES),
        "dense_types": TypeList(allowed=FEATURE_TYPES),
        "out_values_type": Type(allowed=FEATURE_TYPES),
        "out_row_splits_type": Type(allowed=INDICES),
    },
    builder="ragged.ragged_cross",
)
def ragged_cross(c: RuleContext) -> list[Shape]:
    """For each row, every combination of one value from each ragged, sparse or dense matrix.

    `input_order` has an R, S or D for each input. The values are joined with `_X_`, or for an int64
    `out_values_type` hashed into `num_buckets`, unless that is 0.
    """
    values, splits = c.input_list("ragged_values"), c.input_list("ragged_row_splits")
    expect_pairs("ragged", values, splits)
    for each in values:
        each.shape.with_rank(1, "each of ragged_values")
    heights = feature_heights(c, "sparse_indices", "sparse_values", "sparse_shape")
    kinds = b"D" * len(c.attrs["dense_types"]) + b"R" * len(values) + b"S" * c.attrs["Nsparse"]
    if sorted(order := c.attrs["input_order"]) != list(kinds):
        raise InvalidArgumentError(
            f"input_order must have the letters {kinds.decode()} in some order, but is {order!r}"
        )
    height = common_height(heights + [row_count(each.shape) for each in splits])
    return [VECTOR, splits_for(Shape([height]))]
