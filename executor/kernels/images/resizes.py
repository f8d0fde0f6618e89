"""Ops that resize, crop and warp a batch of images."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.images.batches import (
    as_one_batch,
    for_each_element,
    image_by_image,
    readable,
    with_bits_moved,
)
from graphdsl.executor.native import image_taps, image_warp
from graphdsl.executor.native.image_resample import BLENDED, COLUMNS_FIRST, ROWS_FIRST, resample
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError, OutOfRangeError, quote
from graphdsl.ops_defs.families.images.files import check_vector
from graphdsl.ops_defs.families.images.resizes import box_count, resized_shape, warped_shape
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.tensors import Array, scalar

if TYPE_CHECKING:
    from graphdsl.executor.native.image_taps import Taps

_MAX_VALUES = 1 << 60
_MANY_VALUES = 1 << 26
_KEPT_AXES = 512  # pairs of lengths whose weights are kept, since photos have few sizes
_NO_FILL = np.zeros((), np.float32)


def _axes(images: Array, size: Array, what: str = "size") -> list[tuple[int, int]]:
    """The new and the old length of the height and the width."""
    sides, dims = size.ravel().tolist(), images.shape
    if size.shape != (2,) or len(dims) != 4 or min(*sides, *dims[1:]) < 1:
        resized_shape(Shape(dims), Shape(size.shape), sides, what)
        raise ShapeError(f"an image cannot be empty, but images has shape {Shape(dims)}")
    if (values := sides[0] * sides[1] * dims[3]) >= _MAX_VALUES:
        raise InvalidArgumentError(f"{what} {sides} is too large for any memory")
    if values > _MANY_VALUES:
        np.empty(values, np.float32)  # if there is no room, say so before huge tables are filled
    return [(sides[0], dims[1]), (sides[1], dims[2])]


def _step(new: int, old: int, align_corners: bool) -> np.float32:
    """The old pixels from one new pixel to the next."""
    ends = align_corners and new > 1 and old > 1
    return np.float32(old - ends) / np.float32(new - ends)


@lru_cache(64)
def _counted(length: int, start: float) -> Array:
    return np.arange(length, dtype=np.float32) + np.float32(start)


def _centres(new: int, old: int, align_corners: bool, half_pixel_centers: bool) -> Array:
    """Where each new pixel lies among the old ones."""
    half = 0.5 if half_pixel_centers else 0.0
    return _counted(new, half) * _step(new, old, align_corners) - half


def _rounded(places: Array) -> Array:
    """To the nearest pixel, and up from a half."""
    return (places.astype(np.float64) + 0.5).astype(np.int32)


@lru_cache(_KEPT_AXES)
def _linear(new: int, old: int, align_corners: bool, half_pixel_centers: bool) -> Taps:
    return image_taps.linear(_centres(new, old, align_corners, half_pixel_centers), old)


@lru_cache(_KEPT_AXES)
def _cubic(new: int, old: int, align_corners: bool, half_pixel_centers: bool) -> Taps:
    centres = _centres(new, old, align_corners, half_pixel_centers)
    return image_taps.cubic(centres, old, is_keys=half_pixel_centers)


_area = lru_cache(_KEPT_AXES)(image_taps.area)


@kernel("ResizeBilinear", gives_new=True)
def resize_bilinear(
    images: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool
) -> Array:
    (rows, columns), grid = _axes(images, size), (align_corners, half_pixel_centers)
    if (rows[0], columns[0]) == images.shape[1:3]:
        return images.astype(np.float32)
    return resample(readable(images), _linear(*rows, *grid), _linear(*columns, *grid), BLENDED)


@kernel("ResizeBicubic", gives_new=True)
def resize_bicubic(
    images: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool
) -> Array:
    (rows, columns), grid = _axes(images, size), (align_corners, half_pixel_centers)
    return resample(readable(images), _cubic(*rows, *grid), _cubic(*columns, *grid), ROWS_FIRST)


@kernel("ResizeArea", gives_new=True)
def resize_area(images: Array, size: Array, *, align_corners: bool) -> Array:
    axes = [(new, old, _step(new, old, align_corners)) for new, old in _axes(images, size)]
    down, across = (_area(new, old, float(step)) for new, old, step in axes)
    scale = 1 / float(axes[0][2] * axes[1][2])
    return resample(readable(images), down, across, COLUMNS_FIRST, scale)


@kernel("ResizeNearestNeighbor", gives_new=True)
def resize_nearest_neighbor(
    images: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool
) -> Array:
    def nearest(new: int, old: int) -> Array:
        places = _counted(new, 0.5 * half_pixel_centers) * _step(new, old, align_corners)
        return np.minimum(_rounded(places) if align_corners else places.astype(np.int32), old - 1)

    return with_bits_moved(
        images, image_warp.pick, *(nearest(*each) for each in _axes(images, size))
    )


@kernel("ScaleAndTranslate", gives_new=True)
def scale_and_translate(
    images: Array,
    size: Array,
    scale: Array,
    translation: Array,
    *,
    kernel_type: bytes,
    antialias: bool,
) -> Array:
    if (name := kernel_type.lower()) not in image_taps.FILTERS:
        names = b", ".join(image_taps.FILTERS).decode()
        raise InvalidArgumentError(f"kernel_type must be one of {names}, not {quote(kernel_type)}")
    axes = _axes(images, size)
    check_vector(Shape(scale.shape), 2, "scale")
    check_vector(Shape(translation.shape), 2, "translation")
    if not all(factor > 0 for factor in scale.tolist()):
        raise InvalidArgumentError(f"scale must be positive, but is {scale.tolist()}")
    down, across = (
        image_taps.filtered(*axis, factor, shift, name, antialias)
        for axis, factor, shift in zip(axes, scale.tolist(), translation.tolist(), strict=True)
    )
    return resample(readable(images), down, across, ROWS_FIRST)


block_rule(
    "ResizeBilinear", "ResizeBicubic", "ResizeArea", "ResizeNearestNeighbor", "ScaleAndTranslate"
)(image_by_image)


@kernel("CropAndResize", gives_new=True)
def crop_and_resize(
    image: Array,
    boxes: Array,
    box_ind: Array,
    crop_size: Array,
    *,
    method: bytes,
    extrapolation_value: float,
) -> Array:
    (height, old_height), (width, old_width) = _axes(image, crop_size, "crop_size")
    box_count(Shape(boxes.shape), Shape(box_ind.shape), "box_ind")
    if (wrong := box_ind[(box_ind < 0) | (box_ind >= len(image))]).size:
        raise OutOfRangeError(f"box_ind holds {wrong[0]}, but there are {len(image)} images")
    if not np.isfinite(boxes).all():
        raise InvalidArgumentError("boxes must be finite, but holds NaN or infinity")
    crops = np.empty((len(boxes), height, width, image.shape[3]), np.float32)
    ys, rows_out = _places_in_boxes(boxes[:, 0], boxes[:, 2], height, old_height)
    xs, columns_out = _places_in_boxes(boxes[:, 1], boxes[:, 3], width, old_width)
    image = readable(image)
    for box, index in enumerate(box_ind.tolist()):
        source = image[index : index + 1]
        if method == b"nearest":
            crops[box] = image_warp.pick(source, _rounded(ys[box]), _rounded(xs[box]))
        else:
            taps = image_taps.linear(ys[box], old_height), image_taps.linear(xs[box], old_width)
            crops[box] = resample(source, *taps, BLENDED)
    crops[rows_out] = crops.swapaxes(1, 2)[columns_out] = extrapolation_value
    return crops


def _places_in_boxes(starts: Array, ends: Array, new: int, old: int) -> tuple[Array, Array]:
    """For each box where its new pixels lie along an axis, and which of them are outside it."""
    starts, ends, last = starts[:, np.newaxis], ends[:, np.newaxis], old - 1
    if new > 1:
        places = starts * last + _counted(new, 0) * ((ends - starts) * last / (new - 1))
    else:
        places = (starts + ends) * 0.5 * last
    inside = (places >= 0) & (places <= last)
    return np.where(inside, places, 0), ~inside


_WARPS = "ImageProjectiveTransformV2", "ImageProjectiveTransformV3"


@lru_cache(_KEPT_AXES)
def _check_warp(*dims: tuple[int, ...]) -> None:
    images, transforms, size, sides = dims
    warped_shape(Shape(images), Shape(transforms), Shape(size), sides)


@kernel(*_WARPS, gives_new=True)
def projective_transform(
    images: Array,
    transforms: Array,
    output_shape: Array,
    fill_value: Array = _NO_FILL,
    *,
    interpolation: bytes,
    fill_mode: bytes,
) -> Array:
    size = output_shape.ravel().tolist()
    _check_warp(images.shape, transforms.shape, output_shape.shape, tuple(size))
    scalar(fill_value, "fill_value")
    each = transforms.repeat(len(images), 0) if len(transforms) == 1 else transforms
    settings = np.ascontiguousarray(each), size, fill_mode
    fill = np.asarray(fill_value).astype(images.dtype)
    if interpolation == b"BILINEAR":
        blended = image_warp.warp(readable(images), fill, *settings, True)
        return blended.astype(images.dtype, copy=False)
    return with_bits_moved(
        images, lambda bits: image_warp.warp(bits, fill.view(bits.dtype), *settings, False)
    )


@block_rule(*_WARPS)
def _warp_on_block(
    run: Kernel, images: Batched, transforms: Batched, *others: Batched
) -> Column | None:
    """Elements may have transforms of their own, as those of a random rotation do."""
    if not isinstance(images, Column) or any(isinstance(each, Column) for each in others):
        return None
    count = len(images)

    rows = for_each_element(transforms, count, (1, 8))
    if rows is None:
        return None
    return as_one_batch(
        images, lambda batch: run(batch, rows[:, 0].repeat(len(batch) // count, 0), *others)
    )
