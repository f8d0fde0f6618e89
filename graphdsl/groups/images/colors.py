"""The functions of `ops.image` that change dtypes and colours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import real_number
from graphdsl.groups.axes import Size
from graphdsl.groups.images.base import Amount, Image, ImageGroup, Tensor, composed
from graphdsl.ops_defs.dtypes import (
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    REALS,
    UINT8,
    DType,
    as_dtype,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.images.colors import with_three_channels

# A row for each old channel, and a column for each new one.
_TO_GREY = [[0.2989], [0.587], [0.114]]
_TO_YIQ = [
    [0.299, 0.59590059, 0.2115],
    [0.587, -0.27455667, -0.52273617],
    [0.114, -0.32134392, 0.31119955],
]
_FROM_YIQ = [
    [1.0, 1.0, 1.0],
    [0.95598634, -0.27201283, -1.10674021],
    [0.6208248, -0.64720424, 1.70423049],
]
_TO_YUV = [
    [0.299, -0.14714119, 0.61497538],
    [0.587, -0.28886916, -0.51496512],
    [0.114, 0.43601035, -0.10001026],
]
_FROM_YUV = [[1.0, 1.0, 1.0], [0.0, -0.394642334, 2.03206185], [1.13988303, -0.58062185, 0.0]]


class Colors(ImageGroup):
    @composed
    def convert_image_dtype(
        self, image: Image, dtype: DType[Any], saturate: bool = False
    ) -> Tensor:
        """Scales pixels to another dtype: white is 1 for a float, and else the largest integer.

        A float past black or white gives the nearest integer that there is, and never wraps round.
        For an integer `saturate` asks for that.
        """
        ops, image, dtype = self._ops, self._operand(image), as_dtype(dtype)
        if image.dtype not in REALS or dtype not in REALS:
            raise InvalidArgumentError(f"pixels are real numbers, not {image.dtype} to {dtype}")
        if image.dtype is dtype or (image.dtype in FLOATS and dtype in FLOATS):
            return self._cast(image, dtype)
        if dtype in FLOATS:
            return ops.cast(image, dtype) * (1 / np.iinfo(image.dtype.numpy).max)
        new = np.iinfo(dtype.numpy)
        if image.dtype in FLOATS:
            image = image if image.dtype is FLOAT64 else self._float(image)
            white = image.dtype.numpy.type(new.max)
            white = np.nextafter(white, 0) if int(white) > new.max else white
            return ops.cast(ops.math.clip_by_value(image * (new.max + 0.5), new.min, white), dtype)
        old = np.iinfo(image.dtype.numpy)
        image = ops.math.maximum(image, 0) if saturate and old.min < new.min == 0 else image
        if old.max > new.max:
            return ops.cast(image // ((old.max + 1) // (new.max + 1)), dtype)
        return ops.cast(image, dtype) * ((new.max + 1) // (old.max + 1))

    def _as_floats(self, image: Image, change: Callable[[Tensor], Tensor]) -> Tensor:
        """Applies a function of floats from 0 to 1 to pixels of any dtype."""
        image = self._operand(image)
        floats = image if image.dtype is FLOAT16 else self.convert_image_dtype(image, FLOAT32)
        return self.convert_image_dtype(change(floats), image.dtype)

    @composed
    def adjust_brightness(self, image: Image, delta: Amount) -> Tensor:
        """Adds `delta`, where 1 is the step from black to white."""
        return self._as_floats(image, lambda x: x + self._cast(delta, x.dtype))

    @composed
    def adjust_contrast(self, images: Image, contrast_factor: Amount) -> Tensor:
        """Scales each value's distance from the mean of its channel."""
        factor = self._float(contrast_factor)
        return self._as_floats(images, lambda x: self.adjust_float_contrast(x, factor))

    @composed
    def adjust_saturation(self, image: Image, saturation_factor: Amount) -> Tensor:
        """Scales the saturation of an RGB image."""
        factor = self._float(saturation_factor)
        return self._as_floats(image, lambda x: self.adjust_float_saturation(x, factor))

    @composed
    def adjust_hue(self, image: Image, delta: Amount) -> Tensor:
        """Turns the hue of an RGB image by `delta` of a whole turn."""
        return self._as_floats(image, lambda x: self.adjust_float_hue(x, self._float(delta)))

    @composed
    def adjust_gamma(self, image: Image, gamma: Amount = 1, gain: Amount = 1) -> Tensor:
        """`gain * image**gamma`, on a scale from 0 to 1."""
        if not isinstance(gamma, Operand) and real_number(gamma, "gamma") < 0:
            raise InvalidArgumentError(f"gamma cannot be negative, but is {gamma}")
        return self._as_floats(
            image, lambda x: self._cast(gain, x.dtype) * x ** self._cast(gamma, x.dtype)
        )

    @composed
    def adjust_jpeg_quality(self, image: Image, jpeg_quality: Size, dct_method: str = "") -> Tensor:
        """One image as it looks after being stored as a JPEG of this quality, from 0 to 100."""
        image = self._image(image)
        pixels = self.convert_image_dtype(image, UINT8, saturate=True)
        file = self.encode_jpeg_variable_quality(pixels, self._size(jpeg_quality))
        again = self.decode_jpeg(file, dct_method=dct_method)
        again.set_shape(image.shape)
        return self.convert_image_dtype(again, image.dtype)

    @composed
    def per_image_standardization(self, image: Image) -> Tensor:
        """float32 with a mean of 0 and a variance of 1 in each image. A plain image gives zeros."""
        ops, axes, image = self._ops, [-1, -2, -3], self._float(self._image(image))
        centred = image - ops.math.reduce_mean(image, axes, keepdims=True)
        spread = ops.math.sqrt(ops.math.reduce_mean(ops.math.square(centred), axes, keepdims=True))
        count = image.shape[-3:].size or ops.math.reduce_prod(ops.shape(image)[-3:])
        return centred / ops.math.maximum(spread, ops.math.rsqrt(self._float(count)))

    def _mixed(self, images: Image, matrix: list[list[float]]) -> Tensor:
        ops, images = self._ops, self._operand(images)
        leading = with_three_channels(images.shape, 1)[:-1]
        if images.dtype not in FLOATS:
            raise InvalidArgumentError(
                f"images must be floats from 0 to 1, not {images.dtype}; use convert_image_dtype"
            )
        if images.shape[-1] is None:  # or another number of channels might be cut into threes
            images = self._checked_last_axis(images, 3)
        mixed = ops.reshape(images, [-1, 3]) @ ops.constant(matrix, images.dtype)
        result = ops.reshape(mixed, ops.concat([ops.shape(images)[:-1], [len(matrix[0])]], 0))
        result.set_shape(leading + mixed.shape[1:])
        return result

    def _checked_last_axis(self, images: Tensor, channels: int) -> Tensor:
        ops = self._ops
        return ops.reshape(images, ops.concat([ops.shape(images)[:-1], [channels]], 0))

    @composed
    def rgb_to_grayscale(self, images: Image) -> Tensor:
        """One channel from three, in the same dtype."""
        images = self._operand(images)
        grey = self._mixed(self.convert_image_dtype(images, FLOAT32), _TO_GREY)
        return self.convert_image_dtype(grey, images.dtype)

    @composed
    def grayscale_to_rgb(self, images: Image) -> Tensor:
        """Three equal channels from one."""
        images = self._operand(images)
        if images.shape[-1] not in (None, 1):
            raise InvalidArgumentError(f"images must have 1 channel, but have shape {images.shape}")
        grey = images if images.shape[-1] else self._checked_last_axis(images, 1)
        return self._ops.concat([grey] * 3, -1)

    @composed
    def rgb_to_yiq(self, images: Image) -> Tensor:
        """Luma and NTSC's two chroma channels, from floats from 0 to 1."""
        return self._mixed(images, _TO_YIQ)

    @composed
    def yiq_to_rgb(self, images: Image) -> Tensor:
        """The reverse of `rgb_to_yiq`."""
        return self._mixed(images, _FROM_YIQ)

    @composed
    def rgb_to_yuv(self, images: Image) -> Tensor:
        """Luma and PAL's two chroma channels, from floats from 0 to 1."""
        return self._mixed(images, _TO_YUV)

    @composed
    def yuv_to_rgb(self, images: Image) -> Tensor:
        """The reverse of `rgb_to_yuv`."""
        return self._mixed(images, _FROM_YUV)
