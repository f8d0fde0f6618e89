"""Ops that slide a window over images."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache, reduce
from typing import Any, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphdsl.executor.kernels.images.batches import image_by_image
from graphdsl.executor.native.image_filter import filter_channels
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.errors import InvalidArgumentError, OpError, UnimplementedError
from graphdsl.ops_defs.families.images.windows import (
    Slide,
    convolved_shape,
    patches_shape,
    pooled_shape,
    slides_of,
)
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array

_KEPT_SHAPES = 16
_PATCH_VALUES = 1 << 20  # copied at a time for a product with the filter


def check_channels_last(attrs: Mapping[str, Any], error: type[OpError]) -> None:
    """TensorFlow has no other layout on a CPU either; its status code depends on the op."""
    if attrs["data_format"] != b"NHWC":
        raise error(
            f"data_format must be NHWC, not {attrs['data_format'].decode()}; transpose first"
        )


def _check_still(error: type[OpError], *slides: Slide) -> None:
    if any((slide.size, slide.stride, slide.dilation) != (1, 1, 1) for slide in slides):
        raise error("the window's size, stride and dilation must be 1 along batch and channels")


def _dims(shape: Shape) -> tuple[int, ...]:
    return cast(tuple[int, ...], shape.dims)


def _windows(images: Array, down: Slide, across: Slide, fill: Any) -> Array:
    """A view `[batch, rows, columns, window's height, window's width, channels]`."""
    pads = [(0, 0), down.padding(images.shape[1]), across.padding(images.shape[2]), (0, 0)]
    padded = np.pad(images, pads, constant_values=fill) if any(pads[1] + pads[2]) else images
    views = sliding_window_view(padded, (down.reach, across.reach), (1, 2))
    taken = views[:, :: down.stride, :: across.stride, :, :: down.dilation, :: across.dilation]
    return np.moveaxis(taken, 3, 5)


def _taps(windows: Array) -> Iterator[Array]:
    return (windows[:, :, :, y, x] for y, x in np.ndindex(windows.shape[3:5]))


def _widened(values: Array) -> Array:
    """Floats of 16 bits are summed as float32."""
    return values.astype(np.float32) if values.itemsize == 2 else values


def _convolved(input: Array, filter: Array, down: Slide, across: Slide, shape: Shape) -> Array:
    """The filter's third axis spans the channels of one group."""
    batch, height, width, given = dims = _dims(shape)
    if not (input.size and filter.size and shape.size):
        return np.zeros(dims, input.dtype)
    images, weights, groups = _widened(input), _widened(filter), input.shape[3] // filter.shape[2]
    if images.dtype == np.float32 and filter.shape[2] == 1:
        images = images.repeat(given // groups, 3) if given > groups else images
        result = filter_channels(
            np.ascontiguousarray(images),
            weights[:, :, 0],
            (height, (width - 1) * across.stride + 1),
            (down.padding(input.shape[1])[0], across.padding(input.shape[2])[0]),
            (down.dilation, across.dilation),
            down.stride,
        )
        return result[:, :, :: across.stride].astype(input.dtype, copy=False)
    windows = _windows(images, down, across, 0)
    by_group = windows.reshape(*windows.shape[:-1], groups, -1).transpose(0, 5, 1, 2, 3, 4, 6)
    matrices = weights.reshape(-1, groups, given // groups).swapaxes(0, 1)
    result = np.empty(dims, input.dtype)
    band = _PATCH_VALUES // windows[0, 0].size + 1
    for image in range(batch):
        for top in range(0, height, band):
            patches = by_group[image, :, top : top + band].reshape(groups, -1, matrices.shape[1])
            products = (patches @ matrices).swapaxes(0, 1)
            result[image, top : top + band] = products.reshape(-1, width, given)
    return result


@kernel_factory("Conv2D", "DepthwiseConv2dNative", gives_new=True)
def convolution(*, site: Site, keywords: dict[str, Any]) -> Kernel:
    is_depthwise = site.node.op == "DepthwiseConv2dNative"

    @lru_cache(_KEPT_SHAPES)
    def checked(input: tuple[int, ...], filter: tuple[int, ...]) -> tuple[Slide, Slide, Shape]:
        shape = convolved_shape(Shape(input), Shape(filter), keywords, is_depthwise=is_depthwise)
        first, down, across, last = slides_of(keywords, filter[:2])
        _check_still(InvalidArgumentError if is_depthwise else UnimplementedError, first, last)
        check_channels_last(keywords, UnimplementedError)
        return down, across, shape

    def run(input: Array, filter: Array) -> Array:
        down, across, shape = checked(input.shape, filter.shape)
        if is_depthwise:  # which is a convolution with a group for each channel
            filter = filter.reshape(*filter.shape[:2], 1, _dims(shape)[3])
        return _convolved(input, filter, down, across, shape)

    return run


@kernel("AvgPool", gives_new=True)
def avg_pool(value: Array, *, keywords: dict[str, Any]) -> Array:
    shape = pooled_shape(Shape(value.shape), keywords)
    first, down, across, last = slides_of(keywords)
    check_channels_last(keywords, InvalidArgumentError)
    _check_still(UnimplementedError, first, last)
    if not shape.size:
        return np.zeros(_dims(shape), value.dtype)
    images = _widened(value)
    ones = np.ones((1, *images.shape[1:3], 1), images.dtype)
    sums, counts = (
        reduce(np.add, _taps(_windows(each, down, across, 0))) for each in (images, ones)
    )
    means: Array = sums / counts
    return means.astype(value.dtype, copy=False)


@kernel("MaxPool")
def max_pool(input: Array, *, keywords: dict[str, Any]) -> Array:
    shape = pooled_shape(Shape(input.shape), keywords)
    first, down, across, last = slides_of(keywords)
    check_channels_last(keywords, InvalidArgumentError)
    _check_still(UnimplementedError, first)
    if last.size != 1 or last.stride != 1:
        is_flat = down.size == across.size == 1
        if not is_flat or last.size != last.stride or input.shape[3] % last.stride:
            raise UnimplementedError(
                "a pool over channels must take whole groups of them, of one pixel at a time"
            )
        groups = input.reshape(*input.shape[:3], input.shape[3] // last.stride, last.stride)
        input = groups.max(-1)
    if not shape.size:
        return np.zeros(_dims(shape), input.dtype)
    lowest = np.iinfo(input.dtype).min if input.dtype.kind in "iu" else -np.inf
    return reduce(np.maximum, _taps(_windows(input, down, across, lowest)))


@kernel("ExtractImagePatches")
def extract_image_patches(images: Array, *, keywords: dict[str, Any]) -> Array:
    shape = patches_shape(Shape(images.shape), keywords)
    first, down, across, last = slides_of(keywords)
    _check_still(UnimplementedError, first, last)
    if not shape.size:
        return np.zeros(_dims(shape), images.dtype)
    return _windows(images, down, across, 0).reshape(_dims(shape))


block_rule("Conv2D", "DepthwiseConv2dNative", "AvgPool", "MaxPool", "ExtractImagePatches")(
    image_by_image
)
