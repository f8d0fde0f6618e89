"""The random functions of `ops.image`. For the same seeds they draw what TensorFlow's draw."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from graphdsl.building.hints import IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import real_number, whole_number
from graphdsl.building.seeds import seed_attrs
from graphdsl.generated.images_boxes import DrawCropOutputs
from graphdsl.groups.axes import Size
from graphdsl.groups.images.base import Amount, Image, Tensor, composed
from graphdsl.groups.images.colors import Colors
from graphdsl.ops_defs.dtypes import FLOAT32, INT32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape
from graphdsl.tensor_ops.stateless import Seed

# Takes a shape, the bounds and a dtype.
Uniform: TypeAlias = Callable[[Any, Any, Any, Any], Tensor]
_MAX_INT32 = (1 << 31) - 1


class Augmentations(Colors):
    def _drawn(self, seed: int | None) -> Uniform:
        return functools.partial(self._ops.random.uniform, seed=seed)

    def _keyed(self, seed: Seed) -> Uniform:
        draw = self._ops.random.stateless_uniform
        return lambda shape, *others: draw(shape, seed, *others)

    @composed
    def random_flip_left_right(self, image: Image, seed: int | None = None) -> Tensor:
        """Mirrors the width of each image, or not, with even odds."""
        return self._flipped(image, -2, self._drawn(seed))

    @composed
    def stateless_random_flip_left_right(self, image: Image, seed: Seed) -> Tensor:
        """`random_flip_left_right`, decided by the two integers in `seed`."""
        return self._flipped(image, -2, self._keyed(seed))

    @composed
    def random_flip_up_down(self, image: Image, seed: int | None = None) -> Tensor:
        """Mirrors the height of each image, or not, with even odds."""
        return self._flipped(image, -3, self._drawn(seed))

    @composed
    def stateless_random_flip_up_down(self, image: Image, seed: Seed) -> Tensor:
        """`random_flip_up_down`, decided by the two integers in `seed`."""
        return self._flipped(image, -3, self._keyed(seed))

    def _flipped(self, image: Image, axis: int, uniform: Uniform) -> Tensor:
        ops, pixels = self._ops, self._image(image)
        if pixels.shape.rank == 3:
            flips = uniform([], 0, None, FLOAT32) < 0.5
            return ops.cond(flips, lambda: ops.reverse(pixels, [axis]), lambda: pixels)
        drawn = uniform(ops.concat([ops.shape(pixels)[:-3], [1, 1, 1]], 0), 0, None, FLOAT32)
        # TensorFlow flips a lone image for a low number, but one of a batch for a high one.
        flips = ops.select(ops.rank(pixels) == 3, drawn < 0.5, drawn > 0.5)
        result = ops.select(flips, ops.reverse(pixels, [axis]), pixels)
        result.set_shape(pixels.shape)
        return result

    @composed
    def random_crop(
        self, value: Tensor | TensorLike, size: Tensor | Sequence[Size], seed: int | None = None
    ) -> Tensor:
        """A part from anywhere in a tensor. `size` has an entry for each axis, channels too."""
        return self._cropped(value, size, self._drawn(seed))

    @composed
    def stateless_random_crop(
        self, value: Tensor | TensorLike, size: Tensor | Sequence[Size], seed: Seed
    ) -> Tensor:
        """`random_crop`, decided by the two integers in `seed`."""
        return self._cropped(value, size, self._keyed(seed))

    def _cropped(self, value: Any, size: Any, uniform: Uniform) -> Tensor:
        ops, value, size = self._ops, self._operand(value), self._cast(self._operand(size), INT32)
        if not size.shape.is_compatible_with(Shape([value.shape.rank])):
            raise InvalidArgumentError(
                f"size must have an entry for each axis of {value.shape}, channels included, "
                f"but has shape {size.shape}"
            )
        # With at least one place, it is the slice that reports a size that does not fit.
        places = ops.math.maximum(ops.shape(value) - size + 1, 1)
        return ops.slice(value, uniform(ops.shape(places), 0, _MAX_INT32, INT32) % places, size)

    @composed
    def random_brightness(self, image: Image, max_delta: Amount, seed: int | None = None) -> Tensor:
        """`adjust_brightness` by up to `max_delta` either way."""
        return self.adjust_brightness(image, self._delta(max_delta, self._drawn(seed)))

    @composed
    def stateless_random_brightness(self, image: Image, max_delta: Amount, seed: Seed) -> Tensor:
        """`random_brightness`, decided by the two integers in `seed`."""
        return self.adjust_brightness(image, self._delta(max_delta, self._keyed(seed)))

    @composed
    def random_hue(self, image: Image, max_delta: Amount, seed: int | None = None) -> Tensor:
        """`adjust_hue` by up to `max_delta` either way, which is half a turn at most."""
        return self.adjust_hue(image, self._delta(max_delta, self._drawn(seed), 0.5))

    @composed
    def stateless_random_hue(self, image: Image, max_delta: Amount, seed: Seed) -> Tensor:
        """`random_hue`, decided by the two integers in `seed`."""
        return self.adjust_hue(image, self._delta(max_delta, self._keyed(seed), 0.5))

    def _delta(self, max_delta: Amount, uniform: Uniform, most: float = float("inf")) -> Tensor:
        if not (isinstance(max_delta, Operand) or 0 <= real_number(max_delta, "max_delta") <= most):
            raise InvalidArgumentError(f"max_delta must be from 0 to {most}, but is {max_delta}")
        return uniform([], -self._float(max_delta), self._float(max_delta), FLOAT32)

    @composed
    def random_contrast(
        self, image: Image, lower: Amount, upper: Amount, seed: int | None = None
    ) -> Tensor:
        """`adjust_contrast` by a factor from `lower` to `upper`."""
        return self.adjust_contrast(image, self._factor(lower, upper, self._drawn(seed)))

    @composed
    def stateless_random_contrast(
        self, image: Image, lower: Amount, upper: Amount, seed: Seed
    ) -> Tensor:
        """`random_contrast`, decided by the two integers in `seed`."""
        return self.adjust_contrast(image, self._factor(lower, upper, self._keyed(seed)))

    @composed
    def random_saturation(
        self, image: Image, lower: Amount, upper: Amount, seed: int | None = None
    ) -> Tensor:
        """`adjust_saturation` by a factor from `lower` to `upper`."""
        return self.adjust_saturation(image, self._factor(lower, upper, self._drawn(seed)))

    @composed
    def stateless_random_saturation(
        self, image: Image, lower: Amount, upper: Amount, seed: Seed
    ) -> Tensor:
        """`random_saturation`, decided by the two integers in `seed`."""
        return self.adjust_saturation(image, self._factor(lower, upper, self._keyed(seed)))

    def _factor(self, lower: Amount, upper: Amount, uniform: Uniform) -> Tensor:
        is_known = not isinstance(lower, Operand) and not isinstance(upper, Operand)
        if is_known and not 0 <= real_number(lower, "lower") <= real_number(upper, "upper"):
            raise InvalidArgumentError(f"wanted 0 <= lower <= upper, found {lower} and {upper}")
        return uniform([], self._float(lower), self._float(upper), FLOAT32)

    @composed
    def random_jpeg_quality(
        self, image: Image, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
    ) -> Tensor:
        """`adjust_jpeg_quality` with a quality from the first bound to just under the second."""
        return self._worn(image, min_jpeg_quality, max_jpeg_quality, self._drawn(seed))

    @composed
    def stateless_random_jpeg_quality(
        self, image: Image, min_jpeg_quality: int, max_jpeg_quality: int, seed: Seed
    ) -> Tensor:
        """`random_jpeg_quality`, decided by the two integers in `seed`."""
        return self._worn(image, min_jpeg_quality, max_jpeg_quality, self._keyed(seed))

    def _worn(self, image: Image, least: int, most: int, uniform: Uniform) -> Tensor:
        least, most = (whole_number(each, "each quality") for each in (least, most))
        if not 0 <= least < most <= 100:
            raise InvalidArgumentError(
                f"the qualities must rise within 0 to 100, but are {least} and {most}"
            )
        return self.adjust_jpeg_quality(image, uniform([], least, most, INT32))

    def sample_distorted_bounding_box(
        self,
        image_size: Tensor | IntLike,
        bounding_boxes: Tensor | NumberLike,
        seed: int | None = None,
        min_object_covered: Amount = 0.1,
        aspect_ratio_range: Sequence[float] = (0.75, 1.33),
        area_range: Sequence[float] = (0.05, 1.0),
        max_attempts: int = 100,
        use_image_if_no_bounding_boxes: bool = False,
    ) -> DrawCropOutputs:
        """A random crop of an image of `[height, width, channels]`, for `ops.slice`.

        The crop holds `min_object_covered` of one of `bounding_boxes`, which has shape
        `[batch, boxes, 4]` and runs from 0 to 1. If no attempt gives one, it is the whole image.
        """
        with self.scope.builder.transaction():
            return self.draw_crop(
                image_size,
                bounding_boxes,
                min_object_covered,
                aspect_ratio_range=aspect_ratio_range,
                area_range=area_range,
                max_attempts=max_attempts,
                use_image_if_no_bounding_boxes=use_image_if_no_bounding_boxes,
                **seed_attrs(seed),
            )

    def stateless_sample_distorted_bounding_box(
        self,
        image_size: Tensor | IntLike,
        bounding_boxes: Tensor | NumberLike,
        seed: Seed,
        min_object_covered: Amount = 0.1,
        aspect_ratio_range: Sequence[float] = (0.75, 1.33),
        area_range: Sequence[float] = (0.05, 1.0),
        max_attempts: int = 100,
        use_image_if_no_bounding_boxes: bool = False,
    ) -> DrawCropOutputs:
        """`sample_distorted_bounding_box`, decided by the two integers in `seed`."""
        return DrawCropOutputs(
            *self.stateless_draw_crop(
                image_size,
                bounding_boxes,
                min_object_covered,
                seed,
                aspect_ratio_range=aspect_ratio_range,
                area_range=area_range,
                max_attempts=max_attempts,
                use_image_if_no_bounding_boxes=use_image_if_no_bounding_boxes,
            )
        )
