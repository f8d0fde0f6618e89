"""Ops that move square tiles of pixels into the channels, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import AttrSpecs, op
from graphdsl.ops_defs.families.images.windows import ANY_FORMAT, channels_last, in_format, product
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError

_ATTRS: AttrSpecs = {"T": Type(), "block_size": Int(minimum=2), "data_format": ANY_FORMAT}


@op(
    "SpaceToDepth",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs=_ATTRS,
    builder="image.space_to_depth",
    doc="Makes one pixel of each square of `block_size`, with all their channels.",
)
@op(
    "DepthToSpace",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs=_ATTRS,
    builder="image.depth_to_space",
    doc="Spreads the channels of each pixel over a square of `block_size`.",
)
def retile(c: RuleContext) -> Shape:
    return retiled_shape(c.shape("input"), c.attrs, to_depth=c.op_name == "SpaceToDepth")


def retiled_shape(input: Shape, attrs: Mapping[str, Any], *, to_depth: bool) -> Shape:
    batch, height, width, channels = channels_last(input, attrs, "input")
    side = attrs["block_size"]

    def divided(size: Dim, by: int, what: str) -> Dim:
        if size is not None and size % by:
            raise ShapeError(f"the {what} must be a multiple of {by}, but input has shape {input}")
        return size and size // by

    if to_depth:
        sides = divided(height, side, "height"), divided(width, side, "width")
        return in_format([batch, *sides, product(channels, side, side)], attrs)
    depth = divided(channels, side * side, "number of channels")
    return in_format([batch, product(height, side), product(width, side), depth], attrs)
