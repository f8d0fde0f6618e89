"""Decodes and encodes JPEG with libjpeg-turbo, as TensorFlow does."""

from __future__ import annotations

import io
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from graphdsl.executor.formats.image.faults import ImageError, check_size, damaged
from graphdsl.executor.formats.image.jpeg_header import END, JpegHeader, read_header
from graphdsl.ops_defs.tensors import Array

# libjpeg's warnings that say nothing against the pixels. Any other means that some are lost.
_HARMLESS = ("extraneous bytes before marker", "Invalid SOS parameters for sequential")
_RARE_SAMPLING = "Could not determine subsampling"
_COLOR_SPACES = {1: "GRAY", 3: "RGB", 4: "CMYK"}
_DENSITY_AT = 13  # in the JFIF segment: a byte for the unit, and two for each density


class JpegOptions(NamedTuple):
    """The attrs of `DecodeJpeg`."""

    ratio: int = 1
    fancy_upscaling: bool = True
    try_recover_truncated: bool = False
    acceptable_fraction: float = 1.0
    dct_method: bytes = b""

    @property
    def is_fast(self) -> bool:
        return self.dct_method != b"INTEGER_ACCURATE"


def decode(
    data: bytes, channels: int, options: JpegOptions, window: Sequence[int] | None = None
) -> Array:
    """The image, or its part `[top, left, height, width]`. 0 channels stands for its own 1 or 3."""
    header = read_header(data)
    channels = channels or min(header.channels, 3)
    if channels not in ((3,) if header.channels == 4 else (1, 3)):
        kind = "CMYK JPEG" if header.channels == 4 else "JPEG"
        raise ImageError(f"a {kind} cannot be decoded to {channels} channels; pass channels=3")
    check_size("JPEG", header.height, header.width, max(header.channels, channels))
    decoder = _Decoder(header, 4 if header.channels == 4 else channels, options)
    top, left, height, width = window or (0, 0, *decoder.size)
    if not (
        0 <= top < top + height <= decoder.size[0] and 0 <= left < left + width <= decoder.size[1]
    ):
        raise ImageError(
            f"crop_window {[top, left, height, width]} must be a top, left, height and width "
            f"within the image, which is {decoder.size[0]} high and {decoder.size[1]} wide"
        )
    scans = memoryview(data)[header.scans :]
    if data.endswith(END) or data.find(END, header.scans) >= 0:
        pixels = decoder.rows_until(scans, top + height)
    else:
        pixels = decoder.rows_of_cut(bytes(scans), range(top, top + height))
    pixels = pixels[top : top + height, left : left + width]
    return _without_black(pixels, header) if header.channels == 4 else pixels


