"""Ops that move square tiles of pixels into the channels, and back."""

from __future__ import annotations

from typing import Any

from graphdsl.executor.kernels.images.batches import image_by_image
from graphdsl.executor.kernels.images.windows import check_channels_last
from graphdsl.executor.registry import block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.images.tiles import retiled_shape
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor, rearrange


@kernel("SpaceToDepth", "DepthToSpace")
def retile(input: Tensor, *, block_size: int, site: Site, keywords: dict[str, Any]) -> Tensor:
    check_channels_last(keywords, InvalidArgumentError)
    to_depth, side = site.node.op == "SpaceToDepth", block_size
    dims: Any = retiled_shape(Shape(input.shape), keywords, to_depth=to_depth).dims
    batch, rows, columns, depth = dims if to_depth else input.shape
    middle = (side, columns) if to_depth else (columns, side)
    split = batch, rows, *middle, depth // side
    return rearrange(input, lambda array: array.reshape(split).swapaxes(2, 3).reshape(dims))


block_rule("SpaceToDepth", "DepthToSpace")(image_by_image)
