"""Moves the entries of large arrays with a short last axis, such as images.

numpy goes through those a few entries at a time.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.executor.native import strided
from graphdsl.ops_defs.tensors import Array, Tensor

_FEW, _MANY = 4, 2048


def is_large(tensor: Tensor) -> bool:
    """Whether it holds so many numbers that a native loop repays its call."""
    return type(tensor) is np.ndarray and tensor.size >= _MANY and not tensor.dtype.hasobject


def has_short_axis(tensor: Tensor) -> bool:
    return is_large(tensor) and tensor.ndim > 1 and tensor.shape[-1] <= _FEW


def in_row_order(array: Array) -> Array:
    """The view as it is, or a copy if numpy would be slow on it."""
    if not has_short_axis(array) or array.shape[-1] == 1 or array.flags.c_contiguous:
        return array
    strided.copy_rows(array, copy := np.empty(array.shape, array.dtype))
    return copy


def joined_on_last_axis(parts: Sequence[Array]) -> Array:
    """`np.concatenate(parts, -1)`, which like that raises a `ValueError` for other shapes."""
    result = np.empty((*parts[0].shape[:-1], sum(x.shape[-1] for x in parts)), parts[0].dtype)
    at = 0
    for part in parts:
        strided.copy_rows(part, result[..., at : at + part.shape[-1]])
        at += part.shape[-1]
    return result


def chosen(flags: Array, ifs: Array, elses: Array) -> Array:
    """`np.where` for large arrays. It takes no branch, so flags without a pattern cost no more."""
    if ifs.itemsize > 8 or not (every := np.broadcast(flags, ifs, elses)).size:
        return np.where(flags, ifs, elses)

    def spread(array: Array) -> Array:
        return in_row_order(np.broadcast_to(array, every.shape))

    sides = (np.asarray(each) if each.size == 1 else spread(each) for each in (ifs, elses))
    return strided.choose(spread(flags), *sides)
