"""Ops that change the colours of float images."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import FLOAT16, FLOAT32, FLOATS
from graphdsl.ops_defs.shapes import Shape, ShapeError

_ADJUSTED = {"T": Type(FLOAT32, allowed=(FLOAT16, FLOAT32))}
_CONVERTED = {"T": Type(FLOAT32, allowed=FLOATS)}


@op(
    "AdjustContrastv2",
    inputs={"images": "T", "contrast_factor": FLOAT32},
    outputs={"output": "T"},
    attrs=_ADJUSTED,
    builder="image.adjust_float_contrast",
)
def adjust_contrast(c: RuleContext) -> Shape:
    """Scales each value's distance from the mean of its channel in its image."""
    c.expect_scalars("contrast_factor")
    return c.expect_rank_between("images", 3)


@op(
    "AdjustHue",
    inputs={"images": "T", "delta": FLOAT32},
    outputs={"output": "T"},
    attrs=_ADJUSTED,
    builder="image.adjust_float_hue",
    doc="Turns the hue of RGB images by `delta` of a whole turn.",
)
@op(
    "AdjustSaturation",
    inputs={"images": "T", "scale": FLOAT32},
    outputs={"output": "T"},
    attrs=_ADJUSTED,
    builder="image.adjust_float_saturation",
    doc="Scales the saturation of RGB images.",
)
def adjust_color(c: RuleContext) -> Shape:
    c.expect_scalars("delta", "scale")
    return with_three_channels(c.shape("images"), 3)


@op(
    "RGBToHSV",
    inputs={"images": "T"},
    outputs={"output": "T"},
    attrs=_CONVERTED,
    builder="image.rgb_to_hsv",
    doc="Hue, saturation and value from red, green and blue in the last axis, all from 0 to 1.",
)
@op(
    "HSVToRGB",
    inputs={"images": "T"},
    outputs={"output": "T"},
    attrs=_CONVERTED,
    builder="image.hsv_to_rgb",
    doc="Red, green and blue from hue, saturation and value in the last axis, all from 0 to 1.",
)
def convert_colors(c: RuleContext) -> Shape:
    return with_three_channels(c.shape("images"), 1)


def with_three_channels(images: Shape, least_rank: int) -> Shape:
    if images.with_rank_between(least_rank, None, "images")[-1] not in (None, 3):
        raise ShapeError(f"images must have 3 channels, but have shape {images}")
    return images[:-1] + Shape([3])
