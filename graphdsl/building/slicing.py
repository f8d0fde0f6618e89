"""Python's indexing, as a `StridedSlice`."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.building.scope import Scope
from graphdsl.ops_defs.dtypes import INT32, INT64
from graphdsl.ops_defs.errors import InvalidArgumentError

# Python takes bounds of any size. Beyond this one, they all mean the same.
_FARTHEST = 1 << 62


def sliced(scope: Scope, operand: Operand[Any], index: Any) -> Operand[Any]:
    builder = scope.builder
    with builder.transaction():
        masks: Counter[str] = Counter()
        items = index if isinstance(index, tuple) else (index,)
        bounds = [_bounds(item, masks, 1 << axis) for axis, item in enumerate(items)]
        dtype = INT32 if all(_fits_int32(bound) for each in bounds for bound in each) else INT64

        def converted(bound: Any) -> Any:
            if not isinstance(bound, Operand) or bound.dtype is dtype:
                return bound
            return builder.add(scope.for_inputs(), "Cast", [bound], {"DstT": dtype}).output

        vectors = [[converted(each[part]) for each in bounds] for part in range(3)]
        attrs = {**masks, "Index": dtype}
        return builder.add(scope, "StridedSlice", [operand, *vectors], attrs).output


def _bounds(item: Any, masks: Counter[str], bit: int) -> tuple[Any, Any, Any]:
    if item is None or item is Ellipsis:
        masks["new_axis_mask" if item is None else "ellipsis_mask"] += bit
        return 0, 0, 1
    if not isinstance(item, slice):
        masks["shrink_axis_mask"] += bit
        return _position(item, 0), 0, 1  # the end of a single index is never read
    masks["begin_mask"] += bit * (item.start is None)
    masks["end_mask"] += bit * (item.stop is None)
    return _position(item.start, 0), _position(item.stop, 0), _position(item.step, 1)


def _position(item: Any, default: int) -> Any:
    if item is None:
        return default
    if isinstance(item, (int, np.integer)) and not isinstance(item, bool):
        return max(-_FARTHEST, min(int(item), _FARTHEST))
    if isinstance(item, Operand) and item.dtype.is_integer and item.shape.rank in (0, None):
        return item
    raise InvalidArgumentError(
        f"an index is an int, a slice, None or ..., but this is {item!r:.80}; "
        "use ops.gather to pick several rows, or ops.boolean_mask for a mask"
    )


def _fits_int32(bound: int | Operand[Any]) -> bool:
    if isinstance(bound, Operand):
        return np.can_cast(bound.dtype.numpy, np.int32)
    return abs(bound) <= np.iinfo(np.int32).max
