"""The matrix product that kernels share."""

from __future__ import annotations

import numpy as np

from graphdsl.ops_defs.tensors import Array, widened

# From this many multiplications on, OpenBLAS wakes threads of its own. Afterwards they spin, and
# take the cores from the pipeline's threads.
_THREADED_SIZE = 1 << 19
_FEWEST_ROWS = 4  # a product that is larger than this allows gains from those threads


def product(a: Array, b: Array) -> Array:
    """`a @ b`. Many rows times a small matrix, such as frames times mel weights, go in slabs."""
    dtype, a, b = a.dtype, widened(a), widened(b)
    (count, inner), columns = a.shape[-2:], b.shape[-1]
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
