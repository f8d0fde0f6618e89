"""Changing a tensor's dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.kernels.arrays.views import frame_of
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType, float_info, kind_of
from graphdsl.ops_defs.errors import UnimplementedError
from graphdsl.ops_defs.families.arrays.casts import bitcast_shape, cast_problem
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype


@kernel("Cast")
def _cast(x: Tensor, *, SrcT: DType[Any], DstT: DType[Any], Truncate: bool) -> Tensor:
    if SrcT is DstT:
        return x
    if problem := cast_problem(SrcT, DstT):
        raise UnimplementedError(problem)
    target = numpy_dtype(DstT)
    if x.dtype.kind == "c" and target.kind != "c":
        x = x.real
    if Truncate and x.dtype.kind in "fc" and kind_of(target) in "fc":
        x = _truncated(x, np.finfo(x.dtype).nmant - float_info(target).nmant)
    return x.astype(target)


def _truncated(x: Array, count: int) -> Array:
    """The floats with their last `count` bits cleared. A NaN could turn into an infinity."""
    if count <= 0:
        return x
    parts = x.ravel().view(x.real.dtype)
    cleared = (parts.view(f"u{parts.itemsize}") >> count << count).view(parts.dtype)
    kept: Array = np.where(np.isnan(parts), parts, cleared)
    return kept.view(x.dtype).reshape(x.shape)


@kernel("Bitcast")
def _bitcast(input: Array, *, T: DType[Any], type: DType[Any]) -> Array:
    dims = bitcast_shape(Shape(input.shape), T, type).known_dims or ()
    return input.ravel().view(numpy_dtype(type)).reshape(dims)


@block_rule("Bitcast")
def _bitcast_on_block(run: Kernel, input: Column) -> Column | None:
    frame = frame_of([input], keeps_rows=run(input.at(0)).ndim > 0)
    return None if frame is None else frame.column(run(*frame.tensors))
