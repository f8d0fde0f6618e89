"""Joins, repeats and cuts ragged tensors, and drops their axes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape, ShapeError, merge_dims
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.rows import (
    Tensor,
    after,
    as_rows,
    check,
    is_ragged,
    over_same_rows,
    rank_of,
    row_count,
    splits_of,
    widened,
)
from graphdsl.values.ragged.slicing import gathered


def along(tensor: Tensor, axis: int, index: Any) -> Any:
    """Indexes one axis."""
    whole = slice(None)
    return tensor[(*[whole] * axis, index) if axis >= 0 else (..., index, *[whole] * (-axis - 1))]


def of_one_rank(ops: DenseOps, values: Sequence[Any]) -> list[Any]:
    """The operands to join. Python values take the dtype of an operand among them."""
    if not isinstance(values, list | tuple) or not values:
        raise InvalidArgumentError(f"values must be a list of tensors, but is {values!r:.80}")
    dtype = next((each.dtype for each in values if isinstance(each, Operand | RaggedOperand)), None)
    tensors = [widened(ops, each, dtype) for each in values]
    if len(set(map(rank_of, tensors))) > 1:
        shapes = ", ".join(str(each.shape) for each in tensors)
        raise ShapeError(f"the tensors must have one rank, but have the shapes {shapes}")
    return tensors


def concatenated(ops: DenseOps, tensors: Sequence[Any], axis: int) -> Any:
    if not is_ragged(*tensors):
        return ops.concat(tensors, axis)
    if axis > 1:
        first, values = over_same_rows(ops, tensors)
        return first.with_values(concatenated(ops, values, axis - 1))
    parts = [as_rows(ops, each) for each in tensors]
    values = concatenated(ops, [each.values for each in parts], 0)
    lengths = [each.row_lengths() for each in parts]
    rows = RaggedOperand(values, splits_of(ops, ops.concat(lengths, 0)))
    if axis == 0:
        return rows
    for each in parts:
        parts[0].shape[:1].merge(each.shape[:1], "the numbers of rows")
    counts = ops.stack([each.nrows() for each in parts])
    agree = check(ops, counts == counts[0], "the numbers of rows must be equal, but are", counts)
    places = after(ops, [agree], ops.range(0, rows.nrows(), 1))
    in_turn = ops.reshape(ops.transpose(ops.reshape(places, [len(parts), counts[0]])), -1)
    joined = gathered(ops, rows, in_turn)
    shape = Shape((parts[0].shape[0], None)) + joined.shape[2:]
    return RaggedOperand(joined.values, joined.row_splits[:: len(parts)], shape)


def stacked(ops: DenseOps, tensors: Sequence[Tensor], axis: int) -> Any:
    return concatenated(ops, [along(each, axis, None) for each in tensors], axis)


def tiled(ops: DenseOps, tensor: Tensor, multiples: Sequence[Any]) -> Any:
    """`multiples` has an int or a scalar int64 operand for each axis."""
    if all(isinstance(each, int) and each == 1 for each in multiples):
        return tensor
    if not isinstance(tensor, RaggedOperand):
        return ops.tile(tensor, list(multiples))
    down, across, *inner = multiples
    rows = RaggedOperand(tiled(ops, tensor.values, [1, *inner]), tensor.row_splits)
    places = ops.range(0, rows.nrows(), 1)
    each_row = ops.reshape(ops.tile(places[:, None], [down, across]), -1)
    lengths = ops.tile(rows.row_lengths() * across, [down])
    return RaggedOperand(gathered(ops, rows, each_row).values, splits_of(ops, lengths))


def squeezed(ops: DenseOps, tensor: Tensor, axis: int) -> Any:
    if not isinstance(tensor, RaggedOperand):
        return ops.squeeze(tensor, axis)
    merge_dims(tensor.shape[axis], 1, "the size of a squeezed axis and 1")
    if axis > 1:
        return tensor.with_values(squeezed(ops, tensor.values, axis - 1))
    sizes = tensor.row_lengths() if axis else tensor.nrows()
    is_one = check(ops, sizes == 1, "a squeezed axis must have size 1, but has", sizes)
    return after(ops, [is_one], tensor.values)


def cut(
    ops: DenseOps, tensor: RaggedOperand[Any], parts: Any, axis: int, num: int | None
) -> list[Any]:
    """`parts` is a number of equal parts, or a list of sizes of which one may be -1."""
    if axis and tensor.shape[axis] is None and axis <= tensor.ragged_rank:
        raise InvalidArgumentError(
            f"cannot split {tensor!r} along axis {axis}, which is ragged; take slices of the rows"
        )
    total: Any = tensor.shape[axis]
    if total is None and axis:
        total = ops.shape(tensor.flat_values, out_type=INT64)[axis - tensor.ragged_rank]
    total = ops._operand(tensor.nrows() if total is None else total, INT64)
    # A dense stand-in of no entries is split, for its checks and its sizes.
    pieces = ops.split(ops.zeros([total, 0]), parts, 0, num)
    ends = accumulate(row_count(ops, each) for each in pieces)
    return [along(tensor, axis, slice(*bounds)) for bounds in pairwise([0, *ends])]
