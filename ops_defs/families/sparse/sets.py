"""Sets: the distinct values along the last axis of a dense or sparse tensor."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from graphdsl.ops_defs.attributes import Bool, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs, Rule, op
from graphdsl.ops_defs.dtypes import (
    INT32,
    INT64,
    SIGNED,
    STRING,
    UINT8,
    UINT16,
)
from graphdsl.ops_defs.families.sparse.parts import (
    sparse_result,
    sparse_type,
)
from graphdsl.ops_defs.shapes import (
    VECTOR,
    Shape,
)
from graphdsl.ops_defs.types import TensorType

_ATTRS: AttrSpecs = {
    "validate_indices": Bool(True),
    "T": Type(allowed=(*SIGNED, UINT8, UINT16, STRING)),
}
_VALIDATING = "With `validate_indices`, sparse entries must be in row order."


def groups_shape(*shapes: Shape) -> Shape:
    """The sizes in front of the sets, which all these tensors have."""
    outer = [each.with_rank_between(2, None, "a tensor of sets")[:-1] for each in shapes]
    return reduce(lambda a, b: a.merge(b, "the shapes of the sets, without the last axis,"), outer)


def _sparse(name: str) -> Args:
    return {f"{name}_indices": INT64, f"{name}_values": "T", f"{name}_shape": INT64}


def _shape(c: RuleContext, name: str) -> Shape:
    return c.shape(name) if c.has_input(name) else sparse_type(c, *_sparse(name))[1]


def _operation(first: str, second: str, inputs: Args) -> Callable[[Rule], Rule]:
    return op(
        f"{first.title()}To{second.title()}SetOperation",
        inputs=inputs,
        outputs={"result_indices": INT64, "result_values": "T", "result_shape": INT64},
        attrs={
            "set_operation": String(allowed=(b"a-b", b"b-a", b"intersection", b"union")),
            **_ATTRS,
        },
        builder=f"sets.{first}_to_{second}_set_operation",
        doc=f"Combines the sets of a {first} and a {second} tensor into sorted ones. {_VALIDATING}",
    )


@_operation("dense", "dense", {"set1": "T", "set2": "T"})
@_operation("dense", "sparse", {"set1": "T", **_sparse("set2")})
@_operation("sparse", "sparse", {**_sparse("set1"), **_sparse("set2")})
def set_operation(c: RuleContext) -> list[Shape | TensorType]:
    return sparse_result(None, groups_shape(_shape(c, "set1"), _shape(c, "set2")) + VECTOR)


@op(
    "SetSize",
    inputs=_sparse("set"),
    outputs={"size": INT32},
    attrs=_ATTRS,
    builder="sets.set_size",
    doc=f"The number of distinct values along the last axis of a sparse tensor. {_VALIDATING}",
)
def set_size(c: RuleContext) -> Shape:
    return groups_shape(_shape(c, "set"))
