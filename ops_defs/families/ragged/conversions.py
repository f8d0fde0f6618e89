"""From ragged tensors to sparse and dense ones."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Int, StringList, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import INT32, INT64
from graphdsl.ops_defs.families.ragged.splits import (
    SPLITS_TYPE,
    row_count,
    values_shape,
)
from graphdsl.ops_defs.families.sparse.parts import sparse_result
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType


@op(
    "RaggedTensorToSparse",
    inputs={"rt_nested_splits": Repeated("RAGGED_RANK", "Tsplits"), "rt_dense_values": "T"},
    outputs={"sparse_indices": INT64, "sparse_values": "T", "sparse_dense_shape": INT64},
    attrs={"RAGGED_RANK": Int(minimum=1), "T": Type(), **SPLITS_TYPE},
    traits=[Folds],
    builder="ragged.ragged_tensor_to_sparse",
)
def ragged_tensor_to_sparse(c: RuleContext) -> list[Shape | TensorType]:
    """The same values as a sparse tensor, whose dense shape is the smallest that holds them."""
    values, nested = values_shape(c), c.input_list("rt_nested_splits")
    dense = Shape.of_rank(len(nested)).prepend(row_count(nested[0].shape)) + values[1:]
    return sparse_result(values.size, dense)


ROW_COUNT, _ROW_IDS, ROW_SPLITS = b"FIRST_DIM_SIZE", b"VALUE_ROWIDS", b"ROW_SPLITS"


def check_partitions(kinds: Sequence[bytes], shapes: Sequence[Shape]) -> None:
    starts_well = kinds[:1] == (ROW_SPLITS,) or kinds[:2] == (ROW_COUNT, _ROW_IDS)
    if len(kinds) != len(shapes) or not starts_well or ROW_COUNT in kinds[1:]:
        raise Fault(
            mistakes.ATTR_VALUE,
            f"row_partition_types is {[kind.decode() for kind in kinds]}, "
            f"for {len(shapes)} row_partition_tensors",
            help="name each tensor's kind; FIRST_DIM_SIZE comes only before a first VALUE_ROWIDS",
        )
    for kind, shape in zip(kinds, shapes, strict=True):
        shape.with_rank(0 if kind == ROW_COUNT else 1, kind.decode())


def padded_shape(wanted: Shape, ragged_rank: int, values: Shape, default: Shape) -> Shape:
    inner = values.with_rank_between(1, None, "values")[1:]
    if inner.dims is not None and default.dims is not None:
        pairs = zip(default.dims, inner.dims, strict=False)
        if len(default.dims) > len(inner.dims) or any(
            size not in (1, None, other) and other is not None for size, other in pairs
        ):
            raise ShapeError(f"default_value has shape {default}, but each value has {inner}")
    return wanted.merge(Shape.of_rank(ragged_rank + 1) + inner, "shape and the ragged tensor's")


@op(
    "RaggedTensorToTensor",
    inputs={
        "shape": "Tshape",
        "values": "T",
        "default_value": "T",
        "row_partition_tensors": Repeated("num_row_partition_tensors", "Tindex"),
    },
    outputs={"result": "T"},
    attrs={
        "T": Type(),
        "Tindex": Type(allowed=(INT64, INT32)),
        "Tshape": Type(allowed=(INT64, INT32)),
        "num_row_partition_tensors": Int(minimum=1),
        "row_partition_types": StringList(allowed=(ROW_COUNT, _ROW_IDS, ROW_SPLITS)),
    },
    traits=[Folds],
    builder="ragged.ragged_tensor_to_tensor",
)
def ragged_tensor_to_tensor(c: RuleContext) -> Shape:
    """A ragged tensor, padded with `default_value` or cut to `shape`.

    A size of -1, or a scalar -1 for all of them, is the smallest that holds every row. Each of
    `row_partition_types` is `ROW_SPLITS` or `VALUE_ROWIDS`; the latter cannot be first, but must
    then follow `FIRST_DIM_SIZE`, the number of rows.
    """
    kinds, partitions = c.attrs["row_partition_types"], c.input_list("row_partition_tensors")
    check_partitions(kinds, [each.shape for each in partitions])
    ragged_rank = len(kinds) - (kinds[0] == ROW_COUNT)
    wanted = c.shape_from("shape")
    padded = padded_shape(wanted, ragged_rank, c.shape("values"), c.shape("default_value"))
    rows = row_count(partitions[0].shape) if kinds[0] == ROW_SPLITS else None
    if padded.rank and (c.entries("shape") or ())[:1] == (-1,):
        return padded[1:].prepend(rows)
    return padded
