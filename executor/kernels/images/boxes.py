"""Ops that choose boxes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.draws import DrawSource
from graphdsl.executor.kernels.images.batches import for_each_element
from graphdsl.executor.kernels.random.stateless import stateless_stream
from graphdsl.executor.native import image_boxes
from graphdsl.executor.random import Samples, Starts
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.images.boxes import check_sampled
from graphdsl.ops_defs.families.images.resizes import box_count
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, scalar

_WHOLE_IMAGE = np.array([[0, 0, 1, 1]], np.float32)
_PER_ATTEMPT = 4  # samples: a shape, a size and two places
_MAX_SIDE = (1 << 31) - 2


def _crops(
    sizes: Array,
    boxes: Array,
    covered: Array,
    attrs: Mapping[str, Any],
    draw: Callable[[int], Samples],
) -> list[Array]:
    """The op's outputs for each row of `sizes`. `draw` gives that many samples for each."""
    if sizes.shape[1:] != (3,) or boxes.shape[2:] != (4,):
        check_sampled(Shape(sizes.shape[1:]), Shape(boxes.shape))
    sides, objects = sizes[:, :2].astype(np.int64), boxes.reshape(-1, 4)
    if max(sides.view(np.uint64).ravel().tolist()) > _MAX_SIDE:
        raise InvalidArgumentError(f"image_size must be from 0 to {_MAX_SIDE}, but is {sizes[0]}")
    if not (least := scalar(covered, "min_object_covered")) >= 0:
        raise InvalidArgumentError(f"min_object_covered cannot be negative, but is {least}")
    if not objects.size and not attrs["use_image_if_no_bounding_boxes"]:
        raise InvalidArgumentError(
            "there is no box; give one, or set use_image_if_no_bounding_boxes"
        )
    if wrong := [each for each in objects.ravel().tolist() if not 0 <= each <= 1]:
        raise InvalidArgumentError(f"bounding_boxes must lie from 0 to 1, but holds {wrong[0]}")
    slices, corners = image_boxes.sample_crops(
        sides,
        objects if objects.size else _WHOLE_IMAGE,
        draw(_PER_ATTEMPT * attrs["max_attempts"]).reshape(len(sizes), -1),
        attrs["aspect_ratio_range"],
        attrs["area_range"],
        least,
    )
    begins, lengths = slices.astype(sizes.dtype)
    return [begins, lengths, corners.reshape(-1, 1, 1, 4)]


@kernel("SampleDistortedBoundingBoxV2", "StatelessSampleDistortedBoundingBox")
def sample_crop(
    image_size: Array,
    bounding_boxes: Array,
    min_object_covered: Array,
    seed: Array | None = None,
    *,
    keywords: dict[str, Any],
) -> tuple[Array, ...]:
    def draw(count: int) -> Samples:
        stream = keywords["draws"].reserve(count) if seed is None else stateless_stream(seed)
        return stream.samples(count)

    outputs = _crops(image_size[np.newaxis], bounding_boxes, min_object_covered, keywords, draw)
    return tuple(each[0] for each in outputs)


@block_rule("SampleDistortedBoundingBoxV2", "StatelessSampleDistortedBoundingBox")
def _sample_crop_on_block(
    run: Kernel,
    image_size: Batched,
    bounding_boxes: Batched,
    min_object_covered: Batched,
    seed: Batched | None = None,
    *,
    keywords: dict[str, Any],
    draws: DrawSource | None = None,
) -> tuple[Column, ...] | None:
    if isinstance(bounding_boxes, Column) or isinstance(min_object_covered, Column):
        return None
    count = count_of([image_size, seed])
    sizes = for_each_element(image_size, count, (3,))
    seeds = sizes if seed is None else for_each_element(seed, count, (2,))
    if sizes is None or seeds is None:
        return None

    def draw(each: int) -> Samples:
        expect_room(4 * count * each)
        if draws is None:
            return Starts.stateless(seeds).samples(np.full(count, each))
        return draws.reserve(count * each).samples(count * each)

    return tuple(map(Dense, _crops(sizes, bounding_boxes, min_object_covered, keywords, draw)))


@kernel("NonMaxSuppressionV3", gives_new=True)
def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_size: Array,
    iou_threshold: Array,
    score_threshold: Array,
) -> Array:
    box_count(Shape(boxes.shape), Shape(scores.shape), "scores")
    limit = scalar(max_output_size, "max_output_size")
    most, least = scalar(iou_threshold, "iou_threshold"), scalar(score_threshold, "score_threshold")
    if limit < 0:
        raise InvalidArgumentError(f"max_output_size cannot be negative, but is {limit}")
    if not 0 <= most <= 1:
        raise InvalidArgumentError(f"iou_threshold must be from 0 to 1, but is {most}")
    candidates = np.flatnonzero(scores > least).astype(np.int32)
    order = candidates[np.argsort(-scores[candidates], kind="stable")]
    corners = np.sort(boxes[order].astype(np.float32).reshape(-1, 2, 2), 1)
    return order[image_boxes.suppress(corners.reshape(-1, 4), limit, float(boxes.dtype.type(most)))]
