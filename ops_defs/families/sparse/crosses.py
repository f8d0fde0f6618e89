"""Feature crosses: for each row, every combination of one value from each input."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from graphdsl.ops_defs.attributes import Bool, Int, Type, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs, Repeated, op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    INT64,
    STRING,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.sparse.parts import (
    sparse_result,
    typed_parts,
)
from graphdsl.ops_defs.shapes import (
    Dim,
    Shape,
    ShapeError,
    merge_dims,
)
from graphdsl.ops_defs.types import TensorType

FEATURE_TYPES = (INT64, STRING)
_FEATURES: Args = {
    "indices": Repeated("N", INT64),
    "values": "sparse_types",
    "shapes": Repeated("N", INT64),
    "dense_inputs": "dense_types",
}
_FEATURE_ATTRS: AttrSpecs = {
    "N": Int(minimum=0),
    "sparse_types": TypeList(allowed=FEATURE_TYPES),
    "dense_types": TypeList(allowed=FEATURE_TYPES),
}
HASH_ATTRS: AttrSpecs = {"hashed_output": Bool(), "num_buckets": Int(minimum=0), "hash_key": Int()}


def common_height(heights: Sequence[Dim]) -> Dim:
    """The number of rows that all inputs have."""
    return reduce(lambda a, b: merge_dims(a, b, "the inputs' numbers of rows"), heights or [0])


def expect_pairs(what: str, *lists: Sequence[object]) -> None:
    if len({len(each) for each in lists}) > 1:
        found = " and ".join(str(len(each)) for each in lists)
        raise InvalidArgumentError(f"each {what} input needs all its parts, but there are {found}")


def feature_heights(c: RuleContext, indices: str, values: str, shapes: str) -> list[Dim]:
    """The numbers of rows of the sparse and the dense inputs."""
    expect_pairs("sparse", *(lists := [c.input_list(name) for name in (indices, values, shapes)]))
    found = [typed_parts(a.shape, b.shape, sizes)[1] for a, b, sizes in zip(*lists, strict=True)]
    found += [each.shape for each in c.input_list("dense_inputs")]
    return [each.with_rank(2, "each input of a cross")[0] for each in found]


def _crossed(c: RuleContext) -> list[Shape | TensorType]:
    height = common_height(feature_heights(c, "indices", "values", "shapes"))
    return sparse_result(None, Shape([height, None]))


def _outputs(dtype: Any) -> Args:
    return {"output_indices": INT64, "output_values": dtype, "output_shape": INT64}


@op(
    "SparseCross",
    inputs=_FEATURES,
    outputs=_outputs("out_type"),
    attrs={
        **_FEATURE_ATTRS,
        **HASH_ATTRS,
        "out_type": Type(allowed=FEATURE_TYPES),
        "internal_type": Type(allowed=FEATURE_TYPES),
    },
    builder="sparse.sparse_cross",
)
def sparse_cross(c: RuleContext) -> list[Shape | TensorType]:
    """For each row, every combination of one value from each matrix, the sparse ones first.

    They are joined with `_X_`, or for an int64 `out_type` hashed into `num_buckets`, unless that
    is 0. The rows of a sparse matrix must be in order.
    """
    has_numbers = INT64 in (*c.attrs["sparse_types"], *c.attrs["dense_types"])
    if has_numbers and c.attrs["internal_type"] is STRING:
        raise InvalidArgumentError("internal_type must be int64 if any input is, but is string")
    return _crossed(c)


@op(
    "SparseCrossV2",
    inputs={**_FEATURES, "sep": STRING},
    outputs=_outputs(STRING),
    attrs=_FEATURE_ATTRS,
    builder="sparse.sparse_cross_v2",
)
def sparse_cross_v2(c: RuleContext) -> list[Shape | TensorType]:
    """For each row, every combination of one value from each matrix, joined with `sep`."""
    c.expect_scalars("sep")
    return _crossed(c)


def expect_salt(size: Dim) -> None:
    if size not in (2, None):
        raise ShapeError(f"salt must hold two integers, but holds {size}")


@op(
    "SparseCrossHashed",
    inputs={**_FEATURES, "num_buckets": INT64, "strong_hash": BOOL, "salt": INT64},
    outputs=_outputs(INT64),
    attrs=_FEATURE_ATTRS,
    builder="sparse.sparse_cross_hashed",
)
def sparse_cross_hashed(c: RuleContext) -> list[Shape | TensorType]:
    """For each row, the bucket of every combination of one value from each matrix.

    With `strong_hash`, values are hashed with SipHash, whose key is the two integers in `salt`.
    """
    expect_salt(c.shape("salt").size)
    return _crossed(c)
