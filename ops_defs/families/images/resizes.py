"""Ops that resize, crop and warp a batch of images `[batch, height, width, channels]`."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Bool, Float, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs, op
from graphdsl.ops_defs.dtypes import (
    BFLOAT16,
    FLOAT32,
    FLOATS,
    INDICES,
    INT32,
    SIGNED,
    UINT8,
    UINT16,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.images.files import check_vector
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import Moves

_PIXELS = (*SIGNED, UINT8, UINT16, *FLOATS)
_RESIZED: Args = {"images": "T", "size": INT32}
_CORNERS: AttrSpecs = {"T": Type(allowed=_PIXELS), "align_corners": Bool(False)}
_GRID: AttrSpecs = {**_CORNERS, "half_pixel_centers": Bool(False)}


@op(
    "ResizeBilinear",
    inputs=_RESIZED,
    outputs={"resized_images": FLOAT32},
    attrs=_GRID,
    builder="image.resize_bilinear",
    doc="Blends the four nearest pixels. `resize` is the usual way to it.",
)
@op(
    "ResizeBicubic",
    inputs=_RESIZED,
    outputs={"resized_images": FLOAT32},
    attrs=_GRID,
    builder="image.resize_bicubic",
    doc="Weighs the sixteen nearest pixels by a cubic. `resize` is the usual way to it.",
)
@op(
    "ResizeNearestNeighbor",
    inputs=_RESIZED,
    outputs={"resized_images": "T"},
    attrs=_GRID,
    builder="image.resize_nearest_neighbor",
    doc="Takes the nearest pixel. `resize` is the usual way to it.",
)
@op(
    "ResizeArea",
    inputs=_RESIZED,
    outputs={"resized_images": FLOAT32},
    attrs=_CORNERS,
    builder="image.resize_area",
    doc="Averages the pixels under each new one. `resize` is the usual way to it.",
)
@op(
    "ScaleAndTranslate",
    inputs={**_RESIZED, "scale": FLOAT32, "translation": FLOAT32},
    outputs={"resized_images": FLOAT32},
    attrs={"T": Type(allowed=_PIXELS), "kernel_type": String(b"lanczos3"), "antialias": Bool(True)},
    traits=[Moves],
    builder="image.scale_and_translate",
    doc="""Scales images about their top left corner, moves them, and takes `size` of the result.

`kernel_type` is `lanczos1`, `lanczos3`, `lanczos5`, `gaussian`, `box`, `triangle`, `keyscubic` or
`mitchellcubic`.""",
)
def resize(c: RuleContext) -> Shape:
    check_grid(c.attrs.get("align_corners", False), c.attrs.get("half_pixel_centers", False))
    return resized_shape(c.shape("images"), c.shape("size"), c.entries("size"))


def check_grid(align_corners: bool, half_pixel_centers: bool) -> None:
    if align_corners and half_pixel_centers:
        raise InvalidArgumentError("align_corners and half_pixel_centers cannot both be set")


def resized_shape(
    images: Shape, size: Shape, sides: Sequence[Dim] | None, what: str = "size"
) -> Shape:
    """The shape of the images with the new height and width in `sides`, whose shape is `size`."""
    images = images.with_rank(4, "images")
    check_vector(size, 2, what)
    if any(side is not None and side < 1 for side in sides or ()):
        raise ShapeError(f"{what} must be positive, but is {Shape(sides)}")
    return Shape([images[0], *(sides or (None, None)), images[3]])


@op(
    "CropAndResize",
    inputs={"image": "T", "boxes": FLOAT32, "box_ind": INT32, "crop_size": INT32},
    outputs={"crops": FLOAT32},
    attrs={
        "T": Type(allowed=[each for each in _PIXELS if each is not BFLOAT16]),
        "method": String(b"bilinear", allowed=(b"bilinear", b"nearest")),
        "extrapolation_value": Float(0.0),
    },
    traits=[Moves],
    builder="image.resize_boxes",
)
def crop_and_resize(c: RuleContext) -> Shape:
    """The op behind `crop_and_resize`."""
    crops = resized_shape(
        c.shape("image"), c.shape("crop_size"), c.entries("crop_size"), "crop_size"
    )
    return crops[1:].prepend(box_count(c.shape("boxes"), c.shape("box_ind"), "box_ind"))


def box_count(boxes: Shape, others: Shape, what: str) -> Dim:
    """How many boxes a matrix holds, for each of which the vector `what` has an entry."""
    if not boxes.is_compatible_with(Shape([None, 4])):
        raise ShapeError(f"boxes must be a matrix with 4 columns, but has shape {boxes}")
    return merge_dims(boxes[0], others.with_rank(1, what)[0], f"the lengths of boxes and {what}")


_WARPED: Args = {"images": "dtype", "transforms": FLOAT32, "output_shape": INT32}
_WARP: AttrSpecs = {
    "dtype": Type(allowed=(UINT8, *INDICES, *FLOATS)),
    "interpolation": String(allowed=(b"NEAREST", b"BILINEAR")),
    "fill_mode": String(b"CONSTANT", allowed=(b"CONSTANT", b"NEAREST", b"REFLECT", b"WRAP")),
}


@op(
    "ImageProjectiveTransformV2",
    inputs=_WARPED,
    outputs={"transformed_images": "dtype"},
    attrs=_WARP,
    traits=[Moves],
    doc="`ImageProjectiveTransformV3` with a fill of zero.",
)
@op(
    "ImageProjectiveTransformV3",
    inputs={**_WARPED, "fill_value": FLOAT32},
    outputs={"transformed_images": "dtype"},
    attrs=_WARP,
    traits=[Moves],
    builder="image.projective_transform",
)
def projective_transform(c: RuleContext) -> Shape:
    """Warps images by one row `[a, b, c, d, e, f, g, h]` of `transforms`, or one for each.

    The new pixel at `(x, y)` comes from `(a*x + b*y + c, d*x + e*y + f) / (g*x + h*y + 1)`.
    """
    c.expect_scalars("fill_value")
    size = c.shape("output_shape"), c.entries("output_shape")
    return warped_shape(c.shape("images"), c.shape("transforms"), *size)


def warped_shape(
    images: Shape, transforms: Shape, size: Shape, sides: Sequence[Dim] | None
) -> Shape:
    shape = resized_shape(images, size, sides, "output_shape")
    if not any(transforms.is_compatible_with(Shape([rows, 8])) for rows in (1, shape[0])):
        raise ShapeError(
            f"transforms must have one row of 8, or one for each of the images {images}, "
            f"but has shape {transforms}"
        )
    return shape
