"""Ops that choose boxes. A box is `[top, left, bottom, right]`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphdsl.ops_defs.attributes import Bool, FloatList, Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs, op
from graphdsl.ops_defs.dtypes import FLOAT16, FLOAT32, INDICES, INT32, SIGNED, UINT8
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.images.files import check_vector
from graphdsl.ops_defs.families.images.resizes import box_count
from graphdsl.ops_defs.shapes import VECTOR, Shape, ShapeError
from graphdsl.ops_defs.traits import Draws, DrawsBySeed

_SAMPLED: Args = {"image_size": "T", "bounding_boxes": FLOAT32, "min_object_covered": FLOAT32}
_CROP: Args = {"begin": "T", "size": "T", "bboxes": FLOAT32}
_WISHES: AttrSpecs = {
    "T": Type(allowed=(UINT8, *SIGNED)),
    "aspect_ratio_range": FloatList((0.75, 1.33)),
    "area_range": FloatList((0.05, 1.0)),
    "max_attempts": Int(100),
    "use_image_if_no_bounding_boxes": Bool(False),
}


@op(
    "SampleDistortedBoundingBoxV2",
    inputs=_SAMPLED,
    outputs=_CROP,
    attrs={**_WISHES, "seed": Int(0), "seed2": Int(0)},
    traits=[Draws],
    builder="image.draw_crop",
    doc="The op behind `sample_distorted_bounding_box`, with both of its seeds.",
)
@op(
    "StatelessSampleDistortedBoundingBox",
    inputs={**_SAMPLED, "seed": "Tseed"},
    outputs=_CROP,
    attrs={**_WISHES, "Tseed": Type(allowed=INDICES)},
    traits=[DrawsBySeed],
    builder="image.stateless_draw_crop",
    doc="The op behind `stateless_sample_distorted_bounding_box`.",
)
def sample_crop(c: RuleContext) -> list[Shape]:
    check_wishes(c.attrs)
    check_sampled(c.shape("image_size"), c.shape("bounding_boxes"))
    c.expect_scalars("min_object_covered")
    if c.has_input("seed"):
        check_vector(c.shape("seed"), 2, "seed")
    return [Shape([3]), Shape([3]), Shape([1, 1, 4])]


def check_wishes(attrs: Mapping[str, Any]) -> None:
    for name, most, bounds in (
        ("aspect_ratio_range", float("inf"), ""),
        ("area_range", 1, " up to 1"),
    ):
        if len(attrs[name]) != 2 or not all(0 < each <= most for each in attrs[name]):
            raise InvalidArgumentError(
                f"{name} must be two positive numbers{bounds}, but is {list(attrs[name])}"
            )
    if attrs["max_attempts"] < 1:
        raise InvalidArgumentError(f"max_attempts must be positive, but is {attrs['max_attempts']}")


def check_sampled(image_size: Shape, boxes: Shape) -> None:
    check_vector(image_size, 3, "image_size")
    if not boxes.is_compatible_with(Shape([None, None, 4])):
        raise ShapeError(f"bounding_boxes must have shape [?, ?, 4], but has {boxes}")


_SCORES = Type(FLOAT32, allowed=(FLOAT16, FLOAT32))


@op(
    "NonMaxSuppressionV3",
    inputs={
        "boxes": "T",
        "scores": "T",
        "max_output_size": INT32,
        "iou_threshold": "T_threshold",
        "score_threshold": "T_threshold",
    },
    outputs={"selected_indices": INT32},
    attrs={"T": _SCORES, "T_threshold": _SCORES},
    builder="image.suppress_overlaps",
)
def non_max_suppression(c: RuleContext) -> Shape:
    """The op behind `non_max_suppression`."""
    box_count(c.shape("boxes"), c.shape("scores"), "scores")
    c.expect_scalars("max_output_size", "iou_threshold", "score_threshold")
    return VECTOR
