"""The functions of `ops.image` that resize, crop, pad and turn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.building.hints import IntLike, NumberLike
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import real_number, whole_number
from graphdsl.groups.axes import Size, at_least_zero
from graphdsl.groups.images.base import Amount, Image, ImageGroup, Tensor, composed
from graphdsl.ops_defs.dtypes import FLOAT64, INT32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.images.files import check_vector

_FILTERS = ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")
_ANTIALIASED = {"bilinear": "triangle", "bicubic": "keyscubic"}
_METHODS = (*_ANTIALIASED, "nearest", "area", *_FILTERS)


class Geometry(ImageGroup):
    @composed
    def resize(
        self,
        images: Image,
        size: Tensor | Sequence[Size],
        method: str = "bilinear",
        preserve_aspect_ratio: bool = False,
        antialias: bool = False,
    ) -> Tensor:
        """Images of `[height, width]`, or the largest of their own shape that fit in it.

        The result is float32 on the scale of the input, but `nearest` keeps the dtype.

        Args:
            method: `bilinear`, `bicubic`, `nearest`, `area`, `lanczos3`, `lanczos5`, `gaussian` or
                `mitchellcubic`.
            antialias: whether to average over all the pixels that a smaller image leaves out.
        """
        if method not in _METHODS:
            raise InvalidArgumentError(f"method must be one of {_METHODS}, not {method!r:.80}")
        ops, image, new = self._ops, self._image(images), self._operand(size)
        check_vector(new.shape, 2, "size")
        if not new.dtype.is_integer:
            raise InvalidArgumentError(f"size must hold integers, not {new.dtype}; cast it")
        new = self._cast(new, INT32)
        if preserve_aspect_ratio:
            old = self._float(self._operand(self._sides(image)))
            fitted = ops.math.round(ops.math.reduce_min(self._float(new) / old) * old)
            new = ops.math.maximum(ops.cast(fitted, INT32), 1)

        def resized(batch: Tensor) -> Tensor:
            if method in _FILTERS or (antialias and method in _ANTIALIASED):
                scale = self._float(new) / self._float(self._operand(self._sides(batch)))
                name = _ANTIALIASED.get(method, method)
                return self.scale_and_translate(
                    batch, new, scale, [0.0, 0.0], kernel_type=name, antialias=antialias
                )
            if method == "area":
                return self.resize_area(batch, new)
            if method == "nearest":
                return self.resize_nearest_neighbor(batch, new, half_pixel_centers=True)
            builder = self.resize_bilinear if method == "bilinear" else self.resize_bicubic
            return builder(batch, new, half_pixel_centers=True)

        return self._as_batch(image, resized)

    @composed
    def resize_with_pad(
        self,
        image: Image,
        target_height: Size,
        target_width: Size,
        method: str = "bilinear",
        antialias: bool = False,
    ) -> Tensor:
        """Resizes an image to fit the target with its own shape, and centres it on zeros."""
        ops, image = self._ops, self._image(image)
        target = self._size(target_height), self._size(target_width)
        old, room = (self._float(self._operand(each)) for each in (self._sides(image), target))
        fitted = old / ops.math.reduce_max(old / room)
        top, left = ops.math.maximum(ops.cast((room - fitted) / 2, INT32), 0)
        size = ops.math.maximum(ops.cast(fitted, INT32), 1)
        resized = self.resize(image, size, method, antialias=antialias)
        return self.pad_to_bounding_box(resized, top, left, *target)

    @composed
    def resize_with_crop_or_pad(
        self, image: Image, target_height: Size, target_width: Size
    ) -> Tensor:
        """Cuts the middle out of a side that is too long, and centres a short one on zeros."""
        image = self._image(image)
        targets = self._box(0, 0, target_height, target_width)[2:]
        gaps = [new - old for new, old in zip(targets, self._sides(image), strict=True)]
        spare = [at_least_zero(self._ops, gap) for gap in gaps]
        top, left = (at_least_zero(self._ops, -gap) // 2 for gap in gaps)
        kept = self.crop_to_bounding_box(
            image, top, left, targets[0] - spare[0], targets[1] - spare[1]
        )
        return self.pad_to_bounding_box(kept, spare[0] // 2, spare[1] // 2, *targets)

    @composed
    def crop_to_bounding_box(
        self,
        image: Image,
        offset_height: Size,
        offset_width: Size,
        target_height: Size,
        target_width: Size,
    ) -> Tensor:
        """The part with this top, left, height and width, which must lie within the image."""
        top, left, height, width = self._box(
            offset_height, offset_width, target_height, target_width
        )

        def cropped(batch: Tensor) -> Tensor:
            part = self._ops.slice(batch, [0, top, left, 0], [-1, height, width, -1])
            return self._with_sides(part, batch, height, width)

        return self._as_batch(self._image(image), cropped)

    @composed
    def pad_to_bounding_box(
        self,
        image: Image,
        offset_height: Size,
        offset_width: Size,
        target_height: Size,
        target_width: Size,
    ) -> Tensor:
        """Zeros of the target's size, with the image at this top and left."""
        top, left, height, width = self._box(
            offset_height, offset_width, target_height, target_width
        )

        def padded(batch: Tensor) -> Tensor:
            rows, columns = self._sides(batch)
            ends = (top + rows, height), (left + columns, width)
            if any(isinstance(end - side, int) and end > side for end, side in ends):
                raise InvalidArgumentError(
                    f"an image of {batch.shape[1:3]} does not fit in the target at that offset"
                )
            rims = [[0, 0], [top, height - top - rows], [left, width - left - columns], [0, 0]]
            return self._with_sides(self._ops.pad(batch, self._operand(rims)), batch, height, width)

        return self._as_batch(self._image(image), padded)

    def _box(self, *numbers: Size) -> list[Size]:
        names = "offset_height", "offset_width", "target_height", "target_width"
        for name, number, least in zip(names, numbers, (0, 0, 1, 1), strict=True):
            if not isinstance(number, Operand) and whole_number(number, name) < least:
                raise InvalidArgumentError(f"{name} must be {least} or more, but is {number}")
        return list(map(self._size, numbers))

    @composed
    def central_crop(self, image: Image, central_fraction: Amount) -> Tensor:
        """The middle of an image, with this share of its height and of its width."""
        image, share = self._image(image), central_fraction
        if not isinstance(share, Operand) and not 0 < real_number(share, "central_fraction") <= 1:
            raise InvalidArgumentError(f"central_fraction must be above 0, up to 1, not {share}")

        def rim(side: Size) -> Size:
            if not isinstance(side, Operand) and not isinstance(share, Operand):
                return int((side - side * share) / 2)
            # TensorFlow's share passes through float32 if the side is known only in the run.
            rounded = share if isinstance(share, Operand) else float(np.float32(share))
            length = self._cast(side, FLOAT64)
            return self._ops.cast((length - length * self._cast(rounded, FLOAT64)) / 2, INT32)

        height, width = self._sides(image)
        top, left = rim(height), rim(width)
        return self.crop_to_bounding_box(image, top, left, height - 2 * top, width - 2 * left)

    @composed
    def crop_and_resize(
        self,
        image: Image,
        boxes: Tensor | NumberLike,
        box_indices: Tensor | IntLike,
        crop_size: Tensor | IntLike,
        method: str = "bilinear",
        extrapolation_value: float = 0.0,
    ) -> Tensor:
        """Cuts each box out of the image of a batch that its index names, and resizes it.

        A box is `[top, left, bottom, right]`, where 0 and 1 are the first and the last pixel.
        """
        options: dict[str, Any] = {"method": method, "extrapolation_value": extrapolation_value}
        return self.resize_boxes(image, boxes, box_indices, crop_size, **options)

    @composed
    def flip_left_right(self, image: Image) -> Tensor:
        """Mirrors the width."""
        return self._ops.reverse(self._image(image), [-2])

    @composed
    def flip_up_down(self, image: Image) -> Tensor:
        """Mirrors the height."""
        return self._ops.reverse(self._image(image), [-3])

    @composed
    def transpose(self, image: Image) -> Tensor:
        """Swaps the height and the width."""
        ops = self._ops
        return self._as_batch(self._image(image), lambda batch: ops.transpose(batch, [0, 2, 1, 3]))

    @composed
    def rot90(self, image: Image, k: Size = 1) -> Tensor:
        """Makes `k` quarter turns anticlockwise."""
        pixels = self._image(image)
        turns = [
            lambda: pixels,
            lambda: self.transpose(self.flip_left_right(pixels)),
            lambda: self._ops.reverse(pixels, [-3, -2]),
            lambda: self.flip_left_right(self.transpose(pixels)),
        ]
        if isinstance(k, Operand):
            turned: Tensor = self._ops.switch_case(self._cast(k % 4, INT32), turns)
            return turned
        return turns[whole_number(k, "k") % 4]()

    @composed
    def extract_patches(
        self,
        images: Image,
        sizes: Sequence[int],
        strides: Sequence[int],
        rates: Sequence[int],
        padding: str,
    ) -> Tensor:
        """Lays the pixels of each window side by side. Each list is `[1, rows, columns, 1]`."""
        return self._as_batch(
            self._image(images),
            lambda batch: self.extract_image_patches(batch, sizes, strides, rates, padding),
        )

    @composed
    def non_max_suppression(
        self,
        boxes: Tensor | NumberLike,
        scores: Tensor | NumberLike,
        max_output_size: Size,
        iou_threshold: Amount = 0.5,
        score_threshold: Amount = float("-inf"),
    ) -> Tensor:
        """The places of the best boxes, without any that overlaps a better one by too much."""
        limits = (
            self._size(max_output_size),
            self._float(iou_threshold),
            self._float(score_threshold),
        )
        return self.suppress_overlaps(self._float(boxes), self._float(scores), *limits)
