import numpy as np
import pytest

import graphdsl as gd
from tests.images import floats, picture, saved
from tests.support import evaluate, fails

IMAGE = picture(10, 15)
GRID = np.arange(6, dtype=np.uint8).reshape(2, 3, 1)
SEED = [3, 4]
# Each function with arguments for it, which TensorFlow's function of that name takes too.
GEOMETRY = [
    *[("resize", [7, 19], method) for method in ("bilinear", "bicubic", "nearest", "area")],
    *[("resize", [4, 9], each) for each in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")],
    *[("resize", [4, 4], method, True, True) for method in ("bilinear", "bicubic", "lanczos3")],
    ("resize_with_pad", 8, 8),
    ("resize_with_pad", 13, 40, "nearest"),
    ("resize_with_crop_or_pad", 5, 20),
    ("resize_with_crop_or_pad", 13, 8),
    ("central_crop", 0.8),
    ("central_crop", 1.0),
    ("crop_to_bounding_box", 1, 2, 9, 4),
    ("pad_to_bounding_box", 1, 2, 11, 20),
    ("flip_left_right",),
    ("flip_up_down",),
    ("transpose",),
    *[("rot90", k) for k in (-1, 0, 1, 2)],
]
COLORS = [
    ("adjust_brightness", 0.3),
    ("adjust_contrast", 1.7),
    ("adjust_saturation", 0.4),
    ("adjust_hue", -0.2),
    ("adjust_gamma", 2.0, 1.2),
    ("per_image_standardization",),
    ("rgb_to_grayscale",),
]
RANDOM = [
    ("random_flip_left_right",),
    ("random_flip_up_down",),
    ("random_brightness", 0.3),
    ("random_hue", 0.3),
    ("random_contrast", 0.5, 1.5),
    ("random_saturation", 0.5, 1.5),
]
OF_ONE_IMAGE = [("random_crop", [4, 5, 3]), ("random_jpeg_quality", 10, 90)]


def call(ops, image, name, *arguments, **keywords):
    return getattr(ops.image, name)(image, *arguments, **keywords)


def rows(operand):
    return evaluate(operand)[..., 0].tolist()


def test_crops_pads_and_turns(ops):
    image = ops.image
    assert rows(image.crop_to_bounding_box(GRID, 1, 1, 1, 2)) == [[4, 5]]
    assert rows(image.pad_to_bounding_box(GRID, 1, 0, 3, 4)) == [
        [0] * 4,
        [0, 1, 2, 0],
        [3, 4, 5, 0],
    ]
    assert rows(image.resize_with_crop_or_pad(GRID, 5, 1)) == [[0], [1], [4], [0], [0]]
    assert rows(image.central_crop(GRID, 0.3)) == [[1], [4]]
    assert rows(image.resize_with_pad(GRID, 4, 3)) == [[0] * 3, [0, 1, 2], [3, 4, 5], [0] * 3]
    assert rows(image.flip_left_right(GRID)) == [[2, 1, 0], [5, 4, 3]]
    for k in range(-1, 4):
        assert rows(image.rot90(GRID, k)) == np.rot90(GRID[..., 0], k).tolist()
        assert rows(image.rot90(GRID, ops.constant(k))) == np.rot90(GRID[..., 0], k).tolist()


def test_a_thin_image_keeps_a_row(ops):
    thin = np.ones((1, 90, 1), np.uint8)
    assert rows(ops.image.resize(thin, [3, 3], preserve_aspect_ratio=True)) == [[1, 1, 1]]
    assert rows(ops.image.resize_with_pad(thin, 3, 3)) == [[0] * 3, [1] * 3, [0] * 3]


@pytest.mark.parametrize(
    "case", [each for each in GEOMETRY + COLORS if each != ("central_crop", 0.8)], ids=str
)
def test_a_function_takes_any_batch_and_needs_no_static_shape(ops, case):
    alone = evaluate(call(ops, IMAGE, *case))
    unknown = ops.placeholder(gd.uint8)
    np.testing.assert_array_equal(evaluate(call(ops, unknown, *case), {unknown: IMAGE}), alone)
    videos = call(ops, np.stack([[IMAGE[::-1], IMAGE]] * 2), *case)
    assert videos.shape.dims == (2, 2, *alone.shape)
    np.testing.assert_array_equal(evaluate(videos)[1, 1], alone)


def test_the_target_size_is_known_before_the_run(ops):
    image = ops.image.decode_jpeg(ops.placeholder(gd.string, []), channels=3)
    for result in (
        ops.image.resize(image, [8, 9], antialias=True),
        ops.image.resize_with_pad(image, 8, 9),
        ops.image.resize_with_crop_or_pad(image, 8, 9),
        ops.image.random_flip_up_down(ops.image.random_crop(image, [8, 9, 3])),
    ):
        assert result.shape.dims == (8, 9, 3)


def test_what_decode_image_gives_can_be_resized_at_once(ops):
    image = ops.image.resize(ops.image.decode_image(saved(IMAGE, "PNG"), channels=3), [4, 4])
    assert evaluate(image).shape == (4, 4, 3)


@pytest.mark.parametrize(
    ("values", "old", "new", "expected"),
    [
        ([0, 51, 255], "u1", gd.float32, [0, 0.2, 1]),
        ([-0.2, 0.5, 1, 1.3], "f4", gd.uint8, [0, 127, 255, 255]),
        ([1], "f2", gd.uint16, [65535]),
        ([0, 1], "f4", gd.int32, [0, 2**31 - 128]),
        ([1, 255], "u1", gd.uint16, [256, 65280]),
        ([255, 65535], "u2", gd.uint8, [0, 255]),
    ],
)
def test_convert_image_dtype(ops, values, old, new, expected):
    found = evaluate(ops.image.convert_image_dtype(np.array(values, old), new))
    assert found.dtype == new.numpy and found.tolist() == pytest.approx(
        expected, rel=1e-7, abs=1e-7
    )


def test_colours(ops):
    pixels = np.uint8([[[255, 0, 0], [0, 0, 200]]])
    assert rows(ops.image.rgb_to_grayscale(pixels)) == [[76, 22]]
    assert evaluate(ops.image.grayscale_to_rgb(GRID))[1, 2].tolist() == [5, 5, 5]
    assert evaluate(ops.image.adjust_brightness(pixels, 0.5))[0, 1].tolist() == [127, 127, 255]
    assert evaluate(ops.image.adjust_hue(pixels, 1 / 3))[0, 0].tolist() == [0, 255, 0]
    for there, back in ("rgb_to_yuv", "yuv_to_rgb"), ("rgb_to_yiq", "yiq_to_rgb"):
        again = call(ops, call(ops, floats(4, 3), there), back)
        np.testing.assert_allclose(evaluate(again), floats(4, 3), atol=1e-4)
    standard = evaluate(ops.image.per_image_standardization([IMAGE, IMAGE * 0]))
    assert [standard[0].mean(), standard[0].std()] == pytest.approx([0, 1], abs=1e-5)
    assert not standard[1].any()


def test_each_image_of_a_batch_is_flipped_on_its_own(ops):
    flipped = evaluate(ops.image.random_flip_left_right(np.stack([GRID] * 20), seed=1))
    assert {tuple(each) for each in flipped[:, 0, :, 0].tolist()} == {(0, 1, 2), (2, 1, 0)}


def test_a_random_crop_reaches_every_place(ops):
    crops = ops.data.range(30).map(lambda _: ops.image.random_crop(GRID, [1, 2, 1], seed=1))
    assert {int(crop[0, 0, 0]) for crop in crops} == {0, 1, 3, 4}


@pytest.mark.parametrize("case", RANDOM + OF_ONE_IMAGE, ids=str)
def test_a_stateless_function_depends_on_its_seed_alone(ops, case):
    name, *arguments = case
    seed = ops.placeholder(gd.int64, [2])
    result = call(ops, IMAGE, f"stateless_{name}", *arguments, seed)
    with gd.Session(ops.graph) as session:
        found = [session.run(result, {seed: [n % 6, 1]}).tobytes() for n in range(12)]
    assert found[:6] == found[6:] and len(set(found)) > 1


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (("resize", [4, 4], "cubic"), "method must be one of"),
        (("resize", [4.0, 4.0]), "must hold integers"),
        (("resize", [4, 4, 3]), "a vector of 2"),
        (("crop_to_bounding_box", -1, 0, 2, 2), "offset_height must be 0 or more"),
        (("crop_to_bounding_box", 9, 0, 2, 2), "lies outside"),
        (("pad_to_bounding_box", 0, 0, 9, 20), "does not fit"),
        (("central_crop", 1.5), "central_fraction"),
        (("random_crop", [4, 4]), "channels included"),
        (("random_hue", 0.6), "from 0 to 0.5"),
        (("random_contrast", 2, 1), "lower <= upper"),
        (("grayscale_to_rgb",), "1 channel"),
        (("rgb_to_yuv",), "convert_image_dtype"),
    ],
    ids=str,
)
def test_a_mistake_raises_on_its_line_and_leaves_no_node(ops, case, words):
    with fails("INVALID_ARGUMENT", words) as caught:
        call(ops, IMAGE, *case)
    assert "test_image.py" in caught.value.source and not list(ops.graph.nodes)


