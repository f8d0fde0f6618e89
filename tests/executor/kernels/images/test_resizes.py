import itertools

import numpy as np
import pytest

from tests.images import assert_as_tensorflow, floats, picture, run_op
from tests.support import add, assert_runs_on_blocks, evaluate, fails

RAMP = np.array([0, 12, 24, 36], np.uint8).reshape(1, 1, 4, 1)
HALF = {"half_pixel_centers": True}
RESIZES = ["ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor", "ResizeArea"]
FILTERS = [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
]
FILL_MODES = ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]


@pytest.mark.parametrize(
    ("op", "width", "attrs", "expected"),
    [
        ("ResizeBilinear", 8, HALF, [0, 3, 9, 15, 21, 27, 33, 36]),
        ("ResizeBilinear", 8, {}, [0, 6, 12, 18, 24, 30, 36, 36]),
        ("ResizeBilinear", 7, {"align_corners": True}, [0, 6, 12, 18, 24, 30, 36]),
        ("ResizeNearestNeighbor", 2, HALF, [12, 36]),
        ("ResizeNearestNeighbor", 3, {"align_corners": True}, [0, 24, 36]),
        ("ResizeArea", 3, {}, [3, 18, 33]),
        ("ResizeBicubic", 2, HALF, [84 / 17, 528 / 17]),
        ("ResizeBicubic", 8, {}, [0, 4.875, 12, 18, 24, 31.125, 36, 37.125]),
    ],
)
@pytest.mark.parametrize("channels", [1, 3, 4, 5])
def test_a_ramp_along_either_axis(op, width, attrs, expected, channels):
    images = RAMP.repeat(channels, 3)
    across = run_op(op, images, [1, width], **attrs)[0, 0]
    down = run_op(op, images.swapaxes(1, 2), [width, 1], **attrs)[0, :, 0]
    np.testing.assert_allclose([across.T, down.T], [[expected] * channels] * 2, 1e-6)


def test_scale_and_translate():
    def run(width, scale, shift, **attrs):
        found = run_op("ScaleAndTranslate", RAMP, [1, width], [1.0, scale], [0.0, shift], **attrs)
        return found.ravel()

    np.testing.assert_allclose(run(2, 0.5, 0.0, kernel_type="triangle"), [60 / 7, 192 / 7], 1e-6)
    assert run(2, 0.5, 0.0, kernel_type="triangle", antialias=False).tolist() == [6, 30]
    assert run(4, 1.0, -2.0, kernel_type="box").tolist() == [24, 36, 0, 0]
    with fails("INVALID_ARGUMENT", "kernel_type must be one of"):
        run(2, 0.5, 0.0, kernel_type="sharp")
    with fails("INVALID_ARGUMENT", "scale must be positive"):
        run(2, 0.0, 0.0)


@pytest.mark.parametrize("op", RESIZES)
def test_a_view_is_resized_as_its_copy_is(ops, op):
    for pixels in (picture(9, 12, 4)[None], floats(2, 9, 12, 4)):
        images = ops.placeholder(ops.constant(pixels).dtype)
        for index in (np.s_[:, 1:7, ::-1, :3], np.s_[:, ::-2, 2:, ::2]):
            found = evaluate(add(ops, op, images[index], [5, 14]).output, {images: pixels})
            np.testing.assert_array_equal(found, run_op(op, pixels[index].copy(), [5, 14]))


@pytest.mark.parametrize("op", RESIZES)
def test_small_images_are_resized_together(ops, op):
    assert_runs_on_blocks(
        ops, lambda x: add(ops, op, x, [5, 3]).output, list(floats(4, 2, 4, 6, 3))
    )


def test_bad_resizes(ops):
    with fails("INVALID_ARGUMENT", "size must be positive"):
        ops.image.resize_bilinear(RAMP, [0, 2])
    with fails("INVALID_ARGUMENT", "cannot both be set"):
        ops.image.resize_bilinear(RAMP, [2, 2], align_corners=True, **HALF)
    with fails("INVALID_ARGUMENT", "cannot be empty"):
        run_op("ResizeArea", RAMP[:, :0], [2, 2])
    with fails("INVALID_ARGUMENT", "too large"):
        run_op("ResizeBicubic", RAMP, [2**31 - 1] * 2)


def test_crop_and_resize():
    boxes = np.float32([[0, 1, 0, 0], [0, 0.5, 0, 1.5]])
    found = run_op("CropAndResize", RAMP, boxes, [0, 0], [1, 3], extrapolation_value=-1.0)
    assert found[:, 0, :, 0].tolist() == [[36, 18, 0], [18, 36, -1]]
    nearest = run_op("CropAndResize", RAMP, boxes[:1], [0], [1, 3], method="nearest")
    assert nearest.ravel().tolist() == [36, 24, 0]
    with fails("OUT_OF_RANGE", "box_ind holds 1"):
        run_op("CropAndResize", RAMP, boxes, [0, 1], [1, 3])


