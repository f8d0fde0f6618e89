"""The matrix product that kernels share."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.native import banded
from graphdsl.ops_defs.tensors import Array, widened

# From this many multiplications on, OpenBLAS wakes threads of its own. Afterwards they spin, and
# take the cores from the pipeline's threads.
_THREADED_SIZE = 1 << 19
_FEWEST_ROWS = 4  # a product that is larger than this allows gains from those threads
_LEAST_FOR_BANDS = 1 << 17  # multiplications
_FEWEST_FOR_BANDS = 16  # rows


def _by_bands(a: Array, b: Array) -> Array | None:
    """Each matrix of `b` is judged alone, so that no result depends on its block."""
    if not a.size or not b.size:
        return None
    if b.ndim == 2:
        rows = np.ascontiguousarray(a).reshape(-1, len(b))
        found = banded.product(rows, np.ascontiguousarray(b))
        return None if found is None else found.reshape(*a.shape[:-1], -1)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    lefts, rights = (np.broadcast_to(each, batch + each.shape[-2:]) for each in (a, b))
    products = [product(lefts[at], rights[at]) for at in np.ndindex(batch)]
    return np.reshape(products, batch + products[0].shape)


def product(a: Array, b: Array) -> Array:
    """`a @ b`. Many rows times a small matrix, such as frames times mel weights, go in slabs."""
    dtype, a, b = a.dtype, widened(a), widened(b)
    (count, inner), columns = a.shape[-2:], b.shape[-1]
    is_large = count * inner * columns >= _LEAST_FOR_BANDS and count >= _FEWEST_FOR_BANDS
    if is_large and dtype == np.float32 and (found := _by_bands(a, b)) is not None:
        return found
    rows = (_THREADED_SIZE - 1) // max(1, inner * columns)
    if not _FEWEST_ROWS <= rows < count:
        whole: Array = a @ b
        return whole.astype(dtype, copy=False)
    batch, (slabs, left) = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), divmod(count, rows)
    result, end = np.empty((*batch, count, columns), a.dtype), count - left
    np.matmul(  # splitting an axis gives a view
        a[..., :end, :].reshape(*a.shape[:-2], slabs, rows, inner),
        b[..., np.newaxis, :, :],
        out=result[..., :end, :].reshape(*batch, slabs, rows, columns),
    )
    np.matmul(a[..., end:, :], b, out=result[..., end:, :])
    return result.astype(dtype, copy=False)
