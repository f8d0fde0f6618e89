"""Ragged tensors as variants, in which form they travel through datasets and lists."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import attrs

from graphdsl.ops_defs.attributes import Bool, Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import VARIANT, DType
from graphdsl.ops_defs.families.ragged.splits import (
    SPLITS_TYPE,
    row_count,
    splits_for,
    values_shape,
)
from graphdsl.ops_defs.families.sparse.parts import DECODED_AS_OTHER
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, VECTOR, Shape, ShapeError
from graphdsl.ops_defs.types import HandleType, TensorType


@attrs.frozen
class RaggedType(HandleType):
    """What the variant of an encoded ragged tensor holds."""

    noun: ClassVar[str] = "an encoded ragged tensor"

    dtype: DType[Any]
    ragged_rank: int
    splits_dtype: DType[Any] | None  # None if there are no splits
    values_shape: Shape

    def relax(self, other: Self) -> Self | None:
        if attrs.evolve(other, values_shape=self.values_shape, origin=self.origin) != self:
            return None
        return attrs.evolve(self, values_shape=self.values_shape.relax(other.values_shape))


@op(
    "RaggedTensorToVariant",
    inputs={"rt_nested_splits": Repeated("RAGGED_RANK", "Tsplits"), "rt_dense_values": "Tvalues"},
    outputs={"encoded_ragged": VARIANT},
    attrs={"RAGGED_RANK": Int(minimum=0), "Tvalues": Type(), "batched_input": Bool()} | SPLITS_TYPE,
    builder="ragged.ragged_tensor_to_variant",
)
def ragged_tensor_to_variant(c: RuleContext) -> TensorType:
    """A ragged tensor as one scalar variant, or with `batched_input` one variant for each row."""
    nested, shape = c.input_list("rt_nested_splits"), SCALAR
    is_batched, ragged_rank = c.attrs["batched_input"], len(nested)
    values = values_shape(c) if nested or is_batched else c.shape("rt_dense_values")
    if is_batched:
        shape = Shape((row_count(nested[0].shape) if nested else values[0],))
        values = values if nested else values[1:]
        ragged_rank = max(0, ragged_rank - 1)
    if values.rank:  # so that tensors that differ only in their number of values have one type
        values = values[1:].prepend(None)
    splits_dtype = c.attrs["Tsplits"] if ragged_rank else None
    held = RaggedType(c.attrs["Tvalues"], ragged_rank, splits_dtype, values, origin=c.site)
    return TensorType(VARIANT, shape, handle=held)


def encoded_ragged_rank(stated: int, output_ragged_rank: int, stacked_rank: int) -> int:
    """The ragged rank that each variant must have. A `stated` -1 leaves it to the others."""
    needed = output_ragged_rank and output_ragged_rank - stacked_rank
    if needed < 0 or stated not in (-1, needed):
        raise ShapeError(
            f"output_ragged_rank must be input_ragged_rank plus the rank of encoded_ragged, "
            f"but they are {output_ragged_rank}, {stated} and {stacked_rank}"
        )
    return needed


@op(
    "RaggedTensorFromVariant",
    inputs={"encoded_ragged": VARIANT},
    outputs={
        "output_nested_splits": Repeated("output_ragged_rank", "Tsplits"),
        "output_dense_values": "Tvalues",
    },
    attrs={
        "input_ragged_rank": Int(minimum=-1),
        "output_ragged_rank": Int(minimum=0),
        "Tvalues": Type(),
        **SPLITS_TYPE,
    },
    builder="ragged.ragged_tensor_from_variant",
)
def ragged_tensor_from_variant(c: RuleContext) -> list[Shape]:
    """The ragged tensor in a variant, or a stack of those in a tensor of variants.

    Each axis of the input adds one ragged rank. An `input_ragged_rank` of -1 is inferred.
    """
    stacked, levels = c.shape("encoded_ragged"), c.attrs["output_ragged_rank"]
    held, splits = c.handle("encoded_ragged", RaggedType), [VECTOR] * levels
    if stacked.rank is None:
        ragged_rank = c.attrs["input_ragged_rank"]
    else:
        ragged_rank = encoded_ragged_rank(c.attrs["input_ragged_rank"], levels, stacked.rank)
    for level in range(min(levels, stacked.rank or 0)):
        splits[level] = splits_for(stacked[: level + 1])
    if held is None or stacked.size == 0:
        return [*splits, UNKNOWN]
    _expect_encoded(c, held, ragged_rank)
    if stacked.rank == 0:
        return [*splits, held.values_shape]
    # A stack of no variants has flat values, whatever they would have held.
    is_sure = levels and held.values_shape.rank and (stacked.size or held.values_shape.rank == 1)
    return [*splits, held.values_shape if is_sure else UNKNOWN]


def _expect_encoded(c: RuleContext, held: RaggedType, ragged_rank: int) -> None:
    facts = {
        "values of dtype": (c.attrs["Tvalues"], held.dtype),
        "ragged rank": (ragged_rank, held.ragged_rank),
        "splits of dtype": (c.attrs["Tsplits"], held.splits_dtype),
    }
    for fact, (wanted, found) in facts.items():
        if wanted not in (-1, found) and found is not None:
            raise Fault(
                DECODED_AS_OTHER,
                f"the attrs ask for {fact} {wanted}, but {held.origin.name} encodes {fact} {found}",
                notes={held.origin: f"encodes {fact} {found}"},
            )