@pytest.mark.parametrize(
    ("interpolation", "fill_mode", "shift", "expected"),
    [
        ("NEAREST", "CONSTANT", 2, [24, 36, 7, 7]),
        ("NEAREST", "NEAREST", 2, [24, 36, 36, 36]),
        ("NEAREST", "REFLECT", -2, [12, 0, 0, 12]),
        ("NEAREST", "WRAP", 2, [24, 36, 0, 12]),
        ("BILINEAR", "CONSTANT", 0.5, [6, 18, 30, 21]),
    ],
)
def test_a_shift(ops, interpolation, fill_mode, shift, expected):
    matrix = np.float32([[1, 0, shift, 0, 1, 0, 0, 0]])
    moved = ops.image.projective_transform(
        RAMP, matrix, [1, 4], 7, interpolation, fill_mode=fill_mode
    )
    assert evaluate(moved).ravel().tolist() == expected


@pytest.mark.parametrize("fill_mode", FILL_MODES)
@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
def test_a_wild_transform_reads_only_the_image_and_the_fill(interpolation, fill_mode):
    wild = np.random.default_rng(0).choice([0, 0, 0, 1, -3e38, 1e12, np.inf, np.nan], (60, 8))
    inputs = np.full((60, 3, 4, 3), 200, np.uint8), wild.astype(np.float32), [5, 5]
    attrs = {"interpolation": interpolation, "fill_mode": fill_mode}
    assert set(run_op("ImageProjectiveTransformV2", *inputs, **attrs).flat) == {0, 200}


def test_each_element_of_a_block_has_its_own_transform(ops):
    def warp(images, transform):
        return ops.image.projective_transform(images, transform, [4, 4], 0.5, "BILINEAR")

    assert_runs_on_blocks(ops, warp, list(floats(3, 2, 5, 5, 3)), list(floats(3, 1, 8)))


def batches():
    yield picture(23, 31)[None]
    yield picture(40, 9, 1)[None]
    yield floats(2, 11, 14, 4)
    yield floats(1, 1, 6, 5, dtype=np.float64)
    yield floats(1, 6, 6, 2, dtype=np.float16)
    yield (floats(1, 8, 5, 3) * 1e6).astype(np.int32)
    yield floats(0, 3, 3, 3)


@pytest.mark.peer
@pytest.mark.parametrize("op", RESIZES)
def test_resizes_equal_tensorflows_to_the_last_bit(op):
    grids = [{}, {"align_corners": True}, *([HALF] if op != "ResizeArea" else [])]
    for images, size, grid in itertools.product(batches(), ([7, 50], [61, 4], [1, 1]), grids):
        assert_as_tensorflow(op, images, size, **grid)


@pytest.mark.peer
@pytest.mark.parametrize("name", FILTERS)
def test_filters_equal_tensorflows(name):
    for images, antialias in itertools.product(batches(), (False, True)):
        inputs = images, [9, 40], np.float32([0.37, 1.7]), np.float32([1.3, -2])
        assert_as_tensorflow("ScaleAndTranslate", *inputs, kernel_type=name, antialias=antialias)


@pytest.mark.peer
@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_crops_equal_tensorflows(method):
    boxes = floats(6, 4) * 1.4 - 0.2
    for images, size in itertools.product(batches(), ([5, 8], [1, 1])):
        inputs = images, boxes, [0] * 6, size
        assert_as_tensorflow("CropAndResize", *inputs, method=method, extrapolation_value=3.0)
    assert_as_tensorflow("CropAndResize", RAMP, boxes[:0], np.zeros(0, np.int32), [2, 2])


@pytest.mark.peer
@pytest.mark.parametrize("fill_mode", FILL_MODES)
@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
def test_warps_equal_tensorflows(interpolation, fill_mode):
    attrs = {"interpolation": interpolation, "fill_mode": fill_mode}
    matrices = [[1.7, -2.4, 3, 2.3, -1.1, -4.5, 0.01, 0.02]], [[0.5, 0, -6, 0, 1, 0.5, -0.25, 0]]
    for images, matrix in itertools.product(batches(), np.float32(matrices)):
        assert_as_tensorflow("ImageProjectiveTransformV2", images, matrix, [30, 20], **attrs)
        assert_as_tensorflow("ImageProjectiveTransformV3", images, matrix, [30, 20], 9.6, **attrs)
