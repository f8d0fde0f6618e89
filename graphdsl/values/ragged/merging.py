"""Makes one axis out of several neighbouring axes of a ragged tensor."""

from __future__ import annotations

from typing import Any

from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.shapes import Shape, ShapeError, normalize_axis
from graphdsl.values.ragged.operands import RaggedOperand


def merged(ops: DenseOps, ragged: RaggedOperand[Any], outer_axis: int, inner_axis: int) -> Any:
    if (rank := ragged.shape.rank) is None:
        raise ShapeError("cannot merge axes of an unknown rank; state it with set_shape")
    outer = normalize_axis(outer_axis, rank, "outer_axis")
    inner = normalize_axis(inner_axis, rank, "inner_axis")
    if outer > inner:
        raise ShapeError(f"outer_axis {outer_axis} must not come after inner_axis {inner_axis}")
    values, splits = ragged.flat_values, list(ragged.nested_row_splits)
    # Axis `i` has `splits[i - 1]`, and the last ragged axis is the first of the flat values.
    first, last = max(outer - len(splits), 0), inner - len(splits)
    if last > first:
        sizes, known = ops.shape(values, out_type=splits[-1].dtype), values.shape
        if not first:
            splits[-1] *= ops.math.reduce_prod(sizes[1 : last + 1])
        size = ops.math.reduce_prod(sizes[first : last + 1], keepdims=True)
        values = ops.reshape(values, ops.concat([sizes[:first], size, sizes[last + 1 :]], 0))
        values.set_shape(known[:first] + Shape([known[first : last + 1].size]) + known[last + 1 :])
    for _ in range(min(inner, len(splits)) - outer):
        below = splits.pop(outer)
        if outer:
            splits[outer - 1] = ops.gather(below, splits[outer - 1])
    return RaggedOperand.nested(values, splits) if splits else values
