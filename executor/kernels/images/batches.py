"""What the kernels on a batch of images share."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, as_dense
from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.kernels.arrays.views import side_by_side
from graphdsl.executor.registry import Kernel
from graphdsl.ops_defs.tensors import Array, Tensor


def readable(images: Array) -> Array:
    """The images in a dtype that the native loops read: uint8 as it is, and else float32."""
    return images if images.dtype == np.uint8 else images.astype(np.float32, copy=False)


def with_bits_moved(images: Array, move: Callable[..., Array], *others: Array) -> Array:
    """Runs a native loop that only moves values, and so may see those of any dtype as integers."""
    bits = f"u{images.itemsize}"
    return move(images.view(bits), *others).view(images.dtype)


def as_one_batch(images: Batched, run: Callable[[Tensor], Tensor]) -> Column | None:
    """Runs a function of a batch on the batches of all elements, end to end."""
    dense = as_dense(images) if isinstance(images, Column) else None
    if dense is None or len(dense.element_shape) != 4:
        return None
    count, batch, *dims = dense.tensor.shape
    result = run(dense.tensor.reshape((count * batch, *dims)))
    return Dense(result.reshape((count, batch, *result.shape[1:])))


def image_by_image(run: Kernel, images: Batched, *others: Batched) -> Column | None:
    """The block rule of an op that treats each image of its first input on its own."""
    if not all(map(is_uniform, others)):
        return None
    return as_one_batch(images, lambda batch: run(batch, *others))


def for_each_element(value: Batched, count: int, shape: tuple[int, ...]) -> Array | None:
    """An input's value for each element, stacked; None unless all have this shape."""
    rows = side_by_side(value, count)
    return rows if rows is not None and rows.shape[1:] == shape else None