def test_the_result_takes_the_name(ops):
    assert ops.with_name("small").image.resize(IMAGE, [2, 2]).name == "small:0"


def assert_near_tensorflow(ops, pixels, shape, name, *arguments, **keywords):
    """Three runs of the same call on a placeholder of this shape."""
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default(), tf.compat.v1.Session() as peer:
        fed = tf.compat.v1.placeholder(pixels.dtype, shape)
        theirs = getattr(tf.image, name)(fed, *arguments, **keywords)
        expected = [tf.nest.flatten(peer.run(theirs, {fed: pixels})) for _ in range(3)]
    image = ops.placeholder(ops.constant(pixels).dtype, shape)
    ours = call(ops, image, name, *arguments, **keywords)
    with gd.Session(ops.graph) as session:
        for wanted in expected:
            found = session.run(list(ours) if isinstance(ours, tuple) else [ours], {image: pixels})
            for mine, other in zip(found, wanted, strict=True):
                assert (mine.dtype, mine.shape) == (other.dtype, other.shape), name
                np.testing.assert_allclose(mine, other, 1e-5, 1e-5, err_msg=name)


@pytest.mark.peer
@pytest.mark.parametrize("pixels", [IMAGE, floats(5, 10, 15, 3)], ids=["bytes", "batch"])
@pytest.mark.parametrize("is_static", [True, False])
def test_the_functions_equal_tensorflows(pixels, is_static):
    shape = pixels.shape if is_static else [*[None] * (pixels.ndim - 1), 3]
    for case in GEOMETRY + COLORS:
        assert_near_tensorflow(gd.Ops(), pixels, shape, *case)
    for name, *arguments in RANDOM + OF_ONE_IMAGE * (pixels.ndim == 3):
        assert_near_tensorflow(gd.Ops(), pixels, shape, name, *arguments, seed=7)
        assert_near_tensorflow(gd.Ops(), pixels, shape, f"stateless_{name}", *arguments, SEED)


@pytest.mark.peer
def test_boxes_and_colour_spaces_equal_tensorflows(ops):
    size, boxes, batch = np.int32([300, 400, 3]), floats(1, 2, 4), floats(2, 6, 6, 3)
    for pixels, *case in [
        (size, "sample_distorted_bounding_box", boxes, 5),
        (size, "stateless_sample_distorted_bounding_box", boxes, SEED, 0.5, (0.5, 2.0)),
        (floats(30, 4), "non_max_suppression", floats(30), 9),
        (batch, "crop_and_resize", boxes[0], [1, 0], [3, 4]),
        (batch, "extract_patches", [1, 2, 2, 1], [1, 2, 2, 1], [1, 1, 1, 1], "VALID"),
        (GRID, "grayscale_to_rgb"),
        *[(batch, name) for name in ("rgb_to_yuv", "yuv_to_rgb", "rgb_to_yiq", "yiq_to_rgb")],
        *[(IMAGE, "convert_image_dtype", name) for name in ("float16", "int8", "uint16", "int32")],
        *[(batch, "convert_image_dtype", name) for name in ("uint8", "int16", "float64")],
    ]:
        assert_near_tensorflow(ops, pixels, pixels.shape, *case)
