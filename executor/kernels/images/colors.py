"""Ops that change the colours of float images."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, as_dense
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.images.batches import for_each_element
from graphdsl.executor.kernels.math.axes import along_last_axes
from graphdsl.executor.native import image_colors
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.families.images.colors import with_three_channels
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, scalar

_NO_AMOUNT = np.zeros(1, np.float32)


def _adjusted(change: int, stack: Array, amounts: Array) -> Array:
    """Changes each entry of a stack, which holds one image or more, by its own amount."""
    if stack.ndim < 4 or stack.shape[-1] != 3:
        shape = Shape(stack.shape[1:]).with_rank_between(3, None, "images")
        if change != image_colors.CONTRAST:
            with_three_channels(shape, 3)
    *batch, height, width, channels = stack.shape
    images = np.ascontiguousarray(stack, np.float32).reshape(
        math.prod(batch), height * width, channels
    )
    result = image_colors.recolor(change, images, amounts.repeat(math.prod(batch[1:])))
    return result.reshape(stack.shape).astype(stack.dtype, copy=False)


def _adjustment(name: str, change: int, what: str) -> None:
    @kernel(name, gives_new=True)
    def run(images: Array, amount: Array) -> Array:
        scalar(amount, what)
        result: Array = _adjusted(change, images[np.newaxis], amount.reshape(1))[0]
        return result

    @block_rule(name)
    def on_block(run: Kernel, images: Batched, amount: Batched) -> Column | None:
        dense = as_dense(images) if isinstance(images, Column) else None
        if dense is None or (amounts := for_each_element(amount, len(dense), ())) is None:
            return None
        return Dense(_adjusted(change, dense.tensor, amounts))


_adjustment("AdjustContrastv2", image_colors.CONTRAST, "contrast_factor")
_adjustment("AdjustHue", image_colors.HUE, "delta")
_adjustment("AdjustSaturation", image_colors.SATURATION, "scale")


def _converted(images: Array, change: int, in_own_dtype: Callable[..., list[Array]]) -> Array:
    """The native loop is for float32. Other floats are rounded at each step, as in TensorFlow."""
    with_three_channels(Shape(images.shape), 1)
    if images.dtype != np.float32:
        planes = in_own_dtype(*np.moveaxis(images, -1, 0), images.dtype.type)
        return np.stack(planes, -1).astype(images.dtype, copy=False)
    pixels = np.ascontiguousarray(images).reshape(1, -1, 3)
    return image_colors.recolor(change, pixels, _NO_AMOUNT).reshape(images.shape)


@kernel("RGBToHSV", gives_new=True)
def rgb_to_hsv(images: Array) -> Array:
    def planes(red: Array, green: Array, blue: Array, of: Callable[[float], Array]) -> list[Array]:
        value = np.maximum(np.maximum(red, green), blue)
        spread = value - np.minimum(np.minimum(red, green), blue)
        unit = of(1) / spread * of(1 / 6)
        others = np.where(
            green == value, unit * (blue - red) + of(2 / 6), unit * (red - green) + of(4 / 6)
        )
        hue = np.where(spread > 0, np.where(red == value, unit * (green - blue), others), of(0))
        return [
            np.where(hue < 0, hue + of(1), hue),
            np.where(value > 0, spread / value, of(0)),
            value,
        ]

    return _converted(images, image_colors.TO_HSV, planes)


@kernel("HSVToRGB", gives_new=True)
def hsv_to_rgb(images: Array) -> Array:
    def planes(
        hue: Array, saturation: Array, value: Array, of: Callable[[float], Array]
    ) -> list[Array]:
        turn = hue * of(6)
        levels = abs(turn - of(3)) - of(1), of(2) - abs(turn - of(2)), of(2) - abs(turn - of(4))
        pure = (np.minimum(np.maximum(level, of(0)), of(1)) for level in levels)
        return [(of(1) - saturation + saturation * level) * value for level in pure]

    return _converted(images, image_colors.TO_RGB, planes)


block_rule("RGBToHSV", "HSVToRGB")(along_last_axes(1))
