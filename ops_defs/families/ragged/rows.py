"""Ops that make or pick the rows of a ragged tensor."""

from __future__ import annotations

from functools import reduce

from graphdsl.ops_defs.attributes import DERIVED, Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import BFLOAT16, FLOAT32, FLOAT64, INDICES, INT32, INT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.splits import (
    SPLITS_TYPE,
    row_count,
    splits_for,
)
from graphdsl.ops_defs.shapes import VECTOR, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.traits import Folds


def range_count(*bounds: Shape) -> Dim:
    shapes = [each.with_rank_between(0, 1, "each of starts, limits and deltas") for each in bounds]
    sizes = [each[0] for each in shapes if each.rank != 0] or [1]
    return reduce(lambda a, b: merge_dims(a, b, "the lengths of starts, limits and deltas"), sizes)


@op(
    "RaggedRange",
    inputs={"starts": "T", "limits": "T", "deltas": "T"},
    outputs={"rt_nested_splits": "Tsplits", "rt_dense_values": "T"},
    attrs={"T": Type(INT32, allowed=(BFLOAT16, FLOAT32, FLOAT64, INT32, INT64)), **SPLITS_TYPE},
    traits=[Folds],
    builder="ragged.ragged_range",
)
def ragged_range(c: RuleContext) -> list[Shape]:
    """One row for each start, counting up to its limit. A scalar serves for every row."""
    rows, deltas = range_count(*(each.shape for each in c.inputs)), c.input("deltas").value
    if rows and deltas is not None:
        check_deltas(deltas)
    return [splits_for(Shape([rows])), VECTOR]


def check_deltas(deltas: Array) -> None:
    if not deltas.all():
        raise InvalidArgumentError("deltas must not be 0")


def check_gathered_rank(indices: Shape, params_ragged_rank: int, output_ragged_rank: int) -> None:
    if output_ragged_rank < params_ragged_rank - 1:
        raise ShapeError(
            f"rows of ragged rank {params_ragged_rank - 1} cannot make {output_ragged_rank}"
        )
    indices.with_rank(output_ragged_rank - params_ragged_rank + 1, "indices")


@op(
    "RaggedGather",
    inputs={
        "params_nested_splits": Repeated("PARAMS_RAGGED_RANK", "Tsplits"),
        "params_dense_values": "Tvalues",
        "indices": "Tindices",
    },
    outputs={
        "output_nested_splits": Repeated("OUTPUT_RAGGED_RANK", "Tsplits"),
        "output_dense_values": "Tvalues",
    },
    attrs={
        "Tvalues": Type(),
        "Tindices": Type(allowed=INDICES),
        "PARAMS_RAGGED_RANK": Int(minimum=1),
        "OUTPUT_RAGGED_RANK": Int(DERIVED, minimum=0),
        **SPLITS_TYPE,
    },
    traits=[Folds],
    builder="ragged.ragged_gather",
)
def ragged_gather(c: RuleContext) -> list[Shape]:
    """The rows of a ragged tensor at `indices`. Each axis of those, but the first, is ragged."""
    nested, indices = c.input_list("params_nested_splits"), c.shape("indices")
    inferred = None if indices.rank is None else len(nested) + indices.rank - 1
    levels = c.declared("OUTPUT_RAGGED_RANK", inferred)
    check_gathered_rank(indices, len(nested), levels)
    rows = [row_count(each.shape) for each in nested]
    if rows[0] is not None and (constant := c.input("indices").value) is not None:
        check_rows(constant, rows[0])
    splits = [splits_for(indices[: axis + 1]) for axis in range(indices.rank or 0)]
    values = c.expect_rank_between("params_dense_values", 1)[1:].prepend(None)
    return [*splits, *[VECTOR] * (levels - len(splits)), values]


def check_rows(indices: Array, rows: int) -> None:
    if (is_outside := (indices < 0) | (indices >= rows)).any():
        raise InvalidArgumentError(
            f"wanted a row below {rows}, found {indices[is_outside].flat[0]}"
        )
