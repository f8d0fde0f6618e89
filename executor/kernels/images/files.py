"""Ops that decode and encode image files. Pillow is imported when a file first needs it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.formats.image import bmp, jpeg, png_writer
from graphdsl.executor.formats.image.faults import ImageError
from graphdsl.executor.formats.image.jpeg_header import read_header
from graphdsl.executor.origins import Origins
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import UINT8, UINT16, DType
from graphdsl.ops_defs.errors import InternalError
from graphdsl.ops_defs.families.images.files import check_jpeg, check_vector, png_files_shape
from graphdsl.ops_defs.filesystem.names import reading_fix
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, scalar

_KIND = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG\r\n\x1a\n)|(?P<GIF>GIF8)|(?P<BMP>BM)"
    rb"|(?P<WebP>RIFF....WEBP.)",
    re.DOTALL,
)
_COMMON = ("JPEG", "PNG", "GIF", "WebP")
_KINDS_TAKEN = {
    "DecodeImage": (*_COMMON, "BMP"),
    "DecodeJpeg": _COMMON,
    "DecodePng": _COMMON,
    "DecodeGif": _COMMON,
    "DecodeBmp": ("BMP", "WebP"),
    "DecodeWebP": ("WebP", "JPEG", "PNG"),
    "DecodeAndCropJpeg": ("JPEG",),
}
_SMALL_FILE_BYTES = 1 << 14  # above this, a call of the codec for each file costs little


class _Decode:
    """The kernel of every decoder."""

    def __init__(self, op: str, attrs: Mapping[str, Any], origins: Origins) -> None:
        self._kinds = _KINDS_TAKEN[op]
        self._origins = origins
        self._channels: int = attrs.get("channels", 3)
        self._dtype: DType[Any] = attrs.get("dtype", UINT8)
        self._png_bits = 8 if self._dtype is UINT8 else 16
        self._expands: bool | None = attrs.get("expand_animations")
        self._gives_frames = op in ("DecodeGif", "DecodeWebP")
        self._options = jpeg.JpegOptions(
            **{name: attrs[name] for name in jpeg.JpegOptions._fields if name in attrs}
        )

    def __call__(self, contents: Strings, crop_window: Array | None = None) -> Array:
        if crop_window is not None:
            check_vector(Shape(crop_window.shape), 4, "crop_window")
        try:
            pixels = self._pixels(scalar(contents, "contents"), crop_window)
        except ImageError as error:
            raise self._origins.blame_content(error, contents) from None
        return self._finished(
            pixels if pixels.ndim == 4 or not self._gives_frames else pixels[None]
        )

    def on_block(self, contents: Batched) -> Column | None:
        """Small PNGs of one size, as in CIFAR or MNIST, take one call of the codec between them."""
        if not isinstance(contents, Dense) or contents.element_shape or self._gives_frames:
            return None
        if contents.tensor.lengths.max() > _SMALL_FILE_BYTES or "PNG" not in self._kinds:
            return None
        files = contents.tensor.items()
        if any(_kind_of(data) != "PNG" for data in files):
            return None
        from graphdsl.executor.formats.image import png

        images = png.decode_alike(files, self._channels, self._png_bits)
        return None if images is None else Dense(self._finished(images))

    def _pixels(self, data: bytes, window: Array | None) -> Array:
        kind, channels = _kind_of(data), self._channels
        if kind not in self._kinds:
            wanted = f"wanted an image file ({', '.join(self._kinds)})"
            if kind:
                raise ImageError(f"{wanted}, found a {kind}; decode_image takes any kind")
            found = f"data that starts with {data[:16]!r}" if data else "no data"
            fix = reading_fix(data) or "convert it, or skip it with ignore_errors()"
            raise ImageError(f"{wanted}, found {found}; {fix}")
        if kind == "JPEG":
            box = None if window is None else window.tolist()
            return jpeg.decode(data, channels, self._options, box)
        if kind == "BMP":
            return bmp.decode(data, channels)
        from graphdsl.executor.formats.image import gif, png, webp

        if kind == "PNG":
            return png.decode(data, channels, self._png_bits)
        if kind == "WebP" and self._dtype is not UINT8:
            raise ImageError(f"a WebP can only be decoded to uint8, not {self._dtype}")
        decode = gif.decode if kind == "GIF" else webp.decode
        frames = decode(data, channels, first_only=self._expands is False)
        if self._expands or self._gives_frames:
            return frames
        if len(frames) > 1:
            raise ImageError(
                f"wanted one image, found a {kind} of {len(frames)} frames; "
                "decode_image with expand_animations=False takes the first"
            )
        still: Array = frames[0]
        return still

    def _finished(self, pixels: Array) -> Array:
        if pixels.dtype == self._dtype.numpy:
            return pixels
        if self._dtype is UINT16:
            return pixels * np.uint16(256)
        return pixels * np.float32(1 / np.iinfo(pixels.dtype).max)


def _kind_of(data: bytes) -> str | None:
    found = _KIND.match(data)
    return found.lastgroup if found else None


@kernel_factory(*_KINDS_TAKEN)
def decode(*, site: Site, runtime: Runtime, keywords: dict[str, Any]) -> Kernel:
    return _Decode(site.node.op, keywords, Origins.of(runtime.resources).for_decoder())


block_rule("DecodeImage", "DecodeJpeg", "DecodePng")(_Decode.on_block)


@kernel_factory("ExtractJpegShape")
def extract_jpeg_shape(*, output_type: DType[Any], runtime: Runtime) -> Kernel:
    origins = Origins.of(runtime.resources).for_decoder()

    def run(contents: Strings) -> Array:
        try:
            header = read_header(scalar(contents, "contents"))
        except ImageError as error:
            raise origins.blame_content(error, contents) from None
        return np.array([header.height, header.width, header.channels], output_type.numpy)

    return run


@kernel_factory("EncodeJpeg", "EncodeJpegVariableQuality")
def encode_jpeg(*, keywords: dict[str, Any]) -> Kernel:
    options = jpeg.EncodingOptions(
        **{name: keywords[name] for name in jpeg.EncodingOptions._fields if name in keywords}
    )

    def run(image: Array, quality: Array | None = None) -> Strings:
        level = keywords["quality"] if quality is None else scalar(quality, "quality")
        check_jpeg(Shape(image.shape), level, keywords.get("format", b""))
        _check_sides(image, "JPEG", 65_500)
        return Strings.scalar(jpeg.encode(image, level, options))

    return run


@kernel("EncodePng")
def encode_png(image: Array, *, compression: int) -> Strings:
    png_files_shape(Shape(image.shape))
    batch = image.shape[:-3]
    if math.prod(batch):
        _check_sides(image, "PNG", 1_000_000)
    return Strings.of(
        [png_writer.encode(image[at], compression) for at in np.ndindex(batch)], batch
    )


def _check_sides(image: Array, kind: str, most: int) -> None:
    sides = image.shape[-3:-1]
    if not 0 < min(sides) <= max(sides) <= most:
        raise InternalError(f"the sides of a {kind} must be from 1 to {most:,}, not {list(sides)}")