class _Decoder:
    def __init__(self, header: JpegHeader, channels: int, options: JpegOptions) -> None:
        self._header = header
        self._channels = channels
        self._options = options
        self.size = -(-header.height // options.ratio), -(-header.width // options.ratio)

    def rows_until(self, scans: memoryview, bottom: int) -> Array:
        """At least the rows above `bottom`."""
        header, options = self._header, self._options
        # The decoder stops at the height in the header. Colours are smoothed with two rows below.
        stops = header.is_one_scan and options.ratio == 1 and bottom + 2 < header.height
        file = header.file_with(scans, bottom + 2 if stops else header.height)
        pixels = np.empty((bottom + 2 if stops else self.size[0], *self._row), np.uint8)
        try:
            return self._into(pixels, file, strict=True)
        except ValueError as error:
            complaint = str(error)
        if header.is_one_scan and complaint.endswith("extraneous bytes before marker 0xd9"):
            return pixels  # bytes were left over after the last row
        is_harmless = any(words in complaint for words in (*_HARMLESS, _RARE_SAMPLING))
        if not is_harmless and not options.try_recover_truncated:
            raise damaged("JPEG", complaint)
        return self._leniently(file, len(pixels))

    def rows_of_cut(self, scans: bytes, wanted: range) -> Array:
        """What is lost is grey if the user asked to recover it, and else black."""
        header, options, height = self._header, self._options, self.size[0]
        may_be_partial = options.acceptable_fraction < 1 and header.is_one_scan
        if not options.try_recover_truncated and not may_be_partial:
            raise damaged("JPEG", "it has no end; try_recover_truncated would keep what is there")
        pixels = self._leniently(header.file_with(scans + END, header.height), height)
        if options.try_recover_truncated:
            return pixels
        # The rows that are there are those that do not depend on what follows the cut.
        other = self._leniently(header.file_with(scans + b"\xaa" * 64 + END, header.height), height)
        first_lost = min(np.flatnonzero((pixels != other).any((1, 2))), default=height - 1)
        down = max(factors[1] for factors in header.sampling)
        unit = 8 * down // options.ratio
        context = 2 if down == 2 and options.fancy_upscaling and options.ratio == 1 else 0
        kept = max((first_lost + context // 2) // unit * unit - context, 0)
        if max(kept - wanted.start, 0) < options.acceptable_fraction * len(wanted):
            raise damaged("JPEG", f"only {kept} of its {height} rows are there")
        pixels[kept:] = 0
        if self._channels == 4 and not header.is_from_adobe:
            pixels[kept:] = 255
        return pixels

    @property
    def _row(self) -> tuple[int, int]:
        return self.size[1], self._channels

    def _leniently(self, file: bytes, height: int) -> Array:
        # After a warning the library hides a failure too, which only unwritten pixels then show.
        buffers = (np.full((height, *self._row), fill, np.uint8) for fill in (0, 255))
        try:
            pixels, again = (self._into(each, file, strict=False) for each in buffers)
        except ValueError as error:
            if _RARE_SAMPLING not in str(error):
                raise damaged("JPEG", error) from None
            from graphdsl.executor.formats.image import jpeg_sampling

            return jpeg_sampling.decode(file, self._channels, self._options)
        if not np.array_equal(pixels[-1], again[-1]):
            raise damaged("JPEG", "its scans cannot be read to the end")
        return pixels

    def _into(self, pixels: Array, file: bytes, *, strict: bool) -> Array:
        options = self._options
        simplejpeg.decode_jpeg(
            file,
            _COLOR_SPACES[self._channels],
            options.is_fast,
            not options.fancy_upscaling,
            *(self.size if options.ratio > 1 else (0, 0)),
            buffer=pixels,
            strict=strict,
        )
        return pixels


def _without_black(inks: Array, header: JpegHeader) -> Array:
    """RGB from CMYK, which Adobe's programs store inverted."""
    light = (inks if header.is_from_adobe else ~inks).astype(np.uint16)
    return (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)


class EncodingOptions(NamedTuple):
    """The attrs of `EncodeJpeg`."""

    progressive: bool = False
    optimize_size: bool = False
    chroma_downsampling: bool = True
    density_unit: bytes = b"in"
    x_density: int = 300
    y_density: int = 300
    xmp_metadata: bytes = b""


def encode(pixels: Array, quality: int, options: EncodingOptions) -> bytes:
    """A file of an image with 1 or 3 channels."""
    from PIL import Image

    file, is_grey = io.BytesIO(), pixels.shape[2] == 1
    Image.fromarray(pixels[..., 0] if is_grey else pixels).save(
        file,
        "JPEG",
        quality=max(quality, 1),
        progressive=options.progressive,
        optimize=options.optimize_size,
        subsampling="4:2:0" if options.chroma_downsampling and not is_grey else "4:4:4",
        xmp=options.xmp_metadata,
    )
    unit = 1 if options.density_unit == b"in" else 2
    file.seek(_DENSITY_AT)  # Pillow knows only inches
    file.write(struct.pack(">BHH", unit, options.x_density % 65536, options.y_density % 65536))
    return file.getvalue()
