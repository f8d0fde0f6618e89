import itertools

import numpy as np
import pytest

from tests.images import assert_as_tensorflow, floats, run_op
from tests.support import add, assert_runs_on_blocks, elements, fails, traced

CORNER = np.float32([[[0, 0, 0.25, 0.25]]])
STATELESS = "StatelessSampleDistortedBoundingBox"


def crops(ops, count, **attrs):
    def crop(_):
        return ops.image.draw_crop([60, 80, 3], CORNER, 0.9, seed=1, seed2=2, **attrs)

    source = ops.data.range(count).handle
    return elements(ops.data.map_dataset(source, *traced(ops, source, crop)))


def test_crops_keep_to_what_was_asked_for_however_the_pipeline_is_tuned(ops):
    found = crops(ops, 40, area_range=[0.2, 0.6], aspect_ratio_range=[1.0, 2.0], max_attempts=900)
    assert len({tuple(size) for _, size, _ in found}) > 30
    for (top, left, zero), (height, width, rest), [[box]] in found:
        assert (zero, rest) == (0, -1)
        assert 0.2 <= height * width / 4800 <= 0.6 and height <= width <= 2 * height
        assert (15 - top) * (20 - left) >= 0.9 * 300
        assert box == pytest.approx([top / 60, left / 80, (top + height) / 60, (left + width) / 80])


def test_the_whole_image_is_the_last_resort(ops):
    assert crops(ops, 1, area_range=[0.01, 0.02]) == [([0, 0, 0], [60, 80, -1], [[[0, 0, 1, 1]]])]


def test_stateless_crops_run_on_blocks(ops):
    def crop(size, seed):
        return list(add(ops, STATELESS, size, CORNER, 0.1, seed).outputs)

    assert_runs_on_blocks(
        ops, crop, [[30 + n, 50, 3] for n in range(5)], [[n, 7] for n in range(5)]
    )


@pytest.mark.parametrize(
    ("boxes", "attrs", "words"),
    [
        (CORNER[:, :0], {}, "there is no box"),
        (CORNER + 1, {}, "holds 1.25"),
        (CORNER, {"area_range": [0.5, 2.0]}, "two positive numbers up to 1"),
        (CORNER, {"max_attempts": 0}, "must be positive"),
    ],
)
def test_bad_wishes(boxes, attrs, words):
    with fails("INVALID_ARGUMENT", words):
        run_op(STATELESS, [9, 9, 3], boxes, 0.1, [1, 2], **attrs)


def test_non_max_suppression():
    boxes = np.float32([[0, 0, 2, 2], [2, 2.1, 0, 0.1], [0, 1, 2, 3], [5, 5, 6, 6], [7, 7, 8, 8]])
    scores = np.float32([0.8, 0.9, 0.5, 0.5, 0.1])
    assert run_op("NonMaxSuppressionV3", boxes, scores, 9, 0.5, 0.1).tolist() == [1, 2, 3]
    assert run_op("NonMaxSuppressionV3", boxes, scores, 2, 0.2, 0.0).tolist() == [1, 3]
    with fails("INVALID_ARGUMENT", "iou_threshold must be from 0 to 1"):
        run_op("NonMaxSuppressionV3", boxes, scores, 2, 1.5, 0.0)


@pytest.mark.peer
def test_boxes_equal_tensorflows():
    sizes = [375, 500, 3], [7, 90, 1], np.uint8([40, 30, 3]), [0, 4, 3], [-1, 4, 3]
    for seed, (size, boxes) in enumerate(itertools.product(sizes, (CORNER, floats(2, 3, 4)) * 4)):
        assert_as_tensorflow(STATELESS, size, boxes, 0.3, [seed, 5])
        assert_as_tensorflow("SampleDistortedBoundingBoxV2", size, boxes, 0.3, seed=seed, seed2=3)
    for dtype, limit, overlap in itertools.product(("f2", "f4"), (-1, 0, 7, 99), (0.0, 0.3, 1.0)):
        boxes, scores = floats(60, 4, dtype=dtype), np.round(floats(60, dtype=dtype), 1)
        assert_as_tensorflow("NonMaxSuppressionV3", boxes, scores, limit, overlap, 0.25)
